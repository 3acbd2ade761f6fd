"""The commands for a user's own recordings: infer, explore and export."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import calwire
from calwire.cli import options as shared
from calwire.cli.options import LINKS, METHOD
from calwire.cli.terminal import BAD_INPUT, complain, say, say_where, working

if TYPE_CHECKING:
    from calwire.cli.jobs import Job


def _list_methods(asked: bool) -> None:
    if not asked:
        return
    from calwire.methods import DEFAULT_METHOD, METHODS
    from calwire.report.words import listing

    for name, method in METHODS.items():
        default = " (the default)" * (name == DEFAULT_METHOD)
        defaults = f" [{listing(method.options)}]" if method.options else ""
        say(f"{name:14}{method.summary}{default}{defaults}")
    raise typer.Exit


def infer(
    inputs: shared.Inputs,
    output: shared.Folder,
    overwrite: shared.Overwrite = False,
    scheduler: shared.Scheduler = None,
    rate: shared.Rate = None,
    positions: shared.Positions = None,
    series: shared.Series = None,
    cells_in_rows: shared.CellsInRows = None,
    start: shared.Start = None,
    stop: shared.Stop = None,
    exclude: shared.Exclude = None,
    clean: shared.Clean = True,
    truth: Annotated[
        Path | None,
        Option(metavar="FILE", help="Known wiring, to report the accuracy.", rich_help_panel=shared.READING),
    ] = None,
    method: Annotated[
        str | None, Option("--method", "-m", help="A name from --list-methods.", rich_help_panel=METHOD)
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
    order: Annotated[int | None, Option(help="Frames of history.", rich_help_panel=METHOD)] = None,
    max_lag: Annotated[int | None, Option(help="Longest lag, in frames.", rich_help_panel=METHOD)] = None,
    model: Annotated[Path | None, Option(help="A file from calwire train.", rich_help_panel=METHOD)] = None,
    option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Any option of the method.", rich_help_panel=METHOD),
    ] = None,
    seed: shared.Seed = 0,
    detector: shared.Detector = None,
    threshold: shared.Threshold = None,
    burst_level: shared.BurstLevel = None,
    same_bin: shared.SameBin = None,
    unmix: shared.Unmix = None,
    fdr: Annotated[
        float | None,
        Option(help="Expected share of false links; needs probabilities.", rich_help_panel=LINKS),
    ] = None,
    top: Annotated[int | None, Option(help="Number of links to list.", rich_help_panel=LINKS)] = None,
    density: Annotated[
        float | None, Option(help="Share of all pairs to list.", rich_help_panel=LINKS)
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
    from calwire.cli.jobs import Job
    from calwire.core.links import LinkChoice
    from calwire.inference.request import find_method, split_options
    from calwire.io.source import Source, distinct_names

    choice = LinkChoice(fdr, top, density)
    options = shared.given(order=order, max_lag=max_lag, model=model) | shared.assignments(option or [])
    options |= shared.given(
        detector=detector, threshold=threshold, burst_level=burst_level, same_bin=same_bin, unmix=unmix
    )
    # A slip in the options should not wait for a long read.
    split_options(find_method(method), options)
    options |= {"clean": clean, "seed": seed, "intervals": intervals, "reliability": reliability}
    if isinstance(named := options.get("model"), str | Path):
        options["model"] = Path(named).absolute()
    periods = tuple(shared.periods(exclude))
    positions, truth = (path and path.absolute() for path in (positions, truth))
    jobs = [
        Job(
            Source(path.absolute(), rate, positions, series, cells_in_rows, start, stop, periods),
            (output / name if len(inputs) > 1 else output).absolute(),
            name,
            method,
            options,
            choice,
            truth,
            overwrite,
        )
        for path, name in zip(inputs, distinct_names(inputs), strict=True)
    ]
    _run_all(jobs, scheduler)


def _run_all(jobs: list[Job], scheduler: str | None) -> None:
    from calwire.cli.jobs import run
    from calwire.workflows.batch import Failure
    from calwire.workflows.cluster import mapper_for
    from calwire.workflows.folders import REPORT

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
                say(*outcome.lines)
                say_where("Report", job.folder / REPORT, outcome.fresh)
                skipped += not outcome.fresh
    if len(jobs) > 1:
        written = len(jobs) - skipped - len(failed)
        say(f"{len(jobs)} recordings: {written} written, {skipped} already done, {len(failed)} failed.")
        for path in failed:
            say(f"Failed: {path}")
    if failed:
        raise typer.Exit(BAD_INPUT)


def explore(
    path: Annotated[Path, Argument(metavar="INPUT", help="A file or folder of traces.")],
    output: shared.Folder,
    cell: Annotated[str | None, Option(help="Name of the cell to draw; by default a typical one.")] = None,
    overwrite: shared.Overwrite = False,
    rate: shared.Rate = None,
    positions: shared.Positions = None,
    series: shared.Series = None,
    cells_in_rows: shared.CellsInRows = None,
    start: shared.Start = None,
    stop: shared.Stop = None,
    exclude: shared.Exclude = None,
    clean: shared.Clean = True,
    detector: shared.Detector = None,
    threshold: shared.Threshold = None,
    burst_level: shared.BurstLevel = None,
    unmix: shared.Unmix = None,
) -> None:
    """Audit a recording and draw its traces and bursts, before any inference."""
    from calwire.cli.jobs import audit_lines
    from calwire.io.source import distinct_names
    from calwire.io.stored import naming
    from calwire.report import words
    from calwire.workflows.exploration import explore_to_folder
    from calwire.workflows.folders import REPORT

    options = shared.given(detector=detector, threshold=threshold, burst_level=burst_level, unmix=unmix)
    with working(f"Exploring {path.name}"):
        periods = shared.periods(exclude)
        recording = calwire.load(
            path, rate=rate, positions=positions, series=series, cells_in_rows=cells_in_rows
        )
        with naming(path):
            activity, findings, fresh = explore_to_folder(
                recording.during(start, stop, periods),
                output,
                name=distinct_names([path])[0],
                cell=cell,
                clean=clean,
                options=options,
                overwrite=overwrite,
            )
        usable = activity.recording
        spike_rate = activity.spikes.nnz / usable.cells / usable.seconds
        quiet_share = activity.quiet.mean()
    say(
        f"{words.extent(recording.cells, recording.frames, recording.rate)}.",
        *usable.notes,
        *audit_lines(findings),
        f"{spike_rate:.2g} spikes a second per cell; {quiet_share:.0%} of frames outside bursts and gaps.",
        f"Settings: {words.listing(activity.settings)}.",
    )
    say_where("Report, with the figures beside it", output / REPORT, fresh)


def export(
    folders: Annotated[list[Path], Argument(metavar="RESULT", help="Folders that calwire infer wrote.")],
    format_name: Annotated[str, Option("--format", "-f", help="kaggle, mat or csv.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write, or the folder for several.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write results as a Kaggle submission, MATLAB files or CSV matrices."""
    from calwire.io.export import export as write
    from calwire.io.source import distinct_names

    results = [calwire.load_result(folder) for folder in folders]
    folders = [folder.resolve() for folder in folders]
    names = [result.name or folder.name for result, folder in zip(results, folders, strict=True)]
    if len(set(names)) < len(names):
        names = distinct_names(folders)
    with working("Exporting"):
        paths = write(dict(zip(names, results, strict=True)), format_name, output, overwrite)
    for path in paths:
        say_where("Wrote", path)
