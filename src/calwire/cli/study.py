"""The command for a study of many recordings: compare."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from calwire.cli import options as shared
from calwire.cli.terminal import BAD_INPUT, complain, say, say_where, show_table, working

if TYPE_CHECKING:
    from calwire.study.outcome import Contrast


def compare(
    study: Annotated[
        Path,
        Argument(metavar="STUDY.csv", help="A table of path, condition and unit, and optionally block."),
    ],
    output: shared.Folder,
    overwrite: shared.Overwrite = False,
    reference: Annotated[
        str | None,
        Option(metavar="CONDITION", help="The control; by default one named like it, or else the first."),
    ] = None,
    activity_only: Annotated[bool, Option("--activity-only", help="Skip the wiring.")] = False,
    rate: shared.Rate = None,
    series: shared.Series = None,
    cells_in_rows: shared.CellsInRows = None,
    start: shared.Start = None,
    stop: shared.Stop = None,
    exclude: shared.Exclude = None,
    clean: shared.Clean = True,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """Test whether activity or wiring differs between groups of recordings."""
    from calwire.report.comparison import cautions
    from calwire.report.words import counted
    from calwire.study.table import read_study
    from calwire.workflows.comparison import compare_to_folder
    from calwire.workflows.folders import REPORT

    periods = tuple(shared.periods(exclude))
    entries = read_study(
        study, rate=rate, series=series, cells_in_rows=cells_in_rows, start=start, stop=stop, exclude=periods
    )
    options = {"reference": reference, "activity_only": activity_only, "clean": clean, "seed": seed}
    with working("Comparing"):
        comparison = compare_to_folder(
            entries, output, name=study.stem, overwrite=overwrite, scheduler=scheduler, **options
        )
    if comparison is None:
        say_where("Report", output / REPORT, fresh=False)
        return
    for contrast in comparison.contrasts:
        _show(contrast)
    for line in cautions(comparison):
        say(line)
    say_where("Report", output / REPORT)
    if comparison.left_out:
        complain(f"The comparison lacks {counted(len(comparison.left_out), 'recording')}, as listed above.")
        raise typer.Exit(BAD_INPUT)


def _show(contrast: Contrast) -> None:
    import polars as pl

    from calwire.report import comparison as told

    say(contrast.design, *(f"Goes with the condition: {text}." for text in contrast.differences), "")
    for family in told.FAMILIES:
        headline, reasons = told.verdict(contrast, family)
        if headline:
            say(f"{headline} {reasons}")
        rows = [
            (each.measure.replace("_", " "), told.change(each), told.p_value(each.p_corrected), each.verdict)
            for each in contrast.having(family)
            if contrast.points[each.measure]
        ]
        if rows:
            headings = ["measure", "difference (95% interval)", "p", "verdict"]
            show_table(pl.DataFrame(rows, headings, orient="row"), "")
