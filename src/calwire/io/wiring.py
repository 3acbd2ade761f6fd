"""Known wiring: a list of links, by number or by name, or a square matrix."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire.core.headings import listed, words_in
from calwire.core.known_wiring import checked_wiring
from calwire.errors import InputError
from calwire.io.formats.npy import read_array
from calwire.io.stored import naming
from calwire.io.tables import links
from calwire.io.tables.frames import LINE, has_header, numbers_in, read_table, without_header
from calwire.io.tables.places import counts_rows, numbers_in_names, places_of

MAX_CELLS = 30_000  # beyond this the matrix takes gigabytes, and the number is more likely a slip
IMPLAUSIBLE = 1e-6  # the chance below which a list is taken to be another recording's
NUMBERINGS = ("names", "places")


def load_wiring(
    path: Any,
    cells: int | None = None,
    names: Sequence[str] | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    numbers: str | None = None,
    notes: list[str] | None = None,
) -> np.ndarray:
    """Read known wiring as a matrix [source, target].

    Parameters
    ----------
    path : str, Path or data frame
        A list of source, target and weight, with cells named or counted from 1, or a square matrix.
        A list that marks some pairs as not linked is taken to hold all the pairs that were tested.
    cells : int, optional
        The number of cells that the wiring must fit; by default the highest that it names.
    names : sequence of str, optional
        The recording's names, which a table that names its cells is matched to.
    columns : sequence of str, optional
        The headings, or numbers from 1, of the source, the target and perhaps the weight.
    numbers : {"names", "places"}, optional
        Whether 3 is the cell with 3 in its name, or the recording's third cell. Needed where they differ.
    notes : list of str, optional
        A sentence on how the table was read is appended to this list.

    Returns
    -------
    array of shape (cells, cells)
        1 is an excitatory link, -1 an inhibitory or blocked one, and 0 none. It is int8, or float32 with
        NaN for the pairs that were not tested.

    Examples
    --------
    >>> import calwire
    >>> from pathlib import Path
    >>> _ = Path("patched.csv").write_text("pre,post,connected\\nAVA,RIM,yes\\nRIM,AVA,no\\n")
    >>> calwire.load_wiring("patched.csv", names=["AVA", "RIM", "AIB"]).tolist()
    [[0.0, 1.0, nan], [0.0, 0.0, nan], [nan, nan, 0.0]]
    """
    if numbers not in (None, *NUMBERINGS):
        raise InputError(f"The wiring's numbers are either 'names' or 'places', not {numbers!r}.")
    cells = cells if names is None else len(names)
    file = Path(path) if isinstance(path, str | PathLike) else None
    with naming(file) if file else nullcontext():
        if file and file.suffix.lower() == ".npy":
            return checked_wiring(read_array(file), cells)
        table = read_table(path, links.SOURCE | links.TARGET, as_text=True, lines=True, header=None)
        wiring = None if columns else _from_matrix(table, cells, names, numbers)
        how = "a square matrix"
        if wiring is None:
            wiring, how = _from_list(table, cells, names, columns, numbers)
        wiring = checked_wiring(wiring, cells)
    if notes is not None:
        untested = int(np.isnan(wiring).sum())
        notes.append(f"Wiring from {how}." + f" Untested pairs: {untested:,}." * bool(untested))
    return wiring


def _is_list_of_pairs(table: pl.DataFrame) -> bool:
    return all(links.ends_of(table.columns))


def _as_square(table: pl.DataFrame) -> tuple[list[str] | None, list[str], str] | None:
    """A square matrix's labels, the headings of its columns in the rows' order, and its corner; else None."""
    headings, size = table.columns[:-1], table.height
    if not has_header(table):
        if len(headings) == size + 1 and not all(map(_is_number, table[headings[0]].fill_null(""))):
            return table[headings[0]].fill_null("").to_list(), headings[1:], ""
        return (None, headings, "") if len(headings) == size else None
    for corner in (headings[0], headings[-1]) if 1 < size < len(headings) <= size + 2 else ():
        labels = table[corner].fill_null("").to_list()
        others = [heading for heading in headings if heading != corner]
        if None not in (order := places_of(labels, others)) and len(set(order)) == size:
            rest = set(others) - {others[place] for place in np.array(order)}
            if not any(table[heading].cast(float, strict=False).count() for heading in rest):
                return labels, [others[place] for place in np.array(order)], corner
    if size == len(headings) and all(map(_is_number, table[headings[0]].drop_nulls())):
        return headings, headings, ""
    return None


def _with_numbers_as_header(table: pl.DataFrame) -> pl.DataFrame:
    """Take a first row that numbers a matrix's columns as its header."""
    headings = table.columns[:-1]
    if has_header(table) or not 0 <= len(headings) - (table.height - 1) <= 1:
        return table
    top = [text or "" for text in table.row(0)[-table.height : -1]]
    # Three distinct numbers above three rows could be a list's first link, unless they stand beside a corner.
    numbered = len(set(top)) == len(top) > (1 if table[0, 0] is None else 3) and not any(
        "." in text for text in top
    )
    if numbered and (len(headings) == len(top) or set(top) == set(table[headings[0]][1:])):
        return table[1:].rename(dict(zip(headings[-len(top) :], top, strict=True)))
    return table


def _from_matrix(
    table: pl.DataFrame, cells: int | None, names: Sequence[str] | None, numbers: str | None
) -> np.ndarray | None:
    """The weights in the recording's order, or None if the table is no square matrix."""
    if not table.height or _is_list_of_pairs(table):
        return None
    if (square := _as_square(table := _with_numbers_as_header(table))) is None:
        return None
    labels, headings, corner = square
    small = labels is None and len(headings) <= 3
    if small and not all(_is_number(text) for heading in headings for text in table[heading].drop_nulls()):
        return None
    weights = np.column_stack([numbers_in(table, heading) for heading in headings])
    # Three links also make a square, but one without a zero on its diagonal.
    if small and (cells not in (None, len(weights)) or (weights[:, :2] >= 1).all()):
        return None
    if not (weights[~np.eye(len(weights), dtype=bool)] == 0).any():  # only the links were filled in
        weights[np.column_stack([table[heading].is_null() for heading in headings])] = 0
    if set(words_in(corner)[:1]) & links.TARGET:
        weights = weights.T
    if names is None or labels is None:
        return weights
    if None in places_of(labels, names):
        own, unnamed = numbers_in_names(labels), list(names) == [str(n + 1) for n in range(len(names))]
        if own is not None and counts_rows(np.sort(own)) and (unnamed or all(map(_is_number, labels))):
            checked_wiring(weights, len(names))
            labels = [f"{number - own.min() + 1:.0f}" for number in own]
            numbers = numbers or ("places" if _in_order(names) else None)
        elif unnamed:
            return weights
    places = _places(labels, names, numbers)
    wiring = np.full((len(names), len(names)), np.nan, np.float32)
    wiring[np.ix_(places, places)] = np.sign(weights)
    return wiring


def _from_list(
    table: pl.DataFrame,
    cells: int | None,
    names: Sequence[str] | None,
    chosen: str | Sequence[str] | None,
    numbers: str | None,
) -> tuple[np.ndarray, str]:
    """The wiring, and which columns gave it."""
    # A table of words alone cannot show that it has no header.
    if (
        names
        and not _is_list_of_pairs(table)
        and any(p is not None for p in places_of(table.columns[:2], names))
    ):
        table = without_header(table)
    if not table.height:
        if cells is None:
            raise InputError(
                "The wiring lists no link, so it does not show how many cells there are. Add one."
            )
        return np.zeros((cells, cells), np.int8), "an empty list"
    columns = links.link_columns(table, chosen)
    weights = links.weights_of(table, columns, bool(chosen))
    ends = pl.concat([table[columns[0]], table[columns[1]]])
    if (lacking := ends.is_null().arg_true() % table.height).len():
        raise InputError(f"Line {table[LINE][lacking[0]]} lacks its source or its target. Fill it in.")
    labels = ends.unique(maintain_order=True)
    if not has_header(table) and 0 < sum(not _is_number(label) for label in labels) < len(
        labels
    ) / 4 + 1 < len(labels):
        for column in columns[:2] if None in places_of(labels.to_list(), names or ()) else ():
            numbers_in(table, column)  # names the line of a mistyped number
    known = names or ()
    if known and all("name" in words_in(column) for column in columns[:2]):
        numbers = numbers or "names"
    places = _places(labels.to_list(), known, numbers)[ends.cast(pl.Enum(labels)).to_physical().to_numpy()]
    sources, targets = places.reshape(2, -1)
    between_cells = sources != targets
    lists_tested = bool((weights[between_cells] == 0).any())
    # A list of pairs to test may be filled in only in part, and so far with nothing but links.
    lists_tested |= bool(np.isnan(weights).any() and links.PRESENCE & set(words_in(columns[-1])))
    highest = int(places.max()) + 1
    cells = cells or highest
    if highest > cells or (not lists_tested and all(map(_is_number, labels))):
        _check_cell_count(highest, table.height, cells)
    wiring = np.full((cells, cells), np.nan if lists_tested else 0, np.float32)
    wiring[sources, targets] = signs = np.sign(weights)
    clash = np.flatnonzero((wiring[sources, targets] != signs) & ~np.isnan(signs) & between_cells)
    if clash.size and has_header(table):
        raise InputError(
            f"The pair of line {table[LINE][int(clash[0])]} is listed again, differently. Keep one row."
        )
    weight = f" and the weights in {columns[2]!r}" if len(columns) == 3 else ", each row a link"
    return wiring, f"the sources in {columns[0]!r}, the targets in {columns[1]!r}{weight}"


def _places(labels: list[str], names: Sequence[str], numbers: str | None) -> np.ndarray:
    """Which of the recording's cells each label means, counted from 0."""
    if not all(map(_is_number, labels)):
        if not names:
            raise InputError(f"The wiring names cells such as {labels[0]!r}; count them from 1 instead.")
        return _by_name(labels, names, places_of(labels, names))
    counts = np.array([float(label.replace(",", ".")) for label in labels])
    own = numbers_in_names(names)
    by_name = places_of(labels, names if own is None else [f"{number:.0f}" for number in own])
    if own is not None and numbers != "places" and not np.array_equal(own, np.arange(len(own)) + 1):
        could_count = counts.min() >= 1 and counts.max() <= len(names)
        if numbers == "names" or not could_count:
            return _by_name(labels, names, by_name)
        differing = [
            label for label, count, place in zip(labels, counts, by_name, strict=True) if place != count - 1
        ]
        if differing and not (counts_rows(own) and counts.max() == len(names)):
            placed = names[int(counts[labels.index(differing[0])]) - 1]
            raise InputError(
                f"The wiring's {differing[0]} may mean the cell with that number in its name, or the cell "
                f"in that place of the recording, {placed!r}. Say which with "
                "--wiring-numbers names or --wiring-numbers places (numbers= of load_wiring in Python)."
            )
    elif own is None and numbers != "places" and (numbers == "names" or None not in by_name):
        return _by_name(labels, names, by_name)
    if (wrong := counts[(counts < 1) | (counts > MAX_CELLS) | (counts % 1 != 0)]).size:
        remedy = "Add 1 to each." if wrong[0] == 0 else "Correct it."
        raise InputError(
            f"The wiring names cell {wrong[0]:g}; cells are whole numbers counted from 1. {remedy}"
        )
    return counts.astype(int) - 1


def _by_name(labels: list[str], names: Sequence[str], places: list[int | None]) -> np.ndarray:
    if None in places:
        raise InputError(
            f"The wiring names the cell {labels[places.index(None)]!r}, which the recording lacks. "
            f"Name the cells as the traces do: {listed(list(names))}."
        )
    return np.array(places)


def _in_order(names: Sequence[str]) -> bool:
    own = numbers_in_names(names)
    return own is None or bool((np.diff(own) > 0).all())


def _is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True


def _check_cell_count(highest: int, listed: int, cells: int) -> None:
    if highest > cells:
        raise InputError(
            f"The wiring names cell {highest} and the recording has {cells} cells; give its own wiring."
        )
    # A list does not state its size: ask how likely so many links are to miss all the last cells.
    if (highest / cells) ** (2 * listed) < IMPLAUSIBLE:
        raise InputError(
            f"The wiring is for {highest} cells and the recording has {cells}; give its own wiring. "
            f"If the other cells truly have no links, add the row {cells},{cells},0."
        )
