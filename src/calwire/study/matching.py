"""Degrade a recording to what a poorer camera or a shorter session would have given."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calwire.core.recording import Recording
from calwire.signals.conditioning import condition

_MOST_NOISE_FRAMES = 20_000
_LARGEST_BEND = 4.5  # times a cell's median one, which is three standard deviations of its noise
_QUIET_SHARE = 0.9


@dataclass(frozen=True)
class Matching:
    """What to do to one recording. The defaults leave it as it is."""

    rate: float | None = None  # the frame rate to slow it to
    averaged: bool = False  # slow frames are means of fast ones, and not a pick among them
    seconds: float | None = None  # the length to cut it to
    cells: int | None = None  # how many active cells to keep
    noise: float = 1.0  # the factor by which to raise its noise
    shared: bool = False  # added noise is shared between cells as the recording's own is


def matched(
    recording: Recording, matching: Matching, rng: np.random.Generator, active: np.ndarray | None = None
) -> Recording:
    """The degraded recording. Cells are drawn from the indices `active`, or else from all."""
    if matching.cells is not None:
        drawn = rng.permutation(np.arange(recording.cells) if active is None else active)
        recording = recording.select(np.sort(drawn[: matching.cells]))
    if matching.seconds is not None:
        frames = round(matching.seconds * recording.rate)
        recording = recording.cut(0, int(np.searchsorted(np.cumsum(recording.valid), frames)) + 1)
    if matching.rate is not None:
        recording = _slowed(recording, matching.rate, matching.averaged)
    if matching.noise > 1:
        traces = rng.standard_normal(recording.traces.shape, np.float32)
        if matching.shared:
            _share(traces, recording, rng)
        traces *= (_frame_noise(recording) * np.sqrt(matching.noise**2 - 1)).astype(np.float32)
        traces += recording.traces
        recording = recording.replace(traces=traces)
    return recording


def _frame_noise(recording: Recording) -> np.ndarray:
    """Each cell's noise in one frame, from steps between means of frames, which smoothing hides less."""
    conditioned = condition(recording)
    return conditioned.unit * np.sqrt(conditioned.width * recording.rate / conditioned.rate / 2)


def _share(noise: np.ndarray, recording: Recording, rng: np.random.Generator) -> None:
    """Replace unit noise by the recording's own, from quiet frames in random order and with random signs."""
    frames = np.flatnonzero(recording.history >= 2)
    frames = rng.permutation(frames)[:_MOST_NOISE_FRAMES]
    # A second difference keeps the noise and next to none of a decay.
    bends = recording.traces[frames] - 2 * recording.traces[frames - 1] + recording.traces[frames - 2]
    typical = np.median(np.abs(bends), axis=0)
    cells = np.flatnonzero(typical > 0)  # a denoised trace has no noise to copy
    if not len(cells):
        return
    bends = np.clip(bends[:, cells] / typical[cells], -_LARGEST_BEND, _LARGEST_BEND)
    size = np.abs(bends).mean(axis=1)
    bends = bends[size <= np.quantile(size, _QUIET_SHARE)]
    bends /= np.sqrt(np.mean(bends**2, axis=0)) + np.float32(1e-12)
    signs = rng.choice(np.array([-1, 1], np.float32), (len(noise), 1))
    noise[:, cells] = signs * bends[rng.integers(len(bends), size=len(noise))]


def _slowed(recording: Recording, rate: float, averaged: bool) -> Recording:
    """Each slow frame is the last of the fast frames within it, or their mean."""
    ratio = recording.rate / rate
    edges = np.round(np.arange(int(recording.frames / ratio + 1e-6) + 1) * ratio).astype(int)
    sizes, last = np.diff(edges), edges[1:] - 1
    if averaged:
        traces = np.add.reduceat(recording.traces[: edges[-1]], edges[:-1]) / sizes[:, None]
    else:
        traces = recording.traces[last]
    joins = np.searchsorted(last, recording.joins)
    return recording.replace(
        traces=traces,
        rate=rate,
        keep=recording.history[last] >= (sizes - 1 if averaged else 0),
        joins=joins[(joins > 0) & (joins < len(last))],
        times=recording.times[edges[:-1]],
    )
