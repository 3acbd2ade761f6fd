"""MATLAB files: versions 4 to 7 through SciPy, and 7.3, which is HDF5 with the axes reversed."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from calwire.io.formats import hdf5, suite2p, variables
from calwire.io.formats.arrays import Variable
from calwire.io.stored import Choices, Stored, decoding, require_room

DEEPEST = 8  # levels of structs and cells
# A variable by its path; in place of an object that only MATLAB can decode stands the name of its class.
Entries = Iterator[tuple[str, Variable | str]]


def read(path: Path, choices: Choices) -> Stored:
    """The recording in a .mat file, be it suite2p's Fall.mat or any other."""
    with decoding("a MATLAB file"), _entries(path) as entries:
        held = dict(entries)
        found = {name: item for name, item in held.items() if isinstance(item, Variable)}
        if suite2p.saved_in(found, choices):
            return suite2p.from_matlab(path, found, choices)
        objects = {name: item for name, item in held.items() if isinstance(item, str)}
        return variables.choose(found, choices, _unreadable(objects))


def read_variable(path: Path, name: str) -> np.ndarray | None:
    """The variable or field of this name, however deep in structs it lies; None if there is none."""
    with decoding("a MATLAB file"), _entries(path) as entries:
        for where, item in entries:
            if where.rpartition("/")[2] == name and isinstance(item, Variable):
                return np.array(item.read())
    return None


def _unreadable(objects: dict[str, str]) -> str:
    for name, kind in objects.items():
        if kind in ("table", "timetable"):
            variable = name.replace("/", ".")
            return (
                f"{variable} is a MATLAB {kind}, which only MATLAB can decode. To use it, run "
                f"write{kind}({variable}, 'traces.csv') there, or save table2array({variable})."
            )
        if kind == "Sources2D":
            return (
                f"{name} is CNMF-E's Sources2D object, which only MATLAB can decode. There, run "
                f"results = {name.replace('/', '.')}.obj2struct(); save('results.mat', 'results')."
            )
    for name, kind in objects.items():
        if kind not in ("string", "datetime", "duration", "function_handle"):
            return f"{name} is a MATLAB {kind} object, which only MATLAB can decode. Save a plain matrix."
    return ""


@contextmanager
def _entries(path: Path) -> Iterator[Entries]:
    import h5py

    if h5py.is_hdf5(path):
        with hdf5.opened(path) as file:
            yield _walk_hdf5(file, ())
        return
    from scipy.io import loadmat, whosmat

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy gives all objects one name, and warns of the repeats
        with suppress(TypeError):  # it cannot list a file that holds an object
            for _, shape, kind in whosmat(path):
                if kind != "sparse":
                    require_room(shape, np.dtype(np.float64 if kind == "double" else np.float32))
        content = loadmat(path, simplify_cells=True)
    yield _walk({name: value for name, value in content.items() if not name.startswith("__")}, ())


def _walk(value: Any, path: tuple[str, ...]) -> Entries:
    from scipy.io.matlab import MatlabOpaque, mat_struct

    name = "/".join(path)
    if len(path) > DEEPEST:
        return
    if isinstance(value, mat_struct):
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, MatlabOpaque):
        fields = np.asarray(value).ravel()[0].tolist()
        texts = [text.decode() if isinstance(text, bytes) else text for text in fields]
        texts = [text for text in texts if isinstance(text, str)]
        yield texts[0] if name == "None" else name, texts[-1]
    elif isinstance(value, dict):
        for field, item in value.items():
            yield from _walk(item, (*path, field))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = value if isinstance(value, list) else list(value.ravel("F"))
        if items and all(isinstance(item, str) for item in items):
            yield name, Variable.of(items)
        else:
            yield from _walk({str(number): item for number, item in enumerate(items, 1)}, path)
    elif hasattr(value, "toarray"):
        yield name, Variable(value.shape, value.dtype, lambda: value)
    else:
        yield name, Variable.of(value)


def _walk_hdf5(node: Any, path: tuple[str, ...], within: tuple[Any, ...] = ()) -> Entries:
    name, kind = "/".join(path), hdf5.text(node, "MATLAB_class")
    if len(path) > DEEPEST or node in within or node.attrs.get("MATLAB_empty"):
        return
    within = (*within, node)
    if "MATLAB_object_decode" in node.attrs:
        yield name, kind
    elif "MATLAB_sparse" in node.attrs:
        if (data := hdf5.child(node, "data")) is not None:  # a matrix of zeros has none
            shape = (int(node.attrs["MATLAB_sparse"]), len(hdf5.child(node, "jc")) - 1)
            yield name, Variable(shape, data.dtype, lambda: hdf5.sparse(node, ("data", "ir", "jc"), shape))
    elif hdf5.is_group(node):
        for field, item in hdf5.members(node):
            if field.startswith("#"):
                continue
            if _refers(item) and not hdf5.text(item, "MATLAB_class"):  # a field of an array of structs
                for number, element in enumerate(_referred(item), 1):
                    yield from _walk_hdf5(element, (*path, str(number), field), within)
            else:
                yield from _walk_hdf5(item, (*path, field), within)
    elif _refers(node):
        items = _referred(node)
        if items and all(hdf5.text(item, "MATLAB_class") == "char" for item in items):
            yield name, Variable.of(["".join(_lines(item)) for item in items])
        else:
            for number, item in enumerate(items, 1):
                yield from _walk_hdf5(item, (*path, str(number)), within)
    elif kind == "char":
        yield name, Variable.of(_lines(node))
    else:
        dtype = np.dtype(bool) if kind == "logical" else node.dtype
        yield name, Variable(node.shape[::-1], dtype, lambda: hdf5.values(node).T)


def _refers(node: Any) -> bool:
    import h5py

    return not hdf5.is_group(node) and h5py.check_ref_dtype(node.dtype) is not None


def _referred(dataset: Any) -> list[Any]:
    return [dataset.file[reference] for reference in hdf5.values(dataset).ravel()]


def _lines(characters: Any) -> list[str]:
    if characters.attrs.get("MATLAB_empty"):
        return []
    rows = np.atleast_2d(hdf5.values(characters).T)
    return [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in rows]
