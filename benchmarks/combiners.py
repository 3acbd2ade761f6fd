"""Accuracy of linear, svm and mlp beside the best single score, on networks that they were not fitted on.

python -m benchmarks.combiners WORK_FOLDER
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import calwire
from benchmarks.reference import SMALL_CASES, Reference
from calwire.core.recording import Recording
from calwire.inference.pipeline import usable_part
from calwire.methods.combiners import LINEAR, MLP, SVM
from calwire.methods.combiners.combiner import score_pairs
from calwire.methods.combiners.features import standard_scores
from calwire.methods.combiners.model import Model
from calwire.signals import Activity
from training.combiners import CULTURES, varied_cultures
from training.learned.store import Store

COMBINERS = (LINEAR, SVM, MLP)
HELD_OUT = 48
CASES = ("normal-1", "spatial", "cortex", "well", "normal-2", "spatial-slow", "well-slow")


def scored(recording: Recording, wiring: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    usable = usable_part(recording)
    return standard_scores(Activity(usable.recording)), wiring[np.ix_(usable.kept, usable.kept)]


def show(label: str, models: list[Model], examples: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
    """A row of mean AUROC / average precision. The best single score is picked for each of the two."""
    figures = []
    for scores, wiring in examples:
        matrices = [*(score_pairs(model, scores) for model in models), *scores]
        accuracies = [calwire.evaluate(matrix, wiring) for matrix in matrices]
        figures.append([(each.auroc, each.average_precision) for each in accuracies])
    means = np.mean(figures, axis=0)
    columns = [means[len(models) :].max(axis=0), *means[: len(models)]]
    print(f"| {label} |", *(f"{auroc:.3f} / {precision:.3f} |" for auroc, precision in columns), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the simulations; the training's folder will do")
    parser.add_argument("--cases", nargs="*", default=CASES, help="the reference cases besides small-1..6")
    Reference.add_arguments(parser)
    arguments = parser.parse_args()
    reference = Reference(arguments.reference, arguments.cache)
    held_out = list(varied_cultures(Store(arguments.folder, seed=0), CULTURES, CULTURES + HELD_OUT))

    print("| | best single score |", *(f"`{each.name}` |" for each in COMBINERS))
    shipped = [each.load().model for each in COMBINERS]
    show(f"{len(held_out)} held-out cultures", shipped, held_out)
    show("small-1..6", shipped, (scored(*reference.load(name)) for name in SMALL_CASES))
    for name in arguments.cases:
        show(name, shipped, [scored(*reference.load(name))])
    own = [scored(*calwire.simulate(cells=100, seconds=900, seed=seed)) for seed in range(7)]
    show("your own training", [each.fit_scores(own[:3]) for each in COMBINERS], own[3:])


if __name__ == "__main__":
    main()
