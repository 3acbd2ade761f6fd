"""Accuracy of scores against known wiring."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.known_wiring import checked_wiring
from calwire.core.links import check_kind
from calwire.core.result import Result
from calwire.errors import InputError

SIGNS = {"excitatory": 1, "inhibitory": -1}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well scores rank the true links among the pairs that were tested.

    Attributes
    ----------
    auroc, average_precision : float
        The areas under the ROC curve and the precision-recall curve.
    direction : float
        The share of one-way links that outscore their reverse, a tie counting half. A link is one-way if its
        reverse was tested and is no link. NaN if there are none.
    true_links, tested_pairs : int
        How many links there are to find, and among how many ordered pairs.
    false_positive_rate, true_positive_rate : arrays
        The points of the ROC curve.
    """

    auroc: float
    average_precision: float
    direction: float
    true_links: int
    tested_pairs: int
    false_positive_rate: np.ndarray = field(repr=False)
    true_positive_rate: np.ndarray = field(repr=False)

    @property
    def figures(self) -> dict[str, float]:
        """The three measures of accuracy, by name."""
        return {"auroc": self.auroc, "average_precision": self.average_precision, "direction": self.direction}


def evaluate(result: Result | ArrayLike, wiring: ArrayLike, *, kind: str = "excitatory") -> Evaluation:
    """`calwire.evaluate`, for wiring that is a matrix."""
    scores = scores_of(result, kind)
    linked, unlinked = tested_pairs(wiring, len(scores), kind)
    values = np.where(np.isnan(scores), -np.inf, scores)
    sources, targets = np.nonzero(linked)
    of_links, of_reverses = values[sources, targets], values[targets, sources]
    lead = np.subtract(of_links > of_reverses, of_links < of_reverses, dtype=int)[unlinked[targets, sources]]
    others = values[unlinked]
    others.sort()

    # The curves turn only at the scores of links, which spares ranking a hundred million pairs.
    levels, links = (part[::-1] for part in np.unique(of_links, return_counts=True))
    above, from_level = (len(others) - np.searchsorted(others, levels, side) for side in ("right", "left"))
    found = np.cumsum(links)
    false_positive_rate = np.concatenate(
        [[0], np.column_stack([above, from_level]).ravel() / len(others), [1]]
    )
    true_positive_rate = np.concatenate(
        [[0], np.column_stack([found - links, found]).ravel() / found[-1], [1]]
    )
    return Evaluation(
        auroc=float(np.trapezoid(true_positive_rate, false_positive_rate)),
        average_precision=float(np.average(found / (found + from_level), weights=links)),
        direction=float(lead.mean() + 1) / 2 if lead.size else float("nan"),
        true_links=len(sources),
        tested_pairs=len(sources) + len(others),
        false_positive_rate=false_positive_rate,
        true_positive_rate=true_positive_rate,
    )


def scores_of(result: Result | ArrayLike, kind: str) -> np.ndarray:
    """The square matrix that ranks the links of this kind."""
    if isinstance(result, Result):
        return result.scores_of(kind)
    scores = np.asarray(result)
    if scores.ndim != 2 or len(scores) != scores.shape[1] or scores.dtype.kind not in "fiub":
        raise InputError(
            f"The scores are {scores.dtype} of shape {scores.shape}; give a square matrix of numbers."
        )
    return scores


def tested_pairs(wiring: ArrayLike, cells: int, kind: str = "excitatory") -> tuple[np.ndarray, np.ndarray]:
    """Which pairs are links of this kind, and which are known not to be. Raises unless there are both."""
    check_kind(kind)
    signs = checked_wiring(wiring, cells)
    linked = signs == SIGNS[kind]
    unlinked = ~linked & ~np.isnan(signs)
    np.fill_diagonal(linked, False)
    np.fill_diagonal(unlinked, False)
    if not linked.any():
        raise InputError(
            f"The wiring gives no pair an {kind} link, so accuracy is undefined. "
            f"Mark such links with a weight {'above' if SIGNS[kind] > 0 else 'below'} 0."
        )
    if not unlinked.any():
        raise InputError(
            "The wiring links every pair that was tested, so accuracy is undefined. "
            "Give a weight of 0 to the pairs that are known not to be linked."
        )
    return linked, unlinked
