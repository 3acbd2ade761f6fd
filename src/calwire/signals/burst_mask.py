"""The conditioning level of Stetter et al. (2012): the classical methods skip the frames above it.

It masks a burst together with its whole decay. The bursts that are counted are those of `signals.bursts`.
"""

from __future__ import annotations

import numpy as np

from calwire.core.recording import Recording
from calwire.signals.sampling import known_frames, sample_frames

# A burst begins this share of the way from rest to the population's peaks...
BURST_SHARE = 0.15
PEAK_QUANTILE = 0.995
# ...but never within this many standard deviations of rest, so a culture without bursts keeps its frames.
REST_DEVIATIONS = 3.0
# Long against a burst and its decay, short against bleaching.
DRIFT_WINDOW_SECONDS = 60.0
FLOOR_QUANTILE = 0.1
# The densest quarter of a normal distribution spans this many standard deviations.
DENSEST_QUARTER_WIDTH = 0.637


def population_mean(recording: Recording) -> np.ndarray:
    """The mean over cells of each frame; NaN in gaps."""
    return np.where(recording.valid, recording.frame_means.astype(np.float64), np.nan)


def automatic_burst_levels(recording: Recording, population: np.ndarray) -> np.ndarray:
    """The burst level of each frame: constant, unless the resting level drifts by enough to matter."""
    frames = known_frames(recording, depth=0)
    values = population[frames]
    floor = _running_floor(values, recording.rate)
    chance = _chance_deviation(recording)
    rest, margin = _rest_and_margin(values - floor, chance)
    if np.ptp(floor) > margin:
        return np.interp(np.arange(len(population)), frames, floor + rest + margin)
    return np.full(len(population), sum(_rest_and_margin(values, chance)))


def _chance_deviation(recording: Recording) -> float:
    """The standard deviation that the population's mean would have if the cells were independent."""
    sample = recording.traces[sample_frames(recording, depth=0)]
    sample -= sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    return (
        float(np.sqrt(np.einsum("tc,tc->", sample, sample, dtype=np.float64) / len(sample))) / recording.cells
    )


def _running_floor(values: np.ndarray, rate: float) -> np.ndarray:
    """A low quantile of each minute, joined by straight lines."""
    windows = np.array_split(values, max(1, len(values) // max(20, round(DRIFT_WINDOW_SECONDS * rate))))
    sizes = np.array([len(window) for window in windows])
    floors = [np.quantile(window, FLOOR_QUANTILE) for window in windows]
    return np.interp(np.arange(len(values)), np.cumsum(sizes) - sizes / 2, floors)


def _rest_and_margin(values: np.ndarray, chance_deviation: float) -> tuple[float, float]:
    """The population's most common value, and how far above it a burst begins."""
    ordered = np.sort(values)
    quarter = len(ordered) // 4
    widths = ordered[quarter:] - ordered[: len(ordered) - quarter]
    # Rest is sought in the lower half, so that a saturated plateau is not taken for it.
    start = int(np.argmin(widths[: len(ordered) // 2 + 1]))
    rest = ordered[start + quarter // 2]
    peak = ordered[int(PEAK_QUANTILE * (len(ordered) - 1))]
    deviation = max(widths[start] / DENSEST_QUARTER_WIDTH, chance_deviation)
    return rest, max(BURST_SHARE * (peak - rest), REST_DEVIATIONS * deviation)
