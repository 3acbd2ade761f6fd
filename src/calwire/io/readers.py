"""The table of input formats, and `load`, which turns any of them into a Recording."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.labelled import has_headings
from calwire.core.recording import Recording
from calwire.core.timing import read_timing
from calwire.errors import InputError, warn_of_guess
from calwire.io import matrix, near_misses
from calwire.io import tables as table
from calwire.io.formats import challenge, containers, matlab, minian, npy, suite2p
from calwire.io.positions import read_positions
from calwire.io.stored import Choices, Stored, naming

DOUBTFUL_RATE = "check it)"  # how a reader ends the source of a rate that may be its tool's default


@dataclass(frozen=True)
class Reader:
    description: str
    accepts: Callable[[Path], bool]
    read: Callable[[Path, Choices], Stored]


def _has_suffix(*suffixes: str) -> Callable[[Path], bool]:
    return lambda path: path.is_file() and path.suffix.lower() in suffixes


# The first reader that accepts a path reads it.
READERS = (
    Reader("suite2p's folder", suite2p.accepts, suite2p.read),
    Reader("Minian's folder", minian.accepts, minian.read),
    Reader("a table (.csv, .tsv, .txt, .gz, .xlsx, .parquet)", table.accepts, table.read),
    Reader(
        "NWB, CaImAn or other HDF5 (.nwb, .hdf5, .h5)",
        _has_suffix(".nwb", ".hdf5", ".h5", ".hdf", ".he5"),
        containers.read,
    ),
    Reader("MATLAB (.mat)", _has_suffix(".mat"), matlab.read),
    Reader("a NumPy array (.npy)", _has_suffix(".npy"), npy.read),
    Reader("named NumPy arrays (.npz)", _has_suffix(".npz"), npy.read_archive),
)


def load(
    path: str | Path,
    *,
    rate: float | None = None,
    positions: str | Path | ArrayLike | None = None,
    series: str | None = None,
    cells_in_rows: bool | None = None,
    position_columns: str | None = None,
    stimuli: Any = None,
    behaviour: Any = None,
    labels: Any = None,
) -> Recording:
    """Read a recording. Its `notes` say what was taken from where.

    Parameters
    ----------
    path : str or Path
        A file or folder of traces in any format of `READERS`.
    rate : float, optional
        Frames per second. Needed where the file does not state it; otherwise it overrides the file.
    positions : path, data frame, or array of shape (cells, 2) or (cells, 3), optional
        By default the file's own, or those in networkPositions_X.txt beside fluorescence_X.
    series : str, optional
        Which series, matrix, plane or sheet to read. Where one is needed, the error lists the choices.
    cells_in_rows : bool, optional
        For a table or a bare matrix. By default its labels decide, or else its content.
    position_columns : str, optional
        The columns of a table of positions, such as "X,Y", where its headings do not tell.
    stimuli, behaviour, labels : path or data frame, optional
        As for `Recording`, with times in seconds from the first frame. By default the file's own.

    Returns
    -------
    Recording

    Warns
    -----
    GuessWarning
        Where the file left something open that could change the result.

    Examples
    --------
    >>> import numpy as np, calwire
    >>> np.savez("traces.npz", traces=np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0), rate=10)
    >>> calwire.load("traces.npz")
    Recording(3 cells, 600 frames at 10 Hz)
    """
    path = Path(path)
    with naming(path):
        stored = _frames_by_cells(_reader_for(path).read(path, Choices(series, cells_in_rows)), cells_in_rows)
        timing = read_timing(
            rate,
            stored.times,
            stored.frame_numbers,
            stated=stored.rate,
            source=stored.rate_source,
            no_rate=stored.no_rate,
        )
    given: dict[str, Any] = {
        "Positions": positions,
        "Stimuli": stimuli,
        "Behaviour": behaviour,
        "Labels": labels,
    }
    given["Times without a unit,"] = rate
    # What the user gives replaces the notes that begin with these words.
    replaced = tuple(f"{name} " for name, value in given.items() if value is not None)
    guesses = [guess for guess in stored.guesses if not guess.startswith(replaced)]
    notes = [note for note in stored.notes if not note.startswith(replaced)]
    notes = [timing.rate_note, *guesses, *notes, *timing.notes]
    positions = _positions(path, stored, positions, position_columns, notes)
    with naming(path):
        recording = Recording(
            stored.traces,
            timing.rate,
            positions,
            stored.names,
            keep=stored.keep,
            joins=[*timing.joins, *stored.joins],
            times=timing.times,
            notes=notes,
        )
    if rate is None and stored.rate_source.endswith(DOUBTFUL_RATE):
        guesses.append(timing.rate_note)
    for guess in guesses:
        warn_of_guess(guess)
    _attach_tables(recording, stored, (stimuli, behaviour, labels), timing.origin)
    return recording


def _positions(path: Path, stored: Stored, given: Any, columns: str | None, notes: list[str]) -> Any:
    """The user's positions, or the file's own, or those beside it. Adds to `notes`."""
    if given is None and stored.positions is not None:
        if np.isfinite(stored.positions).all():
            return stored.positions
        notes.append("Some cells have no position in the file, so none were used; --positions gives others.")
    elif given is None:
        given = challenge.file_beside(path, challenge.POSITIONS)
    if isinstance(given, str | Path) or has_headings(given):
        return read_positions(given, stored.traces.shape[1], stored.names, columns, notes)
    return given


def _attach_tables(recording: Recording, stored: Stored, given: tuple[Any, Any, Any], origin: float) -> None:
    """Each of the user's tables replaces the file's own."""
    own = (stored.stimuli, stored.behaviour, stored.labels)
    if any(table is not None for table in (*own, *given)):
        from calwire.core.covariates.attaching import attach, attach_stated

        attach_stated(
            recording, *(table if new is None else None for table, new in zip(own, given, strict=True))
        )
        attach(recording, *given, origins=(0.0, origin))


def _reader_for(path: Path) -> Reader:
    if not path.exists():
        raise InputError("There is no such file. Check the path.")
    near_misses.refuse_companion(path)
    for reader in READERS:
        if reader.accepts(path):
            return reader
    formats = "; ".join(reader.description for reader in READERS)
    raise InputError(
        near_misses.advice(path, lambda other: any(reader.accepts(other) for reader in READERS))
        or f"This is not a format that calwire reads. Give one of: {formats}."
    )


def _frames_by_cells(stored: Stored, cells_in_rows: bool | None) -> Stored:
    stored = matrix.frames_first(stored, cells_in_rows)
    if stored.names is None:
        stored = matrix.without_clocks(stored)
    return stored
