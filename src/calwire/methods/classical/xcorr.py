"""Cross-correlation at the best lag."""

from __future__ import annotations

import numpy as np

from calwire._runtime.progress import track
from calwire.methods.classical.covariance import TILE_BYTES, lagged_covariances
from calwire.methods.classical.lags import lags_up_to, target_tiles
from calwire.signals import Activity


def cross_correlation(activity: Activity, *, max_lag: int = 2) -> np.ndarray:
    """The largest corr(X[t], Y[t - lag]) over the lags up to `max_lag`; 0 for a cell that never varies."""
    cells = activity.recording.cells
    lags = lags_up_to(activity, max_lag)
    covariances = lagged_covariances(activity, lags[-1])

    def inverse_deviation(lag: int) -> np.ndarray:
        variance = covariances.own(lag, lag)
        return np.where(variance > 0, variance, np.inf) ** -0.5

    target_scale = inverse_deviation(0)
    best = np.full((cells, cells), -np.inf)
    for lag in track(lags, "Cross-correlation"):
        source_scale = inverse_deviation(lag)
        for tile in target_tiles(cells, 32, TILE_BYTES):
            correlation = covariances.cross(lag, 0, tile) * source_scale * target_scale[tile, None]
            np.maximum(best[:, tile], correlation.T, out=best[:, tile])
    return best
