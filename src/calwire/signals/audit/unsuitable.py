"""Input that no correction can turn into fluorescence over time."""

from __future__ import annotations

import numpy as np

from calwire.core.findings import Finding
from calwire.core.orientation import SMOOTH, smoothness, time_axis
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals.audit.subsample import FEWEST_FRAMES

_CHECK = "deconvolved traces"
_SOLVER_ERROR = 1e-6  # of a trace's peak; a solver's zeros are not always exact
_SAMPLED_CELLS, _SAMPLED_FRAMES = 64, 8192
# Noise that was clipped at zero is zero in half of the frames.
_LEAST_ZEROS = 0.55
# A spike estimate is back at zero within this many frames of most of its peaks. Calcium is not.
_RETURN_FRAMES = 3
_ANYWAY = "To go on regardless, give --no-clean (clean=False)."


def refuse_transposed(recording: Recording) -> None:
    traces = recording.traces
    if time_axis(traces) == 1 and (recording.cells > recording.frames or smoothness(traces) < SMOOTH):
        raise InputError(
            f"The {recording.frames:,} frames and {recording.cells:,} cells seem to be swapped: the values "
            "change smoothly from cell to cell, but not from frame to frame. Give traces.T in Python, or the "
            f"other of --cells-in-rows and --cells-in-columns. {_ANYWAY}"
        )


def check_deconvolved(recording: Recording) -> Finding:
    """Refuse traces that are plainly spike estimates, and flag those that may be."""
    frames = np.flatnonzero(recording.keep)[:_SAMPLED_FRAMES]
    sample = recording.traces[:, :: -(-recording.cells // _SAMPLED_CELLS)][frames].T
    traces = [trace[np.isfinite(trace)] for trace in sample]
    varying = [trace for trace in traces if len(trace) >= FEWEST_FRAMES and trace.min() < trace.max()]
    if not varying:
        return Finding(_CHECK, "skipped", "There are too few values to tell fluorescence from spikes.")
    rectified, spiky = np.mean([_signs_of_deconvolution(trace) for trace in varying], axis=0) > 0.5
    remedy = (
        "calwire finds the spikes itself and needs the fluorescence, such as suite2p's F rather than spks, "
        "or CaImAn's and Minian's C rather than S."
    )
    if spiky:
        raise InputError(
            "These traces are deconvolved, or are spike trains: they are zero in most frames, and their "
            f"peaks do not decay. {remedy} {_ANYWAY}"
        )
    if rectified:
        text = "The traces flicker to zero in most frames, as if they were deconvolved or cut off at zero."
        return Finding(_CHECK, "flagged", f"{text} Links from such traces may be false. {remedy}")
    return Finding(_CHECK, "clear", "The traces are not deconvolved.")


def _signs_of_deconvolution(trace: np.ndarray) -> tuple[bool, bool]:
    """Whether a trace is mostly zero with brief excursions, and whether even its peaks are brief."""
    above = trace > (tolerance := _SOLVER_ERROR * np.quantile(trace, 0.995))
    if trace.min() < -abs(tolerance) or not _LEAST_ZEROS < np.mean(~above) < 1:
        return False, False
    starts, stops = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2).T
    brief = np.mean(stops - starts <= _RETURN_FRAMES) > 0.7
    peaks = np.flatnonzero(trace >= np.quantile(trace[above], 0.8))
    returning = np.mean(stops[np.searchsorted(stops, peaks, "right")] - peaks <= _RETURN_FRAMES) > 0.5
    return bool(brief), bool(brief and returning)
