"""Printing, progress bars and the exit on bad input or a signal."""

from __future__ import annotations

import io
import os
import shutil
import signal
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand, TyperGroup

from calwire._runtime.progress import shown_on
from calwire.errors import InputError
from calwire.io import drafts
from calwire.workflows.batch import OUT_OF_MEMORY

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

    from calwire.workflows.jobs import Outcome

BAD_INPUT = 2
WIDEST_LINE = 110


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """A flag takes no value, but Typer's help would show it with one."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Group(TyperGroup):
    """The program itself, above its commands."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class Command(TyperCommand):
    """A command that answers bad input with one message and no traceback."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        # A name may hold characters that the terminal's encoding lacks.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            complain(error)
        except MemoryError:
            complain(OUT_OF_MEMORY)
        raise typer.Exit(BAD_INPUT)


def exit_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _exit_at_once)


def _exit_at_once(number: int, frame: object) -> None:
    """An exception would wait for running threads, and Numba's compiler swallows some.

    A Dask scheduler cancels the tasks of a client whose connection closes.
    """
    try:
        drafts.abandon()
        show_cursor = b"\x1b[?25h\n" * os.isatty(2)
        with suppress(OSError):
            os.write(
                2, show_cursor + b"Stopped. Finished results are kept; run the command again to go on.\n"
            )
    finally:
        os._exit(128 + number)


# The streams are named, as a progress display puts its own in their place to keep lines above its bars.
def say(*lines: str) -> None:
    typer.echo("\n".join(map(_wrapped, lines) if sys.stdout.isatty() else lines), sys.stdout)


def _wrapped(line: str) -> str:
    """A line broken between words to fit the terminal, its later parts indented."""
    indent = " " * (len(line) - len(line.lstrip()) + 2)
    width = min(shutil.get_terminal_size().columns, WIDEST_LINE)
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def complain(problem: object) -> None:
    typer.echo(f"Error: {problem}", sys.stderr)


def say_where(what: str, path: Path, fresh: bool = True) -> None:
    if not fresh:
        say("Skipped: the folder already holds this input with these settings.")
    typer.echo(f"{what}: {path.absolute()}", sys.stdout)  # unbroken, so that it can be copied


def say_outcome(outcome: Outcome) -> None:
    say(*outcome.lines)
    say_where("Report", outcome.report, outcome.fresh)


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
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, soft_wrap=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    display = Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty())
    display.add_task(label, total=None)
    with shown_on(display):
        yield
