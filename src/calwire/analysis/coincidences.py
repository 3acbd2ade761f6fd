"""Which pairs of cells begin events together more often than chance, and than the population's bursts, give.

Of two cells' events that lie within some seconds of each other, a known share lies within a fraction of a
second if the cells are independent, however their rates drift. A cell's own bursts and rhythms make that
count vary more than a binomial one, by a factor that follows from the two cells' spectra.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import betainc, gammainc, ndtr, xlogy

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.analysis.nearby import EventList, count_near
from calwire.signals.events import Events

# The usual window on either side of an event, and the others that are tried.
WINDOW_SECONDS, OTHER_WINDOWS = 0.2, (0.1, 0.4, 1.0)
# Another must show this much more evidence, as from one pair at six deviations, which chance does not give.
_DECISIVE, _CHANCE_DEVIATIONS, _CELLS_FOR_WINDOW = 10.0, 3.0, 128
# Chance is read from within this time, or ten windows if that is longer. Slower changes count as drift.
DRIFT_SECONDS, _LEAST_WINDOWS = 5.0, 10
# Spectra are taken over lags this many times the wide window.
_SPECTRUM_SPAN = 12
# Moments are alike in population activity if their numbers of events differ by less than this factor.
_POPULATION_STEP = 1.25
# From this share of the active cells on, each cell may take its own part in the population's activity.
_LEAST_SHARE_OF_BURST = 0.25
# An event counts by its size over the cell's mean, up to this: with more, chance gives too many small
# p-values where events are rare. In eighths, sums of weights are exact.
_HEAVIEST, _WEIGHT_STEP = 2.0, 1 / 8
# Between these normal deviates a p-value may decide a call, and is worth computing exactly.
_EXACT_BETWEEN = (1.0, 7.0)
_CELLS_PER_TILE = 256
_HAIR = 1e-8


@dataclass(frozen=True, eq=False)
class Coincidences:
    """The pairs beyond chance, most significant first, and every pair's excess.

    Attributes
    ----------
    first, second, ratio, p_value, beyond_bursts : arrays of shape (pairs,)
    excess : array of shape (cells, cells)
        The coincidences beyond chance, in standard deviations. Symmetric, and zero on the diagonal.
    unit : float
        The correlation that an excess of 1 stands for.
    window : float
        The seconds within which two events coincide.
    """

    first: np.ndarray
    second: np.ndarray
    ratio: np.ndarray
    p_value: np.ndarray
    beyond_bursts: np.ndarray
    excess: np.ndarray
    unit: float
    window: float


def find_coincidences(events: Events, fdr: float, window: float | None = None) -> Coincidences:
    """Test every pair. The `window` is in seconds; by default it is chosen from the events."""
    bins, cells = events.bins, events.cells
    # Time stands still where no event can be found, or all cells would seem to pause together.
    clock, length = np.cumsum(events.usable, dtype=float), max(int(events.usable.sum()), 1)
    at = np.ceil(events.onset).astype(int)
    # Each cell's clock is off by a hair, so that events a whole window apart coincide half of the time.
    by_cell = EventList(
        clock[at] + events.onset - at + 1 + events.cell * _HAIR, events.cell, _weights(events)
    )
    order = np.argsort(by_cell.time)
    in_time = EventList(*(each[order] for each in by_cell))
    reach = _best_reach(in_time, events, length) if window is None else bins.span(window)
    wide, share = _wide_reach(reach, bins.span(DRIFT_SECONDS), length)
    spectra, least = _weighted_spectra(by_cell, cells, reach, wide)
    in_stratum, per_event = _population_model(in_time, reach, cells)
    excess = np.zeros((cells, cells), np.float32)

    def test(tile: int) -> tuple[np.ndarray, ...]:
        """The pairs whose second cell is in the tile, and whose p-value could pass."""
        start, stop = tile * _CELLS_PER_TILE, min((tile + 1) * _CELLS_PER_TILE, cells)
        dispersion = np.maximum(
            spectra[:stop] @ spectra[start:stop].T, np.outer(least[:stop], least[start:stop])
        )
        near, around = (
            np.triu(count_near(in_time, in_time.cell, each, stop, range(start, stop)), 1 - start) / dispersion
            for each in (reach, wide)
        )
        excess[:stop, start:stop] = _deviations(near, share * around)
        pairs = np.nonzero(near > share * around)
        p_value = _binomial_tail(near[pairs], around[pairs], share)
        pairs = tuple(index[p_value <= fdr] for index in pairs)
        by_bursts = in_stratum[:stop] @ per_event[start:stop].T + per_event[:stop] @ in_stratum[start:stop].T
        count, expected = near[pairs], share * around[pairs]
        p_bursts = _poisson_tail(count, np.maximum(by_bursts[pairs] / 2 / dispersion[pairs], expected))
        return pairs[0], pairs[1] + start, count / expected, p_value[p_value <= fdr], p_bursts

    tiles = in_threads(test, -(-cells // _CELLS_PER_TILE), "Counting coincidences")
    first, second, ratio, p_value, p_bursts = map(np.concatenate, zip(*tiles, strict=True))
    active = int(np.count_nonzero(events.counts))
    tests = active * (active - 1) // 2
    called = np.flatnonzero(p_value <= _largest_passing(p_value, tests, fdr))
    called = called[np.argsort(p_value[called], kind="stable")]
    beyond = p_bursts <= _largest_passing(p_bursts, tests, fdr)
    excess += excess.T
    first, second, ratio, p_value, beyond = (each[called] for each in (first, second, ratio, p_value, beyond))
    unit = (2 * reach / length) ** 0.5
    return Coincidences(first, second, ratio, p_value, beyond, excess, unit, reach / bins.rate)


def _weights(events: Events) -> np.ndarray:
    """A larger event holds more spikes, and several may have merged into it."""
    means = np.bincount(events.cell, events.step, events.cells) / np.maximum(events.counts, 1)
    weights = np.clip(events.step / means[events.cell], _WEIGHT_STEP, _HEAVIEST)
    return (np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP).astype(np.float32)


def _deviations(count: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """By Anscombe's transform, under which a few chance coincidences do not look like many deviations."""
    return 2 * (np.sqrt(count + 0.375) - np.sqrt(expected + 0.375))


def _best_reach(in_time: EventList, events: Events, length: int) -> int:
    """The window, in bins, at which the pairs of a sample of the cells stand out most."""
    bins, stride = events.bins, -(-events.cells // _CELLS_FOR_WINDOW)
    sampled = in_time.cell % stride == 0
    sample = EventList(
        in_time.time[sampled], in_time.cell[sampled] // stride, np.ones(sampled.sum(), np.float32)
    )
    cells = -(-events.cells // stride)

    @cache
    def within(reach: int) -> np.ndarray:
        return np.triu(count_near(sample, sample.cell, reach, cells, range(cells)), 1)

    @cache
    def evidence(reach: int) -> float:
        wide, share = _wide_reach(reach, bins.span(DRIFT_SECONDS), length)
        beyond = _deviations(within(reach), share * within(wide)) - _CHANCE_DEVIATIONS
        return float(np.sum(np.maximum(beyond, 0) ** 2))

    usual = max(bins.span(WINDOW_SECONDS), round(events.usual_rise / 2))
    best = max(sorted({bins.span(seconds) for seconds in OTHER_WINDOWS}), key=evidence)
    return best if evidence(best) > evidence(usual) + _DECISIVE else usual


def _wide_reach(reach: int, least: int, length: int) -> tuple[int, float]:
    """The window from which chance is read, and the share of its pairs of events that coincide by chance."""
    wide = max(reach + 1, min(max(least, _LEAST_WINDOWS * reach), length // 4))
    return wide, _area_within(reach, length) / _area_within(wide, length)


def _area_within(reach: int, length: int) -> int:
    """The area in which two moments of the recording lie within `reach` of each other."""
    reach = min(reach, length)
    return reach * (2 * length - reach)


def _weighted_spectra(by_cell: EventList, cells: int, reach: int, wide: int) -> tuple[np.ndarray, np.ndarray]:
    """A row for each cell, and what the weights alone would make of it.

    The product of two rows is the variance of the two cells' coincidences, over that of a binomial count.
    """
    lags = _SPECTRUM_SPAN * wide
    correlograms = np.zeros((cells, lags), np.float32)
    _add_autocorrelograms(*by_cell, correlograms)
    correlograms *= np.hanning(2 * lags + 1)[lags:-1].astype(np.float32)
    total, squares = (np.bincount(by_cell.cell, by_cell.weight**power, cells) + 1e-9 for power in (1, 2))
    spectra = (squares[:, None] + 2 * np.fft.rfft(correlograms, 2 * lags).real) / total[:, None]
    # The test takes the wide window's mean from the narrow one's, and so feels only some frequencies.
    distance = np.arange(-lags, lags) + 0.5
    response = np.abs(np.fft.rfft((abs(distance) < reach) / reach - (abs(distance) < wide) / wide))
    return (spectra * response / np.linalg.norm(response)).astype(np.float32), (squares / total).astype(
        np.float32
    )


@compiled()
def _add_autocorrelograms(time: np.ndarray, cell: np.ndarray, weight: np.ndarray, sums: np.ndarray) -> None:
    for event in range(len(time)):
        for later in range(event + 1, len(time)):
            lag = int(abs(time[later] - time[event]) + 0.5)
            if cell[later] != cell[event] or lag >= sums.shape[1]:
                break
            sums[cell[event], lag] += weight[event] * weight[later]


def _population_model(in_time: EventList, reach: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """What the population's activity alone predicts, as two (cells, strata) arrays.

    A stratum holds the events with about the same number of others around them. The arrays are each cell's
    events in a stratum, and its mean number of events around another cell's event in that stratum.
    """
    at = in_time.time.astype(int)
    totals = np.cumsum(np.pad(np.bincount(at, minlength=1), (reach + 1, reach)))
    others = totals[at + 2 * reach + 1] - totals[at]
    stratum = (np.log(others) / np.log(_POPULATION_STEP)).astype(int)
    strata = int(stratum.max(initial=0)) + 1
    own, with_itself = (
        np.bincount(in_time.cell * strata + stratum, in_time.weight**power, cells * strata).reshape(cells, -1)
        for power in (1, 2)
    )
    near = count_near(in_time, stratum, reach, strata, range(cells)).T - with_itself
    # Few events together may well be one assembly, so there a cell gets only its usual share of them.
    small = _POPULATION_STEP ** np.arange(strata) < _LEAST_SHARE_OF_BURST * np.count_nonzero(own.any(axis=1))
    usual = own[:, small].sum(axis=1, keepdims=True)
    near[:, small] = near[:, small].sum(axis=0) * usual / max(usual.sum(), 1)
    return own.astype(np.float32), (near / np.maximum(own.sum(axis=0) - own, 1)).astype(np.float32)


def _binomial_tail(count: np.ndarray, trials: np.ndarray, share: float) -> np.ndarray:
    """The chance of at least `count`, which is above the mean and need not be whole."""
    count, rest = count.astype(float), (trials - count).astype(float)
    deviance = xlogy(count, count / (share * trials)) + xlogy(rest, rest / ((1 - share) * trials))
    deviate = np.sqrt(2 * np.maximum(deviance, 0))
    p_value, exact = ndtr(-deviate), (deviate > _EXACT_BETWEEN[0]) & (deviate < _EXACT_BETWEEN[1])
    p_value[exact] = betainc(count[exact], rest[exact] + 1, share)
    return p_value


def _poisson_tail(count: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The chance of at least `count`; 1 where that is within a deviation of the mean."""
    p_value, high = np.ones(len(count)), count > mean + np.sqrt(mean)
    p_value[high] = gammainc(count[high].astype(float), mean[high])
    return p_value


def _largest_passing(p_value: np.ndarray, tests: int, fdr: float) -> float:
    """Benjamini and Hochberg's cut, from the smallest p-values of so many tests; negative if none passes."""
    ordered = np.sort(p_value)
    return float(ordered[ordered * tests <= fdr * np.arange(1, len(ordered) + 1)].max(initial=-1))
