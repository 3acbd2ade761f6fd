"""Cell positions: a row of x, y or x, y, z for each cell."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from calwire.errors import InputError
from calwire.io.npy import read_array
from calwire.io.numbers import read_numbers
from calwire.io.stored import naming


def read_positions(path: Path, cells: int) -> np.ndarray:
    with naming(path):
        positions = np.atleast_2d(read_array(path) if path.suffix.lower() == ".npy" else read_numbers(path))
        if len(positions) != cells:
            raise InputError(
                f"There are positions for {len(positions)} cells and traces for {cells}; "
                "give one row for each cell."
            )
        numbered = any(np.array_equal(positions[:, 0], np.arange(cells) + first) for first in (0, 1))
        if numbered and positions.shape[1] > 2:
            raise InputError("The first column numbers the cells. Remove it, and keep x, y or x, y, z.")
    return positions
