"""The commands that need known wiring: evaluate, benchmark and train."""

from __future__ import annotations

import json
from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import calwire
from calwire._runtime.progress import track
from calwire.cli import options as shared
from calwire.cli.terminal import say, say_where, show_table, working
from calwire.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from calwire.core.recording import Recording


def evaluate(
    folder: Annotated[Path, Argument(metavar="RESULT", help="A folder that calwire infer wrote.")],
    network: Annotated[Path, Argument(metavar="NETWORK", help="The true wiring, such as network_X.txt.")],
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Print a result's accuracy against known wiring."""
    from calwire.io.stored import naming
    from calwire.report import words

    result = calwire.load_result(folder)
    wiring = calwire.load_wiring(network, result.cells, result.names)
    with naming(network):
        accuracy = calwire.evaluate(result, wiring)
    if as_json:
        say(json.dumps({name: None if isnan(value) else value for name, value in accuracy.figures.items()}))
    else:
        say(words.accuracy(accuracy))


def benchmark(
    inputs: shared.Inputs,
    output: shared.Folder,
    method: Annotated[
        list[str] | None, Option("--method", "-m", help="Only this method; may be repeated.")
    ] = None,
    steps: Annotated[bool, Option(help="Measure what each preprocessing step adds; the slow part.")] = True,
    overwrite: shared.Overwrite = False,
    rate: shared.Rate = None,
    cells_in_rows: shared.CellsInRows = None,
    truths: shared.Truths = None,
) -> None:
    """Compare every method on recordings with known wiring."""
    import polars as pl

    from calwire.inference.request import find_method
    from calwire.io.source import distinct_names
    from calwire.io.writing import new_folder
    from calwire.methods import METHODS
    from calwire.workflows.benchmark import Benchmark, mean_by_method, mean_by_step

    measured = Benchmark([find_method(name) for name in dict.fromkeys(method or METHODS)], steps)
    rates_taken: list[str] = []
    examples = _examples(inputs, _wiring_files(inputs, truths), rate, cells_in_rows, rates_taken)
    names = distinct_names(inputs)
    request = {"benchmark": names, "methods": [each.name for each in measured.methods]}
    with working("Benchmarking"), new_folder(output, {"request": request}, overwrite) as draft:
        for name, (recording, wiring) in zip(names, examples, strict=True):
            measured.add(name, recording, wiring)
        measured.write(draft)
    say(*rates_taken)
    scope = names[0] if len(names) == 1 else f"mean over {len(names)} recordings"
    show_table(mean_by_method(pl.DataFrame(measured.rows)), f"Methods: {scope}")
    if measured.step_rows:
        show_table(mean_by_step(pl.DataFrame(measured.step_rows)), "AUROC as each step is added")
    for reason in measured.skipped:
        say(reason)
    say_where("Tables and figures", output)


def train(
    inputs: shared.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The JSON file to write.")],
    method: Annotated[
        str, Option("--method", "-m", help="The method to fit: linear, svm or mlp.")
    ] = "linear",
    overwrite: shared.Overwrite = False,
    rate: shared.Rate = None,
    cells_in_rows: shared.CellsInRows = None,
    truths: shared.Truths = None,
    detector: shared.Detector = None,
    threshold: shared.Threshold = None,
    burst_level: shared.BurstLevel = None,
    same_bin: shared.SameBin = None,
    unmix: shared.Unmix = None,
) -> None:
    """Fit a method that combines the classical scores, on recordings with known wiring."""
    import numpy as np

    from calwire.inference.pipeline import usable_part
    from calwire.io.writing import new_files
    from calwire.methods import METHODS
    from calwire.report.words import listing

    trainable = {name: each.combiner for name, each in METHODS.items() if each.combiner}
    if method not in trainable:
        raise InputError(f"The method {method!r} cannot be trained. Choose from: {', '.join(trainable)}.")
    options = shared.given(
        detector=detector, threshold=threshold, burst_level=burst_level, same_bin=same_bin, unmix=unmix
    )
    rates_taken: list[str] = []
    examples = _examples(inputs, _wiring_files(inputs, truths), rate, cells_in_rows, rates_taken)

    def prepared(recording: Recording, wiring: np.ndarray) -> tuple[Recording, np.ndarray]:
        usable = usable_part(recording)
        return usable.recording, wiring[np.ix_(usable.kept, usable.kept)]

    with working("Training"), new_files([output], overwrite) as (draft,):
        trained = trainable[method].fit((prepared(*example) for example in examples), **options)
        draft.write_text(trained.to_json(), "utf-8")
    say(*rates_taken)
    if coefficients := trained.model.details().get("coefficients"):
        say(f"Coefficients: {listing(coefficients)}.")
    if options:
        say(f"The model remembers: {listing(options)}.")
    say_where("Model", output)
    say(f"Use it with: calwire infer INPUT -o DIR --method {method} --model {output}")


def _wiring_files(inputs: list[Path], truths: list[Path] | None) -> list[Path]:
    from calwire.io.formats.challenge import WIRING, file_beside

    if truths:
        if len(truths) != len(inputs):
            raise InputError(f"Give --truth once for each of the {len(inputs)} inputs, in their order.")
        return truths
    found = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path}: There is no such file. Check the path.")
        if (beside := file_beside(path, WIRING)) is None:
            raise InputError(
                f"{path}: Its wiring is needed. Put network_X.txt beside fluorescence_X, or give --truth."
            )
        found.append(beside)
    return found


def _examples(
    inputs: list[Path],
    truths: list[Path],
    rate: float | None,
    cells_in_rows: bool | None,
    rates_taken: list[str],
) -> Iterator[tuple[Recording, np.ndarray]]:
    """Each recording with its wiring, read only when its turn comes. Notes each rate in `rates_taken`."""
    from calwire.inference.request import check_size
    from calwire.io.stored import naming

    for path, truth in track(list(zip(inputs, truths, strict=True)), "Recordings"):
        recording = calwire.load(path, rate=rate, cells_in_rows=cells_in_rows)
        with naming(path):
            check_size(recording.cells, recording.frames)
        rates_taken.append(f"{path.name}: {recording.notes[0]}")
        yield recording, calwire.load_wiring(truth, recording.cells, recording.names)
