"""The recordings that are refused from their type and shape alone, before any work."""

from __future__ import annotations

from calwire._runtime.memory import size_text
from calwire.core.recording import Recording
from calwire.errors import InputError

MIN_FRAMES = 120  # fewer hold too few events for any method
MIN_SECONDS = 1  # about one calcium transient
MOST_CELLS = 20_000  # twice the largest size that has been tested
IF_SWAPPED = "If frames and cells are swapped, give --cells-in-rows (in Python, traces.T)."


def check_type(recording: Recording) -> None:
    """Refuse anything but a Recording, such as a bare array or a path."""
    if not isinstance(recording, Recording):
        raise InputError(
            f"A Recording is needed, not a {type(recording).__name__}. Make one with "
            "calwire.load(path) or calwire.Recording(traces, rate)."
        )


def check_duration(frames: int, rate: float) -> None:
    """Refuse a recording whose usable frames last next to no time, as when its rate is far too high."""
    if frames / rate < MIN_SECONDS:
        raise InputError(
            f"At {rate:g} Hz, the {frames:,} usable frames last only {frames / rate:.2g} s. "
            "Check the frame rate, which is in frames per second."
        )


def check_size(cells: int, frames: int, kind: str = "", needed: float | None = None) -> None:
    """Refuse a size that no method can work with. `needed` is the memory that it would take, if known."""
    if cells < 2:
        raise InputError(f"There is only one {kind}cell, so no pair to score. Give two or more.")
    if frames < MIN_FRAMES:
        raise InputError(
            f"There are too few {kind}frames: {frames}, of {cells} cells. Record at least {MIN_FRAMES}. "
            + IF_SWAPPED
        )
    if cells > MOST_CELLS:
        cost = f" They would need about {size_text(needed)} of memory." if needed else ""
        raise InputError(
            f"There are {cells:,} cells, and the limit is {MOST_CELLS:,}.{cost} Give fewer. {IF_SWAPPED}"
        )
