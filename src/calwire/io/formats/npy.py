"""NumPy's files: .npy, which states neither a rate nor which axis is time, and .npz, with named arrays."""

from __future__ import annotations

import math
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from calwire.errors import InputError
from calwire.io.formats import pickles, variables
from calwire.io.stored import Choices, Stored, decoding, require_room

# Smaller files are copied, so that a recording outlives a change to its file.
MAPPED_BYTES = 64_000_000


def read_array(path: Path) -> np.ndarray:
    """The array in a .npy file, memory-mapped if it is large. Nothing is unpickled."""
    with decoding("a .npy file"), path.open("rb") as file:
        shape, dtype = pickles.read_header(file)
        if dtype.hasobject:
            raise InputError(
                "This .npy file holds Python objects, which could run code. Save the matrix alone with "
                "numpy.save, or named arrays with numpy.savez. Of suite2p's files, F.npy holds the traces."
            )
        # Frames of float32 are used where they lie in the file.
        require_room(shape, dtype, copied=dtype != np.float32 or shape[:1] < shape[1:])
        size = math.prod(shape) * dtype.itemsize
        if path.stat().st_size < file.tell() + size:
            raise InputError("This .npy file is cut short; copy it again, or save it again with numpy.save.")
        return np.asarray(np.load(path, mmap_mode="c" if size >= MAPPED_BYTES else None))


def read(path: Path, choices: Choices) -> Stored:
    return Stored(read_array(path))


def read_archive(path: Path, choices: Choices) -> Stored:
    with decoding("a .npz file"), zipfile.ZipFile(path) as archive:
        found = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    shape, dtype = pickles.read_header(file)
                read_member = partial(_member, archive, member, dtype)
                found[member.removesuffix(".npy")] = variables.Variable(shape, dtype, read_member)
        return variables.choose(found, choices)


def _member(archive: zipfile.ZipFile, member: str, dtype: np.dtype) -> np.ndarray:
    with archive.open(member) as file:
        if not dtype.hasobject:
            return np.lib.format.read_array(file, allow_pickle=False)
        # Names taken from a data frame are saved as objects.
        return np.array([item for item in pickles.read_objects(file) if isinstance(item, str | int)], str)
