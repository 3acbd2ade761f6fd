"""Pair features from the network found so far: neighbourhoods, degrees, and what links look like."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.methods.learned.pair_features import EXCITATORY, INHIBITORY, PairFeatures, off_diagonal

_BEST_LINKS = 5


def graph_features(logits: np.ndarray, measured: list[PairFeatures]) -> PairFeatures:
    cells, (links, inhibition) = logits.shape[1], expit(logits)
    density = float(links.sum() / cells**2 + 1e-6)
    clipped = np.clip(logits, -12, 12) / 3
    for kind in clipped:
        np.fill_diagonal(kind, off_diagonal(kind).mean())

    walk = walk_matrix(links)
    two_steps = walk @ walk
    np.fill_diagonal(two_steps, 0)
    alike = two_steps / two_steps.sum(axis=0)

    def paths(count: np.ndarray) -> np.ndarray:
        return np.log(count + np.float32(0.05)) / 2

    def relative(values: np.ndarray) -> np.ndarray:
        return np.log(values / (values.mean() + 1e-12) + np.float32(0.05))

    directed = {
        "log-odds": clipped[EXCITATORY],
        "probability": 2 * links,
        "log-odds among the target's inputs": _z_scores(clipped[EXCITATORY], 0),
        "log-odds among the source's outputs": _z_scores(clipped[EXCITATORY], 1),
        "paths of two links": paths(links @ links),
        "links from the source's neighbours": relative(alike.T @ links),
        "links to the target's neighbours": relative(links @ alike),
        "likeness to the links": _likeness(links, measured),
        "inhibitory log-odds": clipped[INHIBITORY],
    }
    mutual = {
        "shared sources": paths(links.T @ links),
        "shared targets": paths(links @ links.T),
        "walks of two steps": relative(two_steps),
        "walks of four steps": relative(two_steps @ two_steps),
        "links at this distance": _distance_profile(links, measured[0].named("mutual", "distance"), density),
    }
    cell = {}
    for name, each in {"outputs": links, "inputs": links.T, "inhibitory outputs": inhibition}.items():
        best = -np.sort(-each, axis=1)[:, :_BEST_LINKS]
        cell[name] = relative(each.sum(axis=1))
        cell[f"best {name}"], cell[f"very best of the {name}"] = 2 * best.mean(axis=1), 2 * best[:, 0]

    sure = links**2 / ((links**2).sum() + 1)
    whole = {"log density": np.log(density + 1e-3) + 2, "reciprocity": 3 * (sure * links.T).sum()}
    for name, each in {"links": links, "inhibitory links": inhibition}.items():
        whole[f"{name} a cell"] = np.log(each.sum() / cells + 0.1) - 2
        whole[f"sure {name} a cell"] = np.log((each**3).sum() / cells + 0.01) / 2
        whole[f"certainty of {name}"] = 3 * (each**2).sum() / (each.sum() + 1)
    spreads = cell | mutual
    for name in ("outputs", "inputs", "walks of four steps", "links at this distance"):
        whole[f"spread of {name}"] = spreads[name].std()
    for part in measured:
        for level, way, weights in (
            ("directed", "", sure),
            ("directed", "reversed ", sure.T),
            ("mutual", "", sure),
        ):
            means = weights.ravel() @ getattr(part, level).reshape(cells**2, -1)
            whole |= {
                f"{way}links' {name}": mean for name, mean in zip(part.names[level], means, strict=True)
            }
    return PairFeatures.of(directed, mutual, cell, whole)


def walk_matrix(links: np.ndarray) -> np.ndarray:
    """One step of a random walk along the links in either direction, in its symmetric form."""
    walk = links + links.T + np.float32(0.02 / len(links))
    return walk / np.sqrt(np.outer(*[walk.sum(axis=0)] * 2))


def _z_scores(values: np.ndarray, axis: int) -> np.ndarray:
    return (values - values.mean(axis, keepdims=True)) / (2 * values.std(axis, keepdims=True) + 0.1)


def _distance_profile(links: np.ndarray, distance: np.ndarray, density: float) -> np.ndarray:
    """How much likelier links are at each pair's distance, as this recording itself shows it."""
    place = np.sqrt(np.maximum(distance + 1, 0), dtype=np.float32) * 8
    ring = off_diagonal(np.rint(place).astype(np.intp))
    found, pairs = np.bincount(ring, off_diagonal(links)), np.bincount(ring)
    profile = np.log((found + 10 * density) / (pairs + 10) / density + 0.02)
    return np.interp(place, np.arange(len(profile)), profile)


def _likeness(links: np.ndarray, measured: list[PairFeatures]) -> np.ndarray:
    """The features' linear fit to the links found so far, which adapts to dynamics that training lacked."""
    pairs = links.size
    blocks = [each.reshape(pairs, -1) for part in measured for each in (part.directed, part.mutual)]
    weights = np.array([np.ones(pairs), (links - links.mean()).ravel()], np.float32) / pairs
    means, products = np.hstack([weights @ block for block in blocks])
    upper = {(i, j): blocks[i].T @ blocks[j] for j in range(len(blocks)) for i in range(j + 1)}
    order = range(len(blocks))
    covariance = np.block([[upper[i, j] if i <= j else upper[j, i].T for j in order] for i in order]) / pairs
    covariance = covariance + (0.01 + 100 / pairs) * np.eye(len(means)) - np.outer(means, means)
    edges = np.cumsum([block.shape[1] for block in blocks])[:-1]
    slopes = np.split(np.linalg.solve(covariance, products).astype(np.float32), edges)
    fit = np.sum([block @ part for block, part in zip(blocks, slopes, strict=True)], axis=0)
    return ((fit - fit.mean()) / (2 * fit.std() + 1e-6)).reshape(links.shape)
