"""Evidence for a direction within one frame: whose second spike comes with whose first.

A link that is too weak to fire a resting target still makes one that is firing anyway fire twice. So among
the frames in which two cells both fire, the target's doublets are in excess and the source's are not.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from calwire.methods.products import lagged_products
from calwire.methods.regression.spiking import Spiking

_REST_FRAMES = 3
_HIGHEST_POPULATION_RATE = 0.7
# A doublet's size, in single spikes, from where it begins to count to where it counts in full.
_DOUBLET = (1.4, 1.7)
_POPULATION_QUANTILES = (0.5, 0.75, 0.9, 0.97, 0.99)
_LAG_WEIGHTS = (1.0, 0.6)
# Where doublets are rarer than this, a cell's few mark its own strong firing, which drives its partners.
_FEWEST_DOUBLETS = 4


def doublet_counts(spiking: Spiking) -> tuple[np.ndarray, np.ndarray]:
    """The target's doublets at the source's spikes, and the number that chance gives, as [source, target]."""
    frames, cells = spiking.counts.shape
    frame, cell, size = _isolated_spikes(spiking)
    single = np.array([np.median(part) if len(part) else 1 for part in _by_cell(size, cell, cells)])
    doublet = np.interp(size / single[cell], _DOUBLET, (0, 1))
    if np.median(np.bincount(cell, doublet, cells)) < _FEWEST_DOUBLETS:
        return np.zeros((cells, cells)), np.zeros((cells, cells))

    # Doublets are commoner in some cells, and in every cell as a burst draws near.
    population_rate = spiking.population_rate[frame]
    level = np.searchsorted(np.quantile(population_rate, _POPULATION_QUANTILES), population_rate)
    by_level = (np.bincount(level, doublet) / (np.bincount(level) + 1) + 1e-4)[level]
    by_cell = (np.bincount(cell, doublet, cells) + 2) / (np.bincount(cell, by_level, cells) + 2)
    chance = np.minimum(by_level * by_cell[cell], 0.95)

    def spread_out(values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values.astype(np.float32), (frame, cell)), shape=(frames, cells))

    sources, starts = spread_out(1 - doublet / 2), np.arange(frames - len(_LAG_WEIGHTS))

    def at_spikes(targets: sparse.csr_array) -> np.ndarray:
        lagged = [lagged_products(sources, targets, starts, lag) for lag in range(len(_LAG_WEIGHTS))]
        return np.tensordot(_LAG_WEIGHTS, lagged, 1)

    return at_spikes(spread_out(doublet)), at_spikes(spread_out(chance))


def _isolated_spikes(spiking: Spiking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frame, cell and two-frame size of each spike that follows a rest, outside bursts; cell by cell."""
    counts = spiking.counts.tocsc()
    frame, size = counts.indices, counts.data
    cell = np.repeat(np.arange(counts.shape[1]), np.diff(counts.indptr))
    wait = np.diff(frame + cell * (counts.shape[0] + _REST_FRAMES + 1), prepend=-_REST_FRAMES - 1)
    size = size + np.append(size * (wait == 1), 0)[1:]
    chosen = (wait > _REST_FRAMES) & (spiking.population_rate[frame] < _HIGHEST_POPULATION_RATE)
    return frame[chosen], cell[chosen], size[chosen]


def _by_cell(values: np.ndarray, cell: np.ndarray, cells: int) -> list[np.ndarray]:
    return np.split(values, np.searchsorted(cell, np.arange(1, cells)))
