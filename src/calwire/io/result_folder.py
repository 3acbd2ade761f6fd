"""A result's arrays and its run.json, written and read."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from calwire.core.digests import as_stored, digest_of
from calwire.core.findings import Finding
from calwire.core.measures import Measures
from calwire.core.overview import Overview
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.io.firing_file import firing_arrays, firing_from
from calwire.io.stored import naming
from calwire.io.writing import FORMAT_VERSION, changed_file, needs_writing, new_folder, read_manifest

ACTIVITY, MEASURES, FIRING = "activity.npz", "measures.npz", "firing.npz"
# Attributes of Result that are a NAME.npy file each, and those that run.json holds as they are.
ARRAYS = ("scores", "probability", "confidence", "inhibition", "inhibitory_cells")
PLAIN_FIELDS = (
    *("name", "method", "rate", "unresolved", "causes", "shared_drive"),
    *("request", "settings", "details", "notes", "reliability", "names"),
)


def save_result(result: Result, folder: Path, overwrite: bool) -> None:
    """Write a result's folder, unless it holds the same values already."""
    manifest = manifest_of(result)
    if needs_writing(folder, {"result_digest": manifest["result_digest"]}, overwrite):
        with new_folder(folder, manifest, overwrite) as draft:
            write_arrays(result, draft)


def manifest_of(result: Result) -> dict[str, Any]:
    """The result's part of run.json, with a digest of all that the result holds."""
    labels = None if result.labels is None else result.labels.fill_nan(None).to_dict(as_series=False)
    manifest = as_stored(
        {
            "layout": "[source, target]",
            "excluded": {result.names[cell]: reason for cell, reason in result.excluded.items()},
            **{name: getattr(result, name) for name in PLAIN_FIELDS},
            "audit": [asdict(finding) for finding in result.audit],
            "measures": {name: group.whole for name, group in result.measures.items()},
            "intervals": {name: each.intervals for name, each in result.measures.items() if each.intervals},
            "trust": result.trust(),
            "positions": result.positions,
            "labels": labels,
        }
    )
    arrays = {**_arrays(result), **vars(result.activity), **_measure_columns(result)}
    if result.firing:
        arrays |= firing_arrays(result.firing)
    manifest["result_digest"] = digest_of(manifest, list(arrays), *map(np.asarray, arrays.values()))
    return manifest


def write_arrays(result: Result, folder: Path) -> None:
    """Write the .npy and .npz files that go with `manifest_of`."""
    for name, array in _arrays(result).items():
        np.save(folder / f"{name}.npy", array)
    np.savez_compressed(folder / ACTIVITY, **vars(result.activity))
    np.savez(folder / MEASURES, **_measure_columns(result))
    if result.firing:
        np.savez(folder / FIRING, **firing_arrays(result.firing))


def load_result(folder: str | Path) -> Result:
    """Read a result from its folder.

    Parameters
    ----------
    folder : str or Path
        A folder that `calwire infer` or `Result.save` wrote.

    Returns
    -------
    Result

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> calwire.infer(recording, "xcorr").save("saved")
    >>> calwire.load_result("saved")
    Result(xcorr, 16 cells)
    """
    folder = Path(folder)
    with naming(folder):
        manifest = read_manifest(folder)
        if manifest is None or "scores.npy" not in manifest["files"]:
            raise InputError("This is not a result. Give a folder that `calwire infer` wrote.")
        if manifest.get("format_version") != FORMAT_VERSION:
            raise InputError(f"Read this result with calwire {manifest['calwire_version']}, which wrote it.")
        try:
            if name := changed_file(folder, manifest, suffixes=(".npy", ".npz")):
                raise ValueError(f"{name} is not as calwire wrote it")
            return _read_result(folder, manifest)
        except (FileNotFoundError, EOFError, KeyError, TypeError, ValueError, BadZipFile) as error:
            raise InputError(f"The result is damaged ({error}). Infer it again with --overwrite.") from error


def _arrays(result: Result) -> dict[str, np.ndarray]:
    return {name: array for name in ARRAYS if (array := getattr(result, name)) is not None}


def _measure_columns(result: Result) -> dict[str, Any]:
    return {
        f"{name}.{column}": values
        for name, group in result.measures.items()
        for column, values in group.cells.items()
    }


def _read_result(folder: Path, manifest: dict[str, Any]) -> Result:
    with np.load(folder / ACTIVITY) as stored:
        activity = Overview(**stored)
    firing = None
    if FIRING in manifest["files"]:
        with np.load(folder / FIRING) as stored:
            firing = firing_from(stored)
    labels = manifest.get("labels")
    return Result(
        **{name: np.load(folder / f"{name}.npy") for name in ARRAYS if f"{name}.npy" in manifest["files"]},
        **{name: manifest[name] for name in PLAIN_FIELDS if name in manifest},
        activity=activity,
        firing=firing,
        positions=None if manifest["positions"] is None else np.array(manifest["positions"]),
        labels=None if labels is None else pl.DataFrame(labels),
        excluded={manifest["names"].index(name): reason for name, reason in manifest["excluded"].items()},
        audit=[Finding(**finding) for finding in manifest["audit"]],
        activity_measures=_read_measures(folder, manifest, "activity"),
        wiring_measures=_read_measures(folder, manifest, "wiring"),
    )


def _read_measures(folder: Path, manifest: dict[str, Any], group: str) -> Measures | None:
    if group not in manifest["measures"]:
        return None
    with np.load(folder / MEASURES) as arrays:
        cells = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{group}.")}
    return Measures(manifest["measures"][group], cells, manifest["intervals"].get(group, {}))
