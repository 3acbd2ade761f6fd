"""The empirical null: what the scores of unlinked pairs look like, read from the bulk of the matrix itself.

Unlike shuffled or shifted traces, the bulk was exposed to the same bursts, shared drive and drift.
"""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled
from calwire.core.links import sample_pairs

_SHIFTS = np.array([2, 3, 4.5, 7, 10, 15, 22])
_GRID = np.linspace(-6, 26, 321)
_EM_ROUNDS = 30
_WEAKEST_STEP = 2.0


def against_null(scores: np.ndarray, least_spread: float) -> np.ndarray:
    """Scores in standard deviations of the null, which is fitted to the lower half, where no links lie."""
    low, middle = np.quantile(sample_pairs(scores), (0.1, 0.4))
    # Those are the normal distribution's quantiles at -1.28 and -0.25.
    return (scores - middle) / max((middle - low) / 1.028, least_spread) - 0.253


def odds_above_null(deviations: np.ndarray) -> np.ndarray:
    """The odds that each pair is not from the null, under a mixture of upward shifts fitted to all pairs."""
    widths = np.hypot(1, _SHIFTS / 4)
    shifted = _density(_GRID[:, None] - _SHIFTS, widths) * np.exp(2 * np.minimum(_GRID, 0))[:, None]
    null = 0.9 * _density(_GRID, 1.0) + 0.1 * _density(_GRID, 1.5)
    places = np.rint(np.interp(sample_pairs(deviations), _GRID, np.arange(len(_GRID)))).astype(int)
    weights = mixture_weights(np.column_stack([null, shifted])[places], 1.0, [3, *[0.1] * len(_SHIFTS)])
    log_odds = np.maximum.accumulate(np.log(shifted @ weights[1:] / (null * weights[0])))
    return np.exp(np.interp(deviations, _GRID, log_odds))


def _density(values: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    return np.exp(-0.5 * (values / width) ** 2) / width


def mixture_weights(likelihoods: np.ndarray, share: np.ndarray | float, counts: list[float]) -> np.ndarray:
    """The most probable weights of the columns, given prior `counts` for them.

    Each row comes from the mixture with the chance `share`, and otherwise has a likelihood of 1.
    """
    weights = np.full(len(counts), 1 / len(counts))
    for _ in range(_EM_ROUNDS):
        weights = weights * ((share / (1 - share + share * (likelihoods @ weights))) @ likelihoods) + counts
        weights /= weights.sum()
    return weights


@compiled()
def best_detours(coupling: np.ndarray) -> np.ndarray:
    """For each pair, the weaker step of its strongest path through a third cell."""
    best = np.zeros_like(coupling)
    for third in range(len(coupling)):
        steps = coupling[third]
        neighbours = np.flatnonzero(steps > _WEAKEST_STEP)
        for first in neighbours:
            for second in neighbours:
                best[first, second] = max(best[first, second], min(steps[first], steps[second]))
    return best
