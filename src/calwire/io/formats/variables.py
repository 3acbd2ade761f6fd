"""Finding the traces, and what goes with them, among the named arrays of a MATLAB, .npz or HDF5 file."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calwire.errors import InputError
from calwire.io import matrix, series
from calwire.io.clock import in_seconds, is_clock
from calwire.io.formats import rois
from calwire.io.stored import Choices, Stored, require_room

# Each is matched against the last part of a name, in lower case and without punctuation.
RATE = re.compile(
    r"(fs|fr|fps|hz|sr|(frame|sampling|sample|imaging|acquisition|acq)?(rate|freq|frequency))(hz)?"
)
INTERVAL = re.compile(r"dt|frame(period|interval)")
TIMES = re.compile(r"(t|ts|tt|.*times?|.*timestamps?|time(vec|vector|axis|points))(s|sec|seconds|ms)?")
FRAME_NUMBERS = re.compile(r"frames?(numbers?|index|indices|idx)?")
NAMES = re.compile(r"(cell|roi|neuron|unit)?(names?|ids?)|(cell|roi|neuron|unit)labels?|labels|columns")
POSITIONS = re.compile(r"(cell|roi|neuron)?(positions?|pos|xyz?|coords|coordinates|centroids?|cent(er|re)s)")
ACCEPTED = re.compile(r"iscell|accepted")
EVENTS = re.compile(r"spike|spks|event|stim|onset|peak")
OTHER_MATRIX = re.compile(
    EVENTS.pattern
    + "|wiring|adjacency|connect|weights|image|img|mask|footprint|neuropil|fneu|background|shifts|vcorr|proj"
)
FEWEST_FRAMES = 20
HIGHEST_RATE = 2000  # Hz; a higher one belongs to an electrode


@dataclass(frozen=True)
class Variable:
    """An array that is known by its header, and read only when it is wanted."""

    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[], Any]

    @classmethod
    def of(cls, value: Any) -> Variable:
        array = np.asarray(value)
        return cls(array.shape, array.dtype, lambda: array)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(length for length in self.shape if length != 1)

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "fiu"

    def read(self) -> np.ndarray:
        """The values, without axes of length one."""
        require_room(self.shape, self.dtype)
        return np.squeeze(self.fetch())


Variables = Mapping[str, Variable]


def choose(found: Variables, choices: Choices, unreadable: str = "") -> Stored:
    """The recording among variables named by their paths, a/b. `unreadable` says what had to be left out."""
    candidates = _candidates(found)
    name = _traces_name(found, candidates, choices.series, unreadable)
    near = _nearest_first(found, name, _likely(candidates))
    notes = [series.taken(name, candidates), *filter(None, [unreadable])]
    stored = _with_rate(Stored(np.atleast_1d(found[name].read()), notes=tuple(notes)), near)
    cells_in_rows = choices.cells_in_rows
    if cells_in_rows is None and stored.traces.ndim == 2:
        cells_in_rows = _stated_orientation(stored.traces.shape, near)
    stored = _with_cells(_with_times(matrix.frames_first(stored, cells_in_rows), near), near)
    # `load` looks for a time column only among unnamed traces, and here it may have been given a name.
    return matrix.without_clocks(stored) if stored.names else stored


def _word(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.rpartition("/")[2].lower())


def _describes(name: str, axes: tuple[int, ...]) -> bool:
    """Whether an array says something about the frames or the cells."""
    if len(axes) == 1:
        return any(pattern.fullmatch(_word(name)) for pattern in (TIMES, FRAME_NUMBERS, NAMES, ACCEPTED))
    return min(axes) <= 3 and any(pattern.fullmatch(_word(name)) for pattern in (POSITIONS, ACCEPTED))


def _likely(candidates: series.Shapes) -> list[str]:
    return [name for name in candidates if not OTHER_MATRIX.search(_word(name)) or "trace" in _word(name)]


def _candidates(found: Variables) -> series.Shapes:
    """The shapes of the matrices that could be traces, or if there are none, of the vectors."""
    arrays = {
        name: variable.axes
        for name, variable in found.items()
        if variable.numeric and variable.axes and min(variable.axes) > 0
        if not _describes(name, variable.axes)
        if _word(name) == "traces" or max(variable.axes) >= FEWEST_FRAMES
    }
    matrices = {
        name: axes
        for name, axes in arrays.items()
        if len(axes) == 2 and (axes[0] != axes[1] or _word(name) == "traces")
    }
    # A few numbers for each cell of another matrix describe those cells.
    cell_counts = {min(axes) for axes in matrices.values()}
    matrices = {
        name: axes for name, axes in matrices.items() if min(axes) > 4 or max(axes) not in cell_counts
    }
    return matrices or {name: axes for name, axes in arrays.items() if len(axes) == 1}


def _traces_name(found: Variables, candidates: series.Shapes, wanted: str | None, unreadable: str) -> str:
    arrays = {name: variable.axes for name, variable in found.items() if variable.numeric and variable.axes}
    if wanted is not None and arrays:
        return series.named(wanted, {**candidates, **arrays})
    likely = _likely(candidates)
    # Beside a table that cannot be read, a lone vector is hardly the recording.
    if len(likely) == 1 and not (unreadable and len(candidates[likely[0]]) == 1):
        return likely[0]
    preface = f"{unreadable} " if unreadable else ""
    if candidates:
        raise series.ambiguous(f"{preface}It is not clear which array holds the traces", candidates)
    if any(len(axes) == 2 for axes in arrays.values()):
        raise series.ambiguous(f"{preface}No array looks like a matrix of frames by cells", arrays)
    held = f" It holds {series.listed({name: variable.shape for name, variable in found.items()})}."
    raise InputError(
        unreadable
        or f"The file has no matrix of numbers.{held * bool(found)} Save the traces as one, frames by cells."
    )


def _nearest_first(found: Variables, chosen: str, candidates: list[str]) -> list[Variables]:
    """The other variables in rings around the traces, without those that lie nearer to other traces."""
    rivals = {
        tuple(name.split("/")[:depth]) for name in candidates for depth in range(1, name.count("/") + 2)
    }
    own = chosen.split("/")
    rings: dict[int, dict[str, Variable]] = {}
    for name, variable in found.items():
        parts = name.split("/")
        shared = sum(parts[: depth + 1] == own[: depth + 1] for depth in range(len(own)))
        if name != chosen and tuple(parts[: shared + 1]) not in rivals:
            rings.setdefault(shared, {})[name] = variable
    return [rings[shared] for shared in sorted(rings, reverse=True)]


def _matching(near: list[Variables], pattern: re.Pattern[str], fits: Callable[[Variable], bool]) -> Variables:
    for ring in near:
        matches = {name: item for name, item in ring.items() if pattern.fullmatch(_word(name)) and fits(item)}
        if matches:
            return matches
    return {}


def _with_rate(stored: Stored, near: list[Variables]) -> Stored:
    def scalars(pattern: re.Pattern[str]) -> dict[str, float]:
        matches = _matching(near, pattern, lambda item: item.numeric and not item.axes)
        return {name: float(item.read()) for name, item in matches.items()}

    rates = {name: rate for name, rate in scalars(RATE).items() if 0 < rate <= HIGHEST_RATE}
    # An interval of one or more could be in milliseconds.
    rates = rates or {
        name: 1 / step for name, step in scalars(INTERVAL).items() if 1 / HIGHEST_RATE < step < 1
    }
    if not rates:
        return stored
    if max(rates.values()) > 1.01 * min(rates.values()):
        stated = ", ".join(f"{name} = {rate:g}" for name, rate in rates.items())
        return replace(stored, no_rate=f"The file states more than one rate ({stated})")
    name, rate = next(iter(rates.items()))
    return replace(stored, rate=rate, rate_source=f"from {name} in the file")


def _clocks(near: list[Variables], pattern: re.Pattern[str], frames: int) -> dict[str, np.ndarray]:
    matches = _matching(near, pattern, lambda item: item.numeric and item.axes == (frames,))
    read = {name: item.read() for name, item in matches.items() if not EVENTS.search(_word(name))}
    return {name: stamps.astype(np.float64) for name, stamps in read.items() if is_clock(stamps)}


def _stated_orientation(shape: tuple[int, ...], near: list[Variables]) -> bool | None:
    """Whether cells are in rows, if the length of the times, names or positions shows it."""
    timed = [bool(_clocks(near, TIMES, length)) for length in shape]
    if timed[0] != timed[1]:
        return timed[1]
    labelled = [bool(_names(near, length) or _positions(near, length)) for length in shape]
    # As many positions as frames are more likely an animal's track, and so many labels its behaviour.
    if labelled[0] != labelled[1] and shape[labelled[1]] < shape[labelled[0]]:
        return labelled[0]
    named = [any(not item.numeric for item in _names(near, length).values()) for length in shape]
    return named[0] if named[0] != named[1] else None


def _names(near: list[Variables], cells: int) -> Variables:
    return _matching(near, NAMES, lambda item: item.axes == (cells,))


def _positions(near: list[Variables], cells: int) -> Variables:
    layouts = ((cells, 2), (cells, 3), (2, cells), (3, cells))
    return _matching(near, POSITIONS, lambda item: item.numeric and item.axes in layouts)


def _with_times(stored: Stored, near: list[Variables]) -> Stored:
    frames = len(stored.traces)
    clocks = _clocks(near, TIMES, frames)
    for name, stamps in clocks.items():
        unit = re.search(r"(?:_|(?<=[a-z])(?=[A-Z])|time)(?i:(ms|sec|seconds|(?<=_)s))$", name)
        if unit or in_seconds(stamps):
            seconds = stamps / 1000 if unit and unit[1].lower() == "ms" else stamps
            source = f"from the times in {name}" + ("" if unit else ", taken as seconds")
            return replace(stored, times=seconds, rate_source=stored.rate_source if stored.rate else source)
    for name, stamps in (clocks or _clocks(near, FRAME_NUMBERS, frames)).items():
        no_rate = f"{name} holds frame numbers, or times in an unknown unit, and so gives no frame rate"
        return replace(stored, frame_numbers=stamps, no_rate=no_rate)
    return stored


def _with_cells(stored: Stored, near: list[Variables]) -> Stored:
    """Add the first names and positions that fit, and keep the cells that are marked as accepted."""
    traces, cells = stored.traces, stored.traces.shape[1]
    names, positions, notes = None, None, list(stored.notes)
    for name, variable in _names(near, cells).items():
        texts = _texts(variable)
        if len(set(texts)) == cells:
            names = texts
            notes.append(f"Names from {name}.")
            break
        notes.append(f"{name} does not give each cell a name of its own, and was not used.")
    for name, variable in list(_positions(near, cells).items())[:1]:
        positions = variable.read() if variable.axes[0] == cells else variable.read().T
        notes.append(f"Positions from {name}.")
    labels = _matching(near, ACCEPTED, lambda item: item.axes in ((cells,), (cells, 2)))
    for name, variable in list(labels.items())[:1]:
        rows, note = rois.accepted(variable.read(), name)
        traces, positions = traces[:, rows], None if positions is None else positions[rows]
        names = [names[row] if names else str(row + 1) for row in rows]
        notes.append(note)
    return replace(stored, traces=traces, names=names, positions=positions, notes=tuple(notes))


def _texts(variable: Variable) -> list[str]:
    try:
        values = np.atleast_1d(variable.read()).tolist()
    except pickle.UnpicklingError:
        return []
    texts = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]
    return [f"{text:.15g}" if isinstance(text, float) else str(text).strip() for text in texts]
