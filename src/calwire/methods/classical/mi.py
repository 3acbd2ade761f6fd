"""Mutual information at the best lag."""

from __future__ import annotations

import numpy as np

from calwire.methods.classical.counting import information, score_counts
from calwire.methods.classical.lags import lags_up_to
from calwire.signals import Activity


def mutual_information(activity: Activity, *, max_lag: int = 2) -> np.ndarray:
    """The largest I(X[t]; Y[t - lag]) over the lags up to `max_lag`, in bits."""
    lags = lags_up_to(activity, max_lag)
    best = np.zeros((activity.recording.cells,) * 2)
    for lag in lags:
        at_lag = score_counts(
            activity, range(lag, lag + 1), range(1), information, f"Information at lag {lag}", depth=lags[-1]
        )
        np.maximum(best, at_lag, out=best)
    return best
