"""Light that reaches every cell at once, as from neuropil or a flickering lamp.

Such light moves the median cell, which one cell's event does not. A network burst moves it too. A burst is
told apart by being as large as the cells' own events, and by either differing from cell to cell or rising
faster than it falls.
"""

from __future__ import annotations

import numpy as np

from calwire.signals.sampling import spread_sample
from calwire.signals.steps import noise, quantiles

# The median of fewer cells follows their own events.
FEWEST_CELLS = 5
# A burst moves the median cell by this share of a cell's own large events...
_SHARE_OF_OWN_EVENTS = 0.5
# ...and by this many deviations of its noise or, where bursts leave little rest, this share of the largest.
_BURST_DEVIATIONS, _SHARE_OF_LARGE_BURSTS = 5.0, 0.4
# The cells differ from each other no more than this many times as much at light's peaks as between them.
_MOST_DISAGREEMENT = 1.5
# A lamp's falls are at least this share of its rises.
_LEAST_FALL = 0.65
# Neuropil's peaks may pass the level of a burst, but not by more than this factor.
_NEAR_LEVEL = 1.5
# The median of n independent cells has a deviation of 1.25 / sqrt(n). Light must clearly exceed that.
_LEAST_LIGHT = 1.6
# At its peaks, even the lower quartile of the cells must show this share of it.
_LOWER_QUARTILE_SHARE = 0.5
_LARGE_QUANTILE = 0.998
_OUTLIER_DEVIATIONS = 3.0
_SAMPLE_BINS = 2048


def shared_light(found: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """From (cells, bins) steps: those of the shared light, and whether each bin is in a burst.

    The light is None if there is none to speak of, or if the cells are too few to tell.
    """
    found = found[found.any(axis=1)]
    cells = len(found)
    if cells < FEWEST_CELLS:
        return None, np.zeros(len(usable), bool)
    sample = spread_sample(np.flatnonzero(usable), _SAMPLE_BINS)
    found /= np.array([[noise(row)] for row in found.take(sample, axis=1)], np.float32)
    ordered = found.T.copy()
    ordered.sort()
    # Of the middle three or four, or among few cells one would often be subtracted from itself.
    median = ordered[:, (cells - 3) // 2 : cells - (cells - 3) // 2].mean(axis=1)
    in_burst = _bursts(found, median, usable, sample)
    light = np.where(in_burst, np.float32(0), median)
    peaks = np.flatnonzero(light >= quantiles(light, (0.99,))[0])
    reaches_all = ordered[peaks, cells // 4].sum() > _LOWER_QUARTILE_SHARE * light[peaks].sum()
    return light if reaches_all and light.std() > _LEAST_LIGHT / np.sqrt(cells) else None, in_burst


def remove_shared_light(found: np.ndarray, light: np.ndarray, sample: np.ndarray) -> None:
    """Subtract from (cells, bins) steps, in place, each cell's part of the light, as fitted at `sample`."""
    found -= _gains(found.take(sample, axis=1), light[sample]) * light


def _gains(found: np.ndarray, light: np.ndarray) -> np.ndarray:
    """Each cell's slope on the light, as a column. Its events are outliers, and are left out of the fit."""
    middle = len(light) // 2
    light, found = light - light.mean(), found - np.sort(found)[:, [middle]]
    gains = (found @ light / (light @ light + np.float32(1e-12)))[:, None]
    for _ in range(2):
        misses = np.abs(found - gains * light)
        kept = misses <= _OUTLIER_DEVIATIONS * 1.48 * np.sort(misses)[:, [middle]]
        weighted = kept * light
        gains = (np.einsum("cb,cb->c", weighted, found) / (weighted @ light + np.float32(1e-12)))[:, None]
    return gains


def _bursts(found: np.ndarray, median: np.ndarray, usable: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Whether each bin is in a burst: a run of positive steps of the median, and the decay that follows."""
    lowest, upper_quartile, large = quantiles(median[usable], (1 - _LARGE_QUANTILE, 0.75, _LARGE_QUANTILE))
    calm = sample[median[sample] <= max(upper_quartile, median[sample].min())]
    gains = _gains(found.take(sample, axis=1), median[sample])
    own = np.sort(found.take(calm, axis=1) - gains * median[calm])
    tolerance = _MOST_DISAGREEMENT * np.median(np.abs(own[:, ::16]))

    def in_proportion(bins: np.ndarray, gains: np.ndarray) -> bool:
        return bool(np.median(np.abs(found[:, bins] - gains * median[bins])) <= tolerance)

    above_events = _SHARE_OF_OWN_EVENTS * np.median(own[:, int(_LARGE_QUANTILE * len(calm))])
    level = _BURST_DEVIATIONS * noise(median[sample])
    if not in_proportion(np.flatnonzero(median >= large), gains):
        level = min(level, _SHARE_OF_LARGE_BURSTS * large)
    elif large < _NEAR_LEVEL * max(level, above_events):
        # Even the large steps are light, so a burst must stand well above them.
        level = max(level, 2 * large)
    level = max(level, above_events)

    # Rises that are no larger than the falls may be a lamp's, among real bursts.
    like_falls = median < -lowest / _LEAST_FALL
    doubtful, fitted = np.flatnonzero(like_falls & (median > level)), sample[like_falls[sample]]
    if len(doubtful) and len(fitted) and in_proportion(doubtful, _gains(found[:, fitted], median[fitted])):
        level = -lowest / _LEAST_FALL
    opens = np.append(True, (median[1:] > 0) & (median[:-1] <= 0))
    return (np.maximum.reduceat(median, np.flatnonzero(opens)) > level)[np.cumsum(opens) - 1]
