"""The RoiResponseSeries of a Neurodata Without Borders file."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import hdf5, rois
from calwire.io.stored import Choices, Stored, shape_text

NOT_FLUORESCENCE = re.compile("neuropil|background|deconvol|spike|event|baseline$", re.IGNORECASE)
LABEL_COLUMNS = ("iscell", "is_cell", "accepted", "Accepted")


@dataclass(frozen=True)
class _Series:
    """A series, with the table of ROIs and the rows of it that the series covers."""

    group: Any
    table: Any
    rows: np.ndarray

    @classmethod
    def at(cls, group: Any) -> _Series:
        region = hdf5.child(group, "rois")
        return cls(group, group.file[region.attrs["table"]], hdf5.values(region).astype(int).ravel())

    def traces(self) -> tuple[np.ndarray, list[str]]:
        """Frames by ROIs, in the series' unit."""
        data, notes = hdf5.child(self.group, "data"), []
        traces = hdf5.values(data)
        traces = traces[:, None] if traces.ndim == 1 else traces
        if traces.ndim != 2 or len(self.rows) not in traces.shape:
            raise InputError(
                f"{self.group.name} holds {shape_text(data.shape)} values for {len(self.rows)} ROIs. "
                "Save it again with a column for each ROI."
            )
        if traces.shape[1] != len(self.rows):
            traces = traces.T
            notes.append("The series is stored with ROIs in rows, against NWB's rule, and was turned.")
        conversion, offset = float(data.attrs.get("conversion", 1)), float(data.attrs.get("offset", 0))
        if (conversion, offset) != (1, 0):
            traces = traces.astype(np.float64) * conversion + offset
            notes.append(f"Values are data x {conversion:g} + {offset:g}, as the file says.")
        return traces, notes


def holds(file: Any) -> bool:
    return "nwb_version" in file.attrs or "nwb_version" in list(file)


def read(file: Any, choices: Choices) -> Stored:
    groups = {
        name: node
        for name, node in hdf5.everything(file).items()
        if hdf5.is_group(node) and hdf5.text(node, "neurodata_type") == "RoiResponseSeries"
    }
    if not groups:
        raise InputError(
            "This NWB file has no RoiResponseSeries, so no traces. If it holds only the movie, extract them "
            "first, as with suite2p or CaImAn."
        )
    shapes = {name: hdf5.child(group, "data").shape for name, group in groups.items()}
    name = _chosen(shapes, choices.series)
    chosen = _Series.at(groups[name])
    traces, notes = chosen.traces()
    column, labels = _labels(chosen.table)
    by_suite2p = column == "iscell" and labels.ndim == 2 and "/Fluorescence/" in name
    if by_suite2p and (neuropil := _neuropil(groups, chosen)) is not None:
        traces = traces - rois.NEUROPIL_COEFFICIENT * neuropil
        notes.append(f"Neuropil subtracted with suite2p's default coefficient, {rois.NEUROPIL_COEFFICIENT}.")
    rows = chosen.rows
    if column:
        kept, note = rois.accepted(labels[rows], column)
        traces, rows = traces[:, kept], rows[kept]
        notes.append(note)
    ids = hdf5.values(hdf5.child(chosen.table, "id"))[rows]
    distinct = len(set(ids)) == len(ids)
    notes.append(f"Names are the ROIs' {'ids' if distinct else 'row numbers'}.")
    positions = _centres(chosen.table, rows)
    if positions is not None:
        if column == "iscell" and labels.ndim == 2:  # suite2p writes y in the field named x
            positions[:, :2] = positions[:, 1::-1].copy()
        notes.append("Positions are the masks' centres, in pixels.")
    stored = Stored(
        traces,
        cells_in_rows=False,
        positions=positions,
        names=[str(label) for label in (ids if distinct else rows)],
        notes=(series.taken(name, shapes), *notes),
    )
    return _timed(stored, chosen)


def _chosen(shapes: series.Shapes, wanted: str | None) -> str:
    if wanted is not None:
        return series.named(wanted, shapes)
    likely = [name for name in shapes if not NOT_FLUORESCENCE.search(name)] or list(shapes)
    if len(likely) > 1:
        raise series.ambiguous("The file holds more than one series of traces", shapes)
    return likely[0]


def _labels(table: Any) -> tuple[str, np.ndarray]:
    """The name and values of the column that marks ROIs as cells; no name if there is none."""
    for column in LABEL_COLUMNS:
        if (labels := hdf5.numbers(table, column)) is not None:
            return column, labels
    return "", np.empty(0)


def _neuropil(groups: dict[str, Any], chosen: _Series) -> np.ndarray | None:
    for name, group in groups.items():
        if "/Neuropil/" in name:
            other = _Series.at(group)
            if other.table == chosen.table and np.array_equal(other.rows, chosen.rows):
                return other.traces()[0]
    return None


def _centres(table: Any, rows: np.ndarray) -> np.ndarray | None:
    for column in ("pixel_mask", "voxel_mask"):
        masks, ends = hdf5.child(table, column), hdf5.numbers(table, f"{column}_index")
        if masks is not None and ends is not None:
            pixels = hdf5.values(masks)
            if pixels.dtype.names:
                pixels = np.column_stack([pixels[field] for field in pixels.dtype.names])
            parts = np.split(pixels, ends.astype(int))
            return np.array([rois.weighted_centre(parts[row][:, :-1], parts[row][:, -1]) for row in rows])
    images = hdf5.child(table, "image_mask")
    if hdf5.holds_numbers(images) and images.ndim in (3, 4):
        return np.array([rois.centre(hdf5.values(images, row)) for row in rows])
    return None


def _timed(stored: Stored, chosen: _Series) -> Stored:
    times = hdf5.numbers(chosen.group, "timestamps")
    if times is not None:
        if times.shape == stored.traces.shape[:1]:
            return replace(stored, times=times.astype(np.float64), rate_source="from the series' timestamps")
        return replace(
            stored, no_rate=f"The series has {times.size} timestamps for {len(stored.traces)} frames"
        )
    start = hdf5.child(chosen.group, "starting_time")
    rate = 0.0 if start is None else float(start.attrs.get("rate", 0))
    if 0 < rate < np.inf:
        return replace(stored, rate=rate, rate_source="stated for the series")
    # The plane's rate is the camera's, or a form's default; the traces may have been averaged since.
    camera = hdf5.numbers(chosen.table, "imaging_plane/imaging_rate")
    hint = (
        "" if camera is None else f" (its imaging plane says {camera.item():g} Hz, which may not hold for it)"
    )
    return replace(stored, no_rate=f"The series states a frame rate of {rate:g}{hint}")
