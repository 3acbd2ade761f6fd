"""The step at each frame: how far a trace then stands above where it was heading."""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled

_MOST_SAMPLES = 16_000


def step_width(rate: float) -> int:
    """Frames on each side of a step: about 90 ms, which most indicators need to rise."""
    return int(np.clip(round(0.09 * rate), 2 if rate >= 6 else 1, 8))


@compiled()
def running_sum(trace: np.ndarray, margin: int) -> np.ndarray:
    """Sums of the trace, extended at both ends: frames a to b - 1 are ``[margin + b] - [margin + a]``."""
    total = np.empty(len(trace) + 2 * margin + 1)
    total[0] = so_far = 0.0
    for index in range(len(total) - 1):
        so_far += trace[min(max(index - margin, 0), len(trace) - 1)]
        total[index + 1] = so_far
    return total


@compiled()
def steps(total: np.ndarray, margin: int, width: int, ar_coefficient: float) -> np.ndarray:
    """The mean of ``width`` frames from each frame on, less what remains of the mean of those before."""
    frames = len(total) - 2 * margin - 1
    before, now, after = total[margin - width :], total[margin:], total[margin + width :]
    remaining, share = ar_coefficient**width, 1 / width
    found = np.empty(frames, np.float32)
    for frame in range(frames):
        found[frame] = (after[frame] - now[frame] - remaining * (now[frame] - before[frame])) * share
    return found


def quantiles(values: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Quantiles of an even sample of the values."""
    ordered = np.sort(values[:: 1 + len(values) // _MOST_SAMPLES])
    return ordered[(np.array(shares) * (len(ordered) - 1) + 0.5).astype(int)]


def block_means(trace: np.ndarray, width: int) -> np.ndarray:
    """The mean of each whole block of frames. A product is much faster than a mean along so short an axis."""
    return trace[: len(trace) // width * width].reshape(-1, width) @ np.full(width, 1 / width, np.float32)


def ar_coefficient(trace: np.ndarray, width: int) -> float:
    """The share of a raised level that is left a frame later, in a trace whose baseline is zero."""
    blocks = block_means(trace, width)
    # The block before selects, so that noise in the block that is divided by does not pass for decay.
    raised = np.flatnonzero((blocks[:-2] > quantiles(blocks, (0.85,))[0]) & (blocks[1:-1] > 0)) + 1
    if not len(raised):
        return 1.0
    return float(np.clip(quantiles(blocks[raised + 1] / blocks[raised], (0.45,))[0], 0.1, 1) ** (1 / width))


def noise(found: np.ndarray) -> float:
    """The spread of steps without a spike. Denoised traces have none, so large steps set a floor."""
    low, middle, high, highest = quantiles(found, (0.16, 0.5, 0.998, 1))
    return float(np.hypot(middle - low, 0.012 * (high - middle) + 0.001 * (highest - middle))) or 1.0


@compiled()
def copy_transposed(source: np.ndarray, rows: np.ndarray, target: np.ndarray, start: int, count: int) -> None:
    """``target[:, n] = source[rows[n]]`` for ``count`` values of n, in tiles that stay in the cache."""
    stop = min(start + count, len(rows))
    for first in range(start, stop, 32):
        tile = rows[first : min(first + 32, stop)]
        for column in range(source.shape[1]):
            for index in range(len(tile)):
                target[column, first + index] = source[np.uint64(tile[index]), column]
