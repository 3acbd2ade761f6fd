"""A summary of a recording's activity, small enough to keep with every result."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

HEAT_COLUMNS = 1200
FRAMES_PER_COLUMN = 8


@dataclass(frozen=True, eq=False)
class Overview:
    """The mean trace and the frames used, both (frames,), and a (cells, columns) heat map."""

    population: np.ndarray
    quiet: np.ndarray
    heat: np.ndarray


def heat_map(traces: np.ndarray) -> np.ndarray:
    """Each cell's activity over time, from 0 (its lowest) to 255 (its highest)."""
    frames, cells = traces.shape
    columns = min(frames, HEAT_COLUMNS)
    # A few frames stand for each column, which spares a pass over all the traces.
    depth = min(frames // columns, FRAMES_PER_COLUMN)
    sample = np.linspace(0, frames - 1, columns * depth).round().astype(int).reshape(columns, depth)
    heat = np.full((columns, cells), np.nan, np.float32)
    for layer in sample.T:
        np.fmax(heat, traces[layer], out=heat)
    heat[np.isinf(heat)] = np.nan
    heat -= np.fmin.reduce(heat)
    span = np.fmax.reduce(heat)
    return np.nan_to_num(heat / np.where(span > 0, span, 1) * 255).T.astype(np.uint8)
