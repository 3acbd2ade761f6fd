"""The work of `infer` on each input: from a small job to a folder and a few lines, here or on a worker."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calwire.core.links import LinkChoice
from calwire.errors import GuessWarning
from calwire.inference.request import Request
from calwire.io.source import Source, distinct_names
from calwire.io.stored import naming
from calwire.io.writing import protect_inputs, safe_name
from calwire.methods import DEFAULT_METHOD, METHODS
from calwire.report import words
from calwire.report.lines import result_lines
from calwire.workflows.accuracy import WiringFile
from calwire.workflows.folders import REPORT, infer_to_folder


@dataclass(frozen=True)
class Job:
    """Every path is absolute, as a worker has a working directory of its own."""

    source: Source
    folder: Path
    name: str
    request: Request
    choice: LinkChoice
    truth: WiringFile | None
    overwrite: bool
    verbose: bool

    @property
    def files(self) -> list[Path]:
        """Every file that the job reads."""
        truth = None if self.truth is None else self.truth.path
        return [*self.source.files, *filter(None, (truth, self.request.model))]


@dataclass(frozen=True)
class Outcome:
    """What to print of a run, where its report is, and False if its folder held all that already."""

    lines: list[str]
    report: Path
    fresh: bool


def names_of(paths: Sequence[Path]) -> list[str]:
    """A different name for each input, fit for a folder and for a page."""
    return [safe_name(name) for name in distinct_names(paths)]


def jobs_for(sources: Sequence[Source], output: Path, **settings: Any) -> list[Job]:
    """One input goes to `output`, and several to a folder each in it. `settings` are the rest of a Job."""
    names = names_of([source.path for source in sources])
    jobs = [
        Job(source, (output / name if len(sources) > 1 else output).absolute(), name, **settings)
        for source, name in zip(sources, names, strict=True)
    ]
    protect_inputs([job.folder for job in jobs], {path for job in jobs for path in job.files})
    return jobs


def run(job: Job) -> Outcome:
    """Read, infer and write."""
    recording = job.source.load()
    notes: list[str] = []
    wiring = None if job.truth is None else job.truth.load(recording.cells, recording.names, notes)
    # The audit's lines say what it guessed.
    with naming(job.source.path), warnings.catch_warnings(action="ignore", category=GuessWarning):
        result, accuracy, fresh = infer_to_folder(
            recording,
            job.folder,
            name=job.name,
            request=job.request,
            choice=job.choice,
            wiring=wiring,
            overwrite=job.overwrite,
            source=job.source,
        )
    lines = [*result_lines(result, job.choice, accuracy, job.verbose), *(f"  {note}" for note in notes)]
    return Outcome(lines, job.folder / REPORT, fresh)


def method_lines() -> list[str]:
    """A line for each method, with its own options and their defaults."""
    return [
        f"{name:14}{method.summary}"
        + " (the default)" * (name == DEFAULT_METHOD)
        + (f" [{words.listing(method.options)}]" if method.options else "")
        for name, method in METHODS.items()
    ]
