"""Blind deconvolution of a recording: each cell's baseline, decay and noise come from its own trace."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.signals.conditioning import Conditioned, condition
from calwire.signals.deconvolution import oasis, penalty_for_noise
from calwire.signals.steps import quantiles

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The smallest spike is this many deviations of the noise...
NOISE_MULTIPLE = 2.0
# ...and this share of the cell's large spikes, as a clean trace also shows slow rises and others' light.
SHARE_OF_LARGE = 0.3
LARGE_QUANTILE = 0.9
# A level that never fell would make the penalty powerless.
_GREATEST_AR_COEFFICIENT = 0.9999


def spike_sizes(recording: Recording, threshold: float | None = None) -> np.ndarray:
    """The jump in each frame, as (frames, cells) in the traces' units.

    These are the sparsest that fit to within the noise or, with a `threshold`, jumps at least that large.
    """
    conditioned = condition(recording, bin_fast_frames=False)

    def replace_by_spikes(cell: int) -> None:
        unit = conditioned.unit[cell]
        smallest = None if threshold is None else threshold / unit
        conditioned.traces[cell] = deconvolve(conditioned, cell, smallest) * np.float32(unit)

    in_threads(replace_by_spikes, recording.cells, "Deconvolving")
    sizes = np.zeros(recording.traces.shape, np.float32)
    # A strip at a time stays in the cache while it is transposed.
    for start in range(0, len(conditioned.frame), 256):
        sizes[conditioned.frame[start : start + 256]] = conditioned.traces[:, start : start + 256].T
    return sizes


def marked_spikes(recording: Recording, threshold: float | None) -> tuple[csr_array, np.ndarray]:
    """Where the spikes are, as (frames, cells), and each cell's threshold in the traces' units."""
    from scipy.sparse import csc_array

    conditioned = condition(recording, bin_fast_frames=False)

    def mark(cell: int) -> tuple[np.ndarray, float]:
        unit = conditioned.unit[cell]
        smallest = _smallest_spike(conditioned, cell) if threshold is None else threshold / unit
        frames = conditioned.frame[deconvolve(conditioned, cell, smallest) > 0]
        return frames.astype(np.int32), smallest * unit if threshold is None else threshold

    frames, thresholds = zip(*in_threads(mark, recording.cells, "Deconvolving"), strict=True)
    starts = np.cumsum([0, *map(len, frames)])
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    marks = csc_array((np.ones(starts[-1], bool), np.concatenate(frames), starts), recording.traces.shape)
    return marks.tocsr(), np.array(thresholds)


def remove_decay(conditioned: Conditioned) -> None:
    """Replace each trace by the running sum of its spikes, whose rises are free of noise and of decay."""

    def replace(cell: int) -> None:
        np.cumsum(
            deconvolve(conditioned, cell, _smallest_spike(conditioned, cell)), out=conditioned.traces[cell]
        )

    in_threads(replace, len(conditioned.traces), "Deconvolving")


def deconvolve(conditioned: Conditioned, cell: int, smallest: float | None) -> np.ndarray:
    """One cell's spikes, stretch by stretch: of at least a size or, without one, constrained by the noise."""
    trace, noise = conditioned.traces[cell], _noise(conditioned, cell)
    ar_coefficient = min(conditioned.ar_coefficient[cell], _GREATEST_AR_COEFFICIENT)
    spikes = np.empty_like(trace)
    for start, stop in pairwise([0, *conditioned.joins, len(trace)]):
        stretch = trace[start:stop]
        penalty = penalty_for_noise(stretch, ar_coefficient, noise) if smallest is None else 0.0
        spikes[start:stop] = oasis(stretch, ar_coefficient, penalty, float(smallest or 0))
    spikes *= conditioned.usable
    return spikes


def _noise(conditioned: Conditioned, cell: int) -> float:
    """The deviation of white noise that would give the steps their spread, which conditioning made 1."""
    return float(
        np.sqrt(conditioned.width / (1 + conditioned.ar_coefficient[cell] ** (2 * conditioned.width)))
    )


def _smallest_spike(conditioned: Conditioned, cell: int) -> float:
    above_noise = NOISE_MULTIPLE * _noise(conditioned, cell)
    spikes = deconvolve(conditioned, cell, above_noise)
    sizes = spikes[spikes > 0]
    if not len(sizes):
        return above_noise
    return max(above_noise, SHARE_OF_LARGE * float(quantiles(sizes, (LARGE_QUANTILE,))[0]))
