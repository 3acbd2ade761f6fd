"""From an array as a user has it to the float32 matrix of frames by cells that a Recording holds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calwire.errors import InputError

SAMPLED_FRAMES = 500
LARGE_OFFSET = 1e4  # times a trace's spread; float32 then rounds to about a thousandth of the spread
# Time is the smoothest axis. Another must be clearly smoother to overrule the stated order.
SMOOTHER = 0.8


def real_array(values: ArrayLike, what: str) -> np.ndarray:
    """The values as an array of real numbers. Those that a masked array hides become NaN."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {what} have rows of different lengths; give a rectangular array.") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"The {what} must be real numbers, not {array.dtype}.")
    if isinstance(values, list | tuple) and array.ndim > 1 and any(map(np.ma.is_masked, values)):
        values = np.ma.stack(values)
    return np.where(np.ma.asarray(values).mask, np.nan, array) if np.ma.is_masked(values) else array


def frames_by_cells(traces: Any) -> tuple[np.ndarray, list[int]]:
    """The traces as one matrix and, if they came as trials, the first frame of each later trial."""
    if isinstance(traces, list | tuple) and traces and getattr(traces[0], "ndim", 0) == 2:
        trials = [real_array(trial, "traces") for trial in traces]
        if len({trial.shape[1:] for trial in trials}) > 1 or not all(map(len, trials)):
            raise InputError("Give each trial as a (frames, cells) array, with the same cells in all.")
        if len({len(trial) for trial in trials}) > 1:
            return np.concatenate(trials), np.cumsum([len(trial) for trial in trials[:-1]]).tolist()
    array = real_array(traces, "traces")
    if array.ndim not in (1, 2, 3) or array.size == 0:
        raise InputError(
            f"The traces have shape {array.shape}; give a (frames, cells) or (trials, frames, cells) array "
            "that is not empty."
        )
    if array.ndim < 3:
        return array if array.ndim == 2 else array[:, None], []
    _check_trial_axes(array)
    count, frames, cells = array.shape
    return array.reshape(-1, cells), list(range(frames, count * frames, frames))


def _check_trial_axes(array: np.ndarray) -> None:
    corner = array[:32, :256, :256].astype(np.float64)
    roughness = np.full(3, np.inf)
    for axis in range(3):
        changes = np.abs(np.diff(corner, axis=axis))
        if (changes := changes[np.isfinite(changes)]).size:
            roughness[axis] = changes.mean()
    if (axis := int(roughness.argmin())) != 1 and roughness[axis] < SMOOTHER * roughness[1]:
        movie = " If it is a movie, extract traces first, as with suite2p or CaImAn."
        raise InputError(
            f"The traces have shape {array.shape}, and time seems to run along axis {axis}. "
            f"Reorder the axes to (trials, frames, cells) with numpy.transpose.{movie}"
        )


def single_precision(traces: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The traces as float32, less any offset so large that it would round the signal away; and a note."""
    if np.can_cast(traces.dtype, np.float32) or not (offsets := _large_offsets(traces)).any():
        return np.asarray(traces, np.float32, order="C"), []
    lowered = np.subtract(traces, offsets, out=np.empty(traces.shape, np.float32), casting="same_kind")
    note = (
        f"A constant offset of up to {np.abs(offsets).max():.3g} was subtracted from "
        f"{np.count_nonzero(offsets)} traces, whose signal would otherwise be lost to rounding."
    )
    return lowered, [note]


def _large_offsets(traces: np.ndarray) -> np.ndarray:
    sample = np.ma.masked_invalid(traces[:: max(1, len(traces) // SAMPLED_FRAMES)].astype(np.float64))
    level = np.ma.median(sample, axis=0).filled(0)
    high = np.flatnonzero(np.abs(level) > LARGE_OFFSET * np.ma.median(abs(sample - level), axis=0).filled(0))
    # The sample can miss every event of a quiet cell, so the few suspects are measured in full.
    offsets = np.zeros(traces.shape[1])
    for cell in high:
        trace = traces[:, cell] - level[cell]
        trace = trace[np.isfinite(trace)]
        spread = np.percentile(np.abs(trace), 99) or trace.std()
        offsets[cell] = level[cell] if 0 < LARGE_OFFSET * spread < abs(level[cell]) else 0
    return offsets
