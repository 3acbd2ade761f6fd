"""Where the cells and the matrix go on a page or figure."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np

from calwire.core.links import DEFAULT_LINKS_PER_CELL, LinkChoice, Links, sample_pairs
from calwire.core.result import Result

MOST_ON_A_CIRCLE = 40
ROUNDS = 60
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
MATRIX_SIDE = 500
NAME_LETTERS, TICK_LETTERS = 16, 7  # what fits beside a cell, and beside an axis


@dataclass(frozen=True, eq=False)
class Layout:
    """A place for each cell, centred on 0 and at most 1 across, with y downwards as in an image.

    `span` is the length of 1 in the positions' unit, or None if the places are not recorded positions.
    """

    places: np.ndarray
    span: float | None
    caption: str


@dataclass(frozen=True, eq=False)
class Matrix:
    """The strongest pair in each square of `block` by `block` cells, and the ends of its colour scale."""

    values: np.ndarray
    block: int
    low: float
    high: float


def short_names(names: Sequence[str], letters: int) -> list[str]:
    """Names cut to this many letters, or to as few more as keeps them all different."""
    long = [name for name in names if len(name) > letters]
    start = _shared_letters(long)
    end = _shared_letters([name[start:][::-1] for name in long])

    def cut(name: str, room: int) -> str:
        if len(name) <= room:
            return name
        core = name[start : len(name) - end]
        if len(core) >= room:
            return f"{core[: (room - 1) // 2]}\u2026{core[-(room // 2) :]}"
        return "\u2026" * bool(start) + core + "\u2026" * bool(end)

    while len(set(short := [cut(name, letters) for name in names])) < len(set(names)):
        letters += 1
    return short


def _shared_letters(names: list[str]) -> int:
    """The length of the start that these names share. A number is never split, lest 105 read as 5."""
    shared = commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071 (these are not paths)
    return len(re.sub(r"\d+$", "", shared))


def lay_out(result: Result) -> Layout:
    """The cells' own positions or, if they have none, an arrangement that keeps links short."""
    positions = result.positions
    if positions is not None and (spread := np.ptp(positions, axis=0) > 0).any():
        axes = np.sort(np.argsort(~spread, kind="stable")[:2])
        places = positions[:, axes].astype(float)
        span = float(np.ptp(places, axis=0).max())
        places = (places - (places.min(axis=0) + places.max(axis=0)) / 2) / span
        view = ", seen along z" if spread.sum() == 3 else ""
        return Layout(places, span, f"Cells are at their recorded positions{view}.")
    if result.cells <= MOST_ON_A_CIRCLE or result.unresolved:
        angles = np.linspace(0, 2 * np.pi, result.cells, endpoint=False)
        places = np.column_stack([np.sin(angles), -np.cos(angles)]) / 2
        return Layout(places, None, "No positions were given: cells are on a circle, in the input's order.")
    links = result.chosen(LinkChoice()).first(DEFAULT_LINKS_PER_CELL * result.cells)
    caption = "No positions were given: linked cells are drawn close together."
    return Layout(_linked_cells_together(result.cells, links), None, caption)


def _linked_cells_together(cells: int, links: Links) -> np.ndarray:
    """Even points on a disc. In each round, a cell moves towards its partners and takes a point nearby."""
    index = np.arange(cells)
    angles, radii = GOLDEN_ANGLE * index, np.sqrt((index + 0.5) / cells) / 2
    places = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    points = places[_strip_order(places)]
    ends = np.concatenate([links.sources, links.targets, index])
    partners = np.concatenate([links.targets, links.sources, index])
    degree = np.bincount(ends)
    for _ in range(ROUNDS):
        wanted = np.column_stack([np.bincount(ends, axis[partners]) / degree for axis in places.T])
        places[_strip_order(wanted)] = points
    return places


def _strip_order(places: np.ndarray) -> np.ndarray:
    """The points in vertical strips of equal count, each from top to bottom."""
    strip = places[:, 0].argsort().argsort() // round(np.sqrt(len(places)))
    return np.lexsort([places[:, 1], strip])


def shrink_matrix(result: Result, order: np.ndarray | None = None) -> Matrix:
    """The matrix with no more rows than a figure has pixels, so that no strong pair drops out.

    `order` lists the cells in the order of the rows and columns, if that is not the input's.
    """
    block = -(-result.cells // MATRIX_SIDE)
    rows = []
    for first in range(0, result.cells, block):
        part = slice(first, first + block)
        band = result.strength[part] if order is None else result.strength[order[part]][:, order]
        band = band.astype(np.float32)
        np.fill_diagonal(band[:, first:], np.nan)
        rows.append(np.fmax.reduce(band))
    values = np.fmax.reduceat(np.array(rows), np.arange(0, result.cells, block), axis=1)
    if result.strength_name == "probability":
        return Matrix(values, block, 0.0, 1.0)
    sample = sample_pairs(values)
    low, high = np.percentile(sample, [50, 99.5]).tolist() if len(sample) else (0.0, 1.0)
    return Matrix(values, block, low, high if high > low else low + 1)
