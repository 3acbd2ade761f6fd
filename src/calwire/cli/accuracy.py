"""The commands that need known wiring: evaluate, benchmark and train."""

from __future__ import annotations

import json
from math import isnan
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from calwire.cli import options as shared
from calwire.cli.groups import Kind, Shape, SharedSteps, WiringAnswers
from calwire.cli.terminal import say, say_where, show_table, working


def evaluate(
    *,
    folder: Annotated[Path, Argument(metavar="RESULT", help="A folder that calwire infer wrote.")],
    network: Annotated[Path, Argument(metavar="NETWORK", help="The true wiring, such as network_X.txt.")],
    kind: Kind = "excitatory",
    answers: WiringAnswers,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Print a result's accuracy against known wiring."""
    from calwire.workflows.accuracy import evaluate_folder

    figures, lines = evaluate_folder(folder, answers.file(network), kind)
    if as_json:
        print(json.dumps({name: None if isnan(value) else value for name, value in figures.items()}))
    else:
        say(*lines)


def benchmark(
    *,
    inputs: shared.Inputs,
    output: shared.Folder,
    method: Annotated[
        list[str] | None, Option("--method", "-m", metavar="NAME", help="Only this method; may be repeated.")
    ] = None,
    steps: Annotated[bool, Option(help="Measure what each preprocessing step adds; the slow part.")] = True,
    overwrite: shared.Overwrite = False,
    shape: Shape,
    truths: shared.Truths = None,
    answers: WiringAnswers,
) -> None:
    """Compare every method on recordings with known wiring."""
    from calwire.workflows.accuracy import Examples
    from calwire.workflows.benchmark import benchmark_to_folder

    examples = Examples([shape.source(path) for path in inputs], truths, **answers.arguments())
    with working("Benchmarking"):
        tables, skipped = benchmark_to_folder(examples, output, method, steps, overwrite)
    say(*examples.notes)
    for title, table in tables.items():
        show_table(table, title)
    for reason in skipped:
        say(reason)
    say_where("Tables and figures", output)


def train(
    *,
    inputs: shared.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The JSON file to write.")],
    method: Annotated[
        str, Option("--method", "-m", metavar="NAME", help="The method to fit: linear, svm or mlp.")
    ] = "linear",
    overwrite: shared.Overwrite = False,
    shape: Shape,
    truths: shared.Truths = None,
    answers: WiringAnswers,
    steps: SharedSteps,
) -> None:
    """Fit a method that combines the classical scores, on recordings with known wiring."""
    from calwire.workflows.accuracy import Examples, train_to_file

    examples = Examples([shape.source(path) for path in inputs], truths, **answers.arguments())
    with working("Training"):
        lines = train_to_file(examples, output, method, steps.given(), overwrite)
    say(*lines)
    say_where("Model", output)
    say(f"Use it with: calwire infer INPUT -o DIR --method {method} --model {output}")
