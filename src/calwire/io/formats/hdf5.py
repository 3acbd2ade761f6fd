"""HDF5 files of any layout. They are entered only through these functions, which never leave the file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io.formats.arrays import Variable
from calwire.io.stored import decoding, require_room

MOST_LINKS = 16
ELSEWHERE = "{} is stored in another file, which is not opened. Give that file, or save a copy with the data."


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file, open for reading. A failure within the block is reported as a damaged file."""
    import h5py

    # Given a stream, HDF5 takes no lock, so the file may be open in a notebook or lie on a network drive.
    with decoding("an HDF5 file"), path.open("rb") as stream, h5py.File(stream, "r") as file:
        yield file


def is_group(node: Any) -> bool:
    """Whether a node holds other nodes."""
    return hasattr(node, "keys")


def child(group: Any, path: str, links: int = 0) -> Any:
    """The group or dataset at this path, or None."""
    import h5py

    node = group.file if path.startswith("/") else group
    for part in filter(None, path.split("/")):
        link = node.get(part, getlink=True) if is_group(node) else None
        if link is None or links > MOST_LINKS:
            return None
        if isinstance(link, h5py.ExternalLink):
            raise InputError(ELSEWHERE.format(f"{node.name.rstrip('/')}/{part}"))
        node = child(node, link.path, links + 1) if isinstance(link, h5py.SoftLink) else node[part]
    return node


def members(group: Any) -> Iterator[tuple[str, Any]]:
    """What the group itself holds, without its soft and external links."""
    import h5py

    for name in group:
        if isinstance(group.get(name, getlink=True), h5py.HardLink):
            yield name, group[name]


def everything(file: Any) -> dict[str, Any]:
    """Each group and dataset once, by its path. HDF5's own visit follows neither soft nor external links."""
    nodes: dict[str, Any] = {}
    file.visititems(nodes.__setitem__)
    return nodes


def values(dataset: Any, row: int | None = None) -> np.ndarray:
    """All of a dataset, or one row of it."""
    if dataset.is_virtual or dataset.external:
        raise InputError(ELSEWHERE.format(dataset.name))
    require_room(dataset.shape[row is not None :], dataset.dtype)
    return np.asarray(dataset[() if row is None else row])


def numbers(group: Any, path: str) -> np.ndarray | None:
    """The dataset at this path, or None if there is none or it is no numbers, as in a placeholder."""
    node = child(group, path)
    return values(node) if holds_numbers(node) else None


def texts(dataset: Any) -> list[str]:
    """The values of a dataset as text."""
    items = values(dataset).ravel().tolist()
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]


def sparse(group: Any, parts: tuple[str, str, str], shape: tuple[int, ...]) -> Any:
    """A matrix of compressed columns, from the datasets with its values, their rows and the columns' ends."""
    from scipy.sparse import csc_array

    data, rows, ends = (values(child(group, part)).ravel() for part in parts)
    matrix = csc_array((data, rows.astype(np.int64), ends.astype(np.int64)), shape=shape)
    matrix.check_format()  # SciPy's kernels trust the indices
    return matrix


def holds_numbers(node: Any) -> bool:
    """Whether this is a dataset of numbers, and not a group, text or None."""
    return getattr(node, "shape", None) is not None and node.dtype.kind in "fiub"


def holds_text(dataset: Any) -> bool:
    """Whether a dataset holds strings."""
    import h5py

    return h5py.check_string_dtype(dataset.dtype) is not None


def text(node: Any, attribute: str) -> str:
    """An attribute as text; empty if there is none."""
    value = node.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def variables(file: Any) -> dict[str, Variable]:
    """Every dataset, and every attribute as if it lay within its owner."""
    found = {}
    for name, node in {"": file, **everything(file)}.items():
        if getattr(node, "shape", None) is not None:
            found[name] = Variable(node.shape, node.dtype, partial(values, node))
        for attribute in node.attrs:
            with suppress(OSError, TypeError):  # a type that NumPy lacks
                found[f"{name}/{attribute}".lstrip("/")] = Variable.of(node.attrs[attribute])
    return found


def external_links(file: Any) -> list[str]:
    """The paths that lead to other files."""
    import h5py

    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    return [name for name, link in links.items() if isinstance(link, h5py.ExternalLink)]
