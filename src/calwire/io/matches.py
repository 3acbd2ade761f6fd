"""Which cells of two recordings are the same: by name, by a table of names, or by CellReg's index map."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial.distance import pdist

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.io.formats import matlab
from calwire.io.formats.npy import read_array
from calwire.io.stored import naming
from calwire.io.tables.frames import has_header, numbers_in, read_table
from calwire.io.tables.places import places_of

HEADINGS = ("before", "after")
INDEX_MAP = "cell_to_index_map"
_REMEDY = "Say which cells are the same with --matches (matches= in Python)."
# Of the distances between matched cells in the two recordings. Rightly matched cells give nearly 1.
_LEAST_CORRELATION = 0.7
_MOST_CELLS_CHECKED = 500


def match_cells(
    before: Recording, after: Recording, matches: Any = None, sessions: Sequence[int] | None = None
) -> tuple[np.ndarray, np.ndarray, str]:
    """The matched cells' indices in each recording, and a sentence on how they were matched.

    The arguments are those of `calwire.changes`.
    """
    file = Path(matches) if isinstance(matches, str | PathLike) else None
    with naming(file) if file else nullcontext():
        if matches is None:
            pairs, how = _by_name(before, after), "by name"
        else:
            table = _read(matches, file)
            if isinstance(table, pl.DataFrame):
                pairs, how = _by_table(table, before, after), "by the table of their names"
            else:
                pairs, how = _by_index_map(table, sessions, before, after), "by their places in the index map"
        if len(pairs) < 2:
            raise InputError(f"Fewer than two cells are matched {how}. {_REMEDY}")
        for recording, cells in zip((before, after), pairs.T, strict=True):
            if (counts := np.bincount(cells)).max() > 1:
                raise InputError(
                    f"The cell {recording.names[counts.argmax()]!r} is matched more than once. Keep one row."
                )
        first, second = pairs[np.argsort(pairs[:, 0])].T
        if not _lie_alike(before, after, first, second):
            raise InputError(
                f"Matched {how}, the cells lie in different places in the two recordings, so they are not "
                f"the same cells. {_REMEDY if matches is None else 'Check the matches and their order.'}"
            )
    note = f"Of {before.cells} cells before and {after.cells} after, {len(pairs)} were matched {how}."
    return first, second, note


def _by_name(before: Recording, after: Recording) -> np.ndarray:
    counted = [each.names == [str(cell + 1) for cell in range(each.cells)] for each in (before, after)]
    if all(counted) and before.cells != after.cells:
        raise InputError(
            f"The recordings have {before.cells} and {after.cells} cells, which are only numbered. {_REMEDY}"
        )
    places = places_of(before.names, after.names)
    return np.array([pair for pair in enumerate(places) if pair[1] is not None], int)


def _read(matches: Any, file: Path | None) -> pl.DataFrame | np.ndarray:
    """A table of names, or an index map."""
    if file and file.suffix.lower() == ".mat":
        if (found := matlab.read_variable(file, INDEX_MAP)) is None:
            raise InputError(f"There is no {INDEX_MAP} in it. Give CellReg's cellRegistered file.")
        return np.atleast_2d(found)
    if file and file.suffix.lower() == ".npy":
        return read_array(file)
    if isinstance(matches, np.ndarray | list):
        return np.asarray(matches)
    table = read_table(matches, HEADINGS, as_text=True, lines=True, header=None)
    if not has_header(table) and table.height:
        return np.column_stack([numbers_in(table, heading) for heading in table.columns[:-1]])
    places = places_of(HEADINGS, table.columns)
    if None in places:
        raise InputError(
            "The matches need the columns before and after, with the cells' names. For an index map, which "
            "counts cells from 1 and has 0 for none, leave out the header."
        )
    return pl.DataFrame([table.to_series(place) for place in places if place is not None])


def _by_table(table: pl.DataFrame, before: Recording, after: Recording) -> np.ndarray:
    table, columns = table.drop_nulls(), []
    for heading, names, recording in zip(HEADINGS, table, (before, after), strict=True):
        places = places_of(names.to_list(), recording.names)
        # As in an index map, a 0 that names no cell stands for none.
        for name, place in zip(names, places, strict=True):
            if place is None and name.lower() not in ("0", "0.0", "nan", "na"):
                raise InputError(
                    f"The column {heading} names the cell {name!r}, which that recording lacks. "
                    f"Its names look like {recording.names[0]!r}."
                )
        columns.append(places)
    return np.array([pair for pair in zip(*columns, strict=True) if None not in pair], int)


def _by_index_map(
    index_map: np.ndarray, sessions: Sequence[int] | None, before: Recording, after: Recording
) -> np.ndarray:
    numbers = np.nan_to_num(index_map) if index_map.dtype.kind in "iuf" else None
    if numbers is None or numbers.ndim != 2 or (numbers < 0).any() or (numbers % 1).any():
        raise InputError(
            "An index map has a column for each session, and counts cells from 1, with 0 for none. "
            "To match cells by their names, give a table with the columns before and after."
        )
    count = numbers.shape[1]
    sessions = (1, 2) if sessions is None and count == 2 else sessions
    if sessions is None or len(sessions) != 2 or len(set(sessions) & set(range(1, count + 1))) != 2:
        raise InputError(
            f"The index map has {count} sessions. Choose two, counted from 1, as in --sessions 1 2 "
            "(sessions=(1, 2) in Python)."
        )
    pairs = numbers[:, np.array(sessions) - 1].astype(int)
    for heading, cells, recording in zip(HEADINGS, pairs.T, (before, after), strict=True):
        if cells.max(initial=0) > recording.cells:
            raise InputError(
                f"The index map counts up to cell {cells.max()}, and the recording {heading} has "
                f"{recording.cells} cells. Give the traces of just the cells that were registered."
            )
    return pairs[(pairs > 0).all(axis=1)] - 1


def _lie_alike(before: Recording, after: Recording, first: np.ndarray, second: np.ndarray) -> bool:
    """False if the distances between the cells differ by more than a shifted or turned field explains."""
    if before.positions is None or after.positions is None or len(first) < 5:
        return True
    step = len(first) // _MOST_CELLS_CHECKED + 1
    distances = np.array([pdist(before.positions[first[::step]]), pdist(after.positions[second[::step]])])
    return not np.ptp(distances, axis=1).all() or np.corrcoef(distances)[0, 1] >= _LEAST_CORRELATION
