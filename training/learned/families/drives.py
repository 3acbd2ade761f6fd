"""What drives an awake circuit from outside: each cell's rate over time, before any links."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import fftconvolve, lfilter

from calwire.simulation.camera import wander
from training.learned.draws import Draws

STEP = 0.0125  # seconds
_BEHAVIOUR_STRIDE = 4


@dataclass(frozen=True)
class Driven:
    rate: np.ndarray  # (cells, steps), float32, in any unit
    latency: float  # the spread of the cells' delays, in seconds
    stimuli: np.ndarray | None = None
    behaviour: np.ndarray | None = None


Drive = Callable[[int, int, Draws], Driven]


def stimuli(cells: int, steps: int, draw: Draws) -> Driven:
    """Tuned responses to a few kinds of stimulus, with a transient, a plateau and perhaps an off response."""
    kinds, duration = round(draw.scale(1, 16)), draw.scale(0.05, 4)
    onsets = _onsets(steps, duration + draw.scale(0.4, 6), draw.sometimes(0.5, 0, 1), draw)
    kind = draw.rng.integers(kinds, size=len(onsets))
    time = np.arange(0, duration + 1.5, STEP)
    rise, adaptation = draw.scale(0.01, 0.2), draw.scale(0.04, 1)

    def step_response(since: np.ndarray, decay: float) -> np.ndarray:
        return -np.expm1(-since.clip(0) / rise) * np.exp(-since.clip(0) / decay)

    plateau = step_response(time, np.inf) - step_response(time - duration, np.inf)
    phase = 2 * np.pi * draw.scale(1, 6) * time + draw.rng.uniform(0, 2 * np.pi, (cells, 1))
    plateau = plateau * (1 + draw.sometimes(0.3, 0.3, 1) * np.cos(phase))
    shapes = (step_response(time, adaptation), plateau, step_response(time - duration, adaptation))
    sizes = (draw.sometimes(0.8, 0.3, 4), 1, draw.sometimes(0.3, 0.3, 2))
    response = sum(
        size * draw.spread(0.6, cells, 1) * shape for size, shape in zip(sizes, shapes, strict=True)
    )
    angle = 2 * np.pi * (np.arange(kinds) / kinds - draw.rng.random((cells, 1)))
    tuning = np.exp(draw.scale(1, 8) * (np.cos(draw.rng.integers(1, 3) * angle) - 1))
    tuning = tuning if draw.chance(0.6) else draw.spread(draw.between(0.7, 2), cells, kinds)
    rate = np.zeros((cells, steps + len(time)), np.float32)
    gains = draw.spread(draw.between(0.05, 0.6), len(onsets))
    for onset, each, gain in zip(onsets, kind, gains, strict=True):
        rate[:, onset : onset + len(time)] += gain * tuning[:, each, None] * response
    return Driven(rate[:, :steps], draw.scale(0.005, 0.08), _table(onsets, duration, kind))


def film(cells: int, steps: int, draw: Draws) -> Driven:
    """A clip on a loop, of which each cell answers a few scenes."""
    length = round(draw.scale(5, 90) / STEP)
    scenes = draw.rng.uniform(0, length, round(length * STEP * draw.scale(0.5, 12)) + 2)
    centres = draw.rng.choice(scenes, (cells, round(draw.scale(1.5, 10))))
    template = _fields(centres, draw.scale(0.025, 0.4) / STEP, length, draw)
    onsets = np.arange(0, steps, length)
    rate = template.take(np.arange(steps) % length, axis=1)
    return Driven(rate, draw.scale(0.003, 0.06), _table(onsets, length * STEP, 0 * onsets))


def sequences(cells: int, steps: int, draw: Draws) -> Driven:
    """Trials or replays in which cells fire in turn, at a pace that varies."""
    duration, kinds, length = draw.scale(0.3, 10), round(draw.scale(1, 4)), 400
    onsets = _onsets(steps, duration + draw.scale(0.5, 8), draw.between(0, 1.5), draw)
    width, kind = max(draw.scale(0.02, 0.15), 0.02 / duration), draw.rng.integers(kinds, size=len(onsets))
    template = _fields(
        draw.rng.uniform(0, kinds * length, (cells, kinds)), width * length, kinds * length, draw
    )
    place = np.full(steps, kinds * length)
    paces = draw.spread(draw.sometimes(0.6, 0.02, 0.25), len(onsets))
    for onset, each, pace in zip(onsets, kind, paces, strict=True):
        trial = np.arange(0, length, length * STEP / duration * pace).astype(int)[: steps - onset]
        place[onset : onset + len(trial)] = each * length + trial
    rate = np.pad(template, ((0, 0), (0, 1))).take(place, axis=1)
    return Driven(rate, 0.003, _table(onsets, duration, kind))


def place_fields(cells: int, steps: int, draw: Draws) -> Driven:
    """Running at a changing speed, round a track or through an arena, perhaps with theta sequences."""
    pace = wander(steps, draw.scale(1, 15) / STEP, draw.rng)
    speed = np.exp(draw.between(0.2, 0.7) * pace) * (pace > draw.between(-3, -0.3))
    travelled, width = np.cumsum(speed) * STEP / draw.scale(3, 30), draw.scale(0.012, 0.1)
    theta = np.cumsum(draw.between(6, 10) * STEP * (1 + 0.1 * wander(steps, 40, draw.rng))) % 1
    if draw.chance(0.7):
        place, length = [travelled % 1], 600
        swept = travelled + draw.sometimes(0.3, 0.5, 3) * width * (theta - 0.5)
        template = _fields(
            draw.rng.uniform(0, length, (cells, draw.rng.integers(1, 3))), width * length, length, draw
        )
        index = (swept * length).astype(int) % length
    else:
        heading, side = np.cumsum(wander(steps, 40, draw.rng)) * 2 * STEP, 48
        path = np.cumsum(np.diff(travelled, prepend=0) * [np.cos(heading), np.sin(heading)], axis=1)
        place = list(np.abs(path % 2 - 1))
        across, along = (
            _fields(draw.rng.uniform(0, side, (cells, 1)), 2 * width * side, side, draw) for _ in place
        )
        template = (across[:, :, None] * along[:, None, :]).reshape(cells, -1)
        index = np.ravel_multi_index(tuple((np.array(place) * (side - 1e-6)).astype(int)), (side, side))
    gain = (0.2 + speed) ** draw.between(0, 1) * (1 + draw.sometimes(0.4, 0.2, 1) * np.cos(2 * np.pi * theta))
    rate = template.take(index, axis=1) * gain.astype(np.float32)
    return Driven(rate, draw.scale(0.003, 0.04), behaviour=_behaviour(*place, speed))


def rhythms(cells: int, steps: int, draw: Draws) -> Driven:
    """An oscillation of wandering pace and strength, to which each cell is locked at its own phase."""
    hertz, length = draw.scale(0.3, 14), 64
    cycles = np.cumsum(
        hertz * STEP * (1 + draw.between(0.02, 0.25) * wander(steps, 3 / hertz / STEP, draw.rng))
    )
    lags = draw.rng.normal(0, draw.scale(0.03, 0.6), (cells, 1))
    locking = draw.scale(0.5, 4) * draw.spread(0.4, cells, 1)
    template = np.exp(locking * (np.cos(2 * np.pi * (np.arange(length) / length - lags)) - 1))
    strength = np.exp(draw.sometimes(0.7, 0.2, 1) * wander(steps, draw.scale(3, 30) / hertz / STEP, draw.rng))
    rate = template.astype(np.float32).take((cycles * length).astype(int) % length, axis=1)
    return Driven(rate * strength.astype(np.float32), 0.002)


def assemblies(cells: int, steps: int, draw: Draws, width: float | None = None) -> Driven:
    """Hidden inputs, each of which reaches a few cells for about `width` seconds at a time."""
    size, width = min(draw.scale(5, 35), cells / 3), width or draw.scale(0.012, 0.3)
    count = int(np.clip(cells / size * draw.scale(0.5, 3), 2, 60))
    members = draw.rng.random((cells, count)) < size / cells * draw.rng.uniform(0.3, 1.7, count)
    if draw.chance(0.75):
        inputs = _pulses(count, steps, draw.scale(0.04, 1), width, draw)
    else:
        inputs = np.exp(draw.between(0.8, 1.6) * wander(steps, 2 * width / STEP, draw.rng, count).T)
    loadings = members * draw.spread(draw.between(0.1, 0.7), cells, count)
    return Driven(loadings.astype(np.float32) @ inputs.astype(np.float32), width * draw.scale(0.05, 0.8))


def arousal(cells: int, steps: int, draw: Draws) -> Driven:
    """A few states of the whole brain, slow or switching, that raise some cells and lower others."""
    count = round(draw.scale(1, 8))
    states = np.array([wander(steps, draw.scale(0.1, 20) / STEP, draw.rng) for _ in range(count)])
    states[0] = np.tanh(states[0] * draw.scale(0.5, 10))
    loadings = draw.rng.normal(draw.between(0, 1), draw.between(0.2, 0.8), (cells, count)) / count**0.5
    rate = np.exp(loadings.astype(np.float32) @ states.astype(np.float32))
    return Driven(rate, draw.scale(0.005, 0.1), behaviour=_behaviour(*states[:2]))


def network_bursts(cells: int, steps: int, draw: Draws) -> Driven:
    """Bursts of all cells that come from outside the field of view."""
    width, count = draw.scale(0.02, 0.7), 1 if draw.chance(0.65) else int(draw.between(2, 6))
    inputs = _pulses(count, steps, draw.scale(0.03, 0.4) / count**0.5, width, draw)
    loadings = draw.spread(draw.between(0.1, 0.9), cells, count)
    return Driven(loadings.astype(np.float32) @ inputs.astype(np.float32), width * draw.scale(0.01, 0.5))


def _onsets(steps: int, period: float, irregularity: float, draw: Draws) -> np.ndarray:
    gaps = period * (1 + irregularity * draw.rng.random(int(steps * STEP / period) + 1))
    onsets = (np.cumsum(gaps) / STEP).astype(int)
    return onsets[onsets < steps]


def _fields(centres: np.ndarray, width: float, length: int, draw: Draws) -> np.ndarray:
    """Each cell's sum of Gaussian bumps round a circle, as (cells, length)."""
    total = np.zeros((len(centres), length), np.float32)
    for centre in centres.T:
        apart = (np.arange(length) - centre[:, None] + length / 2) % length - length / 2
        widths, heights = width * draw.spread(0.3, len(centres), 1), draw.spread(0.5, len(centres), 1)
        total += heights * np.exp(-np.minimum((apart / widths) ** 2 / 2, 20))
    return total


def _pulses(count: int, steps: int, hertz: float, width: float, draw: Draws) -> np.ndarray:
    """Trains of pulses that are square, bell-shaped, or rise fast and decay, as (count, steps)."""
    onsets, number = np.zeros((count, steps), np.float32), round(hertz * count * steps * STEP) + 1
    onsets.ravel()[draw.rng.integers(onsets.size, size=number)] = draw.spread(draw.between(0.1, 0.7), number)
    if draw.chance(0.6):
        kept = np.exp(-STEP / width * np.array([1, draw.scale(1, 10)]))
        return lfilter([1], np.poly(kept), onsets + 1e-9)
    time = np.arange(-3 * width, 3 * width, STEP) / width
    shape = np.exp(-(np.abs(time) ** draw.scale(2, 8))).astype(np.float32)
    return fftconvolve(onsets, shape[None], "same", axes=1).clip(0)


def _table(onsets: np.ndarray, duration: float, kind: np.ndarray) -> np.ndarray:
    return np.column_stack([onsets * STEP, np.full(len(onsets), duration), kind])


def _behaviour(*variables: np.ndarray) -> np.ndarray:
    return np.column_stack([np.arange(len(variables[0])) * STEP, *variables])[::_BEHAVIOUR_STRIDE]
