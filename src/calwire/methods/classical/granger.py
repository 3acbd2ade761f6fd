"""Granger causality between pairs, from lagged covariances."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from calwire._runtime.progress import track
from calwire.errors import InputError
from calwire.methods.classical.covariance import TILE_BYTES, lagged_covariances
from calwire.methods.classical.lags import history_lags, target_tiles
from calwire.signals import Activity

# A variable with less than this share of its variance left is explained by the others, up to rounding.
EXPLAINED = 1e-10


def granger_causality(activity: Activity, *, order: int = 2) -> np.ndarray:
    """The log of X's residual variance from its own `order` lags over that with Y's `order` lags added."""
    cells = activity.recording.cells
    source_lags, target_lags = history_lags(activity, order)
    depth = target_lags[-1]
    tiles = target_tiles(cells, 8 * (2 * depth + 1) * (depth + 1), TILE_BYTES)
    if (frames := len(activity.usable_frames(depth))) <= 2 * depth + 1:
        raise InputError(f"{frames} usable frames are too few to fit order {order}; lower the order.")
    covariances = lagged_covariances(activity, depth)
    own = {lags: covariances.own(*lags) for lags in combinations_with_replacement(target_lags, 2)}

    # The regressors in the order in which they are taken out, and last what they predict.
    variables = [("target", lag) for lag in target_lags[1:]]
    variables += [("source", lag) for lag in source_lags] + [("target", 0)]

    def covariance(first: tuple[str, int], second: tuple[str, int], tile: slice) -> np.ndarray:
        (role, lag), (other_role, other_lag) = sorted([first, second])
        if role != other_role:
            return covariances.cross(lag, other_lag, tile)
        return own[lag, other_lag][None, :] if role == "source" else own[lag, other_lag][tile, None]

    scores = np.empty((cells, cells))
    for tile in track(tiles, "Granger causality"):
        triangle = [
            [covariance(first, second, tile) for second in variables[: row + 1]]
            for row, first in enumerate(variables)
        ]
        floors = [EXPLAINED * row[-1] + np.finfo(float).tiny for row in triangle]
        _regress_out(triangle, range(depth), floors)
        restricted = np.maximum(triangle[-1][-1], floors[-1])
        _regress_out(triangle, range(depth, 2 * depth), floors)
        scores[:, tile] = np.log(restricted / np.maximum(triangle[-1][-1], floors[-1])).T
    return scores


def _regress_out(triangle: list[list[np.ndarray]], regressors: range, floors: list[np.ndarray]) -> None:
    """Leave in the lower triangle the covariances of the later variables' residuals, for every pair."""
    for regressor in regressors:
        variance = triangle[regressor][regressor]
        variance = np.where(variance > floors[regressor], variance, np.inf)
        for row in range(regressor + 1, len(triangle)):
            slope = triangle[row][regressor] / variance
            for column in range(regressor + 1, row + 1):
                triangle[row][column] = triangle[row][column] - slope * triangle[column][regressor]
