"""The commands for a user's own recordings: infer, explore and export."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from calwire.cli import options as shared
from calwire.cli.groups import (
    Counting,
    Detection,
    Kind,
    ReadingWithTables,
    SharedSteps,
    Verbose,
    WiringAnswers,
)
from calwire.cli.options import LINKS, METHOD
from calwire.cli.terminal import BAD_INPUT, complain, say, say_outcome, say_where, working

if TYPE_CHECKING:
    from calwire.workflows.jobs import Job


def _list_methods(asked: bool) -> None:
    if asked:
        from calwire.workflows.jobs import method_lines

        say(*method_lines())
        raise typer.Exit


def infer(
    *,
    inputs: shared.Inputs,
    output: shared.Folder,
    overwrite: shared.Overwrite = False,
    verbose: Verbose = False,
    scheduler: shared.Scheduler = None,
    reading: ReadingWithTables,
    clean: shared.Clean = True,
    truth: Annotated[
        Path | None,
        Option(metavar="FILE", help="Known wiring, to report the accuracy.", rich_help_panel=shared.READING),
    ] = None,
    answers: WiringAnswers,
    method: Annotated[
        str | None,
        Option("--method", "-m", metavar="NAME", help="A name from --list-methods.", rich_help_panel=METHOD),
    ] = None,
    list_methods: Annotated[
        bool,
        Option(
            "--list-methods",
            callback=_list_methods,
            is_eager=True,
            help="Print the methods and their options.",
            rich_help_panel=METHOD,
        ),
    ] = False,
    order: Annotated[
        int | None, Option(metavar="N", help="Frames of history.", rich_help_panel=METHOD)
    ] = None,
    max_lag: Annotated[
        int | None, Option(metavar="N", help="Longest lag, in frames.", rich_help_panel=METHOD)
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A file from calwire train.", rich_help_panel=METHOD)
    ] = None,
    option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Any option of the method.", rich_help_panel=METHOD),
    ] = None,
    seed: shared.Seed = 0,
    counting: Counting,
    steps: SharedSteps,
    fdr: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Expected share of false links; needs probabilities.", rich_help_panel=LINKS
        ),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="Number of links to list.", rich_help_panel=LINKS)
    ] = None,
    density: Annotated[
        float | None, Option(metavar="SHARE", help="Share of all pairs to list.", rich_help_panel=LINKS)
    ] = None,
    intervals: Annotated[
        bool, Option("--intervals", help="Give the wiring measures intervals.", rich_help_panel=LINKS)
    ] = False,
    reliability: Annotated[
        bool,
        Option(
            "--reliability",
            help="Compare the recording's halves, and foresee what a longer or faster one would gain.",
            rich_help_panel=LINKS,
        ),
    ] = False,
) -> None:
    """Score every directed pair of cells, and write the links and a report."""
    from calwire.core.links import LinkChoice
    from calwire.inference.request import Request
    from calwire.workflows.jobs import jobs_for

    options = shared.given(order=order, max_lag=max_lag, model=model) | shared.assignments(option or [])
    if isinstance(named := options.get("model"), str | Path):
        options["model"] = Path(named).absolute()
    jobs = jobs_for(
        [reading.source(path) for path in inputs],
        output,
        request=Request(
            method, clean, seed, intervals, reliability, options | steps.given(), **counting.arguments()
        ),
        choice=LinkChoice(fdr, top, density),
        truth=truth and answers.file(truth),
        overwrite=overwrite,
        verbose=verbose,
    )
    _run_all(jobs, scheduler)


def _run_all(jobs: list[Job], scheduler: str | None) -> None:
    from calwire.workflows.batch import Failure
    from calwire.workflows.cluster import mapper_for
    from calwire.workflows.jobs import run

    failed, skipped = [], 0
    reads = dict.fromkeys(path for job in jobs for path in job.files)
    label = f"Inferring {jobs[0].name}" if len(jobs) == 1 else "Inferring"
    with working(label), mapper_for(scheduler, reads, jobs[0].folder) as mapper:
        for job, outcome in zip(jobs, mapper(run, jobs), strict=True):
            if isinstance(outcome, Failure):
                named = any(outcome.problem.startswith(f"{path}: ") for path in job.files)
                complain(outcome.problem if named else f"{job.source.path}: {outcome.problem}")
                failed.append(str(job.source.path))
            else:
                say_outcome(outcome)
                skipped += not outcome.fresh
    if len(jobs) > 1:
        written = len(jobs) - skipped - len(failed)
        say(f"{len(jobs)} recordings: {written} written, {skipped} already done, {len(failed)} failed.")
        for path in failed:
            say(f"Failed: {path}")
    if failed:
        raise typer.Exit(BAD_INPUT)


def explore(
    *,
    path: Annotated[Path, Argument(metavar="INPUT", help="A file or folder of traces.")],
    output: shared.Folder,
    cell: Annotated[
        str | None, Option(metavar="NAME", help="The cell to draw; by default a typical one.")
    ] = None,
    overwrite: shared.Overwrite = False,
    reading: ReadingWithTables,
    clean: shared.Clean = True,
    counting: Counting,
    detection: Detection,
) -> None:
    """Show a recording's events, bursts and coactivity, and whether it can show wiring."""
    from calwire.workflows.exploration import Look, explore_file

    look = Look(cell, clean, options=detection.given(), **counting.arguments())
    with working("Exploring"):
        outcome = explore_file(reading.source(path), output, look, overwrite)
    say(*outcome.lines)
    say_where("Report, with the figures beside it", outcome.report, outcome.fresh)


def export(
    folders: Annotated[list[Path], Argument(metavar="RESULT", help="Folders that calwire infer wrote.")],
    format_name: Annotated[str, Option("--format", "-f", metavar="NAME", help="kaggle, mat, csv or nwb.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="The file to write, or the folder for several."),
    ] = None,
    kind: Kind = "excitatory",
    overwrite: shared.Overwrite = False,
) -> None:
    """Write results as a Kaggle submission, MATLAB files, CSV matrices or NWB files."""
    from calwire.workflows.exports import export_folders

    with working("Exporting"):
        paths, notes = export_folders(folders, format_name, output, overwrite, kind)
    for note in notes:
        say(note)
    for path in paths:
        say_where("Wrote", path)
