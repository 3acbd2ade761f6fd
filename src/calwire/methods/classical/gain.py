"""How much a source's recent frames reduce the impurity of a target's present, as in a decision tree."""

from __future__ import annotations

import numpy as np

from calwire.methods.classical.counting import information, score_counts
from calwire.methods.classical.lags import lags_up_to
from calwire.signals import Activity


def entropy_gain(activity: Activity, *, max_lag: int = 2) -> np.ndarray:
    """H(X[t]) - H(X[t] | Y's word over the lags up to `max_lag`), in bits."""
    return score_counts(activity, lags_up_to(activity, max_lag), range(1), information, "Entropy gain")


def gini_gain(activity: Activity, *, max_lag: int = 2) -> np.ndarray:
    """G(X[t]) - G(X[t] | Y's word over the lags up to `max_lag`), where G = 1 - sum of p^2."""
    return score_counts(activity, lags_up_to(activity, max_lag), range(1), _gini_gain, "Gini gain")


def _gini_gain(counts: np.ndarray) -> np.ndarray:
    def impurity(silent: np.ndarray, spiking: np.ndarray) -> np.ndarray:
        """The Gini impurity of some frames, times their number."""
        return 2.0 * silent * spiking / np.maximum(silent + spiking, 1)

    silent, spiking = counts[:, 0], counts[:, 1]
    all_silent, all_spiking = silent[..., :1].sum(axis=1), spiking[..., :1].sum(axis=1)
    gain = impurity(all_silent, all_spiking) - impurity(silent, spiking).sum(axis=1)
    return gain / (all_silent + all_spiking)
