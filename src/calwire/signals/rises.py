"""The signal in which events are sought: each trace's steps, less the light that all cells share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from calwire.core.recording import Recording
from calwire.signals.bins import Bins
from calwire.signals.sampling import spread_sample
from calwire.signals.shared_light import remove_shared_light, shared_light
from calwire.signals.steps import ar_coefficient, noise, quantiles, running_sum, steps

# Three bins at 10 Hz, and two from 4 Hz on.
SHORTEST_STEP_SECONDS, LONGEST_STEP_SECONDS = 0.3, 4.0
# Transients rise more slowly than a step if a step twice as wide finds them this much higher.
_SLOW_GROWTH = 1.4
_LARGE_QUANTILE = 0.998
_REST_SECONDS, _REST_SAMPLES, _REST_RANK = 40.0, 32, 5
# The kinetics and the shared light are read from a few strips of cells, which are quick to bin.
_STRIPS, _CELLS_PER_STRIP = 8, 8
_CELLS_FOR_KINETICS = 9


@dataclass(frozen=True, eq=False)
class Rises:
    """How one recording's traces are turned into steps.

    Attributes
    ----------
    bins : Bins
    width : int
        The bins on each side of a step.
    in_burst : array of shape (bins,)
        Where most cells rise together, and not because of light that they share.
    ar_coefficient : float
        The share of a raised level that is left a bin later.
    light : array of shape (bins,), or None
        The steps of the light that all cells share, if there is any.
    """

    bins: Bins
    width: int
    in_burst: np.ndarray
    ar_coefficient: float = 1.0
    light: np.ndarray | None = None

    @classmethod
    def of(cls, recording: Recording, bins: Bins) -> Rises:
        """Fit the width, the decay and the shared light to a sample of the cells."""
        plain = cls(bins, max(1, int(SHORTEST_STEP_SECONDS * bins.rate + 0.85)), np.zeros(len(bins), bool))
        if not plain.usable.any():
            return plain
        levels = plain.above_rest(_some_cells(recording, bins))
        clearest = _most_skewed(levels)
        width = _step_width(clearest, plain)
        kept = float(np.median([ar_coefficient(level, width) for level in clearest]))
        fitted = replace(plain, width=width, ar_coefficient=kept)
        light, in_burst = shared_light(fitted.steps(levels), fitted.usable)
        return replace(fitted, light=light, in_burst=in_burst)

    @cached_property
    def usable(self) -> np.ndarray:
        """The bins whose step lies within one stretch."""
        return (self.bins.history >= self.width) & (self.bins.remaining >= self.width)

    def above_rest(self, binned: np.ndarray) -> np.ndarray:
        """Subtract from (cells, bins) traces, in place, a line through their resting levels."""
        samples, knots, chunk_of_knot = self._rest_knots
        rests = np.sort(binned[:, samples], axis=2)[:, chunk_of_knot, _REST_RANK]
        every_bin = np.arange(binned.shape[1], dtype=float)
        for trace, rest in zip(binned, rests, strict=True):
            trace -= np.interp(every_bin, knots, rest).astype(np.float32)
        return binned

    def steps(self, levels: np.ndarray) -> np.ndarray:
        """The steps of traces that rest at zero, as (cells, bins). The median step is zero."""
        width, found = self.width, np.empty_like(levels)
        sample = spread_sample(np.flatnonzero(self.usable), 2048)
        for cell, level in enumerate(levels):
            found[cell] = steps(running_sum(level, width), width, width, self.ar_coefficient)
        if self.light is not None:
            remove_shared_light(found, self.light, sample)
        found -= np.sort(found.take(sample, axis=1))[:, [len(sample) // 2]]
        found *= self.usable
        return found

    @cached_property
    def _rest_knots(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bins that sample each chunk of time, the line's knots, and the chunk that sets each knot."""
        chunks: list[tuple[float, float]] = []
        knots, chunk_of_knot = [], []
        for start, stop in pairwise(self.bins.edges.tolist()):
            count = max(1, (stop - start) // self.bins.span(_REST_SECONDS))
            edges, first = np.linspace(start, stop, count + 1), len(chunks)
            chunks += pairwise(edges)
            knots += [start - 0.25, *(edges[:-1] + edges[1:] - 1) / 2, stop - 0.75]
            chunk_of_knot += [first, *range(first, first + count), first + count - 1]
        starts, stops = np.array(chunks).T[:, :, None]
        shares = spread_sample(np.arange(1000) / 1000, _REST_SAMPLES)
        return (starts + shares * (stops - starts)).astype(int), np.array(knots), np.array(chunk_of_knot)


def _some_cells(recording: Recording, bins: Bins) -> np.ndarray:
    if recording.cells <= _STRIPS * _CELLS_PER_STRIP:
        return bins.means(recording.traces, 0, recording.cells)
    firsts = np.linspace(0, recording.cells - _CELLS_PER_STRIP, _STRIPS).astype(int).tolist()
    return np.vstack([bins.means(recording.traces, first, first + _CELLS_PER_STRIP) for first in firsts])


def _most_skewed(levels: np.ndarray) -> np.ndarray:
    """The traces that show transients most clearly."""
    low, middle, high = np.transpose([quantiles(level, (0.16, 0.5, 0.99)) for level in levels])
    skew = (high - middle) / (middle - low + 0.01 * (high - middle) + 1e-30)
    return levels[np.argsort(-skew, kind="stable")[: min(_CELLS_FOR_KINETICS, 1 + len(levels) // 2)]]


def _step_width(levels: np.ndarray, rises: Rises) -> int:
    """The shortest width that takes in most of a transient's rise."""

    def heights(rises: Rises) -> np.ndarray:
        """Each trace's large steps, less the part that noise explains."""
        found = rises.steps(levels)[:, rises.usable]
        return np.array([quantiles(row, (_LARGE_QUANTILE,))[0] - noise(row) for row in found]).clip(1e-30)

    height = heights(rises)
    while 2 * rises.width <= rises.bins.span(LONGEST_STEP_SECONDS):
        wider = replace(rises, width=2 * rises.width)
        if 2 * wider.usable.sum() < len(rises.bins):
            break
        wider_height = heights(wider)
        if np.median(np.log(wider_height) - np.log(height)) < np.log(_SLOW_GROWTH):
            break
        rises, height = wider, wider_height
    return rises.width
