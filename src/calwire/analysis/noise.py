"""The noise of a frame against the size of a single event, as a measure of a recording's quality.

Detected events would not do for that size: in more noise only the larger ones are detected. Gaussian noise
adds nothing to the third and fourth cumulants of the changes, whose ratio follows the size of the jumps.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from calwire.core.recording import Recording
from calwire.signals import steps
from calwire.signals.bins import Bins
from calwire.signals.sampling import spread_sample

MOST_CELLS, MOST_BINS = 64, 6000
STEP_SECONDS, SETTLING_SECONDS = 0.3, 0.5
FEWEST_MOMENTS = 30


def relative_noise(recording: Recording, bins: Bins, active: np.ndarray) -> float | None:
    """None where the active cells show no events between bursts."""
    cells, span = spread_sample(np.flatnonzero(active), MOST_CELLS), bins.span(STEP_SECONDS)
    part = bins.between(0, min(len(bins), MOST_BINS))
    at = np.flatnonzero(part.history >= 2 * span)
    if not len(cells) or len(at) < FEWEST_MOMENTS:
        return None
    binned = np.ascontiguousarray(recording.traces[part.frames[:, :, None], cells].mean(axis=1).T)
    # Second differences hold six times the variance of a bin's noise, and little of a transient's decay.
    bends = np.diff(binned, 2).take(at - 2, axis=1)
    noise = np.array([steps.noise(row) for row in bends], np.float32) * (part.frames.shape[1] / 6) ** 0.5
    means = uniform_filter1d(binned / noise[:, None], span, origin=(span - 1) // 2)
    changes = (means.take(at, 1) - means.take(at - span, 1)).astype(float)
    if len(changes) >= 8:
        # Away from what the cells do together, events are mostly single.
        shared = changes.mean(axis=0)
        away = np.abs(shared - np.median(shared))
        calm = ~maximum_filter1d(away > 4.5 * np.median(away), 2 * bins.span(SETTLING_SECONDS) + 1)
        changes = (changes - shared)[:, calm]
    if changes.shape[1] < FEWEST_MOMENTS:
        return None
    changes -= changes.mean(axis=1, keepdims=True)
    squares = changes**2
    third = np.median((squares * changes).mean(axis=1))
    fourth = np.median((squares**2).mean(axis=1) - 3 * squares.mean(axis=1) ** 2)
    return float(third / fourth) if third > 0 and fourth > 0 else None
