"""The simulator's speed, and how closely published methods score on it to the challenge's own data."""

from __future__ import annotations

import argparse
import time

import numpy as np
from reference import Reference

import calwire
from calwire.simulation import Camera, Network, film, run
from calwire.simulation.culture import WARM_UP_SECONDS
from calwire.simulation.dynamics import WEIGHT_PER_PICOAMPERE
from calwire.simulation.tuning import burst_rate, tune_to_burst_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    arguments = parser.parse_args()
    reference, wiring = Reference(arguments.reference, arguments.cache).load("normal-1")
    modules = np.loadtxt(arguments.reference / "wiring" / "modules_normal-1.txt", dtype=int)
    rng = np.random.default_rng(0)

    started = time.perf_counter()
    network = Network((wiring > 0) * 7 * WEIGHT_PER_PICOAMPERE)
    network = tune_to_burst_rate(network, 0.1, modules - modules.min(), rng)
    tuned = time.perf_counter()
    spikes = run(network, 3600, rng)
    ran = time.perf_counter()
    recording = calwire.Recording(film(spikes, reference.positions, Camera(), rng, WARM_UP_SECONDS), 50)
    filmed = time.perf_counter()
    print(f"tuning {tuned - started:.1f} s, spikes {ran - tuned:.1f} s, camera {filmed - ran:.1f} s")
    print(f"{burst_rate(spikes):.3f} bursts a second, {len(spikes.cell) / 3.6e6:.2f} Hz a cell")

    for method, options in (
        ("xcorr", {"detector": "none", "burst_level": None, "max_lag": 0}),
        ("gte", {"threshold": 0.12, "burst_level": 0.25}),
    ):
        accuracy = calwire.evaluate(calwire.infer(recording, method, **options), wiring)
        print(f"{method} {options}: AUROC {accuracy.auroc:.3f}")


if __name__ == "__main__":
    main()
