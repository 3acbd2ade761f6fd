"""How large a step must be to count as an event of one cell."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr, pdtrc

from calwire.signals.rises import Rises
from calwire.signals.steps import noise, quantiles

# An event's step is this many deviations of the noise, or more if noise would give over this share of them.
NOISE_MULTIPLE, FALSE_SHARE = 3.0, 0.05
# It is also this share of the cell's usual event, or a better camera would count its neighbours' light too...
SHARE_OF_USUAL = 0.3
# ...and this share of its events in bursts, for a cell that fires in nothing else.
SHARE_OF_BURSTS = 0.05
# A cell has no events unless noise would give as many, as large, or as skewed a trace, this rarely.
CHANCE_OF_NOISE = 1e-5
# A cell is busy if the upper half of its steps is this much wider than the lower.
_BUSY_SKEW = 1.25
_SHARE_OF_LARGE_WHEN_BUSY = 0.3
_SAMPLE_BINS = 2500


def noise_of_steps(level: np.ndarray, usable: np.ndarray, rises: Rises) -> tuple[float, float]:
    """The spread of a trace's usable steps, and the part of it that is noise: less, in a busy cell."""
    spread = deviation = noise(usable)
    low, high, large = quantiles(usable[:: 1 + len(usable) // _SAMPLE_BINS], (0.1, 0.9, 0.998))
    if high > -_BUSY_SKEW * low and _SHARE_OF_LARGE_WHEN_BUSY * large < NOISE_MULTIPLE * spread:
        # A cell that seldom rests shows its own decays as noise. Second differences hold little of those.
        weights = (1 + rises.ar_coefficient ** (2 * rises.width)) / rises.width
        white = noise(np.diff(level, 2)) * np.sqrt(weights / 6)
        deviation = min(deviation, max(white, _SHARE_OF_LARGE_WHEN_BUSY * float(large) / NOISE_MULTIPLE))
    return spread, deviation


def event_threshold(
    found: np.ndarray, spread: float, deviation: float, sizes: np.ndarray, in_burst: np.ndarray
) -> float:
    """The threshold for a cell whose candidates have steps of these sizes; infinite if all may be noise."""
    ordered, larger = np.sort(sizes)[::-1], np.arange(len(sizes))
    by_chance = len(found) * ndtr(-ordered / deviation)
    credible = ordered[by_chance <= FALSE_SHARE * (larger + 1)]
    if not len(credible):
        return np.inf
    stands_out = pdtrc(larger, len(found) * ndtr(-ordered / spread)).min() < CHANCE_OF_NOISE
    if not (stands_out or _chance_of_skew(found) < CHANCE_OF_NOISE):
        return np.inf
    kept = sizes >= credible[-1]
    above_noise = float(sizes[~kept].max(initial=NOISE_MULTIPLE * deviation))
    alone, every = _usual(sizes[kept & ~in_burst]), _usual(sizes[kept])
    return max(above_noise, SHARE_OF_USUAL * alone, SHARE_OF_BURSTS * every)


def _chance_of_skew(found: np.ndarray) -> float:
    """How often noise, however it was smoothed, would rise this much more steeply than it falls."""
    centred = found.astype(float) - found.mean()
    squares = centred * centred
    skew = squares @ centred / len(found) / squares.mean() ** 1.5
    # Each crossing of the mean is worth about one independent value.
    independent = np.count_nonzero(np.diff(centred > 0))
    return float(ndtr(-skew * np.sqrt(independent / 6)))


def _usual(sizes: np.ndarray) -> float:
    """The median weighted by size, which barely depends on how many small events the noise let through."""
    if not len(sizes):
        return 0.0
    # One or two artefacts must not outweigh the rest.
    ordered = np.sort(sizes)[: max(1, len(sizes) - 2)]
    totals = np.cumsum(ordered)
    return float(ordered[np.searchsorted(totals, totals[-1] / 2)])
