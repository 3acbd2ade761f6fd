"""Pair features from the activity that the network found so far leaves unexplained."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.methods.learned.context import walk_matrix
from calwire.methods.learned.covariances import coincidence_score, precision_of, regression, standardise_all
from calwire.methods.learned.pair_features import PairFeatures
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.methods.products import dense_rows, lagged_products, parts_of

_SPIKE_KINDS = [(channel, lag) for channel in ("repeat", "first") for lag in (0, 1)]
_BURST_REGRESSIONS = [(source, target) for source in ("release", "early") for target in ("early", "count")]
_MOST_BUSY_SAMPLES = 8_000_000
_SAMPLES_PER_FIT = 150_000
_CROSSED = 5  # of the inputs to the fit, the first so many also enter as products
_TERMS = 1 + 7 + _CROSSED * (_CROSSED + 1) // 2


def residual_features(trains: SpikeTrains, logits: np.ndarray) -> PairFeatures:
    links = expit(logits)
    names = [f"unexplained {channel} spikes at lag {lag}" for channel, lag in _SPIKE_KINDS]
    names += [f"unexplained {target} in bursts, on {source}" for source, target in _BURST_REGRESSIONS]
    scores = dict(
        zip(names, [*_unexplained_spikes(trains, links), *_burst_residuals(trains, links)], strict=True)
    )
    return PairFeatures.of(scores, {}, {}, standardise_all(scores))


def _unexplained_spikes(trains: SpikeTrains, links: np.ndarray) -> list[np.ndarray]:
    """Coincidences between bursts, in which a spike counts the less the more known input came with it."""
    sources, calm, by_target = trains.channels["release2"], trains.bands[0], np.ascontiguousarray(links.T)
    totals = sources[calm].sum(axis=0)

    def score(index: int) -> np.ndarray:
        channel, lag = _SPIKE_KINDS[index]
        targets = trains.channels[channel].copy()
        _discount(parts_of(sources), parts_of(targets), by_target, calm, lag)
        expected = np.outer(totals, targets[calm + lag].sum(axis=0) / max(len(calm), 1))
        return coincidence_score(lagged_products(sources, targets, calm, lag) - expected, expected)

    return in_threads(score, len(_SPIKE_KINDS), "Explaining spikes away")


@compiled()
def _discount(x: tuple, y: tuple, by_target: np.ndarray, frames: np.ndarray, lag: int) -> None:
    for frame in frames:
        for entry in range(y[0][frame + lag], y[0][frame + lag + 1]):
            links, known_input = by_target[y[1][entry]], np.float32(0)
            for other in range(x[0][frame], x[0][frame + 1]):
                known_input += links[np.uint32(x[1][other])] * x[2][other]
            y[2][entry] /= 1 + 4 * known_input


def _burst_residuals(trains: SpikeTrains, links: np.ndarray) -> list[np.ndarray]:
    """Fit each target's activity in busy frames from its known input, and regress the rest on all sources."""
    cells, most = trains.cells, _MOST_BUSY_SAMPLES // trains.cells
    busy = np.concatenate(trains.bands[1:])
    lowest = np.sort(trains.level[busy])[-most] if len(busy) > most else 0
    # A burst's rise and fall follow different rules, and so does each level of it.
    rising = np.diff(trains.population_rate, prepend=0) > 0
    phases = [
        band[(rising[band] == up) & (trains.level[band] >= lowest)]
        for band in trains.bands[1:]
        for up in (1, 0)
    ]
    phases = [frames for frames in phases if len(frames) > 1]
    if not phases:
        return list(np.zeros((len(_BURST_REGRESSIONS), cells, cells), np.float32))
    walk = np.linalg.matrix_power(walk_matrix(links), 2)
    np.fill_diagonal(walk, 0)

    def phase(index: int) -> np.ndarray:
        now, before, early, count = (
            dense_rows(trains.channels[channel], phases[index] + lag)
            for channel, lag in (("release", 0), ("release", -1), ("early", 0), ("count", 0))
        )
        inputs = np.empty((7, *now.shape), np.float32)
        products = (
            (now, links),
            (before, links),
            (early, links),
            (now, walk),
            (now, links.T),
            (before, walk),
        )
        for place, (channel, through) in zip((0, 1, 2, 3, 5, 6), products, strict=True):
            np.matmul(channel, through, out=inputs[place])
        inputs[4] = before
        found = np.array([now + before, early + before, early, count])
        _keep_unexplained(np.sqrt(inputs, out=inputs), found[2:])
        found[:2] -= found[:2].mean(axis=1, keepdims=True)
        found[:2] /= np.sqrt(found[:2].std(axis=(1, 2), keepdims=True) + 1e-3)
        found[2:] -= found[2:].mean(axis=1, keepdims=True)
        return found

    found = np.concatenate(in_threads(phase, len(phases), "Explaining bursts away"), axis=1)

    def regressed(index: int) -> list[np.ndarray]:
        source = found[index]
        precision = precision_of(source.T @ source, len(source), 1.5)
        return [regression(precision, source.T @ residual, len(source)) for residual in found[2:]]

    return [score for scores in in_threads(regressed, 2, "Explaining bursts away") for score in scores]


def _keep_unexplained(inputs: np.ndarray, targets: np.ndarray) -> None:
    """Replace (channels, frames, cells) targets by their residuals from a quadratic fit, evenly spread."""
    stride = 1 + inputs[0].size // _SAMPLES_PER_FIT
    terms = _terms(inputs[:, ::stride].reshape(len(inputs), -1)).astype(np.float64)
    wanted, squares = targets[:, ::stride].reshape(len(targets), -1), terms @ terms.T
    slopes = np.linalg.solve(squares + np.diag(1e-4 * squares.diagonal() + 1), terms @ wanted.T).T
    typical = (np.abs(wanted - slopes @ terms).mean(axis=1, keepdims=True) + 1e-3).astype(np.float32)
    inputs, targets, slopes = (
        inputs.reshape(len(inputs), -1),
        targets.reshape(len(targets), -1),
        slopes.astype(np.float32),
    )
    for start in range(0, inputs.shape[1], 8000):
        block = slice(start, start + 8000)
        fit = slopes @ _terms(inputs[:, block])
        targets[:, block] = (targets[:, block] - fit) / np.sqrt(fit.clip(0, 3 * typical) + typical)


def _terms(inputs: np.ndarray) -> np.ndarray:
    terms = np.empty((_TERMS, inputs.shape[1]), np.float32)
    terms[0], terms[1:8], row = 1, inputs, 8
    for first in range(_CROSSED):
        np.multiply(inputs[first], inputs[first:_CROSSED], out=terms[row : row + _CROSSED - first])
        row += _CROSSED - first
    return terms
