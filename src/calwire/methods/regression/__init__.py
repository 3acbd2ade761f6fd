"""Each target regressed on all sources: `sparse` under an L1 penalty, `bayes` under a spike and slab."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from calwire.errors import InputError
from calwire.methods.classical.lags import whole_number
from calwire.methods.estimate import Estimate
from calwire.signals import Activity

if TYPE_CHECKING:
    from calwire.methods.regression.design import Design

LONGEST_LAG = 20
_BYTES_PER_PAIR, _BYTES_PER_PRODUCT = 250, 16


def sparse_regression(
    activity: Activity, *, max_lag: int = 2, penalty: float | Literal["auto"] = "auto"
) -> Estimate:
    """The penalty is in standard errors of a coefficient."""
    from calwire.methods.regression import solvers

    if penalty != "auto" and (isinstance(penalty, bool) or not isinstance(penalty, Real) or not penalty > 0):
        raise InputError(f'penalty must be "auto" or a number above 0, not {penalty!r}.')
    estimate = _links(activity, max_lag, lambda design: solvers.lasso(design, penalty))
    return replace(estimate, probability=None, confidence=estimate.probability)


def spike_and_slab(activity: Activity, *, max_lag: int = 2) -> Estimate:
    from calwire.methods.regression import solvers

    return _links(activity, max_lag, solvers.spike_and_slab)


def memory_needed(cells: int, frames: int, *, max_lag: int, **options: Any) -> float:
    return cells**2 * (_BYTES_PER_PAIR + _BYTES_PER_PRODUCT * _lags(max_lag) ** 2)


def _lags(max_lag: int) -> int:
    if whole_number("max_lag", max_lag, 1) > LONGEST_LAG:
        raise InputError(f"max_lag may be at most {LONGEST_LAG} frames, not {max_lag}.")
    return int(max_lag) + 1


def _links(
    activity: Activity, max_lag: int, solve: Callable[[Design], tuple[np.ndarray, dict[str, Any]]]
) -> Estimate:
    """The scores are each link's log-odds."""
    from scipy.special import expit

    from calwire.methods.regression.design import design_for
    from calwire.methods.regression.direction import doublet_counts
    from calwire.methods.regression.posterior import link_log_odds
    from calwire.methods.regression.spiking import read_spiking

    lags = _lags(max_lag)
    spiking = read_spiking(activity)
    design = design_for(spiking, lags)
    effects, details = solve(design)
    odds = link_log_odds(effects, design.rarity, *doublet_counts(spiking))[
        np.ix_(spiking.column, spiking.column)
    ]
    if spiking.problems:
        return Estimate(odds, unresolved=" ".join(spiking.problems), details=details)
    chance = expit(odds)
    np.fill_diagonal(chance, 0)
    return Estimate(odds, chance, details=details)
