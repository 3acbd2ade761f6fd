"""Evidence from the network found so far: neighbourhoods, degrees, and what links look like."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.methods.learned.pair_features import PairFeatures, off_diagonal


def graph_evidence(logits: np.ndarray, measured: PairFeatures) -> PairFeatures:
    cells, links = len(logits), expit(logits)
    density = float(links.sum() / cells**2 + 1e-6)
    clipped = np.clip(logits, -12, 12) / 3
    np.fill_diagonal(clipped, off_diagonal(clipped).mean())

    walk = links + links.T + 0.01 * density
    walk /= np.sqrt(np.outer(*[walk.sum(axis=0)] * 2))
    two_steps = walk @ walk
    np.fill_diagonal(two_steps, 0)
    four_steps = two_steps @ two_steps
    alike = two_steps / two_steps.sum(axis=0)

    def paths(count: np.ndarray) -> np.ndarray:
        return np.log(count + np.float32(0.05)) / 2

    def relative(values: np.ndarray) -> np.ndarray:
        return np.log(values / values.mean() + np.float32(0.05))

    directed = [clipped, 2 * links, _z_scores(clipped, 0), _z_scores(clipped, 1), paths(links @ links)]
    directed += [relative(alike.T @ links), relative(links @ alike)]
    mutual = [paths(links.T @ links), paths(links @ links.T), relative(two_steps), relative(four_steps)]
    mutual.append(_distance_profile(links, measured.mutual[..., -1], density))
    directed.append(_likeness(links, measured))

    cell = []
    for each in (links, links.T):
        best = -np.sort(-each, axis=1)[:, :5]
        cell += [relative(each.sum(axis=1)), 2 * best.mean(axis=1), 2 * best[:, 0]]
    sure = links**2 / ((links**2).sum() + 1)
    whole = [
        np.log(density * cells + 0.1) - 2, np.log(density + 1e-3) + 2,
        3 * (links**2).sum() / (links.sum() + 1), 3 * (sure * links.T).sum(),
        *(each.std() for each in (cell[0], cell[3], mutual[-1], mutual[-2])),
        *(weights.ravel() @ measured.directed.reshape(cells**2, -1) for weights in (sure, sure.T)),
        sure.ravel() @ measured.mutual.reshape(cells**2, -1),
    ]  # fmt: skip
    return PairFeatures.of(directed, mutual, cell, np.hstack(whole))


def _z_scores(values: np.ndarray, axis: int) -> np.ndarray:
    return (values - values.mean(axis, keepdims=True)) / (2 * values.std(axis, keepdims=True) + 0.1)


def _distance_profile(links: np.ndarray, distance: np.ndarray, density: float) -> np.ndarray:
    """How much likelier links are at each pair's distance, as this recording itself shows it."""
    place = np.sqrt(np.maximum(distance + 1, 0), dtype=np.float32) * 8
    ring = off_diagonal(np.rint(place).astype(np.intp))
    found, pairs = np.bincount(ring, off_diagonal(links)), np.bincount(ring)
    profile = np.log((found + 10 * density) / (pairs + 10) / density + 0.02)
    return np.interp(place, np.arange(len(profile)), profile)


def _likeness(links: np.ndarray, measured: PairFeatures) -> np.ndarray:
    """The features' linear fit to the links found so far, which adapts to dynamics that training lacked."""
    cells = len(links)
    directed, mutual = measured.directed.reshape(cells**2, -1), measured.mutual.reshape(cells**2, -1)
    across = directed.T @ mutual
    means = np.concatenate([directed.mean(axis=0), mutual.mean(axis=0)])
    covariance = np.block([[directed.T @ directed, across], [across.T, mutual.T @ mutual]]) / cells**2
    covariance += (0.01 + 100 / cells**2) * np.eye(len(means)) - np.outer(means, means)
    centred = (links - links.mean()).ravel() / cells**2
    slopes = np.linalg.solve(covariance, np.concatenate([centred @ directed, centred @ mutual]))
    fit = directed @ slopes[: directed.shape[1]] + mutual @ slopes[directed.shape[1] :]
    return ((fit - fit.mean()) / (2 * fit.std() + 1e-6)).reshape(cells, cells)
