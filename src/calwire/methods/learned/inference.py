"""From a recording to probabilities, or to the reasons why there can be none."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.core.links import sample_pairs
from calwire.core.recording import Recording
from calwire.methods.classical.partial import partial_scores
from calwire.methods.estimate import Estimate
from calwire.methods.learned import MOST_CELLS_WHOLE
from calwire.methods.learned.calibration import calibrated, inhibitory_cells
from calwire.methods.learned.network import shipped
from calwire.methods.learned.pair_features import EXCITATORY, INHIBITORY
from calwire.methods.learned.rounds import link_logits, measured_features
from calwire.methods.learned.shared_drive import shared_drive
from calwire.methods.learned.spike_estimates import Pieces, SpikeEstimates, read_traces
from calwire.methods.learned.spike_trains import COUNT
from calwire.methods.resolvable import LEAST_SKEW, measure_transients
from calwire.signals import Activity
from calwire.signals.conditioning import Conditioned, condition
from calwire.signals.unmixing import unmix

_MOST_WHEN_INACTIVE = 0.05
_LEAST_SECONDS_FOR_SILENCE = 20


def estimate(activity: Activity) -> Estimate:
    pieces, unmixes = Pieces(activity.recording), activity.unmixes(by_default=True)
    if pieces.problems:
        scores = sum(_partial_scores(piece, activity) for piece in pieces) / len(pieces)
        return Estimate(
            np.asarray(scores), unresolved=" ".join(pieces.problems), details={"scores": "partial"}
        )

    estimates, active = pieces.estimate_spikes(shipped("spikes"), unmixes), pieces.transients.active
    trains = estimates.trains
    details = {
        "rise_seconds": pieces.transients.rise,
        "decay_seconds": pieces.decay_seconds,
        "bleaching": pieces.bleaching,
        "cells_without_clear_spikes": int(np.sum(~active)),
        **({"scattered_light": float(estimates.crosstalk.sum() / trains.cells)} if unmixes else {}),
        "spikes_per_second": float(trains.population_rate[trains.usable].mean() * trains.rate),
    }
    found = _probabilities(estimates)
    by_cell = inhibitory_cells(found, shipped("calibration"))
    cell_types = np.full(len(active), by_cell.mean())
    cell_types[active] = by_cell
    probability, inhibition = (_with_inactive(found[kind], active) for kind in (EXCITATORY, INHIBITORY))
    return Estimate(
        probability.copy(),
        probability,
        inhibition=inhibition.astype(np.float32, copy=False),
        inhibitory_cells=cell_types,
        shared_drive=shared_drive(trains),
        details=details,
    )


def _partial_scores(conditioned: Conditioned, activity: Activity) -> np.ndarray:
    if activity.unmixes(by_default=False):
        unmix(conditioned, activity.recording.positions)
    return partial_scores(conditioned)


def _probabilities(estimates: SpikeEstimates) -> np.ndarray:
    if estimates.trains.cells <= MOST_CELLS_WHOLE:
        return expit(_logits(estimates).astype(np.float64))
    from calwire.methods.learned.tiles import tiled_logits

    logits = tiled_logits(estimates.trains, estimates.positions, lambda cells: _logits(estimates.tile(cells)))
    return expit(logits, out=logits)


def _logits(estimates: SpikeEstimates) -> np.ndarray:
    measured = measured_features(estimates)
    return calibrated(link_logits(estimates.trains, measured, shipped), measured, shipped("calibration"))


def _with_inactive(found: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Nothing is known of an inactive cell, so its pairs get the probability of a typical pair."""
    probability = found
    if not active.all():
        typical = min(np.median(sample_pairs(found)), _MOST_WHEN_INACTIVE)
        probability = np.full((len(active), len(active)), typical, found.dtype)
        probability[np.ix_(active, active)] = found
    np.fill_diagonal(probability, 0)
    return probability


def expected_spikes(recording: Recording, unmixes: bool = True) -> np.ndarray:
    """The expected number of spikes in each frame, as (frames, cells). Gaps and silent cells have none."""
    conditioned = condition(recording)
    trains = read_traces(conditioned, recording.positions, shipped("spikes"), unmixes)[0]
    spikes = np.zeros(recording.traces.shape, np.float32)
    frame, cell = conditioned.frame[trains.frame], np.repeat(np.arange(trains.cells), np.diff(trains.start))
    binning, counts = round(recording.rate / conditioned.rate), trains.values[:, COUNT]
    if trains.frames > _LEAST_SECONDS_FOR_SILENCE * trains.rate:
        # The network knows only cells that fire, and would take a silent cell's noise for faint spikes.
        transients = measure_transients(conditioned)
        counts = counts * (transients.active | (transients.of_cells[1] >= LEAST_SKEW))[cell]
    for offset in range(binning):
        spikes[frame + offset, cell] = counts / binning
    return spikes
