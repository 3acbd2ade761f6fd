"""Any table with a header, such as stimuli, labels or a study, as a Polars data frame."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire._runtime.memory import require_memory
from calwire.core.headings import SECONDS_PER_UNIT, words_in
from calwire.errors import InputError
from calwire.io.tables import text, words
from calwire.io.tables.picks import Picks
from calwire.io.tables.spelling import BLANK, MISSING, NUMBER, WORD, as_numbers, decimal_mark, kinds_of

LINE = "(line)"
MOST_TITLE_ROWS = 50
BYTES_PER_CHARACTER = 20  # a field of two characters takes 16 bytes as text, and is copied


def read_table(
    source: Any,
    headings: Collection[str] = (),
    *,
    as_text: Collection[str] | bool = (),
    lines: bool = False,
    header: bool | None = True,
) -> pl.DataFrame:
    """Read a table that has a header, without its titles, blank rows and closing remarks.

    Errors do not name the file: call this within `calwire.io.stored.naming`.

    Parameters
    ----------
    source : path, data frame or dict of columns
        Text, a workbook or Parquet; or a data frame of any library that Narwhals knows.
    headings : collection of str, optional
        Words in lower case that the header is likely to hold. They tell it from the titles above it.
    as_text : collection of str, or True for all
        Headings, in lower case, of the columns to keep as they are spelled, so that "007" is not 7.
    lines : bool
        Whether to add the column `LINE`: the line of the file, or the row of the data frame, from 1.
    header : True or None
        None also takes an empty table, and one with no header, whose columns become "column 1" and so on.

    Returns
    -------
    polars.DataFrame
        Int64 or Float64 where a column holds only numbers and missing values, and otherwise text.
        A blank field is null. A row of units joins the headings, as in "time (ms)".

    Examples
    --------
    >>> from pathlib import Path
    >>> from calwire.io.tables.frames import read_table
    >>> _ = Path("shown.csv").write_text("Mouse 4\\n\\nonset;trial_type\\n1,5;tone\\n9;light\\n")
    >>> read_table("shown.csv").rows()
    [(1.5, 'tone'), (9.0, 'light')]
    """
    separator = ","
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() not in text.PARQUET_SUFFIXES:
        table, numbers, separator = _from_text(Path(source), set(headings), bool(header))
    else:
        table = text.read_parquet(Path(source)) if isinstance(source, str | PathLike) else _from_frame(source)
        numbers = np.arange(table.height) + 1
    spelled = [name for name in table.columns if as_text is True or name.casefold() in (as_text or ())]
    typed = _with_numbers(table.drop(spelled), separator)
    table = table.with_columns(*typed, *(_as_text(table[name]) for name in spelled))
    table = table.with_columns(pl.col(pl.String).replace("", None))
    return pl.DataFrame([*table, pl.Series(LINE, numbers, pl.Int64)]) if lines else table


def has_header(table: pl.DataFrame) -> bool:
    """Whether any column of `read_table` has a heading of its own."""
    return not all(name == LINE or re.fullmatch(r"column \d+", name) for name in table.columns)


def without_header(table: pl.DataFrame) -> pl.DataFrame:
    """A table of text and `LINE` whose header proves to be its first row."""
    first = pl.DataFrame(
        [[*table.columns[:-1], table[LINE][0] - 1 if table.height else 1]], table.schema, orient="row"
    )
    return first.vstack(table).rename({name: f"column {n}" for n, name in enumerate(table.columns[:-1], 1)})


def numbers_in(table: pl.DataFrame, heading: str) -> np.ndarray:
    """A column of `read_table` as floats, with NaN for missing values. Any other word is an InputError."""
    column = table[heading]
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.Duration:
        return column.dt.total_nanoseconds().cast(pl.Float64).to_numpy() / 1e9
    texts = column.cast(pl.String).fill_null("")
    if not (plain := texts.cast(pl.Float64, strict=False)).has_nulls():
        return plain.to_numpy()
    values = as_numbers(texts, decimal_mark(texts, 1, ";", Picks(has_option=False))).to_numpy()
    if (garbled := np.flatnonzero(np.isnan(values) & (kinds_of(texts) > MISSING))).size:
        row = int(garbled[0])
        where = f"Line {table[LINE][row]}" if LINE in table.columns else f"Row {row + 1}"
        raise InputError(f"{where} holds {texts[row][:40]!r} under {heading!r}. Write a plain number there.")
    return values


def _from_text(path: Path, headings: set[str], needs_header: bool) -> tuple[pl.DataFrame, np.ndarray, str]:
    with text.opened(path, Picks(has_option=False), headings) as (stream, size):
        require_memory(BYTES_PER_CHARACTER * size, "The fields of this table", "Save a smaller one.")
        head = text.head(stream)
        separator = text.separator_of(head)
        rows = text.split(head + stream.read(), separator)
    if not len(rows.lines):
        if needs_header:
            raise InputError("The table is empty. Give a header, and rows below it.")
        return pl.DataFrame(), rows.lines, separator
    widths = rows.fields.list.len().to_numpy()
    width = int(widths.max())
    fields = text.padded(rows, width).str.normalize("NFC")
    kinds = kinds_of(fields).reshape(-1, width)
    top, headed = _first_row(fields, kinds, headings, needs_header)
    names = fields.slice(top * width, width).to_list() if headed else [""] * width
    body = np.arange(top + headed, _end_of_table(fields, kinds, rows.lines, top))
    if headed and len(body) > 1:
        units = fields.slice(body[0] * width, width).to_list()
        if _are_units(units, kinds[body]):
            pairs = zip(names, (unit.strip("()[]-") for unit in units), strict=True)
            names, body = [f"{name} ({unit})" if unit else name for name, unit in pairs], body[1:]
    labelled = headed and len(body) and (widths[body] == widths[top] + 1).all() and '"' in head
    if labelled and (kinds[body, -1] != BLANK).all() and fields.gather(body * width).is_unique().all():
        names = ["", *names[:-1]]  # R quotes its row labels, and gives them no heading
    last = max((place for place, name in enumerate(names) if name), default=width)
    if (overlong := body[(kinds[body, last + 1 :] != BLANK).any(axis=1)]).size:
        raise InputError(
            f"Line {rows.lines[overlong[0]]} has more fields than the header. "
            "Give each column a heading, and put quotes around any field that holds a separator."
        )
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"More than one column is headed {repeated[0]!r}. Rename or remove the others.")
    used = [place for place, name in enumerate(names) if name or (kinds[body, place] != BLANK).any()]
    table = pl.DataFrame(
        {
            names[place] or f"column {n}": fields.gather(body * width + place)
            for n, place in enumerate(used, 1)
        }
    )
    # Tables that were pasted one below the other repeat their header.
    again = np.full(len(body), headed)
    for name in list(filter(None, names))[:MOST_TITLE_ROWS]:
        again &= (table[name] == name).to_numpy()
    return table.filter(~again), rows.lines[body][~again], separator


def _first_row(
    fields: pl.Series, kinds: np.ndarray, headings: set[str], needs_header: bool
) -> tuple[int, bool]:
    """The first row below the titles, and whether it is a header."""
    width, filled = kinds.shape[1], (kinds != BLANK).sum(axis=1)
    usual = np.quantile(filled[len(filled) // 2 :], 0.5, method="lower")
    below = kinds[len(kinds) // 2 :]
    numeric = (below == NUMBER).sum(axis=0) > (below == WORD).sum(axis=0)
    spans = filled >= usual - (kinds[:, 0] == BLANK)
    ranks = []
    for row in range(min(len(kinds), MOST_TITLE_ROWS)):
        said = [words_in(name) for name in fields.slice(row * width, min(width, MOST_TITLE_ROWS))]
        expected = len(headings & {word for parts in said if all(map(str.isalpha, parts)) for word in parts})
        wordy = 2 * (kinds[row] == WORD).sum() > filled[row]
        # Above a column of numbers a header has a word; a row of names and a number is a row of values.
        over_numbers = (
            not numeric.any()
            or 2 * (kinds[row, numeric] == WORD).sum() > (kinds[row, numeric] != BLANK).sum()
        )
        if (
            wordy
            and (spans[row] or min(expected, filled[row]) > 1)
            and (over_numbers or expected > 1 or needs_header)
        ):
            ranks.append((-min(expected, 2) * (expected > 1 or over_numbers), not spans[row], row))
    if ranks:
        return min(ranks)[-1], True
    if needs_header:
        raise InputError("The table has no header. Add a first row that names the columns.")
    valued = (
        spans
        | ~(kinds == WORD).any(axis=1)
        | ((kinds == WORD) == (kinds[-1] == WORD)).all(axis=1) & (filled > 1)
    )
    return int(valued.argmax()), False


def _end_of_table(fields: pl.Series, kinds: np.ndarray, lines: np.ndarray, top: int) -> int:
    """The first of the closing rows that sum up the table, or remark on it after a blank line."""
    width, end = kinds.shape[1], len(kinds)
    narrow = (kinds[top] != BLANK).sum() == 1
    for row in range(len(kinds) - 1, top + 1, -1):
        first = int((kinds[row] != BLANK).argmax())
        remark = (kinds[row] != BLANK).sum() == 1 and not narrow
        if kinds[row, first] != WORD:
            break
        if words.is_summary(fields[row * width + first]) and (kinds[row] == WORD).sum() == 1:
            end = row
        elif not remark:
            break
        elif lines[row] > lines[row - 1] + 1 or kinds[top + 1, first] == NUMBER:
            end = row
    return end


def _are_units(texts: list[str], kinds: np.ndarray) -> bool:
    """Whether the first row of a body holds no number, and either only dashes or a unit above numbers."""
    above_numbers = [text for text, kind in zip(texts, kinds[1], strict=True) if kind == NUMBER]
    return NUMBER not in kinds[0] and (
        not "".join(texts).strip("-")
        or any(text.startswith(("(", "[")) or text.casefold() in SECONDS_PER_UNIT for text in above_numbers)
    )


def _from_frame(source: Any) -> pl.DataFrame:
    import narwhals

    if isinstance(source, pl.DataFrame | pl.LazyFrame | Mapping):
        try:
            return (
                pl.LazyFrame(source, strict=False).collect()
                if isinstance(source, Mapping)
                else source.lazy().collect()
            )
        except pl.exceptions.ShapeError as error:
            raise InputError(
                "The table's columns differ in length. Give each a value for every row."
            ) from error
    frame = narwhals.from_native(source, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise InputError(f"Give a table as a path or a data frame, not as {type(source).__name__}.")
    index: Any = narwhals.maybe_get_index(frame)
    if index is not None and index.name not in frame.columns and (index.name or index.dtype.kind == "O"):
        frame = narwhals.from_native(source.reset_index(), eager_only=True)
    # By way of lists, since Polars needs PyArrow to take text from pandas.
    columns = {}
    for column in frame.iter_columns():
        values = zip(column.to_list(), column.is_null().to_list(), strict=True)
        columns[str(column.name)] = pl.Series(
            [None if null else value for value, null in values], strict=False
        )
    return pl.DataFrame(columns)


def _with_numbers(table: pl.DataFrame, separator: str) -> list[pl.Series]:
    """As numbers, the columns of text that hold nothing else. One decimal mark serves them all."""
    texts = [column.fill_null("") for column in table if column.dtype == pl.String]
    texts = [column for column in texts if kinds_of(column).max(initial=BLANK) == NUMBER]
    if not texts:
        return []
    by_row = pl.concat(texts).gather(np.arange(len(texts) * table.height).reshape(len(texts), -1).T.ravel())
    decimal = decimal_mark(by_row, len(texts), separator, Picks(has_option=False))
    typed = []
    for column in texts:
        whole, values = column.str.to_integer(strict=False), as_numbers(column, decimal)
        if not (values.is_null().to_numpy() & (kinds_of(column) == NUMBER)).any():
            typed.append(whole if whole.count() == values.count() else values.fill_nan(None))
    return typed


def _as_text(column: pl.Series) -> pl.Series:
    texts = column.cast(pl.String)
    return texts.str.strip_suffix(".0") if column.dtype.is_float() else texts
