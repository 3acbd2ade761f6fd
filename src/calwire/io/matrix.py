"""From a matrix as stored to frames by cells: its orientation, and what in it is no cell."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from calwire.core.clock import in_seconds, is_clock, rising_columns, taken_as_seconds, unit_unknown
from calwire.core.orientation import (
    FEWEST_FRAMES,
    SAMPLED_LENGTH,
    SAMPLED_LINES,
    SMOOTH,
    smoothness,
    time_axis,
)
from calwire.errors import InputError
from calwire.io.stored import Stored

SAMPLED_TRIALS = 10


def frames_first(stored: Stored, cells_in_rows: bool | None) -> Stored:
    """Traces as frames by cells. A reader that states the orientation has weighed the user's choice."""
    traces = stored.traces
    if traces.ndim == 3 and stored.cells_in_rows is None:
        return _joined_trials(stored, cells_in_rows)
    if traces.ndim not in (1, 2):
        raise InputError(f"The array has shape {traces.shape}; give a matrix of frames by cells.")
    if traces.ndim == 1:
        return replace(stored, traces=traces[:, None], cells_in_rows=False)
    if stored.cells_in_rows is not None:
        cells_in_rows = stored.cells_in_rows
    if cells_in_rows is None:
        cells_in_rows, note, sure = judged_orientation(traces)
        stored = (
            replace(stored, notes=(note, *stored.notes))
            if sure
            else replace(stored, guesses=(note, *stored.guesses))
        )
    return replace(stored, traces=traces.T if cells_in_rows else traces, cells_in_rows=False)


def judged_orientation(matrix: np.ndarray) -> tuple[bool, str, bool]:
    """Whether cells are in rows, judged by the values or else the shape; a note; and whether that is sure."""
    axis = time_axis(matrix) if matrix.dtype.kind in "fiub" else None
    in_rows = matrix.shape[0] < matrix.shape[1] if axis is None else axis == 1
    taken, other = ("rows", "columns") if in_rows else ("columns", "rows")
    reason = "The longer axis" if axis is None else "The axis along which the values change smoothly"
    note = f"{reason} was taken as time, so cells are in {taken}; --cells-in-{other} overrides that."
    return in_rows, note, axis is not None or min(matrix.shape) < FEWEST_FRAMES


def _joined_trials(stored: Stored, cells_first: bool | None) -> Stored:
    """Join trials x frames x cells end to end. In such an array only the middle axis is smooth."""
    trials = stored.traces.T if cells_first else stored.traces
    count, frames, cells = trials.shape
    some = trials[:: count // SAMPLED_TRIALS + 1] if trials.dtype.kind in "fiu" and trials.size else ()
    in_time, across_cells = np.median(
        [(smoothness(trial), smoothness(trial.T)) for trial in some] or [(0, 0)], axis=0
    )
    if in_time < SMOOTH + 2 * max(across_cells, 0):
        raise InputError(
            f"The array has shape {stored.traces.shape}; give frames x cells, or trials x frames "
            "x cells in that order. If it is a movie, extract traces first, as with suite2p or CaImAn."
        )
    if cells_first is None and _noise_follows_first_axis(trials):
        raise InputError(
            f"The array has shape {trials.shape}, and its first axis may count cells rather than trials. "
            "Give --cells-in-rows for cells x frames x trials, or --cells-in-columns for trials x frames x "
            "cells (cells_in_rows= in Python)."
        )
    other = "columns" if cells_first else "rows"
    guess = (
        f"Took the array as {count} trials of {frames} frames and {cells} cells; "
        f"--cells-in-{other} exchanges trials and cells."
    )
    return replace(
        stored,
        traces=trials.reshape(-1, cells),
        cells_in_rows=False,
        joins=tuple(range(frames, count * frames, frames)),
        guesses=(guess, *stored.guesses),
    )


def _noise_follows_first_axis(trials: np.ndarray) -> bool:
    """Whether the noise differs far more along the first axis than the last, as it does between cells."""
    corner = trials[:SAMPLED_LINES, :SAMPLED_LENGTH, :SAMPLED_LINES].astype(np.float64)
    noise = np.nan_to_num(np.median(np.abs(np.diff(corner, axis=1)), axis=1))
    return bool(noise.mean(axis=1).std() > max(2 * noise.mean(axis=0).std(), 0.15 * noise.mean()))


def without_clocks(stored: Stored) -> Stored:
    """Take times, frame numbers and a row of cell numbers out of a matrix of frames by cells."""
    traces = stored.traces
    if traces.dtype.kind not in "fiu" or traces.size == 0:
        return stored
    clocks = [int(column) for column in rising_columns(traces) if is_clock(traces[:, column])]
    cells = np.delete(np.arange(traces.shape[1]), clocks)
    if not cells.size:
        raise InputError("The matrix holds only times or frame numbers. Give the cells' traces.")
    if stored.times is None and stored.frame_numbers is None and _numbers_cells(traces[:2, cells]):
        note = "The first value of each trace numbers the cells, and was left out."
        stored = replace(stored, traces=traces[1:], notes=(*stored.notes, note))
    if not clocks:
        return stored
    which = " and ".join(str(column + 1) for column in clocks)
    stamps = [stored.traces[:, column].astype(np.float64) for column in clocks]
    stored = replace(
        stored,
        traces=stored.traces.take(cells, axis=1),
        names=stored.names and [stored.names[cell] for cell in cells],
        positions=None if stored.positions is None else stored.positions[cells],
        notes=(*stored.notes, f"Left out as times or frame numbers, for rising evenly: trace {which}."),
    )
    return _timed(stored, stamps)


def _numbers_cells(first_frames: np.ndarray) -> bool:
    count = np.arange(first_frames.shape[1])
    numbered = any(np.array_equal(first_frames[0], count + first) for first in (0, 1))
    # In a few whole-number traces such a row can be a real frame.
    return numbered and len(count) > 2 and (len(count) > 5 or bool((first_frames[1:] % 1).any()))


def _timed(stored: Stored, clocks: list[np.ndarray]) -> Stored:
    if stored.times is not None or stored.frame_numbers is not None:
        return stored
    seconds = [stamps for stamps in clocks if in_seconds(stamps, stored.traces)]
    if len(seconds) == 1 and stored.rate is None:
        guesses = (*stored.guesses, taken_as_seconds("the matrix"))
        return replace(stored, times=seconds[0], rate_source="from the matrix's own times", guesses=guesses)
    return replace(stored, frame_numbers=clocks[0], no_rate=unit_unknown("the matrix's rising trace"))
