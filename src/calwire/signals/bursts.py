"""Network bursts: moments at which more cells begin an event together than chance would have it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from calwire.signals.events import Events

FEWEST_CELLS = 3
LEAST_SHARE = 0.4
SHORTEST_WINDOW_SECONDS = 0.5
# Of the bursts found, the share that independent cells may be expected to give.
CHANCE_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Bursts:
    """A recording's bursts, in order of time. Times are in bins.

    Attributes
    ----------
    onset, duration : arrays of shape (bursts,)
        The mean onset of the events that make each burst, and their median width.
    cells : array of shape (bursts,)
        The number of cells in each.
    joined : array of shape (cells,)
        How many bursts each cell took part in.
    holds : array of shape (events,)
        Whether each event is in a burst.
    window : int
        The time within which events count as together.
    """

    onset: np.ndarray
    duration: np.ndarray
    cells: np.ndarray
    joined: np.ndarray
    holds: np.ndarray
    window: int

    def __len__(self) -> int:
        return len(self.onset)


def find_bursts(
    events: Events, least_share: float = LEAST_SHARE, chance_share: float = CHANCE_SHARE
) -> Bursts:
    """The bursts among the cells that have events. Chance may be expected to give `chance_share` of them."""
    bins, count = events.bins, np.count_nonzero(events.counts)
    if count < FEWEST_CELLS:
        return Bursts(
            np.empty(0),
            np.empty(0),
            np.empty(0, int),
            np.zeros(events.cells, int),
            np.zeros(len(events), bool),
            1,
        )
    reach = max(1, int(max(SHORTEST_WINDOW_SECONDS * bins.rate, events.usual_rise) / 2))
    window = 2 * reach + 1
    cell, at = events.cell, np.rint(events.onset).astype(int)
    # A cell counts once in a window.
    counted = np.append(True, (np.diff(at) >= window) | (np.diff(cell) > 0))
    totals = np.cumsum(np.pad(np.bincount(at[counted], minlength=len(bins)), (reach + 1, reach)))
    together = totals[window:] - totals[:-window]

    # The smallest size that counts is the one at which chance gives few of the bursts that reach it.
    peaks = _peaks(together, max(FEWEST_CELLS, least_share * count), window)
    chance = min(1.0, np.count_nonzero(counted) / count * window / len(bins))
    sizes = np.sort(together[peaks])
    expected = bdtrc(sizes - 1, count, chance) * len(bins) / reach
    credible = sizes[expected <= chance_share * (len(sizes) - np.arange(len(sizes)))]
    peaks = peaks[together[peaks] >= credible.min(initial=count + 1)]

    # Each event belongs to the nearest burst within a window of it.
    owner = np.full(len(bins), -1)
    for distance in range(window, -1, -1):
        for side in (-distance, distance):
            owner[np.clip(peaks + side, 0, len(bins) - 1)] = np.arange(len(peaks))
    burst = owner[at]
    member = (burst >= 0) & np.append(True, (np.diff(burst) != 0) | (np.diff(cell) > 0))
    burst = burst[member]
    cells = np.bincount(burst, minlength=len(peaks))
    onset = np.bincount(burst, events.onset[member], len(peaks)) / np.maximum(cells, 1)
    duration = medians_by(burst, events.width[member], len(peaks))
    return Bursts(
        onset, duration, cells, np.bincount(cell[member], minlength=events.cells), owner[at] >= 0, window
    )


def medians_by(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """The median of each group's values that are not NaN; NaN for a group without any."""
    known = ~np.isnan(values)
    group, values = group[known], values[known]
    by_value, sizes = np.argsort(values), np.bincount(group, minlength=groups)
    # A stable sort of small integers takes linear time.
    by_group = np.argsort(group[by_value].astype(np.min_scalar_type(groups)), kind="stable")
    ordered = np.append(values[by_value[by_group]], np.nan)
    starts = np.cumsum(sizes) - sizes
    middles = (ordered[starts + sizes // 2] + ordered[starts + (sizes - 1) // 2]) / 2
    return np.where(sizes > 0, middles, np.nan)


def _peaks(together: np.ndarray, least: float, window: int) -> np.ndarray:
    """The middle of the top of each run of high counts. Runs less than a window apart are one."""
    high = np.flatnonzero(together >= least)
    if not len(high):
        return high
    opens = np.append(True, np.diff(high) > window)
    run = np.cumsum(opens) - 1
    top = together[high] == np.maximum.reduceat(together[high], np.flatnonzero(opens))[run]
    first, stop = np.searchsorted(run[top], np.arange(run[-1] + 1) + np.array([[0], [1]]))
    return high[top][(first + stop - 1) // 2]
