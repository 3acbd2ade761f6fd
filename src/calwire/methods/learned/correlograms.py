"""Pair features from cross-correlograms, which tell a synapse from shared drive.

A synapse makes a peak about a frame wide, on one side. A stimulus, a place field or a hidden input makes a
hump many frames wide. Each peak is therefore set against its flanks, and what the experimenter's stimuli and
behaviour predict is subtracted first. The z-scores keep their own scale, so they also show when a recording
has no links at all.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from calwire._runtime.threads import in_threads
from calwire.methods.learned.covariances import partial_score, precision_of, regression, standardise
from calwire.methods.learned.pair_features import Named, PairFeatures, off_diagonal
from calwire.methods.learned.spike_trains import COUNT, SpikeTrains
from calwire.methods.products import lagged_products
from calwire.signals.covariates import Responses

# In frames. Eight frames around each join hold no spikes, so no lag reaches across one.
LAGS = {"0": (0,), "1": (1,), "2": (2,), "3": (3,), "4-5": (4, 5), "6-8": (6, 7, 8)}
# The powers by which a spike counts less when the population, and when its own cell, is busy.
_WEIGHTINGS = {"plain": (0.3, 0.0), "isolated": (0.7, 0.5)}
_OWN_BURST_FRAMES = 4
_TAIL_EDGES = (2.5, 4, 6)

Features = tuple[dict, dict, dict, dict]


def correlogram_features(trains: SpikeTrains, design: sparse.csr_array | None) -> PairFeatures:
    """`design` holds the splines of the stimuli and behaviour for each frame, if there are any."""
    responses = None if design is None else Responses(design)
    levels: Features = ({}, {}, {}, {"covariates given": float(design is not None)})
    for weighting, powers in _WEIGHTINGS.items():
        for level, found in zip(levels, _features(trains, weighted(trains, *powers), responses), strict=True):
            level |= {f"{name} ({weighting})": values for name, values in found.items()}
    return PairFeatures.of(*levels)


def weighted(trains: SpikeTrains, population_power: float, own_power: float) -> sparse.csr_array:
    """Spike counts as (frames, cells). Coincidences say less where either train is dense."""
    count = trains.values[:, COUNT]
    population = (1 + uniform_filter1d(trains.level, 3).clip(min=0) / 2) ** -population_power
    values = count * population[trains.frame]
    if own_power:
        # One clock for all cells, on which each cell's entries lie far from the next cell's.
        cell = np.repeat(np.arange(trains.cells), np.diff(trains.start))
        clock = cell * (trains.frames + 2 * _OWN_BURST_FRAMES) + trains.frame
        total = np.append(0, np.cumsum(count, dtype=float))
        first, last = (
            np.searchsorted(clock, clock + end) for end in (-_OWN_BURST_FRAMES, _OWN_BURST_FRAMES + 1)
        )
        values /= (1 + total[last] - total[first]) ** own_power
    return trains.by_frame(values.astype(np.float32))


def _later(spikes: sparse.csr_array, lags: tuple[int, ...]) -> sparse.csr_array:
    """Row t is the mean of rows t + lag."""
    if lags == (0,):
        return spikes
    shifted = [spikes[lag:] for lag in lags]
    for each in shifted:
        each.resize(spikes.shape)
    return sum(shifted[1:], shifted[0]) * np.float32(1 / len(lags))


def correlogram(
    trains: SpikeTrains, spikes: sparse.csr_array, responses: Responses | None
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Coincidences at each lag, less what the covariates predict; that at lag 0; and one lag's variance."""
    cells, squares = trains.cells, spikes.power(2)
    fit = responses.coefficients(responses.project(spikes)).reshape(-1, cells) if responses else None
    totals = spikes.sum(axis=0)

    def products(index: int) -> tuple[np.ndarray, np.ndarray]:
        source, lags = (spikes, [*LAGS.values()][index]) if index < len(LAGS) else (squares, (0, 1, 2))
        target, predicted = _later(source, lags), np.zeros((cells, cells), np.float32)
        if responses and fit is not None and source is spikes:
            predicted = fit.T @ responses.project(target).reshape(-1, cells)
            predicted -= np.outer(totals, totals / trains.frames)
            predicted = (predicted + predicted.T) / 2 if lags == (0,) else predicted
        return sum(lagged_products(source, target, band, 0) for band in trains.bands) - predicted, predicted

    *counted, (variance, _) = in_threads(products, len(LAGS) + 1, "Counting coincidences")
    variance = (variance + variance.T) / 2
    # A pair with few coincidences by chance must not get a small variance by chance.
    typical = _chance(variance)
    variance = 0.7 * variance + 0.3 * typical + 0.01 * np.median(typical) + np.float32(1e-3)
    return {lag: found for lag, (found, _) in zip(LAGS, counted, strict=True)}, counted[0][1], variance


def _chance(coincidences: np.ndarray) -> np.ndarray:
    """What each pair would have if its cells were no closer to each other than to the rest."""
    own = coincidences.diagonal()
    sources, targets = ((coincidences.sum(axis=axis) - own).clip(min=1e-3) for axis in (1, 0))
    return np.outer(sources, targets / targets.sum() * np.float32(len(own) / (len(own) - 1)))


def _features(trains: SpikeTrains, spikes: sparse.csr_array, responses: Responses | None) -> Features:
    counts, predicted, variance = correlogram(trains, spikes, responses)
    error, totals = np.sqrt(variance), spikes.sum(axis=0) + 1
    chance = {lag: _chance(found) for lag, found in counts.items()}
    z = {lag: (found - chance[lag]) / error for lag, found in counts.items()}
    for scores in z.values():
        np.fill_diagonal(scores, 0)
    # Each contrast has about unit variance.
    peak = (z["0"] + z["1"] - z["1"].T - z["2"]) / 2
    lead = (z["1"] - z["1"].T) / 2**0.5
    wide = (z["0"] + z["1"] + z["2"]) / 3 - (z["1"].T + z["2"].T + z["3"] + z["4-5"]) / 4
    contrasts = {
        "peak at lags 0 and 1": peak,
        "peak at lag 1": (z["1"] - (z["1"].T + z["3"]) / 2) / 1.5**0.5,
        "peak at lags 0 to 2": wide / 0.55**0.5,
    }
    centre = (z["0"] - (z["2"] + z["2"].T) / 2) / 1.5**0.5
    fast, slow = _profiles(z["0"] + z["1"] + z["1"].T), _profiles(z["3"] + z["4-5"] + (z["3"] + z["4-5"]).T)

    def ratio(lag: str) -> np.ndarray:
        return np.arcsinh(z[lag] * error / (chance[lag] + error))

    directed = {f"excess at lag {lag}": _compressed(z[lag]) for lag in LAGS if lag != "0"}
    directed |= {name: _compressed(scores) for name, scores in contrasts.items()}
    directed |= {
        "ratio at lag 1": ratio("1"),
        "transmission": np.arcsinh(60 * peak * error / (totals[:, None] + 20)),
        "lead over the target's partners": _compressed(lead @ fast.T),
    }
    mutual = {
        "excess at lag 0": _compressed(z["0"]),
        "peak at lag 0": _compressed(centre),
        "ratio at lag 0": ratio("0"),
        "log variance": np.log(variance + np.float32(0.05)) / 3,
        "predicted by covariates": _compressed(predicted / error),
        "likeness of fast partners": 2 * fast @ fast.T,
        "likeness of slow partners": 2 * slow @ slow.T,
    }
    # The covariance of changes over two frames, which slow drive hardly enters.
    sharp = counts["0"] - (counts["2"] + counts["2"].T) / 2
    precision = precision_of(sharp, trains.frames, 1.0, definite=False)
    directed["partial peak"] = regression(precision, 2 * peak * error, trains.frames)
    mutual["partial peak at lag 0"] = partial_score(precision, trains.frames)
    standardise(directed["partial peak"])
    standardise(mutual["partial peak at lag 0"])

    power = spikes.power(2).sum(axis=0) + 1
    cell = {f"autocorrelation at lag {lag}": 2 * counts[lag].diagonal() / power for lag in ("1", "4-5")}
    cell |= {
        "log spikes": np.log(totals / 500) / 2,
        "outgoing peaks": _tail(peak, 1),
        "incoming peaks": _tail(peak, 0),
        "outgoing troughs": _tail(-wide / 0.55**0.5, 1),
    }
    whole = {"share predicted": float(np.arcsinh(30 * np.median(predicted.diagonal() / power)))}
    for name, scores in (contrasts | {"lead": lead, "peak at lag 0": centre, "flank": z["4-5"]}).items():
        whole |= _distribution(name, off_diagonal(scores))
    whole |= {f"median {name}": float(np.median(values)) for name, values in cell.items()}
    return directed, mutual, cell, whole


def _compressed(scores: np.ndarray) -> np.ndarray:
    return np.arcsinh(scores / 2)


def _profiles(scores: np.ndarray) -> np.ndarray:
    """Each cell's scores with all others, at unit length."""
    rows = _compressed(scores)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1)


def _tail(scores: np.ndarray, axis: int) -> np.ndarray:
    """How much of each cell's scores lies above what noise gives."""
    return np.log1p((scores - 2).clip(0, 4).sum(axis=axis) * np.float32(len(scores) ** -0.5) * 4)


def _distribution(name: str, scores: np.ndarray) -> Named:
    """The spread of some z-scores, and how many a cell has in each tail."""
    per_cell = len(scores) ** -0.5
    found = {f"spread of {name}": np.log(np.abs(scores).mean() + 0.05)}
    for edge in _TAIL_EDGES:
        found[f"{name} above {edge}"] = np.log(np.count_nonzero(scores > edge) * per_cell + 0.02) / 2
    found[f"{name} below -3"] = np.log(np.count_nonzero(scores < -3) * per_cell + 0.02) / 2
    return found
