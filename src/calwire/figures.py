"""The report's figures as Matplotlib objects, to restyle and to save with `savefig`.

Each function returns a `matplotlib.figure.Figure`, whose text stays text in SVG and PDF. With `ax=`, it draws
into axes of your own and returns their figure. None touches pyplot or changes Matplotlib's settings.
"""

from __future__ import annotations

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from calwire.core.links import EXCITATORY, LinkChoice
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.inference.evaluation import evaluate
from calwire.report import accuracy_figures, activity_figures, link_figure, network_figures
from calwire.report.comparison_figures import comparison
from calwire.report.firing_figures import burst_intervals, coactivity, raster, stacked_traces, time_course

__all__ = [
    "activity",
    "burst_intervals",
    "coactivity",
    "comparison",
    "link",
    "matrix",
    "network",
    "raster",
    "roc",
    "stacked_traces",
    "time_course",
    "trace",
]


def network(
    result: Result,
    fdr: float | None = None,
    *,
    top: int | None = None,
    density: float | None = None,
    colour: str | None = network_figures.AUTOMATIC,
    names: bool | None = None,
    unit: str = "(positions' unit)",
    ax: Axes | None = None,
) -> Figure:
    """The cells, with an arrow for each link that `Result.links` gives for the same arguments.

    Inhibitory links end in a bar, and cells that are probably inhibitory are square. No link is drawn if the
    wiring is unresolved.

    Parameters
    ----------
    colour : str or None
        "module", "assembly", "sign", "degree" or the name of a label; None for no colours. By default, the
        colours that the report opens with.
    names : bool, optional
        Whether to write each cell's name beside it. By default, only for up to 40 cells.
    unit : str
        The unit of the cells' positions, for the scale bar.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.network(calwire.infer(recording, "xcorr"), top=8).savefig("network.svg")
    """
    return network_figures.network(result, LinkChoice(fdr, top, density), colour, names, unit, ax)


def matrix(result: Result, *, order: str | None = None, ax: Axes | None = None) -> Figure:
    """Every pair's probability, or else its score, with sources in rows.

    Parameters
    ----------
    order : str, optional
        Order the cells by "module", "assembly", "sign", "degree" (among the default links) or a label.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.matrix(calwire.infer(recording, "xcorr")).axes[0].get_ylabel()
    'Source'
    """
    return network_figures.matrix(result, order, ax)


def activity(result: Result, *, ax: Axes | None = None) -> Figure:
    """A heat map of all cells over time, below their mean and its bursts. `ax` takes the heat map alone.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.activity(calwire.infer(recording, "xcorr")).axes[1].get_xlabel()
    'Time (s)'
    """
    return activity_figures.heat(result.activity, result.rate, result.names, ax)


def trace(result: Result, cell: str, *, ax: Axes | None = None) -> Figure:
    """The trace of the cell with this name, in the recording's unit. `ax` takes the close-up alone.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.trace(calwire.infer(recording, "xcorr"), "7").axes[0].get_title("left")
    'Cell 7: every frame'
    """
    if cell not in result.names:
        raise InputError(f"No cell is named {cell!r}. Names are text, such as {result.names[0]!r}.")
    return activity_figures.stored_trace(result.activity, result.rate, result.names.index(cell), cell, ax)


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


def roc(
    result: Result, wiring: ArrayLike | str | Path, *, kind: str = EXCITATORY, ax: Axes | None = None
) -> Figure:
    """The ROC curve against known wiring. The arguments but `ax` are those of `calwire.evaluate`.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> calwire.figures.roc(calwire.infer(recording, "xcorr"), wiring).axes[0].get_xlabel()
    'False positive rate'
    """
    accuracy = evaluate(result, wiring, kind=kind)
    curve = (accuracy.false_positive_rate, accuracy.true_positive_rate, accuracy.auroc)
    return accuracy_figures.roc({result.method: curve}, ax)
