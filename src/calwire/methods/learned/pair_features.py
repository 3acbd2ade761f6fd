"""The numbers that a pair network reads, and how they are laid out in rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calwire._runtime.threads import in_threads
from calwire.methods.learned.network import Weights, predict

_PAIRS_AT_ONCE = 4096


@dataclass
class PairFeatures:
    directed: np.ndarray  # (source, target, features); a row holds both directions
    mutual: np.ndarray  # the same for features that are equal both ways
    cell: np.ndarray  # (cells, features); a row holds both cells
    whole: np.ndarray  # (features,), about the recording

    @classmethod
    def of(
        cls,
        directed: Sequence[np.ndarray],
        mutual: Sequence[np.ndarray],
        cell: Sequence[np.ndarray],
        whole: Sequence[float] | np.ndarray,
    ) -> PairFeatures:
        """From one matrix or vector for each feature."""

        cells = len(directed[0])

        def stacked(features: Sequence[np.ndarray], *shape: int) -> np.ndarray:
            together = np.empty((*shape, len(features)), np.float32)
            # A few rows at a time, or every write would miss the cache.
            for start in range(0, cells if features else 0, 8):
                rows = np.array([feature[start : start + 8] for feature in features], np.float32)
                together[start : start + 8] = np.moveaxis(rows, 0, -1)
            return together

        return cls(
            stacked(directed, cells, cells),
            stacked(mutual, cells, cells),
            stacked(cell, cells),
            np.array(whole, np.float32),
        )


def rows(parts: Sequence[PairFeatures], source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A row of inputs for each of these pairs."""
    cells = len(parts[0].cell)
    there, back = source * cells + target, target * cells + source
    columns = []
    for part in parts:
        directed, mutual = (each.reshape(cells**2, each.shape[-1]) for each in (part.directed, part.mutual))
        columns += [directed.take(there, 0), directed.take(back, 0), mutual.take(there, 0)]
        columns += [part.cell.take(source, 0), part.cell.take(target, 0)]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def group(parts: Sequence[PairFeatures]) -> np.ndarray:
    return np.concatenate([part.whole for part in parts], dtype=np.float32)


def predict_log_odds(parts: Sequence[PairFeatures], weights: Weights) -> np.ndarray:
    """The log-odds of a link for every pair."""
    cells, whole = len(parts[0].cell), group(parts)
    logits = np.empty(cells**2, np.float32)

    def tile(index: int) -> None:
        pairs = np.arange(index * _PAIRS_AT_ONCE, min((index + 1) * _PAIRS_AT_ONCE, cells**2))
        logits[pairs] = predict(weights, rows(parts, *np.divmod(pairs, cells)), whole)[:, 0]

    in_threads(tile, -(-(cells**2) // _PAIRS_AT_ONCE), "Weighing pairs")
    logits[:: cells + 1] = -30
    return logits.reshape(cells, cells)


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    cells = len(matrix)
    return matrix.ravel()[1:].reshape(cells - 1, cells + 1)[:, :-1].ravel()
