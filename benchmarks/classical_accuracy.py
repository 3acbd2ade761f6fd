"""AUROC of the classical methods on the reference cases, as Markdown tables.

python benchmarks/classical_accuracy.py [small] [cases] [granger]
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

import numpy as np
from reference import SMALL_CASES, Reference

from calwire.analysis.evaluation import evaluate
from calwire.core.recording import Recording
from calwire.methods import METHODS
from calwire.signals import Activity

CLASSICAL = ("gte", "linear", "xcorr", "granger", "gain-gini", "gain-entropy", "mi", "random")
Case = tuple[Recording, np.ndarray]


def aurocs(case: Case, methods: Iterable[str], **options: Any) -> list[float]:
    recording, wiring = case
    activity = Activity(recording, **options)
    return [evaluate(METHODS[name].run(activity).scores, wiring).auroc for name in methods]


def print_header(*titles: str) -> None:
    print("", "| " + " | ".join(titles) + " |", "|---" * len(titles) + "|", sep="\n")


def print_row(title: str, values: Iterable[float], digits: int = 3) -> None:
    print(f"| {title} | " + " | ".join(f"{value:.{digits}f}" for value in values) + " |", flush=True)


def small(reference: Reference) -> None:
    """The mean over the small cases, with each step switched off in turn and with rescaled traces."""
    cases = [reference.load(name) for name in SMALL_CASES]
    print_header("Mean over small-1..6", *CLASSICAL)
    defaults = np.array([aurocs(case, CLASSICAL) for case in cases])
    print_row("defaults", defaults.mean(axis=0))
    variants: dict[str, dict[str, Any]] = {
        "no same bin": {"same_bin": False},
        "no burst mask": {"burst_level": None},
        "no spike detection": {"detector": "none"},
        "raw traces, no mask": {"detector": "none", "burst_level": None},
    }
    for title, options in variants.items():
        print_row(title, np.mean([aurocs(case, CLASSICAL, **options) for case in cases], axis=0))
    rescaled = [(Recording(each.traces * 1000 + 500, each.rate), wiring) for each, wiring in cases]
    change = np.abs([aurocs(case, CLASSICAL) for case in rescaled] - defaults).max(axis=0)
    print_row("traces x 1000 + 500: largest change", change, digits=4)


def cases(reference: Reference) -> None:
    """Every case that has links, with default options."""
    print_header("Case", "quiet share", *CLASSICAL[:-1])
    for name in reference.rates:
        recording, wiring = case = reference.load(name)
        if (wiring > 0).any():
            print_row(name, [Activity(recording).quiet.mean(), *aurocs(case, CLASSICAL[:-1])])


def granger(reference: Reference) -> None:
    """What Granger causality gains from each of the three steps."""
    cases = [reference.load(name) for name in SMALL_CASES]
    print_header("`granger`, mean over small-1..6", "past only", "with the same bin")
    for signal, detector in (("raw traces", "none"), ("spikes", "difference")):
        for frames, level in (("all frames", None), ("quiet frames", "auto")):
            options = {"detector": detector, "burst_level": level}
            print_row(
                f"{signal}, {frames}",
                [
                    np.mean([aurocs(case, ["granger"], same_bin=same_bin, **options) for case in cases])
                    for same_bin in (False, True)
                ],
            )


def main() -> None:
    tables = {table.__name__: table for table in (small, cases, granger)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help="all by default")
    Reference.add_arguments(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - tables.keys():
        parser.error(f"there is no table {unknown.pop()!r}; choose from {', '.join(tables)}")
    for name in arguments.tables or tables:
        tables[name](Reference(arguments.reference, arguments.cache))


if __name__ == "__main__":
    main()
