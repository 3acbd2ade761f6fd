"""Traces made alike: no baseline, no bleaching, no gaps, and noise as the unit."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import grey_opening

from calwire._runtime.compiling import read_only
from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals.activity import MIN_USABLE_FRAMES
from calwire.signals.steps import (
    ar_coefficient,
    block_means,
    copy_transposed,
    noise,
    running_sum,
    step_width,
    steps,
)

FASTEST_RATE = 110.0
_LONGEST_BRIDGED_GAP = 3
_JOIN_GUARD = 4
_BASELINE_BLOCK_SECONDS = 0.4
_BLOCKS_PER_BASELINE_KNOT = 50
_BLEACHING_PARTS = 6
_FRAMES_PER_PIECE = 4096


@dataclass
class Conditioned:
    """Short gaps are bridged and long ones closed up, so columns are not always the recording's frames."""

    traces: np.ndarray  # (cells, columns)
    rate: float
    frame: np.ndarray  # the recording's first frame in each column
    usable: np.ndarray  # whether a spike in each column can be timed, with no lag across a join
    ar_coefficient: np.ndarray  # per cell, of a raised level after one column
    bleaching: float  # the signal's size at the end, over that at the start
    unit: np.ndarray  # per cell, what 1 is in the recording's units, halfway through any bleaching
    joins: np.ndarray  # the columns at which time jumps

    @property
    def width(self) -> int:
        return step_width(self.rate)


def condition(recording: Recording, *, bin_fast_frames: bool = True) -> Conditioned:
    binning = int(np.ceil(recording.rate / FASTEST_RATE)) if bin_fast_frames else 1
    if binning > 1 and recording.frames >= binning:
        recording = recording.binned(binning)
    if (count := np.count_nonzero(recording.history >= 1)) < MIN_USABLE_FRAMES:
        raise InputError(
            f"Too few frames: {count} follow a valid one at up to {FASTEST_RATE:g} Hz, and at least "
            f"{MIN_USABLE_FRAMES} are needed. Give a longer recording."
        )
    frame, joins = _timeline(recording)
    valid = recording.valid[frame]
    usable = recording.history[frame] >= 1
    for join in joins:
        usable[max(join - _JOIN_GUARD, 0) : join + _JOIN_GUARD] = False

    traces = np.empty((recording.cells, len(frame)), np.float32)
    source, pieces = read_only(recording.traces), range(0, len(frame), _FRAMES_PER_PIECE)
    in_threads(
        lambda piece: copy_transposed(source, frame, traces, pieces[piece], _FRAMES_PER_PIECE),
        len(pieces),
        "Reading traces",
    )
    width, known, missing = step_width(recording.rate), np.flatnonzero(valid), np.flatnonzero(~valid)

    def level(cell: int) -> tuple[float, float, np.ndarray]:
        trace = traces[cell]
        if len(missing):
            trace[missing] = np.interp(missing, known, trace[known])
        for start, stop in pairwise([0, *joins, len(frame)]):
            _remove_baseline(trace[start:stop], recording.rate)
        kept = ar_coefficient(trace, width)
        found = steps(running_sum(trace, width), width, width, kept)
        unit = noise(found)
        trace /= np.float32(unit)
        parts = np.array_split(found[::width], _BLEACHING_PARTS)
        return kept, unit, np.log([noise(part) / unit if len(part) else 1 for part in parts])

    kept, units, sizes = zip(*in_threads(level, recording.cells, "Removing baselines"), strict=True)
    # Bleaching shrinks transients and noise alike, and noise shows it even while a cell is silent.
    trend = np.polyfit((np.arange(_BLEACHING_PARTS) + 0.5) / _BLEACHING_PARTS, np.median(sizes, axis=0), 1)[0]
    trend = float(np.clip(trend, -1, 0))
    traces *= np.exp(-trend * np.linspace(-0.5, 0.5, len(frame), dtype=np.float32))
    bleaching = float(np.exp(trend))
    return Conditioned(
        traces, recording.rate, frame * binning, usable, np.array(kept), bleaching, np.array(units), joins
    )


def _timeline(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The frames that stay, and the places among them where time jumps."""
    valid = np.flatnonzero(recording.valid)
    segment = np.searchsorted(recording.joins, valid, side="right")
    breaks = np.flatnonzero((np.diff(valid) > _LONGEST_BRIDGED_GAP + 1) | (np.diff(segment) > 0)) + 1
    stretches = [np.arange(part[0], part[-1] + 1) for part in np.split(valid, breaks)]
    return np.concatenate(stretches), np.cumsum([len(stretch) for stretch in stretches])[:-1]


def _remove_baseline(trace: np.ndarray, rate: float) -> None:
    """Subtract a line through a low quantile of each 20 s, skipping stretches that stay raised."""
    block = min(max(1, round(_BASELINE_BLOCK_SECONDS * rate)), len(trace))
    trace -= trace[0]  # a large offset would cost the sums below their precision
    means = block_means(trace, block)
    knots = max(1, len(means) // _BLOCKS_PER_BASELINE_KNOT)
    blocks = len(means) // knots
    lows = np.sort(means[: knots * blocks].reshape(knots, blocks), axis=1)[:, blocks // 7]
    lows = grey_opening(lows, size=3, mode="nearest")
    span = blocks * block
    lines = lows[:-1, None] + np.diff(lows)[:, None] * (np.arange(span, dtype=np.float32) / span)
    trace[: span // 2] -= lows[0]
    trace[span // 2 : span // 2 + lines.size] -= lines.ravel()
    trace[span // 2 + lines.size :] -= lows[-1]
