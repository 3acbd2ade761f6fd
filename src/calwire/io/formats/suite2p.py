"""The files that suite2p 0.14 and 1.x save: a folder for each plane, their `combined` view, and Fall.mat."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import pickles, rois, suite2p_plane
from calwire.io.formats.arrays import Variables
from calwire.io.formats.npy import read_array
from calwire.io.formats.suite2p_plane import STAT_KEYS, Plane, Settings, bad_frames, settings_in
from calwire.io.stored import Choices, Stored, decoding, naming, require_room

SETTINGS_FILES = ("db.npy", "reg_outputs.npy", "ops.npy", "settings.npy")  # the later overrides the earlier
COMPANIONS = ("Fneu.npy", "iscell.npy", "stat.npy", "ops.npy", "settings.npy")
PLANE_FILES = ("F.npy", "F_chan2.npy", "Fneu_chan2.npy", "spks.npy", "redcell.npy", "detect_outputs.npy")
SECOND_CHANNEL = "_chan2"


def accepts(path: Path) -> bool:
    """Whether this is a plane's folder or file, or a folder above the planes."""
    if path.is_dir():
        return _is_plane(path) or bool(_plane_folders(path))
    return path.name in (*PLANE_FILES, *SETTINGS_FILES, *COMPANIONS) and _is_plane(path.parent)


def _is_plane(folder: Path) -> bool:
    return (folder / "F.npy").is_file() and any((folder / name).is_file() for name in COMPANIONS)


def _plane_folders(folder: Path) -> dict[str, Path]:
    """The planes in their order, then `combined`."""
    root = folder / "suite2p" if (folder / "suite2p").is_dir() else folder
    planes = [plane for plane in root.glob("plane*") if re.fullmatch(r"plane\d+", plane.name)]
    planes.sort(key=lambda plane: int(plane.name[5:]))
    return {plane.name: plane for plane in [*planes, root / "combined"] if (plane / "F.npy").is_file()}


def read(path: Path, choices: Choices) -> Stored:
    """The accepted cells of the chosen planes. A series names a plane, F_chan2, or both: plane1/F_chan2."""
    single = path if path.is_dir() else path.parent
    folders = {single.resolve().name: single} if _is_plane(single) else _plane_folders(path)
    wanted, _, array = (choices.series or "").rpartition("/")
    if array not in ("F", "F_chan2"):
        wanted, array = choices.series or "", path.stem if path.is_file() else "F"
    channel = SECOND_CHANNEL if array.endswith(SECOND_CHANNEL) else ""
    planes = [_from_folder(name, folders[name], channel) for name in _chosen(folders, wanted or None)]
    if not wanted and len(planes) > 1:
        flyback = {
            f"plane{number:.0f}" for plane in planes for number in plane.settings.get("ignore_flyback", ())
        }
        planes = [plane for plane in planes if plane.name not in flyback] or planes
    source = f"F{channel}.npy of {', '.join(plane.name for plane in planes)}"
    return _together(planes, source, not channel and (folders[planes[0].name] / "F_chan2.npy").is_file())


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


def _unpickled(file: Path, extract: Callable[[list[Any]], Any], unread: list[str]) -> Any:
    if not file.is_file():
        return None
    try:
        with file.open("rb") as stream:
            return extract(pickles.read_objects(stream))
    except Exception as error:  # whatever is wrong with a pickle, the traces do not depend on it
        unread.append(f"{file.resolve().parent.name}/{file.name} was not read: {str(error)[:200]}.")
        return None


def _settings(folder: Path, unread: list[str]) -> Settings:
    def extract(items: list[Any]) -> Settings:
        return settings_in(lambda path: _nested(items[0], path))

    settings: Settings = {}
    for name in SETTINGS_FILES:
        settings |= _unpickled(folder / name, extract, unread) or {}
    if folder.resolve().name == "combined":  # which keeps the bad frames of its last plane only
        planes = [plane for name, plane in _plane_folders(folder / "..").items() if name != "combined"]
        marked = [settings, *(_settings(plane, unread) for plane in planes)]
        frames = max(len(each.get("badframes", ())) for each in marked)
        settings["badframes"] = np.any([bad_frames(each, frames) for each in marked], axis=0)
    return settings


def _nested(value: Any, path: str) -> Any:
    for part in path.split("/"):
        value = value.get(part) if isinstance(value, dict) else None
    return pickles.plain(value)


def _stat(items: list[Any]) -> list[dict[str, np.ndarray]]:
    return [
        {key: np.asarray(pickles.plain(roi[key]), float) for key in STAT_KEYS if key in roi or key == "med"}
        for roi in items
    ]


def _from_folder(name: str, folder: Path, channel: str) -> Plane:
    fluorescence, neuropil, iscell, redcell = (
        _array(folder, f"{array}.npy") for array in (f"F{channel}", f"Fneu{channel}", "iscell", "redcell")
    )
    if fluorescence is None:
        raise InputError(f"{name} has no F{channel}.npy, which holds the traces. Give F.npy.")
    unread: list[str] = []
    settings, stat = _settings(folder, unread), _unpickled(folder / "stat.npy", _stat, unread)
    return Plane(name, fluorescence, neuropil, iscell, redcell, stat, settings, unread)


def saved_in(found: Variables, choices: Choices) -> bool:
    """Whether these are the variables of a Fall.mat, and its fluorescence is wanted."""
    wanted = choices.series or "F"
    return wanted in ("F", "F_chan2") and {wanted, "Fneu", "iscell"} <= found.keys()


def from_matlab(path: Path, found: Variables, choices: Choices) -> Stored:
    """The accepted cells of a Fall.mat, brought up to date with the files that suite2p left beside it."""

    def matrix(name: str) -> np.ndarray | None:
        values = found[name].read() if name in found else np.empty(0)
        by_roi = values.ndim == 1 and len(fluorescence) > 1
        return None if not values.size else values if by_roi else np.atleast_2d(values)

    array = choices.series or "F"
    channel, fluorescence = array.removeprefix("F"), np.atleast_2d(found[array].read())
    places = [f"stat/{roi + 1}" for roi in range(len(fluorescence))] if len(fluorescence) > 1 else ["stat"]
    stat = [
        {key: found[f"{at}/{key}"].read() for key in STAT_KEYS if f"{at}/{key}" in found} for at in places
    ]
    plane = Plane(
        path.name,
        fluorescence,
        matrix(f"Fneu{channel}"),
        matrix("iscell"),
        matrix("redcell"),
        stat=stat if all("med" in roi for roi in stat) else None,
        settings=settings_in(lambda key: found[f"ops/{key}"].read() if f"ops/{key}" in found else None),
    )
    if path.name.lower() == "fall.mat":
        plane = _updated(plane, path.parent)
    return _together([plane], array, not channel and "F_chan2" in found)


def _updated(plane: Plane, folder: Path) -> Plane:
    """Curation in suite2p's window changes only the .npy files, and 1.x leaves settings out of Fall.mat."""
    iscell, redcell = _array(folder, "iscell.npy"), _array(folder, "redcell.npy")
    beside = _settings(folder, plane.guesses)
    plane.settings = beside | plane.settings
    if beside.get("badframes", np.zeros(0)).any():
        plane.settings["badframes"] = beside["badframes"]
    if iscell is None or plane.iscell is None:
        return plane
    before, now = rois.is_accepted(plane.iscell), rois.is_accepted(iscell)
    if len(now) != len(before):
        raise InputError(
            f"It has {len(before)} ROIs, but iscell.npy beside it has {len(now)}, as after ROIs were drawn "
            f"or merged. Give the folder, {folder}, or move Fall.mat out of it to read it as it is."
        )
    if not np.array_equal(now, before):
        plane.guesses.append(
            f"Fall.mat accepts {before.sum()} cells, and disagrees with iscell.npy beside it, which accepts "
            f"{now.sum()}. iscell.npy was used, because curation in suite2p changes only that file."
        )
    return replace(plane, iscell=iscell, redcell=plane.redcell if redcell is None else redcell)


def _together(planes: list[Plane], source: str, has_second_channel: bool) -> Stored:
    other = "; --series F_chan2 picks the other channel" * has_second_channel
    notes = [f"Traces from suite2p's {source}{other}."]
    accepted = rois.accepted(np.concatenate([plane.cells for plane in planes]), "iscell")[1]
    unlabelled = all(plane.iscell is None for plane in planes)
    notes.append("There is no iscell.npy, so every ROI was taken as a cell." if unlabelled else accepted)
    if parts := sum(plane.merged_away.sum() for plane in planes):
        notes.append(f"Left out {parts} ROIs that were merged into others by hand.")
    stored = rois.side_by_side({plane.name: suite2p_plane.stored(plane, len(planes) > 1) for plane in planes})
    marked = [bad_frames(plane.settings, len(stored.traces)) for plane in planes if plane.cells.any()]
    if bad := np.any(marked, axis=0).sum():
        notes.append(f"Left out {bad} frames that suite2p marks as bad (badframes).")
    if stored.joins:
        notes.append(f"suite2p joined {len(stored.joins) + 1} recordings. No lag crosses a join.")
    return replace(stored, notes=(*notes, "Names are suite2p's ROI numbers, from 0.", *stored.notes))
