"""A result as the few lines that a command prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from calwire.core.findings import Finding
from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.report import measures, summary, words
from calwire.report.firing import firing_lines

if TYPE_CHECKING:
    from calwire.analysis.evaluation import Evaluation

LIMITS_SHOWN = 2  # the report and --verbose have the rest


def result_lines(result: Result, choice: LinkChoice, accuracy: Evaluation | None, verbose: bool) -> list[str]:
    """The verdict, what limits it and what was assumed; with `verbose`, the settings and measures too."""
    # The audit's findings have lines of their own.
    limits = summary.limits(replace(result, audit=[], excluded={}), result.chosen(choice))
    lines = [
        *cause_lines(words.causes(result)),
        words.inhibition(result, choice),
        words.accuracy(accuracy) if accuracy else "",
        words.shared_drive(result),
        *(limits if verbose else limits[:LIMITS_SHOWN]),
        *firing_lines(result.firing, result.cells),
        words.subject(result),
        *input_lines(result.notes, result.audit),
        *(_detail_lines(result, choice) if verbose else ()),
    ]
    declined = "The wiring cannot be resolved. No links are called."
    verdict = declined if result.unresolved else words.verdict(result, choice)
    return [f"{result.name}: {verdict}", *(f"  {line}" for line in lines if line)]


def cause_lines(causes: Sequence[str]) -> list[str]:
    """The reasons why the wiring cannot be resolved, as a list."""
    return [f"- {cause}" for cause in causes]


def input_lines(notes: Sequence[str], audit: Sequence[Finding]) -> list[str]:
    """What was taken from the file, and each fault that the audit found."""
    faults = [f"Audit, {finding.check}: {finding.text}" for finding in audit if finding.found]
    return [" ".join(notes)] * bool(notes) + (faults or ["Audit: no fault found."] * bool(audit))


def _detail_lines(result: Result, choice: LinkChoice) -> list[str]:
    lines = [f"Settings: {words.listing(result.settings)}."]
    if coefficients := result.details.get("coefficients"):
        lines.append(f"Coefficients: {words.listing(coefficients)}.")
    for title, rows in (
        ("Activity", measures.activity_rows(result.activity_measures)),
        ("Wiring", measures.wiring_rows(result)),
        ("Trust", measures.trust_rows(result, choice)),
    ):
        if rows:
            width = max(len(label) for label, _ in rows)
            lines += [f"{title}:", *(f"  {label:{width}}  {value}" for label, value in rows)]
    return lines
