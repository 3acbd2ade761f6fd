"""The command for the same cells recorded twice: changes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from calwire.cli import options as shared
from calwire.cli.groups import Reading
from calwire.cli.terminal import say_outcome, working
from calwire.errors import InputError


def _each(what: str) -> Any:
    text = f"{what} Give it once for both recordings, or twice."
    return Option(metavar="FILE", help=text, rich_help_panel=shared.READING)


def changes(
    *,
    before: Annotated[Path, Argument(metavar="BEFORE", help="The first file or folder of traces.")],
    after: Annotated[Path, Argument(metavar="AFTER", help="The same cells, recorded again.")],
    output: shared.Folder,
    overwrite: shared.Overwrite = False,
    fdr: Annotated[float, Option(metavar="SHARE", help="Expected share of false links in the list.")] = 0.1,
    matches: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="CellReg's file, or a table of names under before and after; by default equal names match.",
        ),
    ] = None,
    sessions: Annotated[
        tuple[int, int] | None, Option(metavar="N N", help="Which two of CellReg's sessions, counted from 1.")
    ] = None,
    reading: Reading,
    positions: Annotated[list[Path] | None, _each("A table of x, y for each cell.")] = None,
    stimuli: Annotated[list[Path] | None, _each("A table of onset, duration and trial_type.")] = None,
    behaviour: Annotated[list[Path] | None, _each("A table of time, and variables such as speed.")] = None,
    clean: shared.Clean = True,
) -> None:
    """Test whether the wiring of the same cells changed, and list the links gained and lost."""
    from calwire.workflows.changes import changes_to_folder

    sources = [reading.source(before), reading.source(after)]
    for name, files in (("positions", positions), ("stimuli", stimuli), ("behaviour", behaviour)):
        if not files:
            continue
        if len(files) > 2:
            raise InputError(f"Give --{name} once for both recordings, or once for each.")
        for side in (0, -1):
            table: dict[str, Any] = {name: files[side].absolute()}
            sources[side] = replace(sources[side], **table)
    with working("Comparing"):
        outcome = changes_to_folder(
            sources, output, fdr=fdr, matches=matches, sessions=sessions, clean=clean, overwrite=overwrite
        )
    say_outcome(outcome)
