"""Cells without a signal, and frames without values."""

from __future__ import annotations

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals.audit.subsample import some
from calwire.signals.sampling import row_blocks

_SAMPLED_FRAMES = 256
# A cell that lacks more of the frames that the others have would cost them too much.
_MOST_MISSING = 0.1
_LONGEST_FILLED = 3
# Denoised traces rest at exactly zero, so their blank frames are real.
_MOST_ZEROS = 0.1


def useless_cells(recording: Recording) -> tuple[dict[int, str], Finding]:
    """The reason for each cell that cannot be used, by its index."""
    frames = np.flatnonzero(recording.keep)
    if len(frames) == 0:
        raise InputError("Every frame is left out; keep some.")
    reasons = _patchy_cells(recording) | _flat_cells(recording, frames)
    if len(reasons) == recording.cells:
        raise InputError("Every trace is constant or empty; check that the file holds fluorescence.")
    if not reasons:
        return {}, Finding("dead cells", "clear", "Every trace has values that vary.")
    return reasons, Finding("dead cells", "corrected", left_out(recording, reasons, "cells"))


def left_out(recording: Recording, reasons: dict[int, str], what: str) -> str:
    """A sentence for each reason, naming those that it applies to."""
    sentences = []
    for reason in sorted(set(reasons.values())):
        names = [recording.names[cell] for cell in sorted(reasons) if reasons[cell] == reason]
        sentences.append(f"Left out {len(names)} of {recording.cells} {what} ({reason}): {some(names)}.")
    return " ".join(sentences)


def _flat_cells(recording: Recording, frames: np.ndarray) -> dict[int, str]:
    # A subsample clears nearly every cell, so only the rest are read in full.
    subsample = recording.traces[frames[:: max(1, len(frames) // _SAMPLED_FRAMES)]]
    subsample[~np.isfinite(subsample)] = np.nan
    doubtful = np.flatnonzero(~(np.fmax.reduce(subsample) > np.fmin.reduce(subsample)))
    if not len(doubtful):
        return {}
    low, high = np.full((2, len(doubtful)), np.nan, np.float32)
    for block in row_blocks(frames, len(doubtful)):
        values = recording.traces[np.ix_(block, doubtful)]
        values[~np.isfinite(values)] = np.nan
        low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
    return {
        int(cell): "no values" if np.isnan(least) else "constant trace"
        for cell, least, most in zip(doubtful, low, high, strict=True)
        if not least < most
    }


def _patchy_cells(recording: Recording) -> dict[int, str]:
    """Cells that often lack a value when most others have one."""
    blocks = row_blocks(np.flatnonzero(recording.keep & ~recording.valid), recording.cells)
    absences = sum((~np.isfinite(recording.traces[block])).sum(axis=0) for block in blocks)
    frames = np.count_nonzero(recording.keep)
    usual = np.quantile(absences, 0.25, method="lower")
    patchy = np.flatnonzero(absences - usual > _MOST_MISSING * (frames - usual))
    return dict.fromkeys(patchy.tolist(), "many missing values")


def mend_gaps(recording: Recording) -> tuple[Recording, Finding]:
    """Fill brief holes in single cells, and leave out blank frames. Any other frame with a hole is a gap."""
    sentences = []
    if len(holes := _lone_holes(recording)):
        traces, filled = recording.traces.copy(), 0
        for cell in holes:
            filled += _fill_brief_holes(traces[:, cell], recording)
        if filled:
            recording = recording.replace(traces=traces)
            sentences.append(f"Filled {filled} brief holes in single cells from the frames beside them.")
    if lacking := np.count_nonzero(recording.keep & ~recording.valid):
        sentences.append(f"Frames with a missing value are gaps: {lacking:,} of {recording.frames:,}.")
    if len(blank := _blank_frames(recording)):
        recording = recording.without_frames(blank)
        sentences.append(f"Frames that are all zero are gaps: {len(blank):,} of {recording.frames:,}.")
    if not sentences:
        return recording, Finding("missing frames", "clear", "No value is missing.")
    return recording, Finding("missing frames", "corrected", " ".join(sentences))


def _lone_holes(recording: Recording) -> np.ndarray:
    """The cells that lack a value in a frame in which most have one."""
    found = np.zeros(recording.cells, bool)
    for block in row_blocks(np.flatnonzero(recording.keep & ~recording.valid), recording.cells):
        absent = ~np.isfinite(recording.traces[block])
        found |= absent[absent.mean(axis=1) < 0.25].any(axis=0)
    return np.flatnonzero(found)


def _fill_brief_holes(trace: np.ndarray, recording: Recording) -> int:
    present = np.isfinite(trace)
    known, holes = np.flatnonzero(present & recording.keep), np.flatnonzero(~present & recording.keep)
    following = np.searchsorted(known, holes).clip(1, len(known) - 1)
    last, first = known[following - 1], known[following]
    brief = (last < holes) & (holes < first) & (first - last <= _LONGEST_FILLED + 1)
    brief &= np.searchsorted(recording.joins, last, "right") == np.searchsorted(
        recording.joins, first, "right"
    )
    trace[holes[brief]] = np.interp(holes[brief], known, trace[known])
    return int(brief.sum())


def _blank_frames(recording: Recording) -> np.ndarray:
    """Frames that a camera or a pipeline dropped and wrote as zeros."""
    suspects = np.flatnonzero(recording.valid & (recording.frame_means == 0))
    blocks = row_blocks(suspects, recording.cells)
    blank = np.concatenate([block[~recording.traces[block].any(axis=1)] for block in blocks])
    if not len(blank) or recording.cells < 3:
        return blank[:0]
    rest = np.setdiff1d(np.flatnonzero(recording.valid), blank)
    zeros = np.mean(recording.traces[rest[:: max(1, len(rest) // _SAMPLED_FRAMES)]] == 0) if len(rest) else 1
    return blank if zeros < _MOST_ZEROS else blank[:0]
