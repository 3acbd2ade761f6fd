"""The table of input formats, and `load`, which turns any of them into a Recording."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.io import matrix, near_misses
from calwire.io import tables as table
from calwire.io.clock import Clock, read_clock
from calwire.io.formats import challenge, containers, matlab, minian, npy, suite2p
from calwire.io.positions import read_positions
from calwire.io.stored import Choices, Stored, naming

RATE_TOLERANCE = 0.05  # between a stated rate and that of the same file's times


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
    positions : path or array of shape (cells, 2) or (cells, 3), optional
        By default the file's own, or those in networkPositions_X.txt beside fluorescence_X.
    series : str, optional
        Which series, matrix, plane or sheet to read. Where one is needed, the error lists the choices.
    cells_in_rows : bool, optional
        For a table or a bare matrix. By default its labels decide, or else the longer axis is time.
    """
    path = Path(path)
    with naming(path):
        stored = _frames_by_cells(_reader_for(path).read(path, Choices(series, cells_in_rows)), cells_in_rows)
        times, numbers = (
            None if stamps is None else read_clock(stamps) for stamps in (stored.times, stored.frame_numbers)
        )
        rate, rate_note = _rate(stored, times, rate)
        joins = sorted({join for clock in (times, numbers) if clock for join in clock.joins})
        notes = [rate_note, *stored.notes, *_timing_notes(times, joins)]
    if positions is not None:
        notes = [note for note in notes if not note.startswith("Positions ")]
    elif stored.positions is None:
        positions = challenge.file_beside(path, challenge.POSITIONS)
    elif np.isfinite(stored.positions).all():
        positions = stored.positions
    else:
        notes.append("Some cells have no position in the file, so none were used; --positions gives others.")
    if isinstance(positions, str | Path):
        notes.append(f"Positions from {Path(positions).name}.")
        positions = read_positions(Path(positions), stored.traces.shape[1], stored.names)
    with naming(path):
        recording = Recording(
            stored.traces, rate, positions, stored.names, keep=stored.keep, joins=joins, notes=notes
        )
    stamps, clock = (stored.times, times) if times else (stored.frame_numbers, numbers)
    # A stimulus is timed by a clock that counts dropped frames too.
    if clock and clock.joins and stamps is not None and np.all(np.diff(stamps) >= 0):
        recording = recording.replace(times=stamps / (clock.step * rate))
    return recording.replace(stimuli=stimuli, behaviour=behaviour, labels=labels)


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
    return matrix.without_large_offsets(stored)


def _rate(stored: Stored, times: Clock | None, given: float | None) -> tuple[float, str]:
    # Rounding removes the fit's last digits, so that even stamps give exactly their rate.
    timed = None if times is None else float(f"{1 / times.step:.8g}")
    found = stored.rate or timed
    if given is not None:
        if not isinstance(given, Real):
            raise InputError(f"The frame rate must be a number of Hz, not {given!r}.")
        replaced = f", in place of {found:g} Hz" if found not in (None, given) else ""
        return given, f"Frame rate {given:g} Hz, as given{replaced}."
    remedy = "Give it with --rate HZ (rate= in Python)."
    if found is None:
        raise InputError(f"{stored.no_rate}. {remedy}")
    if timed and abs(timed / found - 1) > RATE_TOLERANCE:
        raise InputError(f"The file states {found:g} Hz, but its times give {timed:g} Hz. {remedy}")
    source = stored.rate_source or ("stated in the file" if stored.rate else "from the file's times")
    return found, f"Frame rate {found:g} Hz, {source}."


def _timing_notes(times: Clock | None, joins: list[int]) -> list[str]:
    notes = []
    if joins:
        where = "once, after" if len(joins) == 1 else f"{len(joins)} times, first after"
        notes.append(f"The file's clock jumps or restarts {where} {joins[0]} frames. No lag crosses a jump.")
    if times and times.uneven:
        low, high = times.uneven
        notes.append(
            f"The time steps are uneven or rounded, mostly {low:.3g} to {high:.3g} s. "
            "Frames were taken as evenly spaced."
        )
    return notes
