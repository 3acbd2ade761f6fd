"""Known wiring: a list of links, by number or by name, or a square matrix."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from calwire.errors import InputError
from calwire.io.formats.npy import read_array
from calwire.io.stored import naming
from calwire.io.tables import words
from calwire.io.tables.grid import Grid
from calwire.io.tables.parsing import read_grid, refuse_words
from calwire.io.tables.places import counts_rows, places_of

MAX_CELLS = 30_000  # beyond this the matrix takes gigabytes, and the number is more likely a slip
IMPLAUSIBLE = 1e-6
ROLES = (
    {"source", "from", "pre", "presynaptic", "src", "i", "sender"},
    {"target", "to", "post", "postsynaptic", "dst", "tgt", "j", "receiver"},
    {"weight", "w", "strength", "synapses", "sign", "connected", "value"},
)
NEEDS = (
    "Wiring needs a row of source, target, weight for each link, with no value missing, or a square matrix."
)


def load_wiring(path: str | Path, cells: int | None = None, names: Sequence[str] | None = None) -> np.ndarray:
    """Read known wiring as an int8 matrix [source, target]: 1 is a link, -1 a blocked one.

    Parameters
    ----------
    path : str or Path
        A table of source, target and weight, with cells named or counted from 1, or a square matrix.
    cells : int, optional
        The number of cells that the wiring must fit; by default the highest that it names.
    names : sequence of str, optional
        The recording's names, which a table that names its cells is matched to.
    """
    path = Path(path)
    if names is not None:
        cells = len(names)
    with naming(path):
        if path.suffix.lower() == ".npy":
            return checked_wiring(read_array(path), cells)
        grid = read_grid(path)
        if not grid.values.size and cells is not None and not set(grid.names) & set(names or ()):
            return np.zeros((cells, cells), np.int8)
        if (matrix := _from_matrix(grid, cells, names)) is not None:
            return checked_wiring(matrix, cells)
        return _from_links(grid, cells, names)


def checked_wiring(wiring: np.ndarray, cells: int | None) -> np.ndarray:
    """The signs of a square matrix of weights for this many cells."""
    if wiring.ndim != 2 or len(wiring) != wiring.shape[1] or wiring.dtype.kind not in "fiub":
        raise InputError(
            f"The wiring is {wiring.dtype} of shape {wiring.shape}; give a square matrix of numbers."
        )
    if cells is not None and len(wiring) != cells:
        raise InputError(
            f"The wiring is for {len(wiring)} cells and the recording has {cells}; give its own wiring."
        )
    return (wiring > 0).astype(np.int8) - (wiring < 0)


def _roles(grid: Grid) -> list[int | None]:
    """The columns headed as source, target and weight."""
    return [
        next((column for column in grid.columns if role & set(words.words_in(grid.names[column]))), None)
        for role in ROLES
    ]


def _from_matrix(grid: Grid, cells: int | None, names: Sequence[str] | None) -> np.ndarray | None:
    """The weights in the recording's order, or None if the table is no square matrix."""
    size, columns = len(grid.values), grid.columns
    source, target, _ = _roles(grid)
    if not size or len(columns) - size not in (0, 1) or (None not in (source, target) and source != target):
        return None
    across = [grid.names[column] for column in columns[-size:]]
    down = grid.labels(columns[0]).to_list() if len(columns) > size else across
    if any(column in grid.texts for column in columns[-size:]):
        return None
    order = places_of(down, across) if grid.has_header else list(range(size))
    unlabelled_list = not grid.has_header and len(columns) > size and columns[0] not in grid.texts
    if None in order or unlabelled_list:
        return None
    weights = grid.values[:, columns[-size:]][:, np.array(order)]
    # Three links also make a square, but one without a zero on its diagonal.
    if size <= 3 and not grid.has_header and (cells not in (None, size) or (weights[:, :2] >= 1).all()):
        return None
    if names is None or not any(down):
        return weights
    if None not in (rows := places_of(names, down)):
        return weights[np.ix_(np.array(rows), np.array(rows))]
    if _are_numbers(names, from_one=True) or _are_numbers(down):
        return weights
    absent = [name for name, row in zip(names, rows, strict=True) if row is None]
    raise InputError(f"The wiring lacks {words.listed(absent)}. Name the cells as the traces do.")


def _are_numbers(names: Sequence[str], *, from_one: bool = False) -> bool:
    """Whether the names only count the cells."""
    counting = all(map(str.isdecimal, names)) and counts_rows(np.array(names, float))
    return counting and (not from_one or int(names[0]) == 1)


def _link_columns(grid: Grid) -> tuple[int, int, int | None]:
    source, target, weight = _roles(grid)
    columns = [column for column in grid.columns if grid.names[column] or not grid.has_header]
    if source is None or target is None or source == target:
        if len(columns) not in (2, 3):
            raise InputError(NEEDS)
        source, target = [column for column in columns if column != weight][:2]
    rest = [column for column in columns if column not in (source, target)]
    if weight is None and len(rest) == 1:
        if rest[0] in grid.texts:
            refuse_words(grid, rest[0], always=not grid.has_header)
        else:
            weight = rest[0]
    if weight in grid.texts:
        refuse_words(grid, weight, always=True)
    return source, target, weight


def _from_links(grid: Grid, cells: int | None, names: Sequence[str] | None) -> np.ndarray:
    source, target, weight = _link_columns(grid)
    weights = np.ones(len(grid.values)) if weight is None else grid.numbers(weight)
    ends = np.column_stack([grid.labels(source).to_numpy(), grid.labels(target).to_numpy()])
    if (lacking := np.flatnonzero(~np.isfinite(weights) | (ends == "").any(axis=1))).size:
        raise InputError(f"Line {grid.lines[lacking[0]]} lacks a value. {NEEDS}")
    if source in grid.texts or target in grid.texts:
        if names is None:
            raise InputError(f"The wiring names cells such as {ends[0, 0]!r}; count them from 1 instead.")
        first = [grid.names[source], grid.names[target]]
        if places_of(first, names) != [
            None,
            None,
        ]:  # a table of words alone cannot show that it has no header
            ends, weights = np.vstack([first, ends]), np.append(1, weights)
        places = places_of(ends.ravel().tolist(), names)
        if None in places:
            raise InputError(
                f"The wiring names the cell {str(ends.ravel()[places.index(None)])!r}, which the recording "
                f"lacks. Its cells are {words.listed(list(names))}."
            )
        links, cells = np.array(places).reshape(-1, 2), len(names)
    else:
        links, cells = _numbered_links(grid.values[:, [source, target]], ends, cells, names)
    wiring = np.zeros((cells, cells), np.int8)
    wiring[links[:, 0], links[:, 1]] = np.sign(weights)
    return wiring


def _numbered_links(
    ends: np.ndarray, labels: np.ndarray, cells: int | None, names: Sequence[str] | None
) -> tuple[np.ndarray, int]:
    """Numbers count the cells from 1, unless they are the recording's own names for them."""
    if names is not None and not _are_numbers(names, from_one=True):
        places = places_of(labels.ravel().tolist(), names)
        if None not in places:
            links = np.array(places).reshape(-1, 2)
            if ends.min() >= 1 and ends.max() <= len(names) and (links != ends - 1).any():
                raise InputError(
                    "The wiring's numbers could be the cells' names or count the cells from 1. "
                    "Give the wiring as a square matrix."
                )
            return links, len(names)
    if (wrong := ends[(ends < 1) | (ends > MAX_CELLS) | (ends % 1 != 0)]).size:
        raise InputError(f"The wiring names cell {wrong[0]:g}; cells are whole numbers counted from 1.")
    highest = int(ends.max())
    cells = cells or highest
    _check_cell_count(highest, len(ends), cells)
    return ends.astype(int) - 1, cells


def _check_cell_count(highest: int, links: int, cells: int) -> None:
    if highest > cells:
        raise InputError(
            f"The wiring names cell {highest} and the recording has {cells} cells; give its own wiring."
        )
    # A list does not state its size: ask how likely so many links are to miss all the last cells.
    if (highest / cells) ** (2 * links) < IMPLAUSIBLE:
        raise InputError(
            f"The wiring is for {highest} cells and the recording has {cells}; give its own wiring. "
            f"If the other cells truly have no links, add the row {cells},{cells},0."
        )
