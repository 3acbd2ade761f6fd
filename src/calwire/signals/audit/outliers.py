"""Values that cannot be fluorescence: a marker such as -9999, a saturated frame, a row of totals.

They lie far outside a cell's range, as a rare large transient may. But a transient decays, and they vanish
from one frame to the next.
"""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled, read_only
from calwire._runtime.threads import in_threads
from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.signals.audit.subsample import FEWEST_FRAMES, moments, some
from calwire.signals.sampling import row_blocks

_CHECK = "outliers"
_SAMPLED_FRAMES = 1024
_TAIL = 0.005  # of a cell's values, at either end, that do not count towards its range
# How far outside a cell's range an outlier lies, in widths of that range.
_BELOW, _ABOVE = 2.0, 3.0
# At lower rates the transient of a fast indicator can vanish within a frame too.
_SLOW_RATE, _ABOVE_WHEN_SLOW = 10.0, 15.0
_AT_AN_END = 0.5  # is enough for a whole frame there, which costs nothing to leave out
_VANISHES = 0.9  # of an outlier's height, within one frame
_LONGEST_AT_AN_END = 5  # frames; before a gap or at either end there is no decay to look for
_WHOLE_FRAME = 0.25  # with outliers in this share of the cells, no value of the frame is trusted
_FRAMES_PER_PIECE = 16_384


def remove_outliers(recording: Recording) -> tuple[Recording, Finding]:
    """The recording with NaN in place of each outlier, so that it is mended like any missing value."""
    kept = np.flatnonzero(recording.keep)
    if len(kept) < FEWEST_FRAMES:
        return recording, Finding(_CHECK, "skipped", "There are too few frames to know each cell's range.")
    low, middle, high, width = _ranges(recording, kept)
    frames, cells = _beyond(recording, low - _BELOW * width, high + _above(recording) * width)
    if len(frames):
        wild = _vanishing(recording, frames, cells, middle)
        frames, cells = frames[wild], cells[wild]
    ends = _wild_ends(recording, kept, low - _AT_AN_END * width, high + _AT_AN_END * width)
    if not len(frames) and not len(ends):
        return recording, Finding(_CHECK, "clear", "No value lies far outside its cell's range.")
    traces = recording.traces.copy()
    traces[frames, cells] = np.nan
    whole = np.union1d(ends, np.flatnonzero(np.bincount(frames) >= max(2, _WHOLE_FRAME * recording.cells)))
    traces[whole] = np.nan
    sentences = []
    if len(whole):
        sentences.append(
            f"Left out {len(whole):,} of {recording.frames:,} frames in which many cells lie far outside "
            f"their range, as in a saturated frame or a row of totals: "
            f"at {moments(recording, whole[np.diff(whole, prepend=-2) > 1])}."
        )
    if len(lone := np.flatnonzero(~np.isin(frames, whole))):
        sentences.append(
            f"Values far outside their cell's range, such as "
            f"{recording.traces[frames[lone[0]], cells[lone[0]]]:g}, were taken as missing: {len(lone):,}, "
            f"in the cells {some(recording.names[cell] for cell in np.unique(cells[lone]))}."
        )
    mended = recording.replace(traces=traces).without_frames(whole)
    return mended, Finding(_CHECK, "corrected", " ".join(sentences))


def _above(recording: Recording) -> float:
    return _ABOVE if recording.rate >= _SLOW_RATE else _ABOVE_WHEN_SLOW


def _wild_ends(recording: Recording, kept: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The first and last frames in which most cells lie beyond these limits, as when a shutter is closed."""
    wild = []
    for frames in (kept[: _LONGEST_AT_AN_END + 1], kept[::-1][: _LONGEST_AT_AN_END + 1]):
        values = recording.traces[frames]
        beyond = ((values < low) | (values > high)).sum(axis=1) > max(1, recording.cells / 2)
        wild.append(frames[: beyond.argmin()])  # none if they last longer, as a burst does
    return np.concatenate(wild)


def _ranges(recording: Recording, kept: np.ndarray) -> tuple[np.ndarray, ...]:
    """The bottom, median, top and width of each cell's range."""
    frames = np.random.default_rng(0).choice(kept, min(len(kept), _SAMPLED_FRAMES), replace=False)
    values = recording.traces[frames].T.copy()
    values[~np.isfinite(values)] = np.nan
    values.sort(axis=1)

    def ranked(ranks: np.ndarray) -> np.ndarray:
        return values[np.arange(len(values)), ranks.clip(0, len(frames) - 1)].astype(np.float64)

    count = np.isfinite(values).sum(axis=1)
    # A marker for missing values can be too common to lie in the tail. It is one value, far from all others.
    least, most = ranked(0 * count), ranked(count - 1)
    first, last = (values == least[:, None]).sum(axis=1), count - 1 - (values == most[:, None]).sum(axis=1)
    inner = ranked(last) - ranked(first)
    varied = (values[:, 1:] > values[:, :-1]).sum(axis=1) > count // 20 + 3
    first = np.where(varied & (ranked(first) - least > _BELOW * inner), first, 0)
    last = np.where(varied & (most - ranked(last) > _above(recording) * inner), last, count - 1)
    tail = np.ceil(_TAIL * count).astype(int)
    low, middle, high = ranked(first + tail), ranked((first + last) // 2), ranked(last - tail)
    width = np.nan_to_num(high - low)
    # A denoised cell that seldom fires has little range of its own, or none.
    width = np.where(width > 0, np.maximum(width, 0.1 * np.median(width)), np.median(width))
    width[width == 0] = np.inf
    return low, middle, high, width


def _beyond(recording: Recording, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frame and cell of each finite value beyond the limits, by cell and then by frame."""
    with np.errstate(over="ignore"):
        low, high = low.astype(np.float32), high.astype(np.float32)
    counts = np.zeros(recording.frames, np.int32)

    def count(piece: int) -> None:
        part = slice(piece * _FRAMES_PER_PIECE, (piece + 1) * _FRAMES_PER_PIECE)
        _count_beyond(read_only(recording.traces[part]), low, high, counts[part])

    in_threads(count, -(-recording.frames // _FRAMES_PER_PIECE), "Looking for outliers")
    places = []
    for block in row_blocks(np.flatnonzero((counts > 0) & recording.keep), recording.cells):
        values = recording.traces[block]
        rows, cells = np.nonzero(((values < low) | (values > high)) & np.isfinite(values))
        places.append(cells * recording.frames + block[rows])
    cells, frames = np.divmod(np.sort(np.concatenate(places)), recording.frames)
    return frames, cells


@compiled()
def _count_beyond(traces: np.ndarray, low: np.ndarray, high: np.ndarray, counts: np.ndarray) -> None:
    for frame in range(len(traces)):
        row, total = traces[frame], np.int32(0)
        for cell in range(len(row)):
            total += np.int32((row[cell] < low[cell]) | (row[cell] > high[cell]))
        counts[frame] = total


def _vanishing(recording: Recording, frames: np.ndarray, cells: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Whether each value belongs to a run of frames that does not end in a decay."""
    begins = np.concatenate([[True], (np.diff(frames) != 1) | (np.diff(cells) != 0)])
    first = np.flatnonzero(begins)
    last = np.append(first[1:], len(frames)) - 1
    heights = recording.traces[frames, cells] - middle[cells]
    following = np.minimum(frames[last] + 1, recording.frames - 1)
    after = recording.traces[following, cells[last]] - middle[cells[last]]
    unseen = (following == frames[last]) | ~recording.keep[following] | ~np.isfinite(after)
    unseen |= np.isin(following, recording.joins)
    remains = np.where(unseen, 0, after / heights[last])
    # A transient that a gap or a join cuts short differs from frame to frame, and a marker does not.
    flat = np.maximum.reduceat(heights, first) == np.minimum.reduceat(heights, first)
    brief = last - first < _LONGEST_AT_AN_END
    wild = np.where(unseen, brief | flat, remains < 1 - _VANISHES) | (brief & (frames[first] == 0))
    return wild[np.cumsum(begins) - 1]
