"""The work on one recording: a pure function from a small job to a small summary."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field

import numpy as np

from calwire.analysis.activity import measure_activity
from calwire.analysis.wiring import expected_clustering, expected_reciprocity, supported
from calwire.inference.digest import digest
from calwire.inference.pipeline import infer, usable_part
from calwire.io.source import Source
from calwire.study.matching import Matching, matched


@dataclass(frozen=True)
class Job:
    """Asks for a recording's activity, or else its wiring, after a matching."""

    source: Source
    clean: bool = True
    seed: int = 0
    matching: Matching = field(default_factory=Matching)
    wiring: bool = False


@dataclass(frozen=True)
class Summary:
    """The figures that a job asked for, or the problem that left it without them."""

    values: dict[str, float | None] = field(default_factory=dict)
    problem: str | None = None


def fingerprint(source: Source) -> str:
    return digest(source.load())


def summarise(job: Job) -> Summary:
    recording = usable_part(job.source.load(), job.clean).recording
    # Seeded by the traces, so that neither a file's name nor its place in the table changes the result.
    rng = np.random.default_rng([job.seed, zlib.crc32(recording.traces[:100].tobytes())])
    # Silent cells have no links to find, and would make a quieter culture seem a sparser one.
    recording, signal = matched(recording, job.matching, rng, active_only=job.wiring)
    extent: dict[str, float | None] = {
        "rate": recording.rate,
        "seconds": float(recording.valid.sum() / recording.rate),
        "cells": recording.cells,
        "active_cells": recording.cells if job.wiring else int(signal.active.sum()),
        "noise": signal.relative_noise,
    }
    if not job.wiring:
        return Summary(measure_activity(recording).whole | extent)
    result = infer(recording, clean=job.clean)
    if result.probability is None:
        return Summary(problem=result.unresolved)
    usable = np.delete(np.arange(result.cells), list(result.excluded))
    probability = result.probability[np.ix_(usable, usable)]
    links_per_cell = float(supported(probability).sum()) / len(usable)
    wiring = {
        "density": links_per_cell / (len(usable) - 1),
        "links_per_cell": links_per_cell,
        "clustering": expected_clustering(probability),
        "reciprocity": expected_reciprocity(probability),
    }
    return Summary(extent | wiring)
