"""The spike time tiling coefficient (Cutts and Eglen, J Neurosci 34:14288, 2014), of events."""

from __future__ import annotations

import numpy as np

from calwire.analysis.nearby import EventList, count_near
from calwire.signals.events import Events


def tiling_coefficients(events: Events, window: float) -> np.ndarray:
    """For events within `window` seconds of each other, as (cells, cells); NaN for a cell without events."""
    cells, length, reach = events.cells, len(events.bins), window * events.bins.rate
    # From the start of the first bin, with the gaps closed up.
    time, cell = events.onset + 0.5, events.cell
    order = np.argsort(time)
    in_time = EventList(time[order], cell[order], np.ones(len(time), np.float32))
    near = count_near(in_time, in_time.cell, reach, cells, range(cells), most=1)
    near /= np.where(events.counts, events.counts, np.nan)[:, None]

    # An event tiles the time around it, less what the one before has tiled already.
    starts, stops = np.maximum(time - reach, 0), np.minimum(time + reach, length)
    starts[1:] = np.maximum(starts[1:], np.where(np.diff(cell) == 0, stops[:-1], 0))
    tiled = (np.bincount(cell, stops - starts, cells) / max(length, 1)).astype(np.float32)
    scale = 1 - near * tiled
    halves = np.divide(near - tiled, scale, out=np.ones_like(near), where=scale != 0)
    return (halves + halves.T) / 2
