"""Text files that hold a rectangle of numbers and nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.progress import track

BLOCK_BYTES = 4_000_000  # small enough to stay in cache while it is split and parsed
PADDING = ",; \t\r\n"  # spreadsheets pad rows, and fill empty ones, with separators
SEPARATORS = ";\t,"  # the comma comes last because it may be a decimal mark
COMMENT_STARTS = ("#", "# ")  # without the space it may be a spreadsheet's error, such as #N/A
GROUPED_THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"


def read_numbers(path: Path, dtype: type[pl.DataType] = pl.Float64) -> np.ndarray:
    """The numbers as (rows, columns). Blank lines and lines that start with "# " are skipped."""
    blocks = []
    separator, columns = "", 0
    for line_numbers, rows in _blocks_of_rows(path):
        if not separator:
            separator = next((mark for mark in SEPARATORS if mark in rows[0]), " ")
        fields = _split(rows, separator)
        if not columns:
            columns = len(fields[0])
            if rows[0].lstrip('"')[:1].isalpha():
                # A title is named as such, before the rows below it are blamed for their width.
                _parse(fields[:1], dtype, line_numbers)
        _check_widths(fields, columns, line_numbers)
        blocks.append(_parse(fields, dtype, line_numbers))
    return np.concatenate(blocks) if blocks else np.empty((0, 0))


def refuse_row_numbers(table: np.ndarray) -> None:
    """Refuse a first column that counts the rows or gives their times: it is no data."""
    if len(table) < 5 or table.ndim != 2 or table.shape[1] < 2 or not np.isfinite(table[:, 0]).all():
        return
    steps = np.diff(table[:, 0].astype(float))
    # The slack allows for times that were rounded when they were saved.
    if steps.min() > 0 and steps.max() <= 2 * steps.min() and steps.std() < 0.25 * steps.mean():
        raise InputError(
            f"The first column rises in even steps ({table[0, 0]:g}, {table[1, 0]:g}, ...), "
            "so it holds times or row numbers. Remove that column."
        )


def _blocks_of_rows(path: Path) -> Iterator[tuple[list[int], list[str]]]:
    lines_read = 0
    blocks = range(path.stat().st_size // BLOCK_BYTES + 1)
    try:
        with path.open(encoding="utf-8-sig") as file:
            for _ in track(blocks, f"Reading {path.name}"):
                lines = file.readlines(BLOCK_BYTES)
                rows = {
                    number: row
                    for number, line in enumerate(lines, lines_read + 1)
                    if (row := line.rstrip(PADDING).lstrip(" ")) and row[:2] not in COMMENT_STARTS
                }
                lines_read += len(lines)
                if rows:
                    yield list(rows), list(rows.values())
    except UnicodeDecodeError as error:
        raise InputError("This is not UTF-8 text. Save it as plain text or CSV in UTF-8.") from error


def _split(rows: list[str], separator: str) -> pl.Series:
    if separator == " ":
        return pl.Series(rows).str.extract_all(r"\S+")
    return pl.Series(rows).str.split(separator)


def _check_widths(fields: pl.Series, columns: int, line_numbers: list[int]) -> None:
    widths = fields.list.len().to_numpy()
    if (uneven := np.flatnonzero(widths != columns)).size:
        raise InputError(
            f"Line {line_numbers[uneven[0]]} has {widths[uneven[0]]} values where the first row has "
            f"{columns}. The file is ragged or cut short; every row needs the same number of values."
        )


def _parse(fields: pl.Series, dtype: type[pl.DataType], line_numbers: list[int]) -> np.ndarray:
    texts = fields.explode().str.strip_chars()
    values = texts.cast(dtype, strict=False)
    if values.has_nulls():
        values = _respelled(texts).cast(dtype, strict=False)
    if values.has_nulls():
        first = int(values.is_null().arg_true()[0])
        row, column = divmod(first, len(fields[0]))
        found = repr(texts[first][:40]) if texts[first] else "nothing"
        raise InputError(
            f"Line {line_numbers[row]}, column {column + 1} holds {found} where a number is needed. "
            'Write plain numbers only, with nan for a missing one, and start any header line with "# ".'
        )
    return values.to_numpy().reshape(len(fields), -1)


def _respelled(texts: pl.Series) -> pl.Series:
    """Quotes, typographic minus signs and decimal commas, as spreadsheets write them."""
    texts = texts.str.strip_chars('" ').str.replace("\N{MINUS SIGN}", "-", literal=True)
    # A comma that may group thousands is left to be refused.
    with_comma = texts.filter(texts.str.contains(",", literal=True))
    if texts.str.contains(".", literal=True).any() or with_comma.str.contains(GROUPED_THOUSANDS).all():
        return texts
    return texts.str.replace(",", ".", literal=True)
