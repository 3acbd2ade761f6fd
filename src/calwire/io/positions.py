"""Cell positions: a row of x, y or x, y, z for each cell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire.core.headings import listed, words_in
from calwire.errors import InputError
from calwire.io.formats.npy import read_array
from calwire.io.stored import naming
from calwire.io.tables import words
from calwire.io.tables.frames import LINE, has_header, numbers_in, read_table
from calwire.io.tables.places import (
    chosen_headings,
    coordinate_headings,
    counts_rows,
    numbers_in_names,
    places_of,
)

HEADINGS = words.CELL | words.POSITION | {"x", "y", "z", "xm", "ym"}
FEWEST_TO_NUMBER = 5


def read_positions(
    source: Any,
    cells: int,
    names: Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    notes: list[str] | None = None,
) -> np.ndarray:
    """Positions of shape (cells, 2) or (cells, 3), in the recording's order, from a file or a data frame.

    Where the table names its cells, they are matched to `names`. `columns` are the user's choice of x, y
    and z. A sentence on the columns that were used is appended to `notes`.
    """
    path = Path(source) if isinstance(source, str | Path) else None
    with naming(path) if path else nullcontext():
        source = _array(path) if path and path.suffix.lower() == ".npy" else source
        table = read_table(source, HEADINGS, lines=True, header=None)
        if not table.height:
            raise InputError(
                f"There are positions for 0 cells and traces for {cells}; give one row per cell."
            )
        headings = table.columns[:-1]
        axes = chosen_headings(columns, headings) if columns else coordinate_headings(headings)
        keys = _key_columns(table, [heading for heading in headings if heading not in axes], names, axes)
        if not axes:
            axes = _only_numbers(table, [heading for heading in headings if heading not in keys], bool(keys))
        if len(axes) not in (2, 3):
            raise InputError(
                f"It is not clear which columns hold x and y, among {listed(headings)}. "
                'Head them x and y, or give their headings or numbers, as in --position-columns "2,3" '
                "(position_columns= in Python)."
            )
        rows, key = _rows_of_cells(table, keys, cells, names)
        table = table[rows]
        positions = np.column_stack([numbers_in(table, axis) for axis in axes])
        if (lacking := np.flatnonzero(~np.isfinite(positions).all(axis=1))).size:
            raise InputError(f"Line {table[LINE][int(lacking[0])]} lacks a coordinate. Give every cell's.")
    if notes is not None:
        order = f"matched to the cells by {key!r}" if key else "in the order of the traces"
        notes.append(f"Positions from {listed(axes)} of {path.name if path else 'a table'}, {order}.")
    return positions


def _array(path: Path) -> dict[str, np.ndarray]:
    array = np.atleast_2d(read_array(path))
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise InputError(f"This is {array.dtype} of shape {array.shape}; give a row of x, y for each cell.")
    return {f"column {place}": column.astype(float) for place, column in enumerate(array.T, 1)}


def _key_columns(
    table: pl.DataFrame, rest: list[str], names: Sequence[str] | None, axes: list[str]
) -> list[str]:
    """The columns that may say which cell a row is for, the likeliest first."""
    keys = [heading for heading in rest if words.is_named(heading, words.CELL)]
    keys += [heading for heading in rest if heading not in keys and _holds_names(table[heading])]
    numeric = [heading for heading in rest if table[heading].dtype.is_numeric() and heading not in keys]
    own = numbers_in_names(names or ())
    # A column that only counts the rows, as pandas' index does, gives way to one that reorders them.
    numeric.sort(key=lambda heading: bool(axes) and counts_rows(numbers_in(table, heading)))
    for heading in numeric if axes or len(numeric) > 2 else ():
        values = np.sort(numbers_in(table, heading))
        # Among a few cells, another measure could run through the same numbers by chance.
        unexplained = heading == table.columns[0] or not has_header(table) or len(values) >= FEWEST_TO_NUMBER
        unexplained &= not {"rank", "order", "ranking"} & set(words_in(heading))
        if unexplained and (
            counts_rows(values) or (own is not None and np.array_equal(values, np.sort(own)))
        ):
            return [*keys, heading]
    return keys


def _holds_names(column: pl.Series) -> bool:
    distinct = column.dtype == pl.String and column.n_unique() == len(column)
    return distinct and 2 * column.str.replace(",", ".").cast(float, strict=False).count() < len(column)


def _only_numbers(table: pl.DataFrame, rest: list[str], keyed: bool) -> list[str]:
    """The columns of a table that has just the ones needed, or none if they might be something else."""
    if has_header(table):
        rest = [heading for heading in rest if table[heading].dtype.is_numeric()]
        other = any(words.NOT_A_POSITION & set(words_in(heading)) for heading in rest)
        return rest if len(rest) == 2 and not other else []
    if len(rest) == 3 and not keyed:
        first, *others = (numbers_in(table, heading) for heading in rest)
        whole = not (first % 1).any() and len(set(first)) == len(first)
        if whole and ((np.diff(first) > 0).all() or np.nansum(np.mod(others, 1))):
            return []  # the first may number the cells, with gaps
    return rest


def _rows_of_cells(
    table: pl.DataFrame, keys: list[str], cells: int, names: Sequence[str] | None
) -> tuple[np.ndarray, str | None]:
    """Each cell's row, and the column that told it."""
    labels = {key: table[key].cast(pl.String).fill_null("").str.strip_suffix(".0").to_list() for key in keys}
    named = [key for key in keys if words.is_named(key, words.CELL) or not table[key].dtype.is_numeric()]
    for key in named or keys:
        if names and None not in (rows := places_of(names, labels[key])):
            counts = Counter(labels[key])
            if repeated := [labels[key][row] for row in np.array(rows) if counts[labels[key][row]] > 1]:
                raise InputError(f"More than one row is for the cell {repeated[0]!r}. Keep one.")
            return np.array(rows), key
    if table.height != cells:
        raise InputError(
            f"There are positions for {table.height} cells and traces for {cells}; give one row per cell."
        )
    if not keys:
        return np.arange(cells), None
    key = keys[0]
    own, theirs = numbers_in_names(names) if names else np.arange(cells), numbers_in_names(labels[key])
    counting = theirs is not None and counts_rows(np.sort(theirs))
    # "ROI 3" is "Mean3", and one file may count its cells from 0 where the other counts from 1.
    if own is not None and theirs is not None:
        shifted = counting and counts_rows(np.sort(own)) and key in named
        if shifted or set(own) == set(theirs):
            return np.argsort(theirs)[np.argsort(np.argsort(own))], key
    if counting and (key not in named or (table[key].dtype.is_numeric() and _in_order(own))):
        return np.argsort(np.asarray(theirs)), key
    if not names or list(names) == [str(cell + 1) for cell in range(cells)]:
        if _in_order(theirs):
            return np.arange(cells), None
        raise InputError(
            f"The traces do not name their cells, so {key!r} cannot be matched to them. "
            "Name the traces, or remove that column and put the rows in the order of the traces."
        )
    absent = [name for name, row in zip(names, places_of(names, labels[key]), strict=True) if row is None]
    raise InputError(f"There is no position for {listed(absent)}. Name the cells as the traces do.")


def _in_order(numbers: np.ndarray | None) -> bool:
    return numbers is None or bool((np.diff(numbers) > 0).all())
