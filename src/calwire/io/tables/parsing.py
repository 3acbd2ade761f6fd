"""Read a file into a Grid: quickly where its lines are regular, and carefully where they are not."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl

from calwire._runtime.memory import require_memory
from calwire.core.headings import listed
from calwire.errors import InputError
from calwire.io.tables import text, words
from calwire.io.tables.grid import Grid, empty_grid
from calwire.io.tables.layout import Layout, find_layout, precision_for
from calwire.io.tables.picks import Picks
from calwire.io.tables.spelling import BLANK, MISSING, NUMBER, WORD, as_numbers, decimal_mark, kinds_of

MOST_REGULAR_COLUMNS = 20_000  # beyond this, Polars spends longer on the columns than on the numbers
MOST_FOOTER_LINES = 30
NEARLY_A_NUMBER = r"^\W{0,2}\d+([.,]\d+)\D*$|^#[A-Z]|^[-+]?\d+$"


def read_grid(path: Path, picks: Picks) -> Grid:
    """The table in a text file, a workbook or a Parquet file."""
    if path.suffix.lower() in text.PARQUET_SUFFIXES:
        return _read_parquet(path)
    with text.opened(path, picks) as (stream, size):
        head = text.head(stream)
        separator = text.separator_of(head)
        rows = text.split(head, separator)
        if not len(rows.lines):
            return empty_grid()
        layout = find_layout(rows)
        body = _Body(layout, separator, picks)
        above = rows.lines[rows.lines < layout.first_line].max(initial=0)
        leading = rows.blank_lines[(rows.blank_lines > above) & (rows.blank_lines < layout.first_line)]
        if layout.header and len(leading) >= text.FEWEST_LOST_ROWS:
            body.blank_lines.append(leading)
        start = "\n".join(head.split("\n")[layout.first_line - 1 :])
        if sample := text.split(start, separator, layout.first_line).fields.len():
            body.learn_decimal_mark(text.padded(text.Rows(rows.fields[-sample:], rows.lines), layout.width))
            require_memory(size / len(start) * sample * layout.width * 4, "The numbers", text.SMALLER)
        for block, last in text.blocks(start, stream, size, f"Reading {path.name}"):
            body.add(body.without_footer(block) if last else block)
    return body.grid(head.partition("\n")[0])


class _Body:
    """Gathers the rows below the header, a block of text at a time."""

    def __init__(self, layout: Layout, separator: str, picks: Picks) -> None:
        self.layout, self.separator, self.dtype, self.picks = layout, separator, layout.dtype, picks
        self.numeric = np.ones(layout.width, bool)
        self.numeric[layout.word_columns] = False
        self.decimal: str | None = None
        self.next_line = layout.first_line
        # A buffer that grows in place needs half the memory of blocks joined at the end.
        self.buffer = bytearray()
        self.filled = np.zeros(layout.width, bool)
        self.lines = [np.empty(0, np.int64)]
        self.blank_lines = [np.empty(0, np.int64)]
        self.exact = {column: [np.empty(0)] for column in layout.exact_columns if self.numeric[column]}
        self.texts = {column: [pl.Series(dtype=pl.String)] for column in layout.word_columns}

    def learn_decimal_mark(self, fields: pl.Series) -> None:
        if self.decimal is None and self.numeric.any():
            numbers = fields.filter(np.resize(self.numeric, len(fields)))
            self.decimal = decimal_mark(numbers, int(self.numeric.sum()), self.separator, self.picks)

    def without_footer(self, block: str) -> str:
        """Cut off the closing rows that summarise the table or remark on it."""
        end, labels = len(block), []
        for _ in range(MOST_FOOTER_LINES):
            start = block.rfind("\n", 0, max(end - 1, 0)) + 1
            rows = text.split(block[start:end], self.separator)
            if len(rows.lines):
                if (label := self._footer_label(rows)) is None:
                    break
                labels.append(label)
            end = start
        if labels:
            self.picks.notes.append(f"Left out the rows below the table: {listed(labels[::-1])}.")
        return block[:end]

    def _footer_label(self, rows: text.Rows) -> str | None:
        fields = text.padded(rows, self.layout.width)
        kinds = kinds_of(fields)
        if not (kinds == WORD).any():
            return None
        first = int((kinds == WORD).argmax())
        label: str = fields[first]
        if words.is_summary(label) and (self.numeric[first] or first == (kinds != BLANK).argmax()):
            return label
        leads = first == (kinds != BLANK).argmax() and any(map(str.isalpha, label))
        if self.numeric[first]:
            return label if leads and 2 * (kinds == NUMBER).sum() < self.numeric.sum() else None
        return label if (kinds != BLANK).sum() == 1 < self.layout.needed else None

    def add(self, block: str) -> None:
        if block and not self._add_regular(block):
            self._add_carefully(block)

    def _add_regular(self, block: str) -> bool:
        """The fast way, for a block in which every line is a full row of plain numbers."""
        width, quoted = self.layout.width, '"' in block
        unexpected = "#" + ("" if self.decimal == "." else ".")
        if width > MOST_REGULAR_COLUMNS or any(mark in block for mark in unexpected):
            return False
        single = pl.Float32 if self.dtype is np.float32 else pl.Float64
        types = [
            pl.String if c in self.texts else pl.Float64 if c in self.exact else single for c in range(width)
        ]
        try:
            table = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self.separator,
                schema={str(column): kind for column, kind in enumerate(types)},
                quote_char='"' if quoted else None,
                decimal_comma=self.decimal == ",",
            )
        except pl.exceptions.PolarsError:
            return False
        blanks: np.ndarray = np.array(table.null_count().row(0))
        if (quoted or blanks.any()) and block.count(self.separator) != len(table) * (width - 1):
            return False
        filled = np.asarray(blanks < len(table))
        if blanks[self.numeric].all() or (self.separator == " " and blanks.any()):
            return False
        for column, parts in self.texts.items():
            parts.append(table[str(column)].fill_null("").str.strip_chars().str.strip_chars('"'))
        for column, exact in self.exact.items():
            exact.append(table[str(column)].to_numpy().copy())
        table = table.with_columns(
            *(pl.lit(None, single).alias(str(column)) for column in self.texts),
            *(pl.col(str(column)).cast(single) for column in self.exact),
        )
        self._store(table.to_numpy(order="c"), np.arange(len(table)) + self.next_line, filled)
        self.next_line += len(table)
        return True

    def _add_carefully(self, block: str) -> None:
        """The way that takes more spellings and names the line of a fault."""
        rows, width = text.split(block, self.separator, self.next_line), self.layout.width
        self.next_line += block.count("\n")
        self.blank_lines.append(rows.blank_lines)
        if not len(rows.lines):
            return
        fields = text.padded(rows, width)
        if (marks := self._event_marks(rows, fields)).any():
            rows = text.Rows(rows.fields.filter(~marks), rows.lines[~marks])
            fields = fields.filter(np.repeat(~marks, width))
        self._refuse_ragged(rows)
        self.learn_decimal_mark(fields)
        numbers = as_numbers(fields, self.decimal)
        doubtful = np.flatnonzero(numbers.is_null().to_numpy() & np.resize(self.numeric, len(fields)))
        garbled = doubtful[kinds_of(fields.gather(doubtful)) > MISSING]
        if garbled.size:
            row, column = divmod(int(garbled[0]), width)
            self._refuse_second_table(rows, row)
            raise not_a_number(rows.lines[row], column, fields[int(garbled[0])])
        values = numbers.to_numpy().reshape(-1, width)
        for column, parts in self.texts.items():
            parts.append(fields.gather_every(width, column))
        for column, exact in self.exact.items():
            exact.append(values[:, column].copy())
        self._store(values, rows.lines, (fields != "").to_numpy().reshape(-1, width).max(axis=0))

    def _event_marks(self, rows: text.Rows, fields: pl.Series) -> np.ndarray:
        """Which rows hold just a time and a remark such as "drug on", as MetaFluor puts between frames."""
        width = self.layout.width
        if self.numeric.sum() < 4 or not self.numeric[:2].all():
            return np.zeros(len(rows.lines), bool)
        times, remarks = fields.gather_every(width), fields.gather_every(width, 1)
        marks = (
            (kinds_of(times) == NUMBER)
            & (kinds_of(remarks) == WORD)
            & remarks.str.contains(r"^[^#]*\p{L}").to_numpy()
        )
        if marks.any():
            marks &= (fields != "").to_numpy().reshape(-1, width).sum(axis=1) == 2
        if marks.any():
            said = (times + ": " + remarks).filter(marks).to_list()
            self.picks.notes.append(f"Left out the rows that only mark an event: {listed(said)}.")
        return marks

    def _refuse_second_table(self, rows: text.Rows, row: int) -> None:
        texts = rows.fields[row].str.strip_chars()
        if 2 * texts.str.contains(r"^\p{L}").filter(kinds_of(texts) == WORD).sum() > (texts != "").sum():
            raise InputError(
                f"Line {rows.lines[row]} holds a title or header, {listed(list(filter(None, texts)))}, "
                "among the numbers. If another recording starts there, save each in a file or sheet of its "
                "own. Otherwise delete the line."
            )

    def _refuse_ragged(self, rows: text.Rows) -> None:
        widths = rows.fields.list.len().to_numpy()
        beyond = rows.fields.list.slice(self.layout.width).list.join("").str.strip_chars() != ""
        if (uneven := np.flatnonzero((widths < self.layout.needed) | beyond.to_numpy())).size:
            self._refuse_second_table(rows, int(uneven[0]))
            raise InputError(
                f"Line {rows.lines[uneven[0]]} has {widths[uneven[0]]} values where the table has "
                f"{self.layout.needed}. The file is ragged or cut short; every row needs the same number "
                "of values. If it holds several recordings, save each in a file of its own."
            )

    def _store(self, values: np.ndarray, lines: np.ndarray, filled: np.ndarray) -> None:
        self.buffer += np.ascontiguousarray(values, self.dtype).data
        self.lines.append(lines)
        self.filled |= filled

    def grid(self, first_line: str) -> Grid:
        return Grid(
            np.frombuffer(self.buffer, self.dtype).reshape(-1, self.layout.width),
            self.layout.header or [""] * self.layout.width,
            self.layout.remarks,
            np.concatenate(self.lines),
            self.filled,
            {column: pl.concat(parts) for column, parts in self.texts.items()},
            {column: np.concatenate(parts) for column, parts in self.exact.items()},
            self.decimal,
            first_line,
            np.concatenate(self.blank_lines),
        )


def not_a_number(line: int, column: int, found: str, needed: str = "a number") -> InputError:
    return InputError(
        f"Line {line}, column {column + 1} holds {found[:40]!r} where {needed} is needed. "
        "Correct it, or write nan for a missing value."
    )


def refuse_words(grid: Grid, column: int, *, always: bool) -> None:
    """A column of spoilt numbers must not vanish as a column of labels."""
    texts = grid.texts[column]
    if always or 2 * texts.str.contains(NEARLY_A_NUMBER).sum() > len(texts):
        row = texts.cast(float, strict=False).is_null().arg_max() or 0
        raise not_a_number(grid.lines[row], column, texts[row])


def _read_parquet(path: Path) -> Grid:
    table = text.read_parquet(path)
    rows = table.height
    names = ["" if name.startswith("__index_level_") else name for name in table.columns]
    remarks, texts, exact = [""] * len(names), {}, {}
    dtype = precision_for(table.head(100).select(pl.selectors.numeric()).to_numpy())
    values: np.ndarray = np.empty((len(names), rows), dtype)
    for column, series in enumerate(table):
        if series.dtype == pl.Duration:
            series, remarks[column] = series.dt.total_microseconds(), "us"
        elif not series.dtype.is_numeric():
            texts[column] = series.cast(pl.String).fill_null("")
            series = as_numbers(texts[column], ".")
            if (kinds_of(texts[column]) != WORD).all() and not series.has_nulls():
                del texts[column]
        values[column] = numbers = series.cast(pl.Float64).to_numpy()
        if len(names) <= 8 or (rows and (numbers[1:] > numbers[:-1]).mean() > 0.9):
            exact[column] = numbers
    return Grid(values.T, names, remarks, np.arange(rows) + 1, np.ones(len(names), bool), texts, exact)
