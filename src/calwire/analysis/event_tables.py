"""Events and bursts as tables, in seconds and with the cells' names."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from calwire.signals.bins import Bins
from calwire.signals.bursts import Bursts
from calwire.signals.events import Events


def event_table(events: Events, names: Sequence[str]) -> pl.DataFrame:
    """A row for each event, as `calwire.events` describes. `names` are those of the audited cells."""
    columns = {
        "cell": pl.Series(names, dtype=pl.String).gather(events.cell),
        "onset": events.bins.time_at(events.onset),
        "amplitude": events.amplitude,
        "width": events.width / events.bins.rate,
    }
    return pl.DataFrame(columns).fill_nan(None)


def burst_table(bursts: Bursts, bins: Bins) -> pl.DataFrame:
    """A row for each burst, as `calwire.bursts` describes."""
    columns = {
        "onset": bins.time_at(bursts.onset),
        "duration": bursts.duration / bins.rate,
        "cells": bursts.cells,
    }
    return pl.DataFrame(columns).fill_nan(None)
