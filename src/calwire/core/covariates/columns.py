"""A user's table as Polars columns: what its headings mean, and its values as numbers, text or seconds."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from calwire.errors import InputError

MISSING_WORDS = ("", "n/a", "na", "nan", "#n/a", "null", "-")
SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}
COUNT_UNITS = ("frame", "frames", "sample", "samples")


def as_table(table: Any, what: str) -> pl.DataFrame:
    """A Polars table from a path, a data frame of any kind, or a dict of columns."""
    if isinstance(table, str | os.PathLike):
        # The one place where `core` reaches up to `io`, so that a Recording takes paths as `load` does.
        from calwire.io.covariates import read_covariates

        return read_covariates(Path(table))
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, Mapping):
        columns = [_series(str(name), values) for name, values in table.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns of the {what} differ in length; give one value for each row.")
        return pl.DataFrame(columns)
    frame = as_frame(table)
    if frame is None:
        raise InputError(
            f"Give the {what} as a path or as a data frame with named columns, not {type(table).__name__}."
        )
    columns = [_series(str(name), frame.get_column(name).to_numpy()) for name in frame.columns]
    index = nw.maybe_get_index(frame)
    if index is not None and index.name is not None and index.name not in frame.columns:
        columns.insert(0, _series(str(index.name), index.to_numpy()))
    return pl.DataFrame(columns)


def as_frame(table: Any) -> nw.DataFrame[Any] | None:
    """Narwhals' view of a data frame, or None for anything else."""
    try:
        frame = nw.from_native(table, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Two columns have the same name; make the names distinct. {error}") from error
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def _series(name: str, values: Any) -> pl.Series:
    # Column by column through NumPy, because Polars needs pyarrow to convert pandas' text.
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"The column {name!r} must hold one value for each row.")
    if array.dtype.kind in "mM":
        return pl.Series(name, array.astype(f"{array.dtype.kind}8[us]"))
    if array.dtype.kind in "fiub":
        return pl.Series(name, array)
    texts = [None if value is None or str(value) in ("nan", "<NA>") else str(value) for value in array]
    return pl.Series(name, texts, pl.String)


def heading_words(heading: str) -> tuple[str, str | None]:
    """What a heading names, and its unit of time if it has one: "Start Time (ms)" is ("start time", "ms")."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading).lower())
    if words and (words[-1] in SECONDS_PER_UNIT or words[-1] in COUNT_UNITS):
        return " ".join(words[:-1]).removesuffix(" in"), words[-1]
    return " ".join(words), None


def find_column(table: pl.DataFrame, *meanings: Collection[str]) -> str | None:
    """The heading with the first of these meanings that the table has. One in frames is the last choice."""
    for meaning in meanings:
        found = [heading for heading in table.columns if heading_words(heading)[0] in meaning]
        found = [heading for heading in found if heading_words(heading)[1] not in COUNT_UNITS] or found
        if len(found) > 1:
            raise InputError(
                f"The columns {found[0]!r} and {found[1]!r} mean the same. Remove or rename one."
            )
        if found:
            return found[0]
    return None


def as_text(column: pl.Series) -> pl.Series:
    """Stripped text, null where a value is missing. Whole numbers have no decimal point."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        column = column.cast(pl.Int64) if (column % 1 == 0).all() else column
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def is_missing(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)


def as_numbers(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The values as floats, NaN where there is no number, and the rows that hold text instead."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64).to_numpy(), np.empty(0, int)
    text = as_text(column)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers.to_numpy(), np.flatnonzero((numbers.is_null() & ~is_missing(text)).to_numpy())


def as_seconds(column: pl.Series) -> np.ndarray:
    """The values in seconds, converted from the unit that the heading states. NaN where one is missing."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6
    unit = heading_words(column.name)[1]
    if unit in COUNT_UNITS:
        raise InputError(
            f"The column {column.name!r} counts {unit.removesuffix('s')}s. Give seconds from the first frame."
        )
    numbers, words = as_numbers(column)
    if len(words):
        value = str(column[int(words[0])])
        kind = "a date or a time of day" if re.search(r"\d:\d\d|\d-\d\d-\d", value) else "not a number"
        raise InputError(
            f"The column {column.name!r} holds {value!r} in row {words[0] + 1}, which is {kind}. "
            "Give seconds from the first frame."
        )
    return numbers * SECONDS_PER_UNIT[unit or "s"]
