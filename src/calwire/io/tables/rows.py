"""Rows of a table that are not simply one frame each: events, totals, blank rows, and channels in turn."""

from __future__ import annotations

import numpy as np

from calwire.errors import InputError
from calwire.io.tables.grid import Grid

NO_TRACES = (
    "calwire needs each cell's fluorescence in every frame: export the traces that these were detected in. "
    "It does not read an electrode's spikes."
)
# The median change from one interval to the next, as a logarithm: 0 for a camera, 0.7 for random events.
IRREGULAR = 0.35
MOST_TOTALS = 5
SAMPLED_FRAMES, SAMPLED_CELLS = 2000, 16


def refuse_events(times: np.ndarray, cell_of_row: np.ndarray | None = None) -> None:
    """Refuse a list of spikes or events, whose times are not the even beat of a camera."""
    steps = np.diff(times if cell_of_row is None else times[np.lexsort((times, cell_of_row))])
    steps = steps[steps > 0]
    intervals = steps[1:] + steps[:-1]  # over two steps, as some cameras stamp their frames in pairs
    if len(intervals) > 20 and np.median(np.abs(np.log(intervals[2:] / intervals[:-2]))) > IRREGULAR:
        raise InputError(f"The times are irregular, so this is a list of spikes or events. {NO_TRACES}")


def refuse_untimed_events(grid: Grid) -> None:
    """Refuse a list of events whose times have no known heading: they rise through the rows of each cell."""
    for column in grid.numeric:
        values = grid.numbers(column)
        if len(values) > 1 and np.mean(np.diff(values) > 0) > 0.85:
            refuse_events(values)


def refuse_other_than_frames(traces: np.ndarray) -> None:
    """Refuse columns that list the times of events, and rows in which several channels take turns."""
    sample = traces[:SAMPLED_FRAMES, :: traces.shape[1] // SAMPLED_CELLS + 1].astype(np.float64)
    steps = np.diff(sample, axis=0)
    only_rise = ((steps > 0).sum(axis=0) > 10) & ~(steps < 0).any(axis=0)
    if only_rise.mean() > 0.5:
        raise InputError(f"The columns only rise, so they list the times of spikes or events. {NO_TRACES}")
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    for turns in (2, 3, 4) if len(sample) > 100 and sample.size else ():
        next_row, next_turn = (np.abs(sample[lag:] - sample[:-lag]).mean(axis=0) for lag in (1, turns))
        if np.mean((next_row > 4 * next_turn) & (next_turn > 0)) > 0.5:
            raise InputError(
                f"Each row resembles the one {turns} rows below it, and not the next: {turns} channels or "
                "planes take turns. Save one of them alone. In ImageJ, use Split Channels before measuring."
            )


def closing_totals(traces: np.ndarray, lines: np.ndarray) -> int:
    """How many of the last rows are no frames, as they start with the sum, mean or spread of those above."""
    sample = traces[:, :: traces.shape[1] // SAMPLED_CELLS + 1].astype(np.float64)
    for count in range(MOST_TOTALS, 0, -1) if len(sample) > 4 * MOST_TOTALS else ():
        above = np.ma.masked_invalid(sample[:-count])
        spread = above.std(axis=0, ddof=1).filled(0)
        varies = spread > 0
        totals = [above.sum(axis=0), above.mean(axis=0), spread]
        if lines[-count] > lines[-count - 1] + 1:  # without a blank row before them, these could be a frame
            totals += [above.max(axis=0), above.min(axis=0), np.ma.median(above, axis=0)]
        for total in totals if varies.sum() > 2 else ():
            # Within the rounding of the values, which adds up in a sum.
            tolerance = 0.005 * spread + 0.002 * np.abs(total) * (
                np.abs(total) > 10 * np.abs(above).max(axis=0)
            )
            if (np.abs(sample[-count] - total) <= tolerance)[varies].all():
                return count
    return 0


def with_blank_frames(traces: np.ndarray, grid: Grid) -> np.ndarray:
    """Put a frame of NaN in the place of each blank row, unless such rows only space the table out."""
    lines = grid.lines[: len(traces)]
    places = np.searchsorted(lines, grid.blank_lines)
    places = places[places < len(lines)]
    if not places.size or len(np.unique(places)) > 0.9 * (len(lines) - 1):
        return traces
    return np.insert(traces, places, np.nan, axis=0)
