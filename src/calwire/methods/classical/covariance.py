"""Covariances between lagged copies of the signal, over the usable frames."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

import numpy as np

from calwire._runtime.threads import in_threads
from calwire.methods.classical.counting import words_at
from calwire.signals import Activity

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_SAMPLES = 2**21
# Each tile rereads the sources, so these tiles are larger than those of the counts.
TILE_BYTES = 2**27
_TARGETS_PER_THREAD = 256


class Covariances(Protocol):
    """Covariances of a signal read at two lags from the same frames."""

    def own(self, lag: int, other_lag: int) -> np.ndarray:
        """Each cell with itself."""

    def cross(self, source_lag: int, target_lag: int, targets: slice) -> np.ndarray:
        """Every source with some targets, as ``[target, source]``."""


def lagged_covariances(activity: Activity, depth: int) -> Covariances:
    """Covariances of the spikes, or of the traces when there is no detector, at lags up to `depth`."""
    frames = activity.usable_frames(depth)
    if activity.raw:
        return _TraceCovariances(activity.signal.traces, frames, depth)
    return _SpikeCovariances(activity.spikes, frames, depth)


class _SpikeCovariances:
    def __init__(self, spikes: csr_array, frames: np.ndarray, depth: int) -> None:
        from calwire.methods.classical.bits import packed

        self._count = len(frames)
        self._bits = [
            packed(*words_at(spikes, frames, range(lag, lag + 1)), 2, spikes.shape[1])[:, 0]
            for lag in range(depth + 1)
        ]
        self._means = [self._share(bits) for bits in self._bits]

    def _share(self, bits: np.ndarray) -> np.ndarray:
        return np.bitwise_count(bits).sum(axis=1) / self._count

    def own(self, lag: int, other_lag: int) -> np.ndarray:
        together = self._share(self._bits[lag] & self._bits[other_lag])
        return together - self._means[lag] * self._means[other_lag]

    def cross(self, source_lag: int, target_lag: int, targets: slice) -> np.ndarray:
        from calwire.methods.classical.bits import coincidences

        sources, chosen = self._bits[source_lag], self._bits[target_lag][targets]
        parts = np.array_split(chosen, -(-len(chosen) // _TARGETS_PER_THREAD))
        products = in_threads(lambda part: coincidences(parts[part], sources), len(parts), "Counting")
        means = np.outer(self._means[target_lag][targets], self._means[source_lag])
        return np.vstack(products) / self._count - means


class _TraceCovariances:
    def __init__(self, traces: np.ndarray, frames: np.ndarray, depth: int) -> None:
        self._traces, self._count = traces, len(frames)
        self._blocks = np.array_split(frames, 1 + len(frames) * traces.shape[1] // BLOCK_SAMPLES)
        self._means = [
            sum(traces[block - lag].sum(axis=0, dtype=np.float64) for block in self._blocks) / len(frames)
            for lag in range(depth + 1)
        ]

    def _centred_pairs(self, lag: int, other_lag: int) -> Iterator[list[np.ndarray]]:
        for block in self._blocks:
            yield [self._traces[block - each] - self._means[each] for each in (lag, other_lag)]

    def own(self, lag: int, other_lag: int) -> np.ndarray:
        products = (np.einsum("tc,tc->c", *pair) for pair in self._centred_pairs(lag, other_lag))
        return np.asarray(sum(products)) / self._count

    def cross(self, source_lag: int, target_lag: int, targets: slice) -> np.ndarray:
        pairs = self._centred_pairs(source_lag, target_lag)
        return np.asarray(sum(target[:, targets].T @ source for source, target in pairs)) / self._count
