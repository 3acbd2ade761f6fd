"""Correlations between the cells' events, weighted by amplitude and summed over about a second."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from calwire.core.recording import Recording
from calwire.methods.products import lagged_products
from calwire.signals.covariates import Responses, design_matrix
from calwire.signals.events import Events

WINDOW_SECONDS = 1.0
# Windows overlap, so that two events close in time nearly always share most of theirs.
_OVERLAP = 3
# A cell responds if the share of its variance that is predicted is this many times the error of that share.
_RELIABLE_DEVIATIONS = 4


def event_trains(events: Events) -> sparse.csr_array:
    """The summed amplitudes of each cell's events in overlapping windows, as (windows, cells)."""
    stride = _stride(events)
    first = (events.onset / stride).astype(np.int32)
    windows = (first[:, None] + np.arange(_OVERLAP, dtype=np.int32)).ravel()
    # In each cell's own unit, so that no scale of the traces can overflow a product.
    sizes = np.repeat((events.amplitude / events.thresholds[events.cell]).astype(np.float32), _OVERLAP)
    starts = np.append(0, np.cumsum(_OVERLAP * events.counts)).astype(np.int32)
    shape = (int(len(events.bins) / stride) + _OVERLAP, events.cells)
    trains = sparse.csc_array((sizes, windows, starts), shape).tocsr()
    trains.sum_duplicates()
    return trains


def correlation_matrix(events: Events) -> np.ndarray:
    """Pearson's correlation of the event trains, as (cells, cells); NaN for a cell without events."""
    return _to_correlation(_covariance(event_trains(events)))


def signal_and_noise(events: Events, recording: Recording) -> tuple[np.ndarray, np.ndarray] | None:
    """The correlations of what stimuli and behaviour predict, and of what they leave; None without them."""
    trains, stride = event_trains(events), _stride(events)
    windows = trains.shape[0]
    middles = events.bins.time_at((np.arange(windows) + 1 - _OVERLAP / 2) * stride)
    if not len(events) or (design := design_matrix(recording, middles)) is None:
        return None
    responses = Responses(design)
    projected = responses.project(trains)
    # One cell's prediction comes from other trials than the other's activity, so shared noise adds nothing.
    products = np.tensordot(responses.coefficients(projected), projected, ((0, 1), (0, 1)))
    mean = trains.sum(axis=0) / np.float32(windows)
    signal, total = products / windows - np.outer(mean, mean), _covariance(trains)
    noise = _to_correlation(total - signal)
    by_chance = np.sqrt(2 * _OVERLAP * design.shape[1]) / windows
    reliable = signal.diagonal() > _RELIABLE_DEVIATIONS * by_chance * total.diagonal()
    np.fill_diagonal(signal, signal.diagonal() * reliable)
    return _to_correlation(signal), noise


def mean_correlation(events: Events) -> float | None:
    """The mean of `correlation_matrix` over pairs, from the variance of the cells' sum."""
    trains = event_trains(events).astype(float)
    windows = trains.shape[0]
    variance = trains.power(2).sum(axis=0) / windows - (trains.sum(axis=0) / windows) ** 2
    cells = np.count_nonzero(variance > 0)
    if cells < 2:
        return None
    total = trains @ np.where(variance > 0, variance, np.inf) ** -0.5
    return float((total.var() - cells) / (cells * (cells - 1)))


def _stride(events: Events) -> float:
    """The bins from one window to the next. Windows widen for events that rise slowly."""
    return max(WINDOW_SECONDS * events.bins.rate, 2 * events.usual_rise, _OVERLAP) / _OVERLAP


def _covariance(trains: sparse.csr_array) -> np.ndarray:
    windows = trains.shape[0]
    mean = trains.sum(axis=0) / np.float32(windows)
    return lagged_products(trains, trains, np.arange(windows), 0) / windows - np.outer(mean, mean)


def _to_correlation(covariance: np.ndarray) -> np.ndarray:
    """A covariance as a symmetric correlation matrix, in place; NaN for a cell that never varies."""
    variance = covariance.diagonal()
    scale = np.where(variance > 0, variance, np.nan) ** -0.5
    covariance += covariance.T
    covariance *= np.outer(scale, scale) / 2
    np.fill_diagonal(covariance, np.where(np.isnan(scale), np.nan, 1))
    return np.clip(covariance, -1, 1, out=covariance)
