"""Accuracy of scores against known wiring."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.result import Result
from calwire.errors import InputError
from calwire.io.wiring import checked_wiring, load_wiring


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well scores rank the true links.

    `direction` is the share of one-way links that outscore their reverse, a tie counting half;
    NaN if there are none. The two rates are the points of the ROC curve.
    """

    auroc: float
    average_precision: float
    direction: float
    true_links: int
    false_positive_rate: np.ndarray = field(repr=False)
    true_positive_rate: np.ndarray = field(repr=False)

    @property
    def figures(self) -> dict[str, float]:
        return {"auroc": self.auroc, "average_precision": self.average_precision, "direction": self.direction}


def evaluate(result: Result | ArrayLike, wiring: ArrayLike | str | Path) -> Evaluation:
    """Hold a result, or a matrix of scores, against known wiring.

    Parameters
    ----------
    result : Result or array of shape (cells, cells)
        The diagonal is left out, and NaN ranks last.
    wiring : array of shape (cells, cells), or the path of a wiring file
        A link is a value above 0; blocked and inhibitory pairs (-1) are not links.
    """
    scores = np.asarray(result.scores if isinstance(result, Result) else result)
    if scores.ndim != 2 or len(scores) != scores.shape[1]:
        raise InputError(f"The scores have shape {scores.shape}; give a square matrix.")
    if isinstance(wiring, str | Path):
        wiring = load_wiring(wiring, len(scores), result.names if isinstance(result, Result) else None)
    linked = true_links(wiring, len(scores))
    values = np.where(np.isnan(scores), -np.inf, scores)
    sources, targets = np.nonzero(linked)
    of_links, of_reverses = values[sources, targets], values[targets, sources]
    lead = np.subtract(of_links > of_reverses, of_links < of_reverses, dtype=int)[~linked[targets, sources]]
    np.fill_diagonal(linked, True)
    others = values[~linked]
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
        false_positive_rate=false_positive_rate,
        true_positive_rate=true_positive_rate,
    )


def true_links(wiring: ArrayLike, cells: int) -> np.ndarray:
    """Which pairs are links. Raises if accuracy has no meaning for this wiring."""
    linked = checked_wiring(np.asarray(wiring), cells) > 0
    np.fill_diagonal(linked, False)
    if linked.sum() in (0, cells * (cells - 1)):
        raise InputError(
            f"The wiring links {'every' if linked.any() else 'no'} pair, so accuracy is undefined. "
            "Give wiring with both linked and unlinked pairs."
        )
    return linked
