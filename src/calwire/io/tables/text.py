"""A file or a workbook's sheet as text, and that text as rows of fields."""

from __future__ import annotations

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from calwire._runtime.memory import require_memory
from calwire._runtime.progress import track
from calwire.errors import InputError
from calwire.io.tables.picks import Picks

TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", ".dat", ".xls")  # ImageJ gives its text the last of these
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SEPARATORS = "\t;,|"  # the comma follows the marks that go with a decimal comma
BLOCK_BYTES = 16_000_000
TAIL_BYTES = 50_000  # the last block is at least this long, so that it holds all of a footer
HEAD_LINES, HEAD_BYTES, FEWEST_HEAD_LINES = 500, 1_000_000, 12
FEWEST_LOST_ROWS = 3  # one or two empty lines only space a table out
SMALLER = "Save fewer cells or frames."


@dataclass(frozen=True)
class Rows:
    """The fields of some lines, without the blank lines and the comments.

    `blank_lines` may be rows that lost their values: they hold separators, or are three or more in a row.
    """

    fields: pl.Series
    lines: np.ndarray
    blank_lines: np.ndarray = field(default_factory=lambda: np.empty(0, int))


@contextmanager
def opened(path: Path, picks: Picks, headings: Collection[str] = ()) -> Iterator[tuple[TextIO, int]]:
    """The text of a table, and about how long it is. `headings` help to find a workbook's sheet."""
    with path.open("rb") as file:
        start = file.read(4)
    if start in WORKBOOK_STARTS:
        text = _sheet_as_text(path, picks, headings)
        yield io.StringIO(text, newline=None), len(text)
        return
    zipped = path.suffix.lower() == ".gz"
    try:
        size = _unzipped_size(path) if zipped else path.stat().st_size
        # A value takes four bytes in memory and rarely fewer than eight in text.
        require_memory(size / 2, "The numbers in this table", SMALLER)
        with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            yield stream, size
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"This gzip file is damaged or cut short ({error}). Copy it again.") from error


def _unzipped_size(path: Path) -> int:
    """Judged from the start of the file, because gzip records sizes only up to 4 GB."""
    with path.open("rb") as file, gzip.open(file) as stream:
        sample = len(stream.read(8_000_000))
        return sample * path.stat().st_size // max(file.tell(), 1)


def read_parquet(path: Path) -> pl.DataFrame:
    """A Parquet file, if it fits in memory and each field holds one value."""
    try:
        scan = pl.scan_parquet(path, glob=False)
        rows, schema = scan.select(pl.len()).collect().item(), scan.collect_schema()
        require_memory(12 * rows * len(schema), "The numbers in this table", SMALLER)
        if nested := [name for name, kind in schema.items() if kind.is_nested()]:
            raise InputError(f"The column {nested[0]!r} holds lists. Save one number in each field.")
        return scan.collect()
    except pl.exceptions.PolarsError as error:
        raise InputError("This Parquet file is damaged or cut short. Save it again.") from error


def _sheet_as_text(path: Path, picks: Picks, headings: Collection[str]) -> str:
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                require_memory(4 * sum(part.file_size for part in archive.infolist()), "The sheets", SMALLER)
        book = fastexcel.read_excel(path)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
        sizes = {name: _flat(sheet).cast(pl.Float64, strict=False).count() for name, sheet in sheets.items()}
        hits = {
            name: len(set(headings) & set(_flat(sheet.head(HEAD_LINES)).str.to_lowercase()))
            for name, sheet in sheets.items()
            if headings
        }
        # Sheets of notes or settings hold none of the expected headings, and next to no numbers.
        tables = [name for name in hits if hits[name] == max(hits.values()) > 0] or [
            name
            for name, sheet in sheets.items()
            if name in picks.wanted or (sheet.height and sizes[name] >= min(100, max(sizes.values()) / 4))
        ]
        if not tables:
            return ""
        name = picks.one_of(tables, "sheet")
        exact = _flat(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars())
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError("This workbook is damaged or locked by a password. Save it again.") from error
    if len(sheets) > 1 and len(tables) == 1:
        picks.notes.append(f"Read the sheet {name!r}; the others hold no such table.")
    # As text, a sheet's numbers come rounded to nine decimals.
    texts = _flat(sheets[name])
    rounded = ((texts.cast(pl.Float64, strict=False) - exact).abs() < 1e-9) & (exact % 1 != 0)
    texts = exact.cast(pl.String).zip_with(rounded.fill_null(False), texts)
    out = io.StringIO()
    csv.writer(out, delimiter="\t").writerows(texts.to_numpy().reshape(sheets[name].width, -1).T.tolist())
    return out.getvalue()


def _flat(sheet: pl.DataFrame) -> pl.Series:
    return pl.concat(sheet.get_columns()) if sheet.width else pl.Series(dtype=pl.String)


def head(stream: TextIO) -> str:
    """Enough of the first lines to find the table in."""
    lines: list[str] = []
    size = 0
    while len(lines) < FEWEST_HEAD_LINES or (len(lines) < HEAD_LINES and size < HEAD_BYTES):
        if not (line := stream.readline()):
            break
        lines.append(line)
        size += len(line)
    text = "".join(lines)
    if "\0" in text:
        raise InputError("This is not UTF-8 text. Save it as plain text or CSV in UTF-8.")
    return text


def blocks(start: str, stream: TextIO, size: int, label: str) -> Iterator[tuple[str, bool]]:
    """The start and the rest of the stream in pieces of whole lines, each with whether it is the last."""
    steps = track(range(size // BLOCK_BYTES + 1), label)
    while start:
        next(steps, None)
        text = "".join([start, stream.read(BLOCK_BYTES), stream.readline()])
        start = stream.read(TAIL_BYTES)
        if len(start) < TAIL_BYTES:
            text, start = text + start, ""
        yield text, not start


def separator_of(text: str) -> str:
    """The mark that most of the last lines hold. A space stands for any run of white space."""
    lines = [line.strip() for line in text.split("\n") if line.strip() and not line.startswith("# ")]
    bare = [re.sub(r'"[^"]*"', "x", line[:2000]) for line in lines[-40:]]
    return next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in bare) > len(bare)), " ")


def split(text: str, separator: str, first_line: int = 1) -> Rows:
    """The fields of each line that is neither blank nor a comment."""
    lines = pl.Series(text.split("\n"))
    numbers = np.arange(len(lines)) + first_line
    # Without the space it may be a spreadsheet's error, such as #N/A.
    filled = lines.str.contains(r'[^\s,;|"]')
    used = filled & ~lines.str.contains(r'^"?#( |$)|^```')
    in_run = ~filled & (
        filled.rle_id().to_frame("run").select(pl.len().over("run")).to_series() >= FEWEST_LOST_ROWS
    )
    blank = numbers[(in_run | (~filled & (lines.str.strip_chars(" ") != ""))).to_numpy()]
    lines, numbers = lines.filter(used), numbers[used.to_numpy()]
    if separator == " ":
        return Rows(lines.str.extract_all(r'"[^"]*"|\S+'), numbers, blank)
    if '"' not in text:
        return Rows(lines.str.split(separator), numbers, blank)
    reader = csv.reader((lines + "\n").to_list(), delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
    except csv.Error as error:
        raise InputError(
            f"Line {numbers[starts[-1]]} opens a quotation that never ends. Close it."
        ) from error
    return Rows(pl.Series(rows, dtype=pl.List(pl.String)), numbers[starts[:-1]], blank)


def padded(rows: Rows, width: int) -> pl.Series:
    """The trimmed fields in one series, `width` for each row."""
    widths = rows.fields.list.len().to_numpy().astype(np.int64)
    flat = rows.fields.explode().str.strip_chars().str.strip_chars('"')
    if (widths == width).all():
        return flat
    columns = np.arange(width)
    places = np.where(columns < widths[:, None], (np.cumsum(widths) - widths)[:, None] + columns, len(flat))
    return flat.append(pl.Series([""])).gather(places.ravel())
