"""Each target regressed on all sources: `sparse` under an L1 penalty, `bayes` under a spike and slab."""

from __future__ import annotations

from collections.abc import Callable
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
    """Rank pairs by a lasso regression. The penalty is in standard errors of a coefficient."""
    from calwire.methods.regression import solvers

    if penalty != "auto" and (isinstance(penalty, bool) or not isinstance(penalty, Real) or not penalty > 0):
        raise InputError(f'penalty must be "auto" or a number above 0, not {penalty!r}.')
    return _ranking(activity, max_lag, lambda design: solvers.lasso(design, penalty))


def spike_and_slab(activity: Activity, *, max_lag: int = 2) -> Estimate:
    """Rank pairs by a Bayesian regression in which most sources have almost no effect."""
    from calwire.methods.regression import solvers

    return _ranking(activity, max_lag, solvers.spike_and_slab)


def memory_needed(cells: int, frames: int, *, max_lag: int, **options: Any) -> float:
    """The bytes that either regression needs beside the traces."""
    return cells**2 * (_BYTES_PER_PAIR + _BYTES_PER_PRODUCT * _lags(max_lag) ** 2)


def _lags(max_lag: int) -> int:
    if whole_number("max_lag", max_lag, 1) > LONGEST_LAG:
        raise InputError(f"max_lag may be at most {LONGEST_LAG} frames, not {max_lag}.")
    return int(max_lag) + 1


def _ranking(
    activity: Activity, max_lag: int, solve: Callable[[Design], tuple[np.ndarray, dict[str, Any]]]
) -> Estimate:
    """The scores are log-odds under a model without shared drive, so they rank pairs and no more."""
    from calwire.methods.regression.design import design_for
    from calwire.methods.regression.direction import doublet_counts
    from calwire.methods.regression.posterior import link_log_odds
    from calwire.methods.regression.spiking import deconvolved_spikes

    lags = _lags(max_lag)
    spiking = deconvolved_spikes(activity)
    design = design_for(spiking, lags)
    effects, details = solve(design)
    scores = link_log_odds(effects, design.rarity, *doublet_counts(spiking))
    in_input_order = np.ix_(spiking.column, spiking.column)
    return Estimate(scores[in_input_order], unresolved=" ".join(spiking.problems) or None, details=details)
