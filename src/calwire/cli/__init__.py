"""The command line: it parses, calls and prints.

Commands import the library inside their bodies, so that `--help` loads nothing heavy.
"""

from __future__ import annotations

import atexit
import gc
from typing import Annotated

import typer

from calwire import __version__
from calwire.cli import accuracy, changes, cultures, inference, study, terminal
from calwire.cli.groups import with_groups

app = typer.Typer(
    cls=terminal.Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

for command in (
    cultures.demo,
    inference.infer,
    inference.explore,
    study.compare,
    changes.changes,
    accuracy.evaluate,
    accuracy.benchmark,
    accuracy.train,
    cultures.simulate,
    inference.export,
):
    app.command(cls=terminal.Command)(with_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        terminal.say(f"calwire {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From calcium-imaging traces to a directed map of which neuron drives which."""


def main() -> None:
    # Searching the libraries for garbage, as they load and at exit, takes a quarter of a short run.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    terminal.exit_on_signals()
    app(prog_name="calwire")
