"""Time in bins of about a tenth of a second, so that activity is measured alike at any frame rate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calwire._runtime.compiling import compiled, read_only
from calwire.core.recording import Recording

BIN_RATE = 10.0
# A few dropped frames do not cut an event in two.
BRIDGED_SECONDS = 0.5
_BINS_PER_TILE = 32


@dataclass(frozen=True, eq=False)
class Bins:
    """The valid frames in groups. Gaps are closed up, so a bin's number is not its time.

    Attributes
    ----------
    frames : array of shape (bins, frames in a bin)
    edges : array of shape (stretches + 1,)
        The first bin of each unbroken stretch, and the number of bins.
    rate : float
        Bins a second.
    times : array of shape (bins,)
        The middle of each bin, in seconds from the recording's first frame.
    """

    frames: np.ndarray
    edges: np.ndarray
    rate: float
    times: np.ndarray

    @classmethod
    def of(cls, recording: Recording) -> Bins:
        """A recording's bins. None of them spans a join or a long gap."""
        width = max(1, int(recording.rate / BIN_RATE + 0.5))
        valid = np.flatnonzero(recording.valid)
        opens = np.diff(valid, prepend=-np.inf) > 1 + max(1, BRIDGED_SECONDS * recording.rate)
        opens[1:] |= np.diff(np.searchsorted(recording.joins, valid, side="right")) > 0
        starts = np.flatnonzero(opens)
        counts = np.diff(starts, append=len(valid)) // width
        edges = np.append(0, np.cumsum(counts))
        first = np.repeat(starts - edges[:-1] * width, counts) + np.arange(edges[-1]) * width
        frames = valid[first[:, None] + np.arange(width)]
        return cls(frames, np.unique(edges), recording.rate / width, recording.times[frames].mean(axis=1))

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def seconds(self) -> float:
        """The time that the bins cover."""
        return len(self) / self.rate

    def between(self, first: int, stop: int) -> Bins:
        """Only the bins from `first` up to `stop`, numbered from 0."""
        edges = np.unique(np.clip(self.edges, first, stop)) - first
        return Bins(self.frames[first:stop], edges, self.rate, self.times[first:stop])

    def span(self, seconds: float) -> int:
        """A duration as a number of bins, at least one."""
        return max(1, round(seconds * self.rate))

    def time_at(self, positions: np.ndarray) -> np.ndarray:
        """Positions, in bins and fractions of a bin, as seconds from the recording's first frame."""
        return np.interp(positions, np.arange(len(self)), self.times) if len(self) else 0.0 * positions

    @cached_property
    def history(self) -> np.ndarray:
        """How many bins before each lie in its stretch."""
        return np.arange(len(self)) - np.repeat(self.edges[:-1], np.diff(self.edges))

    @cached_property
    def remaining(self) -> np.ndarray:
        """How many bins from each on lie in its stretch."""
        return np.repeat(self.edges[1:], np.diff(self.edges)) - np.arange(len(self))

    def means(self, traces: np.ndarray, first: int, stop: int) -> np.ndarray:
        """The binned traces of the cells from `first` to `stop`, of shape (cells, bins)."""
        binned = np.empty((stop - first, len(self)), np.float32)
        tile = np.empty((_BINS_PER_TILE, stop - first), np.float32)
        _bin(read_only(traces), self.frames, first, tile, binned)
        return binned


@compiled(error_model="numpy")
def _bin(traces: np.ndarray, frames: np.ndarray, first: int, tile: np.ndarray, binned: np.ndarray) -> None:
    """The tile holds a few bins, so that both reading and writing run along rows."""
    cells, count = binned.shape
    share = np.float32(1 / frames.shape[1])
    for start in range(0, count, len(tile)):
        size = min(len(tile), count - start)
        for index in range(size):
            total = tile[index]
            for cell in range(cells):
                total[cell] = 0
            for part in range(frames.shape[1]):
                row = traces[frames[start + index, part]][first : first + cells]
                for cell in range(cells):
                    total[cell] += row[cell]
        for cell in range(cells):
            out = binned[cell][start : start + size]
            for index in range(size):
                out[index] = tile[index, cell] * share
