"""Measures of an undirected network, beside those of random networks in which every cell keeps its degree."""

from __future__ import annotations

import numpy as np
import polars as pl

from calwire._runtime.compiling import compiled
from calwire.signals.sampling import spread_sample

# The network itself would be the most extreme of these and itself one time in twenty.
DRAWS = 39
MOST_CELLS = 300
# Swaps tried for each edge before the first draw, and between two draws.
_FIRST_SWAPS, _LATER_SWAPS = 10, 2


def measure_against_null(first: np.ndarray, second: np.ndarray, cells: np.ndarray) -> pl.DataFrame:
    """The network of these pairs among the sorted `cells`, or among a sample of them if they are many."""
    cells = spread_sample(cells, MOST_CELLS)
    inside = np.isin(first, cells) & np.isin(second, cells)
    edges = np.searchsorted(cells, np.column_stack([first[inside], second[inside]]))
    linked = np.zeros((len(cells), len(cells)), np.float32)
    linked[edges[:, 0], edges[:, 1]] = linked[edges[:, 1], edges[:, 0]] = 1
    rng, values = np.random.default_rng(0), [_measures(linked)]
    for draw in range(DRAWS if len(edges) else 0):
        swaps = len(edges) * (_LATER_SWAPS if draw else _FIRST_SWAPS)
        swap_edges(linked, edges, rng.integers(2 * len(edges), size=(swaps, 2)))
        values.append(_measures(linked))
    null = np.array(values[1:] or values)
    columns = {
        "value": values[0],
        "null": null.mean(axis=0),
        "low": null.min(axis=0),
        "high": null.max(axis=0),
    }
    return pl.DataFrame({"measure": ["density", "clustering", "efficiency"], **columns})


def _measures(linked: np.ndarray) -> list[float]:
    """The share of pairs linked, the mean local clustering, and the mean inverse length of shortest paths."""
    cells, degree, walks = len(linked), linked.sum(axis=1), linked @ linked
    pairs = max(cells * (cells - 1), 1)
    clustering = np.sum((walks * linked).sum(axis=1) / np.maximum(degree * (degree - 1), 1)) / max(cells, 1)
    reached, inverse_lengths = (linked > 0) | np.eye(cells, dtype=bool), float(degree.sum())
    for length in range(2, cells):
        newly = (walks > 0) & ~reached
        if not newly.any():
            break
        inverse_lengths += np.count_nonzero(newly) / length
        reached |= newly
        walks = newly.astype(np.float32) @ linked
    return [float(degree.sum()) / pairs, float(clustering), inverse_lengths / pairs]


@compiled()
def swap_edges(linked: np.ndarray, edges: np.ndarray, ends: np.ndarray) -> None:
    """Exchange the two ends in each row of `ends`, in place, unless that would repeat an edge or make a loop.

    End ``2 * n + side`` is ``edges[n, side]``.
    """
    for swap in range(len(ends)):
        one, side, other, other_side = (
            ends[swap, 0] >> 1,
            ends[swap, 0] & 1,
            ends[swap, 1] >> 1,
            ends[swap, 1] & 1,
        )
        a, b, c, d = (
            edges[one, 1 - side],
            edges[one, side],
            edges[other, 1 - other_side],
            edges[other, other_side],
        )
        if a != d and c != b and linked[a, d] == 0 and linked[c, b] == 0:
            linked[a, b] = linked[b, a] = linked[c, d] = linked[d, c] = 0
            linked[a, d] = linked[d, a] = linked[c, b] = linked[b, c] = 1
            edges[one, side], edges[other, other_side] = d, b
