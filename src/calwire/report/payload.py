"""The data from which the browser draws, packed small."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from calwire.core.overview import Overview, stretches
from calwire.report.layout import NAME_LETTERS, TICK_LETTERS, Matrix, short_names

if TYPE_CHECKING:
    from calwire.analysis.evaluation import Evaluation

MOST_HEAT_VALUES = 4_000_000
TIME_COLUMNS = 1200
ROC_POINTS = 400


def packed(values: np.ndarray, dtype: str) -> dict[str, str]:
    """An array as `unpack` in charts.js reads it; `dtype` is u1, u2, u4 or f4."""
    return {"type": dtype, "bytes": b64encode(values.astype(f"<{dtype}").tobytes()).decode()}


def activity_data(
    activity: Overview, names: Sequence[str], rate: float, excluded: Mapping[int, str], shown: int | None
) -> dict[str, Any]:
    """The heat map, the population's trace and each cell's. `shown` is the cell to start with."""
    frames = len(activity.population)
    starts = np.linspace(0, frames, min(frames, TIME_COLUMNS), endpoint=False).astype(int)
    widths = np.diff(starts, append=frames)
    heat = activity.heat
    if heat.size > MOST_HEAT_VALUES:
        step = -(-heat.size // MOST_HEAT_VALUES)
        heat = np.maximum.reduceat(heat, np.arange(0, heat.shape[1], step), axis=1)
    start = int(activity.excerpt_start)
    window = slice(start, start + activity.excerpt.shape[1])
    return {
        "names": list(names),
        "shortNames": short_names(names, NAME_LETTERS),
        "tickNames": short_names(names, TICK_LETTERS),
        "excluded": {str(cell): reason for cell, reason in excluded.items()},
        "shown": next((cell for cell in range(len(names)) if cell not in excluded), 0)
        if shown is None
        else shown,
        "rate": rate,
        "frames": frames,
        "lowest": packed(np.fmin.reduceat(activity.population, starts), "f4"),
        "highest": packed(np.fmax.reduceat(activity.population, starts), "f4"),
        "bursts": packed(np.add.reduceat(activity.burst_frames, starts, dtype=int) / widths, "f4"),
        "gaps": packed(np.add.reduceat(activity.gaps, starts, dtype=int) / widths, "f4"),
        "heat": packed(heat, "u1"),
        "heatRange": packed(activity.heat_range, "f4"),
        "excerpt": {
            "start": start,
            "levels": packed(activity.excerpt, "u1"),
            "range": packed(activity.excerpt_range, "f4"),
            "bursts": stretches(activity.burst_frames[window]).tolist(),
            "gaps": stretches(activity.gaps[window]).tolist(),
        },
    }


def matrix_data(matrix: Matrix) -> dict[str, Any]:
    """Levels from 1 to 255 along the colour scale, and 0 where there is no pair."""
    levels = 1.5 + 254 * np.clip((matrix.values - matrix.low) / (matrix.high - matrix.low), 0, 1)
    return {"levels": packed(np.nan_to_num(levels), "u1"), "side": len(levels), "block": matrix.block}


def roc_data(accuracy: Evaluation) -> list[list[float]]:
    """Points of the ROC curve, evenly spaced along it."""
    curve = np.column_stack([accuracy.false_positive_rate, accuracy.true_positive_rate])
    along = curve.sum(axis=1)
    kept = np.searchsorted(along, np.linspace(0, along[-1], ROC_POINTS))
    return curve[np.unique(np.concatenate([kept, np.maximum(kept - 1, 0)]))].round(4).tolist()
