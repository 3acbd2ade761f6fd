"""Which axis of an array is time. A frame resembles the next one, whereas cells stand in no order."""

from __future__ import annotations

import numpy as np

SAMPLED_LINES, SAMPLED_LENGTH = 64, 2000
FEWEST_FRAMES = 50  # along a shorter axis, neighbours can be alike by chance
SMOOTH = 0.1  # a correlation between neighbours that noise does not reach


def time_axis(matrix: np.ndarray) -> int | None:
    """The axis of a matrix along which the values change smoothly, or None if that does not tell.

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.core.orientation import time_axis
    >>> drifting = np.random.default_rng(0).normal(size=(100, 300)).cumsum(axis=0)
    >>> time_axis(drifting), time_axis(drifting.T)
    (0, 1)
    """
    down, across = smoothness(matrix), smoothness(matrix.T)
    for axis, (own, other) in enumerate([(down, across), (across, down)]):
        if matrix.shape[axis] >= FEWEST_FRAMES and own > SMOOTH + 2 * max(other, 0):
            return axis
    return None


def smoothness(matrix: np.ndarray) -> float:
    """The correlation between one row and the next, averaged over a sample of the columns."""
    sample = matrix[:SAMPLED_LENGTH, :: matrix.shape[1] // SAMPLED_LINES + 1].astype(np.float64)
    finite = np.isfinite(sample)
    if min(sample.shape) < 2 or not finite.any():
        return 0.0
    sample[~finite] = 0
    # Each cell's baseline, and what all cells share in a frame, would make either axis look smooth.
    for axis in (0, 1):
        counts = np.maximum(finite.sum(axis=axis, keepdims=True), 1)
        sample -= finite * sample.sum(axis=axis, keepdims=True) / counts
    power = (sample**2).sum(axis=0)
    lagged = (sample[1:] * sample[:-1]).sum(axis=0)
    return float(np.mean(lagged[power > 0] / power[power > 0])) if power.any() else 0.0
