"""The rounds of inference. Each weighs every pair again in the light of the network found so far."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from calwire.methods.learned.context import graph_features
from calwire.methods.learned.correlations import correlation_features
from calwire.methods.learned.correlograms import correlogram_features
from calwire.methods.learned.likelihood import likelihood_features
from calwire.methods.learned.network import Weights
from calwire.methods.learned.pair_features import EXCITATORY, PairFeatures, predict_log_odds
from calwire.methods.learned.residuals import residual_features
from calwire.methods.learned.spike_estimates import SpikeEstimates
from calwire.methods.learned.spike_trains import SpikeTrains

ROUNDS = ("pairs-1", "pairs-2", "pairs-3")


def measured_features(estimates: SpikeEstimates) -> list[PairFeatures]:
    """The features that every round reads."""
    return [correlation_features(estimates), correlogram_features(estimates.trains, estimates.design)]


def context_features(
    trains: SpikeTrains, measured: list[PairFeatures], logits: np.ndarray
) -> list[PairFeatures]:
    """The features that rest on the log-odds of the round before."""
    return [graph_features(logits, measured), residual_features(trains, logits[EXCITATORY])]


def link_logits(
    trains: SpikeTrains, measured: list[PairFeatures], weights: Callable[[str], Weights]
) -> np.ndarray:
    """The log-odds of every link before calibration, as (kind, source, target)."""
    logits = predict_log_odds(measured, weights(ROUNDS[0]))
    for name in ROUNDS[1:]:
        parts = measured + context_features(trains, measured, logits)
        # The spike-triggered likelihood costs more than all the rest of a round, so only the last has it.
        if name == ROUNDS[-1]:
            parts.append(likelihood_features(trains, logits[EXCITATORY], parts, weights("likelihood")))
        logits = predict_log_odds(parts, weights(name))
        del parts
    return logits
