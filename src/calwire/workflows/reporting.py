"""From finished results to a page."""

from __future__ import annotations

from pathlib import Path

from numpy.typing import ArrayLike

from calwire.core.comparison import Comparison
from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.inference.evaluation import evaluate
from calwire.io.outputs import write_page
from calwire.io.writing import new_files, signed
from calwire.report.page import SIGNATURE, render_report

PAGE_SUFFIXES = (".html", ".htm")


def write_report(
    result: Result | Comparison,
    path: str | Path,
    *,
    fdr: float | None = None,
    top: int | None = None,
    density: float | None = None,
    wiring: ArrayLike | str | Path | None = None,
    overwrite: bool = False,
) -> None:
    """Write the report of a result or a comparison, as one HTML file that opens offline.

    Parameters
    ----------
    result : Result or Comparison
        What `infer` or `compare` returned.
    path : str or Path
        An earlier report there is replaced.
    fdr, top, density : optional
        Which links to show, as in `Result.links`.
    wiring : array of shape (cells, cells) or path, optional
        Known wiring, which adds the accuracy and the ROC curve.
    overwrite : bool
        Replace another .html file too. A file of any other kind is never replaced.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> calwire.write_report(calwire.infer(recording, "xcorr"), "report.html", top=8)
    """
    if isinstance(result, Result):
        accuracy = None if wiring is None else evaluate(result, wiring)
        page = render_report(result, LinkChoice(fdr, top, density), accuracy)
    elif not isinstance(result, Comparison):
        raise InputError(f"A Result is needed, not a {type(result).__name__}. Get one from calwire.infer.")
    elif any(each is not None for each in (fdr, top, density, wiring)):
        raise InputError("A comparison's report shows no links. Leave out fdr, top, density and wiring.")
    else:
        from calwire.report.comparison import render_comparison  # which loads Matplotlib

        page = render_comparison(result)
    path, is_report = Path(path), signed(SIGNATURE)
    other_page = path.suffix.lower() in PAGE_SUFFIXES
    replaces = overwrite or (path.is_file() and is_report(path))
    with new_files([path], replaces, lambda earlier: other_page or is_report(earlier)) as (draft,):
        write_page(page, draft)
