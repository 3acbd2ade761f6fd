"""The container for traces: data and checks, no analysis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.labelled import has_headings, unpack
from calwire.core.orientation import time_axis
from calwire.core.periods import checked_periods
from calwire.core.timing import checked_rate, read_timing
from calwire.core.traces import frames_by_cells, real_array, single_precision
from calwire.errors import InputError, warn_of_guess

if TYPE_CHECKING:
    import polars as pl

TABLES = ("stimuli", "behaviour", "labels")
PERIODS_LISTED = 8


class Recording:
    """Fluorescence of some cells over time, with what the experimenter knows about it.

    Each argument becomes the attribute of the same name. The three tables become Polars tables.

    Parameters
    ----------
    traces : array of shape (frames, cells) or (trials, frames, cells)
        Any unit. A one-dimensional array is one cell, and a list of (frames, cells) arrays holds trials of
        any length. A frame that holds a NaN or a masked value is a gap. A pandas or Polars data frame, an
        xarray DataArray or a pynapple TsdFrame brings its own names, orientation and times.
    rate : float, optional
        Frames per second. Needed unless the traces come with times.
    positions : array of shape (cells, 2) or (cells, 3), or data frame, optional
        Any unit. A data frame's columns are found by their headings, and its rows by the cells' names.
    names : sequence of str, optional
        One per cell; by default the traces' own, or else "1", "2", ...
    keep : boolean array of shape (frames,), optional
        False for frames to leave out.
    joins : sequence of int
        The first frame of each later segment or trial. No lag reaches across one.
    times : array of shape (frames,), optional
        Each frame's time in seconds. Kept as time since the first frame.
    notes : sequence of str
        What was taken from the file and done to the traces.
    stimuli : path or data frame, optional
        The columns onset and duration, in seconds, and trial_type.
    behaviour : path or data frame, optional
        The column time, in seconds, and one for each variable, such as speed or position.
    labels : path or data frame, optional
        The column cell, with the cells' names, and one for each label, such as type or region.

    Examples
    --------
    >>> import numpy as np, calwire
    >>> tones = {"onset": [10, 40], "duration": [2, 2], "trial_type": ["low", "high"]}
    >>> recording = calwire.Recording(np.zeros((600, 3)), rate=10, stimuli=tones)
    >>> recording, recording.stimuli.row(1)
    (Recording(3 cells, 600 frames at 10 Hz), (40.0, 2.0, 'high'))
    """

    def __init__(
        self,
        traces: Any,
        rate: float | None = None,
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
        given = unpack(traces)
        matrix, trial_starts = frames_by_cells(given.values)
        self.traces, offset_notes = single_precision(matrix)
        if self.cells > self.frames and not notes and time_axis(self.traces) == 1:
            warn_of_guess(
                f"These {self.frames} frames of {self.cells} cells look swapped. Give traces.T instead."
            )
        joins, notes = [*joins, *trial_starts], [*notes, *given.notes, *offset_notes]
        clock = None if times is None else _checked_times(times, self.frames)
        origin = 0.0 if clock is None else float(clock[0])
        if rate is None and clock is None:
            given.confirm_seconds(self.traces)
        if rate is None or given.seconds is not None or given.frame_numbers is not None:
            timing = read_timing(
                rate,
                given.seconds if clock is None else clock,
                given.frame_numbers,
                source=given.source if clock is None else "from the times given",
                no_rate="The traces have no times in a known unit, so their frame rate is unknown",
            )
            rate, origin, clock = timing.rate, timing.origin, timing.times if clock is None else clock
            joins, notes = [*joins, *timing.joins], [timing.rate_note, *notes, *timing.notes]
        self.rate = checked_rate(rate)
        self.times = np.arange(self.frames) / self.rate if clock is None else clock - clock[0]
        self.names = _checked_names(given.names if names is None else names, self.cells)
        if has_headings(positions):
            from calwire.core.covariates.columns import positions_in

            positions, used = positions_in(positions, self.names)
            notes = [*notes, *used]
        self.positions = None if positions is None else _checked_positions(positions, self.cells)
        self.keep = _checked_keep(keep, self.frames)
        self.joins = _checked_joins(joins, self.frames)
        self.notes = tuple(notes)
        self.stimuli: pl.DataFrame | None = None
        self.behaviour: pl.DataFrame | None = None
        self.labels: pl.DataFrame | None = None
        if any(table is not None for table in (stimuli, behaviour, labels)):
            from calwire.core.covariates.attaching import attach

            attach(self, stimuli, behaviour, labels, origins=(origin, 0.0))

    @property
    def frames(self) -> int:
        """The number of frames, gaps included."""
        return self.traces.shape[0]

    @property
    def cells(self) -> int:
        """The number of cells."""
        return self.traces.shape[1]

    @property
    def seconds(self) -> float:
        """The time that the frames take, without any jumps of the clock."""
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
        """A copy with some of the constructor's arguments changed. The traces are shared, not copied.

        Examples
        --------
        >>> import numpy as np, calwire
        >>> calwire.Recording(np.zeros((600, 2)), 10).replace(names=["left", "right"]).names
        ['left', 'right']
        """
        fields = ("traces", "rate", "positions", "names", "keep", "joins", "times", "notes")
        arguments = {name: getattr(self, name) for name in fields} | changes
        if "rate" in changes and "times" not in changes:
            arguments["times"] = self.times * self.rate / checked_rate(changes["rate"])
        stale = tuple(f"{name.capitalize()} " for name in TABLES if name in changes)
        arguments["notes"] = [note for note in arguments["notes"] if not note.startswith(stale)]
        changed = Recording(**arguments)
        if changed.traces is self.traces and "frame_means" in vars(self):
            changed.frame_means = self.frame_means
        if carried := [name for name in TABLES if name not in changes and getattr(self, name) is not None]:
            from calwire.core.covariates.attaching import carry

            start = 0.0 if arguments["times"] is None else float(np.ravel(arguments["times"])[0])
            carry(self, changed, carried, start)
        return changed

    def select(self, cells: ArrayLike) -> Recording:
        """The same recording with only some cells.

        Parameters
        ----------
        cells : sequence of str or int, or boolean array of shape (cells,)
            Names, indices from 0, or a mask.

        Examples
        --------
        >>> import numpy as np, calwire
        >>> calwire.Recording(np.zeros((600, 3)), 10, names=["a", "b", "c"]).select(["c", "a"]).names
        ['c', 'a']
        """
        chosen = _cell_indices(cells, self.names)
        return self.replace(
            traces=self.traces.take(chosen, axis=1),
            positions=None if self.positions is None else self.positions[chosen],
            names=[self.names[cell] for cell in chosen],
        )

    def cut(self, start: int, stop: int) -> Recording:
        """The frames from `start` up to `stop`, timed from the first of them.

        Examples
        --------
        >>> import numpy as np, calwire
        >>> calwire.Recording(np.zeros((600, 3)), 10).cut(100, 300).seconds
        20.0
        """
        if not isinstance(start, Integral) or not isinstance(stop, Integral):
            raise InputError(f"cut takes frame numbers, not {start!r} and {stop!r}. For seconds use during.")
        if not (frames := range(self.frames)[start:stop]):
            raise InputError(f"No frame lies from {start} up to {stop}; there are {self.frames}.")
        part = slice(frames.start, frames.stop)
        joins = [join - frames.start for join in self.joins if join in frames[1:]]
        return self.replace(
            traces=self.traces[part], keep=self.keep[part], joins=joins, times=self.times[part]
        )

    def binned(self, factor: int) -> Recording:
        """The means of each `factor` frames, as a slower camera would see them. A broken run is a gap.

        Examples
        --------
        >>> import numpy as np, calwire
        >>> calwire.Recording(np.zeros((600, 3)), 10).binned(2)
        Recording(3 cells, 300 frames at 5 Hz)
        """
        if not isinstance(factor, Integral) or not 1 <= factor <= self.frames:
            raise InputError(f"Bin by a whole number of frames from 1 to {self.frames}, not {factor!r}.")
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
        """The same recording with these frames, given as a mask or as indices, as gaps.

        Examples
        --------
        >>> import numpy as np, calwire
        >>> calwire.Recording(np.zeros(4), 10).without_frames([1]).valid.tolist()
        [True, False, True, True]
        """
        keep = self.keep.copy()
        keep[frames] = False
        return self.replace(keep=keep)

    def during(self, start: float | None = None, stop: float | None = None, exclude: Any = ()) -> Recording:
        """The same recording with some periods as gaps.

        Parameters
        ----------
        start, stop : float, optional
            Seconds from the first frame. What lies before and after is left out.
        exclude : sequence of pairs, path or data frame
            Further periods to leave out: pairs of seconds, or a table of onset and either duration or stop.

        Examples
        --------
        >>> import numpy as np, calwire
        >>> calwire.Recording(np.zeros((600, 3)), 10).during(stop=50, exclude=[(20, 25)]).notes
        ('Left out 150 frames, as asked: 20 to 25 s, from 50 s on.',)
        """
        end = float(self.times[-1])
        periods = checked_periods(exclude, end, self.rate)
        if start is None and stop is None and not periods:
            return self
        whole = (0 if start is None else start, np.inf if stop is None else stop)
        ((first, last),) = checked_periods([whole], end, self.rate)
        out = (self.times < first) | (self.times >= last)
        for bounds in periods:
            out[slice(*np.searchsorted(self.times, bounds))] = True
        spans = [f"before {start:g} s"] if start else []
        spans += [f"{begin:g} to {until:g} s" for begin, until in periods[:PERIODS_LISTED]]
        spans += [f"{len(periods) - PERIODS_LISTED} more periods"] * (len(periods) > PERIODS_LISTED)
        spans += [] if stop is None else [f"from {stop:g} s on"]
        note = f"Left out {out.sum()} frames, as asked: {', '.join(spans)}."
        return self.replace(keep=self.keep & ~out, notes=(*self.notes, note)) if spans else self

    def __repr__(self) -> str:
        return f"Recording({self.cells} cells, {self.frames} frames at {self.rate:g} Hz)"

    def _repr_html_(self) -> str:
        # A notebook asks the object itself, so this one import points up to `report`.
        from calwire.report.cards import recording_card

        return recording_card(self)


def _checked_times(times: ArrayLike, frames: int) -> np.ndarray:
    clock = real_array(times, "times").astype(np.float64).ravel()
    if len(clock) != frames or not np.isfinite(clock).all() or np.any(np.diff(clock) < 0):
        raise InputError(f"times must give each of the {frames} frames a time, in rising order.")
    return clock


def _checked_keep(keep: ArrayLike | None, frames: int) -> np.ndarray:
    mask = np.ones(frames, bool) if keep is None else np.asarray(keep, bool)
    if mask.size != frames:
        raise InputError(f"keep has shape {mask.shape}; give one value for each of {frames} frames.")
    return mask.ravel()


def _checked_joins(joins: Sequence[int], frames: int) -> tuple[int, ...]:
    ordered = sorted({int(join) for join in joins})
    if ordered and not 0 < ordered[0] <= ordered[-1] < frames:
        raise InputError(f"joins must be frames from 1 to {frames - 1}, not {ordered}.")
    return tuple(ordered)


def _checked_positions(positions: ArrayLike, cells: int) -> np.ndarray:
    array = np.asarray(real_array(positions, "positions"), np.float64, order="C")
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


def _cell_indices(cells: ArrayLike, names: list[str]) -> np.ndarray:
    chosen = np.atleast_1d(np.asarray(cells))
    if chosen.dtype.kind in "OUT" and chosen.ndim == 1:
        places = {name: place for place, name in enumerate(names)}
        if unknown := [str(name) for name in chosen if name not in places]:
            raise InputError(f"No cell is named {unknown[0]!r}. The names begin {', '.join(names[:5])}.")
        chosen = np.array([places[name] for name in chosen], int)
    elif chosen.dtype == bool and chosen.shape == (len(names),):
        chosen = np.flatnonzero(chosen)
    if not chosen.size:
        raise InputError("No cell was selected; select at least one.")
    if (
        chosen.dtype.kind not in "iu"
        or chosen.ndim > 1
        or max(chosen.max(), ~int(chosen.min())) >= len(names)
    ):
        raise InputError(
            f"Select cells by name, by indices from 0 to {len(names) - 1}, "
            f"or by a mask of {len(names)} True or False values."
        )
    return chosen
