"""Known wiring as a matrix [source, target]: 1 excites, -1 inhibits, 0 is no link and NaN was not tested."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from calwire.errors import InputError


def checked_wiring(wiring: ArrayLike, cells: int | None) -> np.ndarray:
    """The signs of a square matrix of weights: int8, or float32 if NaN or a mask marks untested pairs."""
    weights = np.asarray(wiring)
    if weights.ndim != 2 or len(weights) != weights.shape[1] or weights.dtype.kind not in "fiub":
        raise InputError(
            f"The wiring is {weights.dtype} of shape {weights.shape}; give a square matrix of numbers."
        )
    if cells is not None and len(weights) != cells:
        raise InputError(
            f"The wiring is for {len(weights)} cells and the recording has {cells}; give its own wiring."
        )
    signs = (weights > 0).astype(np.int8) - (weights < 0)
    untested = np.isnan(weights) | np.ma.getmask(wiring)
    np.fill_diagonal(untested, False)
    return np.where(untested, np.float32(np.nan), signs) if untested.any() else signs
