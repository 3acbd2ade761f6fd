"""Events, bursts, epochs and coactivity, as sentences and as the data from which the browser draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from calwire.analysis.activity import LABELS
from calwire.core.firing import CoactiveCells, Firing
from calwire.core.overview import Overview
from calwire.report import measures, words
from calwire.report.payload import TIME_COLUMNS, packed

MOST_MATRIX_CELLS = 300
MOST_ASSEMBLIES_SHOWN = 30
PAIRS_SHOWN = 50
# The colour scale ends at this quantile of the correlations, but no lower than the second figure.
_BRIGHTEST_QUANTILE, _LEAST_BRIGHTEST = 0.995, 0.2
EPOCH_LABELS = {"seconds": "Time analysed (s)", "events": "Events", "bursts": "Network bursts"} | LABELS


def counts(firing: Firing, cells: int) -> str:
    """How many events and bursts there are."""
    if firing.events.is_empty():
        return "No cell has an event."
    active = firing.events["cell"].n_unique()
    return (
        f"{words.counted(len(firing.events), 'event')} in {active:,} of {words.counted(cells, 'cell')}, "
        f"and {words.counted(len(firing.bursts), 'network burst')}."
    )


def threshold(firing: Firing) -> str:
    """What it took to be an event."""
    if firing.threshold is None:
        return "a threshold set from each cell's noise and usual event"
    return f"a least amplitude of {firing.threshold:g}, in the traces' unit"


def coactivity(firing: Firing) -> str:
    """How many pairs and assemblies fire together."""
    found = firing.coactive
    if found is None:
        return f"Coactivity was not tested, because {firing.why_no_coactivity}."
    beyond = f" ({found.beyond_bursts:,} of them beyond the population's bursts)" * bool(found.pair_count)
    assemblies = "1 assembly" if found.assembly_count == 1 else f"{found.assembly_count:,} assemblies"
    return f"{words.counted(found.pair_count, 'coactive pair')}{beyond}, and {assemblies}."


def firing_lines(firing: Firing | None, cells: int) -> list[str]:
    """A line for the whole recording, and one for each epoch."""
    if firing is None:
        return []
    caution = " Firing together is no claim about synapses." * bool(firing.coactive)
    lines = [f"Activity: {counts(firing, cells)} {coactivity(firing)}{caution}"]
    for row in () if firing.epochs is None else firing.epochs.iter_rows(named=True):
        lines.append(
            f"Epoch {row['epoch']}, {row['start']:g} to {row['stop']:g} s: "
            f"{words.counted(row['events'], 'event')} and {words.counted(row['bursts'], 'network burst')} "
            f"in {words.duration(row['seconds'])}."
        )
    return lines


def methods_sentences(firing: Firing | None) -> list[str]:
    """How the events, bursts and coactivity were found, for a paper."""
    if firing is None:
        return []
    sentences = [
        "Calcium events were detected as steps in each trace, after subtracting light shared by all cells, "
        f"with {threshold(firing)}.",
        "A network burst was counted when at least 40% of the active cells, and more than chance would give, "
        "began an event together.",
        "Synchrony was the mean pairwise correlation of the cells' events.",
    ]
    if firing.epochs is not None:
        periods = firing.epochs.select("epoch", "start", "stop").iter_rows()
        named = ", ".join(f"{name} ({start:g} to {stop:g} s)" for name, start, stop in periods)
        sentences.append(f"The same events and bursts were also measured by epoch: {named}.")
    if firing.coactive:
        sentences.append(
            f"Two cells were called coactive if their events began within {firing.coactive.window:.2g} s of "
            "each other more often than their local rates predict, at a false discovery rate of "
            f"{words.percent(firing.coactive.fdr)} (Benjamini-Hochberg). Assemblies were groups of three or "
            "more cells whose pairs all coincided in excess. Coactivity makes no claim about synapses."
        )
    return sentences


def epoch_rows(firing: Firing) -> list[list[str]]:
    """A row for each measure, with a value for each epoch."""
    columns = [] if firing.epochs is None else firing.epochs.drop("epoch", "start", "stop").get_columns()
    return [
        [EPOCH_LABELS[column.name], *("none" if each is None else measures.figure(each) for each in column)]
        for column in columns
    ]


def pair_rows(found: CoactiveCells, names: Sequence[str]) -> list[list[str]]:
    """The most significant pairs."""
    pairs = found.pairs.head(PAIRS_SHOWN).select("first", "second", "correlation", "ratio", "beyond_bursts")
    return [
        [names[first], names[second], f"{correlation:.2f}", f"{ratio:.1f}", "yes" if beyond else "no"]
        for first, second, correlation, ratio, beyond in pairs.iter_rows()
    ]


def assembly_rows(found: CoactiveCells, names: Sequence[str]) -> list[list[str]]:
    """The strongest assemblies: each one's number, size, times active and members."""
    rows = []
    for number in range(1, min(found.assembly_count, MOST_ASSEMBLIES_SHOWN) + 1):
        cells, active = (
            found.members.filter(assembly=number)["cell"],
            found.activations.filter(assembly=number),
        )
        rows.append(
            [str(number), f"{len(cells):,}", f"{len(active):,}", measures.named(cells.to_list(), names)]
        )
    return rows


def graph_rows(found: CoactiveCells) -> list[list[str]]:
    """The measures of the network of pairs, beside their range in random networks."""
    return [
        [row["measure"].capitalize(), f"{row['value']:.3f}", f"{row['low']:.3f} to {row['high']:.3f}"]
        for row in found.graph.iter_rows(named=True)
    ]


def ordered_correlation(found: CoactiveCells, most: int) -> tuple[np.ndarray, np.ndarray, float]:
    """At most so many active cells, by assembly; their correlations; and the top of the colour scale."""
    active = np.flatnonzero(np.isfinite(found.correlation.diagonal()))
    cells = active[np.argsort(found.strongest_assembly[active], kind="stable")]
    cells = cells[np.linspace(0, len(cells), min(len(cells), most), endpoint=False).astype(int)]
    values = found.correlation[np.ix_(cells, cells)]
    np.fill_diagonal(values, np.nan)
    known = np.append(values[np.isfinite(values)], 0)
    return cells, values, round(max(float(np.quantile(known, _BRIGHTEST_QUANTILE)), _LEAST_BRIGHTEST), 2)


def interval_histogram(firing: Firing) -> tuple[np.ndarray, np.ndarray]:
    """The number of intervals between bursts in each bin, and the bins' edges in seconds."""
    intervals = firing.burst_intervals
    bins = int(np.clip(2 * np.sqrt(len(intervals)), 8, 50))
    return np.histogram(intervals, bins, (0, 1.05 * intervals.max(initial=1)))


def firing_data(firing: Firing | None, activity: Overview) -> dict[str, Any] | None:
    """What firing.js draws. Events are bits in a grid, so that the page's size is bounded."""
    if firing is None:
        return None
    (cells, length), frames = activity.excerpt.shape, len(firing.times)
    cell, frame = firing.events["cell"].to_numpy(), firing.frames_at(firing.events["onset"])
    columns, since = min(frames, TIME_COLUMNS), frame - int(activity.excerpt_start)
    near = (since >= 0) & (since < length)
    heights, edges = interval_histogram(firing)
    return {
        "counts": packed(np.bincount(cell, minlength=cells), "u4"),
        "events": _bits(cell, frame * columns // frames, (cells, columns)),
        "excerptEvents": _bits(cell[near], since[near], (cells, length)),
        "intervals": {"heights": heights.tolist(), "longest": float(edges[-1])},
        "course": firing.time_course.select("start", "stop", "mean_event_rate", "burst_rate").rows(),
        "epochs": [] if firing.epochs is None else firing.epochs.select("epoch", "start", "stop").rows(),
        "coactive": firing.coactive and _coactive_data(firing.coactive, firing, columns),
    }


def _coactive_data(found: CoactiveCells, firing: Firing, columns: int) -> dict[str, Any]:
    cells, values, brightest = ordered_correlation(found, MOST_MATRIX_CELLS)
    rows = min(found.assembly_count, MOST_ASSEMBLIES_SHOWN)
    shown = found.activations.filter(found.activations["assembly"] <= rows)
    column = firing.frames_at(shown["onset"]) * columns // len(firing.times)
    return {
        "cells": cells.tolist(),
        "levels": packed(np.nan_to_num(1.5 + 254 * np.clip(values / brightest, 0, 1)), "u1"),
        "brightest": brightest,
        "activations": _bits(shown["assembly"].to_numpy() - 1, column, (rows, columns)),
    }


def _bits(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> dict[str, Any]:
    grid = np.zeros(shape, bool)
    grid[rows, columns] = True
    return {"rows": shape[0], "columns": shape[1], "bits": packed(np.packbits(grid), "u1")}
