"""The columns that give each frame's time or number."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from calwire.core.clock import in_seconds, is_clock
from calwire.core.headings import FILLER, SECONDS_PER_UNIT, unit_of, words_in
from calwire.io.tables import words
from calwire.io.tables.grid import Grid
from calwire.io.tables.parsing import not_a_number
from calwire.io.tables.spelling import MISSING, as_numbers, kinds_of

CLOCK = (
    r"^(?:.*\d[ T])?(?:(?<h>\d+):)?(?<m>\d+):(?<s>\d\d(?:[.,]\d+)?)"
    r"\s*(?<half>[AaPp][Mm])?\s*(?:Z|UTC|[-+]\d\d:?\d\d)?$"
)
WITH_UNIT = r"^([\d.,]+)\s*(\p{L}+)$"
DAY = 86_400
# The kinds of column that tell frames apart, the most trusted first.
TIME_WITH_UNIT, WRITTEN_TIME, FRAME_NUMBER, TIME_WITHOUT_UNIT, UNNAMED_TIME, ROW_NUMBER = range(6)


@dataclass
class TimeColumns:
    """`order` is whichever column tells the frames apart, even if its unit is unknown.

    `unitless` names the column of times, if it states no unit. `rival_clocks` are the columns of
    times in one and the same unit. `counts_frames` says that `frame_numbers` is headed as such.
    """

    columns: list[int] = field(default_factory=list)
    seconds: np.ndarray | None = None
    frame_numbers: np.ndarray | None = None
    order: np.ndarray | None = None
    unitless: str | None = None
    counts_frames: bool = False
    rival_clocks: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_timing(grid: Grid, columns: list[int]) -> TimeColumns:
    """Find the times and frame numbers among these columns, and take the most telling of each."""
    timing = TimeColumns()
    family = Counter(words.pattern(grid.names[column]) for column in columns)
    found: list[tuple[int, int, np.ndarray, float | None]] = []
    for column in columns:
        name = grid.names[column]
        said = words_in(f"{name} {grid.remarks[column]}")
        numbered = bool(name) and family[words.pattern(name)] > max(1, len(columns) / 2)
        is_time = not numbered and bool(words.TIME & set(said))
        is_frame = words.is_named(name, words.FRAME)
        unit = unit_of(f"{name} ({grid.remarks[column]})")
        if column in grid.texts:
            if (seconds := _written_times(grid, column)) is not None:
                found.append((WRITTEN_TIME, column, seconds, 1.0))
            continue
        brief = words.is_named(name, frozenset({"t", *SECONDS_PER_UNIT}))
        is_index = words.is_named(name, words.INDEX | FILLER) or name in ("#", "Unnamed: 0")
        if not (is_time or is_frame or brief or is_index) and (numbered or column not in grid.exact):
            continue
        values = grid.numbers(column)
        if words.is_named(name, words.CELL) and 2 * len(np.unique(values)) <= len(values):
            continue  # the cells of a long table
        if is_time or (brief and (name == "t" or _never_falls(values))):
            counted = bool(words.FRAME & set(said)) and unit is None and not (values % 1).any()
            kind = FRAME_NUMBER if counted else TIME_WITH_UNIT if unit else TIME_WITHOUT_UNIT
            found.append((kind, column, values, unit))
        elif is_frame or is_index:
            found.append((FRAME_NUMBER if is_frame else ROW_NUMBER, column, values, None))
        elif is_clock(values) or (column == columns[0] and len(values) >= 30 and (np.diff(values) > 0).all()):
            found.append(
                (UNNAMED_TIME if unit or np.nansum(values % 1) else ROW_NUMBER, column, values, unit)
            )
    # The time of exposure, say, gives way to a time that runs.
    found.sort(key=lambda entry: (entry[0], not _never_falls(entry[2]), entry[1]))
    for kind, column, values, unit in found:
        counts = kind in (FRAME_NUMBER, ROW_NUMBER)
        timing.columns.append(column)
        timing.notes += filter(None, [_take(timing, grid.title(column), values, unit, counts=counts)])
    times = [entry for entry in found if entry[0] in (TIME_WITH_UNIT, TIME_WITHOUT_UNIT, UNNAMED_TIME)]
    if len(times) > 1:
        timing.rival_clocks = [
            c for _, c, values, unit in times if unit in (times[0][3], None) and is_clock(values)
        ]
    return timing


def _never_falls(values: np.ndarray) -> bool:
    return len(values) > 1 and bool(np.ptp(values) != 0) and bool((np.diff(values) < 0).mean() < 0.1)


def _take(timing: TimeColumns, title: str, values: np.ndarray, unit: float | None, *, counts: bool) -> str:
    """Use a column for what is still unknown, and say how it was used."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return f"Left out {title!r}, which is no cell."
    if timing.order is None:
        timing.order = values
    step = float(np.median(np.diff(distinct)))
    epoch = next((scale for scale in (1.0, 1e-3, 1e-6, 1e-9) if 6e8 < distinct[0] * scale < 4e9), None)
    if unit is None and epoch:
        unit = epoch
    elif unit is None and timing.seconds is None and not counts and _may_be_seconds(distinct, step):
        timing.seconds, timing.unitless = values, title
        return ""  # what is said of these times depends on the traces
    if unit is not None and timing.seconds is None:
        timing.seconds, timing.unitless = values * unit, None
        return f"Took the frames' times from {title!r}."
    if unit is None and step == 1 and timing.frame_numbers is None and not np.nansum(values % 1):
        timing.frame_numbers, timing.counts_frames = values, words.is_named(title, words.FRAME)
        return f"Took {title!r} as the frames' numbers."
    if unit is None and timing.seconds is None and (timing.frame_numbers is None or not counts):
        timing.unitless = title
        if timing.frame_numbers is None and is_clock(values) and np.isfinite(values).all():
            strides = np.diff(values, prepend=values[0]) / step
            timing.frame_numbers = np.cumsum(np.where(np.abs(strides - 1) < 0.75, 1, strides.round()))
        return f"Left out {title!r}, which rises by {step:.4g} a frame in a unit that it does not name."
    return f"Left out {title!r}, which is no cell."


def _may_be_seconds(times: np.ndarray, step: float) -> bool:
    """Whether times without a unit give a usual rate, and are even but for rounding, jitter and gaps.

    Ragged steps fit a slow series in minutes as well as a fast one in seconds.
    """
    if step >= 1 or not in_seconds(times):
        return False
    beats = np.diff(times) / step
    pace = np.convolve(beats[beats < 1.55], np.ones(10) / 10, "valid")
    return bool(np.ptp(pace) < 0.08)


def _written_times(grid: Grid, column: int) -> np.ndarray | None:
    """Seconds from texts such as 14:02:11.5, 2024-03-01T14:02:11.5Z or "40 ms"; None for other words."""
    texts = grid.texts[column]
    if (texts.head(50).str.contains(CLOCK).mean() or 0) > 0.5:  # type: ignore[operator]
        seconds = _clock_seconds(texts)
    else:
        units = texts.head(50).str.extract(WITH_UNIT, 2).drop_nulls().to_list()
        if not units or not set(units) <= SECONDS_PER_UNIT.keys():
            return None
        scale = texts.str.extract(WITH_UNIT, 2).replace_strict(SECONDS_PER_UNIT, default=None)
        seconds = (as_numbers(texts.str.extract(WITH_UNIT).fill_null(""), grid.decimal) * scale).to_numpy()
    unread = np.flatnonzero(np.isnan(seconds))
    if (garbled := unread[kinds_of(texts.gather(unread)) > MISSING]).size:
        raise not_a_number(grid.lines[garbled[0]], column, texts[int(garbled[0])], "a time")
    return seconds


def _clock_seconds(texts: pl.Series) -> np.ndarray:
    parts = texts.str.extract_groups(CLOCK).struct.unnest()
    hours, minutes, seconds = (parts[key].str.replace(",", ".").cast(pl.Float64).to_numpy() for key in "hms")
    half = parts["half"].str.to_lowercase().fill_null("").to_numpy()
    hours = np.nan_to_num(np.where(half == "", hours, hours % 12 + 12 * (half == "pm")))
    clock = 3600 * hours + 60 * minutes + seconds
    # Only midnight turns a clock so far, and within a recording the date says nothing else.
    known = np.isfinite(clock)
    period = DAY if parts["h"].count() else 3600
    clock[known] = np.unwrap(clock[known], 0.9 * period, period=period)
    return clock
