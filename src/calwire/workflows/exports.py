"""From stored results to files for other programs."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from calwire.core.links import LinkChoice
from calwire.core.recording import Recording
from calwire.errors import GuessWarning, InputError
from calwire.inference.digest import digest
from calwire.inference.spikes import spikes
from calwire.io.export import export
from calwire.io.result_folder import load_result
from calwire.io.source import Source, distinct_names
from calwire.io.writing import read_manifest, safe_name


def export_folders(
    folders: Sequence[Path], format_name: str, output: Path | None, overwrite: bool, kind: str
) -> tuple[list[Path], list[str]]:
    """Export stored results, each named after its recording or else its folder.

    Returns the files, and a sentence for each that lacks something.
    """
    results = [load_result(folder) for folder in folders]
    folders = [folder.resolve() for folder in folders]
    names = [result.name or folder.name for result, folder in zip(results, folders, strict=True)]
    if len({name.casefold() for name in names}) < len(names):
        names = distinct_names(folders)
    names, notes = [safe_name(name) for name in names], []

    def activity(name: str) -> dict[str, Any]:
        manifest = read_manifest(folders[names.index(name)]) or {}
        stored = {
            "choice": LinkChoice(**manifest.get("links_used", {})),
            "events": results[names.index(name)].activity_tables().get("events"),
        }
        try:
            return stored | _spikes(_recording_of(manifest))
        except InputError as error:
            notes.append(f"The export of {name} has no spikes, which need the recording. {error}")
            return stored

    return export(
        dict(zip(names, results, strict=True)), format_name, output, overwrite, kind, activity
    ), notes


def _recording_of(manifest: dict[str, Any]) -> Recording:
    """The recording that a result came from, read again. A result's folder holds only a summary of it."""
    remedy = "Run `calwire infer` on it with --overwrite, and export again."
    if not manifest.get("source"):
        raise InputError(f"The result does not say where that is. {remedy}")
    source = Source.from_json(manifest["source"])
    if not source.path.exists():
        raise InputError(f"It is no longer at {source.path}. {remedy}")
    recording = source.load()
    if digest(recording) != manifest["request"]["input_digest"]:
        raise InputError(f"{source.path} has changed since. {remedy}")
    return recording


def _spikes(recording: Recording) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=GuessWarning):  # the result's audit has them
        return {"spikes": spikes(recording), "times": recording.times}
