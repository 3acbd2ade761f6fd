"""The work on one recording: a pure function from a small job to a small summary."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from calwire.analysis.activity import measure_activity
from calwire.analysis.coactivity import Coactivity
from calwire.analysis.wiring import expected_clustering, expected_reciprocity
from calwire.core.measures import Measures
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.inference.pipeline import infer, usable_part
from calwire.io.result_folder import load_result
from calwire.io.source import Source
from calwire.signals.audit import Audited
from calwire.signals.events import Events, detect_events
from calwire.study.matching import Matching, matched

EXTENT = ("rate", "seconds", "cells", "active_cells", "noise")
COACTIVITY = {
    "coactive_pairs": "Coactive pairs (share)",
    "assembly_share": "Cells in an assembly (share)",
}
ACTIVITY = (
    "event_rate", "amplitude", "width", "active_share",
    "synchrony", "burst_rate", "burst_duration", "burst_participation", *COACTIVITY,
)  # fmt: skip
WIRING = ("density", "clustering", "reciprocity")

# A cell with fewer events shows no links, and counting it would make a quieter culture seem a sparser one.
FEWEST_EVENTS = 3
# Below this there are too few links to have a pattern, so clustering and reciprocity are undefined.
FEWEST_LINKS_PER_CELL = 0.5
LIKELY = 0.5  # only links that are more likely than not count towards the density

# One window for all recordings, where `coactivity` would choose one for each. It is a frame at 2 Hz.
COINCIDENCE_SECONDS = 0.5
COACTIVITY_FDR = 0.05

# A file of traces, traces in memory, a finished result, or the folder of one.
Input = Source | Recording | Result | Path


@dataclass(frozen=True)
class Job:
    """Asks for a recording's activity after a matching, and with `wiring` for its wiring too."""

    source: Input
    clean: bool = True
    seed: int = 0
    wiring: bool = False
    matching: Matching = field(default_factory=Matching)


@dataclass(frozen=True)
class Summary:
    """The figures that a job asked for, or the problem that left it without them."""

    values: dict[str, float | None] = field(default_factory=dict)
    problem: str | None = None
    wiring_problem: str | None = None
    method: str | None = None  # with its weights and options, since only like can be compared with like


def has_traces(source: Input) -> bool:
    return isinstance(source, Source | Recording)


def traces_of(source: Source | Recording) -> Recording:
    return source.load() if isinstance(source, Source) else source


def summarise(job: Job) -> Summary:
    if isinstance(job.source, Path | Result):
        return _of_result(load_result(job.source) if isinstance(job.source, Path) else job.source)
    recording, wiring_problem = traces_of(job.source), None
    if job.matching != Matching():
        recording = _degraded(usable_part(recording, job.clean).recording, job)
    usable = usable_part(recording, job.clean)
    events = detect_events(usable.recording)
    together = _coactivity(usable, recording.names, events)
    if job.wiring:
        try:
            summary = _of_result(infer(recording, clean=job.clean))
            return replace(summary, values=summary.values | together)
        except InputError as error:  # such as too little memory, which need not cost the activity
            wiring_problem = str(error)
    audited = usable.recording
    values = _activity(measure_activity(audited, events), audited.rate, _seconds(audited), audited.cells)
    return Summary(values | together, wiring_problem=wiring_problem)


def _coactivity(usable: Audited, names: list[str], events: Events) -> dict[str, float | None]:
    """As shares of the active cells, and of their pairs."""
    active = int(np.count_nonzero(events.counts))
    if active < 2 or events.bins.seconds < 10 * COINCIDENCE_SECONDS:
        return {}
    found = Coactivity(usable, names, events, COACTIVITY_FDR, COINCIDENCE_SECONDS)
    return {
        "coactive_pairs": 2 * len(found.pairs) / (active * (active - 1)),
        "assembly_share": len({cell for members in found.assemblies for cell in members}) / active,
    }


def _degraded(recording: Recording, job: Job) -> Recording:
    # Seeded by the traces, so that neither a file's name nor its place in the table changes the result.
    rng = np.random.default_rng([job.seed, zlib.crc32(recording.traces[recording.valid.argmax()].tobytes())])
    active = _active(measure_activity(recording), _seconds(recording)) if job.matching.cells else None
    return matched(recording, job.matching, rng, active)


def _seconds(recording: Recording) -> float:
    return float(recording.valid.sum() / recording.rate)


def _active(activity: Measures, seconds: float) -> np.ndarray:
    return np.flatnonzero(np.round(activity.cells["event_rate"] * seconds) >= FEWEST_EVENTS)


def _activity(activity: Measures, rate: float, seconds: float, cells: int) -> dict[str, float | None]:
    values = {name: activity.whole.get(name) for name in (*ACTIVITY, "noise")}
    # Where no cell is active there is no typical rate, but to leave such cultures out would hide the effect.
    if values["active_share"] == 0:
        values["event_rate"] = 0
    values |= {
        "rate": rate,
        "seconds": seconds,
        "cells": cells,
        "active_cells": len(_active(activity, seconds)),
    }
    return {name: None if value is None else float(value) for name, value in values.items()}


def _of_result(result: Result) -> Summary:
    if result.activity_measures is None:
        raise InputError("This result holds no measures of activity. Give the recording itself.")
    seconds = float(np.sum(~result.activity.gaps) / result.rate)
    values = _activity(result.activity_measures, result.rate, seconds, result.cells - len(result.excluded))
    summary = Summary(
        values, method=str([result.request.get(key) for key in ("method", "weights_digest", "options")])
    )
    active = _active(result.activity_measures, seconds)
    if result.unresolved or result.probability is None:
        no_probabilities = f"The method {result.method} gives no probabilities. Infer with the default one."
        return replace(summary, wiring_problem=result.unresolved or no_probabilities)
    if len(active) < 2:
        return replace(summary, wiring_problem=f"Fewer than two cells show {FEWEST_EVENTS} events.")
    probability = result.probability[np.ix_(active, active)]
    # With little evidence the fainter probabilities rise towards the prior, which could reverse a difference.
    links_per_cell = float(probability[probability >= LIKELY].sum()) / len(active)
    wiring: dict[str, float | None] = {
        "links_per_cell": links_per_cell,
        "density": links_per_cell / (len(active) - 1),
    }
    if links_per_cell >= FEWEST_LINKS_PER_CELL:
        wiring["clustering"] = expected_clustering(probability)
        wiring["reciprocity"] = expected_reciprocity(probability)
    return replace(summary, values=values | wiring)


def column(summaries: list[Summary], name: str) -> np.ndarray:
    """A figure of each recording; NaN where it has none."""
    return np.array([summary.values.get(name) for summary in summaries], float)
