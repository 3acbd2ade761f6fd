"""A summary of a recording's activity, small enough to keep with every result."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

HEAT_COLUMNS = 1200  # about the width of a screen
EXCERPT_VALUES = 2_000_000  # at a byte each, this keeps the report small
EXCERPT_FRAMES = (300, 3000)  # the fewest and the most


@dataclass(frozen=True, eq=False)
class Overview:
    """What the report draws of a recording.

    Attributes
    ----------
    population, quiet, bursts : arrays of shape (frames,)
        The mean over cells, NaN in gaps; the frames that the method used; the frames in network bursts.
    heat : array of shape (cells, columns)
        The whole recording, from 0 (a cell's lowest) to 255 (its highest).
    excerpt : array of shape (cells, some frames)
        Every frame from `excerpt_start` on, from 1 (a cell's lowest) to 255; 0 where a value is missing.
    heat_range, excerpt_range : arrays of shape (cells, 2)
        Those lowest and highest values, in the traces' unit.
    """

    population: np.ndarray
    quiet: np.ndarray
    heat: np.ndarray
    bursts: np.ndarray
    heat_range: np.ndarray
    excerpt: np.ndarray
    excerpt_range: np.ndarray
    excerpt_start: int

    @property
    def gaps(self) -> np.ndarray:
        """The frames that are missing or were left out."""
        return ~np.isfinite(self.population)

    @property
    def masked(self) -> np.ndarray:
        """The frames that are there, but that the method passed over as bursts."""
        return ~self.quiet & ~self.gaps

    @property
    def burst_frames(self) -> np.ndarray:
        """The frames that are there and lie in network bursts."""
        return self.bursts & ~self.gaps


def overview(
    traces: np.ndarray, population: np.ndarray, used_frames: np.ndarray, bursts: np.ndarray
) -> Overview:
    """Summarise (frames, cells) traces.

    The other arguments have a value for each frame, as `Overview` describes.
    """
    frames, cells = traces.shape
    length = min(frames, int(np.clip(EXCERPT_VALUES // cells, *EXCERPT_FRAMES)))
    events = np.flatnonzero(bursts if bursts.any() else np.isfinite(population))
    start = stretch_around(events, length, frames)
    heat, heat_range = _levels(_column_peaks(traces), lowest=0)
    excerpt, excerpt_range = _levels(traces[start : start + length].astype(np.float32), lowest=1)
    return Overview(
        population.astype(np.float32), used_frames, heat, bursts, heat_range, excerpt, excerpt_range, start
    )


def stretch_around(events: np.ndarray, length: int, frames: int) -> int:
    """The first frame of a stretch that is centred on the middle event."""
    middle = events[len(events) // 2] if len(events) else frames // 2
    return int(np.clip(middle - length // 2, 0, frames - length))


def stretches(mask: np.ndarray) -> np.ndarray:
    """The first frame of each run of True and the frame after its last, as a (runs, 2) array."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _column_peaks(traces: np.ndarray) -> np.ndarray:
    """Each cell's highest value in each column's frames, so that no event drops out of the picture."""
    edges = np.linspace(0, len(traces), min(len(traces), HEAT_COLUMNS) + 1).round().astype(int)
    return np.array([np.fmax.reduce(part) for part in np.split(traces, edges[1:-1])], np.float32)


def _levels(values: np.ndarray, lowest: int) -> tuple[np.ndarray, np.ndarray]:
    """A byte for each value, with cells in rows, and each cell's range. The values are overwritten."""
    values[np.isinf(values)] = np.nan
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    values -= low
    values /= np.where(high > low, high - low, 1)
    values *= 255 - lowest
    values += lowest + 0.5
    levels = np.fmax(values, 0, out=values).astype(np.uint8)
    return np.ascontiguousarray(levels.T), np.nan_to_num(np.column_stack([low, high]))
