"""How much of the cells' activity rises and falls with that of other cells."""

from __future__ import annotations

import numpy as np

from calwire.methods.learned.spike_trains import SpikeTrains

_BIN_SECONDS, _BINS_PER_BLOCK = 0.3, 16
_MOST_CELLS = 400
_RIDGE = 1.0  # on the correlation matrix
_QUIET_SHARE = 0.25


def shared_drive(trains: SpikeTrains) -> float:
    """The share of a cell's spikes that come on top of its rate while the other cells predict quiet.

    The prediction is a ridge regression on the other cells, fitted on one half of the recording and applied
    to the other, so that independent cells give 0. Network bursts count too, whatever causes them.
    """
    width = max(round(_BIN_SECONDS * trains.rate), 1)
    chosen = np.arange(0, trains.cells, -(-trains.cells // _MOST_CELLS))
    usable = np.flatnonzero(np.bincount(np.flatnonzero(trains.usable) // width) > width / 2)
    counts = trains.of_cells(chosen).binned(width)[:, usable]
    scores = (counts - counts.mean(axis=1, keepdims=True)) / (counts.std(axis=1, keepdims=True) + 1e-9)
    half = np.arange(len(usable)) // _BINS_PER_BLOCK % 2 == 0
    predicted = np.empty_like(scores)
    for fitted in (half, ~half):
        correlation = scores[:, fitted] @ scores[:, fitted].T / max(fitted.sum(), 1)
        precision = np.linalg.inv(correlation + _RIDGE * np.eye(len(chosen)))
        slopes = np.eye(len(chosen)) - precision / precision.diagonal()[:, None]
        predicted[:, ~fitted] = slopes @ scores[:, ~fitted]
    quiet = predicted <= np.quantile(predicted, _QUIET_SHARE, axis=1, keepdims=True)
    at_rest = (counts * quiet).sum(axis=1) / quiet.sum(axis=1)
    return float(np.clip(1 - np.mean(at_rest / (counts.mean(axis=1) + 1e-9)), 0, 1))
