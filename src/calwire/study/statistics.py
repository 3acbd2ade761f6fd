"""Effect sizes and permutation tests over the units of a design."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from calwire.study.design import Design

ALPHA = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Effect:
    """The last condition less the first, within strata. NaN where the rows are too few to say."""

    reference_mean: float
    difference: float
    low: float
    high: float
    hedges_g: float
    p: float  # of the t-test, which serves to screen and not to report

    @property
    def condition_mean(self) -> float:
        mean = self.reference_mean + self.difference
        return 0.0 if abs(mean) < _ROUNDING * abs(self.difference) else mean


def effect(design: Design, values: np.ndarray) -> Effect:
    """The effect on the rows' values, with a 95% interval from Student's t.

    The means weigh the strata as the difference does. Plain means would let a plate that holds more of one
    condition pass its own level off as that condition's.
    """
    known = design.informative(values)
    if not known.any():
        return Effect(*[np.nan] * 6)
    values = np.where(known, values, np.nan)
    (difference,), (error,), freedom = _fit(design, design.level[None], values)
    weights, intercepts = [], []
    for rows in filter(len, (rows[known[rows]] for rows in design.strata)):
        level = design.level[rows] - design.level[rows].mean()
        weights.append(level @ level)
        intercepts.append(
            values[rows].mean() - level @ values[rows] / weights[-1] * design.level[rows].mean()
        )
    groups = [values[known & (design.level == level)] for level in np.unique(design.level[known])]
    spare, hedges_g = known.sum() - len(groups), np.nan
    if spare > 1 and (squares := sum(len(group) * group.var() for group in groups)) > 0:
        hedges_g = difference / np.sqrt(squares / spare) * (1 - 3 / (4 * spare - 1))
    margin = error * stdtrit(freedom, 1 - ALPHA / 2)
    p = _tail(difference, error, freedom) if freedom > 0 else np.nan
    mean = np.average(intercepts, weights=weights)
    return Effect(*map(float, (mean, difference, difference - margin, difference + margin, hedges_g, p)))


@dataclass(frozen=True)
class Tests:
    """For each measure. The p-values are NaN where no outcome could have been significant."""

    sign: np.ndarray
    p: np.ndarray
    corrected: np.ndarray


def permutation_tests(
    design: Design,
    measures: Sequence[np.ndarray],
    covariates: Sequence[np.ndarray | None] | None = None,
    contrasts: int = 1,
) -> Tests:
    """Two-sided tests of the rows' values, each holding its covariate equal if it has one.

    The correction is Westfall and Young's step-down over the measures, which allows for their correlation,
    times the number of contrasts in the study. Six pairs have too few arrangements for that product ever to
    be significant. So where arrangements are too few, the contrast must pass the step-down on its own, and
    the factor is applied to Student's t, under Holm's correction for the measures.
    """
    sign, p, corrected = np.full((3, len(measures)), np.nan)
    observed, shuffled, smallest = {}, {}, {}
    for index, values in enumerate(measures):
        smallest[index] = design.smallest_p(np.isfinite(values))
        if smallest[index] > ALPHA:
            continue
        difference, error, freedom = _fit(
            design,
            np.vstack([design.level, design.arrangements]),
            values,
            covariates[index] if covariates else None,
        )
        tails = _tail(difference, error, freedom)
        sign[index] = np.sign(np.nan_to_num(difference[0]))
        observed[index], shuffled[index] = tails[0] * (1 + 1e-6), tails[1:]  # a tie survives rounding
    order = sorted(observed, key=observed.__getitem__)
    step_down = holm = 0.0
    for rank, index in enumerate(order):
        p[index] = np.mean(shuffled[index] <= observed[index])
        least = np.min([shuffled[other] for other in order[rank:]], axis=0)
        step_down = max(step_down, float(np.mean(least <= observed[index])))
        holm = max(holm, observed[index] * (len(order) - rank))
        too_few = smallest[index] * contrasts > ALPHA
        corrected[index] = min(1.0, max(step_down, contrasts * (holm if too_few else step_down)))
    return Tests(sign, p, corrected)


def _fit(
    design: Design, arrangements: np.ndarray, values: np.ndarray, covariate: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each arrangement's least-squares difference and its standard error, and the degrees of freedom."""
    known = np.isfinite(values) if covariate is None else np.isfinite(values + covariate)
    nothing = np.full(len(arrangements), np.nan)
    if not known.any():
        return nothing, nothing, 0
    held = (design.stratum[known, None] == np.unique(design.stratum[known])).astype(float)
    if covariate is not None:
        held = np.column_stack([held, covariate[known]])
    basis, sizes, _ = np.linalg.svd(held, full_matrices=False)
    basis = basis[:, sizes > _ROUNDING * sizes[0]]
    labels, outcome = (
        each - each @ basis @ basis.T
        for each in (arrangements[:, known] / (design.levels - 1), values[known])
    )
    if np.abs(outcome).max() <= _ROUNDING * np.abs(values[known]).max():
        outcome[:] = 0
    spread = np.einsum("ar,ar->a", labels, labels)
    spread[spread < _ROUNDING] = np.nan
    difference, freedom = labels @ outcome / spread, int(known.sum()) - basis.shape[1] - 1
    if freedom < 1:
        return difference, nothing, 0
    unexplained = np.maximum(outcome @ outcome - difference**2 * spread, _ROUNDING * (outcome @ outcome))
    return difference, np.sqrt(unexplained / freedom / spread), freedom


def _tail(difference: np.ndarray, error: np.ndarray, freedom: int) -> np.ndarray:
    """The t-test's p-value, which puts measures with different numbers of rows on one scale."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(2 * stdtr(freedom, -np.abs(difference / error)), nan=1.0)
