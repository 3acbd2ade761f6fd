"""The check before inference: cells that carry no signal are left out, and gaps are noted."""

from __future__ import annotations

import numpy as np

from calwire.errors import InputError
from calwire.recording import Recording

GLANCE_FRAMES = 256
NAMES_SHOWN = 10


def audit(recording: Recording) -> tuple[Recording, dict[int, str]]:
    """The recording without its useless cells, and the reason for each, by its index in the input.

    The traces are copied only when a cell is left out.
    """
    excluded = _useless_cells(recording)
    if len(excluded) == recording.cells:
        raise InputError("Every trace is constant or empty; check that the file holds fluorescence.")
    if excluded:
        kept = [cell for cell in range(recording.cells) if cell not in excluded]
        recording = recording.select(kept, _exclusion_notes(recording, excluded))
    if missing := np.count_nonzero(recording.keep & ~recording.valid):
        note = f"{missing} of {recording.frames} frames hold a missing value and are treated as gaps."
        recording = Recording(
            recording.traces,
            recording.rate,
            recording.positions,
            recording.names,
            keep=recording.keep,
            joins=recording.joins,
            notes=(*recording.notes, note),
        )
    return recording, excluded


def _useless_cells(recording: Recording) -> dict[int, str]:
    frames = np.flatnonzero(recording.keep)
    if len(frames) == 0:
        raise InputError("Every frame is left out; keep some.")
    # A glance clears nearly every cell, so only the rest are read in full.
    glance = recording.traces[frames[:: max(1, len(frames) // GLANCE_FRAMES)]]
    glance[~np.isfinite(glance)] = np.nan
    varies = np.fmax.reduce(glance) > np.fmin.reduce(glance)
    reasons = {}
    for cell in np.flatnonzero(~varies):
        trace = recording.traces[frames, cell]
        values = trace[np.isfinite(trace)]
        if len(values) == 0:
            reasons[int(cell)] = "no values"
        elif values.min() == values.max():
            reasons[int(cell)] = "constant trace"
    return reasons


def _exclusion_notes(recording: Recording, excluded: dict[int, str]) -> list[str]:
    notes = []
    for reason in sorted(set(excluded.values())):
        names = [recording.names[cell] for cell, why in excluded.items() if why == reason]
        shown = ", ".join(names[:NAMES_SHOWN]) + (", ..." if len(names) > NAMES_SHOWN else "")
        notes.append(f"Left out {len(names)} of {recording.cells} cells ({reason}): {shown}.")
    return notes
