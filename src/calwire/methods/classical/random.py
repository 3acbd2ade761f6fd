"""The level of chance."""

from __future__ import annotations

import numpy as np

from calwire.methods.classical.lags import whole_number
from calwire.signals import Activity


def noise(activity: Activity, *, seed: int = 0) -> np.ndarray:
    """Uniform scores that depend on the seed and the number of cells alone."""
    cells = activity.recording.cells
    return np.random.default_rng(whole_number("seed", seed, 0)).random((cells, cells))
