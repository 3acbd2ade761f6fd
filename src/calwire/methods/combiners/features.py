"""What a combiner sees of a pair: the classical scores, alone or in their context."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from calwire.methods.classical import gain, granger, gte, mi, xcorr
from calwire.signals import Activity

SCORES: dict[str, Callable[[Activity], np.ndarray]] = {
    "gte": gte.transfer_entropy,
    "xcorr": xcorr.cross_correlation,
    "granger": granger.granger_causality,
    "mi": mi.mutual_information,
    "gain-entropy": gain.entropy_gain,
    "gain-gini": gain.gini_gain,
}
VIEWS = ("pair", "in row", "in column", "reverse", "reverse in row", "reverse in column")
DETOURS = ("chain", "shared source", "shared target", "reverse chain")
TRAITS = ("symmetry", "skew", "agreement")
FEATURES = (
    *(f"{score}: {view}" for view in VIEWS for score in SCORES),
    *DETOURS,
    *(f"{score}: {trait}" for trait in TRAITS for score in SCORES),
)
# Added to the spread of a row or column, in which a nearly silent cell's few coincidences would stand out.
LEAST_SPREAD = 0.1
# Keeps a perfect correlation finite under Fisher's transform.
BELOW_ONE = 0.999


def standard_scores(activity: Activity) -> np.ndarray:
    """The scores as ``[score, source, target]``, with zeros on the diagonal.

    Each is standardised over the recording's pairs, so that a model carries over between recordings.
    """
    cells = activity.recording.cells
    pairs = ~np.eye(cells, dtype=bool)
    stack = np.zeros((len(SCORES), cells, cells), np.float32)
    for layer, (name, method) in zip(stack, SCORES.items(), strict=True):
        values = method(activity)[pairs]
        if name != "xcorr":
            # The others grow as the square of a weak correlation; the root puts them on its scale.
            values = np.sqrt(np.maximum(values, 0))
        layer[pairs] = _standardised(values)
    return stack


class Pairs:
    """Rows of features for any pairs of one recording, made on demand from its `standard_scores`."""

    def __init__(self, scores: np.ndarray) -> None:
        self.scores = scores
        self.cells = scores.shape[1]

    def alone(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row for each pair, and a column for each of `SCORES`. The cells' numbers broadcast together."""
        return self.scores[:, sources, targets].reshape(len(SCORES), -1).T

    def in_context(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Like `alone`, with a column for each of `FEATURES`."""
        views = [*self._standings(sources, targets), *self._standings(targets, sources)]
        views += [self._detours[:, sources, targets], self._detours[:1, targets, sources]]
        own = np.concatenate(views).reshape(len(FEATURES) - len(self._traits), -1)
        rows = np.empty((len(FEATURES), own.shape[1]), np.float32)
        # The strongest links lie tens of deviations out, and would be unlike anything in training.
        np.arcsinh(own, out=rows[: len(own)])
        rows[len(own) :] = self._traits[:, None]
        return rows.T

    def _standings(self, sources: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """The pairs' scores: as they are, among their source's, and among their target's."""
        scores = self.scores[:, sources, targets]
        of_rows, of_columns = self._means_and_spreads
        row_mean, row_spread = of_rows[:, :, sources]
        column_mean, column_spread = of_columns[:, :, targets]
        return [scores, (scores - row_mean) / row_spread, (scores - column_mean) / column_spread]

    @cached_property
    def _means_and_spreads(self) -> np.ndarray:
        """Indexed ``[rows or columns, mean or spread, score, cell]``."""

        def of_rows(layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mean, square = (each.sum(axis=1, dtype=float) / (self.cells - 1) for each in (layer, layer**2))
            return mean, np.sqrt(np.maximum(square - mean**2, 0)) + LEAST_SPREAD

        both = [[of_rows(layer) for layer in stack] for stack in (self.scores, self.scores.swapaxes(1, 2))]
        return np.array(both, np.float32).swapaxes(1, 2)

    @cached_property
    def _detours(self) -> np.ndarray:
        """How strongly third cells join each pair: as a chain, as a shared source and as a shared target."""
        pairs = ~np.eye(self.cells, dtype=bool)
        ties = np.arcsinh(self.scores.mean(axis=0))
        ties -= ties.mean(axis=0)
        ties -= ties.mean(axis=1, keepdims=True)
        ties *= pairs
        detours = np.zeros((3, self.cells, self.cells), np.float32)
        for layer, (first, second) in zip(
            detours, [(ties, ties), (ties.T, ties), (ties, ties.T)], strict=True
        ):
            layer[pairs] = _standardised((first @ second)[pairs])
        return detours

    @cached_property
    def _traits(self) -> np.ndarray:
        """What each score is like over the whole recording, which tells a model how far to trust it.

        They are its correlation with the reverse pair's, its skew, and its correlation with the scores' mean.
        """

        def mean(values: np.ndarray) -> float:
            return float(values.sum(dtype=float)) / (self.cells * (self.cells - 1))

        def likeness(first: np.ndarray, second: np.ndarray) -> float:
            return np.arctanh(BELOW_ONE * np.clip(mean(first * second), -1, 1))

        consensus = self.scores.mean(axis=0)
        consensus /= np.sqrt(mean(consensus**2)) or 1.0
        # Shifted and scaled to lie around zero, like the other features.
        symmetry = [likeness(layer, layer.T) - 1 for layer in self.scores]
        skew = [np.arcsinh(mean(layer * layer * layer)) / 2 - 0.5 for layer in self.scores]
        agreement = [likeness(layer, consensus) - 2 for layer in self.scores]
        return np.array([*symmetry, *skew, *agreement], np.float32)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)
