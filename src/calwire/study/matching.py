"""Degrade a recording to a study's common footing, so that the camera cannot pass for the wiring."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calwire.core.recording import Recording
from calwire.methods.resolvable import measure_transients
from calwire.signals.conditioning import condition

_PEAK_QUANTILE = 0.995
_SAME_RATE, _SAME_NOISE = 1.02, 1.05
_MOST_NOISE_FRAMES, _LARGEST_BEND, _QUIET_SHARE = 20_000, 4.5, 0.9
_NOISE_ROUNDS, _NEAR_ENOUGH = 3, 1.03


@dataclass(frozen=True)
class Matching:
    """The most that a recording may have of each; None leaves it as it is."""

    rate: float | None = None
    averaged: bool = False  # slow frames are means of fast ones, and not a pick among them
    seconds: float | None = None
    cells: int | None = None
    noise: float | None = None  # the least, as a share of the peaks
    shared: bool = False  # added noise is shared between cells as the recording's own is

    def binding(self, rate: float, seconds: float, cells: float, noise: float) -> Matching:
        """Without the limits that such a recording already keeps, so that equal work compares equal."""
        slowed = self.rate is not None and rate > _SAME_RATE * self.rate
        noisier = self.noise is not None and (slowed or self.noise > _SAME_NOISE * noise)
        return Matching(
            self.rate if slowed else None,
            self.averaged and slowed,
            self.seconds if self.seconds and seconds > self.seconds else None,
            self.cells if self.cells and cells > self.cells else None,
            self.noise if noisier else None,
            self.shared and noisier,
        )


@dataclass(frozen=True)
class Signal:
    """Of each cell: whether it spikes, and its noise in one frame and its peaks in the traces' unit."""

    active: np.ndarray
    noise: np.ndarray
    peak: np.ndarray

    @classmethod
    def of(cls, recording: Recording) -> Signal:
        conditioned = condition(recording)
        # The unit is the noise of a step between two means of frames, which smoothing hides less.
        frames = conditioned.width * recording.rate / conditioned.rate
        sample = conditioned.traces[:, :: conditioned.width]
        peak = np.maximum(np.quantile(sample, _PEAK_QUANTILE, axis=1), 1) * conditioned.unit
        return cls(measure_transients(conditioned).active, conditioned.unit * np.sqrt(frames / 2), peak)

    @property
    def relative_noise(self) -> float:
        shares = self.noise / self.peak
        return float(np.median(shares[self.active] if self.active.any() else shares))


def matched(
    recording: Recording, matching: Matching, rng: np.random.Generator, *, active_only: bool = False
) -> tuple[Recording, Signal]:
    """The recording within these limits, and the latest measure of its signal."""
    signal = Signal.of(recording)
    cells = np.flatnonzero(signal.active | (not active_only or signal.active.sum() < 2))
    if matching.cells is not None:
        cells = np.sort(rng.permutation(cells)[: matching.cells])
    if len(cells) < recording.cells:
        recording = recording.select(cells)
    if matching.seconds is not None:
        recording = _first(recording, matching.seconds)
    if matching.rate is not None:
        recording = _slowed(recording, matching.rate, matching.averaged)
    if matching.rate is not None or (matching.noise is not None and len(cells) < len(signal.active)):
        signal = Signal.of(recording)
    # Noise also raises the peaks and is partly taken for decay, so one addition falls short.
    for _ in range(_NOISE_ROUNDS):
        if matching.noise is None or matching.noise <= _NEAR_ENOUGH * signal.relative_noise:
            break
        added = signal.noise * np.sqrt((matching.noise / signal.relative_noise) ** 2 - 1)
        traces = rng.standard_normal(recording.traces.shape, np.float32)
        if matching.shared:
            _share(traces, recording, rng)
        traces *= added.astype(np.float32)
        traces += recording.traces
        recording = recording.replace(traces=traces)
        signal = Signal.of(recording)
    return recording, signal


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
    unrest = np.abs(bends).mean(axis=1)
    bends = bends[unrest <= np.quantile(unrest, _QUIET_SHARE)]
    bends /= np.sqrt(np.mean(bends**2, axis=0)) + np.float32(1e-12)
    signs = rng.choice(np.array([-1, 1], np.float32), (len(noise), 1))
    noise[:, cells] = signs * bends[rng.integers(len(bends), size=len(noise))]


def _first(recording: Recording, seconds: float) -> Recording:
    """Up to the frame that completes this much valid time."""
    stop = int(np.searchsorted(np.cumsum(recording.valid), round(seconds * recording.rate))) + 1
    return recording.replace(
        traces=recording.traces[:stop],
        keep=recording.keep[:stop],
        joins=[join for join in recording.joins if join < stop],
        times=None,
    )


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
        times=None,
    )
