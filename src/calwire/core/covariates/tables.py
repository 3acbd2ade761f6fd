"""The standard forms of the tables of stimuli, behaviour and labels, and how each follows its recording."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from calwire.core.covariates.clocks import check_durations
from calwire.core.covariates.columns import (
    as_categories,
    as_numbers,
    as_seconds,
    as_text,
    find_column,
    is_missing,
    states_unit,
)
from calwire.core.headings import (
    CELL_HEADINGS,
    COUNT_UNITS,
    TIME_HEADINGS,
    listed,
    name_and_unit,
    names_time,
    unit_of,
)
from calwire.errors import InputError

ONSET = ("onset", "onsets", "onset time", "stimulus onset", "stim onset")
START = ("start", "start time", "begin", "from", "t start")
END = ("stop", "stop time", "end", "end time", "offset", "offset time", "to", "t stop", "t end")
DURATION = ("duration", "durations", "stimulus duration", "stim duration")
BARE_UNIT = ("",)  # a heading such as "seconds"
TRIAL = ("trial", "trial number", "trial index", "trial id")
TRIAL_START = ("trial start", "trial start time")
TRIAL_TYPE = ("trial type", "trialtype")
TRIAL_TYPE_SPELLINGS = ("trial_type", *TRIAL_TYPE)
MAX_CATEGORIES = 50  # a text column with more values is a remark or an identifier, not a state


def onsets_and_durations(table: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """When each row starts and how long it lasts (NaN if unstated), in seconds, and the columns used."""
    onset = find_column(table, ONSET, START, TIME_HEADINGS, TRIAL_START, BARE_UNIT)
    if onset is None:
        raise InputError(
            f"No column is named 'onset'; the columns are {listed(table.columns)}. "
            "Give a first row with the headings onset and duration, both in seconds."
        )
    onsets = _known_times(table[onset])
    if length := find_column(table, DURATION):
        durations = as_seconds(table[length])
    elif length := find_column(table, END):
        durations = as_seconds(table[length]) - onsets
    else:
        durations = np.full(len(onsets), np.nan)
    if (wrong := np.flatnonzero((durations < 0) | np.isinf(durations))).size:
        raise InputError(
            f"Row {wrong[0] + 1} lasts {durations[wrong[0]]:g} s, by the column {length!r}. "
            "Give a duration of 0 s or more."
        )
    if length and not states_unit(table[length]):
        if unit_of(onset) not in (None, 1):
            raise InputError(
                f"The column {onset!r} states its unit, but {length!r} does not. Add it there too."
            )
        check_durations(onsets, durations, length)
    return onsets, durations, [onset, length] if length else [onset]


def stimulus_table(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Onset, duration and trial_type for each row, and the columns that they came from."""
    onsets, durations, used = onsets_and_durations(table)
    if named := find_column(table, TRIAL_TYPE):
        kinds = [named]
    else:
        # Columns such as orientation and contrast repeat their values; a trial's number does not.
        timing = (*used, find_column(table, TRIAL), find_column(table, TRIAL_START), find_column(table, END))
        others = [column for column in table if column.name not in timing and not column.dtype.is_nested()]
        kinds = [
            column.name
            for column in others
            if column.n_unique() <= len(table) / 2 or (len(others) == 1 and column.dtype == pl.String)
        ]
    texts = [as_categories(table[kind]).fill_null("n/a") for kind in kinds]
    trial_types = [", ".join(parts) for parts in zip(*texts, strict=True)] or ["stimulus"] * len(table)
    stimuli = pl.DataFrame({"onset": onsets, "duration": np.nan_to_num(durations), "trial_type": trial_types})
    return stimuli, used + kinds


def time_column(table: pl.DataFrame) -> str | None:
    """The heading of the rows' times. Frame numbers are none."""
    heading = find_column(table, ("time",), TIME_HEADINGS, BARE_UNIT)
    return None if heading is None or name_and_unit(heading)[1] in COUNT_UNITS else heading


def behaviour_table(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Time and a column of floats for each variable, in order of time, and the columns they came from."""
    time = time_column(table)
    if time is None:
        raise InputError(
            f"No column is named 'time'; the columns are {listed(table.columns)}. "
            "Add one that gives each row's time in seconds from the first frame, or give one row a frame."
        )
    columns = {"time": _known_times(table[time])}
    used = [time]
    for column in table.drop(time):
        if variables := _variables(column):
            columns |= variables
            used.append(column.name)
    if len(columns) == 1:
        raise InputError("There is no variable beside the time. Add a column such as speed or position.")
    return pl.DataFrame(columns).sort("time", maintain_order=True), used


def _variables(column: pl.Series) -> dict[str, np.ndarray]:
    """A column of numbers as it is, or one column of 0 and 1 for each of its categories."""
    if column.dtype.is_nested() or column.dtype.is_temporal() or names_time(column.name):
        return {}
    numbers, words = as_numbers(column)
    if len(numbers) > MAX_CATEGORIES and np.all(np.diff(numbers) == 1):  # the rows' numbers
        return {}
    known = np.isfinite(numbers)
    if not len(words):
        return {column.name: np.where(known, numbers, np.nan)} if known.any() else {}
    if len(np.unique(numbers[known])) > MAX_CATEGORIES:
        raise InputError(
            f"The column {column.name!r} holds {column[int(words[0])]!r} in row {words[0] + 1}, among "
            "numbers. Leave a missing value empty."
        )
    text = as_text(column)
    missing = is_missing(text)
    if text.filter(~missing).n_unique() > MAX_CATEGORIES:
        return {}
    text = as_categories(column)
    categories = text.filter(~missing).unique().sort()
    return {
        f"{column.name}={category}": np.where(missing, np.nan, (text == category).fill_null(False))
        for category in categories
    }


def label_table(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """One row for each cell, in the recording's order; a cell that the table lacks has null labels."""
    key = find_column(table, CELL_HEADINGS, ("name",), ("id",))
    if key is None or table.width < 2:
        raise InputError(
            f"The columns are {listed(table.columns)}. Give one named 'cell', with the cells' names "
            f"({listed(names)}), and one for each label, such as 'type'."
        )
    cells = as_text(table[key])
    if cells.has_nulls():
        raise InputError(f"Row {cells.is_null().arg_true()[0] + 1} names no cell. Fill it in or remove it.")
    if (repeated := cells.filter(cells.is_duplicated())).len():
        raise InputError(f"The cell {repeated[0]!r} has more than one row. Give each cell one.")
    given, known = set(cells), set(names)
    # A table may list cells that were rejected since, or only some cells. Both at once is another numbering.
    if given - known and known - given:
        raise InputError(
            f"The recording has no cell named {next(cell for cell in cells if cell not in known)!r}. "
            f"Use the recording's own names: {listed(names)}."
        )
    return labels_of(table.drop(key).with_columns(cell=cells), names)


def labels_of(labels: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The rows of these cells, in this order."""
    return pl.DataFrame({"cell": list(names)}).join(labels, on="cell", how="left", maintain_order="left")


def stimuli_within(stimuli: pl.DataFrame, start: float, stop: float) -> pl.DataFrame | None:
    """The stimuli that overlap a period, timed from its start, or None if there are none."""
    onset = pl.col("onset")
    inside = stimuli.filter(onset < stop, onset + pl.col("duration") >= start)
    return inside.with_columns(onset - start) if len(inside) else None


def behaviour_within(behaviour: pl.DataFrame, start: float, stop: float) -> pl.DataFrame | None:
    """The rows of a period and one on either side, timed from its start, or None if all lie outside it."""
    times = behaviour["time"].to_numpy()
    if times[-1] < start or times[0] >= stop:
        return None
    first, last = np.searchsorted(times, start, "right") - 1, np.searchsorted(times, stop) + 1
    return behaviour[max(int(first), 0) : int(last)].with_columns(pl.col("time") - start)


def _known_times(column: pl.Series) -> np.ndarray:
    seconds = as_seconds(column)
    if (missing := np.flatnonzero(~np.isfinite(seconds))).size:
        raise InputError(f"Row {missing[0] + 1} has no {column.name!r}. Fill it in or remove the row.")
    return seconds
