"""Output that appears whole or not at all, and never takes the place of a user's own files."""

from __future__ import annotations

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from calwire import __version__
from calwire.errors import InputError

MANIFEST = "run.json"
FORMAT_VERSION = 1
FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db"}


def refuse_existing(paths: Sequence[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")


@contextmanager
def new_files(paths: Sequence[Path], overwrite: bool) -> Iterator[list[Path]]:
    """Yield drafts to write, which take these paths if the block ends without an error."""
    refuse_existing(paths, overwrite)
    with ExitStack() as stack:
        drafts = [stack.enter_context(_workspace(path.parent)) / path.name for path in paths]
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The run.json of a folder that calwire wrote, or None for any other folder."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
    except (OSError, ValueError):
        return None
    ours = isinstance(manifest, dict) and {"calwire_version", "request", "files"} <= manifest.keys()
    return manifest if ours else None


def needs_writing(folder: Path, wanted: Mapping[str, Any], overwrite: bool) -> bool:
    """False if the folder is whole and its run.json has the wanted entries.

    Raises if it differs and may not be replaced.
    """
    manifest = read_manifest(folder)
    if manifest and not overwrite and _answers(folder, manifest, wanted):
        return False
    _check_replaceable(folder, overwrite)
    return True


@contextmanager
def new_folder(folder: Path, manifest: Mapping[str, Any], overwrite: bool) -> Iterator[Path]:
    """Yield a draft to fill, which becomes the folder if the block ends without an error.

    The manifest, which must hold the "request", is saved as run.json with the list of files.
    """
    _check_replaceable(folder, overwrite)
    folder = folder.resolve()
    # The working directory and a mount point cannot be renamed, so they are filled from within.
    pinned = folder == Path.cwd().resolve() or folder.is_mount()
    with _workspace(folder if pinned else folder.parent) as workspace:
        draft = workspace / "new"
        draft.mkdir()
        yield draft
        files = sorted(path.name for path in draft.iterdir())
        record = {"format_version": FORMAT_VERSION, "calwire_version": __version__, **manifest}
        (draft / MANIFEST).write_text(json.dumps({**record, "files": files}, indent=2) + "\n", "utf-8")
        # Files may have been put there while the work ran.
        _check_replaceable(folder, overwrite, ignoring=workspace.name)
        if pinned:
            _refill(folder, draft, files)
        else:
            _swap(folder, draft, workspace / "old")


@contextmanager
def _workspace(parent: Path) -> Iterator[Path]:
    """A hidden folder on the same file system as the output, so that moving from it is one step."""
    workspace = parent / f".calwire-{uuid.uuid4().hex[:12]}"
    try:
        workspace.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"Cannot write in {parent} ({error.strerror}). Choose another place.") from error
    try:
        yield workspace
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def _answers(folder: Path, manifest: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return (
        manifest["calwire_version"] == __version__
        and json.loads(json.dumps(wanted)).items() <= manifest.items()
        and all((folder / name).is_file() for name in manifest["files"])
    )


def _check_replaceable(folder: Path, overwrite: bool, ignoring: str = "") -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a new or empty folder for the output.")
    manifest = read_manifest(folder)
    ours = {MANIFEST, *manifest["files"]} if manifest else set()
    foreign = sorted(
        path.name
        for path in folder.iterdir()
        if path.name != ignoring and (path.is_dir() or path.name not in ours | FILE_MANAGER_LITTER)
    )
    if foreign:
        raise InputError(
            f"{folder} holds {foreign[0]}, which is no part of a calwire result, so the folder is never "
            "replaced. Give a new or empty folder."
        )
    if manifest and not overwrite:
        raise InputError(
            f"{folder} holds an earlier result that this run would change. "
            "Give another folder, or replace it with --overwrite."
        )


def _swap(folder: Path, draft: Path, retired: Path) -> None:
    try:
        if folder.exists():
            folder.rename(retired)
        draft.rename(folder)
    finally:
        if retired.exists() and not folder.exists():
            retired.rename(folder)


def _refill(folder: Path, draft: Path, files: list[str]) -> None:
    # The manifest goes first and returns last, so that a half-filled folder never passes for a result.
    (folder / MANIFEST).unlink(missing_ok=True)
    for path in folder.iterdir():
        if path.is_file():
            path.unlink()
    for name in (*files, MANIFEST):
        (draft / name).rename(folder / name)
