"""The default method on every reference case, beside `partial` and the best published recipe."""

from __future__ import annotations

import argparse
import csv

import numpy as np
from reference import Reference

import calwire

COLUMNS = (
    "Case",
    "Peer",
    "`partial`",
    "`learned`",
    "Direction",
    "Expected / true links",
    "Called",
    "False",
    "Found",
)


def best_peers(reference: Reference) -> dict[str, str]:
    """For each case, the best AUROC and the best average precision of any recipe in peers.tsv."""
    with (reference.folder / "peers.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {
        case: " / ".join(
            max(row[measure] for row in rows if row["case"] == case)
            for measure in ("auroc", "average_precision")
        )
        for case in {row["case"] for row in rows}
    }


def measure(recording: calwire.Recording, wiring: np.ndarray, with_partial: bool) -> list[str]:
    result, links = calwire.infer(recording), wiring > 0
    accuracy = ["", "", ""]
    if links.any():
        learned = calwire.evaluate(result, wiring)
        accuracy[1:] = f"{learned.auroc:.4f} / {learned.average_precision:.3f}", f"{learned.direction:.3f}"
        if with_partial:
            partial = calwire.evaluate(calwire.infer(recording, "partial"), wiring)
            accuracy[0] = f"{partial.auroc:.3f} / {partial.average_precision:.3f}"
    if result.probability is None:
        return [*accuracy, "declined", "0", "", ""]
    called = result.links(fdr=0.1)
    correct = links[tuple(called[end].cast(int).to_numpy() - 1 for end in ("source", "target"))]
    false = f"{np.sum(~correct)} ({1 - correct.mean():.1%})" if len(called) else ""
    found = f"{correct.sum() / links.sum():.0%}" if links.any() else ""
    return [*accuracy, f"{np.nansum(result.probability):.0f} / {links.sum()}", str(len(called)), false, found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    parser.add_argument("cases", nargs="*", help="all of them by default")
    parser.add_argument("--no-positions", action="store_true")
    parser.add_argument("--no-partial", action="store_true")
    arguments = parser.parse_args()
    reference = Reference(arguments.reference, arguments.cache)
    peers = best_peers(reference)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for case in arguments.cases or reference.rates:
        recording, wiring = reference.load(case)
        if arguments.no_positions:
            recording = calwire.Recording(recording.traces, recording.rate)
        figures = measure(recording, wiring, not arguments.no_partial)
        print("|", " | ".join([case, peers.get(case, ""), *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
