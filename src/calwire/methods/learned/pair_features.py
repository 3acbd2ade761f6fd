"""The named features that a pair network reads, and how they are laid out in rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calwire._runtime.threads import in_threads
from calwire.methods.learned.network import Weights, predict

# The first axis of every array of log-odds.
EXCITATORY, INHIBITORY = KINDS = range(2)
_PAIRS_AT_ONCE = 2048
_ROWS_STACKED_AT_ONCE = 8  # more would make every write miss the cache
_IMPOSSIBLE = -30

Named = Mapping[str, Any]


@dataclass
class PairFeatures:
    """Features at four levels. `names` lists those of each level, in the order of its last axis."""

    directed: np.ndarray  # (source, target, features); a row holds both directions
    mutual: np.ndarray  # the same, for features that are equal both ways
    cell: np.ndarray  # (cells, features); a row holds both cells
    whole: np.ndarray  # (features,), about the recording
    names: dict[str, list[str]]

    @classmethod
    def of(cls, directed: Named, mutual: Named, cell: Named, whole: Named) -> PairFeatures:
        """From a matrix, vector or number for each name."""
        cells = len(next(iter(directed.values())))

        def stacked(features: Named, *shape: int) -> np.ndarray:
            together = np.empty((*shape, len(features)), np.float32)
            for start in range(0, cells if features else 0, _ROWS_STACKED_AT_ONCE):
                part = slice(start, start + _ROWS_STACKED_AT_ONCE)
                block = np.array([feature[part] for feature in features.values()], np.float32)
                together[part] = np.moveaxis(block, 0, -1)
            return together

        return cls(
            stacked(directed, cells, cells),
            stacked(mutual, cells, cells),
            stacked(cell, cells),
            np.array(list(whole.values()), np.float32),
            {"directed": [*directed], "mutual": [*mutual], "cell": [*cell], "whole": [*whole]},
        )

    def named(self, level: str, name: str) -> np.ndarray:
        return getattr(self, level)[..., self.names[level].index(name)]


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


def conditioning_inputs(parts: Sequence[PairFeatures]) -> np.ndarray:
    return np.concatenate([part.whole for part in parts], dtype=np.float32)


def predict_log_odds(parts: Sequence[PairFeatures], weights: Weights) -> np.ndarray:
    """The log-odds of an excitatory and of an inhibitory link, as (kind, source, target)."""
    cells, whole = len(parts[0].cell), conditioning_inputs(parts)
    logits = np.empty((len(KINDS), cells**2), np.float32)

    def block(index: int) -> None:
        pairs = np.arange(index * _PAIRS_AT_ONCE, min((index + 1) * _PAIRS_AT_ONCE, cells**2))
        # The network weighs each kind against no link at all.
        against_none = predict(weights, rows(parts, *np.divmod(pairs, cells)), whole).T
        logits[:, pairs] = against_none - np.log1p(np.exp(np.minimum(against_none[::-1], -_IMPOSSIBLE)))

    in_threads(block, -(-(cells**2) // _PAIRS_AT_ONCE), "Weighing pairs")
    logits[:, :: cells + 1] = _IMPOSSIBLE
    return logits.reshape(-1, cells, cells)


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    cells = len(matrix)
    return matrix.ravel()[1:].reshape(cells - 1, cells + 1)[:, :-1].ravel()
