"""Assemblies: groups of cells that begin events together. A cell may belong to several.

An assembly adds to each pair's coincidences the product of the two cells' loadings. Each is grown from three
cells and then subtracted. It is kept if chance could not give as close a group among all groups of its size,
and that sets the number of assemblies.
"""

from __future__ import annotations

from math import comb, log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri

from calwire.analysis.coincidences import Coincidences, find_coincidences
from calwire.core.links import sample_pairs
from calwire.signals.bursts import find_bursts
from calwire.signals.events import Events

FEWEST_MEMBERS = 3
# The chance that independent cells give an assembly of a given size is less than this.
ERROR_RATE = 0.01
# The number of other cells that chance may be expected to add to an assembly.
STRAY_MEMBERS = 1.0
# A member's loading is at least this share of the typical one, or light from a neighbour would do.
LEAST_LOADING = 0.3
# An assembly adds at least this share to what its members have in common with all cells.
LEAST_SHARE_OF_POPULATION = 0.3
# While a group is small and its loadings are unsure, a cell joins at this share of the typical one.
_JOINING = 0.7
# How far chance may put the median of some excesses from their mean, or one of them from their median.
_MEDIAN_DEVIATIONS = 2.0
# The spread of unrelated pairs is read from the lower half of all pairs, which rare events make too narrow.
_LEAST_SPREAD = 0.85
# One assembly is a part of another if it shares this much of its members.
_SAME = 0.75
# A group is two if its second eigenvalue is this share of its first. Larger ones take too long to check.
_SECOND_GROUP, _MOST_SPLIT = 0.25, 500
_MOST_STEPS, _MOST_ROUNDS, _MOST_SEEDS, _PARTNERS = 8, 4, 1000, 16
# A row's quantile 0.4 lies this many deviations below its mean, and feels no assembly of half of the cells.
_BACKGROUND_QUANTILE, _BACKGROUND_OFFSET = 0.4, 0.253
_MOST_OVER_POPULATION = 2
# In deviations: the excess of most pairs in a population that bursts.
_BURSTING = 1.0
# There, even a burst of this share of the cells is left out, or a single one would pass for an assembly.
_SMALLEST_BURST = 0.25


class _Assembly(NamedTuple):
    members: np.ndarray
    loadings: np.ndarray


def find_assemblies(events: Events, pairs: Coincidences) -> list[np.ndarray]:
    """Each assembly's cells as sorted indices, the strongest assembly first."""
    # Bursts of the whole population would drown the rest. Those of one large assembly leave most pairs alone.
    active = np.flatnonzero(events.counts)
    sample = active[:: 1 + len(active) // 256]
    if (
        len(sample) >= FEWEST_MEMBERS
        and np.quantile(pairs.excess[np.ix_(sample, sample)], _BACKGROUND_QUANTILE) > _BURSTING
    ):
        in_burst = find_bursts(events, _SMALLEST_BURST).holds
        if in_burst.any():
            pairs = find_coincidences(events.where(~in_burst), 0, pairs.window)
    return _assemblies(pairs)


def _assemblies(pairs: Coincidences) -> list[np.ndarray]:
    active = np.flatnonzero(pairs.excess.any(axis=0))
    if len(active) < FEWEST_MEMBERS:
        return []
    left = pairs.excess[np.ix_(active, active)]
    background = _population_loadings(left)
    left -= np.outer(background, background)
    np.fill_diagonal(left, 0)
    low, middle = np.quantile(sample_pairs(left), (0.16, 0.5))
    left /= max(middle - low, _LEAST_SPREAD)

    def fit(start: _Assembly) -> list[_Assembly]:
        grown = _grow(left, start, pairs.unit)
        if grown is not None and (part := _one_of_two(left, grown)) is not None:
            grown = _grow(left, part, pairs.unit)
        if grown is None or not _is_credible(grown, left, background, pairs.unit):
            return []
        _add(left, grown, -1)
        return [grown]

    found: list[_Assembly] = []
    tried: set[frozenset[int]] = set()
    for _ in range(_MOST_ROUNDS):
        count = len(found)
        for members in _closest_triples(left):
            # An assembly found since may have explained them.
            excess = left[members[:, None], members].sum() / 6
            if excess > _least_excess_of_seed(len(left)) and frozenset(members) not in tried:
                tried.add(frozenset(members))
                found += fit(_Assembly(members, np.full(3, np.sqrt(excess))))
        if len(found) == count:
            break
        # The first were fitted while those that overlap them were still in the way.
        earlier, found = found, []
        for each in earlier:
            _add(left, each, 1)
            found += fit(each)
    return [active[members] for members in _distinct(found)]


def _population_loadings(excess: np.ndarray) -> np.ndarray:
    """Each cell's loading on what nearly all cells do together, which is a burst and no assembly."""
    others = np.sort(excess[:, :: 1 + len(excess) // 256])
    usual = np.maximum(others[:, int(_BACKGROUND_QUANTILE * others.shape[1])] + _BACKGROUND_OFFSET, 0)
    level = np.sort(usual)[int(_BACKGROUND_QUANTILE * len(usual))] + np.float32(1e-6)
    # Among few cells, one that is in several assemblies may meet most of the others there.
    return np.minimum(usual, _MOST_OVER_POPULATION * level) / np.sqrt(level)


def _least_excess_of_seed(cells: int) -> float:
    """About the mean excess of the closest triple that chance gives a cell."""
    return sqrt(2 * log(cells**2 / 2) / 3)


def _closest_triples(left: np.ndarray) -> np.ndarray:
    """Each cell with the two partners that make its closest triple, as rows, the closest first."""
    cells, count = np.arange(len(left)), min(_PARTNERS, len(left))
    partners = np.argpartition(left, -count)[:, -count:]
    own = np.where(partners == cells[:, None], -np.inf, np.take_along_axis(left, partners, 1))
    totals = left[partners[:, :, None], partners[:, None, :]] + own[:, :, None] + own[:, None, :]
    totals[:, np.arange(count), np.arange(count)] = -np.inf
    first, second = np.divmod(totals.reshape(len(left), -1).argmax(axis=1), count)
    best = totals[cells, first, second] / 3
    chosen = np.argsort(-best, kind="stable")[
        : min(_MOST_SEEDS, np.sum(best > _least_excess_of_seed(len(left))))
    ]
    return np.column_stack([cells, partners[cells, first], partners[cells, second]])[chosen]


def _grow(left: np.ndarray, start: _Assembly, unit: float) -> _Assembly | None:
    """Alternate between fitting every cell's loading to the members, and choosing the members."""
    members, loadings = start
    deviations = ndtri(1 - STRAY_MEMBERS / max(len(left), 100))
    for _ in range(_MOST_STEPS):
        size = float(loadings @ loadings)
        # A member has no excess with itself. It keeps its loading there, which also damps the steps.
        fitted = loadings @ left[members] / size
        fitted[members] += loadings**3 / size
        # One chance event meets every member that is active, so their evidence is not independent.
        least, typical = deviations * sqrt(1 / size + unit), size / loadings.sum()
        chosen = np.flatnonzero(fitted > max(min(least, _JOINING * typical), LEAST_LOADING * typical))
        # A cell of an overlapping assembly meets only the shared members, which the median does not feel.
        ratios = left[chosen[:, None], members] / loadings
        with_most = np.sort(np.where(chosen[:, None] == members, loadings, ratios))[
            :, (len(members) - 1) // 2
        ]
        allowed = np.maximum(_MEDIAN_DEVIATIONS / sqrt(size), LEAST_LOADING * fitted[chosen])
        chosen = chosen[with_most > fitted[chosen] - allowed]
        if len(chosen) < FEWEST_MEMBERS:
            return None
        settled = np.array_equal(chosen, members)
        members, loadings = chosen, fitted[chosen]
        if settled:
            break
    clear = loadings > least
    return _Assembly(members[clear], loadings[clear]) if clear.sum() >= FEWEST_MEMBERS else None


def _one_of_two(left: np.ndarray, assembly: _Assembly) -> _Assembly | None:
    """If the group is two that overlap, the cells that belong to one of them alone."""
    members, loadings = assembly
    among = left[members[:, None], members] + np.diag(loadings**2)
    if not 2 * FEWEST_MEMBERS <= len(members) <= _MOST_SPLIT:
        return None
    values, vectors = np.linalg.eigh(among)
    # Noise alone gives eigenvalues up to twice the root of the size.
    if values[-2] < max(2 * sqrt(len(members)), _SECOND_GROUP * values[-1]):
        return None
    contrast = vectors[:, -2]
    side = max(contrast > contrast.max() / 2, contrast < contrast.min() / 2, key=np.sum)
    return _Assembly(members[side], loadings[side])


def _is_credible(assembly: _Assembly, left: np.ndarray, background: np.ndarray, unit: float) -> bool:
    """Whether neither chance, a few close pairs, nor the whole population explains the group."""
    members, loadings = assembly
    in_population = background[members] @ background[members]
    if loadings @ loadings < LEAST_SHARE_OF_POPULATION * in_population:
        return False
    among, pairs = left[members[:, None], members], comb(len(members), 2)
    among = np.sort(among[~np.eye(len(members), dtype=bool)])[::2]
    total = np.minimum(among, among[(pairs - 1) // 2] + _MEDIAN_DEVIATIONS).sum()
    # Cells that join the population's bursts share their luck, so their pairs are not independent.
    deviations = total / sqrt(pairs * (1 + 2 * unit * in_population))
    # The chance of any such group is at most that of one, times the number of groups of this size.
    return bool(log_ndtr(-deviations) + log(comb(len(left), len(members))) < log(ERROR_RATE))


def _add(left: np.ndarray, assembly: _Assembly, sign: int) -> None:
    members, loadings = assembly
    left[members[:, None], members] += sign * np.outer(loadings, loadings)
    left[members, members] = 0


def _distinct(found: list[_Assembly]) -> list[np.ndarray]:
    """Without the weaker assemblies that lie mostly within a stronger one."""
    kept: list[set[int]] = []
    for assembly in sorted(found, key=lambda each: -each.loadings @ each.loadings):
        members = set(assembly.members.tolist())
        if all(len(members & other) < _SAME * len(members) for other in kept):
            kept.append(members)
    return [np.array(sorted(members)) for members in kept]
