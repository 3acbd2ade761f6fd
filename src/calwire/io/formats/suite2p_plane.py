"""What the arrays and settings of one suite2p plane mean: its cells, their places, bad frames and joins."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.io.formats import rois
from calwire.io.stored import Stored, shape_text

# Where each setting may lie; 0.14 and 1.x differ, and so do their readers of movies.
SETTINGS = {
    "coefficient": ("extraction/neuropil_coefficient", "neucoeff"),
    "frames_per_folder": ("frames_per_folder", "nframes_per_folder"),
    **{key: (key,) for key in ("fs", "Ly", "Lx", "dy", "dx", "iplane", "nrois", "ignore_flyback")},
    **{key: (key,) for key in ("badframes", "frames_per_file")},
}
STAT_KEYS = ("med", "iplane", "imerge", "inmerge", "manual")
SHORTEST_RECORDING = 20  # frames; some microscopes write a file for each frame
SAMPLED_STEPS = 500
MOST_TILES = 1000  # bounds the search for the combined view's layout
Settings = dict[str, np.ndarray]


def settings_in(look_up: Callable[[str], Any]) -> Settings:
    """Those of `SETTINGS` that hold numbers, each as a flat array. `look_up` takes a path such as a/b."""
    found = {}
    for setting, keys in SETTINGS.items():
        for key in reversed(keys):
            value = np.ravel(look_up(key))
            if value.size and value.dtype.kind in "fiub" and np.isfinite(value).all():
                found[setting] = value
    return found


@dataclass
class Plane:
    """One folder or Fall.mat, with all of its ROIs in rows. `guesses` are as in `Stored`."""

    name: str
    fluorescence: np.ndarray
    neuropil: np.ndarray | None
    iscell: np.ndarray | None
    redcell: np.ndarray | None
    stat: list[dict[str, np.ndarray]] | None
    settings: Settings
    guesses: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        shape = self.fluorescence.shape
        if self.fluorescence.ndim != 2:
            raise InputError(f"F of {self.name} is not a matrix of ROIs by frames. Run suite2p again.")
        others = {
            "Fneu": None if self.neuropil is None else self.neuropil.shape,
            "iscell": None if self.iscell is None else self.iscell.shape[:1],
            "stat": None if self.stat is None else (len(self.stat),),
        }
        for what, other in others.items():
            if other is not None and other != shape[: len(other)]:
                raise InputError(
                    f"In {self.name}, F is {shape_text(shape)} but {what} is {shape_text(other)}. "
                    "They come from different runs; keep the files of one run together."
                )

    def setting(self, name: str, default: float = 0) -> float:
        """A setting that is one number."""
        value = self.settings.get(name, np.empty(0))
        return float(value[0]) if len(value) == 1 else default

    @cached_property
    def merged_away(self) -> np.ndarray:
        """The ROIs that were merged into another by hand. suite2p keeps them, still marked as cells."""
        stat, parts = self.stat or [], np.zeros(len(self.fluorescence), bool)
        parts[: len(stat)] = [roi.get("inmerge", 0) > 0 for roi in stat]
        # Opening the files again clears `inmerge`, and drawing an ROI shifts the numbers in `imerge`.
        shifted = parts.any() and any("manual" in roi for roi in stat)
        listed: set[int] = set()
        for number in reversed(range(len(stat))):
            own = set(np.ravel(stat[number].get("imerge", ())).tolist())
            parts[number] |= bool(own & listed) or (number in listed and not shifted)
            listed |= own
        return parts

    @cached_property
    def cells(self) -> np.ndarray:
        """Whether each ROI is a cell."""
        return ~self.merged_away & (True if self.iscell is None else rois.is_accepted(self.iscell))

    @cached_property
    def origins(self) -> np.ndarray:
        """For each ROI of the combined view, the number of the folder that it came from."""
        return np.array([roi.get("iplane", 0) for roi in self.stat or []], int)

    @property
    def is_combined(self) -> bool:
        return self.name == "combined" or len(set(self.origins)) > 1


def stored(plane: Plane, among_others: bool) -> Stored:
    """The plane's cells. If it is read `among_others`, its positions have a z."""
    traces, names = plane.fluorescence[plane.cells], [str(roi) for roi in np.flatnonzero(plane.cells)]
    notes, guesses = [], list(plane.guesses)
    if plane.neuropil is None:
        guesses.append(f"{plane.name} has no Fneu.npy, so no neuropil was subtracted.")
    else:
        coefficient = plane.setting("coefficient", rois.NEUROPIL_COEFFICIENT)
        traces = traces - coefficient * plane.neuropil[plane.cells]
        if "coefficient" in plane.settings:
            notes.append(f"Neuropil subtracted with suite2p's stored coefficient: F - {coefficient:g} Fneu.")
        else:
            guesses.append(rois.ASSUMED_NEUROPIL)
    keep = ~bad_frames(plane.settings, traces.shape[1])
    if padding := _padding(plane):
        keep[-padding:] = False
        notes.append(f"Left out the last {padding} frames, which not every plane has.")
    positions, labels = _positions(plane, among_others, notes), None
    # Without a second channel, suite2p fills redcell with zeros or leaves it empty.
    if plane.redcell is not None and plane.redcell.shape[:1] == plane.cells.shape and plane.redcell.any():
        labels = pl.DataFrame({"cell": names, "redcell": rois.is_accepted(plane.redcell)[plane.cells]})
        notes.append("Labels from suite2p's redcell.")
    rate = plane.setting("fs") if plane.setting("fs") > 0 else None
    unread = "".join(f"{note} " for note in plane.guesses if "not read" in note and "stat.npy" not in note)
    return Stored(
        traces.T,
        cells_in_rows=False,
        rate=rate,
        rate_source=rois.rate_source("suite2p's fs", "suite2p", rate),
        no_rate=f"{unread}suite2p's settings (ops.npy or settings.npy) are missing or give no frame rate",
        keep=keep,
        joins=_joins(plane.settings, traces),
        positions=None if positions is None else positions[plane.cells],
        names=names,
        labels=labels,
        notes=tuple(notes),
        guesses=tuple(guesses),
    )


def bad_frames(settings: Settings, frames: int) -> np.ndarray:
    """Whether each frame moved too far to be registered, or was listed by the user in bad_frames.npy."""
    return np.isin(np.arange(frames), np.flatnonzero(settings.get("badframes", ())))


def _padding(plane: Plane) -> int:
    """How many frames of zeros the combined view added to its shortest plane."""
    if not plane.is_combined:
        return 0
    padded = plane.fluorescence[plane.fluorescence[:, -1] == 0] != 0
    return int(padded[:, ::-1].argmax(axis=1).max(initial=0))


def _joins(settings: Settings, traces: np.ndarray) -> tuple[int, ...]:
    """Where the recordings that suite2p registered together meet, in (cells, frames) traces."""
    frames = traces.shape[1]
    joins = np.cumsum(settings.get("frames_per_folder", ()))[:-1].tolist()
    files = settings.get("frames_per_file", np.zeros(1)).astype(int)
    if np.median(files) >= SHORTEST_RECORDING and traces.size:
        # Microscopes also split one recording, into files of one size. Interleaved planes vary by a frame.
        ends, full = np.cumsum(files)[:-1], files[:-1] >= files.max() - 1
        joins += ends[~full | _jumps_at(ends[full & (ends < frames)], traces)].tolist()
    return tuple(sorted({int(join) for join in joins if 0 < join < frames}))


def _jumps_at(frames: np.ndarray, traces: np.ndarray) -> bool:
    """Whether the traces typically change more on entering these frames than on 99% of others."""
    if not frames.size:
        return False
    others = np.setdiff1d(np.linspace(1, traces.shape[1] - 1, SAMPLED_STEPS).astype(int), frames)
    at, elsewhere = (np.abs(traces[:, to] - traces[:, to - 1].astype(float)) for to in (frames, others))
    weights = 1 / np.maximum(elsewhere.mean(axis=1), np.finfo(np.float32).tiny)
    return bool(np.median(weights @ at) > np.quantile(weights @ elsewhere, 0.99))


def _positions(plane: Plane, among_others: bool, notes: list[str]) -> np.ndarray | None:
    if plane.stat is None:
        return None
    places = np.array([roi["med"][:-3:-1] for roi in plane.stat], float).reshape(-1, 2)
    # A mesoscope's strips are saved as planes, though they lie side by side at one depth.
    strips = int(plane.setting("nrois", 1))
    is_strip = "dx" in plane.settings and (strips > 1 or "iplane" in plane.settings)
    if plane.is_combined:
        depths = plane.origins // (max(strips, 1) if is_strip else 1)
        _untile(places, depths, np.array([plane.setting("Lx"), plane.setting("Ly")]), notes)
    else:
        places += is_strip * np.array([plane.setting("dx"), plane.setting("dy")])
        if not among_others:
            notes.append("Positions from stat, in pixels.")
            return places
        number = int(plane.name.removeprefix("plane"))
        depths = np.full(
            len(places), plane.setting("iplane", number // max(strips, 1)) if is_strip else number
        )
    notes.append("Positions from stat: x and y in pixels, and the number of the depth as z.")
    return np.column_stack([places, depths])


def _untile(places: np.ndarray, depths: np.ndarray, canvas: np.ndarray, notes: list[str]) -> None:
    """Undo the combined view's layout, in which the depths lie side by side in a grid on one canvas."""
    count = depths.max(initial=0) + 1
    if count == 1:
        return
    for across in range(1, min(count, MOST_TILES) + 1) if canvas.all() else ():
        tile = canvas / [across, -(-count // across)]
        within = places - np.column_stack([depths % across, depths // across]) * tile
        if ((within >= 0) & (within < tile)).all():
            places[:] = within
            return
    for depth in np.unique(depths):
        places[depths == depth] -= places[depths == depth].min(axis=0)
    notes.append("The planes' size is not stated, so they were aligned by their outermost ROIs.")
