"""The last correction of the log-odds, which keeps their order.

The pair networks are a little too sure of themselves on cultures that they were not trained on. This
correction is fitted on such cultures alone, which are few, so it is linear in a handful of numbers.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.methods.learned.network import Weights
from calwire.methods.learned.spike_trains import SpikeTrains

_BEND = -1.0


def summary(logits: np.ndarray, trains: SpikeTrains) -> np.ndarray:
    """A constant, how sure the links are, how many a cell has, and the recording's cells, rate and frames."""
    links = expit(logits)
    total = links.sum()
    sizes = [total / trains.cells + 0.05, trains.cells, trains.rate, trains.frames]
    return np.array([1, np.sqrt((links**2).sum() / (total + 1)), *np.log(sizes)])


def bent(logits: np.ndarray, correction: np.ndarray) -> np.ndarray:
    """The correction's last axis holds a shift, and twice the log of the slope on each side of a bend."""
    offset, slopes = logits - _BEND, np.exp(correction[..., 1:] / 2)
    return _BEND + correction[..., :1] + np.where(offset < 0, slopes[..., :1], slopes[..., 1:]) * offset


def calibrated(logits: np.ndarray, trains: SpikeTrains, weights: Weights) -> np.ndarray:
    # Far beyond the recordings that it was fitted on, a linear correction cannot be trusted.
    return bent(logits, summary(logits, trains).clip(weights["least"], weights["most"]) @ weights["slopes"])
