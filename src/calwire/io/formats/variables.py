"""Finding the traces among the named arrays of a MATLAB, .npz or HDF5 file."""

from __future__ import annotations

import re

import numpy as np

from calwire.errors import InputError
from calwire.io import matrix, series
from calwire.io.formats import companions, components
from calwire.io.formats.arrays import Variable as Variable
from calwire.io.formats.arrays import Variables, sibling, word
from calwire.io.stored import Choices, Stored

# Each is searched for in the `word` of a name.
TRACES = re.compile(r"trace|dff|dfoverf|fluo|calcium")
MOVIES = re.compile(r"image|img|mov|video|stack|mask|footprint|spatial")
STIMULI = re.compile(r"stim|image")
SPIKES = re.compile(r"spike|spks|deconv")
NOT_TRACES = re.compile(
    companions.EVENTS.pattern + "|wiring|adjacency|connect|weights|image|img|mask|footprint"
    "|neuropil|fneu|background|shifts|vcorr|proj"
)
FEWEST_FRAMES = 20


def choose(found: Variables, choices: Choices, unreadable: str = "") -> Stored:
    """The recording among variables named by their paths, a/b. `unreadable` says what had to be left out."""
    outputs = dict(components.outputs(found))
    candidates = _candidates(found) | {name: found[name].axes for name in outputs}
    likely = [
        name
        for name in _likely(candidates, outputs)
        if not any(components.is_part(name, *output) for output in outputs.items())
    ]
    raw_forms = _raw_forms(likely, candidates)
    likely = [name for name in likely if name not in raw_forms]
    name = _traces_name(found, candidates, likely, choices.series, unreadable)
    notes = [series.taken(name, candidates), *filter(None, [unreadable])]
    notes += [
        f"{name} was taken as the raw form of {other}." for other, raw in raw_forms.items() if raw == name
    ]
    # The series that the user picks in place of a tool's default has that tool's cells.
    owner = next((traces for traces in outputs if sibling(name, "") == sibling(traces, "")), None)
    layout = outputs[owner] if owner and found[owner].shape == found[name].shape else None
    guesses = [series.holds_spikes(name)] * (_holds_spikes(name) or bool(layout and word(name) == "s"))
    if word(name) == "f" and (neuropil := sibling(name, "Fneu")) in found:
        guesses.append(f"{neuropil} was not subtracted. If {name} is suite2p's raw F, give suite2p's folder.")
    stored = Stored(np.atleast_1d(found[name].read()), notes=tuple(notes), guesses=tuple(guesses))
    if name in outputs and choices.series is None:
        stored = components.completed(stored, found, name, outputs[name])
    near = companions.nearest_first(found, name, likely)
    cells_in_rows = choices.cells_in_rows
    if cells_in_rows is None and stored.traces.ndim == 2:
        shape = stored.traces.shape
        cells_in_rows = components.cells_in_rows(found, name, layout) if layout else None
        if cells_in_rows is None:
            cells_in_rows = companions.stated_orientation(shape, near)
    elif cells_in_rows is None and stored.traces.ndim == 3:
        cells_in_rows = companions.cells_come_first(stored.traces.shape, near)
    stored = companions.with_times(
        matrix.frames_first(companions.with_rate(stored, near), cells_in_rows), near
    )
    if layout:
        stored = components.with_positions(stored, found, name, layout)
    stored = companions.without_rejected(companions.with_cells(stored, near), near)
    # `load` looks for a time column only among unnamed traces, and here it may have been given a name.
    return matrix.without_clocks(stored) if stored.names else stored


def _candidates(found: Variables) -> dict[str, tuple[int, ...]]:
    """The shapes of the matrices and arrays of trials that could be traces, or if none, of the vectors."""
    arrays = {
        name: variable.axes
        for name, variable in found.items()
        if variable.numeric and variable.axes and min(variable.axes) > 0
        if not companions.describes(name, variable.axes)
        if word(name) == "traces" or max(variable.axes) >= FEWEST_FRAMES
    }
    matrices = [name for name, axes in arrays.items() if len(axes) == 2]
    matrices = [name for name in matrices if len(set(arrays[name])) == 2 or word(name) == "traces"]
    # A few numbers for each cell of another matrix describe those cells.
    cell_counts = {min(arrays[name]) for name in matrices}
    matrices = [name for name in matrices if min(arrays[name]) > 4 or max(arrays[name]) not in cell_counts]
    trials = [name for name, axes in arrays.items() if len(axes) == 3 and not MOVIES.search(word(name))]
    vectors = [name for name, axes in arrays.items() if len(axes) == 1]
    return {name: arrays[name] for name in matrices + trials or vectors}


def _holds_spikes(name: str) -> bool:
    """The items of a cell array, such as spike_times{3}, go by its name."""
    return bool(SPIKES.search(word(re.sub(r"(/\d+)+$", "", name))))


def _likely(candidates: series.Shapes, outputs: dict[str, components.Layout]) -> list[str]:
    """The candidates whose names do not say that they are something else."""
    rest = [name for name in candidates if not _holds_spikes(name)]
    plain = [name for name in rest if name in outputs or not NOT_TRACES.search(word(name))]
    matrices = [candidates[name] for name in plain if len(candidates[name]) == 2]
    cell_counts = {min(shape) for shape in matrices}

    def is_likely(name: str) -> bool:
        text, shape = word(name), candidates[name]
        if len(shape) == 3 and matrices and not TRACES.search(text):
            # Beside a matrix it is images, unless the matrix could be its mean or go with its frames.
            joined = (shape[0] * shape[1], shape[1] * shape[2])
            return name in plain and any(
                set(other) <= set(shape) or max(other) in joined for other in matrices
            )
        # What was recorded under a stimulus is named after it, as in `baseline` and `stim`.
        evoked = STIMULI.search(text) and (
            TRACES.search(text) or ("stim" in text and min(shape) in cell_counts)
        )
        return name in plain or "trace" in text or bool(evoked)

    return list(filter(is_likely, rest))


def _raw_forms(likely: list[str], shapes: series.Shapes) -> dict[str, str]:
    """For each array that has one, the array of the same shape beside it that is plainly its raw form."""
    groups: dict[tuple[object, ...], dict[str, str]] = {}
    for name in likely:
        holder, _, own = name.rpartition("/")
        groups.setdefault((holder, series.stem(own), *shapes[name]), {})[own] = name
    return {
        name: group[raw]
        for group in groups.values()
        if (raw := series.raw_form(group))
        for name in group.values()
        if name != group[raw]
    }


def _traces_name(
    found: Variables, candidates: series.Shapes, likely: list[str], wanted: str | None, unreadable: str
) -> str:
    arrays = {name: variable.axes for name, variable in found.items() if variable.numeric and variable.axes}
    if wanted is not None and arrays:
        return series.named(wanted, {**candidates, **arrays})
    spikes = [name for name in arrays if SPIKES.search(name.lower())]
    # Beside a table that cannot be read or a list of spikes, a lone vector is hardly the recording.
    doubtful = (unreadable or spikes) and all(len(candidates[name]) == 1 for name in likely)
    if len(likely) == 1 and (not doubtful or TRACES.search(word(likely[0]))):
        return likely[0]
    preface = f"{unreadable} " if unreadable else ""
    if spikes and doubtful:
        preface += f"{series.holds_spikes(spikes[0])} "
        if not likely:
            raise InputError(preface.strip())
    if candidates:
        listed = {name: candidates[name] for name in [*likely, *candidates]}
        raise series.ambiguous(f"{preface}It is not clear which array holds the traces", listed)
    if any(len(axes) == 2 for axes in arrays.values()):
        raise series.ambiguous(f"{preface}No array looks like a matrix of frames by cells", arrays)
    held = f" It holds {series.listed({name: variable.shape for name, variable in found.items()})}."
    raise InputError(
        unreadable
        or f"The file has no matrix of numbers.{held * bool(found)} Save the traces as one, frames by cells."
    )
