"""The pages: each is one HTML file that needs nothing else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from calwire import __version__
from calwire.core.findings import Finding
from calwire.core.firing import Firing
from calwire.core.links import LinkChoice
from calwire.core.measures import Measures
from calwire.core.overview import Overview
from calwire.core.result import Result
from calwire.report import firing as firing_words
from calwire.report import measures, payload, summary, words
from calwire.report.layout import lay_out, shrink_matrix
from calwire.report.link_payload import network_data

if TYPE_CHECKING:
    from calwire.analysis.evaluation import Evaluation

SIGNATURE = b'<meta name="generator" content="calwire '
STATUS_ORDER = ("flagged", "corrected", "skipped", "clear")


def render_report(result: Result, choice: LinkChoice, accuracy: Evaluation | None) -> str:
    """The page for a result."""
    choice = result.effective_choice(choice)
    links = result.chosen(choice)
    layout, matrix = lay_out(result), shrink_matrix(result)
    busiest = None
    if len(links) and not result.unresolved:
        busiest = int(np.bincount(np.concatenate([links.sources, links.targets])).argmax())
    data = {
        "activity": payload.activity_data(
            result.activity, result.names, result.rate, result.excluded, busiest
        ),
        "firing": firing_words.firing_data(result.firing, result.activity),
        "network": network_data(result, choice, links, layout),
        "matrix": payload.matrix_data(matrix),
        "roc": accuracy and payload.roc_data(accuracy),
    }
    return render(
        "report.html",
        name=result.name or "Recording",
        subject=words.subject(result),
        data=data,
        result=result,
        firing=result.firing,
        choice=choice,
        links=links,
        layout=layout,
        matrix=matrix,
        accuracy=accuracy,
        limits=summary.limits(result, links),
        methods=summary.methods_paragraph(result, choice, links),
        **_recording_facts(result.names, result.activity, result.notes, result.audit, result.excluded),
    )


def render_exploration(
    *,
    name: str,
    names: Sequence[str],
    rate: float,
    activity: Overview,
    notes: Sequence[str] = (),
    audit: Sequence[Finding] = (),
    excluded: Mapping[int, str] | None = None,
    cell: str | None = None,
    measured: Measures | None = None,
    firing: Firing | None = None,
    causes: Sequence[str] = (),
) -> str:
    """The page for a recording before any inference.

    `names` and `activity` cover every cell of the input, excluded ones too. `cell` is shown first.
    `causes` are the reasons why the wiring cannot be resolved.
    """
    excluded = excluded or {}
    shown = None if cell is None else list(names).index(cell)
    return render(
        "exploration.html",
        name=name or "Recording",
        subject=f"{words.analysed(activity, rate)}.",
        data={
            "activity": payload.activity_data(activity, names, rate, excluded, shown),
            "firing": firing_words.firing_data(firing, activity),
        },
        firing=firing,
        causes=causes,
        methods=summary.recording_methods(activity, rate, audit, excluded, firing),
        measured=measured,
        limits=summary.recording_limits(activity, audit, excluded),
        **_recording_facts(names, activity, notes, audit, excluded),
    )


def render(template: str, **values: Any) -> str:
    """Fill a template that extends base.html, which needs `name`, `subject` and the scripts' `data`."""
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("calwire.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.globals.update(version=__version__, words=words, measures=measures, firing_words=firing_words)
    return templates


def _recording_facts(
    names: Sequence[str],
    activity: Overview,
    notes: Sequence[str],
    audit: Sequence[Finding],
    excluded: Mapping[int, str],
) -> dict[str, Any]:
    """What recording.html shows."""
    told = {finding.text for finding in audit}
    names_by_reason: dict[str, list[str]] = {}
    for cell, reason in sorted(excluded.items()):
        names_by_reason.setdefault(reason, []).append(names[cell])
    return {
        "names": names,
        "activity": activity,
        "notes": [note for note in notes if note not in told],
        "audit": sorted(audit, key=lambda finding: STATUS_ORDER.index(finding.status)),
        "excluded": names_by_reason,
    }
