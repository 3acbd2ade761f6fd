"""How activity changes over a recording: in the epochs that the user names, and in successive windows.

Events and bursts are detected once, in the whole recording, so that every part is held to one threshold.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from calwire.analysis.activity import FEWEST_BINS, measure_bursts, measure_events
from calwire.errors import InputError
from calwire.signals.bursts import Bursts
from calwire.signals.events import Events

MOST_WINDOWS = 30
WINDOW_SECONDS = (10, 20, 30, 60)  # beyond these, whole minutes


def epoch_table(events: Events, bursts: Bursts, epochs: Mapping[str, tuple[float, float]]) -> pl.DataFrame:
    """A row of measures for each epoch, which is given in seconds from the first frame.

    The event rate is the median over the cells that are active anywhere in the recording. A cell that falls
    silent in an epoch thus lowers that epoch's rate, and does not drop out of it.
    """
    bins, active = events.bins, events.counts > 0
    event_times, burst_times = bins.time_at(events.onset), bins.time_at(bursts.onset)
    rows = []
    for name, (start, stop) in epochs.items():
        first, after = np.searchsorted(bins.times, (start, stop))
        if after - first < FEWEST_BINS:
            raise InputError(
                f"The epoch {name!r}, from {start:g} to {stop:g} s, holds too few usable frames to measure. "
                "Give a longer period, and one that was not left out."
            )
        own = events.where((event_times >= start) & (event_times < stop))
        own = replace(
            own,
            bins=bins.between(first, after),
            usable=own.usable[first:after],
            onset=np.clip(own.onset - first, 0, after - first - 1),
        )
        inside = (burst_times >= start) & (burst_times < stop)
        rows.append(
            {"epoch": name, "start": start, "stop": stop, "seconds": own.bins.seconds}
            | {"events": len(own), "bursts": int(inside.sum())}
            | measure_events(own, active).whole
            | measure_bursts(bursts.duration[inside], bursts.cells[inside], own.bins, active)
        )
    return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})


def time_course(events: Events, bursts: Bursts, end: float) -> pl.DataFrame:
    """A row for each window up to `end` seconds. The rates are null where over half of one is missing."""
    bins, least = events.bins, end / MOST_WINDOWS
    width = next((seconds for seconds in WINDOW_SECONDS if seconds >= least), 60 * np.ceil(least / 60))
    starts = np.arange(0, end, width, dtype=float)

    def counted(times: np.ndarray) -> np.ndarray:
        return np.bincount((times / width).astype(int), minlength=len(starts))[: len(starts)]

    seconds = counted(bins.times) / bins.rate
    measured = np.where(seconds >= min(width, end) / 2, seconds, np.nan)
    active = max(int(np.count_nonzero(events.counts)), 1)
    columns = {
        "start": starts,
        "stop": np.minimum(starts + width, end),
        "seconds": seconds,
        "mean_event_rate": counted(bins.time_at(events.onset)) / measured / active,
        "burst_rate": counted(bins.time_at(bursts.onset)) / measured,
    }
    return pl.DataFrame(columns).fill_nan(None)
