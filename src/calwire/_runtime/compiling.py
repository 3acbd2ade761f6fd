"""Numba's compiler, as every kernel uses it. Import this module on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit`` with these options. The kernel frees the interpreter's lock and is kept on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            # Numba can write neither beside the package nor to the user's cache, so each run compiles.
            return numba.njit(nogil=True, **options)(function)

    return decorate


def read_only(array: np.ndarray) -> np.ndarray:
    """A view with which one compiled kernel serves arrays in memory and mapped files alike."""
    view = array.view()
    view.flags.writeable = False
    return view
