"""Refit the weights that the `linear` method ships with, on simulated cultures.

python training/linear.py
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from calwire.methods import linear
from calwire.signals import Activity
from calwire.simulation import simulate

CLUSTERINGS = (0.15, 0.3, 0.45, 0.6)
BURST_RATES = (0.05, 0.1, 0.2)


def cultures(seed: int, seconds: float) -> Iterator[tuple[Activity, np.ndarray]]:
    """A culture of 100 cells for each clustering and burst rate."""
    rng = np.random.default_rng(seed)
    for clustering, burst_rate in product(CLUSTERINGS, BURST_RATES):
        recording, wiring = simulate(
            cells=100,
            seconds=seconds,
            seed=int(rng.integers(2**31)),
            clustering=clustering,
            burst_rate=burst_rate,
        )
        yield Activity(recording), wiring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=3600, help="the length of each recording")
    parser.add_argument("--out", type=Path, default=linear.SHIPPED_MODEL)
    arguments = parser.parse_args()
    text = linear.fit(cultures(arguments.seed, arguments.seconds)).to_json()
    arguments.out.write_text(text, encoding="utf-8")
    print(text, end="")


if __name__ == "__main__":
    main()
