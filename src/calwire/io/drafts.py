"""Hidden workspaces in which output is built, and what becomes of those that a stopped run leaves.

A workspace's name tells which process on which machine owns it. What it holds tells how far the work got:

    new/     the output so far
    ready/   whole output, on its way file by file into the folder that holds the workspace
"""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from calwire.errors import InputError

PREFIX = ".calwire-"
MANIFEST = "run.json"
NEW, READY = "new", "ready"
# Whether a process on another machine lives cannot be seen from here, so its workspace is left this long.
ABANDONED_SECONDS = 7 * 24 * 3600

_NAME = re.compile(re.escape(PREFIX) + r"(?P<machine>[0-9a-f]{8})-(?P<process>\d+)-[0-9a-f]{12}")
_open: set[Path] = set()


@contextmanager
def workspace_in(parent: Path) -> Iterator[Path]:
    """A hidden folder on the same file system as the output, so that moving from it is one step."""
    workspace = parent.absolute() / f"{PREFIX}{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:12]}"
    _open.add(workspace)
    try:
        try:
            workspace.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"Cannot write in {parent} ({error.strerror}). Choose another place.") from error
        yield workspace
    finally:
        _close(workspace)
        _open.discard(workspace)


def abandon() -> None:
    """Close this process's workspaces, as it is about to exit."""
    for workspace in list(_open):
        _close(workspace)


def recover(parent: Path) -> None:
    """Mend what dead runs left half moved in this folder, and remove their workspaces."""
    for workspace in list(parent.glob(f"{PREFIX}*")):
        if not (owner := _NAME.fullmatch(workspace.name)):
            continue
        # Another run may be clearing it too, or it may be another user's.
        with suppress(OSError):
            if owner["machine"] == _machine():
                if not _lives(int(owner["process"])):
                    _close(workspace)
            elif time.time() - workspace.stat().st_mtime > ABANDONED_SECONDS:
                _close(workspace)
            else:
                # This does a live owner no harm: it finds its move made, or makes it again.
                settle(workspace)


def settle(workspace: Path) -> None:
    """Finish moving whole output into its folder. It may be repeated."""
    if (workspace / READY / MANIFEST).exists():
        _refill(workspace.parent, workspace / READY, workspace / MANIFEST)


def _refill(folder: Path, ready: Path, retired_manifest: Path) -> None:
    # The manifest goes first and returns last, so that a half-filled folder never passes for a result.
    files = _listed(ready / MANIFEST)
    if (folder / MANIFEST).exists() and not retired_manifest.exists():
        (folder / MANIFEST).rename(retired_manifest)
    if retired_manifest.exists():
        for name in (_listed(retired_manifest) - files) & set(os.listdir(folder)):
            (folder / name).unlink(missing_ok=True)
    for name in (*files, MANIFEST):
        with suppress(FileNotFoundError):
            (ready / name).replace(folder / name)


def _listed(manifest: Path) -> set[str]:
    return set(json.loads(manifest.read_text("utf-8"))["files"])


def _close(workspace: Path) -> None:
    # One that cannot be settled stays, as it may hold the only copy of a result.
    with suppress(OSError):
        settle(workspace)
        shutil.rmtree(workspace, ignore_errors=True)


def _machine() -> str:
    """Containers may share a host's name, and yet number their processes apart."""
    numbering = Path("/proc/self/ns/pid")
    identity = f"{socket.gethostname()} {numbering.stat().st_ino if numbering.exists() else ''}"
    return f"{zlib.crc32(identity.encode()):08x}"


def _lives(process: int) -> bool:
    import psutil

    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
