"""Generalised transfer entropy (Stetter et al., PLoS Comput Biol 8:e1002653, 2012)."""

from __future__ import annotations

import numpy as np

from calwire.methods.classical.counting import information, score_counts
from calwire.methods.classical.lags import history_lags
from calwire.signals import Activity


def transfer_entropy(activity: Activity, *, order: int = 2) -> np.ndarray:
    """I(X[t]; Y's last `order` frames | X's `order` frames before t), in bits."""
    source_lags, target_lags = history_lags(activity, order)
    return score_counts(activity, source_lags, target_lags, information, "Transfer entropy")
