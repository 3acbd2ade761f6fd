"""Which correlogram peaks differ between two recordings of the same cells, and which way they point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax, stdtr

from calwire.analysis.transmission import BLOCKS, Correlator, Peaks

# A peak must clearly fall below this share of its size. Spike counts are not exact enough to show less.
KEPT_SHARE, _KEPT_DEVIATIONS = 0.5, 1.25
# Of the part of a peak that is put down to the other cells, about this share is misjudged.
SHARED_ERROR = 0.25
_CLEAR_DEVIATIONS = 4.0
# Seconds: the delays that links may have, and the errors in a pair's timing that the camera may make.
_DELAYS, _TIMING_ERRORS = np.geomspace(0.001, 0.02, 16), np.geomspace(0.001, 0.1, 16)
_MOST_TIMED_PAIRS = 2000
_SCAN_DEVIATIONS = 3.0


@dataclass(frozen=True)
class Session:
    """The peaks of all pairs in one recording, as matrices [source, target], and each cell's firing."""

    transmission: np.ndarray
    error: np.ndarray
    lag: np.ndarray
    lag_error: np.ndarray
    counts: np.ndarray
    rates: np.ndarray

    @classmethod
    def of(cls, correlator: Correlator) -> Session:
        """Measure every pair."""
        cells = correlator.cells
        sources, targets = np.nonzero(~np.eye(cells, dtype=bool))
        peaks = correlator.peaks(sources, targets)
        matrices = np.zeros((4, cells, cells))
        matrices[:, sources, targets] = peaks.transmission, total_error(peaks), peaks.lag, peaks.lag_error
        np.fill_diagonal(matrices[1], 1)
        transmission, error, lag, lag_error = matrices
        rates = correlator.counts / max(correlator.weights.sum(), 1) * correlator.rate
        return cls(transmission, error, lag, lag_error, correlator.counts, rates)


def total_error(peaks: Peaks) -> np.ndarray:
    """The standard error of each transmission, with the doubt about input that the pair shares."""
    return np.hypot(peaks.error, SHARED_ERROR * peaks.shared)


def loss_p_values(first: Session, second: Session) -> np.ndarray:
    """For each pair, the p-value of "its peak in `first` is still there in `second`". Symmetric.

    A peak that stays grows with the source's rate if it is a link, with the target's if it is the reverse
    link, and with both if it is shared input. The least of these three is what `second` is held to.
    """
    growth = second.rates / first.rates
    allowed = np.minimum(np.minimum(1, growth), growth / growth[:, None])
    left = np.maximum(second.transmission, 0)

    def shortfall(share: float) -> np.ndarray:
        expected = share * allowed * np.maximum(first.transmission, 0)
        # A source with few spikes may show no follower at all, and so no spread between blocks.
        variance = np.maximum(second.error**2, np.minimum(expected, 0.25) / second.counts[:, None])
        return (expected - left) / np.sqrt(variance + (share * allowed * first.error) ** 2)

    deviations = np.where(shortfall(KEPT_SHARE) > _KEPT_DEVIATIONS, shortfall(1), -np.inf)
    return stdtr(2 * (BLOCKS - 1), -np.maximum(deviations, deviations.T))


def direction_chances(session: Session, axes: np.ndarray) -> np.ndarray:
    """The chance that a linked pair's link runs from the row's cell to the column's.

    The lags of all clear peaks are fitted as a common delay, forwards or backwards, plus an error of timing.
    Where cells differ much in how fast their signal rises, that error is large and the chances are near a
    half. `axes` has a row for each cell, with the coordinates along which a microscope may have scanned.
    """
    lag, error = (session.lag - session.lag.T) / 2, (session.lag_error + session.lag_error.T) / 2
    clear = session.transmission > _CLEAR_DEVIATIONS * session.error
    first, second = np.nonzero(np.triu(clear | clear.T))
    step = len(first) // _MOST_TIMED_PAIRS + 1
    pairs = first[::step], second[::step]
    lag = lag - _scan_lags(lag, pairs, axes)
    delay, timing = (grid.reshape(-1, 1) for grid in np.meshgrid(_DELAYS, _TIMING_ERRORS))
    variance = timing**2 + error[pairs] ** 2
    either_way = np.logaddexp(*(-((lag[pairs] + each) ** 2) / variance / 2 for each in (delay, -delay)))
    posterior = softmax(np.sum(either_way - np.log(variance) / 2, axis=1))
    likely = np.flatnonzero(posterior > 1e-3)
    chance = sum(posterior[k] * expit(2 * delay[k] * lag / (timing[k] ** 2 + error**2)) for k in likely)
    return chance / posterior[likely].sum()


def _scan_lags(lag: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], axes: np.ndarray) -> np.ndarray:
    """The part of each pair's lag that goes with its distance along one axis, as when cells are scanned."""
    best, found = _SCAN_DEVIATIONS, np.zeros_like(lag)
    for axis in axes.T:
        apart = axis[None, :] - axis[:, None]
        if len(pairs[0]) > 2 and (power := np.sum(apart[pairs] ** 2)):
            slope = apart[pairs] @ lag[pairs] / power
            scatter = np.sum((lag[pairs] - slope * apart[pairs]) ** 2) / (len(pairs[0]) - 1)
            if (deviations := abs(slope) * np.sqrt(power / (scatter + 1e-18))) > best:
                best, found = deviations, slope * apart
    return found
