"""The commands that simulate a culture: simulate and demo."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from calwire.cli import options as shared
from calwire.cli.groups import Verbose, WiringAnswers
from calwire.cli.terminal import say, say_outcome, say_where, working

Seconds = Annotated[float, Option(help="Length of the recording.")]


def simulate(
    *,
    output: shared.Folder,
    name: Annotated[str, Option(help="The X of fluorescence_X.txt.")] = "simulated",
    cells: Annotated[int | None, Option(help="Number of cells: 100, or as many as --wiring has.")] = None,
    seconds: Seconds = 3600,
    rate: Annotated[float, Option(metavar="HZ", help="Frame rate.")] = 50,
    clustering: Annotated[float, Option(help="Clustering coefficient of the random wiring.")] = 0.3,
    burst_rate: Annotated[float, Option(help="Bursts a second.")] = 0.1,
    wiring: Annotated[Path | None, Option(metavar="FILE", help="Use this wiring, not a random one.")] = None,
    answers: WiringAnswers,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate a culture, and write its traces, positions and wiring as the challenge's files."""
    from calwire.workflows.cultures import simulate_to_files

    culture = shared.given(
        cells=cells, seconds=seconds, seed=seed, clustering=clustering, burst_rate=burst_rate, rate=rate
    )
    with working("Simulating"):
        lines, paths = simulate_to_files(
            output, name, answers.file(wiring) if wiring else None, overwrite, **culture
        )
    say(*lines)
    for what, path in zip(("Traces", "Positions", "Wiring"), paths, strict=True):
        say_where(what, path)


def demo(
    output: shared.Folder = Path("calwire-demo"),
    cells: Annotated[int, Option(help="Number of cells.")] = 100,
    seconds: Seconds = 3600,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
    verbose: Verbose = False,
) -> None:
    """Simulate a culture, infer its wiring, print the accuracy and write the report."""
    from calwire.workflows.cultures import demo_to_folder

    with working("Simulating a culture and inferring its wiring"):
        outcome = demo_to_folder(output, overwrite, verbose, cells=cells, seconds=seconds, seed=seed)
    say_outcome(outcome)
