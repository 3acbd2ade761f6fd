"""Pair features from the covariances of spike estimates, and what is known of each cell.

Frames are sorted into bands by how active the population is. Between bursts a link shows as a few
coincidences, and within them as a partial correlation, so each band is measured apart.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from calwire._runtime.threads import in_threads
from calwire.methods.learned.covariances import (
    SHRINKAGE,
    coincidence_score,
    correlations,
    partial_score,
    precision_of,
    regression,
    standardise_all,
)
from calwire.methods.learned.pair_features import PairFeatures, off_diagonal
from calwire.methods.learned.spike_estimates import SpikeEstimates
from calwire.methods.learned.spike_trains import COUNT, EARLY, FIRST, RELEASE, SpikeTrains
from calwire.methods.learned.windows import TRAITS
from calwire.methods.products import lagged_products

# Each term is a channel of the source, a channel of the target, and the target's lag in frames.
_RELEASE_SQUARE, _COUNT_SQUARE = ("release2", "release2", 0), ("count2", "count2", 0)
_RESPONSES = [
    ("release2", target, lag)
    for target, lags in {"count2": [0], "first": [-1, 0, 1, 2], "repeat": [0, 1], "early": [-1, 0]}.items()
    for lag in lags
]
_COINCIDENCES = [("release", target, lag) for target in ("first", "repeat") for lag in range(4)]
_COINCIDENCES += [("early", "release", 0)]
_COARSE_BINS = (4, 24)

Scores = dict[str, np.ndarray]


def correlation_features(estimates: SpikeEstimates) -> PairFeatures:
    trains = estimates.trains
    directed, mutual = _band_scores(trains)
    for width in _COARSE_BINS:
        over = f"over {width} frames"
        (
            directed[f"regression {over}"],
            mutual[f"correlation {over}"],
            mutual[f"partial correlation {over}"],
        ) = _coarse_scores(trains, width)
    whole = standardise_all(directed | mutual)

    traits = _cell_traits(trains, estimates.descriptions)
    typical = {name: np.median(values) for name, values in traits.items()}
    whole |= {f"median {name}": value for name, value in typical.items()}
    whole |= {f"spread of {name}": values.std() for name, values in traits.items()}
    whole |= {
        f"frames in band {band}": np.log((len(frames) + 1) / trains.frames) / 3
        for band, frames in enumerate(trains.bands)
    }
    whole |= {
        "log cells": np.log(trains.cells / 100),
        "log rate": np.log(trains.rate / 20),
        "log seconds": np.log(trains.frames / trains.rate / 1000),
        "log frames": np.log(trains.frames / 3e4),
        "log cells for each one in the tile": np.log(estimates.selectivity),
        "positions given": float(estimates.positions is not None),
    }
    return PairFeatures.of(
        directed | {"crosstalk": np.arcsinh(30 * estimates.crosstalk)},
        mutual | _nearness(estimates.positions, trains.cells),
        {name: np.arcsinh(2 * (values - typical[name])) for name, values in traits.items()},
        whole,
    )


def _band_scores(trains: SpikeTrains) -> tuple[Scores, Scores]:
    """Directed and mutual scores."""
    channels, bands, level = trains.channels, trains.bands, trains.level
    jobs = [
        (band, term) for band in range(len(bands)) for term in (_RELEASE_SQUARE, _COUNT_SQUARE, *_RESPONSES)
    ]
    jobs += [(0, term) for term in _COINCIDENCES]

    @cache
    def totals(band: int, channel: str, lag: int) -> np.ndarray:
        return channels[channel][bands[band] + lag].sum(axis=0)

    def covariance(index: int) -> np.ndarray:
        band, (source, target, lag) = jobs[index]
        total = lagged_products(channels[source], channels[target], bands[band], lag)
        expected = np.outer(totals(band, source, 0), totals(band, target, lag) / max(len(bands[band]), 1))
        total -= expected
        return coincidence_score(total, expected) if (source, target, lag) in _COINCIDENCES else total

    sums = dict(zip(jobs, in_threads(covariance, len(jobs), "Correlating spikes"), strict=True))
    directed = {"coincidences of {} with {} at lag {}".format(*term): sums[0, term] for term in _COINCIDENCES}
    mutual, counts = {}, np.array([len(frames) for frames in bands])
    for band, count in enumerate(counts):
        mutual[f"correlation in band {band}"], mutual[f"partial correlation in band {band}"] = correlations(
            sums[band, _COUNT_SQUARE], count
        )

    levels = np.array([1 + level[frames].sum() / max(len(frames), 1) for frames in bands])
    for power, shrinkage in ((0, 0), (0.7, 0), (1.4, 1.5)):
        weights, pooling = (levels**-power).astype(np.float32), f"bands weighed by level^-{power}"

        def pooled(term: tuple[str, str, int], weights: np.ndarray = weights) -> np.ndarray:
            return np.sum([weight * sums[band, term] for band, weight in enumerate(weights)], axis=0)

        variances = weights * [sums[band, _RELEASE_SQUARE].trace() for band in range(len(bands))] + 1e-9
        samples = variances.sum() ** 2 / (variances**2 / np.maximum(counts, 1)).sum()
        mutual[f"partial correlation of counts, {pooling}"] = correlations(pooled(_COUNT_SQUARE), samples)[1]
        precision = precision_of(pooled(_RELEASE_SQUARE), samples, shrinkage)
        mutual[f"partial correlation of release, {pooling}"] = partial_score(precision, samples)
        for term in _RESPONSES if power else ():
            name = f"regression of {term[1]} at lag {term[2]}, {pooling}"
            directed[name] = regression(precision, pooled(term), samples)
    return directed, mutual


def _coarse_scores(trains: SpikeTrains, frames_per_bin: int) -> list[np.ndarray]:
    """Regression on the bin before, and both correlations: for slow synapses and shared drive."""
    binned = trains.binned(frames_per_bin)
    population, bins = binned.mean(axis=0), binned.shape[1]
    binned -= np.outer(binned @ population / (population @ population + 1e-9), population)
    binned /= (population + frames_per_bin * np.float32(trains.resting_rate)) ** np.float32(0.6)
    binned -= binned.mean(axis=1, keepdims=True)
    covariance = binned @ binned.T
    onward = regression(precision_of(covariance, bins, SHRINKAGE), binned[:, :-1] @ binned[:, 1:].T, bins)
    return [onward, *correlations(covariance, bins)]


def _cell_traits(trains: SpikeTrains, descriptions: np.ndarray) -> Scores:
    """Rates, burst participation and timing, and what the trace shows of the indicator."""
    calm, rate = trains.band[trains.frame] <= 0, trains.population_rate
    slope = np.gradient(rate) / (uniform_filter1d(rate, 3) + trains.resting_rate)

    def total(values: np.ndarray) -> np.ndarray:
        return trains.matrix(values).sum(axis=0)

    count, first = trains.values[:, COUNT], trains.values[:, FIRST]
    quiet, quiet_first, busy, busy_first = (
        total(values * mask) + 1 for mask in (calm, ~calm) for values in (count, first)
    )
    return {
        "events between bursts": np.log(quiet_first / 300) / 2,
        "spikes in bursts": np.log(busy / 300) / 2,
        "spikes an event between bursts": np.log(quiet / quiet_first),
        "spikes an event in bursts": np.log(busy / busy_first),
        "certainty of events": total(first**2) / (quiet_first + busy_first),
        "earliness in the frame": 5 * total(trains.values[:, EARLY]) / (total(trains.values[:, RELEASE]) + 1),
        "lead between bursts": 3 * total(first * calm * slope[trains.frame]) / quiet_first,
        "lead in bursts": 3 * total(first * ~calm * slope[trains.frame]) / busy_first,
    } | {name: descriptions[:, column] for name, column in TRAITS.items()}


def _nearness(positions: np.ndarray | None, cells: int) -> Scores:
    """Distance against the spacing of cells, and against the typical distance, so any unit will do."""
    if positions is None:
        return dict.fromkeys(("nearness", "distance"), np.zeros((cells, cells)))
    distance = cdist(positions, positions)
    typical = np.median(off_diagonal(distance)) + 1e-12
    spacing = np.median(np.partition(distance, 1, axis=1)[:, 1]) + 1e-3 * typical
    return {"nearness": 2 / (1 + distance / (2 * spacing)), "distance": np.minimum(distance / typical, 4) - 1}
