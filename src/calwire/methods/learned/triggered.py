"""Spike-triggered samples: what a pair of cells and their neighbours did around the source's spikes.

Each cell's input from the network found so far leaves the pair's own link out. A spike that other inputs
already explain then says little for the link, and one that nothing else explains says much.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import uniform_filter1d

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.methods.learned.context import walk_matrix
from calwire.methods.learned.spike_trains import COUNT, EARLY, FIRST, RELEASE, SpikeTrains

# Beyond the spike channels, a cell's timeline has a moving sum of its past and of its coming release,
# the release of its sources (whole, early and past), and that of its targets.
_PAST, _COMING, _INPUT, _EARLY_INPUT, _PAST_INPUT, _OUTPUT = range(4, 10)
_LAGS = {
    COUNT: (-2, -1, 0, 1, 2, 3), FIRST: (0,), RELEASE: (-2, -1, 0, 1, 2), EARLY: (-1, 0, 1),
    _PAST: (-3,), _COMING: (4,),
    _INPUT: (-2, -1, 0, 1, 2), _EARLY_INPUT: (0, 1), _PAST_INPUT: (-3,), _OUTPUT: (-1, 0, 1),
}  # fmt: skip
_WINDOW = [(channel, lag) for channel, lags in _LAGS.items() for lag in lags]
_SUMMED_FROM = {_INPUT: RELEASE, _EARLY_INPUT: EARLY, _PAST_INPUT: _PAST, _OUTPUT: RELEASE}
_TRACKS, _PAD, _WIDTH = 10, 8, len(_WINDOW)
_OFFSETS = np.array([(_PAD + lag) * _TRACKS + channel for channel, lag in _WINDOW])
_PARTNER = np.array([_WINDOW.index((_SUMMED_FROM.get(channel, channel), lag)) for channel, lag in _WINDOW])
_FIRST_INPUT, _FIRST_OUTPUT = _WINDOW.index((_INPUT, -2)), _WINDOW.index((_OUTPUT, -1))
_COUNT_NOW, _RELEASE_NOW, _EARLY_NOW = (_WINDOW.index((channel, 0)) for channel in (COUNT, RELEASE, EARLY))
# What the target itself does just after the spike is to be predicted, so it is no input.
_KNOWN = np.array([place for place, (channel, lag) in enumerate(_WINDOW) if channel > _PAST or lag < 0])
_POPULATION_AT = _WIDTH + len(_KNOWN)
SAMPLE_INPUTS = _POPULATION_AT + 14
POPULATION_NOW = _POPULATION_AT + 2
# The target's response, told three ways: its spikes in the frame, its spikes in two frames, and the time of
# the first (early or late in either frame, in the next two, or never). Each is a share over its classes.
_SPIKES_IN_ONE = np.array([0, 1, 2, 3, 5], np.float32)
_SPIKES_IN_TWO = np.array([0, 1, 2, 3, 4, 6, 9, 14], np.float32)
RESPONSE_EDGES = (0, 5, 13, 20)
_COMMUNITIES = 16
_WEAKEST_LINK = 0.04
_MOST_SPIKES = 3000
_MEMORY_SECONDS = 0.25


class Samples(NamedTuple):
    rows: np.ndarray  # what is known at each sample
    responses: np.ndarray  # what the target then did
    importance: np.ndarray  # the spikes that each sample stands for, by their worth
    starts: np.ndarray  # each source's first sample


class TriggeredSamples:
    """The inputs of the likelihood network for one recording and one estimate of its links."""

    def __init__(self, trains: SpikeTrains, probability: np.ndarray) -> None:
        self._trains = (trains.start, trains.frame, trains.values)
        # Shrinking weak links to nothing keeps the sums sparse, and continuous in the probabilities.
        self._links = (np.maximum(probability - _WEAKEST_LINK, 0) / (1 - _WEAKEST_LINK)).astype(np.float32)
        self._frames = trains.frames
        self._kept = np.float32(np.exp(-1 / max(_MEMORY_SECONDS * trains.rate, 3)))
        level = trains.population_rate / trains.resting_rate
        around = [np.roll(level, -lag) for lag in range(-2, 3)]
        around += [np.roll(uniform_filter1d(level, size), -lag) for size, lag in ((5, 6), (7, -6), (31, -25))]
        self._population = np.column_stack(around).astype(np.float32)
        self._population_per_spike = np.float32(1 / trains.cells / trains.resting_rate)
        self._membership = _communities(probability)
        release = trains.matrix(trains.values[:, RELEASE]) @ self._membership
        self._community_release = np.pad(release, ((1, 1), (0, 0)))
        calm = (1 + trains.level / 4) ** -0.5

        def spikes(cell: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            own = slice(trains.start[cell], trains.start[cell + 1])
            frames = trains.frame[own]
            worth = (np.minimum(trains.values[own, RELEASE], 1.2) - 0.1) * calm[frames]
            # Lowering all by the first that is left out lets a spike drop from the list without a jump.
            worth -= max(np.sort(worth)[-_MOST_SPIKES] if len(worth) > _MOST_SPIKES else 0, 0)
            frames = frames[worth > 0]
            windows = self._timeline(cell)[0][frames[:, None] * _TRACKS + _OFFSETS]
            return frames, worth[worth > 0].astype(np.float32), windows

        self._spikes = in_threads(spikes, trains.cells, "Tracing inputs")

    def spike_counts(self) -> np.ndarray:
        """How many spikes of each source the samples stand for, by their worth."""
        return np.array([worth.sum() for _, worth, _ in self._spikes])

    def gather(self, target: int, sources: np.ndarray, most: int) -> Samples:
        """At most ``most`` samples for each source.

        Most spikes leave the target silent and are much alike, so those are sampled the most thinly.
        """
        timeline, active = self._timeline(target)
        rows, responses = (
            np.empty((len(sources) * most, width), np.float32)
            for width in (SAMPLE_INPUTS, RESPONSE_EDGES[-1])
        )
        importance, starts = np.empty(len(rows), np.float32), np.zeros(len(sources) + 1, np.intp)
        for index, source in enumerate(sources):
            room = slice(starts[index], starts[index] + most)
            frames, worth, windows = self._spikes[source]
            starts[index + 1] = starts[index] + _gather(
                rows[room], responses[room], importance[room], frames, worth, windows, timeline, active,
                self._population, self._population_per_spike,
                self._links[source, target], self._links[target, source],
                self._community_release, self._membership[source], self._membership[target],
            )  # fmt: skip
        return Samples(rows[: starts[-1]], responses[: starts[-1]], importance[: starts[-1]], starts)

    def _timeline(self, cell: int) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.ascontiguousarray(self._links[:, cell])
        return _timeline(*self._trains, cell, inputs, self._links[cell], self._frames, self._kept)


def _communities(probability: np.ndarray) -> np.ndarray:
    """Coordinates whose dot products say how much two cells are in one module or neighbourhood."""
    cells = len(probability)
    values, vectors = eigh(
        walk_matrix(probability), subset_by_index=(max(cells - _COMMUNITIES - 1, 0), cells - 1)
    )
    # Fading to nothing at the first that is left out keeps the cut from depending on rounding.
    lowest = max(values[0], 0)
    membership = vectors[:, 1:] * np.sqrt(8 * np.maximum(values[1:] - lowest, 0) / (1.001 - lowest))
    return np.ascontiguousarray(
        np.pad(membership, ((0, 0), (0, _COMMUNITIES - membership.shape[1]))), np.float32
    )


@compiled(fastmath={"contract"})
def _timeline(
    start: np.ndarray,
    frame: np.ndarray,
    values: np.ndarray,
    cell: int,
    inputs: np.ndarray,
    outputs: np.ndarray,
    frames: int,
    kept: np.float32,
) -> tuple[np.ndarray, np.ndarray]:
    """A cell's tracks for every frame, flattened, and its spikes from a frame before to two after each."""
    tracks = np.zeros((frames + 2 * _PAD, _TRACKS), np.float32)
    active = np.zeros(frames + 3, np.float32)
    for entry in range(start[cell], start[cell + 1]):
        for channel in range(4):
            tracks[_PAD + frame[entry], channel] = values[entry, channel]
            active[frame[entry] + channel] += values[entry, COUNT]
    for other in range(len(inputs)):
        inward, outward = inputs[other], outputs[other]
        if inward > 0 or outward > 0:
            for entry in range(start[other], start[other + 1]):
                now = np.uint64(_PAD + frame[entry])
                tracks[now, _INPUT] += inward * values[entry, RELEASE]
                tracks[now, _EARLY_INPUT] += inward * values[entry, EARLY]
                tracks[now, _OUTPUT] += outward * values[entry, RELEASE]
    own = received = trickle = np.float32(1e-12)
    for row in range(len(tracks)):
        own = own * kept + (tracks[row, RELEASE] + trickle)
        received = received * kept + (tracks[row, _INPUT] + trickle)
        tracks[row, _PAST], tracks[row, _PAST_INPUT] = own, received
    own = trickle
    for row in range(len(tracks) - 1, -1, -1):
        own = own * kept + (tracks[row, RELEASE] + trickle)
        tracks[row, _COMING] = own
    return tracks.ravel(), active[2:]


@compiled(error_model="numpy", fastmath={"reassoc", "nnan", "nsz"})
def _gather(
    rows: np.ndarray,
    responses: np.ndarray,
    importance: np.ndarray,
    frames: np.ndarray,
    worth: np.ndarray,
    windows: np.ndarray,
    timeline: np.ndarray,
    active: np.ndarray,
    population_rate: np.ndarray,
    population_per_spike: np.float32,
    link: np.float32,
    reverse: np.float32,
    community_release: np.ndarray,
    source_in: np.ndarray,
    target_in: np.ndarray,
) -> int:
    one, zero = np.float32(1), np.float32(0)
    chosen = _choose(frames, worth, active, importance)
    # Short loops that only fetch let the processor wait for many distant frames at once.
    targets, communities = (
        np.empty((len(chosen), _WIDTH), np.float32),
        np.empty((len(chosen), 3, 2), np.float32),
    )
    for count, spike in enumerate(chosen):
        for place in range(_WIDTH):
            rows[count, place] = windows[spike, place]
    for count, spike in enumerate(chosen):
        frame = np.uint64(frames[spike])
        for place in range(_WIDTH):
            targets[count, place] = timeline[frame * np.uint64(_TRACKS) + np.uint64(_OFFSETS[place])]
        for place in range(8):
            rows[count, _POPULATION_AT + place] = population_rate[frame, place]
    for count, spike in enumerate(chosen):
        for lag in range(3):
            frame, near_source, near_target = np.uint64(frames[spike] + lag), zero, zero
            for community in range(len(source_in)):
                near_source += community_release[frame, community] * source_in[community]
                near_target += community_release[frame, community] * target_in[community]
            communities[count, lag, 0], communities[count, lag, 1] = near_source, near_target

    responses[: len(chosen)] = 0
    source_self, shared, target_self = source_in @ source_in, source_in @ target_in, target_in @ target_in
    for count in range(len(chosen)):
        target = targets[count]
        for place in range(_FIRST_INPUT, _WIDTH):
            to_target, to_source = (link, reverse) if place < _FIRST_OUTPUT else (reverse, link)
            rows[count, place] -= to_source * target[_PARTNER[place]]
            target[place] -= to_target * rows[count, _PARTNER[place]]
        for place in range(len(_KNOWN)):
            rows[count, _WIDTH + place] = target[_KNOWN[place]]
        for place in range(8):
            own = (target[place] + rows[count, place]) * population_per_spike if place < 5 else zero
            rows[count, _POPULATION_AT + place] = (rows[count, _POPULATION_AT + place] - own) * np.float32(
                0.125
            )
        rows[count, _POPULATION_AT + 8] = reverse
        for lag in range(3):
            by_source, by_target = rows[count, _RELEASE_NOW + lag - 1], target[_RELEASE_NOW + lag - 1]
            rows[count, _POPULATION_AT + 9 + lag] = (
                communities[count, lag, 1] - shared * by_source - target_self * by_target
            )
            if lag < 2:
                near_source = communities[count, lag, 0] - source_self * by_source - shared * by_target
                rows[count, _POPULATION_AT + 12 + lag] = near_source

        _share_out(responses, count, 0, target[_COUNT_NOW], _SPIKES_IN_ONE)
        _share_out(
            responses, count, RESPONSE_EDGES[1], target[_COUNT_NOW] + target[_COUNT_NOW + 1], _SPIKES_IN_TWO
        )
        silent, onset = one, RESPONSE_EDGES[2]
        for lag in range(4):
            first = min(target[_COUNT_NOW + lag], silent)
            silent -= first
            if lag < 2:
                early = first * min(
                    target[_EARLY_NOW + lag] / (target[_RELEASE_NOW + lag] + np.float32(1e-6)), one
                )
                responses[count, onset + 2 * lag], responses[count, onset + 2 * lag + 1] = (
                    early,
                    first - early,
                )
            else:
                responses[count, onset + 2 + lag] = first
        responses[count, onset + 6] = silent
    flat = rows[: len(chosen)].ravel()
    for place in range(len(flat)):
        root = np.sqrt(max(flat[place], zero))
        flat[place] = root / (np.float32(0.6) + np.float32(0.15) * root)
    return len(chosen)


@compiled(error_model="numpy", fastmath={"reassoc", "nnan", "nsz"})
def _choose(frames: np.ndarray, worth: np.ndarray, active: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Sample as many spikes as ``importance`` has room for, and fill it."""
    one = np.float32(1)
    priority = np.empty(len(frames), np.float32)
    for spike in range(len(frames)):
        priority[spike] = worth[spike] * (np.float32(0.07) + min(active[np.uint32(frames[spike])], one))
    scale, wanted = np.float32(8), np.float32(0.93 * len(importance))
    for _ in range(6):
        expected = np.float32(0)
        for spike in range(len(frames)):
            expected += min(scale * priority[spike], one)
        if expected <= wanted:
            break
        scale *= (wanted / expected) ** np.float32(1.25)

    chosen, count = np.empty(len(frames) + 1, np.uint32), 0
    for spike in range(len(frames)):
        chosen[count] = spike
        # The golden ratio spreads the chosen frames evenly, and chooses alike in any order of cells.
        count += np.float32((frames[spike] * 2654435769) & 0xFFFFFFFF) < scale * priority[spike] * np.float32(
            2**32
        )
    chosen = chosen[: min(count, len(importance))]
    for index, taken in enumerate(chosen):
        importance[index] = worth[taken] / min(scale * priority[taken], one)
    return chosen


@compiled(inline="always")
def _share_out(responses: np.ndarray, row: int, first: int, value: np.float32, classes: np.ndarray) -> None:
    """Divide a value between the two classes nearest to it."""
    lower = 0
    for index in range(1, len(classes) - 1):
        lower += value >= classes[index]
    upper = min((value - classes[lower]) / (classes[lower + 1] - classes[lower]), np.float32(1))
    responses[row, first + lower], responses[row, first + lower + 1] = 1 - upper, upper
