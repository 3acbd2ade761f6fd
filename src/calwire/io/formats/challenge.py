"""The files of the ChaLearn Connectomics challenge."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import polars as pl

from calwire._runtime.progress import track
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.io.writing import new_files

RATE = 50.0
TRACES, POSITIONS, WIRING = "fluorescence_", "networkPositions_", "network_"
RATE_COMMENT = re.compile(r"# rate: (\d+\.?\d*(?:e[+-]?\d+)?) Hz")
VALUES_PER_WRITE = 5_000_000


def recording_name(path: Path) -> str:
    """X for fluorescence_X.txt, and the stem of any other path."""
    stem = Path(path.name.removesuffix(".gz")).stem
    return stem.removeprefix(TRACES) or stem


def file_beside(path: Path, prefix: str) -> Path | None:
    """The positions or wiring that go with fluorescence_X by their name, if they exist."""
    sibling = path.with_name(f"{prefix}{recording_name(path)}.txt")
    return sibling if path.name.startswith(TRACES) and sibling.is_file() else None


def stated_rate(path: Path, first_line: str, bare: bool) -> tuple[float | None, str]:
    """The rate that a comment or the challenge's file name states, and where it comes from.

    The name counts only if the table is `bare`, with no header and no times, as the challenge's files are.
    """
    if comment := RATE_COMMENT.match(first_line):
        return float(comment[1]), "stated in the file"
    if bare and path.name.startswith(TRACES) and path.name.endswith((".txt", ".txt.gz")):
        return RATE, "that of the challenge's fluorescence_X.txt files"
    return None, ""


def paths(folder: Path, name: str) -> list[Path]:
    """The files of traces, positions and wiring for a network of this name."""
    if not re.fullmatch(r"[\w.-]+", name):
        raise InputError(f"The name {name!r} cannot be part of a file's name; use letters, digits, - and _.")
    return [folder / f"{prefix}{name}.txt" for prefix in (TRACES, POSITIONS, WIRING)]


def write(
    recording: Recording, wiring: np.ndarray, folder: Path, name: str, overwrite: bool = False
) -> list[Path]:
    """Write a culture with positions as the challenge's three files, and return their paths."""
    if recording.positions is None:
        raise InputError("The challenge's files include positions, and this recording has none.")
    targets = paths(folder, name)
    with new_files(targets, overwrite) as (traces_path, positions_path, wiring_path):
        _write_traces(recording, traces_path)
        np.savetxt(positions_path, recording.positions, "%.6f", ",")
        listed = wiring != 0
        # A row for the last cell, even with no link, tells a reader how many cells there are.
        listed[-1, -1] |= not (listed[-1].any() or listed[:, -1].any())
        np.savetxt(wiring_path, np.column_stack([np.argwhere(listed) + 1, wiring[listed]]), "%d", ",")
    return targets


def _write_traces(recording: Recording, path: Path) -> None:
    step = max(1, VALUES_PER_WRITE // recording.cells)
    with path.open("wb") as file:
        if recording.rate != RATE:
            file.write(f"# rate: {recording.rate!r} Hz\n".encode())
        for start in track(range(0, recording.frames, step), "Writing traces"):
            block = pl.DataFrame(recording.traces[start : start + step], orient="row")
            block.write_csv(file, include_header=False, float_precision=3)
