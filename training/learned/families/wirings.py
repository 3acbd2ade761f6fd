"""The wiring rules that training draws from."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from calwire.simulation.wiring import draw_links, modular_links, rewire_to_clustering, split_into_modules
from training.learned.draws import Draws


def draw_positions(cells: int, draw: Draws) -> np.ndarray:
    """Scattered evenly, or gathered in clumps."""
    if draw.chance(0.85):
        return draw.rng.uniform(size=(cells, 2))
    clumps = draw.rng.uniform(size=(int(draw.between(4, 20)), 2))
    return draw.rng.choice(clumps, cells) + draw.rng.normal(0, draw.between(0.05, 0.12), (cells, 2))


def clustered(cells: int, draw: Draws) -> tuple[np.ndarray, np.ndarray]:
    """Links and module labels: modules of set clustering, unrelated to position."""
    modules = split_into_modules(cells, draw.rng, max(1, round(cells / draw.between(75, 130))))
    clustering = draw.rng.uniform(0.08, 0.62, modules.max() + 1)
    return modular_links(modules, clustering, draw.rng, draw.scale(8, 18), draw.scale(1.5, 5)), modules


def varied(
    positions: np.ndarray,
    draw: Draws,
    spatial: float,
    degree: float,
    preference: np.ndarray | float = 1.0,
    plain: bool = False,
) -> np.ndarray:
    """Links under any mix of distance, hubs, modules, layers, reciprocity and clustering.

    `spatial` is the chance that distance matters, and `preference` a factor on each pair's odds.
    With `plain`, nothing else matters.
    """
    cells = len(positions)
    degree, affinity = min(degree, cells * draw.between(0.15, 0.33)), preference * np.ones((cells, cells))
    if plain:
        return draw_links(affinity, degree, draw.rng)
    affinity *= np.outer(*(draw.spread(draw.sometimes(0.55, 0.1, 0.9), cells) for _ in range(2)))
    if draw.chance(0.1):
        hubs = draw.spread(draw.between(0.4, 0.9), cells)
        affinity *= np.outer(hubs, hubs)
    if draw.chance(spatial):
        reach = np.sqrt(degree / cells / np.pi) * draw.scale(0.7, 3)
        shape = draw.between(1, 2)
        affinity *= np.exp(-((cdist(positions, positions) / reach) ** shape)) + draw.scale(1e-4, 0.08)
    if draw.chance(0.2):
        modules = split_into_modules(cells, draw.rng, int(draw.between(2, 9)))
        affinity *= np.where(modules[:, None] == modules, draw.scale(3, 40), 1)
    if draw.chance(0.08):
        layer = draw.rng.integers(int(draw.between(3, 7)), size=cells)
        affinity *= np.where(layer[:, None] + 1 == layer, draw.scale(4, 30), 1)
    if draw.chance(0.08):
        ring = draw.rng.permutation(cells)
        apart = np.abs(ring[:, None] - ring)
        affinity *= np.where(np.minimum(apart, cells - apart) <= degree * draw.between(0.5, 1.5), 100, 1)
    mirrored = draw.sometimes(0.25, 0.1, 0.6)
    links = draw_links(affinity, degree / (1 + mirrored), draw.rng)
    links |= links.T & (draw.rng.random(links.shape) < mirrored)
    if cells < 200 and draw.chance(0.12):
        links = rewire_to_clustering(links, draw.between(0.15, 0.55), draw.rng)
    return links
