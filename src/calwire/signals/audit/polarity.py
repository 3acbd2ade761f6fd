"""Transients that point down, as with fura-2 at 380 nm. It is decided for a whole recording, never a cell."""

from __future__ import annotations

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.signals.audit.subsample import Subsample

_RISE_SECONDS = 0.3
_MOST_CELLS = 128
_SAMPLES_PER_LEVEL = 128
_LEAST_SKEW = 0.15
_CHECK = "inverted transients"


def turn_upright(recording: Recording, subsample: Subsample) -> tuple[Recording, Finding]:
    """Mirror the traces if they both change fastest downwards and stray furthest downwards."""
    cells = np.arange(0, recording.cells, -(-recording.cells // _MOST_CELLS))
    span = max(1, round(_RISE_SECONDS * recording.rate))
    spanned = recording.history[subsample.frames] > span
    levels = subsample.before[cells]
    earlier = recording.traces[np.ix_(subsample.frames[spanned] - 1 - span, cells)].T
    stretches = np.array_split(levels, max(1, levels.shape[1] // _SAMPLES_PER_LEVEL), axis=1)
    strays = np.hstack([part - np.median(part, axis=1, keepdims=True) for part in stretches])
    if not (_points_down(levels[:, spanned] - earlier) and _points_down(strays)):
        return recording, Finding(_CHECK, "clear", "The transients do not point down.")
    middle = np.median(subsample.before, axis=1)
    text = "The transients point down, as with fura-2 at 380 nm, so every trace was turned over."
    return recording.replace(traces=2 * middle - recording.traces), Finding(_CHECK, "corrected", text)


def _points_down(values: np.ndarray) -> bool:
    """Whether the cells' skew is clearly negative. The extremes are clipped, as motion makes those."""
    if (count := values.shape[1]) < 50:
        return False
    values = values - values.mean(axis=1, keepdims=True)
    limit = np.quantile(np.abs(values), 0.995, axis=1, keepdims=True)
    values = np.clip(values / np.where(limit > 0, limit, 1), -1, 1)
    values -= values.mean(axis=1, keepdims=True)
    skews = np.mean(values * values * values, axis=1) / (np.mean(values * values, axis=1) + 1e-12) ** 1.5
    clear = max(_LEAST_SKEW, 3 * np.sqrt(6 / count))
    down, up = np.sum(skews < -clear), np.sum(skews > clear)
    return bool(down >= 0.25 * len(skews) and down >= 5 * up)
