"""Large recordings, a tile of cells at a time.

A tile is as large as the cultures that the networks were trained on, and is grown so as to hold the cells
that are most strongly coupled. Tiles overlap, and between them hold nearly every likely pair.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from calwire._runtime.progress import track
from calwire.methods.learned.screening import fill_unseen, screen
from calwire.methods.learned.spike_trains import SpikeTrains

TILE_CELLS = 1000
TILES_PER_CELL = 3
# A pair that an earlier tile held still draws its cells together, as each is the other's context.
_WORTH_WHEN_HELD = 0.15
# Cells picked from many for their coupling look more linked than they are. Fitted on simulated cultures.
_SELECTION_COST = 0.4


def tiled_logits(
    trains: SpikeTrains, positions: np.ndarray | None, judge_tile: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The log-odds of every link. `judge_tile` gives those among some cells."""
    look = screen(trains)
    logits, weights = np.zeros((2, trains.cells, trains.cells), np.float32)
    strength = look.partners.sum(axis=1)
    for tile in track(choose_tiles(look.partners), "Tiles of cells"):
        # A tile knows a cell the better, the more of its partners it holds.
        known = (look.partners[tile][:, tile].sum(axis=1) / strength[tile] + 0.05) ** 2
        pairs, weight = np.ix_(tile, tile), np.outer(known, known)
        logits[pairs] += weight * judge_tile(tile)
        weights[pairs] += weight
    seen = weights > 0
    np.divide(logits, weights, out=logits, where=seen)
    del weights
    np.fill_diagonal(seen, False)
    fill_unseen(logits, seen, look, positions)
    logits -= _SELECTION_COST * np.log(trains.cells / TILE_CELLS)
    return logits


def choose_tiles(partners: sparse.csr_array) -> list[np.ndarray]:
    """Grow each tile from the cell with the most coupling not yet held, by the cell that adds the most."""
    cells, pairs = partners.shape[0], partners.tocoo()
    held, tiles = np.zeros(partners.nnz, bool), []
    for _ in range(-(-TILES_PER_CELL * cells // TILE_CELLS)):
        worth = pairs.data * np.where(held, _WORTH_WHEN_HELD, 1)
        gain = 1e-6 * np.bincount(pairs.row, pairs.data * ~held, cells)
        for _ in range(TILE_CELLS):
            cell = np.argmax(gain)
            own = slice(partners.indptr[cell], partners.indptr[cell + 1])
            gain[partners.indices[own]] += worth[own]
            gain[cell] = -np.inf
        inside = np.isneginf(gain)
        held |= inside[pairs.row] & inside[pairs.col]
        tiles.append(np.flatnonzero(inside))
    return tiles
