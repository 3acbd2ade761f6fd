"""From a table to traces, with their names, times and positions."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from calwire.core.clock import in_seconds, taken_as_seconds, unit_unknown
from calwire.core.headings import listed
from calwire.errors import InputError
from calwire.io.formats import challenge
from calwire.io.matrix import judged_orientation
from calwire.io.stored import Choices, Stored
from calwire.io.tables import imagej, parts, rows, shapes
from calwire.io.tables.cells import cell_columns, distinct, is_no_cell
from calwire.io.tables.frames import numbers_in, read_table
from calwire.io.tables.grid import Grid
from calwire.io.tables.parsing import read_grid
from calwire.io.tables.picks import Picks
from calwire.io.tables.places import coordinate_headings, places_of
from calwire.io.tables.timing import TimeColumns, find_timing

NEEDS = "It needs a row for each frame and a column for each cell."
MOST_COLUMNS_OF_EVENTS = 12  # a list of events has a few columns that describe each


def read(path: Path, choices: Choices) -> Stored:
    """The traces in a table of any shape, as frames by cells."""
    picks = Picks(choices.series)
    grid = read_grid(path, picks)
    if not grid.values.size or not grid.numeric:
        raise InputError(f"The file is empty, or holds no table of numbers. {NEEDS}")
    timing = find_timing(grid, grid.columns)
    bare = not grid.has_header and timing.order is None
    rate, rate_source = challenge.stated_rate(path, grid.first_line, bare)
    in_rows, stored = choices.cells_in_rows, None
    if not in_rows:
        if timing.seconds is None and len(grid.columns) <= MOST_COLUMNS_OF_EVENTS:
            rows.refuse_untimed_events(grid)
        if (group := parts.one_group_of_rows(grid, timing, picks)) is not grid:
            grid, timing = group, find_timing(group, group.columns)
        stored = _from_long(grid, timing, picks)
    if stored is None:
        if in_rows is None:
            in_rows = False if rate and bare else _has_cells_in_rows(grid, timing, picks)
        if in_rows:
            grid = shapes.transposed(grid, picks)
            timing = find_timing(grid, grid.columns)
        if (columns := parts.one_timed_block(grid, timing, picks)) != grid.columns:
            timing = find_timing(grid, columns)
        stored = _from_wide(
            grid, [column for column in columns if column not in timing.columns], timing, picks
        )
    picks.refuse_unused()
    if stored.positions is None and stored.names:
        stored = replace(stored, positions=_inscopix_positions(path, stored.names, picks))
    if rate:
        stored = replace(stored, rate=rate, rate_source=rate_source)
    return replace(
        stored, notes=tuple(dict.fromkeys([*timing.notes, *picks.notes])), guesses=tuple(picks.guesses)
    )


def _has_cells_in_rows(grid: Grid, timing: TimeColumns, picks: Picks) -> bool:
    in_rows = shapes.has_cells_in_rows(grid, timing)
    if in_rows is None:
        in_rows, note, sure = judged_orientation(grid.values)
        (picks.notes if sure else picks.guesses).append(note)
    elif in_rows:
        picks.notes.append("The table's labels show that cells are in rows.")
    return in_rows


def _from_wide(grid: Grid, columns: list[int], timing: TimeColumns, picks: Picks) -> Stored:
    if timing.order is not None and len(columns) <= MOST_COLUMNS_OF_EVENTS:
        rows.refuse_events(timing.order)
    numbers = timing.frame_numbers
    if numbers is not None and timing.counts_frames and np.mean(np.diff(numbers) == 0) > 0.3:
        raise InputError(
            "Several rows have the same frame number. If each row is for one cell, head the column of their "
            "names 'cell'. If the rows are for several channels, head that column 'channel'."
        )
    positions = None
    if measures := imagej.measures(grid):
        names = list(grid.names)
        for column, (_, roi) in measures.items():
            names[column] = roi
        means = [column for column, (measure, _) in measures.items() if measure == "Mean"]
        cells = cell_columns(replace(grid, names=names), means, picks)
        positions = imagej.wide_positions(grid, measures, list(cells.values()))
        others = [measures[c][0] if c in measures else grid.title(c) for c in columns if c not in means]
        left_out = f", and left out {listed(list(dict.fromkeys(others)))}" if others else ""
        picks.notes.append(f"Took ImageJ's Mean columns as the traces{left_out}.")
    else:
        cells = cell_columns(grid, columns, picks)
    if not cells:
        raise InputError(" ".join(["The table holds no cell.", *timing.notes, *picks.notes, NEEDS]))
    traces = grid.only(list(cells))
    frames = len(traces)
    if timing.order is not None:
        frames = int(np.flatnonzero(np.isfinite(timing.order))[-1]) + 1
        if np.isfinite(traces[frames:]).any():
            picks.notes.append(f"Left out the last {len(traces) - frames} row(s), which have no time.")
    if totals := rows.closing_totals(traces[:frames], grid.lines[:frames]):
        picks.notes.append(f"Left out the last {totals} row(s), which sum up the rows above them.")
    traces = traces[: frames - totals]
    rows.refuse_other_than_frames(traces)
    if timing.order is None and len(spaced := rows.with_blank_frames(traces, grid)) > len(traces):
        picks.guesses.append(
            f"Took {len(spaced) - len(traces)} blank row(s) among the values as lost frames."
        )
        traces = spaced
    return _stored(traces, list(cells.values()), positions, timing, slice(frames - totals), picks)


def _from_long(grid: Grid, timing: TimeColumns, picks: Picks) -> Stored | None:
    key = shapes.cell_key(grid, timing)
    if (counter := imagej.slice_column(grid)) is not None:
        timing.order = timing.frame_numbers = grid.numbers(counter)
        timing.notes = [f"Took {grid.names[counter]!r} as the frames' numbers."]
        if key is None and len(set(np.unique(timing.order, return_counts=True)[1])) > 1:
            raise InputError("The slices hold different numbers of ROIs. Measure every ROI in every slice.")
        turns = pl.Series(shapes.occurrences(grid.labels(counter)) + 1).cast(pl.String)
        labels, value = turns if key is None else grid.labels(key), grid.names.index("Mean")
    elif key is not None:
        if timing.order is not None:
            rows.refuse_events(timing.order, grid.labels(key).rank("dense").to_numpy())
        labels, value = grid.labels(key), shapes.value_column(grid, [key, *timing.columns], picks)
    else:
        return None
    traces, names, frames = shapes.pivoted(grid, labels, value, timing)
    picks.notes.append(f"Read a long table, with the values in {grid.title(value)!r}.")
    kept = [cell for cell, name in enumerate(names) if not is_no_cell(name)]
    if len(kept) < len(names):
        picks.notes.append(f"Left out what is no cell: {listed(list(filter(is_no_cell, names)))}.")
        traces, names = traces[:, kept], [names[cell] for cell in kept]
    positions = None
    if axes := [grid.names.index(heading) for heading in coordinate_headings(grid.names)]:
        positions = grid.values[labels.arg_unique().to_numpy()[kept]][:, axes].astype(float)
    return _stored(traces, names, positions, timing, frames, picks)


def _stored(
    traces: np.ndarray,
    names: list[str],
    positions: np.ndarray | None,
    timing: TimeColumns,
    frames: slice | np.ndarray,
    picks: Picks,
) -> Stored:
    if positions is not None and not np.isfinite(positions).all():
        positions = None
    if positions is not None:
        picks.notes.append("Positions from the table's x and y columns.")
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.flatnonzero(np.isnan(traces @ np.ones(traces.shape[1], traces.dtype)))
    if gaps.size:
        picks.notes.append(f"Values are missing in {gaps.size} frame(s), first in frame {gaps[0] + 1}.")
    no_rate = unit_unknown(repr(timing.unitless)) if timing.unitless else Stored.no_rate
    if timing.unitless and timing.seconds is not None:
        if in_seconds(timing.seconds[frames], traces):
            picks.guesses.append(taken_as_seconds(repr(timing.unitless)))
        else:
            timing.seconds, timing.frame_numbers = None, timing.seconds
    return Stored(
        traces,
        cells_in_rows=False,
        no_rate=no_rate,
        times=None if timing.seconds is None else timing.seconds[frames],
        frame_numbers=None if timing.frame_numbers is None else timing.frame_numbers[frames],
        positions=positions,
        names=distinct(names, picks),
    )


def _inscopix_positions(path: Path, names: list[str], picks: Picks) -> np.ndarray | None:
    """The centroids in the props file that Inscopix exports beside its traces."""
    props = path.with_name(Path(path.name.removesuffix(".gz")).stem + "-props.csv")
    if not props.is_file():
        return None
    try:
        table = read_table(props, as_text=["name"], lines=True)
        axes = coordinate_headings(table.columns)
        places = (
            places_of(names, table["Name"].fill_null("").to_list()) if "Name" in table.columns else [None]
        )
        if not axes or None in places:
            picks.notes.append(f"{props.name} does not give a position for every cell, so none was taken.")
            return None
        picks.notes.append(f"Positions from {props.name}.")
        return np.column_stack([numbers_in(table, axis) for axis in axes])[np.array(places)]
    except InputError as error:
        raise InputError(f"In {props.name}: {error}") from error
