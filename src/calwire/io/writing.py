"""Output that appears whole or not at all, and never takes the place of a user's own files."""

from __future__ import annotations

import errno
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from calwire import __version__
from calwire.core.digests import as_stored, file_digest
from calwire.errors import InputError
from calwire.io.drafts import MANIFEST, NEW, PREFIX, READY, recover, settle, workspace_in

FORMAT_VERSION = 1
FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db"}
PLACING_ATTEMPTS, PLACING_PAUSE_SECONDS = 4, 0.05
SIGNATURE_BYTES = 500  # how far into a file its signature may lie
# Leading dots, separators, control characters, and the stand-ins for bytes that are not UTF-8.
_UNSAFE_IN_NAMES = re.compile(r"^\.+|[/\\:\x00-\x1f\udc80-\udcff]")

Recogniser = Callable[[Path], bool]


def safe_name(name: str) -> str:
    """The name as text that can only name something inside a folder. Unsafe characters become %XX."""
    return _UNSAFE_IN_NAMES.sub(
        lambda match: quote(match[0], safe="", errors="surrogateescape").replace(".", "%2E"), name
    )


def signed(signature: bytes) -> Recogniser:
    """Recognises the files that have this near their start."""

    def has_signature(path: Path) -> bool:
        with path.open("rb") as file:
            return signature in file.read(SIGNATURE_BYTES)

    return has_signature


def protect_inputs(outputs: Path | Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output file that is one of the inputs, or an output folder that has one among its files."""
    outputs = [outputs] if isinstance(outputs, Path) else outputs
    # Files are told by their numbers, as a file system may ignore case and a file may have several names.
    existing = {_identity(output): output for output in outputs if output.exists()}
    for path in filter(Path.is_file, inputs):
        if _identity(path) in existing:
            raise InputError(f"{path} is an input, so it is never replaced. Choose another name with -o.")
        for folder in (path.parent, path.resolve().parent):
            if output := existing.get(_identity(folder)):
                raise InputError(
                    f"{output} holds the input {path.name}, so the folder is never replaced. "
                    "Give a new or empty folder."
                )


def refuse_existing(paths: Sequence[Path], overwrite: bool, is_ours: Recogniser | None = None) -> None:
    """Refuse paths that are taken, unless calwire wrote those files and `overwrite` is set."""
    for path in filter(os.path.lexists, paths):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if not (path.is_file() and (is_ours(path) if is_ours else _on_receipt(path, _receipt(paths)))):
            raise InputError(
                f"{path} exists, and is not an earlier output of this kind, so it is never replaced. "
                "Choose another name."
            )
        if not overwrite:
            raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")


@contextmanager
def new_files(
    paths: Sequence[Path], overwrite: bool, is_ours: Recogniser | None = None
) -> Iterator[list[Path]]:
    """Yield drafts to write, which take these paths if the block ends without an error.

    `is_ours` tells an earlier output by its content. Without it, a hidden receipt keeps the files' digests.
    """
    refuse_existing(paths, overwrite, is_ours)
    for parent in {path.parent for path in paths}:
        recover(parent)
    with ExitStack() as stack, _reporting_full_disk(paths[0]):
        drafts = [stack.enter_context(workspace_in(path.parent)) / path.name for path in paths]
        yield drafts
        for draft in drafts:
            _flush(draft)
        refuse_existing(paths, overwrite, is_ours)  # a file may have been put there while the work ran
        if is_ours is None:
            with _receipt(paths).open("a", encoding="ascii") as receipt:
                receipt.writelines(f"{file_digest(draft)}\n" for draft in drafts)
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


def changed_file(folder: Path, manifest: Mapping[str, Any], suffixes: tuple[str, ...] = ("",)) -> str | None:
    """The name of a file with such an ending that is missing, or no longer has its recorded digest."""
    for name, digest in manifest.get("file_digests", {}).items():
        path = folder / name
        if name.endswith(suffixes) and not (path.is_file() and file_digest(path) == digest):
            return name
    return None


def needs_writing(folder: Path, wanted: Mapping[str, Any], overwrite: bool) -> bool:
    """False if the folder is whole and its run.json has the wanted entries.

    Raises if it differs and may not be replaced.
    """
    _recover_around(folder)
    return _must_write(folder, wanted, overwrite)


@contextmanager
def new_folder(
    folder: Path, manifest: Mapping[str, Any], overwrite: bool, wanted: Mapping[str, Any] | None = None
) -> Iterator[Path]:
    """Yield a draft to fill, which becomes the folder if the block ends without an error.

    The manifest, which must hold the "request", is saved as run.json with the list of files. A folder that
    has meanwhile got the `wanted` entries, as from another attempt at the same job, is left as it is.
    """
    _recover_around(folder)
    if not wanted:
        _check_replaceable(folder, overwrite)
    with workspace_in(place_of_drafts(folder)) as workspace, _reporting_full_disk(folder):
        draft = workspace / NEW
        draft.mkdir()
        yield draft
        digests = {path.name: file_digest(path) for path in sorted(draft.iterdir())}
        record = {"format_version": FORMAT_VERSION, "calwire_version": __version__, **manifest}
        record |= {"files": list(digests), "file_digests": digests}
        (draft / MANIFEST).write_text(json.dumps(record, indent=2) + "\n", "utf-8")
        for path in draft.iterdir():
            _flush(path)
        # Files may have been put there while the work ran, and another run may be moving its own in now.
        for attempts_left in reversed(range(PLACING_ATTEMPTS)):
            try:
                if _must_write(folder, wanted, overwrite):
                    _put_in_place(draft, folder.resolve())
                return
            except (InputError, OSError):
                if not attempts_left or not draft.exists():
                    raise
                time.sleep(PLACING_PAUSE_SECONDS)


def place_of_drafts(folder: Path) -> Path:
    """In the folder if it exists, as it may be a mount point or the only place open to us; else beside it."""
    folder = folder.resolve()
    return folder if folder.is_dir() else folder.parent


def _put_in_place(draft: Path, folder: Path) -> None:
    """A new folder appears in one step. One that exists is filled, and so keeps its owner and permissions."""
    if not folder.exists():
        draft.rename(folder)
        return
    with workspace_in(folder) as workspace:
        draft.rename(workspace / READY)
        settle(workspace)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _receipt(paths: Sequence[Path]) -> Path:
    return paths[0].with_name(f".{paths[0].name}.calwire")


def _on_receipt(path: Path, receipt: Path) -> bool:
    return receipt.is_file() and file_digest(path).encode() in receipt.read_bytes()


def _recover_around(folder: Path) -> None:
    recover(folder.resolve().parent)
    recover(folder)


@contextmanager
def _reporting_full_disk(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # NumPy and Polars give a failed write no number.
        if error.errno not in (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"Cannot write {output} ({error.strerror or error}). Free some space, or choose another place."
        ) from error


def _flush(path: Path) -> None:
    """Have the file whole on the disk: network file systems report a lack of space only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    if path.suffix == ".npy":
        import numpy as np

        # NumPy does not notice when the last few kilobytes of an array find no room.
        try:
            np.load(path, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise OSError(f"{path.name} was cut short") from error


def _must_write(folder: Path, wanted: Mapping[str, Any] | None, overwrite: bool) -> bool:
    manifest = read_manifest(folder)
    if wanted and manifest and not overwrite:
        same = as_stored({**wanted, "calwire_version": __version__}).items() <= manifest.items()
        if same and (name := changed_file(folder, manifest)):
            raise InputError(
                f"{folder} holds an earlier result, but {name} has since been damaged, edited or removed. "
                "Give another folder, or replace the result with --overwrite."
            )
        if same:
            return False
    _check_replaceable(folder, overwrite)
    return True


def _check_replaceable(folder: Path, overwrite: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a new or empty folder for the output.")
    held = [path for path in folder.iterdir() if not path.name.startswith(PREFIX)]
    manifest = read_manifest(folder)
    ours = {MANIFEST, *manifest["files"]} if manifest else set()
    foreign = sorted(
        path.name for path in held if path.is_dir() or path.name not in ours | FILE_MANAGER_LITTER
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
