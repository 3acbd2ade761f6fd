"""Tables that hold several recordings, channels or series, of which the user picks one."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np

from calwire.core.clock import read_clock
from calwire.core.headings import TRIAL, listed, words_in
from calwire.io.tables import imagej, words
from calwire.io.tables.grid import Grid
from calwire.io.tables.picks import ALL, Picks
from calwire.io.tables.timing import TimeColumns

Series = dict[str, dict[int, str]]  # for each series, the cell of each of its columns

# The ways in which a heading joins a cell and a series: "R1 W2 Avg", "Neuron 1.2 C", "Ch2 ROI 1", "AVA raw".
SPLITS = (
    r"(?P<cell>\D*\d+)(?P<series>.*)",
    r"(?P<cell>.*\d)(?P<series>\D*)",
    r"(?P<series>.*?)(?P<cell>[^\W\d_]*[ _]?\d+)",
    r"(?P<series>.*?)(?P<cell>\d+)",
    r"(?P<cell>.*)[ _](?P<series>.+)",
    r"(?P<series>.+?)[ _](?P<cell>.*)",
)
PLAIN = "plain"
LOWEST_WAVELENGTH = 300  # nm
MOST_STACKED = 9  # more parts than this are trials
SAMPLED_FRAMES, SAMPLED_CELLS = 3000, 20


def one_group_of_rows(grid: Grid, timing: TimeColumns, picks: Picks) -> Grid:
    """Where a column says which channel or recording each row belongs to, the rows of one."""
    rest = [column for column in grid.columns if column not in timing.columns]
    groupings = imagej.stack_axes(grid)
    if len(rest) > 2:  # or else such a column names the cells of a long table
        groupings |= {
            grid.names[c]: grid.labels(c) for c in rest if words.is_named(grid.names[c], words.PART)
        }
    if not groupings and timing.order is not None and len(rest) > words.MOST_COLUMNS_OF_LONG:
        for column in _labels_of_restarts(grid, rest, timing.order)[:1]:
            groupings, grid = {grid.title(column): grid.labels(column)}, grid.without(column)
    kept = np.ones(len(grid.values), bool)
    for heading, labels in groupings.items():
        options = labels.filter(kept).unique(maintain_order=True).to_list()
        if 1 < len(options) <= kept.sum() / 4 and "" not in options:
            take_turns = labels.filter(kept).rle().len() > len(options)
            question = f"The rows belong to more than one {heading!r}"
            if (chosen := picks.one_of(options, heading, question, or_all=not take_turns)) != ALL:
                kept &= (labels == chosen).to_numpy()
    return grid if kept.all() else grid.rows(kept)


def _labels_of_restarts(grid: Grid, columns: list[int], times: np.ndarray) -> list[int]:
    """The columns that change just where the clock starts again, unless a heading says cells or trials."""
    restarts = np.flatnonzero(np.diff(times) < 0)
    if not 0 < len(restarts) < MOST_STACKED or any(
        words.is_named(grid.names[column], words.CELL | TRIAL | {"variable"}) for column in columns
    ):
        return []
    return [
        column
        for column in columns
        if np.array_equal(np.flatnonzero(np.diff(grid.labels(column).rle_id().to_numpy())), restarts)
    ]


def one_timed_block(grid: Grid, timing: TimeColumns, picks: Picks) -> list[int]:
    """The columns of one recording, where several stand side by side, each after its own times."""
    columns = grid.columns
    starts = sorted(timing.rival_clocks)
    blocks = {
        start: [column for column in columns if start < column < stop and column not in timing.columns]
        for start, stop in zip(starts, [*starts[1:], len(grid.names)], strict=False)
    }
    blocks = {start: cells for start, cells in blocks.items() if cells}
    if len(blocks) < 2:
        return columns
    steps = [clock.step for start in blocks if (clock := read_clock(grid.numbers(start)))]
    one_rate = max(steps) < 1.001 * min(steps)
    if one_rate and min(map(len, blocks.values())) == 1:
        return columns  # each cell has a copy of the times
    titles = [grid.title(start) for start in blocks]
    if len(set(titles)) < len(titles):
        titles = [f"recording {number + 1}" for number in range(len(titles))]
    question = "The table holds several recordings, each with its own times"
    if (chosen := picks.one_of(titles, "recording", question, or_all=one_rate)) == ALL:
        return columns
    start = list(blocks)[titles.index(chosen)]
    return [start, *blocks[start]]


def one_series(grid: Grid, cells: dict[int, str], picks: Picks) -> dict[int, str]:
    """Where the same cells appear in several series, such as C and C_raw, the columns of one."""
    splits = {pattern: _split(cells, pattern) for pattern in SPLITS}
    splits[""] = _repeats(cells)
    fitting = [pattern for pattern, series in splits.items() if _share_their_cells(series, len(cells))]
    if not fitting:
        return cells
    pattern = min(fitting, key=lambda pattern: len(splits[pattern]))
    series = splits[pattern]
    said = {word for name in series for word in words_in(name)}
    if not said & (words.SERIES | words.PART):
        # A1, A2, B1, B2 are four cells, as are 1.1, 1.2, 2.1, 2.2 and the like-numbered ROIs of two planes.
        named = any(
            re.search(r"\d", cell) and not cell.isdigit() for cell in next(iter(series.values())).values()
        )
        counted = all(word.isdigit() and int(word) < LOWEST_WAVELENGTH for word in said)
        # Regions and types of cell, as in V1_cell1 and PFC_cell1, seldom have equally many cells.
        same_cells = len({frozenset(each.values()) for each in series.values()}) == 1
        named = same_cells and (named or pattern == SPLITS[0])
        tagged = not pattern or (named and not counted and not said & words.PLACE)
        if min(map(len, series.values())) < 2 or not (tagged or _are_twins(grid, series)):
            return cells
    if (chosen := picks.one_of(list(series), "series", or_all=True)) == ALL:
        return cells
    if others := [
        name for column, name in cells.items() if not any(column in each for each in series.values())
    ]:
        picks.notes.append(f"Left out what belongs to no series: {listed(others)}.")
    return series[chosen]


def _split(cells: dict[int, str], pattern: str) -> Series:
    series: Series = defaultdict(dict)
    for column, name in cells.items():
        parts = re.fullmatch(pattern, name)
        label = parts["series"].strip(" _-.:()[]") if parts else ""
        series[label or PLAIN][column] = parts["cell"] if parts else name
    return {label: each for label, each in series.items() if len(each) > 1 or len(series) == len(cells)}


def _repeats(cells: dict[int, str]) -> Series:
    """The first column of each name, then the second, and so on."""
    seen: Counter[str] = Counter()
    series: Series = defaultdict(dict)
    for column, name in cells.items():
        seen[name] += 1
        series[f"set {seen[name]}"][column] = name
    return {label: each for label, each in series.items() if len(each) > 1}


def _share_their_cells(series: Series, columns: int) -> bool:
    """Whether the series make up most of the table, and name much the same cells."""
    named = [set(each.values()) for each in series.values()]
    if len(named) < 2 or sum(map(len, named)) < 0.7 * columns:
        return False
    fullest = max(named, key=len)
    return all(len(each & fullest) >= max(0.8 * len(each), len(fullest) / 3) for each in named)


def _are_twins(grid: Grid, series: Series) -> bool:
    """Whether a cell's traces in two series resemble each other more than they do other cells'."""
    first, second = ({cell: column for column, cell in each.items()} for each in list(series.values())[:2])
    shared = [cell for cell in first if cell in second][:SAMPLED_CELLS]
    sample = grid.values[:SAMPLED_FRAMES, [each[cell] for each in (first, second) for cell in shared]]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(shared) < 2 or len(sample) < 50:
        return False
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = np.nan_to_num(np.abs(np.corrcoef(sample.T)))[: len(shared), len(shared) :]
    own, other = np.median(np.diag(alike)), np.median(alike[~np.eye(len(shared), dtype=bool)])
    return bool(1 - own < (1 - other) / 2)
