"""The container for traces: data and checks, no analysis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.notebook import card
from calwire.errors import InputError

if TYPE_CHECKING:
    import polars as pl


class Recording:
    """Fluorescence of some cells over time.

    Parameters
    ----------
    traces : array of shape (frames, cells)
        Any unit. A one-dimensional array is one cell. A frame that holds a NaN is a gap.
    rate : float
        Frames per second.
    positions : array of shape (cells, 2) or (cells, 3), optional
        Any unit.
    names : sequence of str, optional
        One per cell; "1", "2", ... by default, as in the challenge's files.
    keep : boolean array of shape (frames,), optional
        False for frames to leave out.
    joins : sequence of int
        The first frame of each later segment. No lag reaches across one.
    times : array of shape (frames,), optional
        Seconds on the file's clock, where frames are missing from it. Kept as time since the first frame.
    notes : sequence of str
        What was taken from the file and done to the traces.
    """

    def __init__(
        self,
        traces: ArrayLike,
        rate: float,
        positions: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        *,
        keep: ArrayLike | None = None,
        joins: Sequence[int] = (),
        times: ArrayLike | None = None,
        notes: Sequence[str] = (),
        stimuli: Any = None,
        behaviour: Any = None,
        labels: Any = None,
    ) -> None:
        self.traces = _checked_traces(traces)
        self.rate = _checked_rate(rate)
        self.positions = None if positions is None else _checked_positions(positions, self.cells)
        self.names = _checked_names(names, self.cells)
        self.keep = np.ones(self.frames, bool) if keep is None else np.asarray(keep, bool)
        if self.keep.shape != (self.frames,):
            raise InputError(
                f"keep has shape {self.keep.shape}; give one value for each of {self.frames} frames."
            )
        self.joins = tuple(sorted({int(join) for join in joins}))
        if self.joins and not 0 < self.joins[0] <= self.joins[-1] < self.frames:
            raise InputError(f"joins must be frames from 1 to {self.frames - 1}, not {list(self.joins)}.")
        clock = np.arange(self.frames) / self.rate if times is None else _numbers(times, "times", np.float64)
        if clock.shape != (self.frames,) or not np.all(np.diff(clock) >= 0):
            raise InputError(f"times must give each of the {self.frames} frames a time, in rising order.")
        self.times = clock - clock[0]
        self.notes = tuple(notes)
        self.stimuli: pl.DataFrame | None = None
        self.behaviour: pl.DataFrame | None = None
        self.labels: pl.DataFrame | None = None
        if any(table is not None for table in (stimuli, behaviour, labels)):
            from calwire.core.covariates import columns, tables

            if stimuli is not None:
                self.stimuli = tables.stimulus_table(columns.as_table(stimuli, "stimuli"))[0]
            if behaviour is not None:
                self.behaviour = tables.behaviour_table(columns.as_table(behaviour, "behaviour"))[0]
            if labels is not None:
                self.labels = tables.label_table(columns.as_table(labels, "labels"), self.names)
            self._carry_tables(self, float(clock[0]), ())

    def _carry_tables(self, source: Recording, start: float, replaced: Sequence[str]) -> None:
        """Take the part of the source's tables that concerns these cells and frames."""
        if source.stimuli is None and source.behaviour is None and source.labels is None:
            return
        from calwire.core.covariates import tables

        stop = start + self.times[-1] + 1 / self.rate
        if source.stimuli is not None and "stimuli" not in replaced:
            self.stimuli = tables.stimuli_within(source.stimuli, start, stop)
        if source.behaviour is not None and "behaviour" not in replaced:
            self.behaviour = tables.behaviour_within(source.behaviour, start, stop)
        if source.labels is not None and "labels" not in replaced:
            self.labels = tables.labels_of(source.labels, self.names)

    @property
    def frames(self) -> int:
        return self.traces.shape[0]

    @property
    def cells(self) -> int:
        return self.traces.shape[1]

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    @cached_property
    def frame_means(self) -> np.ndarray:
        """The mean over cells of each frame; not finite where any cell is not."""
        with np.errstate(invalid="ignore"):
            return self.traces @ np.full(self.cells, 1 / self.cells, np.float32)

    @cached_property
    def valid(self) -> np.ndarray:
        """Whether each frame is kept and finite in every cell."""
        return self.keep & np.isfinite(self.frame_means)

    @cached_property
    def history(self) -> np.ndarray:
        """How many frames before each lie in the same unbroken stretch; -1 in a gap.

        A kernel that looks ``lag`` frames back may use the frames where ``history >= lag``.
        """
        frame = np.arange(self.frames)
        starts = np.concatenate([[True], ~self.valid[:-1]])
        starts[list(self.joins)] = True
        return np.where(self.valid, frame - np.maximum.accumulate(np.where(starts, frame, 0)), -1)

    def replace(self, **changes: Any) -> Recording:
        """The same recording with some of the constructor's arguments changed."""
        fields = ("traces", "rate", "positions", "names", "keep", "joins", "times", "notes")
        changed = Recording(**{name: getattr(self, name) for name in fields} | changes)
        start = 0.0 if changes.get("times") is None else float(changes["times"][0])
        changed._carry_tables(self, start, list(changes))
        if changed.traces is self.traces and "frame_means" in vars(self):
            changed.frame_means = self.frame_means
        return changed

    def select(self, cells: ArrayLike) -> Recording:
        """The same recording with only these cells, given as a mask or as indices."""
        chosen = np.arange(self.cells)[np.asarray(cells)]
        return self.replace(
            traces=self.traces.take(chosen, axis=1),
            positions=None if self.positions is None else self.positions[chosen],
            names=[self.names[cell] for cell in chosen],
        )

    def cut(self, start: int, stop: int) -> Recording:
        """The frames from `start` up to `stop`."""
        part, joins = slice(start, stop), [join - start for join in self.joins if start < join < stop]
        return self.replace(
            traces=self.traces[part], keep=self.keep[part], joins=joins, times=self.times[part]
        )

    def binned(self, factor: int) -> Recording:
        """The means of each `factor` frames, as a slower camera would see them. A broken run is a gap."""
        frames = self.frames // factor
        with np.errstate(invalid="ignore"):
            traces = self.traces[: frames * factor].reshape(frames, factor, self.cells).mean(axis=1)
        return self.replace(
            traces=traces,
            rate=self.rate / factor,
            keep=self.history[factor - 1 : frames * factor : factor] >= factor - 1,
            joins=[join // factor for join in self.joins if 0 < join // factor < frames],
            times=self.times[: frames * factor : factor],
        )

    def without_frames(self, frames: np.ndarray) -> Recording:
        """The same recording with these frames, given as a mask or as indices, as gaps."""
        keep = self.keep.copy()
        keep[frames] = False
        return self.replace(keep=keep)

    def during(
        self, start: float | None = None, stop: float | None = None, exclude: Sequence[Sequence[float]] = ()
    ) -> Recording:
        """The same recording with the frames outside `start` to `stop`, and within each period, as gaps.

        All are seconds from the first frame. A period is a pair, such as the start and end of a stimulus.
        """
        periods = _checked_periods(exclude, float(self.times[-1]))
        if start is None and stop is None and not periods:
            return self
        first, last = 0 if start is None else start, np.inf if stop is None else stop
        ((first, last),) = _checked_periods([(first, last)], float(self.times[-1]))
        out = (self.times < first) | (self.times >= last)
        for begin, end in periods:
            out |= (self.times >= begin) & (self.times < end)
        spans = [f"before {start:g} s"] if start else []
        spans += [f"{begin:g} to {end:g} s" for begin, end in periods]
        spans += [] if stop is None else [f"from {stop:g} s on"]
        note = f"Left out {out.sum()} frames, as asked: {', '.join(spans)}."
        return self.replace(keep=self.keep & ~out, notes=(*self.notes, note)) if spans else self

    def __repr__(self) -> str:
        return f"Recording({self.cells} cells, {self.frames} frames at {self.rate:g} Hz)"

    def _repr_html_(self) -> str:
        facts = {
            "Cells": f"{self.cells:,}: {', '.join(self.names[:5])}{', ...' * (self.cells > 5)}",
            "Frames": f"{self.frames:,} at {self.rate:g} Hz ({self.seconds:,.0f} s)",
            "Positions": "none" if self.positions is None else f"{self.positions.shape[1]}-D",
            "Notes": " ".join(self.notes),
        }
        return card("Recording", facts)


def _numbers(values: ArrayLike, what: str, dtype: type) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {what} have rows of different lengths; give a rectangular array.") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"The {what} must be real numbers, not {array.dtype}.")
    return np.asarray(array, dtype, order="C")


def _checked_traces(traces: ArrayLike) -> np.ndarray:
    array = _numbers(traces, "traces", np.float32)
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(
            f"The traces have shape {array.shape}; give a (frames, cells) array that is not empty."
        )
    return array.reshape(len(array), -1)


def _checked_rate(rate: float) -> float:
    if not isinstance(rate, int | float | np.integer | np.floating) or not 0 < rate < np.inf:
        raise InputError(f"The frame rate must be a positive number of Hz, not {rate!r}.")
    return float(rate)


def _checked_positions(positions: ArrayLike, cells: int) -> np.ndarray:
    array = _numbers(positions, "positions", np.float64)
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InputError(f"The positions have shape {array.shape}; give a row of x, y or x, y, z per cell.")
    if len(array) != cells:
        raise InputError(
            f"There are positions for {len(array)} cells and traces for {cells}; give one per cell."
        )
    if not np.isfinite(array).all():
        raise InputError("Some positions are missing or infinite; give them all, or none.")
    return array


def _checked_names(names: Sequence[str] | None, cells: int) -> list[str]:
    if names is None:
        return [str(cell + 1) for cell in range(cells)]
    texts = [str(name) for name in names]
    if len(texts) != cells:
        raise InputError(f"There are {len(texts)} names for {cells} cells; give one per cell.")
    if repeated := [name for name, count in Counter(texts).items() if count > 1]:
        raise InputError(f"More than one cell is named {repeated[0]!r}; make the names distinct.")
    return texts


def _checked_periods(periods: Sequence[Sequence[float]], seconds: float) -> list[tuple[float, float]]:
    array = _numbers(periods, "periods", np.float64)
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise InputError(f"Give periods as pairs of seconds, such as [(30, 45)], not {periods!r}.")
    for begin, end in array.reshape(-1, 2):
        if not 0 <= begin < end:
            raise InputError(
                f"A period must start at 0 s or later and end after that, not {begin:g} to {end:g} s."
            )
        if begin > seconds:
            raise InputError(
                f"A period starts at {begin:g} s, but the recording ends at {seconds:g} s. "
                "Give seconds from the first frame."
            )
    return [(begin, end) for begin, end in array.reshape(-1, 2).tolist()]
