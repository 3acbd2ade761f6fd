"""The report's figures as Matplotlib objects, to restyle and to save with `savefig`.

Each function returns a `matplotlib.figure.Figure`. None touches pyplot or Matplotlib's global state.
"""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from calwire.core.links import EXCITATORY, LinkChoice
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.inference.evaluation import evaluate
from calwire.report import accuracy_figures, activity_figures, link_figure, network_figures
from calwire.report.comparison_figures import comparison

__all__ = ["activity", "comparison", "link", "matrix", "network", "roc", "trace"]


def network(
    result: Result, fdr: float | None = None, *, top: int | None = None, density: float | None = None
) -> Figure:
    """The cells, with an arrow for each link that `Result.links` gives for the same arguments.

    Inhibitory links end in a bar, cells that are probably inhibitory are square, and colours show the first
    label that has at most eight values. No link is drawn if the wiring is unresolved.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.network(calwire.infer(recording, "xcorr"), top=8).savefig("network.svg")
    """
    return network_figures.network(result, LinkChoice(fdr, top, density))


def matrix(result: Result) -> Figure:
    """Every pair's probability, or else its score, with sources in rows.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.matrix(calwire.infer(recording, "xcorr")).axes[0].get_ylabel()
    'Source'
    """
    return network_figures.matrix(result)


def activity(result: Result) -> Figure:
    """A heat map of all cells over time, below their mean and its bursts.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.activity(calwire.infer(recording, "xcorr")).axes[1].get_xlabel()
    'Time (s)'
    """
    return activity_figures.heat(result.activity, result.rate)


def trace(result: Result, cell: str) -> Figure:
    """The trace of the cell with this name, in the recording's unit.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.trace(calwire.infer(recording, "xcorr"), "7").axes[0].get_title("left")
    'Cell 7: every frame'
    """
    if cell not in result.names:
        raise InputError(f"No cell is named {cell!r}. Names are text, such as {result.names[0]!r}.")
    return activity_figures.stored_trace(result.activity, result.rate, result.names.index(cell), cell)


def link(recording: Recording, source: str | int, target: str | int) -> Figure:
    """The evidence for one link. The arguments are those of `calwire.evidence`.

    It shows the cross-correlogram against what shared activity would give, the two cells' mean traces around
    the source's events, and some moments at which both fired.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.link(recording, "1", "2").axes[0].get_title("left")
    'Cross-correlogram'
    """
    from calwire.inference.evidence import evidence

    return link_figure.link(evidence(recording, source, target))


def roc(result: Result, wiring: ArrayLike | str | Path, *, kind: str = EXCITATORY) -> Figure:
    """The ROC curve against known wiring. The arguments are those of `calwire.evaluate`.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.roc(calwire.infer(recording, "xcorr"), wiring).axes[0].get_xlabel()
    'False positive rate'
    """
    accuracy = evaluate(result, wiring, kind=kind)
    curve = (accuracy.false_positive_rate, accuracy.true_positive_rate, accuracy.auroc)
    return accuracy_figures.roc({result.method: curve})
