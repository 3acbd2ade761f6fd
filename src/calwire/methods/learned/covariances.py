"""From sums of products to scores that are about z-scores, whatever the recording's size."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigvalsh

from calwire._runtime.threads import in_threads
from calwire.methods.inverse import symmetric_inverse
from calwire.methods.learned.pair_features import off_diagonal

SHRINKAGE = 3.0
_LEAST_EIGENVALUE = 0.05


def coincidence_score(excess: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return excess / np.sqrt(expected + 0.5 * expected.mean() + 0.05)


def _scales(covariance: np.ndarray) -> np.ndarray:
    variance = np.maximum(covariance.diagonal(), 0)
    return np.sqrt(variance + 0.02 * variance.mean() + 1e-6)


def precision_of(
    covariance: np.ndarray, samples: float, shrinkage: float, *, definite: bool = True
) -> np.ndarray:
    """The inverse, with a ridge of ``shrinkage`` times the variance that other cells leave unexplained.

    A difference of covariances may not be positive `definite`, and then gets a ridge that makes it so.
    """
    scale = np.outer(*[_scales(covariance)] * 2)
    correlation = (covariance / scale).astype(np.float64)
    diagonal = 1.004 + min(0.1 * len(covariance) / (samples + 1), 1)
    np.fill_diagonal(correlation, diagonal)
    if not definite:
        diagonal += max(_LEAST_EIGENVALUE - eigvalsh(correlation, subset_by_index=(0, 0))[0], 0)
        np.fill_diagonal(correlation, diagonal)
    inverse = symmetric_inverse(correlation)
    if shrinkage:
        np.fill_diagonal(correlation, diagonal + shrinkage / np.median(inverse.diagonal()))
        del inverse
        inverse = symmetric_inverse(correlation)
    inverse /= scale
    return inverse.astype(np.float32)


def partial_score(precision: np.ndarray, samples: float) -> np.ndarray:
    scale = np.sqrt(precision.diagonal())
    return -precision / np.outer(scale, scale / np.float32(np.sqrt(samples + 1)))


def correlations(covariance: np.ndarray, samples: float) -> list[np.ndarray]:
    scale = _scales(covariance)
    plain = covariance / np.outer(scale, scale / np.float32(np.sqrt(samples + 1)))
    return [plain, partial_score(precision_of(covariance, samples, SHRINKAGE), samples)]


def regression(precision: np.ndarray, products: np.ndarray, samples: float) -> np.ndarray:
    """Each target's channel on all sources but itself, with each target's column at a common spread."""
    slopes = precision @ products
    slopes -= precision * (slopes.diagonal() / precision.diagonal())
    slopes /= np.sqrt(precision.diagonal())[:, None]
    spread = np.abs(slopes).mean(axis=0)
    # With few cells a column's own spread is mostly its links, so the spread of all columns stands in.
    spread = (len(slopes) * spread + 40 * spread.mean()) / (len(slopes) + 40) + 1e-9
    natural = np.sqrt(np.mean(1 / precision.diagonal()) / (samples + 1))
    return slopes * (spread.mean() / np.float32(natural) / spread)


def standardise(scores: np.ndarray) -> tuple[float, float]:
    """Centre, scale and compress in place. The spread and skew that this hides describe the recording."""
    ordered = np.sort(off_diagonal(scores))
    low, middle, high = ordered[(np.array([0.14, 0.45, 0.76]) * (len(ordered) - 1)).astype(int)]
    trust = len(ordered) / (len(ordered) + 60)
    spread = np.sqrt(trust * ((high - low) / 1.8) ** 2 + (1 - trust) * 0.5 + 0.01)
    scores -= np.float32(trust * middle)
    scores /= np.float32(1.5 * spread)
    np.fill_diagonal(scores, 0)
    np.arcsinh(scores, out=scores)
    return float(np.log(spread)), 5 * float(scores.mean())


def standardise_all(scores: dict[str, np.ndarray]) -> dict[str, float]:
    """Standardise each matrix in place, and return the spread and skew of each."""
    matrices = list(scores.values())
    hidden = in_threads(lambda index: standardise(matrices[index]), len(matrices), "Scaling features")
    return {
        f"{moment} of {name}": value
        for name, values in zip(scores, hidden, strict=True)
        for moment, value in zip(("spread", "skew"), values, strict=True)
    }
