"""Counting the events of every cell that lie near each event."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from calwire._runtime.compiling import compiled


class EventList(NamedTuple):
    """An entry for each event in every array: float64, int64 and float32."""

    time: np.ndarray
    cell: np.ndarray
    weight: np.ndarray


def count_near(
    events: EventList, row: np.ndarray, reach: float, rows: int, cells: range, most: float = np.inf
) -> np.ndarray:
    """The sum of the products of weights, over the pairs of events that lie within `reach` of each other.

    The events are in order of time. The result has a row for each value of `row` below `rows`, to which the
    first event belongs, and a column for each of `cells`. A cell adds no more than `most` to one event.
    """
    total, inside = np.zeros((rows, len(cells)), np.float32), np.zeros(len(cells), np.float32)
    column = events.cell - cells.start
    _count_near(events.time, row, column, events.weight, float(reach), np.float32(most), inside, total)
    return total


@compiled(fastmath={"nnan", "nsz"})
def _count_near(
    time: np.ndarray,
    row: np.ndarray,
    column: np.ndarray,
    weight: np.ndarray,
    reach: float,
    most: np.float32,
    inside: np.ndarray,
    total: np.ndarray,
) -> None:
    """`inside` holds each cell's events in a window that moves from event to event."""
    entered = left = 0
    for event in range(len(time)):
        while entered < len(time) and time[entered] - time[event] <= reach:
            if 0 <= column[entered] < len(inside):
                inside[column[entered]] += weight[entered]
            entered += 1
        while time[event] - time[left] > reach:
            if 0 <= column[left] < len(inside):
                inside[column[left]] -= weight[left]
            left += 1
        if row[event] < len(total):
            sums, own = total[row[event]], weight[event]
            for cell in range(len(inside)):
                sums[cell] += own * min(inside[cell], most)
