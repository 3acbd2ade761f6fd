"""From a recording to probabilities, or to the reasons why there can be none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import expit

from calwire.core.links import sample_pairs
from calwire.core.recording import Recording
from calwire.methods.classical.partial import partial_scores
from calwire.methods.estimate import Estimate
from calwire.methods.learned import MOST_CELLS_WHOLE, MOST_FRAMES_WHOLE
from calwire.methods.learned.calibration import calibrated
from calwire.methods.learned.correlations import pair_evidence
from calwire.methods.learned.network import shipped
from calwire.methods.learned.rounds import link_logits
from calwire.methods.learned.spike_estimates import SpikeEstimates, pooled, read_traces
from calwire.methods.learned.spike_trains import COUNT
from calwire.methods.resolvable import extent_problems, measure_transients, over_pieces, transient_problems
from calwire.signals import Activity
from calwire.signals.conditioning import Conditioned, condition
from calwire.signals.unmixing import unmix

_MOST_WHEN_INACTIVE = 0.05


class _Pieces:
    """A recording's conditioned traces, no more than one piece of them in memory at a time."""

    def __init__(self, recording: Recording) -> None:
        valid = np.flatnonzero(recording.valid)
        count = -(-len(valid) // MOST_FRAMES_WHOLE)
        edges = [0, *(int(valid[piece * len(valid) // count]) for piece in range(1, count)), recording.frames]
        self._parts = [recording.cut(*ends) for ends in pairwise(edges)] if count > 1 else []
        self._only = None if self._parts else condition(recording)

    def __iter__(self) -> Iterator[Conditioned]:
        return iter([self._only]) if self._only else map(condition, self._parts)


def estimate(activity: Activity) -> Estimate:
    recording, pieces = activity.recording, _Pieces(activity.recording)
    looks = [
        (measure_transients(piece), np.median(piece.ar_coefficient), piece.rate, piece.bleaching)
        for piece in pieces
    ]
    each_transients, retentions, rates, fadings = zip(*looks, strict=True)
    transients = over_pieces(each_transients)
    if problems := extent_problems(recording) + transient_problems(transients):
        scores = sum(_partial_scores(piece, activity) for piece in pieces) / len(looks)
        return Estimate(np.asarray(scores), unresolved=" ".join(problems), details={"scores": "partial"})

    # Traces of noise alone would distort the description of the whole recording.
    active, positions, unmixes = transients.active, recording.positions, activity.unmixes(by_default=True)
    if positions is not None:
        positions = positions[active] if np.ptp(positions[active], axis=0).any() else None
    estimates = pooled(
        read_traces(_only(active, piece), positions, shipped("events"), unmixes) for piece in pieces
    )
    del pieces  # as large as the recording
    trains = estimates.trains
    details = {
        "rise_seconds": transients.rise,
        "decay_seconds": float(-1 / rates[0] / np.log(min(np.median(retentions), 0.9999))),
        "bleaching": float(1 - np.prod(fadings)),
        "inactive_cells": int(np.sum(~active)),
        **({"scattered_light": float(estimates.crosstalk.sum() / trains.cells)} if unmixes else {}),
        "spikes_per_second": float(trains.population_rate[trains.usable].mean() * trains.rate),
    }
    probability = _with_inactive(_probabilities(estimates, positions), active)
    np.fill_diagonal(probability, 0)
    return Estimate(probability.copy(), probability, details=details)


def _partial_scores(conditioned: Conditioned, activity: Activity) -> np.ndarray:
    if activity.unmixes(by_default=False):
        unmix(conditioned, activity.recording.positions)
    return partial_scores(conditioned)


def _only(active: np.ndarray, conditioned: Conditioned) -> Conditioned:
    """Moves the active cells' traces up in place, since a copy would double the greatest array."""
    for row, cell in enumerate(np.flatnonzero(active)):
        if row != cell:
            conditioned.traces[row] = conditioned.traces[cell]
    traces = conditioned.traces[: active.sum()]
    return replace(
        conditioned,
        traces=traces,
        ar_coefficient=conditioned.ar_coefficient[active],
        unit=conditioned.unit[active],
    )


def _probabilities(estimates: SpikeEstimates, positions: np.ndarray | None) -> np.ndarray:
    if estimates.trains.cells <= MOST_CELLS_WHOLE:
        return expit(_logits(estimates, positions).astype(np.float64))
    from calwire.methods.learned.tiles import tiled_logits

    def judge_tile(cells: np.ndarray) -> np.ndarray:
        return _logits(estimates.of_cells(cells), None if positions is None else positions[cells])

    return expit(tiled_logits(estimates.trains, positions, judge_tile))


def _logits(estimates: SpikeEstimates, positions: np.ndarray | None) -> np.ndarray:
    measured = pair_evidence(estimates.trains, estimates.crosstalk, estimates.descriptions, positions)
    return calibrated(
        link_logits(estimates.trains, measured, shipped), estimates.trains, shipped("calibration")
    )


def _with_inactive(found: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Nothing is known of an inactive cell, so its pairs get the probability of a typical pair."""
    if active.all():
        return found
    typical = min(np.median(sample_pairs(found)), _MOST_WHEN_INACTIVE)
    probability = np.full((len(active), len(active)), typical, found.dtype)
    probability[np.ix_(active, active)] = found
    return probability


def expected_spikes(recording: Recording, unmixes: bool = True) -> np.ndarray:
    """The expected number of spikes in each frame, as (frames, cells). Gaps have none."""
    conditioned = condition(recording)
    trains = read_traces(conditioned, recording.positions, shipped("events"), unmixes).trains
    spikes = np.zeros(recording.traces.shape, np.float32)
    frame, cell = conditioned.frame[trains.frame], np.repeat(np.arange(trains.cells), np.diff(trains.start))
    binning = round(recording.rate / conditioned.rate)
    for offset in range(binning):
        spikes[frame + offset, cell] = trains.values[:, COUNT] / binning
    return spikes
