"""Two conditions compared over units: effect sizes, and permutation tests within blocks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, count
from math import comb, prod

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
MOST_EXACT = 20_000
RANDOM_ARRANGEMENTS = 9_999
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Design:
    """One row for each unit in each condition. Conditions may be exchanged between rows of one stratum.

    A unit in both conditions is a stratum of its own. Other units share one if they lie in the same blocks.
    """

    recordings: list[list[list[int]]]  # of each row, by block
    unit: list[str]
    treated: np.ndarray
    stratum: np.ndarray

    @classmethod
    def of(cls, units: Sequence[str], blocks: Sequence[str], sides: Sequence[bool | None]) -> Design:
        """From each recording's unit, block and side: False for the reference, and None to leave it out."""
        in_block = defaultdict(set)
        for block, side in zip(blocks, sides, strict=True):
            in_block[block].add(side)
        found: dict[str, dict[bool, dict[str, list[int]]]] = defaultdict(dict)
        for index, (unit, block, side) in enumerate(zip(units, blocks, sides, strict=True)):
            if side is not None and in_block[block] >= {False, True}:
                found[unit].setdefault(side, {}).setdefault(block, []).append(index)
        strata = defaultdict(list)
        for unit, of_unit in sorted(found.items()):
            paired = len(of_unit) == 2
            shared = of_unit[False].keys() & of_unit[True].keys() if paired else set()
            for side, by_block in sorted(of_unit.items()):
                recordings = [by_block[block] for block in sorted(shared or by_block)]
                strata[unit if paired else frozenset(by_block)].append((recordings, unit, side))
        mixed = [rows for rows in strata.values() if len({side for _, _, side in rows}) == 2]
        rows = [(*row, number) for number, stratum in enumerate(mixed) for row in stratum]
        return cls(
            [row[0] for row in rows],
            [row[1] for row in rows],
            np.array([row[2] for row in rows], bool),
            np.array([row[3] for row in rows], int),
        )

    @property
    def pairs(self) -> int:
        return len(self.unit) - len(set(self.unit))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each row's mean of its recordings' values, with equal weight on each block. NaN is skipped."""
        return np.array(
            [_mean(np.array([_mean(values[block]) for block in row])) for row in self.recordings], float
        )

    def smallest_p(self, known: np.ndarray | None = None) -> float:
        """The least two-sided p-value that these rows could give."""
        known = np.ones(len(self.unit), bool) if known is None else known
        sizes = np.bincount(self.stratum[known]).tolist()
        treated = np.bincount(self.stratum[known], self.treated[known]).astype(int).tolist()
        mirrored = all(
            2 * some == size or some in (0, size) for size, some in zip(sizes, treated, strict=True)
        )
        return min(1.0, (1 + mirrored) / prod(map(comb, sizes, treated)))

    @property
    def exact(self) -> bool:
        return prod(comb(len(rows), int(self.treated[rows].sum())) for rows in self._strata) <= MOST_EXACT

    @cached_property
    def arrangements(self) -> np.ndarray:
        """Which rows are treated: every way if they are few, or else the true way and random ones."""
        if not self.exact:
            drawn = np.tile(self.treated, (RANDOM_ARRANGEMENTS + 1, 1))
            rng = np.random.default_rng(0)
            for rows in self._strata:
                drawn[1:, rows] = rng.permuted(drawn[1:, rows], axis=1)
            return drawn
        every = np.zeros((1, len(self.unit)), bool)
        for rows in self._strata:
            chosen = np.array(list(combinations(rows, int(self.treated[rows].sum()))))
            ways = np.zeros((len(chosen), len(self.unit)), bool)
            np.put_along_axis(ways, chosen, True, axis=1)
            every = (every[:, None] | ways).reshape(-1, len(self.unit))
        return every

    @property
    def _strata(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.stratum == stratum) for stratum in np.unique(self.stratum)]


@dataclass(frozen=True)
class Effect:
    """Treated less reference, within strata. NaN where the rows are too few to say."""

    difference: float
    low: float
    high: float
    standardised: float  # Hedges' g
    p: float  # of the t-test, which serves to screen and not to report


def effect(design: Design, values: np.ndarray) -> Effect:
    """The effect on the rows' values, with a 95% interval from Student's t."""
    (difference,), (error,), freedom = _fit(design, design.treated[None], values)
    groups = [values[np.isfinite(values) & (design.treated == side)] for side in (False, True)]
    spare = sum(map(len, groups)) - 2
    standardised = np.nan
    if spare > 1 and (squares := sum(np.sum((group - _mean(group)) ** 2) for group in groups)) > 0:
        standardised = difference / np.sqrt(squares / spare) * (1 - 3 / (4 * spare - 1))
    margin = error * stdtrit(freedom, 1 - ALPHA / 2)
    p = _tail(difference, error, freedom) if freedom > 0 else np.nan
    return Effect(*map(float, (difference, difference - margin, difference + margin, standardised, p)))


@dataclass(frozen=True)
class Tests:
    """For each measure. The p-values are NaN where no outcome could have been significant."""

    sign: np.ndarray
    p: np.ndarray
    corrected: np.ndarray


def permutation_tests(
    design: Design, measures: Sequence[np.ndarray], covariate: np.ndarray | None = None, contrasts: int = 1
) -> Tests:
    """Two-sided tests of the rows' values, holding a covariate equal if one is given.

    The correction is Westfall and Young's step-down over the measures, which allows for their
    correlation, times the number of contrasts in the study.
    """
    sign, p, corrected = np.full((3, len(measures)), np.nan)
    observed, shuffled = {}, {}
    for index, values in enumerate(measures):
        if design.smallest_p(np.isfinite(values)) * contrasts > ALPHA:
            continue
        difference, error, freedom = _fit(
            design, np.vstack([design.treated, design.arrangements]), values, covariate
        )
        tails = _tail(difference, error, freedom)
        sign[index] = np.sign(np.nan_to_num(difference[0]))
        observed[index], shuffled[index] = tails[0] * (1 + 1e-6), tails[1:]
    order = sorted(observed, key=observed.__getitem__)
    so_far = 0.0
    for rank, index in enumerate(order):
        p[index] = np.mean(shuffled[index] <= observed[index])
        least = np.min([shuffled[other] for other in order[rank:]], axis=0)
        so_far = max(so_far, float(np.mean(least <= observed[index])))
        corrected[index] = min(1.0, so_far * contrasts)
    return Tests(sign, p, corrected)


def units_needed(contrasts: int = 1) -> tuple[int, int]:
    """The fewest units in each group, and the fewest paired units, that can give a significant result."""
    apart = next(units for units in count(1) if 2 * contrasts / comb(2 * units, units) <= ALPHA)
    return apart, next(pairs for pairs in count(1) if 2 * contrasts / 2**pairs <= ALPHA)


def _mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan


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
        each - each @ basis @ basis.T for each in (arrangements[:, known].astype(float), values[known])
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
