"""Periods of a recording, as pairs of seconds or as a table."""

from __future__ import annotations

from collections.abc import Mapping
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


def checked_epochs(epochs: Any, end: float, rate: float) -> dict[str, tuple[float, float]]:
    """Named pairs of seconds, none of which reaches beyond the recording. `end` is the last frame's time."""
    if epochs is None:
        return {}
    if not isinstance(epochs, Mapping) or not all(isinstance(name, str) and name for name in epochs):
        raise InputError(
            f'Give epochs as names with seconds, such as {{"drug": (300, 600)}}, not {epochs!r}.'
        )
    checked = {}
    for name, period in epochs.items():
        try:
            ((start, stop),) = checked_periods([period], end, rate)
        except (InputError, ValueError) as error:
            cause = error if isinstance(error, InputError) else "Give it one start and one stop, in seconds."
            raise InputError(f"The epoch {name!r} cannot be used. {cause}") from error
        checked[name] = (start, min(stop, round(end + 1 / rate, 6)))
    return checked


def _is_table(value: Any) -> bool:
    return isinstance(value, str | dict) or hasattr(value, "__fspath__") or hasattr(value, "columns")
