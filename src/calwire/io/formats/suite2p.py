"""What suite2p 0.14 and 1.x save: a folder for each plane, their `combined` view, and Fall.mat."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import pickles, rois
from calwire.io.formats.npy import read_array
from calwire.io.formats.variables import Variables
from calwire.io.stored import Choices, Stored, decoding, naming, require_room, shape_text

COMPANIONS = ("Fneu.npy", "iscell.npy", "stat.npy", "ops.npy", "settings.npy")
PLANE_FILES = ("F.npy", "F_chan2.npy", "Fneu_chan2.npy", "spks.npy", "redcell.npy", "db.npy", *COMPANIONS)
# Where each setting lies, in 1.x and then in 0.14.
SETTINGS = {
    "fs": ("fs",),
    "coefficient": ("extraction/neuropil_coefficient", "neucoeff"),
    "height": ("Ly",),
    "width": ("Lx",),
}
DEFAULT_RATE = 10


@dataclass
class _Plane:
    """One folder or Fall.mat, with all of its ROIs. `places` holds x, y and the plane's number."""

    name: str
    fluorescence: np.ndarray
    neuropil: np.ndarray | None
    labels: np.ndarray | None
    places: np.ndarray | None
    settings: dict[str, float]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        shape = self.fluorescence.shape
        if len(shape) != 2:
            raise InputError(f"F of {self.name} is not a matrix of ROIs by frames. Run suite2p again.")
        for what, array, axes in (
            ("Fneu", self.neuropil, 2),
            ("iscell", self.labels, 1),
            ("stat", self.places, 1),
        ):
            if array is not None and array.shape[:axes] != shape[:axes]:
                raise InputError(
                    f"In {self.name}, F is {shape_text(shape)} but {what} is {shape_text(array.shape)}. "
                    "They come from different runs; keep the files of one run together."
                )


def accepts(path: Path) -> bool:
    if path.is_dir():
        return _is_plane(path) or bool(_plane_folders(path))
    return path.name in PLANE_FILES and _is_plane(path.parent)


def _is_plane(folder: Path) -> bool:
    return (folder / "F.npy").is_file() and any((folder / name).is_file() for name in COMPANIONS)


def _plane_folders(folder: Path) -> dict[str, Path]:
    """The planes in their order, then `combined`."""
    root = folder / "suite2p" if (folder / "suite2p").is_dir() else folder
    planes = [plane for plane in root.glob("plane*") if re.fullmatch(r"plane\d+", plane.name)]
    planes.sort(key=lambda plane: int(plane.name[5:]))
    return {plane.name: plane for plane in [*planes, root / "combined"] if (plane / "F.npy").is_file()}


def read(path: Path, choices: Choices) -> Stored:
    single = path if path.is_dir() else path.parent
    folders = {single.resolve().name: single} if _is_plane(single) else _plane_folders(path)
    channel = "_chan2" if path.name.endswith("_chan2.npy") else ""
    chosen = _chosen(folders, choices.series)
    planes = [_from_folder(name, folders[name], channel) for name in chosen]
    return _stacked(planes, f"F{channel}.npy of {', '.join(chosen)}")


def _chosen(folders: dict[str, Path], wanted: str | None) -> list[str]:
    shapes = {}
    for name, folder in folders.items():
        with naming(Path(name, "F.npy")), decoding("a .npy file"), (folder / "F.npy").open("rb") as file:
            shapes[name] = pickles.read_header(file)[0]
    planes = [name for name in folders if name != "combined"] or ["combined"]
    if len(planes) > 1:
        shapes["planes"] = (sum(shapes[name][0] for name in planes), max(shapes[name][-1] for name in planes))
    if wanted is not None and (name := series.named(wanted, shapes)) != "planes":
        return [name]
    require_room(shapes.get("planes", ()), np.dtype(np.float64))
    if wanted is None and "combined" in folders:
        # Curation in one view is not always copied to the other, and nothing says which is meant.
        *apart, together = (_array(folders[name], "iscell.npy") for name in [*planes, "combined"])
        known = [labels for labels in apart if labels is not None]
        if together is not None and len(known) == len(apart):
            stacked = np.concatenate([rois.is_accepted(labels) for labels in known])
            if not np.array_equal(stacked, rois.is_accepted(together)):
                raise series.ambiguous("The planes and their combined view accept different cells", shapes)
    return planes


def _array(folder: Path, name: str) -> np.ndarray | None:
    with naming(Path(folder.name, name)):
        return read_array(folder / name) if (folder / name).is_file() else None


def _from_folder(name: str, folder: Path, channel: str) -> _Plane:
    notes: list[str] = []

    def unpickled(file_name: str, extract: Callable[[list[Any]], Any]) -> Any:
        if not (folder / file_name).is_file():
            return None
        try:
            with (folder / file_name).open("rb") as file:
                return extract(pickles.read_objects(file))
        except Exception as error:  # whatever is wrong with a pickle, the traces do not depend on it
            notes.append(f"{name}/{file_name} was not read: {str(error)[:200]}.")
            return None

    settings: dict[str, float] = {}
    for file_name in ("db.npy", "ops.npy", "settings.npy"):
        settings |= unpickled(file_name, lambda items: _settings(lambda key: _nested(items[0], key))) or {}
    places = unpickled(
        "stat.npy",
        lambda items: _places([(pickles.plain(roi["med"]), roi.get("iplane", 0)) for roi in items]),
    )
    fluorescence = _array(folder, f"F{channel}.npy")
    if fluorescence is None:
        raise InputError(f"{name} has no F{channel}.npy, which holds the traces. Give F.npy.")
    neuropil, labels = _array(folder, f"Fneu{channel}.npy"), _array(folder, "iscell.npy")
    return _Plane(name, fluorescence, neuropil, labels, places, settings, notes)


def _nested(value: Any, key: str) -> Any:
    for part in key.split("/"):
        value = value.get(part) if isinstance(value, dict) else None
    return pickles.plain(value)


def _settings(look_up: Callable[[str], Any]) -> dict[str, float]:
    found = {}
    for setting, keys in SETTINGS.items():
        for key in reversed(keys):
            value = np.asarray(look_up(key))
            if value.size == 1 and value.dtype.kind in "fiu" and np.isfinite(value).all():
                found[setting] = float(value.item())
    return found


def _places(medians_and_planes: list[tuple[Any, Any]]) -> np.ndarray:
    return np.array([(med[-1], med[-2], plane) for med, plane in medians_and_planes], float).reshape(-1, 3)


def saved_in(found: Variables) -> bool:
    return {"F", "Fneu", "iscell"} <= found.keys()


def from_matlab(found: Variables) -> Stored:
    def value(name: str, default: Any = None) -> Any:
        return found[name].read() if name in found else default

    fluorescence, neuropil = np.atleast_2d(value("F")), np.atleast_2d(value("Fneu"))
    count = len(fluorescence)
    stat = [f"stat/{roi + 1}" for roi in range(count)] if count > 1 else ["stat"]
    places = None
    if all(f"{roi}/med" in found for roi in stat):
        places = _places([(value(f"{roi}/med"), value(f"{roi}/iplane", 0)) for roi in stat])
    settings = _settings(lambda key: value(f"ops/{key}"))
    labels = np.atleast_2d(value("iscell")) if count == 1 else value("iscell")
    return _stacked([_Plane("the file", fluorescence, neuropil, labels, places, settings)], "F")


def _stacked(planes: list[_Plane], source: str) -> Stored:
    notes = [f"Traces from suite2p's {source}.", *(note for plane in planes for note in plane.notes)]
    labels = [
        np.ones(len(plane.fluorescence), bool) if plane.labels is None else rois.is_accepted(plane.labels)
        for plane in planes
    ]
    rows, note = rois.accepted(np.concatenate(labels), "iscell")
    unlabelled = all(plane.labels is None for plane in planes)
    notes.append("There is no iscell.npy, so every ROI was kept." if unlabelled else note)
    frames = max(plane.fluorescence.shape[1] for plane in planes)
    traces = np.zeros((frames, len(rows)), np.result_type(planes[0].fluorescence, np.float32))
    names: list[str] = []
    for plane, accepted in zip(planes, labels, strict=True):
        corrected, note = _corrected(plane, accepted)
        traces[: corrected.shape[1], len(names) : len(names) + len(corrected)] = corrected.T
        prefix = f"{plane.name}_" if len(planes) > 1 else ""
        names += [f"{prefix}{roi}" for roi in np.flatnonzero(accepted)]
        notes.append(note)
    notes.append("Names are suite2p's ROI numbers, from 0.")
    recorded = min(
        _recorded_frames(plane) for plane, cells in zip(planes, labels, strict=True) if cells.any()
    )
    if recorded < frames:
        notes.append(f"Left out the last {frames - recorded} frames, which not every plane has.")
    positions = _positions(planes, notes)
    rates = {plane.settings["fs"] for plane in planes if plane.settings.get("fs", 0) > 0}
    rate = min(rates) if len(rates) == 1 else None
    unread = "".join(f"{note} " for plane in planes for note in plane.notes if "stat.npy" not in note)
    return Stored(
        traces,
        cells_in_rows=False,
        rate=rate,
        rate_source="suite2p's fs" + " (also its default: check it)" * (rate == DEFAULT_RATE),
        no_rate="The planes state different frame rates"
        if rates
        else f"{unread}suite2p's settings (ops.npy or settings.npy) are missing or give no frame rate",
        keep=np.arange(frames) < recorded,
        positions=None if positions is None else positions[rows],
        names=names,
        notes=tuple(dict.fromkeys(notes)),
    )


def _corrected(plane: _Plane, accepted: np.ndarray) -> tuple[np.ndarray, str]:
    if plane.neuropil is None:
        return plane.fluorescence[accepted], f"{plane.name} has no Fneu.npy, so no neuropil was subtracted."
    coefficient = plane.settings.get("coefficient", rois.NEUROPIL_COEFFICIENT)
    source = "stored" if "coefficient" in plane.settings else "default"
    note = f"Neuropil subtracted with suite2p's {source} coefficient: F - {coefficient:g} Fneu."
    return plane.fluorescence[accepted] - coefficient * plane.neuropil[accepted], note


def _is_combined(plane: _Plane) -> bool:
    return plane.name == "combined" or (plane.places is not None and len(set(plane.places[:, 2])) > 1)


def _recorded_frames(plane: _Plane) -> int:
    """The frames before the zeros with which the combined view pads its shorter planes."""
    frames = plane.fluorescence.shape[1]
    if not _is_combined(plane):
        return frames
    padded = plane.fluorescence[plane.fluorescence[:, -1] == 0] != 0
    return frames - int(padded[:, ::-1].argmax(axis=1).max(initial=0))


def _positions(planes: list[_Plane], notes: list[str]) -> np.ndarray | None:
    places = [plane.places for plane in planes if plane.places is not None]
    if len(places) < len(planes):
        return None
    if len(planes) == 1 and not _is_combined(planes[0]):
        notes.append("Positions from stat, in pixels.")
        return places[0][:, :2]
    if len(planes) > 1:
        for plane, place in zip(planes, places, strict=True):
            place[:, 2] = int(plane.name.removeprefix("plane"))
    else:
        _untile(places[0], planes[0].settings, notes)
    notes.append("Positions from stat: x and y in pixels within each plane, and the plane's number as z.")
    return np.concatenate(places)


def _untile(places: np.ndarray, settings: dict[str, float], notes: list[str]) -> None:
    """Undo the combined view's layout, in which the planes lie side by side in a grid on one canvas."""
    plane = places[:, 2].astype(int)
    count = plane.max() + 1
    canvas = np.array([settings.get("width", 0), settings.get("height", 0)])
    for across in range(1, min(count, 1000) + 1) if canvas.all() else ():
        tile = canvas / [across, -(-count // across)]
        within = places[:, :2] - np.column_stack([plane % across, plane // across]) * tile
        if ((within >= 0) & (within < tile)).all():
            places[:, :2] = within
            return
    for number in np.unique(plane):
        places[plane == number, :2] -= places[plane == number, :2].min(axis=0)
    notes.append("The planes' size is not stated, so they were aligned by their outermost ROIs.")
