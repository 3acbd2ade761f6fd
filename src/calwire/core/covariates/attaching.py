"""Giving a Recording its tables: read, checked against its cells and clock, and noted."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from calwire.core.covariates import clocks, tables
from calwire.core.covariates.columns import as_seconds, as_table, find_column, states_unit
from calwire.core.headings import CELL_HEADINGS, TIME_HEADINGS, listed
from calwire.errors import InputError, warn_of_guess

if TYPE_CHECKING:
    from calwire.core.recording import Recording

# Behaviour that covers less of the recording leaves the rest unexplained, and the user is warned.
LEAST_COVERED = 0.9
PERIOD_HEADINGS = ("onset", "duration", "start", "stop", "end", "time", "trial")


def attach(recording: Recording, stimuli: Any, behaviour: Any, labels: Any, origins: Sequence[float]) -> None:
    """Set the tables of a recording that is still being made.

    `origins` are the times that the first frame may have in the tables, the likelier first.
    """
    if stimuli is not None:
        with _naming(stimuli, "stimuli"):
            _attach_stimuli(recording, stimuli, origins)
    if behaviour is not None:
        with _naming(behaviour, "behaviour"):
            _attach_behaviour(recording, behaviour, origins)
    if labels is not None:
        with _naming(labels, "labels"):
            table = as_table(labels, (*CELL_HEADINGS, "name", "type"), text=(*CELL_HEADINGS, "name", "id"))
            recording.labels = tables.label_table(table, recording.names)
            _note(recording, "Labels", labels, recording.labels.columns[1:])


def attach_stated(
    recording: Recording,
    stimuli: pl.DataFrame | None,
    behaviour: pl.DataFrame | None,
    labels: pl.DataFrame | None,
) -> None:
    """Set the tables that the recording's own file holds. Their form and clock are the reader's word."""
    if stimuli is not None:
        recording.stimuli = tables.stimuli_within(stimuli.sort("onset"), 0, _length(recording))
    if behaviour is not None and len(behaviour):
        behaviour = behaviour.sort("time").fill_null(np.nan)
        recording.behaviour = tables.behaviour_within(behaviour, 0, _length(recording))
    if labels is not None:
        recording.labels = tables.labels_of(labels, recording.names)
    for name, table in (("stimuli", stimuli), ("behaviour", behaviour)):
        if table is not None and getattr(recording, name) is None:
            _guess(recording, f"The file's table of {name} lies outside the recording, and was not used.")


def carry(source: Recording, target: Recording, names: Collection[str], start: float) -> None:
    """Give `target`, whose first frame is at `start` in `source`, its part of the named tables."""
    whole = start == 0 and target.times[-1] == source.times[-1]
    stop = start + _length(target)
    if "stimuli" in names and (stimuli := source.stimuli) is not None:
        target.stimuli = stimuli if whole else tables.stimuli_within(stimuli, start, stop)
    if "behaviour" in names and (behaviour := source.behaviour) is not None:
        target.behaviour = behaviour if whole else tables.behaviour_within(behaviour, start, stop)
    if "labels" in names and (labels := source.labels) is not None:
        if target.traces is source.traces or target.names == source.names:  # the same cells, perhaps renamed
            target.labels = labels.with_columns(cell=pl.Series(target.names))
        else:
            target.labels = tables.labels_of(labels, target.names)


def table_periods(source: Any, seconds: float, rate: float) -> list[tuple[float, float]]:
    """The periods of a table that lie within a recording of this length."""
    with _naming(source, "periods"):
        table = as_table(source, PERIOD_HEADINGS, may_be_empty=True)
        if not len(table):
            return []
        if table.columns in (["0", "1"], ["column_0", "column_1"]):  # a data frame made from pairs
            table = table.rename(dict(zip(table.columns, ("start", "stop"), strict=True)))
        onsets, durations, used = tables.onsets_and_durations(table)
        if (brief := np.flatnonzero(~(durations > 0))).size:
            raise InputError(
                f"Row {brief[0] + 1} has no length. Give each period a duration or a stop, in seconds."
            )
        stops = onsets + durations
        clocks.check_clock(onsets, stops, seconds, rate, states_unit(table[used[0]]), sampled=False)
    inside = (stops > 0) & (onsets < seconds)
    return list(zip(onsets[inside].clip(0).tolist(), stops[inside].tolist(), strict=True))


def _attach_stimuli(recording: Recording, source: Any, origins: Sequence[float]) -> None:
    table = as_table(source, PERIOD_HEADINGS, text=tables.TRIAL_TYPE_SPELLINGS)
    stimuli, used = tables.stimulus_table(table)
    onsets, durations = stimuli["onset"].to_numpy(), stimuli["duration"].to_numpy()
    seconds, origin = _length(recording), 0.0
    if (trials := _trials_of_rows(recording, table, onsets)) is not None:
        starts, trial_of_row = trials
        onsets = onsets + recording.times[starts[trial_of_row]]
        _add_joins(recording, starts)
        recording.notes += ("Stimuli are timed from the start of each trial. No lag crosses between trials.",)
    else:
        origin = _origin(recording, "Stimuli", onsets, origins)
        onsets = onsets - origin
    stated = states_unit(table[used[0]])
    clocks.check_clock(onsets, onsets + durations, seconds, recording.rate, stated, sampled=False)
    if trials is None and (heading := find_column(table, tables.TRIAL_START)):
        # Half a frame allows for times that were rounded.
        times = as_seconds(table[heading]) - origin - 0.5 / recording.rate
        _add_joins(recording, np.searchsorted(recording.times, times))
        used = list(dict.fromkeys([*used, heading]))
    stimuli = stimuli.with_columns(onset=onsets).sort("onset", maintain_order=True)
    recording.stimuli = stimuli
    _note(recording, "Stimuli", source, used)
    if late := np.count_nonzero(onsets > seconds):
        _guess(recording, f"Stimuli go on after the last frame: {late} of {len(onsets)}. Check their clock.")


def _trials_of_rows(
    recording: Recording, table: pl.DataFrame, onsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """For onsets that count from each trial's start: every trial's first frame, and each row's trial."""
    heading = find_column(table, tables.TRIAL)
    trial_of_row = np.arange(len(table))
    if heading is not None and not table[heading].has_nulls():
        by_number = table[heading].dtype.is_numeric()
        keys = table[heading].unique(maintain_order=True)
        places = {key: place for place, key in enumerate(keys.sort() if by_number else keys)}
        trial_of_row = np.array([places[key] for key in table[heading]])
    count = int(trial_of_row.max()) + 1
    if recording.joins:
        starts = np.array([0, *recording.joins])
    elif heading is not None and recording.frames % count == 0 and not np.all(np.diff(onsets) > 0):
        starts = np.arange(0, recording.frames, recording.frames // count)
    else:
        return None
    if count < 2 or len(starts) != count:
        return None
    lengths = np.diff([*starts, recording.frames]) / recording.rate
    within = np.all(onsets < lengths[trial_of_row]) and np.all(onsets[trial_of_row > 0] < lengths[0])
    return (starts, trial_of_row) if within else None


def _add_joins(recording: Recording, frames: np.ndarray) -> None:
    inside = frames[(frames > 0) & (frames < recording.frames)]
    recording.joins = tuple(sorted({*recording.joins, *inside.tolist()}))


def _attach_behaviour(recording: Recording, source: Any, origins: Sequence[float]) -> None:
    table = as_table(source, TIME_HEADINGS)
    if tables.time_column(table) is None and len(table) == recording.frames:
        table, origins = table.with_columns(pl.Series("time (s)", recording.times)), (0.0,)
        recording.notes += ("Behaviour has no times, but a row for each frame, and was matched by row.",)
    behaviour, used = tables.behaviour_table(table)
    times = behaviour["time"].to_numpy()
    times, seconds = times - _origin(recording, "Behaviour", times, origins), _length(recording)
    clocks.check_clock(times, times, seconds, recording.rate, states_unit(table[used[0]]), sampled=True)
    recording.behaviour = behaviour.with_columns(time=times)
    _note(recording, "Behaviour", source, used)
    step = (times[-1] - times[0]) / max(len(times) - 1, 1)
    if min(times[-1] + step, seconds) - max(times[0], 0) < LEAST_COVERED * seconds:
        covered = f"{times[0]:,.6g} to {times[-1]:,.6g} s of the recording's {seconds:,.6g}"
        _guess(recording, f"Behaviour is known only from {covered}. Check its clock.")


def _origin(recording: Recording, what: str, times: np.ndarray, origins: Sequence[float]) -> float:
    origin, unsure = clocks.choose_origin(times, _length(recording), recording.rate, origins)
    own_clock = f"the traces' own clock, on which the first frame is at {max(origins, key=abs):,.6g} s"
    taken, other = (own_clock, "from the first frame") if origin else ("the first frame", f"by {own_clock}")
    if unsure:
        _guess(recording, f"{what} times were counted from {taken}. They would also fit if counted {other}.")
    elif origin:
        recording.notes += (f"{what} times were counted from {taken}.",)
    return origin


def _length(recording: Recording) -> float:
    """Seconds until the end of the last frame, with the jumps of the clock."""
    return float(recording.times[-1]) + 1 / recording.rate


def _note(recording: Recording, what: str, source: Any, columns: Sequence[str]) -> None:
    name = os.path.basename(source) if isinstance(source, str | os.PathLike) else "a table"
    recording.notes += (f"{what} from {name}, with the columns {listed(columns, 10)}.",)


def _guess(recording: Recording, text: str) -> None:
    recording.notes += (text,)
    warn_of_guess(text)


@contextmanager
def _naming(source: Any, what: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"The table of {what}"
        raise InputError(f"{name}: {error}") from error
