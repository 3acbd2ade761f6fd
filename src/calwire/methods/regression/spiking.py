"""The signal that the regressions read: deconvolved spikes, and the population rate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from calwire._runtime.threads import in_threads
from calwire.methods.resolvable import measure_transients, transient_problems
from calwire.signals import Activity
from calwire.signals.blind import deconvolve
from calwire.signals.conditioning import condition
from calwire.signals.unmixing import unmix

# In units of the noise.
_SMALLEST_SPIKE = 2.5
# A larger jump counts as this many spikes, so that one artefact cannot decide a pair.
_MOST_COUNTED = 4
_POPULATION_FRAMES = 5


@dataclass(frozen=True)
class Spiking:
    """Spikes of cells sorted by activity, so that the input's order cannot steer an iterative fit."""

    counts: sparse.csr_array  # (frames, cells), in units of each cell's median spike
    population_rate: np.ndarray  # for each frame: 0 at rest, about 1 as a burst starts
    usable: np.ndarray  # the frames in which a spike can be timed
    column: np.ndarray  # the column of `counts` that holds each cell of the input
    problems: list[str]  # why these traces cannot show wiring


def deconvolved_spikes(activity: Activity) -> Spiking:
    """Condition, unmix and deconvolve the traces."""
    conditioned = condition(activity.recording)
    problems = transient_problems(measure_transients(conditioned))
    if activity.unmixes(by_default=True):
        unmix(conditioned, activity.recording.positions)
    cells, frames = conditioned.traces.shape

    def detect(cell: int) -> tuple[np.ndarray, np.ndarray]:
        sizes = deconvolve(conditioned, cell, _SMALLEST_SPIKE)
        found = np.flatnonzero(sizes > _SMALLEST_SPIKE / 2).astype(np.int32)
        return found, np.minimum(sizes[found] / (np.median(sizes[found]) if len(found) else 1), _MOST_COUNTED)

    trains = in_threads(detect, cells, "Deconvolving")
    order = np.lexsort(np.array([(found.sum(dtype=float), len(found)) for found, _ in trains]).T)
    found, sizes = zip(*(trains[cell] for cell in order), strict=True)
    starts = np.cumsum([0, *map(len, found)])
    counts = sparse.csc_array((np.concatenate(sizes), np.concatenate(found), starts), (frames, cells)).tocsr()
    rate = np.convolve(
        counts.sum(axis=1) / cells, np.full(_POPULATION_FRAMES, 3 / _POPULATION_FRAMES), "same"
    )
    # Among few cells, a pair that fires together must not count as a burst.
    population_rate = np.maximum(rate - np.median(rate[conditioned.usable]), 0) / (0.02 + 3 / cells)
    return Spiking(counts, population_rate, conditioned.usable, np.argsort(order), problems)
