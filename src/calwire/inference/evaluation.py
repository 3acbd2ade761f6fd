"""`calwire.evaluate`: a result against known wiring, which may be in a file."""

from __future__ import annotations

from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from calwire.analysis import evaluation
from calwire.core.labelled import has_headings
from calwire.core.result import Result
from calwire.io.wiring import load_wiring


def evaluate(result: Result | ArrayLike, wiring: Any, *, kind: str = "excitatory") -> evaluation.Evaluation:
    """Measure how well a result, or a matrix of scores, ranks the known links.

    Parameters
    ----------
    result : Result or array of shape (cells, cells)
        Scores as [source, target]. The diagonal is left out, and NaN ranks last.
    wiring : array of shape (cells, cells), path, or data frame of source, target and weight
        Above 0 is an excitatory link, below 0 an inhibitory one, and 0 none. NaN marks a pair that was not
        tested, which counts neither for nor against the result.
    kind : {"excitatory", "inhibitory"}
        Which links to look for among the tested pairs. Inhibitory ones are ranked by `result.inhibition`.

    Returns
    -------
    Evaluation
        `auroc`, `average_precision`, `direction`, `true_links`, `tested_pairs`, and the ROC curve.

    Examples
    --------
    >>> import calwire
    >>> from numpy import nan
    >>> scores = [[0, 0.9, 0.95], [0.1, 0, 0.2], [0.3, 0.8, 0]]
    >>> accuracy = calwire.evaluate(scores, [[0, 1, nan], [0, 0, 0], [0, 1, 0]])
    >>> accuracy.auroc, accuracy.tested_pairs
    (1.0, 5)
    """
    if isinstance(wiring, str | PathLike) or has_headings(wiring):
        names = result.names if isinstance(result, Result) else None
        wiring = load_wiring(wiring, len(evaluation.scores_of(result, kind)), names)
    return evaluation.evaluate(result, wiring, kind=kind)
