"""Pickled .npy arrays, read without running anything that the file names.

Even NumPy's constructors are unsafe in a pickle, which can hand them raw bytes as object pointers. So every
allowed name maps to a stand-in here that only keeps data, and arrays of numbers are built from that.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import IO, Any

import numpy as np


class _Ignored:
    """A date or a path, which no reader needs."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple) -> None:
        self.order = state[1]

    def values(self, data: bytes) -> np.ndarray:
        dtype = np.dtype(f"{self.order}{self.code}")
        return np.frombuffer(data, dtype) if dtype.kind in "fiubSU" and dtype.itemsize else np.zeros(1, "U1")


class _Array(_Ignored):
    def __setstate__(self, state: tuple) -> None:
        _, self.shape, self.dtype, self.fortran, self.data = state


def plain(value: Any) -> Any:
    """A pickled array as an array of numbers or a flat list of objects; anything else as it is."""
    if not isinstance(value, _Array):
        return value
    if isinstance(value.data, list):
        return value.data
    return value.dtype.values(value.data).reshape(value.shape, order="F" if value.fortran else "C")


ALLOWED: dict[str, Callable[..., Any]] = {
    "numpy.ndarray": _Ignored,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: dtype.values(data)[0],
    "_codecs.encode": lambda text, encoding: text.encode("latin-1"),
    "collections.OrderedDict": dict,
    **{f"datetime.{name}": _Ignored for name in ("datetime", "date", "timezone", "timedelta")},
    **{f"pathlib.{pure}{system}Path": _Ignored for pure in ("", "Pure") for system in ("Posix", "Windows")},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = ALLOWED.get(f"{module}.{name}".replace("._core.", ".core.").replace("._local.", "."))
        if known is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        # A fresh function, so that a pickle cannot set attributes on one that is shared.
        return lambda *arguments: known(*arguments)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type at the start of a .npy file, which is left at its data."""
    first = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def read_objects(file: IO[bytes]) -> list[Any]:
    """The items of a .npy array of objects. Arrays among or within them are to be passed through `plain`."""
    read_header(file)
    return list(plain(_Unpickler(file).load()))
