"""Known wiring: the challenge's list of links, or a square matrix in a .npy file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from calwire.errors import InputError
from calwire.io.npy import read_array
from calwire.io.numbers import read_numbers
from calwire.io.stored import naming

MAX_CELLS = 30_000  # beyond this the matrix takes gigabytes, and the number is more likely a slip
IMPLAUSIBLE = 1e-6


def load_wiring(path: str | Path, cells: int | None = None) -> np.ndarray:
    """Read known wiring as an int8 matrix [source, target]: 1 is a link, -1 a blocked one.

    Parameters
    ----------
    path : str or Path
        Rows of source, target, weight with cells counted from 1, or a square .npy matrix.
    cells : int, optional
        The number of cells that the wiring must fit; by default the highest that it names.
    """
    path = Path(path)
    with naming(path):
        if path.suffix.lower() == ".npy":
            return checked_wiring(read_array(path), cells)
        return _from_links(read_numbers(path), cells)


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


def _from_links(links: np.ndarray, cells: int | None) -> np.ndarray:
    if not links.size and cells is not None:
        return np.zeros((cells, cells), np.int8)
    if links.shape[1] not in (2, 3) or not np.isfinite(links).all():
        raise InputError(
            "Wiring needs a row of source, target, weight for each link, with no value missing. "
            "Save a square matrix as .npy instead."
        )
    ends = links[:, :2]
    if (wrong := ends[(ends < 1) | (ends > MAX_CELLS) | (ends % 1 != 0)]).size:
        raise InputError(f"The wiring names cell {wrong[0]:g}; cells are whole numbers counted from 1.")
    highest = int(ends.max())
    cells = cells or highest
    _check_cell_count(highest, len(links), cells)
    wiring = np.zeros((cells, cells), np.int8)
    sources, targets = ends.astype(int).T - 1
    wiring[sources, targets] = np.sign(links[:, 2]) if links.shape[1] == 3 else 1
    return wiring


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
