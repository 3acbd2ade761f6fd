"""The named arrays of a MATLAB, .npz or HDF5 file, whatever its kind. A name is a path, such as a/2/b."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from calwire.io.stored import require_room


@dataclass(frozen=True)
class Variable:
    """An array that is known by its header, and read only when it is wanted. `fetch` may be sparse."""

    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[], Any]

    @classmethod
    def of(cls, value: Any) -> Variable:
        """A value that is in memory already."""
        array = np.asarray(value)
        return cls(array.shape, array.dtype, lambda: array)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(length for length in self.shape if length != 1)

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "fiu"

    def read(self) -> np.ndarray:
        """The values, without axes of length one."""
        require_room(self.shape, self.dtype)
        values = self.fetch()
        return np.squeeze(values.toarray() if hasattr(values, "toarray") else values)


Variables = Mapping[str, Variable]


def word(name: str) -> str:
    """The last part of a name, in lower case and without punctuation."""
    return re.sub(r"[^a-z0-9]", "", name.rpartition("/")[2].lower())


def sibling(name: str, other: str) -> str:
    """The name of `other` in the struct or group that holds `name`."""
    return name[: name.rfind("/") + 1] + other
