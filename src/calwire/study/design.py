"""Which units a contrast compares, and between which of them the conditions may be exchanged."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import factorial, prod

import numpy as np

MOST_EXACT = 20_000
RANDOM_ARRANGEMENTS = 9_999


@dataclass(frozen=True)
class Design:
    """One row for each unit in each condition. Conditions may be exchanged between rows of one stratum.

    A unit in several conditions is a stratum of its own. Other units share one if their blocks are alike.
    """

    recordings: list[dict[str, list[int]]]  # of each row, by block
    unit: list[str]
    level: np.ndarray  # 0 for the reference and 1 for the other condition; a trend counts on
    stratum: np.ndarray
    levels: int = 2

    @classmethod
    def of(
        cls, units: Sequence[str], blocks: Sequence[str], level: Sequence[int | None], levels: int = 2
    ) -> Design:
        """From each recording's unit, block and level. A level of None leaves the recording out."""
        in_block = defaultdict(set)
        for block, each in zip(blocks, level, strict=True):
            if each is not None:
                in_block[block].add(each)
        found: dict[str, dict[int, dict[str, list[int]]]] = defaultdict(dict)
        for index, (unit, block, each) in enumerate(zip(units, blocks, level, strict=True)):
            if each is not None and len(in_block[block]) > 1:
                found[unit].setdefault(each, {}).setdefault(block, []).append(index)
        strata = defaultdict(list)
        for unit, of_unit in sorted(found.items()):
            # A paired unit is compared in the blocks that hold it twice, so that no block's level enters.
            held = Counter(block for by_block in of_unit.values() for block in by_block)
            for each, by_block in sorted(of_unit.items()):
                shared = {block: indices for block, indices in by_block.items() if held[block] > 1}
                key = unit if len(of_unit) > 1 else frozenset(by_block)
                strata[key].append((shared or by_block, unit, each))
        mixed = [rows for rows in strata.values() if len({row[2] for row in rows}) > 1]
        rows = [(*row, number) for number, stratum in enumerate(mixed) for row in stratum]
        return cls(
            [row[0] for row in rows],
            [row[1] for row in rows],
            np.array([row[2] for row in rows], int),
            np.array([row[3] for row in rows], int),
            levels,
        )

    @property
    def used(self) -> list[int]:
        """The recordings that enter some row."""
        return [index for row in self.recordings for block in row.values() for index in block]

    @property
    def paired(self) -> int:
        return sum(rows > 1 for rows in Counter(self.unit).values())

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each row's mean of its recordings' values, with equal weight on each block. NaN is skipped."""
        by_block = (np.array([_mean(values[block]) for block in row.values()]) for row in self.recordings)
        return np.array([_mean(each) for each in by_block], float)

    def informative(self, values: np.ndarray) -> np.ndarray:
        """Whether each row has a value, and another condition in its stratum has one too."""
        known = np.isfinite(values)
        for rows in self.strata:
            known[rows] &= len(set(self.level[rows[known[rows]]])) > 1
        return known

    def smallest_p(self, known: np.ndarray | None = None) -> float:
        """The least two-sided p-value that these rows could give."""
        held = [np.sort(self.level[rows if known is None else rows[known[rows]]]) for rows in self.strata]
        # If the reversed order of conditions is an arrangement too, it ties with the true one.
        mirrored = all(len(set(each + each[::-1])) <= 1 for each in held)
        return min(1.0, (1 + mirrored) / prod(map(_count_orders, held)))

    @property
    def exact(self) -> bool:
        return prod(_count_orders(self.level[rows]) for rows in self.strata) <= MOST_EXACT

    @cached_property
    def arrangements(self) -> np.ndarray:
        """The rows' levels in every arrangement if those are few, or else in the true and random ones."""
        if not self.exact:
            drawn = np.tile(self.level, (RANDOM_ARRANGEMENTS + 1, 1))
            rng = np.random.default_rng(0)
            for rows in self.strata:
                drawn[1:, rows] = rng.permuted(drawn[1:, rows], axis=1)
            return drawn
        every = self.level[None]
        for rows in self.strata:
            orders = _orders(np.sort(self.level[rows]))
            every = np.repeat(every, len(orders), axis=0)
            every[:, rows] = np.tile(orders, (len(every) // len(orders), 1))
        return every

    @cached_property
    def strata(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.stratum == stratum) for stratum in np.unique(self.stratum)]


def _count_orders(levels: np.ndarray) -> int:
    return factorial(len(levels)) // prod(map(factorial, np.bincount(levels).tolist()))


def _orders(levels: np.ndarray) -> np.ndarray:
    """Every distinct order of these sorted levels, as rows."""
    rest = levels[levels > levels[0]]
    if not len(rest):
        return levels[None]
    inner, found = _orders(rest), []
    for places in combinations(range(len(levels)), len(rest)):
        found.append(np.full((len(inner), len(levels)), levels[0]))
        found[-1][:, places] = inner
    return np.vstack(found)


def _mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan
