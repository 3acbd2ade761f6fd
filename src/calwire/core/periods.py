"""Periods of a recording, as pairs of seconds or as a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from calwire.core.traces import real_array
from calwire.errors import InputError


def checked_periods(periods: Any, end: float, rate: float) -> list[tuple[float, float]]:
    """Pairs of seconds from pairs, a table, or a list of both. `end` is the last frame's time."""
    if _is_table(periods):
        from calwire.core.covariates.attaching import table_periods

        return table_periods(periods, end + 1 / rate, rate)
    if isinstance(periods, list | tuple) and any(map(_is_table, periods)):
        parts = [part if _is_table(part) else [part] for part in periods]
        return [period for part in parts for period in checked_periods(part, end, rate)]
    array = real_array(() if periods is None else periods, "periods").astype(np.float64)
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise InputError(f"Give periods as pairs of seconds, such as [(30, 45)], not {periods!r}.")
    for start, stop in array.reshape(-1, 2):
        if not 0 <= start < stop:
            raise InputError(
                f"A period must start at 0 s or later and end after that, not {start:g} to {stop:g} s."
            )
        if start > end:
            raise InputError(
                f"A period starts at {start:g} s, but the recording ends at {end:g} s. "
                "Give seconds from the first frame."
            )
    return [(start, stop) for start, stop in array.reshape(-1, 2).tolist()]


def _is_table(value: Any) -> bool:
    return isinstance(value, str | dict) or hasattr(value, "__fspath__") or hasattr(value, "columns")
