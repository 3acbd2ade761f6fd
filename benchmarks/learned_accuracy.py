"""The default method on every reference case, beside the best published recipe."""

from __future__ import annotations

import argparse
import csv

import numpy as np
from reference import Reference
from scipy.linalg import block_diag

import calwire

COLUMNS = (
    "Case", "Peer", "calwire", "Expected / true links", "Called", "False", "Found",
    "Inhibitory: average precision", "Called", "False",
)  # fmt: skip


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


def called_and_false(result: calwire.Result, wiring: np.ndarray, kind: str) -> tuple[list[str], int]:
    """Two cells of the table, and the number of true links among those called. Unsure pairs are not false."""
    called = result.links(fdr=0.1, kind=kind)
    labels = wiring[tuple(called[end].cast(int).to_numpy() - 1 for end in ("source", "target"))]
    true = labels > 0 if kind == "excitatory" else labels < 0
    false = ~true & np.isfinite(labels)
    return [str(len(called)), f"{false.sum()} ({false.mean():.0%})" if len(called) else ""], true.sum()


def measure(recording: calwire.Recording, wiring: np.ndarray) -> list[str]:
    result, links = calwire.infer(recording), np.sum(wiring > 0)
    if result.probability is None:
        return ["declined", *[""] * (len(COLUMNS) - 3)]
    accuracy = calwire.evaluate(result, wiring) if links else None
    inhibition = calwire.evaluate(result, wiring, kind="inhibitory") if np.any(wiring < 0) else None
    called, found = called_and_false(result, wiring, "excitatory")
    return [
        f"{accuracy.auroc:.3f} / {accuracy.average_precision:.3f}" if accuracy else "",
        f"{np.nansum(result.probability):.0f} / {links}",
        *called,
        f"{found / links:.0%}" if links else "",
        f"{inhibition.average_precision:.2f}" if inhibition else "",
        *called_and_false(result, wiring, "inhibitory")[0],
    ]


def side_by_side(cases: list[tuple[calwire.Recording, np.ndarray]]) -> tuple[calwire.Recording, np.ndarray]:
    """Cases of one frame rate as one large recording, in fields that lie next to each other."""
    recordings, frames = [recording for recording, _ in cases], min(case[0].frames for case in cases)
    positions = np.vstack([each.positions + np.array([field, 0]) for field, each in enumerate(recordings)])
    traces = np.hstack([each.traces[:frames] for each in recordings])
    return calwire.Recording(traces, recordings[0].rate, positions), block_diag(*(case[1] for case in cases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    parser.add_argument("cases", nargs="*", help="all of them by default; A+B sets two side by side")
    parser.add_argument("--no-positions", action="store_true")
    parser.add_argument("--covariates", action="store_true", help="give the stimuli and behaviour")
    arguments = parser.parse_args()
    reference = Reference(arguments.reference, arguments.cache)
    peers = best_peers(reference)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for case in arguments.cases or reference.rates:
        parts = [reference.load(name, arguments.covariates) for name in case.split("+")]
        recording, wiring = side_by_side(parts) if len(parts) > 1 else parts[0]
        del parts
        if arguments.no_positions:
            recording = recording.replace(positions=None)
        print("|", " | ".join([case, peers.get(case, ""), *measure(recording, wiring)]), "|", flush=True)


if __name__ == "__main__":
    main()
