"""Text files that hold a rectangle of numbers and nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.progress import track

BLOCK_BYTES = 16_000_000
MOST_REGULAR_COLUMNS = 20_000  # beyond this, Polars spends longer on the columns than on the numbers
PADDING = ",; \t\r\n"  # spreadsheets pad rows, and fill empty ones, with separators
SEPARATORS = ";\t,"  # the comma comes last because it may be a decimal mark
COMMENT_STARTS = ("#", "# ")  # without the space it may be a spreadsheet's error, such as #N/A
GROUPED_THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"


def read_numbers(path: Path, dtype: type[pl.DataType] = pl.Float64) -> np.ndarray:
    """The numbers as (rows, columns). Blank lines and lines that start with "# " are skipped."""
    # A buffer that grows in place needs half the memory of blocks joined at the end.
    buffer = bytearray()
    separator, columns, next_line = "", 0, 1
    for text in _blocks_of_text(path):
        block = _parse_regular(text, separator, columns, dtype) if columns else None
        if block is None:
            rows = _rows_by_line(text, next_line)
            next_line += text.count("\n")
            if not rows:
                continue
            if not columns:
                separator, columns = _layout(rows, dtype)
            block = _parse_rows(rows, separator, columns, dtype)
        else:
            next_line += len(block)
        buffer += block.data
        item_type = block.dtype
    return np.frombuffer(buffer, item_type).reshape(-1, columns) if buffer else np.empty((0, 0))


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


def _blocks_of_text(path: Path) -> Iterator[str]:
    """The file in pieces of whole lines."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for _ in track(range(path.stat().st_size // BLOCK_BYTES + 1), f"Reading {path.name}"):
                yield file.read(BLOCK_BYTES) + file.readline()
    except UnicodeDecodeError as error:
        raise InputError("This is not UTF-8 text. Save it as plain text or CSV in UTF-8.") from error


def _parse_regular(text: str, separator: str, columns: int, dtype: type[pl.DataType]) -> np.ndarray | None:
    """The fast way, for a block in which every line is a full row of plain numbers; otherwise None."""
    if columns > MOST_REGULAR_COLUMNS:
        return None
    schema = dict.fromkeys(map(str, range(columns)), dtype)
    try:
        table = pl.read_csv(
            text.encode(), has_header=False, separator=separator, schema=schema, quote_char=None
        )
    except pl.exceptions.PolarsError:
        return None
    block = table.to_numpy(order="c")
    return None if np.isnan(block).any() and table.null_count().to_numpy().any() else block


def _rows_by_line(text: str, first_line: int) -> dict[int, str]:
    rows = enumerate((line.rstrip(PADDING).lstrip(" ") for line in text.split("\n")), first_line)
    return {number: row for number, row in rows if row and row[:2] not in COMMENT_STARTS}


def _layout(rows: dict[int, str], dtype: type[pl.DataType]) -> tuple[str, int]:
    """The separator and the number of columns, which the first row sets."""
    line, row = next(iter(rows.items()))
    separator = next((mark for mark in SEPARATORS if mark in row), " ")
    fields = _split([row], separator)
    if row.lstrip('"')[:1].isalpha():
        # A title is refused as such, before the rows below it are blamed for their width.
        _numbers(fields, dtype, [line])
    return separator, len(fields[0])


def _parse_rows(rows: dict[int, str], separator: str, columns: int, dtype: type[pl.DataType]) -> np.ndarray:
    """The careful way, which takes more spellings and names the line of a fault."""
    line_numbers = list(rows)
    fields = _split(list(rows.values()), separator)
    widths = fields.list.len().to_numpy()
    if (uneven := np.flatnonzero(widths != columns)).size:
        raise InputError(
            f"Line {line_numbers[uneven[0]]} has {widths[uneven[0]]} values where the first row has "
            f"{columns}. The file is ragged or cut short; every row needs the same number of values."
        )
    return _numbers(fields, dtype, line_numbers)


def _split(rows: list[str], separator: str) -> pl.Series:
    if separator == " ":
        return pl.Series(rows).str.extract_all(r"\S+")
    return pl.Series(rows).str.split(separator)


def _numbers(fields: pl.Series, dtype: type[pl.DataType], line_numbers: list[int]) -> np.ndarray:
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
