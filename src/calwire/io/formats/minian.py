"""Minian's folder of Zarr stores, one for each variable, whose axes go by name."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from polars.exceptions import ColumnNotFoundError

from calwire.errors import InputError
from calwire.io import series
from calwire.io.formats import rois
from calwire.io.stored import Choices, Stored, decoding, require_room
from calwire.io.tables.frames import numbers_in, read_table

TRACES = ("C", "YrA", "S")
DESCRIPTIONS = {"C": ["Minian's C is denoised."], "YrA": ["Minian's YrA is the raw form of C."]}
# Codecs that only move bytes. Others, such as pickle, can run code.
CODECS = {"blosc", "zstd", "zlib", "gzip", "bz2", "lz4", "bytes", "transpose", "shuffle", "delta", "crc32c"}
CODECS |= {"sharding_indexed"}
STAMPS = "timeStamps.csv"
STAMP_COLUMNS = ("Frame Number", "Time Stamp (ms)")


def _folder(path: Path) -> Path | None:
    places = (path.parent,) if path.suffix == ".zarr" else (path, path / "minian")
    return next((place for place in places if (place / "C.zarr").is_dir()), None)


def accepts(path: Path) -> bool:
    """Whether this is Minian's folder, its parent or one of its stores."""
    return path.is_dir() and _folder(path) is not None


def read(path: Path, choices: Choices) -> Stored:
    """The units that curation kept, with those that it merged as one."""
    folder = _folder(path) or path
    with decoding("a Minian store"):
        arrays = {name: _opened(folder, name, name) for name in TRACES if (folder / f"{name}.zarr").is_dir()}
        shapes = {name: array.shape for name, (array, _) in arrays.items()}
        name = series.named(
            choices.series or (path.stem if path.stem in shapes else _default(folder)), shapes
        )
        array, axes = arrays[name]
        if sorted(axes) != ["frame", "unit_id"]:
            raise InputError(
                f"{name}.zarr has the axes {axes}, not unit_id and frame. Give Minian's own output."
            )
        units, frames = _coordinate(folder, name, "unit_id"), _coordinate(folder, name, "frame")
        traces = _values(array) if axes[0] == "unit_id" else _values(array).T
        positions, labels = _centres(folder, units), _unit_labels(folder, units)
    notes = [series.taken(name, shapes), "Names are Minian's unit ids.", *DESCRIPTIONS.get(name, ())]
    if not np.array_equal(labels, units):
        kept = len(rois.accepted(labels >= 0, "unit_labels")[0])
        units = np.unique(labels[labels >= 0]).astype(int)
        traces = np.array([traces[labels == unit].mean(axis=0) for unit in units])
        if positions is not None:
            positions = np.array([positions[labels == unit].mean(axis=0) for unit in units])
        notes.append(
            f"As unit_labels says, {kept} of {len(labels)} units were kept. Averaging those that it merges "
            f"leaves {len(units)} cells."
        )
    if positions is not None:
        notes.append("Positions are the footprints' centres, in pixels.")
    return Stored(
        traces,
        cells_in_rows=True,
        rate_source=f"from the Miniscope's {STAMPS}",
        no_rate=f"Minian stores no frame rate, and no {STAMPS} for these frames lies beside its folder",
        times=_times(folder, frames),
        frame_numbers=frames,
        positions=positions,
        names=[str(unit) for unit in units],
        notes=tuple(notes),
        guesses=(series.holds_spikes(name),) * (name == "S"),
    )


def _default(folder: Path) -> str:
    """YrA is the raw form of C, unless it is left from a step before units were merged or dropped."""
    current = (folder / "YrA.zarr").is_dir() and all(
        np.array_equal(_coordinate(folder, "YrA", axis), _coordinate(folder, "C", axis))
        for axis in ("unit_id", "frame")
    )
    return "YrA" if current else "C"


def _unit_labels(folder: Path, units: np.ndarray) -> np.ndarray:
    """Each unit's id after curation in Minian's viewer: -1 if discarded, and shared by merged units."""
    for store in ("C", "A", "S", "unit_labels"):
        if (folder / f"{store}.zarr" / "unit_labels").is_dir():
            ids, labels = _coordinate(folder, store, "unit_id"), _coordinate(folder, store, "unit_labels")
            curated = dict(zip(ids, labels, strict=True))
            return np.array([curated.get(unit, -1) for unit in units])
    return units


def _coordinate(folder: Path, store: str, name: str) -> np.ndarray:
    return _values(_opened(folder, store, name)[0])


def _opened(folder: Path, store: str, name: str) -> tuple[Any, list[str]]:
    """An array and the names of its axes, once its codecs are known to be harmless."""
    try:
        import zarr
    except ImportError as error:
        raise InputError(
            "Reading Minian's output needs Zarr. In calwire's checkout, run: pip install '.[minian]'"
        ) from error
    place = folder / f"{store}.zarr" / name
    headers = [
        json.loads(file.read_bytes()) for file in (place / ".zarray", place / "zarr.json") if file.exists()
    ]
    if not headers:
        raise InputError(f"{store}.zarr has no array {name}. Copy the whole store, with its hidden files.")
    used = [header.get(key) for header in headers for key in ("compressor", "filters", "codecs")]
    if refused := set(_codec_names(used)) - CODECS:
        raise InputError(
            f"{store}.zarr is encoded with {min(refused)}, which is not opened as it could run code. "
            "Save it again with Zarr's default compression."
        )
    array = zarr.open_array(str(place), mode="r")
    axes: Any = headers[-1].get("dimension_names") or array.attrs.get("_ARRAY_DIMENSIONS", [])
    return array, list(axes)


def _codec_names(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (str(value[key]) for key in ("id", "name") if key in value)
        value = [item for item in value.values() if not isinstance(item, str)]
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _codec_names(item)


def _values(array: Any) -> np.ndarray:
    require_room(array.shape, array.dtype)
    values = np.asarray(array[...])
    # Zarr fills in a lost chunk without a word.
    if array.nchunks_initialized < array.nchunks and np.isnan(values).any():
        raise InputError("Some chunks of the Zarr store are missing. Copy the whole folder again.")
    return values


def _centres(folder: Path, units: np.ndarray) -> np.ndarray | None:
    if not (folder / "A.zarr").is_dir():
        return None
    footprints, axes = _opened(folder, "A", "A")
    rows = {unit: row for row, unit in enumerate(_coordinate(folder, "A", "unit_id"))}
    if sorted(axes) != ["height", "unit_id", "width"] or not set(units) <= rows.keys():
        return None
    along = axes.index("unit_id")
    step = footprints.chunks[along]
    require_room((*footprints.shape[:along], step, *footprints.shape[along + 1 :]), footprints.dtype)
    order = [axes.index(axis) for axis in ("unit_id", "width", "height")]
    centres = [
        rois.centre(image)
        for start in range(0, len(rows), step)
        for image in footprints[(slice(None),) * along + (slice(start, start + step),)].transpose(order)
    ]
    return np.array([centres[rows[unit]] for unit in units])


def _times(folder: Path, frames: np.ndarray) -> np.ndarray | None:
    for file in (folder / STAMPS, folder.resolve().parent / STAMPS):
        if file.is_file():
            with suppress(InputError, KeyError, ColumnNotFoundError):
                table = read_table(file, [heading.lower() for heading in STAMP_COLUMNS])
                stamps = dict(zip(*(numbers_in(table, heading) for heading in STAMP_COLUMNS), strict=True))
                return np.array([stamps[frame] for frame in frames]) / 1000
    return None
