"""Paths that hold no traces but lie close to some, and what to give instead."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from calwire.errors import InputError
from calwire.io.formats import challenge

MOVIE = (
    "This is a movie or an image, and calwire starts from traces. Extract them with suite2p, CaImAn, Minian "
    "or ImageJ's Multi Measure, and give what that saves."
)
OUTLINES = "This holds ImageJ's outlines, not traces. Run Multi Measure on them, and give its Results.csv."
PICKLE = "A pickle is not opened, as it could run code. Save the traces with numpy.savez, and give that file."
ADVICE = {
    **dict.fromkeys(
        (".tif", ".tiff", ".avi", ".mp4", ".mkv", ".czi", ".nd2", ".lif", ".oir", ".sbx", ".mmap", ".bin"),
        MOVIE,
    ),
    **dict.fromkeys((".pkl", ".pickle", ".p", ".joblib"), PICKLE),
    ".roi": OUTLINES,
    ".isxd": "This is Inscopix's own format. Export the cell set's traces as CSV, and give that file.",
    ".zip": "This is an archive. Unpack it, and give the file or folder of traces inside.",
}
MOST_LISTED = 8


def refuse_companion(path: Path) -> None:
    """Refuse a file that a reader would accept, but that only goes with a file of traces."""
    if path.name.startswith((challenge.POSITIONS, challenge.WIRING)) and path.suffix == ".txt":
        traces = path.with_name(challenge.TRACES + path.name.partition("_")[2])
        if traces.exists():
            raise InputError(f"This file holds positions or wiring. The traces are in {traces.name}.")
    if path.name.endswith("-props.csv"):
        stem = path.name.removesuffix("-props.csv")
        raise InputError(f"This file describes Inscopix's cells. The traces are in {stem}.csv.")


def advice(path: Path, readable: Callable[[Path], bool]) -> str | None:
    """What to give in place of a path that no reader accepts, where that can be told."""
    if path.is_dir():
        inside = [item.name for item in sorted(path.iterdir()) if readable(item)]
        listed = ", ".join(inside[:MOST_LISTED]) + ", ..." * (len(inside) > MOST_LISTED)
        return f"This folder is not suite2p's or Minian's output. Give one of: {listed}." if inside else None
    text = OUTLINES if path.name.lower() == "roiset.zip" else ADVICE.get(path.suffix.lower())
    if text == MOVIE and readable(path.parent):
        return f"This is a movie or an image. Give its folder, {path.parent}, which holds the traces."
    return text
