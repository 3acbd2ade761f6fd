"""The work of `infer` on one input: from a small job to a folder and a few lines, here or on a worker."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calwire.analysis.evaluation import Evaluation
from calwire.core.findings import Finding
from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.io.source import Source
from calwire.io.stored import naming
from calwire.io.wiring import load_wiring
from calwire.report import measures, words
from calwire.workflows.folders import infer_to_folder


@dataclass(frozen=True)
class Job:
    """Every path is absolute, as a worker has a working directory of its own."""

    source: Source
    folder: Path
    name: str
    method: str | None
    options: dict[str, Any]
    choice: LinkChoice
    truth: Path | None
    overwrite: bool

    @property
    def files(self) -> list[Path]:
        return [*self.source.files, *filter(None, (self.truth, self.options.get("model")))]


@dataclass(frozen=True)
class Outcome:
    """What to print of a result, and False if its folder held it already."""

    lines: list[str]
    fresh: bool


def run(job: Job) -> Outcome:
    recording = job.source.load()
    wiring = None if job.truth is None else load_wiring(job.truth, recording.cells, recording.names)
    with naming(job.source.path):
        result, accuracy, fresh = infer_to_folder(
            recording,
            job.folder,
            name=job.name,
            method=job.method,
            options=job.options,
            choice=job.choice,
            wiring=wiring,
            overwrite=job.overwrite,
        )
    return Outcome(result_lines(result, job.choice, accuracy), fresh)


def result_lines(result: Result, choice: LinkChoice, accuracy: Evaluation | None) -> list[str]:
    lines = [words.subject(result), *result.notes, *audit_lines(result.audit)]
    lines.append(f"Settings: {words.listing(result.settings)}.")
    if coefficients := result.details.get("coefficients"):
        lines.append(f"Coefficients: {words.listing(coefficients)}.")
    for title, rows in (
        ("Activity", measures.activity_rows(result.activity_measures)),
        ("Wiring", measures.wiring_rows(result.wiring_measures)),
        ("Trust", measures.trust_rows(result, choice)),
    ):
        if rows:
            width = max(len(label) for label, _ in rows)
            lines += [f"{title}:", *(f"  {label:{width}}  {value}" for label, value in rows)]
    if accuracy:
        lines.append(words.accuracy(accuracy))
    return [f"{result.name}: {words.verdict(result, choice)}", *(f"  {line}" for line in lines)]


def audit_lines(findings: list[Finding]) -> list[str]:
    lines = [f"Audit, {finding.check}: {finding.text}" for finding in findings if finding.found]
    return lines or ["Audit: no fault found."] * bool(findings)
