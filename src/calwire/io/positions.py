"""Cell positions: a row of x, y or x, y, z for each cell."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from calwire.errors import InputError
from calwire.io.formats.npy import read_array
from calwire.io.stored import naming
from calwire.io.tables import words
from calwire.io.tables.grid import Grid
from calwire.io.tables.parsing import read_grid, refuse_words
from calwire.io.tables.places import coordinate_columns, counts_rows, places_of


def read_positions(path: Path, cells: int, names: Sequence[str] | None = None) -> np.ndarray:
    """Positions in the recording's order. Where the table names its cells, they are matched to `names`."""
    with naming(path):
        if path.suffix.lower() == ".npy":
            positions = np.atleast_2d(read_array(path))
            _check_count(len(positions), cells)
            if positions.shape[1] > 2 and counts_rows(positions[:, 0]):
                raise InputError("The first column numbers the cells. Remove it, and keep x, y or x, y, z.")
            return positions
        grid = read_grid(path)
        if not grid.values.size:
            _check_count(0, cells)
        axes = coordinate_columns(grid)
        keys = _naming_columns(grid, axes)
        axes = axes or [column for column in grid.numeric if column not in keys]
        if len(axes) not in (2, 3):
            raise InputError(f"The table has {len(axes)} column(s) of numbers. Head the coordinates x and y.")
        rows = _rows_of_cells(grid, keys, names or [str(cell + 1) for cell in range(cells)])
        positions = grid.values[rows][:, axes]
        if (lacking := np.flatnonzero(~np.isfinite(positions).all(axis=1))).size:
            raise InputError(f"Line {grid.lines[rows[lacking[0]]]} lacks a coordinate. Give every cell's.")
        return positions


def _check_count(rows: int, cells: int) -> None:
    if rows != cells:
        raise InputError(
            f"There are positions for {rows} cells and traces for {cells}; give one row for each cell."
        )


def _naming_columns(grid: Grid, axes: list[int]) -> list[int]:
    """The columns that may say which cell a row is for, the likeliest first."""
    keys = [column for column in grid.columns if words.is_named(grid.names[column], words.CELL)]
    for column in grid.texts:
        if column not in keys and grid.texts[column].n_unique() == len(grid.values):
            if not axes:
                refuse_words(grid, column, always=len(grid.numeric) < 2)
            keys.append(column)
    first = grid.columns[0]
    spare = first not in keys + axes and len(grid.numeric) > 2
    if spare and counts_rows(np.sort(grid.numbers(first))):
        keys.append(first)
    return keys


def _rows_of_cells(grid: Grid, keys: list[int], names: Sequence[str]) -> np.ndarray:
    for key in keys:
        labels = grid.labels(key).to_list()
        if None not in (rows := places_of(names, labels)):
            if repeated := [label for label, count in Counter(labels).items() if count > 1]:
                raise InputError(f"More than one row is for the cell {repeated[0]!r}. Keep one.")
            return np.array(rows)
    _check_count(len(grid.values), len(names))
    if not keys:
        return np.arange(len(names))
    labels = grid.labels(keys[0]).to_list()
    own, theirs = _numbers_in(names), _numbers_in(labels)
    # "ROI 3" is "Mean3", and one file may count from 0 where the other counts from 1.
    if own is not None and theirs is not None:
        shifted = counts_rows(np.sort(own)) and counts_rows(np.sort(theirs))
        if shifted or set(own) == set(theirs):
            return np.argsort(theirs)[np.argsort(np.argsort(own))]
    if theirs is not None and counts_rows(np.sort(theirs)):
        return np.argsort(theirs)
    if list(names) == [str(cell + 1) for cell in range(len(names))]:
        return np.arange(len(names))
    absent = [name for name, row in zip(names, places_of(names, labels), strict=True) if row is None]
    raise InputError(f"There is no position for {words.listed(absent)}. Name the cells as the traces do.")


def _numbers_in(names: Sequence[str]) -> np.ndarray | None:
    """The number in each name, if each has one of its own."""
    found = [re.findall(r"\d+", name) for name in names]
    numbers = [float(digits[0]) for digits in found if len(digits) == 1]
    return np.array(numbers) if len(set(numbers)) == len(names) else None
