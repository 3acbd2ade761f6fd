"""The command for a study of many recordings: compare."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from calwire.cli import options as shared
from calwire.cli.groups import Reading
from calwire.cli.terminal import BAD_INPUT, complain, say, say_where, show_table, working


def compare(
    study: Annotated[
        Path,
        Argument(
            metavar="STUDY.csv",
            help="A table of path, condition and unit, and optionally block, start and stop.",
        ),
    ],
    output: shared.Folder,
    overwrite: shared.Overwrite = False,
    reference: Annotated[
        str | None,
        Option(metavar="CONDITION", help="The control; by default one named like it, or else the first."),
    ] = None,
    contrast: Annotated[
        list[str] | None,
        Option(metavar="'A vs B'", help="Test only this planned comparison; may be repeated."),
    ] = None,
    trend: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Test for a rise or fall with this column of doses or days."),
    ] = None,
    activity_only: Annotated[bool, Option("--activity-only", help="Skip the wiring.")] = False,
    *,
    reading: Reading,
    clean: shared.Clean = True,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """Test whether activity or wiring differs between groups of recordings."""
    from calwire.workflows.comparison import compare_to_folder, printed
    from calwire.workflows.folders import REPORT

    with working("Comparing"):
        comparison = compare_to_folder(
            study,
            output,
            reading=reading.arguments(),
            reference=reference,
            contrasts=contrast or (),
            trend=trend,
            overwrite=overwrite,
            scheduler=scheduler,
            activity_only=activity_only,
            clean=clean,
            seed=seed,
        )
    if comparison is None:
        say_where("Report", output / REPORT, fresh=False)
        return
    for part in printed(comparison):
        if isinstance(part, str):
            say(part)
        else:
            show_table(part, "")
    say_where("Report", output / REPORT)
    if comparison.left_out:
        complain(
            f"The comparison lacks {len(comparison.left_out)} of the table's recordings, as listed above."
        )
        raise typer.Exit(BAD_INPUT)
