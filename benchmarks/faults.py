"""What each fault of a recording costs, once the audit has dealt with it."""

from __future__ import annotations

import argparse
from collections.abc import Callable

import numpy as np
from reference import Reference

import calwire
from calwire.core.recording import Recording

Fault = Callable[[Recording, np.random.Generator], Recording]
COPIES = 5


def _with_cells(recording: Recording, traces: np.ndarray, positions: np.ndarray) -> Recording:
    return Recording(
        np.hstack([recording.traces, traces]), recording.rate, np.vstack([recording.positions, positions])
    )


def _noise(recording: Recording) -> np.ndarray:
    return np.median(np.abs(np.diff(recording.traces[:5000], axis=0)), axis=0) / 0.954


def dead_cells(recording: Recording, rng: np.random.Generator) -> Recording:
    """A tenth more cells: half of them zero, half of them noise."""
    count = recording.cells // 10
    traces = (
        rng.normal(size=(recording.frames, count)) * np.median(_noise(recording)) * (np.arange(count) % 2)
    )
    return _with_cells(recording, traces, rng.uniform(size=(count, 2)))


def lost_frames(run: int) -> Fault:
    def lose(recording: Recording, rng: np.random.Generator) -> Recording:
        traces = recording.traces.copy()
        starts = rng.choice(recording.frames - run, recording.frames // 50 // run, replace=False)
        traces[np.add.outer(starts, np.arange(run))] = np.nan
        return recording.replace(traces=traces)

    return lose


def copied_cells(noise: float) -> Fault:
    """The first cells again, dimmer, with more noise, and a fifth of a cell's spacing away."""

    def copy(recording: Recording, rng: np.random.Generator) -> Recording:
        extra = noise * _noise(recording)[:COPIES] * rng.normal(size=(recording.frames, COPIES))
        positions = recording.positions[:COPIES] + 0.1 / np.sqrt(recording.cells)
        return _with_cells(recording, 0.8 * (recording.traces[:, :COPIES] + extra), positions)

    return copy


def motion(mean: float, spread: float) -> Fault:
    """One frame in 1000 shifted, by this mean and spread over cells, in standard deviations of a trace."""

    def move(recording: Recording, rng: np.random.Generator) -> Recording:
        traces, count = recording.traces.copy(), recording.frames // 1000
        shifts = rng.normal(mean, spread, (count, recording.cells)) * traces.std(axis=0)
        traces[rng.choice(recording.frames, count, replace=False)] += shifts
        return recording.replace(traces=traces)

    return move


def step(mean: float, spread: float, gain: float = 1) -> Fault:
    def join(recording: Recording, rng: np.random.Generator) -> Recording:
        traces = recording.traces.copy()
        half = traces[recording.frames // 2 :]
        half[:] = gain * half + rng.normal(mean, spread, recording.cells) * traces.std(axis=0)
        return recording.replace(traces=traces)

    return join


FAULTS: dict[str, Fault] = {
    "none": lambda recording, rng: recording,
    "10% dead cells": dead_cells,
    "2% NaN frames": lost_frames(1),
    "2% NaN frames, in runs of 10": lost_frames(10),
    "five copied cells": copied_cells(0.2),
    "five copies with doubled noise": copied_cells(1.7),
    "motion, up": motion(3, 1),
    "motion, down": motion(-2, 0.5),
    "motion, both ways": motion(0, 2),
    "a step up halfway": step(3, 1),
    "a step both ways, with 30% less gain": step(0, 2, 0.7),
    "inverted": lambda recording, rng: recording.replace(traces=-recording.traces),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    parser.add_argument("--method")
    parser.add_argument("cases", nargs="*", default=["small-3", "spatial"])
    arguments = parser.parse_args()
    reference = Reference(arguments.reference, arguments.cache)
    print(
        "| Case | Fault | AUROC | Cost | Copies linked to their cell | The audit found |\n" + "|---" * 6 + "|"
    )
    for case in arguments.cases:
        recording, wiring = reference.load(case)
        own, aurocs = slice(recording.cells), []
        for name, fault in FAULTS.items():
            result = calwire.infer(fault(recording, np.random.default_rng(0)), arguments.method)
            aurocs.append(calwire.evaluate(result.scores[own, own], wiring).auroc)
            ends = result.links().select("source", "target").cast(int).to_numpy()
            linked = np.sum(np.ptp(ends, axis=1) == recording.cells) if "cop" in name else ""
            found = ", ".join(finding.check for finding in result.audit if finding.found)
            print(
                f"| {case} | {name} | {aurocs[-1]:.4f} | {aurocs[0] - aurocs[-1]:.4f} | {linked} | {found} |"
            )


if __name__ == "__main__":
    main()
