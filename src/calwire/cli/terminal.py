"""Printing, progress bars and the exit on bad input."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand

from calwire.errors import InputError
from calwire.progress import shown_on

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

BAD_INPUT = 2


class Command(TyperCommand):
    """A command that answers bad input with one message and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            complain(error)
        except MemoryError:
            complain("There is not enough memory. Use fewer cells, fewer frames or a shorter history.")
        raise typer.Exit(BAD_INPUT)


def say(*lines: str) -> None:
    typer.echo("\n".join(lines))


def complain(problem: object) -> None:
    typer.echo(f"Error: {problem}", err=True)


def say_where(what: str, path: Path, fresh: bool = True) -> None:
    if not fresh:
        say("Skipped: the folder already holds this input with these settings.")
    say(f"{what}: {path.absolute()}")


def show_table(table: pl.DataFrame, title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    drawn = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table:
        heading = column.name.replace("_", " ").replace("auroc", "AUROC")
        drawn.add_column(heading, justify="right" if column.dtype.is_numeric() else "left")
    for row in table.iter_rows():
        drawn.add_row(*(f"{value:.3f}" if isinstance(value, float) else value for value in row))
    Console(markup=False).print(drawn)


@contextmanager
def working(label: str) -> Iterator[None]:
    """On a terminal, show that work is going on, with a bar for each long step in it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    display = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    display.add_task(label, total=None)
    with shown_on(display):
        yield
