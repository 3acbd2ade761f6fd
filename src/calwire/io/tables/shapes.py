"""Turn tables with cells in rows, and long tables, into ones with a column for each cell."""

from __future__ import annotations

import numpy as np
import polars as pl

from calwire._runtime.memory import require_memory
from calwire.core.clock import is_clock, rising_columns
from calwire.core.headings import TRIAL, listed, words_in
from calwire.errors import InputError
from calwire.io.tables import words
from calwire.io.tables.cells import is_no_cell
from calwire.io.tables.grid import Grid
from calwire.io.tables.picks import Picks
from calwire.io.tables.places import counts_rows
from calwire.io.tables.rows import NO_TRACES
from calwire.io.tables.spelling import as_numbers
from calwire.io.tables.text import SMALLER
from calwire.io.tables.timing import CLOCK, TimeColumns

ABOUT_A_CELL = words.CELL | {"x", "y", "z", "area", "status"}
KEYS = frozenset({"variable", "electrode", "cluster"})


def has_cells_in_rows(grid: Grid, timing: TimeColumns) -> bool | None:
    """What the table's labels show, or None if they show nothing."""
    rows, columns = len(grid.values), grid.columns
    corner = grid.names[columns[0]]
    labelled = columns[0] in grid.texts and columns[0] not in timing.columns
    header = pl.Series([grid.names[column] for column in columns[1:]], dtype=pl.String)
    # A header of numbers may number the cells or the frames; one of fractions gives times.
    numbers = as_numbers(header, grid.decimal).to_numpy()
    if is_clock(numbers) and np.nansum(numbers % 1) and not timing.columns:
        return True
    if any(grid.names[column] for column in timing.columns) and not words.is_named(corner, words.CELL):
        # "time" over 1, 2, 3 may label the row of times beside it, above cells that are only numbered.
        return None if is_clock(numbers) and counts_rows(grid.numbers(columns[0])) else False
    if labelled and grid.texts[columns[0]].n_unique() == rows:
        return True if rows < len(columns) or words.is_named(corner, words.CELL) else None
    if words.is_named(corner, words.CELL) and corner.lower() != "id":
        return True
    if grid.has_header and np.isnan(numbers).all():
        frames = sum(bool(set(words_in(name)) & {"t", *words.FRAME, *words.TIME}) for name in header)
        return frames > len(header) / 2 and rows < len(columns)
    return False if timing.seconds is not None else None


def transposed(grid: Grid, picks: Picks) -> Grid:
    """The header becomes the first column, and the column of names becomes the header."""
    columns, rows = grid.columns, len(grid.values)
    first = columns[0]
    numbered = rows > 2 and counts_rows(grid.numbers(first))
    about = [c for c in columns if c in grid.texts or words.is_named(grid.names[c], ABOUT_A_CELL)]
    corner_labels = grid.has_header and not any(map(str.isdigit, grid.names[first]))
    if first not in about and (numbered or corner_labels):
        about.insert(0, first)
    about += [c for c in columns if c not in about and words.is_summary(grid.names[c])]
    naming = next((c for c in about if c in grid.texts and grid.texts[c].n_unique() == rows), None)
    if naming is None and first in about:
        naming = first
    if others := [grid.title(column) for column in about if column != naming]:
        picks.notes.append(f"Left out what is no frame: {listed(others)}.")
    frames = [column for column in columns if column not in about]
    if frames and not grid.has_header:  # a blank column among them is a lost frame
        frames = [column for column in range(frames[0], frames[-1] + 1) if column not in about]
    names = [""] * rows if naming is None else grid.labels(naming).to_list()
    header = pl.Series([grid.names[column] for column in frames], dtype=pl.String)
    axis = as_numbers(header, grid.decimal).to_numpy()
    values = np.empty((len(frames), 1 + rows), grid.values.dtype)
    values[:, 0], values[:, 1:] = axis, grid.only(frames).T
    clock = {0: header} if header.str.contains(CLOCK).any() else {}
    has_axis = bool(clock or np.isfinite(axis).any())
    corner = grid.names[first] if first in about and not words.is_named(grid.names[first], words.CELL) else ""
    title = (corner or ("time" if np.nansum(axis % 1) else "frame")) if has_axis else ""
    exact = {int(column): values[:, column].astype(float) for column in rising_columns(values)} | {0: axis}
    filled = np.append(has_axis, np.ones(rows, bool))
    return Grid(values, [title, *names], [""] * (1 + rows), np.ones(len(frames), int), filled, clock, exact)


def cell_key(grid: Grid, timing: TimeColumns) -> int | None:
    """In a long table, the column that says which cell each row belongs to."""
    rest = [column for column in grid.columns if column not in timing.columns]
    keys = [column for column in rest if words.is_named(grid.names[column], words.CELL | KEYS)]
    keys = [key for key in keys if key in grid.texts or not np.nansum(grid.numbers(key) % 1)]
    keys = [key for key in keys if grid.names.count(grid.names[key]) == 1]
    if not keys and len(rest) == 2 and timing.order is not None:
        repeats = 2 * len(np.unique(timing.order)) <= len(timing.order)
        keys = [column for column in rest if column in grid.texts or repeats][:1]
    if not keys and timing.order is not None and len(rest) <= words.MOST_COLUMNS_OF_LONG:
        keys = _unnamed_keys(grid, rest, timing.order)
    return next((key for key in keys if 1 < grid.labels(key).n_unique() <= len(grid.values) / 2), None)


def _unnamed_keys(grid: Grid, columns: list[int], times: np.ndarray) -> list[int]:
    """The columns in which each label has every time once, unless they divide numbered cells into trials."""
    repeats = len(times) // len(np.unique(times))
    if repeats < 2 or len({words.pattern(grid.names[column]) for column in columns}) < len(columns):
        return []
    return [
        column
        for column in columns
        if not is_no_cell(grid.names[column])
        and not TRIAL & set(words_in(grid.names[column]))
        and (labels := grid.labels(column)).n_unique() == repeats
        and pl.DataFrame({"label": labels, "time": times}).is_unique().all()
    ]


def value_column(grid: Grid, taken: list[int], picks: Picks) -> int:
    """In a long table, the column of fluorescence."""
    options = {
        grid.title(column): column
        for column in grid.numeric
        if column not in taken
        and not words.is_named(grid.names[column], ABOUT_A_CELL)
        and (words.is_summary(grid.names[column]) or not is_no_cell(grid.names[column]))
    }
    if not options:
        raise InputError("This long table has no column of values. It needs cell, time and value.")
    return options[picks.one_of(list(options), "series")]


def occurrences(labels: pl.Series) -> np.ndarray:
    """For each entry, how many before it are the same."""
    return labels.to_frame("label").select(pl.int_range(pl.len()).over("label")).to_series().to_numpy()


def pivoted(
    grid: Grid, labels: pl.Series, value: int, timing: TimeColumns
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Traces, names, and for each frame one of the table's rows that belongs to it."""
    names = labels.unique(maintain_order=True)
    cell = labels.cast(pl.Enum(names)).to_physical().to_numpy()
    order = timing.order
    if order is None or len(np.unique(order)) == len(order):
        order, timing.seconds, timing.frame_numbers = _unshared(labels), None, None
    if (unplaced := np.flatnonzero(np.isnan(order) | (labels == "").to_numpy())).size:
        raise InputError(f"Line {grid.lines[unplaced[0]]} lacks its cell or its time. Fill it in.")
    _, rows, frame = np.unique(order, return_index=True, return_inverse=True)
    require_memory(12 * len(rows) * len(names), "The traces", SMALLER)
    first = pl.Series(frame * len(names) + cell).is_first_distinct()
    if not first.all():
        row = first.arg_min() or 0
        raise InputError(
            f"Line {grid.lines[row]} gives cell {labels[row]!r} a second value for the same time. "
            "Save each recording, trial or series in a file of its own."
        )
    traces = np.full((len(rows), len(names)), np.nan)
    traces[frame, cell] = grid.numbers(value)
    return traces, names.to_list(), rows


def _unshared(labels: pl.Series) -> np.ndarray:
    """Frames by the order of each cell's rows, where no time is shared between cells."""
    if labels.value_counts(name="rows")["rows"].n_unique() > 1:
        raise InputError(
            "The cells of this long table have different numbers of rows and share no times. "
            f"If they are traces, add a column of frame numbers. If they are spikes or events, {NO_TRACES}"
        )
    return occurrences(labels).astype(float)
