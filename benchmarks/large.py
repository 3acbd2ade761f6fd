"""`calwire infer` on 10,000 cells, and on ten hours from a mapped file: time, peak memory and accuracy.

    python benchmarks/large.py DIR wide learned gte partial
    python benchmarks/large.py DIR long learned gte

The simulated recordings are kept in DIR: 2 GB for wide, 8 GB for long. Memory is that of the process less
the file's pages, which the system can drop; reading it needs Linux.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import calwire
from calwire.core.links import LinkChoice

# Cells, frame rate, and the lengths in seconds.
SIZES = {"wide": (10_000, 30, [1800]), "long": (1000, 50, [3600, 36_000])}


def prepare(folder: Path, cells: int, rate: float, lengths: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    recording, wiring = calwire.simulate(cells, max(lengths), seed=1, rate=rate)
    for seconds in lengths:
        np.save(folder / f"{seconds}.npy", recording.traces[: round(seconds * rate)])
    np.savetxt(folder / "positions.csv", recording.positions, delimiter=",")
    np.save(folder / "wiring.npy", wiring)


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak GB."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [sys.executable, "-m", "calwire", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        if found := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = max(peak, int(found[1]))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - start, peak * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("methods", nargs="*")
    arguments = parser.parse_args()
    folder, (cells, rate, lengths) = arguments.folder / arguments.size, SIZES[arguments.size]
    if not (folder / "wiring.npy").exists():
        prepare(folder, cells, rate, lengths)
    wiring = np.load(folder / "wiring.npy")
    print("| Recording | Method | Seconds | GB | AUROC / average precision | Called, false, found |")
    print("|---" * 6 + "|")
    for method in arguments.methods:
        for length in lengths:
            output = folder / f"{method}-{length}"
            reading = (folder / f"{length}.npy", "--rate", rate, "--positions", folder / "positions.csv")
            seconds, memory = run("infer", *reading, "-m", method, "-o", output, "--overwrite")
            result = calwire.load_result(output)
            accuracy, true = calwire.evaluate(result, wiring), wiring[result.pairs(LinkChoice())] > 0
            called = f"{len(true)}, {1 - true.mean():.0%}, {true.sum() / accuracy.true_links:.0%}"
            size = f"{cells} cells, {length / 3600:g} h at {rate} Hz"
            areas = f"{accuracy.auroc:.3f} / {accuracy.average_precision:.3f}"
            row = (
                size,
                f"`{method}`",
                f"{seconds:.0f}",
                f"{memory:.1f}",
                areas,
                called * result.has_error_rate,
            )
            print("|", " | ".join(row), "|", flush=True)
            del result


if __name__ == "__main__":
    main()
