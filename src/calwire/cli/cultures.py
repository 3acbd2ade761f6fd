"""The commands that simulate a culture: simulate and demo."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import calwire
from calwire.cli import options as shared
from calwire.cli.terminal import say, say_where, working

Seconds = Annotated[float, Option(help="Length of the recording.")]


def simulate(
    output: shared.Folder,
    name: Annotated[str, Option(help="The X of fluorescence_X.txt.")] = "simulated",
    cells: Annotated[int | None, Option(help="Number of cells: 100, or as many as --wiring has.")] = None,
    seconds: Seconds = 3600,
    rate: Annotated[float, Option(metavar="HZ", help="Frame rate.")] = 50,
    clustering: Annotated[float, Option(help="Clustering coefficient of the random wiring.")] = 0.3,
    burst_rate: Annotated[float, Option(help="Bursts a second.")] = 0.1,
    wiring: Annotated[Path | None, Option(metavar="FILE", help="Use this wiring, not a random one.")] = None,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate a culture, and write its traces, positions and wiring as the challenge's files."""
    from calwire.io.formats import challenge
    from calwire.io.writing import refuse_existing
    from calwire.report import words

    refuse_existing(challenge.paths(output, name), overwrite)
    network = shared.given(cells=cells) if wiring is None else {"wiring": calwire.load_wiring(wiring, cells)}
    with working("Simulating"):
        recording, truth = calwire.simulate(
            seconds=seconds, seed=seed, clustering=clustering, burst_rate=burst_rate, rate=rate, **network
        )
        paths = challenge.write(recording, truth, output, name, overwrite)
    size = words.extent(recording.cells, recording.frames, recording.rate)
    say(f"Simulated {size}, with {(truth > 0).sum():,} links.")
    for what, path in zip(("Traces", "Positions", "Wiring"), paths, strict=True):
        say_where(what, path)


def demo(
    output: shared.Folder = Path("calwire-demo"),
    cells: Annotated[int, Option(help="Number of cells.")] = 100,
    seconds: Seconds = 3600,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate a culture, infer its wiring, print the accuracy and write the report."""
    from calwire.cli.jobs import result_lines
    from calwire.core.links import LinkChoice
    from calwire.workflows.folders import REPORT, infer_to_folder

    choice = LinkChoice()
    with working("Simulating a culture"):
        recording, wiring = calwire.simulate(cells=cells, seconds=seconds, seed=seed)
    with working("Inferring its wiring"):
        result, accuracy, fresh = infer_to_folder(
            recording, output, name="demo", choice=choice, wiring=wiring, overwrite=overwrite
        )
    say(*result_lines(result, choice, accuracy))
    say_where("Report", output / REPORT, fresh)
