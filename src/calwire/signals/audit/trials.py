"""Trials that were joined end to end.

At a join every cell jumps to whatever it did seconds later, up or down. One such jump is lost in the noise,
but joins come at regular intervals, or at a fixed time before each stimulus.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.signals.audit.subsample import Subsample

_CHECK = "trials"
_SAMPLED_CELLS, _SAMPLED_FRAMES = 64, 30_000
_SHORTEST_TRIAL, _FEWEST_JOINS = 10, 8
_LONGEST_BASELINE = 30.0  # seconds from a trial's start to its stimulus
_NEIGHBOURS = 3  # frames on either side with which a frame is compared
_CAP = 5.0  # in units of noise, so that one cell's spike is not a jump
# About a hundred placements are tried, so each is held to this chance of passing by luck.
_CHANCE = 1e-7


def separate_trials(recording: Recording, subsample: Subsample) -> tuple[Recording, Finding]:
    """The recording with a join at the start of each trial, if it consists of trials."""
    jumps, seen = _jumps(recording, subsample)
    chance = max(1 / (2 * _NEIGHBOURS + 1), float(jumps[seen].mean()) if seen.any() else 1)
    found = []
    for joins in _placements(recording):
        tested = joins[joins < len(seen)]
        tested = tested[seen[tested]]
        if len(tested) >= _FEWEST_JOINS and _beyond_chance(
            share := jumps[tested].mean(), chance, len(tested)
        ):
            found.append((share, joins))
    if not found:
        return recording, Finding(_CHECK, "clear", "There is no sign of further trials joined end to end.")
    # Every second join passes as well as all of them, and twice as many joins pass half as well.
    best = max(share for share, _ in found)
    joins = max((joins for share, joins in found if share > 0.7 * best), key=len)
    text = (
        f"The traces jump about every {np.median(np.diff(joins)):.0f} frames, as where {len(joins) + 1} "
        "trials were joined end to end. No lag crosses from one trial to the next."
    )
    return recording.replace(joins=[*recording.joins, *joins]), Finding(_CHECK, "corrected", text)


def _beyond_chance(share: float, chance: float, count: int) -> bool:
    """Chernoff's bound on the binomial tail."""
    if share <= chance:
        return False
    misses = (1 - share) * np.log((1 - share) / (1 - chance)) if share < 1 else 0
    return bool(count * (share * np.log(share / chance) + misses) > -np.log(_CHANCE))


def _placements(recording: Recording) -> Iterator[np.ndarray]:
    """Where the joins could be: between trials of equal length, or at a fixed time before the stimuli."""
    lengths = np.arange(_SHORTEST_TRIAL, recording.frames // (_FEWEST_JOINS + 1) + 1)
    for length in lengths[recording.frames % lengths == 0]:
        yield np.arange(length, recording.frames, length)
    if recording.stimuli is not None:
        times = recording.stimuli["onset"].to_numpy() - 0.5 / recording.rate
        onsets = np.unique(np.searchsorted(recording.times, times))
        # The first trial starts with the recording, which leaves one choice and its rounding.
        if len(onsets) > _FEWEST_JOINS and onsets[0] <= _LONGEST_BASELINE * recording.rate:
            for lead in range(max(onsets[0] - 1, 0), onsets[0] + 2):
                joins = onsets[1:] - lead
                yield joins[(joins > 0) & (joins < recording.frames)]


def _jumps(recording: Recording, subsample: Subsample) -> tuple[np.ndarray, np.ndarray]:
    """Whether the cells change more, and fall more, into each frame than into those around; and if known.

    The onset of a response changes most but does not fall, and its decay falls most but changes less.
    """
    cells = slice(None, None, -(-recording.cells // _SAMPLED_CELLS))
    traces = recording.traces[:_SAMPLED_FRAMES, cells]
    with np.errstate(invalid="ignore", over="ignore"):
        changes = (np.diff(traces, axis=0, prepend=traces[:1]) / subsample.noise[cells]).clip(-_CAP, _CAP)
    jumps, seen = np.zeros((2, len(traces)), bool)
    inner, width = slice(_NEIGHBOURS, -_NEIGHBOURS), 2 * _NEIGHBOURS + 1
    jumps[inner] = True
    for values in (changes, np.minimum(changes, 0)):
        windows = np.lib.stride_tricks.sliding_window_view(np.einsum("tc,tc->t", values, values), width)
        jumps[inner] &= windows.argmax(axis=1) == _NEIGHBOURS
    seen[inner] = recording.history[2 * _NEIGHBOURS : len(traces)] >= width
    return jumps, seen
