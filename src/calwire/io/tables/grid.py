"""A table's names, numbers and words, whichever kind of file held them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

VALUES_PER_MOVE = 1_000_000


@dataclass
class Grid:
    """`values` is NaN in the columns that `texts` holds, and `exact` repeats some in double precision.

    `names` are all blank if there is no header. `filled` is False for columns with nothing below the header.
    `remarks` stand between a name and its values. `lines` and `blank_lines` are the file's line numbers.
    """

    values: np.ndarray
    names: list[str]
    remarks: list[str]
    lines: np.ndarray
    filled: np.ndarray
    texts: dict[int, pl.Series] = field(default_factory=dict)
    exact: dict[int, np.ndarray] = field(default_factory=dict)
    decimal: str | None = None
    first_line: str = ""
    blank_lines: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @property
    def has_header(self) -> bool:
        return any(self.names)

    @property
    def columns(self) -> list[int]:
        """The columns that are not wholly blank."""
        return [column for column, name in enumerate(self.names) if name or self.filled[column]]

    @property
    def numeric(self) -> list[int]:
        return [column for column in self.columns if column not in self.texts]

    def title(self, column: int) -> str:
        return self.names[column] or self.remarks[column] or f"column {column + 1}"

    def numbers(self, column: int) -> np.ndarray:
        return self.exact[column] if column in self.exact else self.values[:, column].astype(float)

    def labels(self, column: int) -> pl.Series:
        """A column as text, whether it holds words or numbers."""
        if column in self.texts:
            return self.texts[column]
        return pl.Series(self.numbers(column)).cast(pl.String).str.strip_suffix(".0").replace("NaN", "")

    def rows(self, kept: np.ndarray) -> Grid:
        """The rows that a mask keeps."""
        return replace(
            self,
            values=self.values[kept],
            lines=self.lines[kept],
            texts={column: texts.filter(kept) for column, texts in self.texts.items()},
            exact={column: values[kept] for column, values in self.exact.items()},
            blank_lines=self.blank_lines[:0],
        )

    def without(self, column: int) -> Grid:
        """The same table with one column blank."""
        names = [name * (place != column) for place, name in enumerate(self.names)]
        return replace(self, names=names, filled=self.filled & (np.arange(len(names)) != column))

    def only(self, columns: list[int]) -> np.ndarray:
        """These columns, moved together within the grid's own memory. That spoils `values`."""
        rows, width = self.values.shape
        if len(columns) == width or not self.values.flags.c_contiguous:
            return self.values if len(columns) == width else self.values[:, columns]
        kept = self.values.reshape(-1)[: rows * len(columns)].reshape(rows, len(columns))
        step = VALUES_PER_MOVE // width + 1
        for start in range(0, rows, step):
            kept[start : start + step] = self.values[start : start + step].take(columns, axis=1)
        return kept


def empty_grid() -> Grid:
    return Grid(np.empty((0, 0)), [], [], np.empty(0, int), np.empty(0, bool))
