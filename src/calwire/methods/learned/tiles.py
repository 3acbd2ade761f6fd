"""Large recordings, a tile of cells at a time.

A tile is as large as the cultures that the networks were trained on, and is grown so as to hold the cells
that are most strongly coupled. Tiles overlap, and between them hold nearly every likely pair.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from calwire._runtime.progress import track
from calwire.methods.learned.pair_features import EXCITATORY, INHIBITORY, KINDS
from calwire.methods.learned.screening import fill_unseen, screen
from calwire.methods.learned.spike_trains import SpikeTrains

TILE_CELLS = 1000
TILES_PER_CELL = 3
# A pair that an earlier tile held still draws its cells together, as each is the other's context.
_WORTH_WHEN_HELD = 0.15


def tiled_logits(
    trains: SpikeTrains, positions: np.ndarray | None, tile_logits: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The log-odds of every link, as (kind, source, target). `tile_logits` gives those among some cells."""
    look = screen(trains)
    logits = np.zeros((len(KINDS), trains.cells, trains.cells), np.float32)
    weights, strength = np.zeros_like(logits[0]), look.partners.sum(axis=1)
    for tile in track(choose_tiles(look.partners, TILE_CELLS), "Tiles of cells"):
        # A tile knows a cell the better, the more of its partners it holds.
        known = (look.partners[tile][:, tile].sum(axis=1) / strength[tile] + 0.05) ** 2
        pairs, weight = np.ix_(tile, tile), np.outer(known, known)
        for total, found in zip(logits, tile_logits(tile), strict=True):
            total[pairs] += weight * found
        weights[pairs] += weight
    seen = weights > 0
    np.divide(logits, weights, out=logits, where=seen)
    del weights
    np.fill_diagonal(seen, False)
    fill_unseen(logits[EXCITATORY], seen, look, positions)
    # The screen cannot see inhibition, so a pair that shared no tile gets the log-odds of a typical one.
    np.copyto(logits[INHIBITORY], np.median(logits[INHIBITORY][pairs]), where=~seen)
    return logits


def choose_tiles(partners: sparse.csr_array, size: int) -> list[np.ndarray]:
    """Grow each tile from the cell with the most coupling not yet held, by the cell that adds the most."""
    cells, pairs = partners.shape[0], partners.tocoo()
    held, tiles = np.zeros(partners.nnz, bool), []
    for _ in range(-(-TILES_PER_CELL * cells // size)):
        worth = pairs.data * np.where(held, _WORTH_WHEN_HELD, 1)
        gain = 1e-6 * np.bincount(pairs.row, pairs.data * ~held, cells)
        for _ in range(size):
            cell = np.argmax(gain)
            own = slice(partners.indptr[cell], partners.indptr[cell + 1])
            gain[partners.indices[own]] += worth[own]
            gain[cell] = -np.inf
        inside = np.isneginf(gain)
        held |= inside[pairs.row] & inside[pairs.col]
        tiles.append(np.flatnonzero(inside))
    return tiles
