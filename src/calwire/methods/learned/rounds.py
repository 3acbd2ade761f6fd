"""The rounds of inference. Each weighs every pair again in the light of the network found so far."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from calwire.methods.learned.context import graph_evidence
from calwire.methods.learned.likelihood import target_groups, witness_evidence
from calwire.methods.learned.network import Weights
from calwire.methods.learned.pair_features import PairFeatures, predict_log_odds
from calwire.methods.learned.residuals import residual_evidence
from calwire.methods.learned.spike_trains import SpikeTrains

ROUNDS = ("pairs-1", "pairs-2", "pairs-3", "pairs-4")
# The witness costs more than all the rest of a round, and a second hearing adds little.
HEARING = "pairs-3"


def link_logits(trains: SpikeTrains, measured: PairFeatures, weights: Callable[[str], Weights]) -> np.ndarray:
    """The log-odds of every link."""
    logits, heard = predict_log_odds([measured], weights(ROUNDS[0])), []
    for name in ROUNDS[1:]:
        graph = graph_evidence(logits, measured)
        if name == HEARING:
            heard = [witness_evidence(trains, logits, target_groups(measured, graph), weights("witness"))]
        logits = predict_log_odds([measured, graph, residual_evidence(trains, logits), *heard], weights(name))
    return logits
