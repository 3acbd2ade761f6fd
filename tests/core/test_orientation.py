"""Telling time from cells by content."""

import numpy as np
import pytest
from scipy.signal import lfilter

from calwire.core.orientation import time_axis


def transients(frames, cells, seed=0, decay=0.9):
    """Noisy cells that also burst together, with gains and baselines that rise from cell to cell."""
    rng = np.random.default_rng(seed)
    spikes = (rng.random((frames, cells)) < 0.02) | (rng.random((frames, 1)) < 0.01)
    traces = lfilter([1], [1, -decay], spikes, axis=0) + rng.normal(0, 0.15, spikes.shape)
    return traces * rng.uniform(0.5, 2, cells) + np.linspace(0, 500, cells)


@pytest.mark.parametrize("shape", [(600, 800), (3000, 12), (200, 200)])
def test_time_is_the_smooth_axis(shape):
    traces = transients(*shape)
    traces[50:60], traces[:, 0] = np.nan, 0
    assert (time_axis(traces), time_axis(traces.T)) == (0, 1)


@pytest.mark.parametrize("matrix", [np.random.default_rng(0).normal(size=(300, 60)), np.ones((99, 99))])
def test_noise_and_constants_tell_nothing(matrix):
    assert time_axis(matrix) is None
