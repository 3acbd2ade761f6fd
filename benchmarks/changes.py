"""How often `calwire.changes` is right about planted links, in two recordings of the same cells."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import planted
from calwire.core.changes import GAINED, Changes
from calwire.inference.changes import compare_measured, measure

TRANSMISSION, REWIRED_SHARE, FDR = 0.15, 0.4, 0.1


def trial(family: str, cells: int, seed: int, real: Path | None) -> tuple[dict, np.ndarray]:
    """One culture measured four times, and its rewiring: 1 for a gained link and -1 for a lost one."""
    rng = np.random.default_rng(seed)
    culture, wiring = planted.culture(family, cells, rng, real), planted.wiring(cells, rng)
    rewired = wiring.copy()
    sources = rng.choice(cells, round(REWIRED_SHARE * cells), replace=False)
    rewired[sources] = planted.wiring(cells, rng)[sources]
    first, second = culture.days
    # Halving one day's firing doubles the other's in comparison, and leaves real bursts where they are.
    other_rate = planted.doubled(second) if rng.random() < 0.5 else planted.thinned(second, rng)
    days = {
        "before": (first, wiring),
        "same wiring": (second, wiring),
        "same wiring, twice or half the firing": (other_rate, wiring),
        "rewired": (second, rewired),
    }
    measured = {
        row: measure(culture.record(spikes, TRANSMISSION * links, rng), np.arange(cells))
        for row, (spikes, links) in days.items()
    }
    return measured, rewired.astype(int) - wiring


def score(found: Changes, truth: np.ndarray) -> list[float]:
    """The p-value; the links listed, right and changed; and the pairs listed and right."""
    right = [
        truth[int(source), int(target)] == (1 if change == GAINED else -1)
        for source, target, change, *_ in found.links.iter_rows()
    ]
    either_way = [
        (1 if change == GAINED else -1) in (truth[int(source), int(target)], truth[int(target), int(source)])
        for source, target, change, *_ in found.links.vstack(found.undirected).iter_rows()
    ]
    return [found.p_value, len(right), sum(right), np.count_nonzero(truth), len(either_way), sum(either_way)]


def summary(scores: list[list[float]]) -> str:
    p_value, listed, right, changed, pairs, right_pairs = np.array(scores).T
    text = f"{len(scores)} pairs, {np.isnan(p_value).sum()} unresolved; "
    if not changed.any():
        return text + (
            f"p < 0.05 in {np.sum(p_value < 0.05)}, a link listed in {np.count_nonzero(listed)}, "
            f"any pair in {np.count_nonzero(pairs)}"
        )
    return text + (
        f"p < 0.01 in {np.sum(p_value < 0.01)}; of {changed.sum():.0f} changed links {right.sum():.0f} found "
        f"in a list of {listed.sum():.0f}; without direction {right_pairs.sum():.0f} in {pairs.sum():.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    planted.add_arguments(parser, cultures=40)
    arguments = parser.parse_args()
    names = [str(cell) for cell in range(arguments.cells)]
    scores = defaultdict(list)
    for seed, family in planted.chosen(arguments):
        measured, truth = trial(family, arguments.cells, seed, arguments.real)
        before = measured.pop("before")
        for row, after in measured.items():
            found = score(compare_measured(before, after, FDR, (names, names)), truth * (row == "rewired"))
            scores[row, family].append(found)
            scores[row, "all"].append(found)
    for (row, family), found in sorted(scores.items()):
        print(f"{row}, {family}: {summary(found)}")


if __name__ == "__main__":
    main()
