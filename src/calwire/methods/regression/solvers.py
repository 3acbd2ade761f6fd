"""Coordinate descent for both regressions, on many targets at once.

Each returns effects as ``[lag, source, target]``, in standard errors: what a source explains of a target once
the others have been fitted. Unlike a shrunken coefficient, that also orders the sources which are left out.
A target's own past is fitted without any penalty.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.methods.regression.design import Design

PENALTIES = (2.5, 2.0, 1.6, 1.25, 1.0)
# What predicts best leaves other cells' effects underfitted, and those would pass for links.
_UNDERSMOOTHING = 0.35
_TARGETS_FOR_TUNING = 64
_TARGETS_PER_TILE, _SOURCES_PER_BLOCK, _BLOCKS_PER_PANEL = 256, 16, 8
_MOST_SWEEPS = 40
_TOLERANCE = 0.02
_PRIOR_ROUNDS = 4


def lasso(design: Design, penalty: float | str) -> tuple[np.ndarray, dict[str, Any]]:
    """The effects under an L1 penalty, which "auto" chooses, and the penalty that was used."""

    def expected_error(index: int) -> float:
        """Mallows' Cp, an unbiased estimate of the error of prediction."""
        targets = _some_targets(design)
        coefficients, effects = fit(design, targets, penalty=PENALTIES[index])
        explained = coefficients * (design.with_targets(targets) + effects - coefficients)
        return 2 * np.count_nonzero(coefficients) - float(explained.sum(dtype=float))

    if isinstance(penalty, str):
        errors = in_threads(expected_error, len(PENALTIES), "Choosing the penalty")
        penalty = _UNDERSMOOTHING * PENALTIES[int(np.argmin(errors))]
    return _all_effects(design, penalty=float(penalty)), {"penalty": float(penalty)}


def spike_and_slab(design: Design) -> tuple[np.ndarray, dict[str, Any]]:
    """Variational Bayes. The share of sources in the slab and both variances are fitted to the data.

    The spike has a width of its own, which takes up the faint effects of everything that is not a link.
    """
    share, spike, slab = 0.05, 1.0, 9.0
    targets = _some_targets(design)
    others = np.arange(design.cells)[:, None] != targets
    for _ in range(_PRIOR_ROUNDS):
        effects = fit(design, targets, prior=(share, spike, slab))[1].reshape(design.cells, design.lags, -1)
        squares = np.mean(effects**2, axis=1, dtype=float)[others]
        inside = _inclusion(squares, design.lags, share, spike, slab)
        share = float(np.clip(inside.mean(), 0.005, 0.3))
        spike = float(np.clip(np.average(squares, weights=1 - inside + 1e-9) - 1, 1, 3))
        slab = float(max(np.average(squares, weights=inside + 1e-9) - 1, 4 * spike))
    details = {"slab_share": share, "spike_variance": spike, "slab_variance": slab}
    return _all_effects(design, prior=(share, spike, slab)), details


def _some_targets(design: Design) -> np.ndarray:
    return np.arange(0, design.cells, -(-design.cells // _TARGETS_FOR_TUNING))


def _all_effects(design: Design, **shrinkage: Any) -> np.ndarray:
    cells = np.arange(design.cells)
    tiles = np.array_split(cells, -(-design.cells // _TARGETS_PER_TILE))
    parts = in_threads(lambda tile: fit(design, tiles[tile], **shrinkage)[1], len(tiles), "Regressing")
    effects = np.hstack(parts).reshape(design.cells, design.lags, -1).transpose(1, 0, 2)
    effects[:, cells, cells] = 0
    return effects


def fit(
    design: Design,
    targets: np.ndarray,
    penalty: float = 0.0,
    prior: tuple[float, float, float] = (0.5, 1.0, 1.0),
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and effects as (variables, targets), under the penalty or, without one, the prior.

    One product brings a panel of sources up to date with all the others, and a small one each of its blocks
    with the blocks before it, so nearly all the work is BLAS's.
    """
    correlation, wanted = design.correlation, design.with_targets(targets)
    coefficients, width = np.zeros_like(wanted), _SOURCES_PER_BLOCK * design.lags
    for sweep in range(_MOST_SWEEPS):
        largest = 0.0
        for first in range(0, len(correlation), width * _BLOCKS_PER_PANEL):
            panel, fitted = slice(first, first + width * _BLOCKS_PER_PANEL), slice(None if sweep else first)
            left = wanted[panel] - correlation[panel, fitted] @ coefficients[fitted]
            within, values = correlation[panel, panel], coefficients[panel]
            undone = values.copy()
            for start in range(0, len(within), width):
                block, own = slice(start, start + width), targets - (first + start) // design.lags
                left[block] += within[block, :start] @ undone[:start]
                among = within[block, block].copy()
                step = _sweep(among, values[block], left[block], own, design.lags, penalty, prior)
                largest = max(largest, step)
                undone[block] -= values[block]
        if largest < _TOLERANCE:
            break
    return coefficients, wanted - correlation @ coefficients + coefficients


@compiled(fastmath=True)
def _sweep(
    correlation: np.ndarray,
    coefficients: np.ndarray,
    left: np.ndarray,
    own: np.ndarray,
    lags: int,
    penalty: float,
    prior: tuple[float, float, float],
) -> float:
    """Update each variable of a block in turn, and return the largest step."""
    share, spike, slab = prior
    largest, count = 0.0, len(own)
    kept, steps = np.ones(count), np.empty(count, np.float32)
    for variable in range(len(left)):
        source, lag = divmod(variable, lags)
        if lag == 0 and not penalty:
            for target in range(count):
                squares = 0.0
                for each in range(variable, variable + lags):
                    squares += (left[each, target] + coefficients[each, target]) ** 2
                inside = _inclusion(squares / lags, lags, share, spike, slab)
                kept[target] = inside * slab / (1 + slab) + (1 - inside) * spike / (1 + spike)
        for target in range(count):
            alone = left[variable, target] + coefficients[variable, target]
            value = kept[target] * (alone - min(max(alone, -penalty), penalty))
            if own[target] == source:
                value = alone if lag else 0.0
            steps[target] = value - coefficients[variable, target]
            coefficients[variable, target] = value
            largest = max(largest, abs(steps[target]))
        for later in range(variable + 1, len(left)):
            weight, row = correlation[later, variable], left[later]
            for target in range(count):
                row[target] -= weight * steps[target]
    return largest


@compiled()
def _inclusion(squares: Any, lags: int, share: float, spike: float, slab: float) -> Any:
    """The chance that a source is in the slab, from the mean of its squared effects."""
    evidence = squares * (1 / (1 + spike) - 1 / (1 + slab)) - np.log((1 + slab) / (1 + spike))
    return 1 / (1 + (1 - share) / share * np.exp(-lags * evidence / 2))
