"""The HDF5 file that CaImAn saves. Where it has no value it stores the text NoneType."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import hdf5, rois
from calwire.io.stored import Choices, Stored

NOISY = "C+YrA"
DEFAULT_RATE = 30


def holds(file: Any) -> bool:
    return hdf5.child(file, "estimates/C") is not None


def read(file: Any, choices: Choices) -> Stored:
    nodes = {name: hdf5.child(file, f"estimates/{name}") for name in ("C", "YrA", "F_dff", "S")}
    shapes = {name: node.shape for name, node in nodes.items() if hdf5.holds_numbers(node) and node.ndim == 2}
    if "C" not in shapes or 0 in shapes["C"]:
        raise InputError("CaImAn saved no components in this file. Save it again after the fit.")
    if shapes.pop("YrA", None) == shapes["C"]:
        shapes = {NOISY: shapes["C"], **shapes}
    name = next(iter(shapes)) if choices.series is None else series.named(choices.series, shapes)
    traces = reduce(np.add, (hdf5.values(nodes[part]) for part in name.split("+")))
    notes = [series.taken(name, shapes)]
    rows, labels = np.arange(len(traces)), hdf5.numbers(file, "estimates/idx_components")
    if labels is not None:
        if not np.isin(labels, rows).all():
            raise InputError(
                "idx_components names components that the file lacks. Run evaluate_components and save again."
            )
        rows, note = rois.accepted(np.isin(rows, labels), "idx_components")
        notes.append(note)
    notes.append("Names are CaImAn's component numbers, from 0.")
    positions = _centres(file)
    if positions is not None and len(positions) == len(traces):
        notes.append("Positions are the footprints' centres, in pixels.")
    else:
        positions = None
    stated = hdf5.numbers(file, "params/data/fr")
    rate = float(stated.item()) if stated is not None and stated.item() > 0 else None
    return Stored(
        traces[rows],
        cells_in_rows=True,
        rate=rate,
        rate_source="CaImAn's fr" + " (also its default: check it)" * (rate == DEFAULT_RATE),
        positions=None if positions is None else positions[rows],
        names=[str(row) for row in rows],
        notes=tuple(notes),
    )


def _centres(file: Any) -> np.ndarray | None:
    """Each footprint's centre as x, y[, z]. Pixels count in Fortran order over height, width[, depth]."""
    dense = hdf5.numbers(file, "estimates/A")
    weights, pixels, ends, shape = (
        hdf5.numbers(file, f"estimates/A/{part}") for part in ("data", "indices", "indptr", "shape")
    )
    if dense is not None and dense.ndim == 2:
        size = len(dense)
        footprints = [(np.flatnonzero(column), column[column != 0]) for column in dense.T]
    elif weights is not None and pixels is not None and ends is not None and shape is not None:
        size = shape[0]
        footprints = [(pixels[start:stop], weights[start:stop]) for start, stop in pairwise(ends)]
    else:
        return None
    for place in ("dims", "estimates/dims", "params/data/dims"):
        dims = hdf5.numbers(file, place)
        if dims is not None and dims.shape in ((2,), (3,)) and dims.prod() == size:
            centres = [
                rois.weighted_centre(np.column_stack(np.unravel_index(at, dims.astype(int), "F")), weight)
                for at, weight in footprints
            ]
            return np.reshape(centres, (-1, len(dims)))[:, [1, 0, 2][: len(dims)]]
    return None
