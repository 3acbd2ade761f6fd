"""The wiring measures and expected recall against the truth, and the foreseen gains against the real ones."""

from __future__ import annotations

import argparse

import numpy as np
from reference import SMALL_CASES, Reference

import calwire
from calwire.analysis.wiring import measure_wiring
from calwire.core.links import LinkChoice
from calwire.core.result import Result

MEASURES = ("links", "clustering", "reciprocity", "modularity", "efficiency")


def recall(result: Result, wiring: np.ndarray) -> float:
    return np.sum(wiring[result.pairs(LinkChoice())] > 0) / np.sum(wiring > 0)


def figure(value: float | None) -> str:
    return "withheld" if value is None else f"{value:.{0 if value > 9 else 2}f}"


def measures(reference: Reference) -> None:
    print(f"| Estimated / true | {' | '.join(MEASURES)} | recall |\n" + "|---" * (len(MEASURES) + 2) + "|")
    clustering = {}
    for case in (*SMALL_CASES, "normal-1", "short", "spatial", "well", "cortex"):
        recording, wiring = reference.load(case)
        result, true = calwire.infer(recording), measure_wiring(1.0 * (wiring > 0)).whole
        pairs = [(result.wiring_measures.whole[name], true[name]) for name in MEASURES]
        pairs.append((result.trust()["expected_recall"], recall(result, wiring)))
        texts = [" / ".join(map(figure, pair)) for pair in pairs]
        print(f"| {case} | {' | '.join(texts)} |", flush=True)
        clustering[case] = pairs[1]
    print(f"Clustering: r = {np.corrcoef(np.array([clustering[c] for c in SMALL_CASES]).T)[0, 1]:.3f}")


def gains(reference: Reference) -> None:
    print("| Recall: now, foreseen, real | from half the length | from half the rate |\n|---|---|---|")
    for case in ("small-2", "small-4", "small-6", "spatial", "well"):
        recording, wiring = reference.load(case)
        real, texts = recall(calwire.infer(recording), wiring), []
        for part, gain in ((recording.cut(0, recording.frames // 2), "long"), (recording.binned(2), "fast")):
            trust = calwire.infer(part, reliability=True).trust()
            figures = (trust["recall_now"], trust[f"recall_if_twice_as_{gain}"], real)
            texts.append(", ".join("none" if each is None else figure(each) for each in figures))
        print(f"| {case} | {' | '.join(texts)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    parser.add_argument("--no-forecasts", action="store_true")
    arguments = parser.parse_args()
    for table in (measures,) if arguments.no_forecasts else (measures, gains):
        table(Reference(arguments.reference, arguments.cache))


if __name__ == "__main__":
    main()
