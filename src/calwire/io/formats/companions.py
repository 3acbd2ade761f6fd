"""What lies beside a file's traces: their rate and times, and the cells' names, positions and acceptance."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from calwire.core.clock import in_seconds, is_clock, taken_as_seconds, unit_unknown
from calwire.errors import InputError
from calwire.io.formats import rois
from calwire.io.formats.arrays import Variable, Variables, word
from calwire.io.stored import Stored

# Each is matched against the `word` of a name.
RATE = re.compile(
    r"(fs|fr|fps|hz|sr|(frame|sampling|sample|imaging|acquisition|acq)?(rate|freq|frequency))(hz)?"
)
INTERVAL = re.compile(r"dt|frame(period|interval)")
TIMES = re.compile(r"(t|ts|tt|.*times?|.*timestamps?|time(vec|vector|axis|points))(s|sec|seconds|ms)?")
FRAME_NUMBERS = re.compile(r"frames?(numbers?|index|indices|idx)?")
NAMES = re.compile(r"(cell|roi|neuron|unit)?(names?|ids?)|(cell|roi|neuron|unit)labels?|labels|columns")
POSITIONS = re.compile(r"(cell|roi|neuron)?(positions?|pos|xyz?|coords|coordinates|centroids?|cent(er|re)s)")
ACCEPTED = re.compile(r"iscell|(is)?accepted|keep|(is)?(good|valid)(cells?|rois?|neurons?)")
REJECTED = re.compile(r"(is)?rejected|(is)?bad(cells?|rois?|neurons?)")
ACCEPTED_ROWS = re.compile(r"idxcomponents")  # CaImAn's list, which counts from 0
GOOD_FRAMES = re.compile(r"keep|(good|valid)frames?")
BAD_FRAMES = re.compile(r"badframes?")
LABELS = re.compile(r"(cell|roi|neuron)(types?|class(es)?)|redcell|regions?|layers?")
EVENTS = re.compile(r"spike|spks|event|stim|onset|peak")
HIGHEST_RATE = 2000  # Hz; a higher one belongs to an electrode
Rings = list[Variables]


def describes(name: str, axes: tuple[int, ...]) -> bool:
    """Whether an array says something about the frames or the cells."""
    if len(axes) == 1:
        patterns = (TIMES, FRAME_NUMBERS, NAMES, ACCEPTED, REJECTED, ACCEPTED_ROWS, LABELS)
        return any(pattern.fullmatch(word(name)) for pattern in (*patterns, GOOD_FRAMES, BAD_FRAMES))
    return min(axes) <= 3 and any(pattern.fullmatch(word(name)) for pattern in (POSITIONS, ACCEPTED, LABELS))


def nearest_first(found: Variables, chosen: str, candidates: list[str]) -> Rings:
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


def _matching(near: Rings, pattern: re.Pattern[str], fits: Callable[[Variable], bool]) -> Variables:
    for ring in near:
        matches = {name: item for name, item in ring.items() if pattern.fullmatch(word(name)) and fits(item)}
        if matches:
            return matches
    return {}


def with_rate(stored: Stored, near: Rings) -> Stored:
    """Add the rate, if the nearest that are stated agree."""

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


def _clocks(near: Rings, pattern: re.Pattern[str], frames: int) -> dict[str, np.ndarray]:
    matches = _matching(near, pattern, lambda item: item.numeric and item.axes == (frames,))
    read = {name: item.read() for name, item in matches.items() if not EVENTS.search(word(name))}
    return {name: stamps.astype(np.float64) for name, stamps in read.items() if is_clock(stamps)}


def stated_orientation(shape: tuple[int, ...], near: Rings) -> bool | None:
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


def cells_come_first(shape: tuple[int, ...], near: Rings) -> bool | None:
    """Whether names, positions or acceptance show an array of trials to be cells by frames by trials."""
    first, last = (
        bool(_names(near, cells) or _positions(near, cells) or _masks(near, ACCEPTED, cells))
        for cells in (shape[0], shape[-1])
    )
    return first if first != last else None


def _names(near: Rings, cells: int) -> Variables:
    return _matching(near, NAMES, lambda item: item.axes == (cells,))


def _positions(near: Rings, cells: int) -> Variables:
    layouts = ((cells, 2), (cells, 3), (2, cells), (3, cells))
    return _matching(near, POSITIONS, lambda item: item.numeric and item.axes in layouts)


def with_times(stored: Stored, near: Rings) -> Stored:
    """Add the times or frame numbers that fit the traces, or each of their trials."""
    frames = len(stored.traces)
    clocks = _clocks(near, TIMES, frames)
    if stored.joins and not clocks:
        trials = len(stored.joins) + 1
        clocks = {
            name: np.tile(stamps, trials) for name, stamps in _clocks(near, TIMES, frames // trials).items()
        }
    for name, stamps in clocks.items():
        unit = re.search(r"(?:_|(?<=[a-z])(?=[A-Z])|time)(?i:(ms|sec|seconds|(?<=_)s))$", name)
        # The decay of one trace is too unsure to overrule times that look like seconds.
        if unit or in_seconds(stamps, stored.traces if stored.traces.shape[1] > 1 else None):
            seconds = stamps / 1000 if unit and unit[1].lower() == "ms" else stamps
            if stored.rate:  # which `load` compares with the times
                return replace(stored, times=seconds)
            guesses = stored.guesses + (taken_as_seconds(name),) * (not unit)
            return replace(stored, times=seconds, rate_source=f"from the times in {name}", guesses=guesses)
    for name, stamps in (clocks or _clocks(near, FRAME_NUMBERS, frames)).items():
        return replace(stored, frame_numbers=stamps, no_rate=unit_unknown(name))
    return stored


def with_cells(stored: Stored, near: Rings) -> Stored:
    """Add the first names and positions that fit, and any labels."""
    cells, positions, notes = stored.traces.shape[1], stored.positions, list(stored.notes)
    names, labels = None, {}
    for name, variable in _names(near, cells).items():
        texts = _texts(variable)
        if len(set(texts)) == cells:
            names = texts
            notes.append(f"Names from {name}.")
            break
        notes.append(f"{name} does not give each cell a name of its own, so it names none.")
    if positions is None:
        for name, variable in list(_positions(near, cells).items())[:1]:
            positions = variable.read() if variable.axes[0] == cells else variable.read().T
            notes.append(f"Positions from {name}.")
    for name, variable in _matching(near, LABELS, lambda item: item.axes == (cells,)).items():
        if len(texts := _texts(variable)) == cells:
            labels[name.rpartition("/")[2]] = texts
            notes.append(f"Labels from {name}.")
    table = pl.DataFrame({"cell": names or _numbered(cells), **labels}) if labels else None
    return replace(stored, names=names, positions=positions, labels=table, notes=tuple(notes))


def without_rejected(stored: Stored, near: Rings) -> Stored:
    """Leave out the cells and frames that the file marks as bad. The other cells keep their names."""
    frames, cells = stored.traces.shape
    good, bad = _masks(near, GOOD_FRAMES, frames), _masks(near, BAD_FRAMES, frames)
    bad = bad or _lists(near, BAD_FRAMES, frames)
    keep, source = rois.curated(frames, good, bad)
    if not keep.all():
        note = f"Left out {frames - keep.sum()} frames, as marked in {source}."
        stored = replace(stored, keep=keep, notes=(*stored.notes, note))
    accepting, rejecting = _masks(near, ACCEPTED, cells), _masks(near, REJECTED, cells)
    rejecting = rejecting or _lists(near, REJECTED, cells)
    for name, variable in _matching(near, ACCEPTED_ROWS, lambda item: item.numeric).items():
        accepting[name] = np.isin(np.arange(cells), variable.read())
    if not accepting and "keep" not in map(word, good):
        accepting = _lists(near, ACCEPTED, cells)
    marked, source = rois.curated(cells, accepting, rejecting)
    if not source:
        return stored
    rows, note = rois.accepted(marked, source)
    return replace(
        stored,
        traces=stored.traces[:, rows],
        names=np.array(stored.names or _numbered(cells))[rows].tolist(),
        positions=None if stored.positions is None else stored.positions[rows],
        labels=None if stored.labels is None else stored.labels[rows],
        notes=(*stored.notes, note),
    )


def _masks(near: Rings, pattern: re.Pattern[str], length: int) -> dict[str, np.ndarray]:
    fitting = _matching(
        near, pattern, lambda item: item.dtype.kind in "fiub" and item.axes in ((length,), (length, 2))
    )
    return {name: rois.is_accepted(variable.read()) for name, variable in fitting.items()}


def _lists(near: Rings, pattern: re.Pattern[str], length: int) -> dict[str, np.ndarray]:
    """As masks, the lists of numbers that show whether they count from 0 or from 1."""
    masks = {}
    for name, variable in _matching(near, pattern, lambda item: item.numeric and len(item.axes) == 1).items():
        numbers = variable.read()
        # Repeated or higher numbers belong to another set of cells, such as those before a selection.
        if not numbers.size or numbers.max() > length or len(np.unique(numbers)) < len(numbers):
            continue
        if (numbers.min() == 0) == (numbers.max() == length):
            raise InputError(
                f"{name} lists cells or frames by numbers that may count from 0 or from 1. Save it as true "
                "or false for each cell or frame, or save the file without it."
            )
        masks[name] = np.isin(np.arange(length) + (numbers.min() > 0), numbers)
    return masks


def _numbered(cells: int) -> list[str]:
    return [str(cell + 1) for cell in range(cells)]


def _texts(variable: Variable) -> list[str]:
    try:
        values = np.atleast_1d(variable.read()).tolist()
    except pickle.UnpicklingError:
        return []
    texts = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]
    return [f"{text:.15g}" if isinstance(text, float) else str(text).strip() for text in texts]
