"""Leader cells: those that begin to rise before the rest in bursts, by more than kinetics explain."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from calwire.core.recording import Recording
from calwire.signals.bins import Bins
from calwire.signals.bursts import Bursts
from calwire.signals.sampling import spread_sample

FEWEST_BURSTS, FEWEST_CELLS = 6, 8
LEAST_PARTICIPATION = 0.5
# Bursts are averaged in groups, since a single one is too noisy to time.
MOST_BURSTS, GROUPS = 96, 16
# The chance of naming any leader where there is none.
ERROR_RATE = 0.01
# The shares of its height between which a rise is timed.
EARLY, LATE = 0.2, 0.7
_MOST_STEPS = 60


def find_leaders(recording: Recording, bins: Bins, bursts: Bursts) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's lead in seconds, NaN where it cannot be timed, and whether it is a leader."""
    lead, leader = np.full(recording.cells, np.nan), np.zeros(recording.cells, bool)
    cells = np.flatnonzero(bursts.joined >= max(1, LEAST_PARTICIPATION * len(bursts)))
    reach = max(bins.span(1.0), 2 * bursts.window)
    at = bursts.onset.astype(int)
    whole = bins.history[np.minimum(at + reach + 1, len(bins) - 1)] > 2 * reach
    onsets = spread_sample(bursts.onset[whole & (at + reach + 1 < len(bins))], MOST_BURSTS)
    if len(onsets) < FEWEST_BURSTS or len(cells) < FEWEST_CELLS:
        return lead, leader

    width = bins.frames.shape[1]
    stride = -(-reach * width // _MOST_STEPS)
    steps = np.arange(-reach * width, reach * width, stride)
    groups = min(GROUPS, len(onsets))
    shapes = np.zeros((groups, len(steps), recording.cells), np.float32)
    for index, onset in enumerate(onsets):
        shapes[index % groups] += recording.traces[bins.frames.ravel()[int((onset + 0.5) * width) + steps]]
    early, late = _crossings(shapes.sum(axis=0)[:, cells])
    timed = np.isfinite(early) & np.isfinite(late)
    cells, early, rise = cells[timed], early[timed], (late - early)[timed]
    if len(cells) < FEWEST_CELLS:
        return lead, leader

    slope = _delay_per_rise(early, rise)
    start = early - slope * rise
    ahead = np.median(start) - start
    lead[cells] = ahead * stride / recording.rate
    # Cells differ a little in ways that rise time does not capture; a leader stands out from that too.
    scatter = 1.4826 * np.median(np.abs(ahead))
    stands_out = ahead > scatter * _critical(len(cells) / 2, len(cells))
    # Scanning can put a cell up to a frame ahead.
    candidates = np.flatnonzero(stands_out & (ahead * stride > 1) & (early < np.median(early)))
    if len(candidates):
        reference = spread_sample(cells, 128)
        early, late = _crossings(shapes[:, :, np.append(cells[candidates], reference)].transpose(1, 0, 2))
        starts = np.ma.masked_invalid(early - slope * (late - early))
        group_leads = (
            np.ma.median(starts[:, len(candidates) :], axis=1)[:, None] - starts[:, : len(candidates)]
        )
        group_leads = group_leads.filled(0)
        error = group_leads.std(axis=0, ddof=1) / np.sqrt(groups)
        leader[cells[candidates]] = group_leads.mean(axis=0) > error * _critical(groups - 1, len(cells))
    return lead, leader


def _critical(freedom: float, cells: int) -> float:
    return float(-stdtrit(freedom, ERROR_RATE / cells))


def _crossings(shapes: np.ndarray) -> list[np.ndarray]:
    """When each shape, along the first axis, last passes the early and the late share of its height."""
    heights = shapes - shapes[: max(1, len(shapes) // 6)].mean(axis=0)
    step = np.arange(len(shapes)).reshape(-1, *[1] * (shapes.ndim - 1))
    top, limit = heights.max(axis=0), heights.argmax(axis=0)
    times = []
    for share in (LATE, EARLY):
        below = np.where((heights < share * top) & (step < limit), step, -1).max(axis=0)
        before, after = (np.take_along_axis(heights, below[None] + shift, 0)[0] for shift in (0, 1))
        times.append(
            below + (share * top - before) / np.where((below >= 0) & (top > 0), after - before, np.nan)
        )
        limit = below + 1
    return times[::-1]


def _delay_per_rise(early: np.ndarray, rise: np.ndarray) -> float:
    """How much later the slower cells seem to start: the median slope between pairs, never negative."""
    order = np.argsort(rise)
    fast, slow = order[: len(order) // 2], order[len(order) - len(order) // 2 :]
    fast, slow = spread_sample(fast, 64)[:, None], spread_sample(slow, 64)
    return max(0.0, float(np.median((early[slow] - early[fast]) / (rise[slow] - rise[fast] + 1e-6))))
