"""Where the cells and the matrix go on a page or figure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calwire.core.links import DEFAULT_LINKS_PER_CELL, LinkChoice, Links, sample_pairs
from calwire.core.result import Result
from calwire.core.result_tables import label_columns

MOST_ON_A_CIRCLE = 40
ROUNDS = 60
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
MATRIX_SIDE = 500
# For cells, by their label. None is a colour of the arrows.
GROUP_COLOURS = ("#009e73", "#e69f00", "#56b4e9", "#882255", "#999933", "#332288", "#cc79a7", "#661100")


@dataclass(frozen=True, eq=False)
class Layout:
    """A place for each cell, centred on 0 and at most 1 across, with y downwards as in an image."""

    places: np.ndarray
    measured: bool
    caption: str


@dataclass(frozen=True, eq=False)
class Matrix:
    """The strongest pair in each square of `block` by `block` cells, and the ends of its colour scale."""

    values: np.ndarray
    block: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Groups:
    """The colour of each value of one label, and that of each cell; None for a cell without the label."""

    title: str
    key: dict[str, str]
    colours: list[str | None]


def group_by_label(result: Result) -> Groups | None:
    """The cells by the first of the user's labels that has few enough values to give each a colour."""
    for title, column in label_columns(result).items():
        texts = [None if value is None else str(value) for value in column]
        values = sorted({text for text in texts if text is not None})
        if len(set(texts)) > 1 and len(values) <= len(GROUP_COLOURS):
            key = dict(zip(values, GROUP_COLOURS, strict=False))
            return Groups(title, key, [None if text is None else key[text] for text in texts])
    return None


def lay_out(result: Result) -> Layout:
    """The cells' own positions or, if they have none, an arrangement that keeps links short."""
    positions = result.positions
    if positions is not None and (spread := np.ptp(positions, axis=0) > 0).any():
        axes = np.sort(np.argsort(~spread, kind="stable")[:2])
        places = positions[:, axes].astype(float)
        places = (places - (places.min(axis=0) + places.max(axis=0)) / 2) / np.ptp(places, axis=0).max()
        view = ", seen along z" if spread.sum() == 3 else ""
        return Layout(places, True, f"Cells are at their recorded positions{view}.")
    if result.cells <= MOST_ON_A_CIRCLE or result.unresolved:
        angles = np.linspace(0, 2 * np.pi, result.cells, endpoint=False)
        places = np.column_stack([np.sin(angles), -np.cos(angles)]) / 2
        return Layout(places, False, "No positions were given: cells are on a circle, in the input's order.")
    links = result.chosen(LinkChoice()).first(DEFAULT_LINKS_PER_CELL * result.cells)
    caption = "No positions were given: linked cells are drawn close together."
    return Layout(_linked_cells_together(result.cells, links), False, caption)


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


def shrink_matrix(result: Result) -> Matrix:
    """The matrix with no more rows than a figure has pixels, so that no strong pair drops out."""
    block = -(-result.cells // MATRIX_SIDE)
    rows = []
    for first in range(0, result.cells, block):
        band = result.strength[first : first + block].astype(np.float32)
        np.fill_diagonal(band[:, first:], np.nan)
        rows.append(np.fmax.reduce(band))
    values = np.fmax.reduceat(np.array(rows), np.arange(0, result.cells, block), axis=1)
    if result.strength_name == "probability":
        return Matrix(values, block, 0.0, 1.0)
    sample = sample_pairs(values)
    low, high = np.percentile(sample, [50, 99.5]).tolist() if len(sample) else (0.0, 1.0)
    return Matrix(values, block, low, high if high > low else low + 1)
