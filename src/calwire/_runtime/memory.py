"""Refuse work that cannot fit in the memory that this process may use, before it starts."""

from __future__ import annotations

import mmap
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from calwire.errors import InputError

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(needed: float, what: str, remedy: str, held: float = 0) -> None:
    """`held` is what the work's input takes already."""
    room, source = min(_rooms(held))
    if needed > room:
        raise InputError(
            f"{what} need about {size_text(needed)}, more memory than there is: "
            f"{source} leaves {size_text(max(room, 0))}. {remedy}"
        )


def bytes_held(array: object) -> int:
    """An array's size, or nothing if it is mapped from a file, whose pages the system can drop."""
    owner = array
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
    return 0 if isinstance(owner, mmap.mmap) else getattr(owner, "nbytes", 0)


def size_text(size: float) -> str:
    rounded = float(f"{size:.3g}")
    units = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"))
    scale, unit = next((each for each in units if rounded >= each[0]), (1e3, "kB"))
    return f"{rounded / scale:,g} {unit}"


def _rooms(held: float) -> Iterator[tuple[float, str]]:
    yield psutil.virtual_memory().total - held, "this machine"
    # Windows has no such limits, and macOS does not enforce them.
    if sys.platform == "linux":
        for limit in _group_limits():
            yield limit - held, "the limit of this job or container"
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken, flag in ((psutil.RLIMIT_AS, used.vms, "-v"), (psutil.RLIMIT_DATA, used.data, "-d")):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken, f"ulimit {flag}"


def _group_limits() -> Iterator[int]:
    """Those of this process's control group and of the groups above it, where SLURM sets a job's."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group = PurePosixPath(name.lstrip("/"))
        file_name = "memory.limit_in_bytes" if controllers else "memory.max"
        for level in (group, *group.parents):
            # A container sees only some of the levels, and an unlimited one says "max".
            with suppress(OSError, ValueError):
                yield int((_GROUPS / controllers / level / file_name).read_text())
