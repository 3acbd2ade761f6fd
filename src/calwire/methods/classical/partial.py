"""Partial correlation of thresholded rises: the method that won the challenge (Sutera et al. 2014)."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from calwire._runtime.progress import track
from calwire.errors import InputError
from calwire.signals import Activity

if TYPE_CHECKING:
    from calwire.signals.conditioning import Conditioned

# In standard deviations of a rise without a spike, so that any unit of fluorescence serves.
THRESHOLDS = (2.3, 2.8, 3.5)
# The mean rise of a frame, in the same unit, at which large rises get half their extra weight.
BUSY = 0.3
_EXTRA_WEIGHT = 0.2
# Frames with a higher mean are scaled down to it, so that a few large bursts cannot decide the result.
BURST = 10.0
_FRAMES_PER_BLOCK = 512
# Beyond this, the settings take turns to save memory, and a sample of the cells gives the ridge.
_MOST_CELLS_SIDE_BY_SIDE = 2000


def partial_correlation(activity: Activity) -> np.ndarray:
    """The symmetric scores of an activity's cells, as (cells, cells)."""
    from calwire.signals.blind import remove_decay
    from calwire.signals.conditioning import condition
    from calwire.signals.unmixing import unmix

    if activity.raw:
        raise InputError('The method partial needs a detector; choose "difference" or "deconvolution".')
    conditioned = condition(activity.recording)
    if activity.unmixes(by_default=False):
        unmix(conditioned, activity.recording.positions)
    deconvolved = activity.detector == "deconvolution"
    if deconvolved:
        remove_decay(conditioned)
    return partial_scores(conditioned, deconvolved)


def partial_scores(conditioned: Conditioned, deconvolved: bool = False) -> np.ndarray:
    """Smooth, difference, threshold, weigh down busy frames, and average over filters and thresholds.

    Deconvolved traces have no noise left to measure or to cut off, and keep the unit that they have.
    """
    from calwire._runtime.threads import in_threads
    from calwire.signals.steps import noise

    traces = conditioned.traces
    # The difference of a moving sum over some frames is the rise across that many frames.
    spans = sorted({max(conditioned.width - 2, 1), max(conditioned.width - 1, 2)})
    units = {
        span: np.array([1 if deconvolved else noise(row[span:] - row[:-span]) for row in traces], np.float32)
        for span in spans
    }

    def score(index: int) -> np.ndarray:
        span, threshold = settings[index]
        return _partial(_covariance(traces, conditioned.usable, span, units[span], threshold)).astype(
            np.float32
        )

    settings = list(product(spans, (0.0,) if deconvolved else THRESHOLDS))
    if len(traces) <= _MOST_CELLS_SIDE_BY_SIDE:
        each: Iterable[np.ndarray] = in_threads(score, len(settings), "Partial correlation")
    else:
        each = map(score, track(range(len(settings)), "Partial correlation"))
    scores = reduce(np.add, each) / len(settings)
    # Rounding must not give a direction to a score that has none.
    return np.add(scores, scores.T, dtype=float) / 2


def _covariance(
    traces: np.ndarray, usable: np.ndarray, span: int, unit: np.ndarray, threshold: float
) -> np.ndarray:
    cells, frames = traces.shape
    products, sums = np.zeros((cells, cells)), np.zeros(cells)
    block = max(_FRAMES_PER_BLOCK, cells // 2)
    for start in range(span, frames, block):
        stop = min(start + block, frames)
        rises = (traces[:, start:stop] - traces[:, start - span : stop - span]) / unit[:, None]
        rises *= rises > threshold
        rises *= usable[start:stop]
        population_rate = rises.mean(axis=0)
        rises += rises * rises * (_EXTRA_WEIGHT / (1 + population_rate / BUSY))
        rises /= np.maximum(population_rate / BURST, 1)
        products += rises @ rises.T
        sums += rises.sum(axis=1)
    return products - np.outer(sums, sums) / max(usable[span:].sum(), 1)


def _partial(covariance: np.ndarray) -> np.ndarray:
    """A ridge the size of the median eigenvalue stands in for the winner's dropping of small components."""
    from calwire.methods.inverse import symmetric_inverse

    some = slice(None, None, -(-len(covariance) // _MOST_CELLS_SIDE_BY_SIDE))
    median = float(np.median(np.linalg.eigvalsh(covariance[some, some])))
    ridge = max(median, 1e-6 * covariance.diagonal().mean(), 1e-9)
    np.fill_diagonal(covariance, covariance.diagonal() + ridge)
    precision = symmetric_inverse(covariance)
    scale = precision.diagonal() ** -0.5
    precision *= scale
    precision *= -scale[:, None]
    return precision
