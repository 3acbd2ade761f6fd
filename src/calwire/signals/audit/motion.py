"""Frames in which the image moved.

Calcium cannot fall faster than the indicator lets it go. A movement makes many cells do so, either as it
begins or as it ends, and then comes back.
"""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled, read_only
from calwire._runtime.threads import in_threads
from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.signals.audit.subsample import Subsample, moments

_FEWEST_CELLS = 2
# Indicators are given at least this fast a decay, or a multiple of what the traces show.
_DECAY_SECONDS = 0.4
_DECAY_MARGIN = 2.5
_REST_SECONDS = 30.0
# Falls are capped, in units of noise, so that one cell's glitch is not a movement.
_CAP = 5.0
_DEVIATIONS = 7.0
_LONGEST_SECONDS = 1.5
# More than this is no accident; such traces are not fluorescence, or are past mending.
_MOST_MASKED = 0.2
_FRAMES_PER_PIECE = 16_384


def mask_motion(recording: Recording, subsample: Subsample) -> tuple[Recording, Finding]:
    if recording.cells < _FEWEST_CELLS:
        return recording, Finding("motion", "skipped", f"It takes {_FEWEST_CELLS} cells to see motion.")
    moved = np.zeros(recording.frames, bool)
    for fall in _sudden_falls(recording, subsample):
        if not (moved[fall - 1] or moved[fall]):
            moved[_excursion(recording, fall, subsample.noise)] = True
    moved &= recording.valid
    if not moved.any():
        return recording, Finding("motion", "clear", "No frame jumps in many cells at once.")
    if moved.sum() > _MOST_MASKED * recording.valid.sum():
        text = (
            f"Many cells jump at once in {moved.mean():.0%} of the frames, too many to leave out. "
            "Correct the movie for motion, or the links may be false."
        )
        return recording, Finding("motion", "flagged", text)
    starts = np.flatnonzero(np.diff(moved, prepend=False) & moved)
    text = (
        f"Left out {moved.sum()} of {recording.frames} frames in which many cells jump at once, "
        f"as when the image moves or is cut: at {moments(recording, starts)}."
    )
    return recording.without_frames(moved), Finding("motion", "corrected", text)


def _sudden_falls(recording: Recording, subsample: Subsample) -> np.ndarray:
    """The frames into which the cells fall by much more than decay and noise explain."""
    decay = _greatest_decay(subsample, recording.rate)
    recovery = np.float32(1 / (1 + _REST_SECONDS * recording.rate))
    rest = np.quantile(subsample.before[:, ::8], 0.1, axis=1).astype(np.float32)
    weight, known = 1 / subsample.noise, recording.history >= 1
    squares = np.zeros(recording.frames, np.float32)

    def measure(piece: int) -> None:
        start = piece * _FRAMES_PER_PIECE
        part = squares[start : start + _FRAMES_PER_PIECE]
        _excess_falls(read_only(recording.traces), known, start, rest.copy(), weight, decay, recovery, part)

    in_threads(measure, -(-recording.frames // _FRAMES_PER_PIECE), "Looking for motion")
    size = np.sqrt(squares / recording.cells)
    usual, high = np.quantile(size[known], (0.5, 0.84))
    # White noise sets the least limit, since denoised traces show no spread of their own.
    by_chance = np.sqrt(0.5) + _DEVIATIONS * np.sqrt(0.625 / recording.cells)
    limit = max(usual + _DEVIATIONS * (high - usual), by_chance, 1.15)
    return np.flatnonzero(size > limit)


def _greatest_decay(subsample: Subsample, rate: float) -> np.float32:
    """The greatest share of its height that a transient may lose in a frame."""
    cells = slice(None, None, max(1, len(subsample.noise) // 128))
    height = subsample.before[cells] - np.quantile(subsample.before[cells], 0.3, axis=1, keepdims=True)
    raised = (height > 3 * subsample.noise[cells, None]) & (
        height > np.quantile(height, 0.95, 1, keepdims=True)
    )
    seen = np.median(-subsample.changes[cells][raised] / height[raised]) if raised.any() else 0
    # Motion alone raises the traces of a silent recording, and must not pass for a quick indicator.
    if raised.mean() < 0.005:
        seen = 0
    return np.float32(min(max(_DECAY_MARGIN * seen, -np.expm1(-1 / (_DECAY_SECONDS * rate))), 1))


@compiled(fastmath={"reassoc", "nnan", "nsz"})
def _excess_falls(
    traces: np.ndarray,
    known: np.ndarray,
    start: int,
    rest: np.ndarray,
    weight: np.ndarray,
    decay: np.float32,
    recovery: np.float32,
    squares: np.ndarray,
) -> None:
    zero, cap, sinking = np.float32(0), np.float32(_CAP), np.float32(0.05)
    for index in range(len(squares)):
        if not known[start + index]:
            continue
        before, now, total = traces[start + index - 1], traces[start + index], zero
        for cell in range(len(now)):
            height = before[cell] - rest[cell]
            raised = max(height, zero)
            rest[cell] += recovery * raised + sinking * (height - raised)
            fall = min(max((before[cell] - now[cell] - decay * raised) * weight[cell], zero), cap)
            total += fall * fall
        squares[index] = total


def _excursion(recording: Recording, fall: int, noise: np.ndarray) -> slice:
    """The frames between a fall and the change that undoes it, or those on each side of a lone one."""
    reach = max(3, round(_LONGEST_SECONDS * recording.rate))
    start, stop = max(fall - reach, 1), min(fall + reach + 1, recording.frames)
    frames = start + np.flatnonzero(recording.history[start:stop] >= 1)
    jump = (recording.traces[fall] - recording.traces[fall - 1]) / noise
    undoing = -((recording.traces[frames] - recording.traces[frames - 1]) / noise) @ jump / (jump @ jump)
    # A burst's onset undoes a dip as well as its true end does, so the nearest such change is taken.
    returns = frames[undoing > 0.5]
    if not len(returns):
        return slice(fall - 1, fall + 1)
    back = int(returns[np.argmin(np.abs(returns - fall - 0.25))])
    return slice(min(fall, back), max(fall, back))
