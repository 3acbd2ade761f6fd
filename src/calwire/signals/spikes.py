"""The classical methods' spikes (Singh and Gupta 2014): frames in which a trace rises above a threshold."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.signals.sampling import BLOCK_SAMPLES, known_frames, sample_frames

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NOISE_MULTIPLE = 3.0
# Cells whose noise lies within this factor of the median differ by little more than sampling error.
ALIKE_NOISE_FACTOR = 1.15
# The share of the steepest falls that is clipped, so that a few dark frames do not pass for noise.
CLIPPED_SHARE = 0.01
_CELLS_PER_STRIP = 16


def automatic_thresholds(recording: Recording) -> np.ndarray:
    """A multiple of each cell's noise, or one threshold for all where their noise is alike."""
    frames = sample_frames(recording, depth=1)
    noise = noise_of_changes((recording.traces[frames] - recording.traces[frames - 1]).T)
    typical = np.median(noise)
    if typical / ALIKE_NOISE_FACTOR <= noise.min() and noise.max() <= typical * ALIKE_NOISE_FACTOR:
        noise = np.full_like(noise, typical)
    return NOISE_MULTIPLE * noise


def noise_of_changes(changes: np.ndarray) -> np.ndarray:
    """The standard deviation that each row of frame-to-frame changes would have without spikes.

    Spikes only make rises, so the falls show the noise, mirrored. A denoised trace falls only as it decays,
    which still gives a scale below its spikes where a median deviation would give zero.
    """
    falls, count = np.negative(changes, order="C"), changes.shape[1]
    np.maximum(falls, 0, out=falls)
    rank = count - 1 - int(CLIPPED_SHARE * count)
    falls.partition(rank, axis=1)
    falls[:, rank:] = falls[:, [rank]]
    return np.sqrt(2 * np.einsum("ct,ct->c", falls, falls, dtype=np.float64) / count)


def rises_above(recording: Recording, thresholds: np.ndarray) -> csr_array:
    """Where each trace rises by more than its threshold. The first frame of a stretch has no spike."""
    traces, limits = recording.traces, thresholds.astype(np.float32)
    return _marked(
        recording,
        lambda start, stop: traces[start:stop] - traces[start - 1 : stop - 1] > limits,
        depth=1,
    )


def above_median(recording: Recording) -> csr_array:
    """Where each trace lies above its median."""
    traces, frames = recording.traces, known_frames(recording, depth=0)

    def medians_of(strip: int) -> np.ndarray:
        by_cell = traces[frames, strip * _CELLS_PER_STRIP : (strip + 1) * _CELLS_PER_STRIP].T.copy()
        return np.median(by_cell, axis=1, overwrite_input=True)

    medians = np.concatenate(
        in_threads(medians_of, -(-recording.cells // _CELLS_PER_STRIP), "Finding medians")
    )
    return _marked(recording, lambda start, stop: traces[start:stop] > medians, depth=0)


def _marked(recording: Recording, mark: Callable[[int, int], np.ndarray], depth: int) -> csr_array:
    """Gather ``mark(start, stop)``, block by block, in the frames that have `depth` frames of history."""
    from scipy.sparse import csr_array

    frames, cells = recording.traces.shape
    unknown = recording.history < depth
    step = max(1, BLOCK_SAMPLES // cells)
    row_sizes = np.zeros(frames + 1, np.int64)
    columns = [np.empty(0, np.int32)]
    with np.errstate(invalid="ignore"):
        for start in range(depth, frames, step):
            stop = min(start + step, frames)
            marks = mark(start, stop)
            marks[unknown[start:stop]] = False
            row, column = np.divmod(np.flatnonzero(marks).astype(np.int32), np.int32(cells))
            row_sizes[start + 1 : stop + 1] = np.bincount(row, minlength=stop - start)
            columns.append(column)
    indices = np.concatenate(columns)
    row_starts = np.cumsum(row_sizes, dtype=np.int32 if len(indices) < 2**31 else np.int64)
    return csr_array((np.ones(len(indices), bool), indices, row_starts), shape=(frames, cells))
