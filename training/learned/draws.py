"""Shorthand for drawing a simulation's settings."""

from __future__ import annotations

import zlib

import numpy as np


class Draws:
    def __init__(self, *seed: int | str) -> None:
        self.rng = np.random.default_rng([zlib.crc32(str(part).encode()) for part in seed])

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return float(np.exp(self.between(np.log(low), np.log(high))))

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """Uniform with that probability, and otherwise zero."""
        return self.between(low, high) if self.chance(probability) else 0.0

    def spread(self, sigma: float, *shape: int) -> np.ndarray:
        """Log-normal factors with a mean of one."""
        return self.rng.lognormal(-(sigma**2) / 2, sigma, shape)
