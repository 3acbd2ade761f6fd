"""The RoiResponseSeries of a Neurodata Without Borders file, read as the tool that wrote it means them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import hdf5, nwb_session, rois
from calwire.io.stored import Choices, Stored, shape_text

# NWB has no field for what a series holds, so its name and its container's tell. The first match counts.
KINDS = {
    "corrected": "corrected|subtracted",
    "neuropil": "neuropil|fneu",
    "background": "background|baseline$",
    "spikes": "deconvol|spike|spks|event",
    "dff": "df_?(over)?_?f",
    "denoised": "denoised",
}
# Columns of the table of ROIs, in lower case. A person's verdict comes before a classifier's.
ACCEPTING = ("iscell", "is_cell", "accepted", "is_accepted", "keep", "valid_roi")
REJECTING = ("rejected", "is_rejected")
LABELS = re.compile(r"redcell|(cell_?)?(type|label|class)|region|layer", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _Series:
    """A series, with the table of ROIs and the rows of it that the series covers."""

    name: str
    group: Any
    table: Any
    rows: np.ndarray
    others: list[_Series]  # all series of the file

    @cached_property
    def kind(self) -> str:
        ending = "/".join(self.name.lower().split("/")[-2:])
        return next((kind for kind, pattern in KINDS.items() if re.search(pattern, ending)), "raw")

    @property
    def second_channel(self) -> bool:
        return "chan2" in self.name.lower()

    @property
    def plane(self) -> int | None:
        number = re.search(r"plane(\d+)$", self.name.lower())
        return int(number[1]) if number else None

    @cached_property
    def columns(self) -> dict[str, Any]:
        return {name.lower(): node for name, node in hdf5.members(self.table)}

    def companion(self, kind: str) -> _Series | None:
        """The series of this kind for the same ROIs and channel."""
        wanted = (kind, self.second_channel, self.table)
        alike = [other for other in self.others if (other.kind, other.second_channel, other.table) == wanted]
        return next((other for other in alike if np.array_equal(other.rows, self.rows)), None)

    @property
    def through_neuroconv(self) -> bool:
        return bool(self.columns.keys() & {"roi_name", "roicentroids"})

    @cached_property
    def tool(self) -> str | None:
        """The program that found the ROIs, where the table shows it."""
        description, iscell = hdf5.text(self.table, "description").lower(), self.columns.get("iscell")
        if "suite2p" in description or (iscell is not None and iscell.ndim == 2):
            return "suite2p"
        if (iscell is not None or self.through_neuroconv) and self.companion("neuropil"):
            return "suite2p"
        by_caiman = self.columns.keys() & {"keep", "is_accepted", "cnn_preds"} or "caiman" in description
        return "CaImAn" if by_caiman or description == "cnmf_rois" else None

    @cached_property
    def accepted(self) -> tuple[np.ndarray, str]:
        """Whether each ROI of the series is a cell, and the columns that say so."""
        accepting, rejecting = (
            {
                name: rois.is_accepted(hdf5.values(self.columns[name]))[self.rows]
                for name in names
                if hdf5.holds_numbers(self.columns.get(name))
            }
            for names in (ACCEPTING, REJECTING)
        )
        if rejecting and "accepted" in accepting and not accepting["accepted"].any():
            del accepting["accepted"]  # CaImAn writes both columns even if nobody curated
        return rois.curated(len(self.rows), accepting, rejecting)

    def traces(self, notes: list[str]) -> np.ndarray:
        """Frames by ROIs, in the series' unit."""
        traces = nwb_session.scaled(self.group)
        traces = traces[:, None] if traces.ndim == 1 else traces
        if traces.ndim != 2 or len(self.rows) not in traces.shape:
            raise InputError(
                f"{self.name} holds {shape_text(traces.shape)} values for {len(self.rows)} ROIs. "
                "Save it again with a column for each ROI."
            )
        if traces.shape[1] == len(self.rows):
            return traces
        notes.append("The series is stored with ROIs in rows, against NWB's rule, and was turned.")
        return traces.T


def holds(file: Any) -> bool:
    """Whether this open HDF5 file is NWB."""
    return "nwb_version" in file.attrs or "nwb_version" in list(file)


def read(file: Any, choices: Choices) -> Stored:
    """The accepted cells of one series, or of all planes of suite2p, with the trials and behaviour."""
    nodes = hdf5.everything(file)
    found: list[_Series] = []
    for name, node in nodes.items():
        if hdf5.is_group(node) and hdf5.text(node, "neurodata_type") == "RoiResponseSeries":
            region = hdf5.child(node, "rois")
            rows = hdf5.values(region).astype(int).ravel()
            found.append(_Series(name, node, file[region.attrs["table"]], rows, found))
    if not found:
        raise InputError(
            series.holds_spikes("This NWB file")
            if "units/spike_times" in nodes
            else "This NWB file has no RoiResponseSeries, so no traces. If it holds only the movie, extract "
            "them first, as with suite2p or CaImAn."
        )
    shapes = {each.name: hdf5.child(each.group, "data").shape for each in found}
    chosen = _chosen(found, shapes, choices.series)
    notes = [series.taken(chosen[0].name, shapes)]
    if len(chosen) > 1:
        notes = [f"Traces from {', '.join(each.name for each in chosen)}; --series picks one plane."]
    source = chosen[0].accepted[1]
    note = rois.accepted(np.concatenate([each.accepted[0] for each in chosen]), source)[1]
    stored = rois.side_by_side({f"plane{each.plane}": _stored(each, len(chosen) > 1) for each in chosen})
    stored = replace(stored, notes=(*notes, *[note] * bool(source), *stored.notes))
    return nwb_session.with_session(stored, nodes, chosen[0].group)


def _chosen(found: list[_Series], shapes: series.Shapes, wanted: str | None) -> list[_Series]:
    """One series, or the planes that suite2p's own folder would give together."""
    if wanted is None:
        likely = [each for each in found if _is_default(each)]
        if not likely and (spikes := [each.name for each in found if each.kind == "spikes"]):
            raise InputError(series.holds_spikes(spikes[0]))
    else:
        likely = [each for each in found if each.name in series.matching(wanted, shapes)]
    planes = {each.plane: each for each in likely if each.tool == "suite2p" and each.plane is not None}
    stems = {re.sub(r"\d+$", "", each.name) for each in likely}
    if len(planes) == len(likely) and len(stems) == 1:
        return [planes[number] for number in sorted(planes)]
    if wanted is not None:
        return [each for each in found if each.name == series.named(wanted, shapes)]
    if len(likely) != 1:
        cause = "more than one series of traces" if likely else "only series of neuropil or background"
        raise series.ambiguous(f"The file holds {cause}", shapes)
    return likely


def _is_default(candidate: _Series) -> bool:
    """Whether this could be the series meant, which is the one that the tool's own files would give."""
    if candidate.kind in ("neuropil", "background", "spikes"):
        return False
    if candidate.tool == "suite2p" and candidate.second_channel:
        return all(other.second_channel for other in candidate.others)
    derived = candidate.kind == "denoised" or (candidate.kind == "dff" and candidate.tool is not None)
    return not (derived and candidate.companion("raw"))


def _stored(chosen: _Series, among_others: bool) -> Stored:
    notes: list[str] = []
    guesses = [series.holds_spikes(chosen.name)] * (chosen.kind == "spikes")
    traces, cells = _restored(chosen, notes, guesses), chosen.accepted[0]
    rows = chosen.rows[cells]
    names = _names(chosen, notes)[cells].tolist()
    positions = _centres(chosen, rows)
    if positions is not None:
        if chosen.tool == "suite2p" and chosen.plane is not None:
            positions = np.column_stack(
                [positions[:, :2], np.full((len(rows), int(among_others)), chosen.plane)]
            )
        notes.append("Positions are the masks' centres, in pixels.")
    held = nwb_session.columns_of(chosen.table)
    labels = {
        name: pl.Series(nwb_session.column(held[name]))[rows] for name in filter(LABELS.fullmatch, held)
    }
    notes += [f"Labels from the ROIs' {', '.join(labels)}."] * bool(labels)
    stored = Stored(
        traces if cells.all() else traces[:, cells],
        cells_in_rows=False,
        positions=positions,
        names=names,
        labels=pl.DataFrame({"cell": names, **labels}) if labels else None,
        notes=tuple(notes),
        guesses=tuple(guesses),
    )
    return _timed(stored, chosen)


def _restored(chosen: _Series, notes: list[str], guesses: list[str]) -> np.ndarray:
    """The traces as the tool's own files give them: without suite2p's neuropil, with CaImAn's noise."""
    traces = chosen.traces(notes)
    if chosen.tool == "suite2p" and len(traces) and not traces[-1].any() and traces.any():
        padding = int(traces[::-1].any(axis=1).argmax())
        traces = traces[:-padding]
        notes.append(f"Left out the frames of zeros ({padding}) with which suite2p pads a shorter plane.")
    if chosen.kind != "raw":
        return traces
    if neuropil := chosen.companion("neuropil"):
        if chosen.tool == "suite2p":
            guesses.append(rois.ASSUMED_NEUROPIL)
            return traces - rois.NEUROPIL_COEFFICIENT * neuropil.traces([])[: len(traces)]
        guesses.append(f"{neuropil.name} was not subtracted, as the file does not say whether it has been.")
    residuals = hdf5.child(chosen.group.parent.parent, "residuals/data")
    if "rejected" in chosen.columns and getattr(residuals, "shape", None) == traces.shape:
        notes.append("CaImAn's residuals were added, which gives the traces with their noise (C + YrA).")
        return traces + nwb_session.scaled(residuals.parent)
    return traces


def _names(chosen: _Series, notes: list[str]) -> np.ndarray:
    if chosen.tool == "suite2p" and chosen.plane:  # the ids count on through the planes
        notes.append("Names are suite2p's ROI numbers, from 0.")
        return np.arange(len(chosen.rows)).astype(str)
    for column in ("roi_name", "id"):
        if column in chosen.columns:
            names = np.array(hdf5.texts(chosen.columns[column]))[chosen.rows]
            if len(set(names)) == len(names):
                notes.append(f"Names are the ROIs' {column}s.")
                return names
    notes.append("Names are the ROIs' row numbers.")
    return chosen.rows.astype(str)


def _centres(chosen: _Series, rows: np.ndarray) -> np.ndarray | None:
    if not rows.size:
        return None
    for column in ("pixel_mask", "voxel_mask"):
        masks, ends = hdf5.child(chosen.table, column), hdf5.numbers(chosen.table, f"{column}_index")
        if masks is not None and ends is not None:
            pixels = hdf5.values(masks)
            if pixels.dtype.names:
                pixels = np.column_stack([pixels[field] for field in pixels.dtype.names])
            if chosen.tool == "suite2p" or chosen.through_neuroconv:  # both write y in the field named x
                pixels[:, [0, 1]] = pixels[:, [1, 0]]
            parts = np.split(pixels, ends.astype(int))
            return np.array([rois.weighted_centre(parts[row][:, :-1], parts[row][:, -1]) for row in rows])
    images = hdf5.child(chosen.table, "image_mask")
    if hdf5.holds_numbers(images) and images.ndim in (3, 4):
        # CaImAn's own export pours the pixels of a (width, height) image into a (height, width) array.
        by_caiman = {"r", "snr", "accepted", "rejected"} <= chosen.columns.keys()
        size = images.shape[:0:-1] if by_caiman else images.shape[1:]
        centres = np.array([rois.centre(hdf5.values(images, row).reshape(size)) for row in rows])
        return centres[:, [1, 2, 0]] if by_caiman and images.ndim == 4 else centres
    return None


def _timed(stored: Stored, chosen: _Series) -> Stored:
    times, frames = hdf5.numbers(chosen.group, "timestamps"), len(stored.traces)
    if times is not None:
        if times.shape in ((frames,), hdf5.child(chosen.group, "data").shape[:1]) and len(times) >= frames:
            times = times[:frames].astype(np.float64)
            return replace(stored, times=times, rate_source="from the series' timestamps")
        return replace(stored, no_rate=f"The series has {times.size} timestamps for {frames} frames")
    if rate := nwb_session.rate_of(chosen.group):
        typed_in = rate == rois.DEFAULT_RATES.get(chosen.tool or "")
        source = f"stated by {chosen.tool}" if typed_in else "stated for the series"
        return replace(stored, rate=rate, rate_source=rois.rate_source(source, chosen.tool, rate))
    # The plane's rate is the camera's, or a form's default; the traces may have been averaged since.
    camera = hdf5.numbers(chosen.table, "imaging_plane/imaging_rate")
    hint = (
        "" if camera is None else f" (its imaging plane says {camera.item():g} Hz, which may not hold for it)"
    )
    return replace(stored, no_rate=f"The series states a frame rate of 0{hint}")
