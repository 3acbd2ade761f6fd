"""Each cell's events: the calcium transients that every measure of activity counts."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Literal

import numpy as np

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals.bins import Bins
from calwire.signals.rises import Rises
from calwire.signals.thresholds import NOISE_MULTIPLE, event_threshold, noise_of_steps

LONGEST_SECONDS = 180.0
# In thresholds: the least climb of the trace itself, and the least height of its end above rest.
_LEAST_CLIMB, _LEAST_HEIGHT = 0.6, 0.75
# The recovery from a dip climbs far, but ends near rest.
_LEAST_SHARE_ABOVE_REST = 0.3
# A raised trace is noisier than one at rest, so an event on top of it must add this share.
_LEAST_SHARE_OF_LEVEL = 0.15
# In thresholds: the steps between two events fall below the first, or dip by the second.
_ENDED, _DIP = 0.5, 1.5
_BLOCK_SAMPLES = 2**19
_COLUMNS = 6
_PEAK, _STEP, _ONSET, _RISE, _AMPLITUDE, _WIDTH = range(_COLUMNS)


@dataclass(frozen=True, eq=False)
class Events:
    """A recording's events, in order of cell and then of time. Times are in bins, and may be fractions.

    Attributes
    ----------
    bins : Bins
    usable : array of shape (bins,)
        Where an event could have been found, which is not at the very ends of a stretch.
    thresholds : array of shape (cells,)
        The smallest step that counted, in the traces' unit; infinite for a trace of noise alone.
    cell, step, onset, rise, amplitude, width : arrays of shape (events,)
        The onset is at the largest step of the rise. The width runs from there until the trace is back at
        half height, and is NaN if it did not come down in time.
    """

    bins: Bins
    usable: np.ndarray
    thresholds: np.ndarray
    cell: np.ndarray
    step: np.ndarray
    onset: np.ndarray
    rise: np.ndarray
    amplitude: np.ndarray
    width: np.ndarray

    def __len__(self) -> int:
        return len(self.cell)

    @property
    def cells(self) -> int:
        """The number of cells, with those that have no event."""
        return len(self.thresholds)

    @property
    def counts(self) -> np.ndarray:
        """The number of each cell's events."""
        return np.bincount(self.cell, minlength=self.cells)

    @property
    def usual_rise(self) -> float:
        """The median time that an event takes to rise; about zero if that is too brief to measure."""
        return float(np.median(self.rise[:: 1 + len(self) // 10_000])) if len(self) else 0.0

    def where(self, chosen: np.ndarray) -> Events:
        """Only these events, given as a mask or as rising indices."""
        return replace(self, **{each.name: getattr(self, each.name)[chosen] for each in fields(self)[3:]})


def detect_events(recording: Recording, threshold: float | Literal["auto"] = "auto") -> Events:
    """Find the events of an audited recording. A `threshold` is the least amplitude, in the traces' unit."""
    is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
    if not (0 < float(threshold) < np.inf if is_number else threshold == "auto"):
        raise InputError(f'threshold must be "auto" or a number above 0, not {threshold!r}.')
    bins = Bins.of(recording)
    rises = Rises.of(recording, bins)
    # Some cells at a time, so that no copy of all the traces is ever held.
    size = int(np.clip(_BLOCK_SAMPLES // max(len(bins), 1), 16, 256))

    def detect(block: int) -> list[tuple[float, np.ndarray]]:
        first = block * size
        levels = rises.above_rest(bins.means(recording.traces, first, min(first + size, recording.cells)))
        pairs = zip(levels, rises.steps(levels), strict=True)
        if threshold == "auto":
            return [_clear_events(level, found, rises) for level, found in pairs]
        return [_events_above(level, found, rises, float(threshold)) for level, found in pairs]

    by_cell = [(np.nan, np.empty((0, _COLUMNS)))] * recording.cells
    if rises.usable.any():
        blocks = in_threads(detect, -(-recording.cells // size), "Finding events")
        by_cell = [each for block in blocks for each in block]
    thresholds, tables = zip(*by_cell, strict=True)
    cell = np.repeat(np.arange(recording.cells), [len(table) for table in tables])
    return Events(bins, rises.usable, np.array(thresholds), cell, *np.vstack(tables).T[_STEP:].copy())


def _clear_events(level: np.ndarray, found: np.ndarray, rises: Rises) -> tuple[float, np.ndarray]:
    """One cell's automatic threshold, and the events above it."""
    usable = found[rises.usable]
    spread, deviation = noise_of_steps(level, usable, rises)
    lowest = NOISE_MULTIPLE * deviation
    table = _table(level, found, rises, lowest)
    in_burst = rises.in_burst[table[:, _PEAK].astype(int)]
    threshold = event_threshold(usable, spread, deviation, table[:, _STEP], in_burst)
    return threshold, table if threshold == lowest else _table(level, found, rises, threshold)


def _events_above(
    level: np.ndarray, found: np.ndarray, rises: Rises, amplitude: float
) -> tuple[float, np.ndarray]:
    # A step is a mean over several bins, so it is lower than the transient's peak.
    table = _table(level, found, rises, amplitude / 2)
    return amplitude / 2, table[table[:, _AMPLITUDE] >= amplitude]


def _table(level: np.ndarray, found: np.ndarray, rises: Rises, threshold: float) -> np.ndarray:
    table = np.empty((np.count_nonzero(found > threshold), _COLUMNS))
    lost = 1 - rises.ar_coefficient**rises.width
    longest = rises.bins.span(LONGEST_SECONDS)
    count = _scan(level, found, rises.bins.remaining, rises.width, lost, threshold, longest, table)
    return table[:count].copy()


@compiled(error_model="numpy")
def _scan(
    level: np.ndarray,
    found: np.ndarray,
    remaining: np.ndarray,
    width: int,
    lost: float,
    threshold: float,
    longest: int,
    table: np.ndarray,
) -> int:
    """Fill a row for each run of high steps, and return their number. Steps at a stretch's ends are zero."""
    count = at = previous = 0
    while at < len(found):
        if not found[at] > threshold:
            at += 1
            continue
        peak = valley = at
        while at < len(found) and found[at] > _ENDED * threshold:
            if min(found[at], found[peak]) - found[valley] > _DIP * threshold:
                at = valley
                break
            if found[at] > found[peak]:
                peak = valley = at
            elif found[at] < found[valley]:
                valley = at
            at += 1
        first = last = peak
        while first > previous and found[first - 1] > found[peak] / 2:
            first -= 1
        while last + 1 < at and found[last + 1] > found[peak] / 2:
            last += 1
        previous = at
        before = max(_mean(level, peak - width, peak), 0.0)
        climb = found[peak] - lost * before
        if climb < max(_LEAST_CLIMB * threshold, _LEAST_SHARE_OF_LEVEL * before):
            continue
        if _mean(level, last, last + width) < max(_LEAST_HEIGHT * threshold, _LEAST_SHARE_ABOVE_REST * climb):
            continue

        foot, top = _mean(level, first - width, first), peak
        for index in range(peak, last + width):
            if level[index] > level[top]:
                top = index
        half = (foot + level[top]) / 2
        # Around a sharp rise the steps form a triangle, whose tip times it to a fraction of a bin.
        left, right = found[peak - 1], found[min(peak + 1, len(found) - 1)]
        onset = peak - 0.5 + (right - left) / (2 * (max(found[peak], left, right) - min(left, right)) + 1e-30)
        # The last bin above half height. One noisy bin does not end the event.
        down, limit = top, top + min(remaining[top] - 2, longest)
        while down < limit and max(level[down + 1], level[down + 2]) >= half:
            down += 1
        fall = max(level[down] - level[down + 1], level[down] - half, 1e-30)
        end = down + max(level[down] - half, 0.0) / fall if down < limit else np.nan
        row = table[count]
        row[_PEAK], row[_STEP], row[_ONSET], row[_RISE] = peak, found[peak], onset, last - first + 1 - width
        row[_AMPLITUDE], row[_WIDTH] = max(level[top] - foot, climb), end - onset
        count += 1
    return count


@compiled(error_model="numpy")
def _mean(level: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for index in range(start, stop):
        total += level[index]
    return total / (stop - start)
