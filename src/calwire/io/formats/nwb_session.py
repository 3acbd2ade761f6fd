"""What an NWB file says of the experiment: its trials, the animal's behaviour, and times to leave out."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from calwire.core.covariates.tables import behaviour_within, stimuli_within, stimulus_table
from calwire.errors import InputError
from calwire.io.formats import hdf5
from calwire.io.stored import Stored

STIMULUS_TABLES = re.compile(r"intervals/[^/]*(stim|presentation)[^/]*", re.IGNORECASE)
# Columns that say what was presented, and not what the animal made of it.
CONDITIONS = re.compile("stim|condition|type|orientation|direction|contrast|frequency|odou?r", re.IGNORECASE)
TIMING = re.compile(
    r"(^|_)(id|times?|timestamps?|onset|offset|duration|start|stop|end|frame)$", re.IGNORECASE
)
BEHAVIOUR_CONTAINERS = (
    "BehavioralTimeSeries",
    "PupilTracking",
    "EyeTracking",
    "CompassDirection",
    "Position",
)
MOST_VARIABLES = 8  # in one series; more are a video's components or a skeleton's points


def scaled(series: Any) -> np.ndarray:
    """The data of a TimeSeries in its unit. Neither h5py nor pynwb applies `conversion` and `offset`."""
    data = hdf5.child(series, "data")
    values = hdf5.values(data)
    conversion, offset = float(data.attrs.get("conversion", 1)), float(data.attrs.get("offset", 0))
    return values if (conversion, offset) == (1, 0) else values.astype(np.float64) * conversion + offset


def rate_of(series: Any) -> float:
    """The rate that a TimeSeries states, in Hz, or 0."""
    start = hdf5.child(series, "starting_time")
    rate = 0.0 if start is None else float(start.attrs.get("rate", 0))
    return rate if 0 < rate < np.inf else 0.0


def times_of(series: Any, samples: int) -> np.ndarray | None:
    """Each sample's time in seconds on the session's clock, or None if the TimeSeries does not give it."""
    stamps = hdf5.numbers(series, "timestamps")
    if stamps is not None:
        return stamps.astype(np.float64) if stamps.shape == (samples,) else None
    start, rate = hdf5.numbers(series, "starting_time"), rate_of(series)
    return start.item() + np.arange(samples) / rate if start is not None and rate else None


def columns_of(table: Any) -> dict[str, Any]:
    """The datasets of a DynamicTable that hold one number or text for each row."""
    held = {name: node for name, node in hdf5.members(table) if not hdf5.is_group(node)}
    return {
        name: node
        for name, node in held.items()
        if node.shape == held["id"].shape and f"{name}_index" not in held
        if hdf5.text(node, "neurodata_type") != "VectorIndex"
        and (hdf5.holds_numbers(node) or hdf5.holds_text(node))
    }


def column(dataset: Any) -> Any:
    """The values of one of `columns_of`, as Polars takes them."""
    return hdf5.values(dataset) if hdf5.holds_numbers(dataset) else hdf5.texts(dataset)


def with_session(stored: Stored, nodes: dict[str, Any], series: Any) -> Stored:
    """Add what the file's `nodes` say of the time in which `series` was recorded."""
    times = times_of(series, len(stored.traces))
    if times is None or not np.isfinite(times).any():
        unplaced = any(name.startswith(("intervals/", "processing/behav")) for name in nodes)
        guess = "The series has no clock, so the file's trials, behaviour and invalid times were not used."
        return replace(stored, guesses=stored.guesses + (guess,) * unplaced)
    start, stop = float(times[np.isfinite(times)][0]), float(np.nanmax(times))
    notes, guesses = list(stored.notes), list(stored.guesses)
    keep = np.ones(len(times), bool) if stored.keep is None else stored.keep
    if (invalid := nodes.get("intervals/invalid_times")) is not None:
        marked = np.zeros(len(times), bool)
        for begin, end in zip(*_periods(invalid), strict=True):
            marked |= (times >= begin) & (times < end)
        keep = keep & ~marked
        notes.append(f"Left out {marked.sum()} frames that lie within the file's invalid_times.")
    stimuli, behaviour = (
        _stimuli(nodes, start, stop, notes, guesses),
        _behaviour(nodes, start, stop, notes, guesses),
    )
    return replace(
        stored, keep=keep, stimuli=stimuli, behaviour=behaviour, notes=tuple(notes), guesses=tuple(guesses)
    )


def _periods(table: Any) -> tuple[np.ndarray, np.ndarray]:
    starts, stops = (
        hdf5.values(hdf5.child(table, name)).astype(float) for name in ("start_time", "stop_time")
    )
    return starts, stops


def _stimuli(
    nodes: dict[str, Any], start: float, stop: float, notes: list[str], guesses: list[str]
) -> pl.DataFrame | None:
    paths = (
        ["intervals/trials"]
        if "intervals/trials" in nodes
        else list(filter(STIMULUS_TABLES.fullmatch, nodes))
    )
    tables = []
    for path in paths:
        onsets, ends = _periods(nodes[path])
        held = {name: node for name, node in columns_of(nodes[path]).items() if not TIMING.search(name)}
        kinds = {name: column(held[name]) for name in list(filter(CONDITIONS.search, held)) or held}
        table = pl.DataFrame({"onset": onsets, "duration": np.maximum(ends - onsets, 0), **kinds})
        try:
            table, used = stimulus_table(table.filter(pl.col("onset").is_finite()))
        except InputError as error:
            guesses.append(f"Stimuli were not taken from {path}. {error}")
            continue
        if (within := stimuli_within(table, start, stop)) is None:
            guesses.append(f"Stimuli were not taken from {path}, as none of its rows lies within the frames.")
            continue
        prefix = f"{path.rpartition('/')[2]}: " if len(paths) > 1 else ""
        tables.append(within.with_columns(trial_type=prefix + pl.col("trial_type")))
        typed = f", with their type from {', '.join(used[2:])}" if used[2:] else ""
        notes.append(f"Stimuli are the {len(within)} rows of {path}{typed}.")
    return pl.concat(tables).sort("onset", maintain_order=True) if tables else None


def _is_behaviour(path: str, node: Any) -> bool:
    kind = hdf5.text(node, "neurodata_type") if hdf5.is_group(node) else ""
    if kind != "TimeSeries":
        return kind == "SpatialSeries"
    container = hdf5.text(node.parent, "neurodata_type")
    # The samples of BehavioralEvents are moments, such as licks, between which nothing can be interpolated.
    return container in BEHAVIOUR_CONTAINERS or (container != "BehavioralEvents" and "behav" in path.lower())


def _behaviour(
    nodes: dict[str, Any], start: float, stop: float, notes: list[str], guesses: list[str]
) -> pl.DataFrame | None:
    variables: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for path, node in nodes.items():
        if not _is_behaviour(path, node):
            continue
        try:
            times, values = _samples(node, start, stop)
        except InputError as error:
            guesses.append(f"Behaviour was not taken from {path}. {error}")
            continue
        name, width = path.rpartition("/")[2], values.shape[1]
        spatial = hdf5.text(node, "neurodata_type") == "SpatialSeries" and width <= 3
        for axis in range(width):
            suffix = f"_{'xyz'[axis] if spatial else axis}" * (width > 1)
            variables[(path if name + suffix in ("time", *variables) else name) + suffix] = (
                times,
                values[:, axis],
            )
    if not variables:
        return None
    # Each series has its own clock. The table has the times of all, and NaN beyond a series' ends.
    clock = reduce(np.union1d, (times for times, _ in variables.values()))
    columns = {
        name: np.interp(clock, *samples, left=np.nan, right=np.nan) for name, samples in variables.items()
    }
    notes.append(f"Behaviour from the file's series: {', '.join(variables)}.")
    return behaviour_within(pl.DataFrame({"time": clock, **columns}), start, stop)


def _samples(series: Any, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
    """The times in rising order, and the (samples, variables) values."""
    data = hdf5.child(series, "data")
    if (
        not hdf5.holds_numbers(data)
        or data.ndim not in (1, 2)
        or not 0 < data.size <= MOST_VARIABLES * len(data)
    ):
        raise InputError(f"It is not a series of 1 to {MOST_VARIABLES} numbers at a time.")
    times = times_of(series, len(data))
    if times is None or not ((times <= stop).any() and (times >= start).any()):
        raise InputError("Its times are missing, or lie outside the frames.")
    order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    return times[order], scaled(series).reshape(len(data), -1)[order].astype(np.float64)
