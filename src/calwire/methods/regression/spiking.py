"""The signal that the regressions read: deconvolved spikes, and how crowded each frame is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from calwire._runtime.threads import in_threads
from calwire.methods.resolvable import measure_transients, transient_problems
from calwire.signals import Activity
from calwire.signals.conditioning import condition
from calwire.signals.deconvolution import oasis
from calwire.signals.unmixing import unmix

# In units of the noise.
_SMALLEST_SPIKE = 2.5
_MOST_RETENTION = 0.995
_MOST_COUNTED = 4
_CROWD_FRAMES = 5


@dataclass(frozen=True)
class Spiking:
    """`counts` is (frames, cells), in each cell's usual spikes. `crowding` is 0 at rest, 1 as bursts start.

    The cells are in order of activity, so that the input's order cannot steer an iterative fit. `column` is
    each input cell's place in it.
    """

    counts: sparse.csr_array
    crowding: np.ndarray
    usable: np.ndarray
    column: np.ndarray
    problems: list[str]  # why no error rate can be backed


def read_spiking(activity: Activity) -> Spiking:
    conditioned = condition(activity.recording)
    problems = transient_problems(measure_transients(conditioned))
    if activity.unmixes(by_default=True):
        unmix(conditioned, activity.recording.positions)
    cells, frames = conditioned.traces.shape

    def detect(cell: int) -> tuple[np.ndarray, np.ndarray]:
        retention = min(float(conditioned.ar_coefficient[cell]), _MOST_RETENTION)
        sizes = oasis(conditioned.traces[cell], retention, 0.0, _SMALLEST_SPIKE)
        found = np.flatnonzero((sizes > _SMALLEST_SPIKE / 2) & conditioned.usable).astype(np.int32)
        return found, np.minimum(sizes[found] / (np.median(sizes[found]) if len(found) else 1), _MOST_COUNTED)

    trains = in_threads(detect, cells, "Deconvolving")
    order = np.lexsort(np.array([(found.sum(dtype=float), len(found)) for found, _ in trains]).T)
    found, sizes = zip(*(trains[cell] for cell in order), strict=True)
    starts = np.cumsum([0, *map(len, found)])
    counts = sparse.csc_array((np.concatenate(sizes), np.concatenate(found), starts), (frames, cells)).tocsr()
    crowd = np.convolve(counts.sum(axis=1) / cells, np.full(_CROWD_FRAMES, 3 / _CROWD_FRAMES), "same")
    # Among few cells, a pair that fires together must not count as a burst.
    crowding = np.maximum(crowd - np.median(crowd[conditioned.usable]), 0) / (0.02 + 3 / cells)
    return Spiking(counts, crowding, conditioned.usable, np.argsort(order), problems)
