"""The container for traces: data and checks, no analysis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from calwire.errors import InputError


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
        notes: Sequence[str] = (),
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
        self.notes = tuple(notes)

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
    def valid(self) -> np.ndarray:
        """Whether each frame is kept and finite in every cell."""
        with np.errstate(invalid="ignore"):
            mean = self.traces @ np.full(self.cells, 1 / self.cells, np.float32)
        return self.keep & np.isfinite(mean)

    @cached_property
    def history(self) -> np.ndarray:
        """How many frames before each lie in the same unbroken stretch; -1 in a gap.

        A kernel that looks ``lag`` frames back may use the frames where ``history >= lag``.
        """
        frame = np.arange(self.frames)
        starts = np.concatenate([[True], ~self.valid[:-1]])
        starts[list(self.joins)] = True
        return np.where(self.valid, frame - np.maximum.accumulate(np.where(starts, frame, 0)), -1)

    def select(self, cells: ArrayLike, notes: Sequence[str] = ()) -> Recording:
        """The same recording with only these cells (a mask or indices) and with more notes."""
        chosen = np.arange(self.cells)[np.asarray(cells)]
        return Recording(
            self.traces.take(chosen, axis=1),
            self.rate,
            None if self.positions is None else self.positions[chosen],
            [self.names[cell] for cell in chosen],
            keep=self.keep,
            joins=self.joins,
            notes=(*self.notes, *notes),
        )

    def __repr__(self) -> str:
        return f"Recording({self.cells} cells, {self.frames} frames at {self.rate:g} Hz)"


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
