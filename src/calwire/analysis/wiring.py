"""Graph measures of a network that is known only by its links' probabilities.

Each is the mean over the networks that those probabilities allow. Cutting at a threshold first would make
every measure depend on how many links happened to pass it.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from calwire._runtime.progress import track
from calwire.core.measures import Measures

LABELS = {
    "links": "Expected links (count)",
    "density": "Density (share of pairs linked)",
    "links_per_cell": "Links per cell",
    "clustering": "Clustering",
    "reciprocity": "Reciprocity (share of links returned)",
    "modules": "Modules (count)",
    "modularity": "Modularity",
    "link_length": "Mean link length (positions' unit)",
    "efficiency": "Global efficiency",
    "hubs": "Hub cells (count)",
}
# Fainter probabilities are the method's prior and not the recording's evidence, yet there are enough of
# them to outweigh the links.
FAINTEST = 0.05
INTERVAL_DRAWS, INTERVAL = 200, (0.025, 0.975)
_MOST_PER_CELL = 100
_EFFICIENCY_DRAWS, _EFFICIENCY_SOURCES = 4, 128
_HUB_DEVIATIONS = 3.0
_SMALLEST_MODULE = 3
# Below this mean probability of the expected links, a network's shape is the method's prior.
_LEAST_CERTAINTY = 0.3
_SHAPE_MEASURES = ("clustering", "modularity", "efficiency")
_WIDEST_RECIPROCITY = 0.1


def measure_wiring(
    probability: np.ndarray, positions: np.ndarray | None = None, *, intervals: bool = False, seed: int = 0
) -> Measures:
    """Measure a [source, target] matrix without NaN. Intervals come from networks drawn link by link."""
    links, rng = supported(probability), np.random.default_rng(seed)
    module = _modules(links, seed)
    inputs, outputs = links.sum(axis=0), links.sum(axis=1)
    hub = _stands_out(inputs) | _stands_out(outputs)
    whole = _whole(links, module, positions)
    whole["efficiency"] = float(np.mean([_efficiency(_draw(links, rng)) for _ in range(_EFFICIENCY_DRAWS)]))
    whole |= {"modules": int(module.max()), "hubs": int(hub.sum())}
    cells = {
        "in_degree": inputs,
        "out_degree": outputs,
        "clustering": _local_clustering(links),
        "module": np.where(module > 0, module, np.nan),
        "hub": hub,
    }
    for name in _withheld(probability, links):
        whole[name] = None
        cells.pop(name, None)
    if not intervals:
        return Measures(whole, cells)
    draws = (_draw(links, rng) for _ in track(range(INTERVAL_DRAWS), "Drawing networks"))
    drawn = [_whole(each, module, positions) | {"efficiency": _efficiency(each)} for each in draws]
    spread = {name: [row[name] for row in drawn if None not in (row[name], whole[name])] for name in drawn[0]}
    bounds = {
        name: np.quantile(np.array(values), INTERVAL).tolist() for name, values in spread.items() if values
    }
    return Measures(whole, cells, bounds)


def _withheld(probability: np.ndarray, links: sparse.csr_array) -> list[str]:
    """The measures that these probabilities cannot carry."""
    certain = np.vdot(probability, probability) >= _LEAST_CERTAINTY * probability.sum()
    # Two chances of a half may mean one link of unknown direction, and not a quarter of a returned link.
    surely_returned = ((links + links.T).data - 1).clip(min=0).sum()
    directed = links.multiply(links.T).sum() - surely_returned <= _WIDEST_RECIPROCITY * links.sum()
    return [*(() if certain else _SHAPE_MEASURES), *(() if certain and directed else ("reciprocity",))]


def supported(probability: np.ndarray) -> sparse.csr_array:
    """The probabilities that are not faint."""
    sources, targets = np.nonzero(probability >= FAINTEST)
    values = probability[sources, targets].astype(float)
    most = _MOST_PER_CELL * len(probability)
    kept = (sources != targets) & (
        values >= (np.partition(values, -most)[-most] if len(values) > most else 0)
    )
    return sparse.csr_array((values[kept], (sources[kept], targets[kept])), probability.shape)


def expected_clustering(probability: np.ndarray) -> float:
    return float(np.mean(_local_clustering(supported(probability))))


def expected_reciprocity(probability: np.ndarray) -> float | None:
    return _reciprocity(supported(probability))


def _whole(
    links: sparse.csr_array, module: np.ndarray, positions: np.ndarray | None
) -> dict[str, float | None]:
    """The measures that a formula gives alike for one network and for the mean of many."""
    cells, total, pairs = links.shape[0], float(links.sum()), links.tocoo()
    length = modularity = None
    if total and positions is not None:
        length = float(
            np.linalg.norm(positions[pairs.row] - positions[pairs.col], axis=1) @ pairs.data / total
        )
    if total:
        by_chance = np.bincount(module, links.sum(axis=0)) @ np.bincount(module, links.sum(axis=1)) / total
        modularity = float((pairs.data[module[pairs.row] == module[pairs.col]].sum() - by_chance) / total)
    return {
        "links": total,
        "density": total / (cells * (cells - 1)),
        "links_per_cell": total / cells,
        "clustering": float(np.mean(_local_clustering(links))),
        "reciprocity": _reciprocity(links),
        "modularity": modularity,
        "link_length": length,
    }


def _local_clustering(links: sparse.csr_array) -> np.ndarray:
    """Fagiolo's coefficient as expected triangles over possible ones. NetworkX takes only sure links."""
    either = links + links.T
    triangles = (either @ either).multiply(either).sum(axis=1)
    possible = 2 * (either.sum(axis=1) ** 2 - either.multiply(either).sum(axis=1))
    return np.divide(triangles, possible, out=np.zeros(len(possible)), where=possible > 1e-9)


def _reciprocity(links: sparse.csr_array) -> float | None:
    return float(links.multiply(links.T).sum() / links.sum()) if links.nnz else None


def _draw(links: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    drawn = links.copy()
    drawn.data = (rng.random(links.nnz) < links.data).astype(float)
    drawn.eliminate_zeros()
    return drawn


def _efficiency(network: sparse.csr_array) -> float:
    """The mean inverse length of the shortest paths, from an even sample of the cells if they are many."""
    from scipy.sparse.csgraph import shortest_path

    cells = network.shape[0]
    sources = np.arange(0, cells, -(-cells // _EFFICIENCY_SOURCES))
    steps = shortest_path(network, "D", unweighted=True, indices=sources)
    return float(np.sum(1 / steps[steps > 0]) / (len(sources) * (cells - 1)))


def _modules(links: sparse.csr_array, seed: int) -> np.ndarray:
    """Louvain's communities among the likeliest links, from 1 for the largest; 0 for a cell in none."""
    import networkx as nx

    pairs = sparse.triu(links + links.T).tocoo()
    likeliest = np.argsort(-pairs.data, kind="stable")[: round(links.sum())]
    graph = nx.Graph()
    graph.add_weighted_edges_from(
        zip(*(part[likeliest].tolist() for part in (*pairs.coords, pairs.data)), strict=True)
    )
    module = np.zeros(links.shape[0], int)
    groups = nx.community.louvain_communities(graph, threshold=1e-3, seed=seed) if len(likeliest) else []
    for number, members in enumerate(sorted(groups, key=len, reverse=True), 1):
        module[list(members)] = number * (len(members) >= _SMALLEST_MODULE)
    return module


def _stands_out(degrees: np.ndarray) -> np.ndarray:
    """Far above the usual degree, by both the cells' spread and that of links dealt out at random."""
    usual, high = np.quantile(degrees, (0.5, 0.75))
    spread = max((high - usual) / 0.674, np.sqrt(usual), 1)
    return degrees > usual + _HUB_DEVIATIONS * spread
