"""Random wiring. Every matrix is [source, target]."""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled

MODULE_CELLS = 100
LINKS_PER_CELL = 12
LINKS_BETWEEN_MODULES_PER_CELL = 3


def split_into_modules(cells: int, rng: np.random.Generator, count: int | None = None) -> np.ndarray:
    """Each cell's module, of about a hundred cells unless their count is given."""
    sizes = rng.uniform(0.75, 1.25, count or max(1, round(cells / MODULE_CELLS)))
    edges = np.cumsum(sizes) / sizes.sum() * cells
    return rng.permutation(np.searchsorted(edges, np.arange(cells) + 0.5))


def draw_links(affinity: np.ndarray, links_per_cell: float, rng: np.random.Generator) -> np.ndarray:
    """Links drawn without replacement, with odds in proportion to each pair's affinity."""
    odds = np.array(affinity, float)
    np.fill_diagonal(odds, 0)
    count = min(round(links_per_cell * len(odds)), int(np.count_nonzero(odds)))
    links = np.zeros(odds.size, bool)
    if count:
        links[np.argpartition(-odds.ravel() / rng.exponential(size=odds.size), count - 1)[:count]] = True
    return links.reshape(odds.shape)


def modular_links(
    modules: np.ndarray,
    clustering: np.ndarray,
    rng: np.random.Generator,
    within: float = LINKS_PER_CELL,
    between: float = LINKS_BETWEEN_MODULES_PER_CELL,
) -> np.ndarray:
    """The challenge's rule: each module at its own clustering, and random links between them."""
    links = draw_links(modules[:, None] != modules, between, rng)
    for module, target in enumerate(clustering):
        members = np.flatnonzero(modules == module)
        inside = draw_links(np.ones((len(members),) * 2), min(within, len(members) / 4), rng)
        links[np.ix_(members, members)] = rewire_to_clustering(inside, target, rng)
    return links


def mean_clustering(links: np.ndarray) -> float:
    """Fagiolo's directed clustering coefficient, averaged over cells."""
    both_ways = links.astype(np.float32) + links.T
    degree = both_ways.sum(axis=0)
    possible = 2 * (degree * (degree - 1) - 2 * (links & links.T).sum(axis=0))
    closed = ((both_ways @ both_ways) * both_ways).sum(axis=0)
    return float(np.mean(closed / np.maximum(possible, 1)))


def rewire_to_clustering(links: np.ndarray, target: float, rng: np.random.Generator) -> np.ndarray:
    """Swap the targets of pairs of links, which keeps every degree, until the clustering is reached.

    A target that the degrees do not allow gives the nearest clustering that the swaps found.
    """
    links = links.copy()
    sources, targets = (np.ascontiguousarray(ends) for ends in np.nonzero(links))
    direction = 1 if mean_clustering(links) < target else -1
    for _ in range(400 if len(sources) > 1 else 0):
        if direction * (target - mean_clustering(links)) <= 0:
            break
        tries = rng.integers(len(sources), size=(4 * len(sources), 2))
        _swap(links, sources, targets, tries, direction, max(1, len(sources) // 40))
    return links


@compiled()
def _swap(
    links: np.ndarray, sources: np.ndarray, targets: np.ndarray, tries: np.ndarray, direction: int, most: int
) -> None:
    both_ways = links.astype(np.int16)
    both_ways += links.T
    for attempt in range(len(tries)):
        first, second = tries[attempt, 0], tries[attempt, 1]
        a, b, c, d = sources[first], targets[first], sources[second], targets[second]
        if a == d or c == b or links[a, d] or links[c, b]:
            continue
        moves = ((a, b, -1), (c, d, -1), (a, d, 1), (c, b, 1))
        triangles = 0
        for source, target, change in moves:
            shared = 0
            for other in range(len(links)):
                shared += both_ways[source, other] * both_ways[target, other]
            triangles += change * shared
            both_ways[source, target] += change
            both_ways[target, source] += change
        accepted = direction * triangles > 0
        for source, target, change in moves:
            if accepted:
                links[source, target] = change > 0
            else:
                both_ways[source, target] -= change
                both_ways[target, source] -= change
        if accepted:
            targets[first], targets[second] = d, b
            most -= 1
            if most == 0:
                return
