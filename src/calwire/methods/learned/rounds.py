"""The rounds of inference. Each weighs every pair again in the light of the network found so far."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from calwire.methods.learned.context import graph_features
from calwire.methods.learned.correlations import correlation_features
from calwire.methods.learned.correlograms import correlogram_features
from calwire.methods.learned.likelihood import likelihood_features, target_descriptions
from calwire.methods.learned.network import Weights
from calwire.methods.learned.pair_features import EXCITATORY, PairFeatures, predict_log_odds
from calwire.methods.learned.residuals import residual_features
from calwire.methods.learned.spike_estimates import SpikeEstimates
from calwire.methods.learned.spike_trains import SpikeTrains

ROUNDS = ("pairs-1", "pairs-2", "pairs-3", "pairs-4")
# The spike-triggered likelihood costs more than all the rest of a round, so later rounds reuse it.
LIKELIHOOD_ROUND = "pairs-3"


def measured_features(estimates: SpikeEstimates) -> list[PairFeatures]:
    """The features that every round reads."""
    return [correlation_features(estimates), correlogram_features(estimates.trains, estimates.design)]


def link_logits(
    trains: SpikeTrains, measured: list[PairFeatures], weights: Callable[[str], Weights]
) -> np.ndarray:
    """The log-odds of every link before calibration, as (kind, source, target)."""
    logits, likelihood = predict_log_odds(measured, weights(ROUNDS[0])), []
    for name in ROUNDS[1:]:
        graph = graph_features(logits, measured)
        if name == LIKELIHOOD_ROUND:
            targets = target_descriptions([*measured, graph])
            likelihood = [likelihood_features(trains, logits[EXCITATORY], targets, weights("likelihood"))]
        residuals = residual_features(trains, logits[EXCITATORY])
        logits = predict_log_odds([*measured, graph, residuals, *likelihood], weights(name))
    return logits
