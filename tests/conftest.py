"""Fixtures that several test files share."""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from calwire.core.recording import Recording


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout; the test is skipped without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no shared folder beside the checkout")
    return folder


@pytest.fixture(scope="session")
def planted():
    """A recording of 16 cells and its wiring: each even cell drives the next a frame later, amid bursts."""
    rng = np.random.default_rng(0)
    frames, cells = 20_000, 16
    spikes = (rng.random((frames, cells)) < 0.004).astype(float)
    sources = np.arange(0, cells, 2)
    spikes[1:, sources + 1] += spikes[:-1, sources] * (rng.random((frames - 1, len(sources))) < 0.6)
    for start in range(500, frames, 1000):
        spikes[start : start + 5] += rng.poisson(2, (5, cells))
    traces = lfilter([0.2], [1, -0.95], spikes, axis=0) + rng.normal(0, 0.02, spikes.shape)
    wiring = np.zeros((cells, cells), int)
    wiring[sources, sources + 1] = 1
    return Recording(traces, 50.0), wiring
