"""Sums over chosen frames of one cell's channel times another's, for every pair."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from calwire._runtime.compiling import compiled

# Above this share of filled entries, BLAS on dense blocks beats a loop over the entries.
_DENSE_SHARE = 0.09
_FRAMES_PER_BLOCK = 2048


def parts_of(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row starts, columns and values, for a compiled loop."""
    return matrix.indptr, matrix.indices, matrix.data


def dense_rows(matrix: sparse.csr_array, frames: np.ndarray) -> np.ndarray:
    return _dense(parts_of(matrix), frames, matrix.shape[1])


def lagged_products(
    sources: sparse.csr_array, targets: sparse.csr_array, frames: np.ndarray, lag: int
) -> np.ndarray:
    """``X.T @ Y`` for X = ``sources[frames]``, Y = ``targets[frames + lag]``."""
    cells = sources.shape[1]
    x, y = parts_of(sources), parts_of(targets)
    total = np.zeros((cells, cells), np.float32)
    if _entry_pairs(x[0], y[0], frames, lag) < len(frames) * (_DENSE_SHARE * cells) ** 2:
        _add_outer_products(total, x, y, frames, lag)
    else:
        for start in range(0, len(frames), _FRAMES_PER_BLOCK):
            block = frames[start : start + _FRAMES_PER_BLOCK]
            left = dense_rows(sources, block)
            total += left.T @ (left if sources is targets and not lag else dense_rows(targets, block + lag))
    return total


@compiled()
def _entry_pairs(x_start: np.ndarray, y_start: np.ndarray, frames: np.ndarray, lag: int) -> int:
    pairs = 0
    for frame in frames:
        pairs += (x_start[frame + 1] - x_start[frame]) * (y_start[frame + lag + 1] - y_start[frame + lag])
    return pairs


@compiled()
def _add_outer_products(total: np.ndarray, x: tuple, y: tuple, frames: np.ndarray, lag: int) -> None:
    for frame in frames:
        first, last = y[0][frame + lag], y[0][frame + lag + 1]
        columns, values = y[1][first:last], y[2][first:last]
        for entry in range(x[0][frame], x[0][frame + 1]):
            row, value = total[x[1][entry]], x[2][entry]
            for other in range(len(columns)):
                row[np.uint32(columns[other])] += value * values[other]


@compiled()
def _dense(x: tuple, frames: np.ndarray, cells: int) -> np.ndarray:
    block = np.zeros((len(frames), cells), np.float32)
    for row, frame in enumerate(frames):
        for entry in range(x[0][frame], x[0][frame + 1]):
            block[row, x[1][entry]] = x[2][entry]
    return block
