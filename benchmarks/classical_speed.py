"""Time from traces in memory to scores, against pyinform's loop over all pairs, as a Markdown table.

OPENBLAS_NUM_THREADS=1 python benchmarks/classical_speed.py
"""

from __future__ import annotations

import argparse
from itertools import islice, permutations
from time import perf_counter

import numpy as np
import pyinform
from classical_accuracy import CLASSICAL, print_header
from reference import Reference

import calwire
from calwire.signals import Activity

PYINFORM_CELLS = 21
PYINFORM_PAIRS = 400
REPEATS = 3


def calwire_seconds(recording: calwire.Recording, method: str) -> float:
    """The best of a few runs, which leaves out Numba's compilation. Nothing is cached between them."""
    times = []
    for _ in range(REPEATS):
        fresh = calwire.Recording(recording.traces, recording.rate)
        start = perf_counter()
        calwire.infer(fresh, method, clean=False)
        times.append(perf_counter() - start)
    return min(times)


def pyinform_seconds(recording: calwire.Recording) -> float:
    """All pairs, extrapolated. It is handed its spikes ready made, in its own type."""
    spikes = Activity(recording.select(np.arange(PYINFORM_CELLS))).spike_array()
    series = np.ascontiguousarray(spikes.T, np.int32)
    start = perf_counter()
    for source, target in islice(permutations(series, 2), PYINFORM_PAIRS):
        pyinform.transfer_entropy(source, target, k=2)
    return (perf_counter() - start) / PYINFORM_PAIRS * recording.cells * (recording.cells - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--case", default="normal-1")
    Reference.add_arguments(parser)
    arguments = parser.parse_args()
    recording, _ = Reference(arguments.reference, arguments.cache).load(arguments.case)

    seconds = {method: calwire_seconds(recording, method) for method in CLASSICAL}
    baseline = seconds["pyinform, extrapolated"] = pyinform_seconds(recording)
    print_header(arguments.case, "seconds", "against `gte`")
    for name, time in seconds.items():
        print(f"| {name} | {time:.2f} | {time / seconds['gte']:.1f} |")
    print(f"\ngte is {baseline / seconds['gte']:.0f} times as fast as pyinform.")


if __name__ == "__main__":
    main()
