"""Evidence for every pair, from the covariances of spike estimates.

Frames are sorted into bands by how active the population is. Between bursts a link shows as a few
coincidences, and within them as a partial correlation, so each band is measured apart.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy import sparse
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
    standardise,
)
from calwire.methods.learned.pair_features import PairFeatures, off_diagonal
from calwire.methods.learned.spike_trains import COUNT, EARLY, FIRST, RELEASE, SpikeTrains
from calwire.methods.learned.windows import TRAITS
from calwire.methods.products import lagged_products

_SQUARES = [("release2", "release2", 0), ("count2", "count2", 0)]
_RESPONSES = [
    ("release2", target, lag)
    for target, lags in {"count2": [0], "first": [-1, 0, 1, 2], "repeat": [0, 1], "early": [-1, 0]}.items()
    for lag in lags
]
_COINCIDENCES = [("release", target, lag) for target in ("first", "repeat") for lag in range(4)]
_COINCIDENCES += [("early", "release", 0)]


def pair_evidence(
    trains: SpikeTrains, crosstalk: np.ndarray, descriptions: np.ndarray, positions: np.ndarray | None
) -> PairFeatures:
    directed, mutual = _band_scores(trains)
    for frames_per_bin in (4, 24):
        onward, *together = _coarse_scores(trains, frames_per_bin)
        directed.append(onward)
        mutual += together
    scores = [*directed, *mutual]
    spreads = in_threads(lambda index: standardise(scores[index]), len(scores), "Scaling evidence")

    traits = _cell_traits(trains, descriptions)
    typical = np.median(traits, axis=1)
    sizes = np.log(
        [trains.cells / 100, trains.rate / 20, trains.frames / trains.rate / 1000, trains.frames / 3e4]
    )
    shares = np.log([(len(frames) + 1) / trains.frames for frames in trains.bands]) / 3
    return PairFeatures.of(
        [*directed, np.arcsinh(30 * crosstalk)],
        [*mutual, *_nearness(positions, trains.cells)],
        list(np.arcsinh(2 * (traits - typical[:, None]))),
        [*sizes, *shares, positions is not None, *typical, *traits.std(axis=1), *np.ravel(spreads)],
    )


def _band_scores(trains: SpikeTrains) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Directed and mutual scores."""
    channels, bands, level = trains.channels, trains.bands, trains.level
    jobs = [(band, term) for band in range(len(bands)) for term in _SQUARES + _RESPONSES]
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

    sums = dict(zip(jobs, in_threads(covariance, len(jobs), "Counting coincidences"), strict=True))
    directed, mutual = [sums[0, term] for term in _COINCIDENCES], []
    counts = np.array([len(frames) for frames in bands])
    for band, count in enumerate(counts):
        mutual += correlations(sums[band, _SQUARES[1]], count)

    levels = np.array([1 + level[frames].sum() / max(len(frames), 1) for frames in bands])
    for power, shrinkage in ((0, 0), (0.7, 0), (1.4, 1.5)):
        weights = (levels**-power).astype(np.float32)

        def pooled(term: tuple[str, str, int], weights: np.ndarray = weights) -> np.ndarray:
            return np.sum([weight * sums[band, term] for band, weight in enumerate(weights)], axis=0)

        variances = weights * [sums[band, _SQUARES[0]].trace() for band in range(len(bands))] + 1e-9
        samples = variances.sum() ** 2 / (variances**2 / np.maximum(counts, 1)).sum()
        mutual.append(correlations(pooled(_SQUARES[1]), samples)[1])
        precision = precision_of(pooled(_SQUARES[0]), samples, shrinkage)
        mutual.append(partial_score(precision, samples))
        if power:
            directed += [regression(precision, pooled(term), samples) for term in _RESPONSES]
    return directed, mutual


def _coarse_scores(trains: SpikeTrains, frames_per_bin: int) -> list[np.ndarray]:
    """Regression on the bin before, and both correlations: for slow synapses and shared drive."""
    bins = trains.frames // frames_per_bin + 2
    binned = sparse.csr_array(
        (trains.values[:, COUNT], trains.frame // frames_per_bin, trains.start), (trains.cells, bins)
    ).toarray()
    population_rate = binned.mean(axis=0)
    binned -= np.outer(binned @ population_rate / (population_rate @ population_rate + 1e-9), population_rate)
    binned /= (population_rate + frames_per_bin * np.float32(trains.resting_rate)) ** np.float32(0.6)
    binned -= binned.mean(axis=1, keepdims=True)
    covariance = binned @ binned.T
    onward = regression(precision_of(covariance, bins, SHRINKAGE), binned[:, :-1] @ binned[:, 1:].T, bins)
    return [onward, *correlations(covariance, bins)]


def _cell_traits(trains: SpikeTrains, descriptions: np.ndarray) -> np.ndarray:
    """Rates, burst participation and timing, and what the trace shows of the indicator: (traits, cells)."""
    calm = trains.band[trains.frame] <= 0
    slope = np.gradient(trains.population_rate) / (
        uniform_filter1d(trains.population_rate, 3) + trains.resting_rate
    )

    def total(values: np.ndarray) -> np.ndarray:
        return trains.matrix(values).sum(axis=0)

    count, first = trains.values[:, COUNT], trains.values[:, FIRST]
    quiet, quiet_first, busy, busy_first = (
        total(values * mask) + 1 for mask in (calm, ~calm) for values in (count, first)
    )
    onsets = [
        total(first * mask * slope[trains.frame]) / number
        for mask, number in ((calm, quiet_first), (~calm, busy_first))
    ]
    release = total(trains.values[:, RELEASE]) + 1
    return np.array([
        np.log(quiet_first / 300) / 2, np.log(busy / 300) / 2,
        np.log(quiet / quiet_first), np.log(busy / busy_first),
        total(first**2) / (quiet_first + busy_first), 5 * total(trains.values[:, EARLY]) / release,
        3 * onsets[0], 3 * onsets[1], *descriptions[:, TRAITS].T,
    ])  # fmt: skip


def _nearness(positions: np.ndarray | None, cells: int) -> list[np.ndarray]:
    """Distance against the spacing of cells, and against the typical distance, so any unit will do."""
    if positions is None:
        return [np.zeros((cells, cells))] * 2
    distance = cdist(positions, positions)
    typical = np.median(off_diagonal(distance)) + 1e-12
    spacing = np.median(np.partition(distance, 1, axis=1)[:, 1]) + 1e-3 * typical
    return [2 / (1 + distance / (2 * spacing)), np.minimum(distance / typical, 4) - 1]
