"""The HDF5 file that CaImAn saves. Where it has no value it stores the text NoneType."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import hdf5, rois
from calwire.io.stored import Choices, Stored

NOISY = "C+YrA"


def holds(file: Any) -> bool:
    """Whether CaImAn wrote this open HDF5 file."""
    return hdf5.child(file, "estimates/C") is not None


def read(file: Any, choices: Choices) -> Stored:
    """The accepted components, by default with their noise."""
    nodes = {name: hdf5.child(file, f"estimates/{name}") for name in ("C", "YrA", "F_dff", "S")}
    shapes = {name: node.shape for name, node in nodes.items() if hdf5.holds_numbers(node) and node.ndim == 2}
    if "C" not in shapes or 0 in shapes["C"]:
        raise InputError("CaImAn saved no components in this file. Save it again after the fit.")
    if shapes.pop("YrA", None) == shapes["C"]:
        shapes = {NOISY: shapes["C"], **shapes}
    name = next(iter(shapes)) if choices.series is None else series.named(choices.series, shapes)
    traces = reduce(np.add, (hdf5.values(nodes[part]) for part in name.split("+")))
    notes = [series.taken(name, shapes)]
    cells, source = _accepted(file, len(traces))
    rows, note = rois.accepted(cells, source)
    notes += [note] * bool(source)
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
        rate_source=rois.rate_source("CaImAn's fr", "CaImAn", rate),
        positions=None if positions is None else positions[rows],
        names=[str(row) for row in rows],
        notes=tuple(notes),
        guesses=(series.holds_spikes(name),) * (name == "S"),
    )


def _accepted(file: Any, count: int) -> tuple[np.ndarray, str]:
    """CaImAn's evaluation fills idx_components, and curation in its window the two other lists."""
    names = ["accepted_list", "idx_components", "rejected_list", "idx_components_bad"]
    lists = {name: rows for name in names if (rows := hdf5.numbers(file, f"estimates/{name}")) is not None}
    fitting = [name for name, rows in lists.items() if np.isin(rows, np.arange(count)).all()]
    if "idx_components" in lists:
        if "idx_components" not in fitting:
            raise InputError(
                "idx_components names components that the file lacks. Run evaluate_components and save again."
            )
        fitting = [name for name in fitting if name != "idx_components_bad"]
    elif len(fitting) < len(lists) or hdf5.child(file, "estimates/discarded_components/C") is not None:
        fitting = []  # select_components has dropped components since, so the lists' numbers are stale
    masks = {name: np.isin(np.arange(count), lists[name]) for name in fitting}
    accepting = {name: masks[name] for name in names[:2] if name in masks}
    if "accepted_list" in accepting and not accepting["accepted_list"].any():
        del accepting["accepted_list"]
    return rois.curated(count, accepting, {name: masks[name] for name in names[2:] if name in masks})


def _centres(file: Any) -> np.ndarray | None:
    footprints: Any = hdf5.numbers(file, "estimates/A")
    if (shape := hdf5.numbers(file, "estimates/A/shape")) is not None:
        footprints = hdf5.sparse(hdf5.child(file, "estimates/A"), ("data", "indices", "indptr"), tuple(shape))
    if footprints is None or footprints.ndim != 2:
        return None
    for place in ("dims", "estimates/dims", "params/data/dims"):
        size = hdf5.numbers(file, place)
        if size is not None and size.shape in ((2,), (3,)) and size.prod() == footprints.shape[0]:
            return rois.footprint_centres(footprints, size.astype(int).tolist())
    return None
