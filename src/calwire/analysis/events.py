"""Each cell's events: rises that stand out from its noise, whatever their speed and shape."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calwire._runtime.compiling import compiled, read_only
from calwire.core.recording import Recording

BIN_RATE = 10.0
# A few dropped frames do not cut an event in two.
BRIDGED_SECONDS = 0.5
SAMPLE_BINS = 1024
# From trough to peak, in deviations of the smoothed noise; and as shares of the trace's range.
RISE_DEVIATIONS = 7.5
LEAST_SHARE, AMPLE_SHARE = 0.08, 0.3
LONGEST_SECONDS = 180.0
# A quarter of a normal distribution lies within this many deviations of its middle.
_QUARTER = 0.3186
_REST_SECONDS, _REST_QUANTILE = 60.0, 0.25
_TELLING_SECONDS = (0.4, 2.0)
_TELLING_SKEW, _TELLING_JUMP = 4.5, 7.0

# The columns of a table of events. Times are in bins: at half height, and from 20% to 80% of it.
COLUMNS = 6
CELL, ONSET, RISE, AMPLITUDE, WIDTH, PEAK = range(COLUMNS)


@dataclass(frozen=True, eq=False)
class Bins:
    """The valid frames in groups of about a tenth of a second, and the unbroken stretches of those.

    Attributes
    ----------
    frames : array of shape (bins, frames in a bin)
    edges : array
        The first bin of each stretch, and the number of bins.
    rate : float
        Bins a second.
    """

    frames: np.ndarray
    edges: np.ndarray
    rate: float

    @classmethod
    def of(cls, recording: Recording) -> Bins:
        width = max(1, int(recording.rate / BIN_RATE + 0.5))
        valid = np.flatnonzero(recording.valid)
        opens = np.diff(valid, prepend=-np.inf) > 1 + max(1, BRIDGED_SECONDS * recording.rate)
        opens[1:] |= np.diff(np.searchsorted(recording.joins, valid, side="right")) > 0
        starts = np.flatnonzero(opens)
        counts = np.diff(starts, append=len(valid)) // width
        edges = np.append(0, np.cumsum(counts))
        first = np.repeat(starts - edges[:-1] * width, counts) + np.arange(edges[-1]) * width
        return cls(valid[first[:, None] + np.arange(width)], np.unique(edges), recording.rate / width)

    def __len__(self) -> int:
        return len(self.frames)

    def span(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate))

    @cached_property
    def history(self) -> np.ndarray:
        """How many bins before each lie in its stretch."""
        return np.arange(len(self)) - np.repeat(self.edges[:-1], np.diff(self.edges))

    def sample(self, depth: int, count: int = SAMPLE_BINS) -> np.ndarray:
        """A repeatable sample of the bins that have `depth` bins of history."""
        return spread_sample(np.flatnonzero(self.history >= depth), count)

    @property
    def side(self) -> float:
        """The weight of each neighbour when a bin is smoothed."""
        return min(1 / 3, self.rate / 20)

    def means(self, traces: np.ndarray, first: int, stop: int) -> np.ndarray:
        """The binned traces of the cells from `first` to `stop`, of shape (cells, bins)."""
        binned = np.empty((stop - first, len(self)), np.float32)
        _bin(read_only(traces), self.frames, first, np.empty((32, stop - first), np.float32), binned)
        return binned


def spread_sample(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` items, evenly spread but with no stride that a rhythm could lock on to."""
    if len(items) <= count:
        return items
    places = np.arange(count)
    return items[((places + places**2 * 0.6180339887 % 1) * (len(items) / count)).astype(int)]


def _quantile(rows: np.ndarray, share: float) -> np.ndarray:
    return np.sort(rows)[:, int(share * rows.shape[1])]


def noise_at(binned: np.ndarray, bins: Bins, lag: int) -> np.ndarray:
    """Each cell's noise, from how little its trace bends over `lag` bins in its calmer moments."""
    at = bins.sample(2 * lag)
    if not len(at):
        return np.zeros(len(binned), np.float32)
    bends = binned.take(at, 1) - 2 * binned.take(at - lag, 1) + binned.take(at - 2 * lag, 1)
    bends = np.sort(np.abs(bends))
    # Whole counts can tie at zero most of the time; the mean of the lower part still feels the rest.
    return (
        np.maximum(bends[:, len(at) // 4] / _QUARTER, bends[:, : len(at) * 2 // 3 + 1].mean(1) / 0.6) / 6**0.5
    )


def thresholds(binned: np.ndarray, bins: Bins, noise: np.ndarray) -> np.ndarray:
    """The rise that makes an event in each cell; infinite for a trace that could be noise alone."""
    levels = np.sort(binned.take(bins.sample(0), 1))
    extent = levels[:, int(0.995 * levels.shape[1])] - levels[:, int(0.05 * levels.shape[1])]
    white = RISE_DEVIATIONS * np.hypot(1 - 2 * bins.side, 2**0.5 * bins.side) * noise
    # Smoothed noise shows only over a longer lag, where a busy cell's own events would pass for it.
    slow = RISE_DEVIATIONS * noise_at(binned, bins, max(2, bins.span(0.7)))
    smoothed = np.where(slow > 4 * RISE_DEVIATIONS * noise, slow, 0)
    rise = np.maximum(white, np.clip(smoothed, LEAST_SHARE * extent, AMPLE_SHARE * extent))
    rise = np.maximum(rise, 1e-5 * np.abs(levels[:, -1]) + 1e-30)
    busy, jumps = _unlike_noise(binned, bins)
    return np.where(busy, rise, np.where(jumps, np.maximum(rise, smoothed), np.inf))


def _unlike_noise(binned: np.ndarray, bins: Bins) -> tuple[np.ndarray, np.ndarray]:
    """Whether each trace rises more steeply than it falls; and, failing that, whether it ever jumps.

    Noise and drift do neither, however they were smoothed.
    """
    skewed, jumps = np.zeros((2, len(binned)), bool)
    for lag in sorted({bins.span(seconds) for seconds in _TELLING_SECONDS}):
        cells, known = np.flatnonzero(~skewed), bins.history[lag:] >= lag
        if not len(cells) or np.count_nonzero(known) < 20:
            break
        for count in (SAMPLE_BINS, len(bins)):
            at = bins.sample(lag + 1, count)
            rows = binned if len(cells) == len(binned) else binned[cells]
            changes = rows.take(at, 1) - rows.take(at - lag, 1)
            earlier = rows.take(at - 1, 1) - rows.take(at - lag - 1, 1)
            turns = changes - earlier
            changes -= changes.mean(axis=1, keepdims=True)
            size = np.abs(changes).max(axis=1, keepdims=True) + np.float32(1e-30)
            changes /= size
            turns /= size
            squares = changes * changes
            variance = squares.mean(axis=1) + 1e-12
            skew = np.einsum("cb,cb->c", squares, changes) / len(at) / variance**1.5
            likeness = np.clip(1 - np.einsum("cb,cb->c", turns, turns) / len(at) / variance / 2, 0, 1) ** 3
            independent = np.minimum(len(at), len(bins) * (1 - likeness) / (1 + likeness))
            few = spread_sample(np.arange(len(at)), SAMPLE_BINS)
            middle = _quantile(changes.take(few, 1), 0.5)
            usual = _quantile(np.abs(changes.take(few, 1) - middle[:, None]), 0.5) / 0.6745
            # Few independent changes give a poor idea of the usual one.
            limit = _TELLING_JUMP * (1 + 8 / np.maximum(independent, 4))
            jumps[cells] |= changes.max(axis=1) - middle > limit * usual
            skewed[cells] = skew * np.sqrt(independent / 6) > _TELLING_SKEW
            cells = cells[~skewed[cells]]
            if not len(cells) or len(bins) <= SAMPLE_BINS:
                break
    return skewed, jumps


def above_rest(table: np.ndarray, trace: np.ndarray, bins: Bins, threshold: float) -> np.ndarray:
    """The events that end above the resting level, as the recovery from a dip does not."""
    chunks = max(1, len(trace) // bins.span(_REST_SECONDS))
    span = len(trace) // chunks
    rest = _quantile(trace[: chunks * span].reshape(chunks, span)[:, :: 1 + span // 40], _REST_QUANTILE)
    rest = np.interp(table[:, ONSET], (np.arange(chunks) + 0.5) * span, rest)
    return table[table[:, PEAK] > rest + threshold / 2]


def find_events(trace: np.ndarray, bins: Bins, threshold: float) -> np.ndarray:
    """One binned trace's events as a table, with the column CELL left for the caller."""
    table = np.empty((len(trace) // 2 + 1, COLUMNS))
    smooth = np.empty_like(trace)
    longest = bins.span(LONGEST_SECONDS)
    return table[
        : _scan(trace, bins.edges, np.float32(bins.side), float(threshold), longest, smooth, table)
    ].copy()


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


@compiled(error_model="numpy")
def _scan(
    trace: np.ndarray,
    edges: np.ndarray,
    side: np.float32,
    threshold: float,
    longest: int,
    smooth: np.ndarray,
    table: np.ndarray,
) -> int:
    """An event is a climb of `threshold` from a trough. It has peaked once the trace falls most of that."""
    found = 0
    for stretch in range(len(edges) - 1):
        offset = edges[stretch]
        raw, level = trace[offset : edges[stretch + 1]], smooth[offset : edges[stretch + 1]]
        size = len(raw)
        if size < 4:
            continue
        for at in range(size - 2):
            level[at + 1] = raw[at + 1] + side * ((raw[at] - raw[at + 1]) + (raw[at + 2] - raw[at + 1]))
        level[0], level[size - 1] = level[1], level[size - 2]
        at = 0
        while at < size:
            trough, low = at, level[at]
            while at < size and level[at] - low < threshold:
                low = min(low, level[at])
                at += 1
            if at == size:
                break
            peak, high = at, level[at]
            while at < size and high - level[at] < 0.75 * threshold:
                if level[at] > high:
                    peak, high = at, level[at]
                at += 1
            early = peak
            while level[early] > low + 0.2 * (high - low) and early > trough:
                early -= 1
            late = early
            while level[late] < low + 0.8 * (high - low):
                late += 1
            # The trough is the lowest of much noise; the foot of the rise is a fair sample of it.
            foot = early
            while foot > max(trough, early - 1 - (late - early) // 3) and level[foot] > low:
                foot -= 1
            base = level[foot]
            if high - base < 0.85 * threshold:
                continue
            top = max(high, raw[peak], raw[peak - 1])
            half = (base + min(top, base + 1.5 * (high - base))) / 2
            up = foot
            while level[up + 1] < half:
                up += 1
            onset = up + (half - level[up]) / (level[up + 1] - level[up])
            down, last = peak, min(size, peak + longest)
            while down < last and level[down] >= half:
                down += 1
            width = np.nan
            if down < last:
                width = down - (half - level[down]) / (level[down - 1] - level[down]) - onset
            table[found, ONSET], table[found, RISE] = offset + onset, late - early
            table[found, AMPLITUDE], table[found, WIDTH], table[found, PEAK] = top - base, width, high
            found += 1
    return found
