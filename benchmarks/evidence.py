"""How near `calwire.evidence` comes to planted transmissions, and how often its interval holds them."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import planted
from calwire.inference.evidence import Estimated

WEAKEST, STRONGEST = 0.05, 0.3


def trial(family: str, cells: int, seed: int, real: Path | None) -> np.ndarray:
    """For each pair: its planted transmission, the reverse pair's, the estimate and its interval."""
    rng = np.random.default_rng(seed)
    culture = planted.culture(family, cells, rng, real)
    weights = planted.wiring(cells, rng) * WEAKEST * (STRONGEST / WEAKEST) ** rng.random((cells, cells))
    pairs = np.nonzero(~np.eye(cells, dtype=bool))
    found = Estimated(culture.record(culture.days[0], weights, rng)).correlograms(*pairs)
    return np.column_stack([weights[pairs], weights.T[pairs], found.transmission, found.interval])


def summary(rows: np.ndarray) -> str:
    truth, reverse, estimate, low, high = rows[np.isfinite(rows[:, 2])].T
    link, covered = truth > 0, (low <= truth) & (truth <= high)
    ratio = estimate[link] / truth[link]
    return (
        f"{link.sum()} links: median error {np.median(np.abs(ratio - 1)):.0%}, median ratio "
        f"{np.median(ratio):.2f}, covered {covered[link].mean():.0%}, above 0 {np.mean(low[link] > 0):.0%}; "
        f"above 0 in {np.mean(low[~link & (reverse == 0)] > 0):.0%} of unlinked pairs and "
        f"{np.mean(low[~link & (reverse > 0)] > 0):.0%} of reversed links"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    planted.add_arguments(parser, cultures=24)
    arguments = parser.parse_args()
    rows = defaultdict(list)
    for seed, family in planted.chosen(arguments):
        rows[family].append(trial(family, arguments.cells, seed, arguments.real))
        rows["all"].append(rows[family][-1])
    for family, found in sorted(rows.items()):
        print(f"{family}: {summary(np.vstack(found))}")


if __name__ == "__main__":
    main()
