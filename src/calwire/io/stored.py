"""What every reader returns, and how its errors come to name the file."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from calwire._runtime.memory import require_memory
from calwire.errors import InputError

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Choices:
    """What the user said about a file that could be read in more than one way."""

    series: str | None = None
    cells_in_rows: bool | None = None


@dataclass(frozen=True)
class Stored:
    """Traces as a file holds them. None marks what the format does not state.

    `times` holds each frame's time in seconds, and `frame_numbers` its number on the camera's count; either
    shows where frames are missing. `keep` is False for frames that are padding or marked as bad, and `joins`
    are the first frames of later trials or recordings. `no_rate` is what the user is told if neither the file
    nor they give a rate.

    `stimuli` (onset, duration, trial_type) and `behaviour` (time, and a column for each variable) count
    seconds from the first frame. `labels` has the column cell, which holds `names`, and one for each label.

    `notes` say what was taken from where. `guesses` are further notes, on what the file left open and could
    change the result; `load` also warns of them.
    """

    traces: np.ndarray
    cells_in_rows: bool | None = None
    rate: float | None = None
    rate_source: str = ""
    no_rate: str = "The file does not state its frame rate"
    times: np.ndarray | None = None
    frame_numbers: np.ndarray | None = None
    keep: np.ndarray | None = None
    positions: np.ndarray | None = None
    names: list[str] | None = None
    notes: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    joins: tuple[int, ...] = ()
    stimuli: pl.DataFrame | None = None
    behaviour: pl.DataFrame | None = None
    labels: pl.DataFrame | None = None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the path in front of any complaint about the input raised in this block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report a decoder's failure as a damaged file: on bad bytes they raise errors of almost any type."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise InputError(
            f"This cannot be read as {kind} ({type(error).__name__}: {str(error)[:200]}). It may be damaged, "
            "cut short or of another format; copy or save it again."
        ) from error


def require_room(shape: Sequence[int], dtype: np.dtype, copied: bool = True) -> None:
    """Refuse, from its header, an array that could not be held together with any float32 copy."""
    require_memory(
        math.prod(shape) * (dtype.itemsize + 4 * copied),
        f"The {shape_text(shape)} values",
        "Save fewer cells or a shorter period.",
    )


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape)) or "1"
