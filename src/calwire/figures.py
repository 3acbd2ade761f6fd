"""The report's figures as Matplotlib objects, to restyle and to save with `savefig`.

None of them touches pyplot or Matplotlib's global state.
"""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from calwire.analysis.evaluation import evaluate
from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.report import accuracy_figures, activity_figures, network_figures

__all__ = ["activity", "matrix", "network", "roc", "trace"]


def network(
    result: Result, fdr: float | None = None, *, top: int | None = None, density: float | None = None
) -> Figure:
    """The cells, with an arrow for each link that `Result.links` gives; none if the wiring is unresolved."""
    return network_figures.network(result, LinkChoice(fdr, top, density))


def matrix(result: Result) -> Figure:
    """Every pair's probability, or else its score, with sources in rows."""
    return network_figures.matrix(result)


def activity(result: Result) -> Figure:
    """A heat map of all cells over time, below their mean and its bursts."""
    return activity_figures.heat(result.activity, result.rate)


def trace(result: Result, cell: str) -> Figure:
    """The trace of the cell with this name."""
    if cell not in result.names:
        raise InputError(f"No cell is named {cell!r}. Names are text, such as {result.names[0]!r}.")
    return activity_figures.stored_trace(result.activity, result.rate, result.names.index(cell), cell)


def roc(result: Result, wiring: ArrayLike | str | Path) -> Figure:
    """The ROC curve against known wiring, given as for `evaluate`."""
    accuracy = evaluate(result, wiring)
    curve = (accuracy.false_positive_rate, accuracy.true_positive_rate, accuracy.auroc)
    return accuracy_figures.roc({result.method: curve})
