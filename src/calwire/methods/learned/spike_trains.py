"""Spike estimates: what the spike network makes of every frame that may hold a spike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from calwire._runtime.threads import in_threads
from calwire.methods.learned.network import Weights, predict
from calwire.methods.learned.windows import Windows

# Expected in a frame: spikes; those with none in the 40 ms before; spikes weighted by a depressing
# synapse's resource; and that release weighted by the share of the frame that is left.
COUNT, FIRST, RELEASE, EARLY = range(4)
CHANNELS = 4
_SMALLEST_COUNT = 0.04  # fainter estimates are dropped, which keeps the trains sparse
_SEAM_FRAMES = 4
_BAND_EDGES = (2.5, 7, 25, 90)  # of the population rate, in multiples of that between bursts


@dataclass
class SpikeTrains:
    """Cell ``i`` has the entries from ``start[i]`` to ``start[i + 1]``, in order of time."""

    start: np.ndarray
    frame: np.ndarray
    values: np.ndarray  # (entries, CHANNELS)
    usable: np.ndarray  # for each frame
    rate: float

    @property
    def cells(self) -> int:
        return len(self.start) - 1

    @property
    def frames(self) -> int:
        return len(self.usable)

    @cached_property
    def population_rate(self) -> np.ndarray:
        """Spikes per cell in each frame."""
        return np.bincount(self.frame, self.values[:, COUNT], self.frames) / self.cells

    @cached_property
    def resting_rate(self) -> float:
        """The population rate between bursts, and no less than a fraction of one spike."""
        level = np.sort(self.population_rate[self.usable])
        return float(level[: 1 + int(0.9 * len(level))].mean() + 0.15 / self.cells)

    @cached_property
    def level(self) -> np.ndarray:
        """The population's activity over three frames, in multiples of that between bursts."""
        return uniform_filter1d(self.population_rate, 3) / self.resting_rate

    @cached_property
    def band(self) -> np.ndarray:
        """0 for frames between bursts, higher for busier ones, and -1 for those that cannot be used."""
        band = np.where(self.usable, np.digitize(self.level, _BAND_EDGES), -1)
        band[:2] = band[-4:] = -1
        return band

    @cached_property
    def bands(self) -> list[np.ndarray]:
        """The frames of each band."""
        return [np.flatnonzero(self.band == band) for band in range(len(_BAND_EDGES) + 1)]

    @cached_property
    def _frame_order(self) -> sparse.csr_array:
        """The entries' numbers, sorted by frame once for every channel."""
        return self.matrix(np.arange(len(self.frame), dtype=np.int32)).tocsr()

    def by_frame(self, values: np.ndarray, least: float = 0.0) -> sparse.csr_array:
        """A (frames, cells) array with one of these values for each entry, less those under `least`."""
        order = self._frame_order
        matrix = sparse.csr_array((values[order.data], order.indices, order.indptr), order.shape, copy=True)
        matrix.data[matrix.data < least] = 0
        matrix.eliminate_zeros()
        return matrix

    def binned(self, frames_per_bin: int) -> np.ndarray:
        """Spike counts as (cells, bins)."""
        entries = (self.values[:, COUNT], self.frame // frames_per_bin, self.start)
        return sparse.csr_array(entries, (self.cells, self.frames // frames_per_bin + 2)).toarray()

    @cached_property
    def channels(self) -> dict[str, sparse.csr_array]:
        """(frames, cells) arrays by name. Those ending in 2 are sums over a frame and the one before."""

        def with_previous(matrix: sparse.csr_array) -> sparse.csr_array:
            later = np.append(matrix.indptr[:1], matrix.indptr[:-1])
            return matrix + sparse.csr_array((matrix.data, matrix.indices, later), matrix.shape)

        count, first, release, early = self.values.T
        named = {"count": count, "first": first, "repeat": count - first, "release": release, "early": early}
        channels = {name: self.by_frame(values, _SMALLEST_COUNT / 2) for name, values in named.items()}
        return channels | {f"{name}2": with_previous(channels[name]) for name in ("release", "count")}

    def of_cells(self, cells: np.ndarray) -> SpikeTrains:
        entries = np.concatenate([np.arange(self.start[cell], self.start[cell + 1]) for cell in cells])
        start = np.append(0, np.cumsum(np.diff(self.start)[cells])).astype(np.int32)
        return SpikeTrains(start, self.frame[entries], self.values[entries], self.usable, self.rate)

    def matrix(self, values: np.ndarray) -> sparse.csc_array:
        """A (frames, cells) array with one of these values for each entry."""
        return sparse.csc_array((values, self.frame, self.start), (self.frames, self.cells))


def in_sequence(pieces: Sequence[SpikeTrains]) -> SpikeTrains:
    """The spike trains of the same cells, one piece after another."""
    offsets = np.cumsum([0, *(piece.frames for piece in pieces[:-1])], dtype=np.int32)
    runs = [
        (piece, slice(piece.start[cell], piece.start[cell + 1]), offset)
        for cell in range(pieces[0].cells)
        for piece, offset in zip(pieces, offsets, strict=True)
    ]
    usable = np.concatenate([piece.usable for piece in pieces])
    usable[np.add.outer(offsets[1:], np.arange(-_SEAM_FRAMES, _SEAM_FRAMES))] = False
    return SpikeTrains(
        np.array([piece.start for piece in pieces]).sum(axis=0).astype(np.int32),
        np.concatenate([piece.frame[run] + offset for piece, run, offset in runs]),
        np.concatenate([piece.values[run] for piece, run, _ in runs]),
        usable,
        pieces[0].rate,
    )


def detect(windows: Windows, weights: Weights) -> SpikeTrains:
    groups = windows.groups

    def read(cell: int) -> tuple[np.ndarray, np.ndarray]:
        frames, total = windows.candidates(cell)
        logs = predict(weights, windows.read(cell, frames, total), groups[cell])
        kept = logs[:, COUNT] > np.log(_SMALLEST_COUNT)
        return frames[kept].astype(np.int32), np.exp(np.minimum(logs[kept], 4))

    frames, values = zip(*in_threads(read, windows.cells, "Finding spikes"), strict=True)
    start = np.cumsum([0, *map(len, frames)], dtype=np.int32)
    conditioned = windows.conditioned
    return SpikeTrains(
        start, np.concatenate(frames), np.concatenate(values), conditioned.usable, conditioned.rate
    )
