"""The regression problem that all targets share, as correlations among lagged spikes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from calwire.methods.products import lagged_products
from calwire.methods.regression.spiking import Spiking

_MOST_COUNTED = 2
# Bursts hold much of the evidence, but would drown the rest at full weight.
_BURST_WEIGHT_POWER = -0.2
# Taking out the population's mean entirely would make every other cell a perfect predictor.
_POPULATION_RIDGE = 0.2


@dataclass(frozen=True)
class Design:
    """Variable ``cell * lags + lag`` is that cell's spikes `lag` frames earlier, less the population's."""

    correlation: np.ndarray
    error: np.ndarray  # of a correlation with each target
    rarity: np.ndarray  # for each cell; two cells coincide by chance 1 / (the product of theirs) times

    @property
    def cells(self) -> int:
        """The number of cells."""
        return len(self.error)

    @property
    def lags(self) -> int:
        """The number of lags, with lag 0."""
        return len(self.correlation) // self.cells

    def with_targets(self, targets: np.ndarray) -> np.ndarray:
        """Each variable's correlation with these cells' present, in standard errors."""
        return np.ascontiguousarray(self.correlation[targets * self.lags].T / self.error[targets])


def design_for(spiking: Spiking, lags: int) -> Design:
    """The correlations among every cell's spikes at `lags` lags."""
    frames, cells = spiking.counts.shape
    weights = ((1 + spiking.population_rate) ** _BURST_WEIGHT_POWER).astype(np.float32)
    counts = spiking.counts
    values = np.minimum(counts.data, _MOST_COUNTED) * np.repeat(weights, np.diff(counts.indptr))
    signal = sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)
    samples = max(int(spiking.usable.sum()), 1)
    mean = signal.sum(axis=0) / np.float32(samples)
    blocks = [
        lagged_products(signal, signal, np.arange(max(frames - lag, 0)), lag) / samples - np.outer(mean, mean)
        for lag in range(lags)
    ]
    matrix: np.ndarray = np.block(
        [[blocks[a - b] if a >= b else blocks[b - a].T for b in range(lags)] for a in range(lags)]
    )
    _to_correlation(matrix)
    shared = matrix.reshape(-1, lags, cells).sum(axis=2) / np.float32(np.sqrt(cells))
    among = shared.reshape(lags, cells, lags).sum(axis=1) / np.float32(np.sqrt(cells))
    matrix -= shared @ np.linalg.solve(among + _POPULATION_RIDGE * np.eye(lags, dtype=np.float32), shared.T)
    _to_correlation(matrix)
    lagged = matrix[:cells, cells:]
    spread = 1.48 * np.median(np.abs(lagged - np.median(lagged, axis=1, keepdims=True)), axis=1)
    by_cell = matrix.reshape(lags, cells, lags, cells).transpose(1, 0, 3, 2).reshape(matrix.shape)
    rarity = signal.power(3).sum(axis=0) ** 2 / (signal.power(2).sum(axis=0).astype(float) ** 3 + 1e-9)
    error = np.maximum(spread, samples**-0.5).astype(np.float32)
    return Design(by_cell, error, np.maximum(rarity * np.sqrt(samples), 1e-3))


def _to_correlation(matrix: np.ndarray) -> None:
    """In place. A silent cell becomes a variable that is unrelated to all others."""
    variance = matrix.diagonal()
    scale = np.where(variance > 1e-12, variance, np.inf) ** np.float32(-0.5)
    matrix *= scale
    matrix *= scale[:, None]
    np.fill_diagonal(matrix, 1)
