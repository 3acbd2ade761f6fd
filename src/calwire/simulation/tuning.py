"""Scale a network's weights until it bursts at a wanted rate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from calwire._runtime.progress import track
from calwire.simulation.dynamics import Network, Spikes, run

BURST_WINDOW = 0.05
_SETTLING_SECONDS = 2.0
_BURSTS_PER_TRIAL = 12


def burst_rate(spikes: Spikes, members: np.ndarray | None = None) -> float:
    """Bursts a second, a burst being half the members firing within 50 ms. Endless firing is infinite."""
    members = np.ones(spikes.cells, bool) if members is None else members
    chosen = members[spikes.cell]
    half_window = (spikes.time[chosen] / (BURST_WINDOW / 2)).astype(np.int64)
    # Windows overlap by half, so that a burst on an edge still falls within one.
    firing = np.unique(
        np.concatenate([half_window, half_window + 1]) * spikes.cells + np.tile(spikes.cell[chosen], 2)
    )
    bursting = np.bincount(firing // spikes.cells, minlength=1) >= members.sum() / 2
    if bursting.sum() * BURST_WINDOW / 2 > spikes.seconds / 2:
        return np.inf
    return np.count_nonzero(np.diff(bursting.astype(int), prepend=0) == 1) / spikes.seconds


def search_scale(
    excess: Callable[[np.ndarray], np.ndarray], start: np.ndarray, stride: float, trials: int
) -> np.ndarray:
    """The scales at which a noisy, rising ``excess`` (a log ratio to the target) crosses zero.

    The stride, in log units, halves whenever the sign turns, and a small excess takes a small step, so
    that the last trials average out their noise.
    """
    scale, strides, last = start.astype(float), np.full(len(start), stride), np.zeros(len(start))
    for _ in track(range(trials), "Tuning weights"):
        error = np.clip(excess(scale), -1, 1)
        strides[error * last < 0] /= 2
        scale, last = scale * np.exp(-strides * error), error
    return scale


def tune_to_burst_rate(
    network: Network, rate: float, modules: np.ndarray, rng: np.random.Generator, *, by_target: bool = False
) -> Network:
    """The challenge's rule: tune each module alone, then scale them all together.

    A link between modules takes the weight of its source's module, or with ``by_target`` of its target's.
    """
    seconds = float(np.clip(_BURSTS_PER_TRIAL / rate, 10 * _SETTLING_SECONDS, 600))

    def tuned(weights: np.ndarray, groups: np.ndarray, stride: float, trials: int) -> np.ndarray:
        def excess(scale: np.ndarray) -> np.ndarray:
            spikes = run(replace(network, weights=weights * scale[groups]), seconds, rng)
            found = np.array([burst_rate(spikes, groups == group) for group in range(len(scale))])
            return np.log(np.maximum(found / rate, 1e-3))

        return search_scale(excess, np.ones(groups.max() + 1), stride, trials)[groups]

    scales = tuned(network.weights * (modules[:, None] == modules), modules, 0.2, 12)
    weights = network.weights * (scales if by_target else scales[:, None])
    if modules.any():
        weights = weights * tuned(weights, np.zeros_like(modules), 0.1, 10)
    return replace(network, weights=weights)
