"""Steps in the baseline, where recordings were joined, and its slow fall as the indicator bleaches."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.signals.audit.subsample import Blocks, Subsample, moments
from calwire.signals.sampling import row_blocks
from calwire.signals.spikes import noise_of_changes

_CHUNK_SECONDS = 10.0
# A level must hold for longer than the longest plateaus of real cultures.
_CHUNKS_HELD = 6
_FEWEST_CHUNKS = 2
_SHORTEST_SEGMENT = 12
_DRIFTS_PER_STEP = 3.0
_FEWEST_CELLS, _MOST_CELLS = 3, 64
# In units of the noise of a frame's change.
_SMALLEST_FALL = 2.0
_LEAST_GAIN_CHANGE = 0.15
_SAMPLES_PER_GAIN = 200


def level(recording: Recording, blocks: Blocks, subsample: Subsample) -> tuple[Recording, Finding, Finding]:
    """The recording with one baseline and one gain throughout, and the findings on joins and bleaching."""
    per_chunk = max(2, round(_CHUNK_SECONDS * recording.rate / blocks.width))
    chunks = len(blocks.starts) // per_chunk
    if chunks < 2 * _FEWEST_CHUNKS:
        text = "The recording is too short to follow its baseline."
        return recording, Finding("joins", "skipped", text), Finding("bleaching", "skipped", text)
    floors = blocks.means[: chunks * per_chunk].reshape(chunks, per_chunk, -1).min(axis=1)
    steps = _steps(recording, floors, blocks.starts[::per_chunk], subsample.noise)
    edges = [0, *steps, recording.frames]
    sampled = slice(None, None, -(-recording.cells // _MOST_CELLS))
    few = replace(blocks, means=blocks.means[:, sampled])
    courses = [_baseline(few, start, stop, per_chunk)[1] for start, stop in pairwise(edges)]
    fall = np.median(sum(levels[0] - levels[-1] for levels in courses) / subsample.noise[sampled])
    steady = np.mean(np.vstack([np.diff(levels, axis=0) <= 0 for levels in courses])) >= 0.65
    bleached = bool(fall > _SMALLEST_FALL and steady)
    if steps or bleached:
        segments = [_baseline(blocks, start, stop, per_chunk) for start, stop in pairwise(edges)]
        gains = [_gain(subsample, start, stop) for start, stop in pairwise(edges)]
        traces = _levelled(recording, edges, segments, gains)
        recording = recording.replace(traces=traces, joins=[*recording.joins, *steps])
    return recording, _joins_finding(recording, steps), _bleaching_finding(bleached, float(fall))


def _steps(recording: Recording, floors: np.ndarray, starts: np.ndarray, noise: np.ndarray) -> list[int]:
    """The frames at which the resting level of many cells changes at once, and stays changed."""
    places = np.arange(_FEWEST_CHUNKS, len(floors) - _FEWEST_CHUNKS + 1)
    before = np.array([floors[max(place - _CHUNKS_HELD, 0) : place].min(axis=0) for place in places])
    after = np.array([floors[place : place + _CHUNKS_HELD].min(axis=0) for place in places])
    # A step must stand out from the noise, and from the way that the floor moves anyway.
    unit = np.maximum(noise, _DRIFTS_PER_STEP * np.median(np.abs(np.diff(floors, axis=0)), axis=0))
    needed = min(max(_FEWEST_CELLS, recording.cells // 4), recording.cells)
    found: set[int] = set()
    for sign in (1, -1):
        change = sign * (after - before)
        showing = change > unit
        # A lowest value feels a step from a whole window away, so every place that shows one is tried.
        for index in np.flatnonzero(showing.sum(axis=1) >= needed):
            place, cells = places[index], np.flatnonzero(showing[index])[:_MOST_CELLS]
            window = np.arange(starts[place - _FEWEST_CHUNKS], starts[min(place + 2, len(starts) - 1)])
            frames = window[recording.valid[window]]
            low = np.minimum(before[index], after[index])[cells]
            course = np.median((recording.traces[np.ix_(frames, cells)] - low) / change[index, cells], axis=1)
            if (crossing := _abrupt_rise(course[::sign], recording.rate)) is not None:
                found.add(int(frames[crossing if sign > 0 else len(frames) - crossing]))
    ordered = np.array(sorted(found), int)
    apart = max(_CHUNK_SECONDS * recording.rate, _SHORTEST_SEGMENT)
    return ordered[np.diff(ordered, prepend=-np.inf) > apart].tolist()


def _abrupt_rise(course: np.ndarray, rate: float) -> int | None:
    """Where a course that rests at 0 and then at 1 leaves the first for good, if it does so in a frame."""
    margin = max(3, round(0.25 * _CHUNK_SECONDS * rate))
    lows = np.flatnonzero(course < 0.6)
    if not len(lows) or not margin <= (crossing := int(lows[-1]) + 1) <= len(course) - margin:
        return None
    resting_before, resting_after = np.quantile(course[:crossing], 0.1), np.quantile(course[crossing:], 0.1)
    earlier, jump, later = np.diff(course[crossing - 2 : crossing + 2])
    abrupt = jump > max(0.5, 2.5 * earlier, 2.5 * later)
    return crossing if abrupt and resting_after - resting_before > 0.7 else None


def _baseline(blocks: Blocks, start: int, stop: int, per_chunk: int) -> tuple[np.ndarray, np.ndarray]:
    """Frames about a minute apart, and each cell's resting level at them."""
    inside = np.flatnonzero((blocks.starts >= start) & (blocks.starts + blocks.width <= stop))
    if len(inside) < 2:  # a sliver between gaps takes the level of the blocks around it
        inside = np.sort(np.argsort(np.abs(blocks.starts - (start + stop) / 2))[:2])
        return np.array([start, stop]), blocks.means[inside].min(axis=0, keepdims=True).repeat(2, axis=0)
    windows = np.array_split(inside, max(2, len(inside) // (_CHUNKS_HELD * per_chunk)))
    knots = np.array([blocks.starts[window].mean() for window in windows])
    ranks = [(window, len(window) // 10) for window in windows]
    levels = np.array([np.sort(blocks.means[window].T)[:, rank] for window, rank in ranks])
    # Straight on to both ends, as bleaching is steepest at the start.
    first = levels[0] + (levels[0] - levels[1]) * (knots[0] - start) / (knots[1] - knots[0])
    last = levels[-1] + (levels[-1] - levels[-2]) * (stop - knots[-1]) / (knots[-1] - knots[-2])
    return np.array([start, *knots, stop]), np.array([first, *levels, last], np.float32)


def _gain(subsample: Subsample, start: int, stop: int) -> tuple[float, float]:
    """The noise at both ends of a segment, over the whole recording's. It fades as the signal does."""
    inside = np.flatnonzero((subsample.frames > start) & (subsample.frames < stop))
    if len(inside) < _SAMPLES_PER_GAIN // 4:
        return 1.0, 1.0
    parts = np.array_split(inside, max(1, len(inside) // _SAMPLES_PER_GAIN))
    sizes = [np.median(noise_of_changes(subsample.changes[:, part]) / subsample.noise) for part in parts]
    logs = np.log(np.clip(sizes, 0.1, 10))
    places = [(subsample.frames[part].mean() - start) / (stop - start) - 0.5 for part in parts]
    trend = np.clip(np.polyfit(places, logs, 1)[0], -1.5, 0) if len(parts) > 2 else 0
    # A smaller difference follows the activity rather than the microscope.
    middle = logs.mean() if abs(logs.mean()) > _LEAST_GAIN_CHANGE / 2 else 0
    return float(np.exp(middle - trend / 2)), float(np.exp(middle + trend / 2))


def _levelled(
    recording: Recording,
    edges: list[int],
    segments: list[tuple[np.ndarray, np.ndarray]],
    gains: list[tuple[float, float]],
) -> np.ndarray:
    """Baselines are subtracted and never divided by, since one less neuropil may be near zero."""
    traces, reference = np.empty_like(recording.traces), segments[0][1][0]
    for (start, stop), (knots, levels), gain in zip(pairwise(edges), segments, gains, strict=True):
        for frames in row_blocks(np.arange(start, stop), recording.cells):
            place = np.interp(frames, knots, np.arange(len(knots)))
            left = place.astype(int)
            resting = (
                levels[left] + (place - left).astype(np.float32)[:, None] * np.diff(levels, axis=0)[left]
            )
            scale = np.exp(-np.interp(frames, (start, stop), np.log(gain))).astype(np.float32)
            part = slice(frames[0], frames[-1] + 1)
            traces[part] = (recording.traces[part] - resting) * scale[:, None] + reference
    return traces


def _joins_finding(recording: Recording, steps: list[int]) -> Finding:
    sentences = []
    if steps:
        sentences.append(
            f"The baseline steps at {moments(recording, steps)}, as where recordings were joined. "
            "Each part got its own baseline, and no lag crosses a join."
        )
    if known := [join for join in recording.joins if join not in steps]:
        sentences.append(
            f"A new trial or recording starts at {moments(recording, known)}; no lag crosses a join."
        )
    if not sentences:
        return Finding("joins", "clear", "The baseline has no step.")
    return Finding("joins", "corrected", " ".join(sentences))


def _bleaching_finding(bleached: bool, fall: float) -> Finding:
    if not bleached:
        return Finding("bleaching", "clear", "The baseline does not fade.")
    text = (
        f"The baseline fades by {fall:.0f} times the noise. It was subtracted, "
        "and the traces were scaled to an even noise."
    )
    return Finding("bleaching", "corrected", text)
