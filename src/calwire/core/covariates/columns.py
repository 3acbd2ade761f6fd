"""A user's table as Polars columns: what its headings mean, and its values as numbers, text or seconds."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from calwire.core.headings import COUNT_UNITS, SECONDS_PER_UNIT, name_and_unit
from calwire.errors import InputError

MISSING_WORDS = ("", "n/a", "na", "nan", "#n/a", "null", "-")


def as_table(
    source: Any, headings: Collection[str], text: Collection[str] = (), may_be_empty: bool = False
) -> pl.DataFrame:
    """A Polars table from a path, a data frame of any kind or a dict of columns.

    `headings` are words to expect in the header. The columns headed by one of `text` keep their spelling.
    """
    # Only this module of `core` reaches up to `io`, so that a Recording takes tables just as `load` does.
    from calwire.io.tables.frames import read_table

    try:
        table = read_table(source, headings, as_text=text)
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check the path.") from error
    if not (len(table) or may_be_empty):
        raise InputError("The table has no rows. Fill it in, or leave it out.")
    return table


def positions_in(table: Any, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """The positions of these cells in a data frame, and a note on the columns used."""
    from calwire.io.positions import read_positions

    notes: list[str] = []
    return read_positions(table, len(names), names, notes=notes), notes


def states_unit(column: pl.Series) -> bool:
    return column.dtype == pl.Duration or name_and_unit(column.name)[1] is not None


def find_column(table: pl.DataFrame, *meanings: Collection[str]) -> str | None:
    """The heading with the first of these meanings that the table has. One in frames is the last choice."""
    for meaning in meanings:
        found = [heading for heading in table.columns if name_and_unit(heading)[0] in meaning]
        found = [heading for heading in found if name_and_unit(heading)[1] not in COUNT_UNITS] or found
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


def as_categories(column: pl.Series) -> pl.Series:
    """The values as text. Two that differ only by a slip of the keyboard would split one category."""
    text = as_text(column).str.normalize("NFC")
    spellings: dict[str, str] = {}
    for value in text.drop_nulls().unique(maintain_order=True):
        plain = " ".join(unicodedata.normalize("NFKC", value).casefold().rstrip(".").split())
        # Single letters are often told apart by their case on purpose.
        if len(plain) > 1 and plain not in MISSING_WORDS and spellings.setdefault(plain, value) != value:
            raise InputError(
                f"The column {column.name!r} holds both {spellings[plain]!r} and {value!r}. "
                "Spell them alike, or name them clearly apart if they are different things."
            )
    return text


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
    unit = name_and_unit(column.name)[1]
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
