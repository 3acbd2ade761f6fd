"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

from base64 import b64encode
from io import BytesIO
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from calwire import __version__
from calwire.evaluation import Evaluation, evaluate
from calwire.io.writing import new_files
from calwire.links import LinkChoice
from calwire.report import accuracy_figures, activity_figures, network_figures, words
from calwire.result import Result

LINKS_LISTED = 20
SIGNATURE = b'<meta name="generator" content="calwire '


def write_report(
    result: Result,
    path: str | Path,
    *,
    fdr: float | None = None,
    top: int | None = None,
    density: float | None = None,
    wiring: ArrayLike | str | Path | None = None,
    overwrite: bool = False,
) -> None:
    """Write a result's report, with the links that `Result.links` gives for fdr, top or density.

    Known `wiring` adds the accuracy and the ROC curve. An earlier report at `path` is replaced;
    any other file only with `overwrite`.
    """
    path = Path(path)
    accuracy = None if wiring is None else evaluate(result, wiring)
    with new_files([path], overwrite or _is_report(path)) as (draft,):
        draft.write_text(render_report(result, LinkChoice(fdr, top, density), accuracy), "utf-8")


def render_report(result: Result, choice: LinkChoice, accuracy: Evaluation | None) -> str:
    figures = {
        "network": network_figures.network(result, choice),
        "matrix": network_figures.matrix(result),
        "population": activity_figures.population(result.activity, result.rate),
        "heat": activity_figures.heat(result.activity, result.rate),
    }
    if accuracy:
        curve = (accuracy.false_positive_rate, accuracy.true_positive_rate, accuracy.auroc)
        figures["roc"] = accuracy_figures.roc({result.method: curve})
    templates = Environment(
        loader=PackageLoader("calwire.report", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["brief"] = words.brief
    return templates.get_template("page.html").render(
        version=__version__,
        result=result,
        verdict=words.verdict(result, choice),
        subject=words.subject(result),
        accuracy=accuracy and words.accuracy(accuracy),
        links=result.links(**choice.given).head(LINKS_LISTED),
        images={name: _data_address(figure) for name, figure in figures.items()},
    )


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(500)


def _data_address(figure: Figure) -> str:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"
