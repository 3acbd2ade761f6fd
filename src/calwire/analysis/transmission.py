"""Cross-correlograms of estimated spikes, and how many spikes of the target each of the source's adds.

The peak of a correlogram is measured against its flanks, which removes all slow shared activity. What the
stimuli and behaviour predict, and what goes with the other cells' spikes, is regressed out. Population bursts
count for next to nothing, since in them every cell follows every other.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.ndimage import correlate1d, gaussian_filter1d, uniform_filter1d

from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.signals.covariates import Responses, design_matrix

BLOCKS = 20  # of time, from whose differences the errors are taken
_PEAK_SECONDS, _FLANK_SECONDS, _SHOWN_SECONDS = 0.025, 0.05, 0.3  # each on either side
# In a frame. Larger counts are bursts, in which the indicator saturates and spikes are counted badly.
_MOST_SPIKES = 1.5
_BURST_SECONDS, _BURST_DEVIATIONS = 0.5, 1.5
_BURST_WEIGHT = 0.002  # not 0, so that a cell which fires only in bursts has an estimate, with a large error
_LEAST_DETECTED = 0.5
_LEAST_POWER = 0.1  # of a source's peak, as a share of its spikes; a rhythm could make it vanish
_TINY = 1e-6


@dataclass(frozen=True)
class Peaks:
    """The central peaks of some pairs' correlograms. Each attribute has a value for each pair.

    Attributes
    ----------
    transmission, error
        Extra spikes of the target for each of the source's, and the standard error of that.
    lag, lag_error
        The mean seconds by which the extra spikes follow the source's, and its standard error.
    shared
        The part of the peak that was put down to the other cells, in the unit of `transmission`.
    gain
        The target's spikes for each spike of the other cells.
    """

    transmission: np.ndarray
    error: np.ndarray
    lag: np.ndarray
    lag_error: np.ndarray
    shared: np.ndarray
    gain: np.ndarray


class Correlator:
    """One recording's estimated spikes, ready to be correlated.

    Parameters
    ----------
    spikes : sparse array of shape (cells, frames)
    recording : Recording
        For its clock, gaps, stimuli and behaviour. Its traces are not read.

    Attributes
    ----------
    weights : array of shape (frames,)
        1 between population bursts, nearly 0 in them, and 0 where a lag would reach across a gap.
    counts : array of shape (cells,)
        Each cell's spikes, with those weights.
    """

    def __init__(self, spikes: sparse.csr_array, recording: Recording) -> None:
        self.rate = recording.rate
        self.cells, self.frames = spikes.shape
        self.reach = max(1, round(_PEAK_SECONDS * self.rate))
        self._span = self.reach + max(2, round(_FLANK_SECONDS * self.rate))
        self._spikes = spikes.copy()
        np.minimum(self._spikes.data, _MOST_SPIKES, out=self._spikes.data)
        self._filters = _peak_filters(self.reach, self._span)
        self.weights = self._frame_weights(recording)
        self._blocks = time_blocks(self.weights > 0)
        self._triggers = self._split_by_block()
        self.counts = self._triggers.sum(axis=1).reshape(self.cells, BLOCKS).sum(axis=1) + _TINY
        self._fits = _fit_covariates(self._spikes, recording)
        self._population = self._spikes.sum(axis=0) - self._predicted(slice(None))
        with_population = self._triggers @ correlate1d(self._population, self._filters[0])
        self._with_population = _leave_one_out(with_population.reshape(self.cells, BLOCKS))

    def train(self, cell: int) -> np.ndarray:
        """A cell's spikes in each frame."""
        entries = slice(*self._spikes.indptr[cell : cell + 2])
        train = np.zeros(self.frames, np.float32)
        train[self._spikes.indices[entries]] = self._spikes.data[entries]
        return train

    def peaks(self, sources: np.ndarray, targets: np.ndarray) -> Peaks:
        """Measure these pairs, given as two arrays of cell indices."""
        found, groups = np.empty((6, len(sources))), _by_cell(targets)
        own, detected = self._autocorrelations

        def measure(group: int) -> None:
            target, pairs = groups[group]
            train, source = self._unexplained(target), sources[pairs]
            filtered = np.column_stack([correlate1d(train, each) for each in self._filters])
            peak, moment = np.moveaxis(_leave_one_out(self._sums(source, filtered)), 2, 0)
            # The other cells are the population without the pair, so their sums follow by subtraction.
            with_source = self._with_population[source] - own[source] - peak
            with_target = self._with_population[target] - own[target] - peak
            pair = own[source] + own[target] + 2 * peak
            others = self._population_power - 2 * (with_source + with_target) - pair
            power = np.maximum(own[source], _LEAST_POWER * self.counts[source, None])
            # One spike's worth of ridge keeps the gain at 0 where there are no other cells.
            unshared = np.maximum(others - with_source**2 / power, 0) + 1
            gain = (with_target - with_source * peak / power) / unshared
            shared = gain * with_source
            scale = power * detected[target]
            transmission = (peak - shared) / scale
            lag = moment / np.maximum(np.abs(peak - shared)[:, :1], _TINY) / self.rate
            share = np.clip(transmission[:, 0], 0, 0.5)
            counting = np.sqrt((share * (1 - share) + 1 / self.counts[source]) / self.counts[source])
            found[:, pairs] = (
                transmission[:, 0],
                np.maximum(_jackknife_error(transmission), counting),
                np.clip(lag[:, 0], -self.reach / self.rate, self.reach / self.rate),
                _jackknife_error(lag),
                (shared / scale)[:, 0],
                gain[:, 0],
            )

        in_threads(measure, len(groups), "Measuring correlograms")
        return Peaks(*found)

    @property
    def lags(self) -> np.ndarray:
        """The lags of `correlograms`, in frames."""
        shown = max(round(_SHOWN_SECONDS * self.rate), self._span + 2)
        return np.arange(-shown, shown + 1)

    def correlograms(
        self, sources: np.ndarray, targets: np.ndarray, peaks: Peaks
    ) -> tuple[np.ndarray, np.ndarray]:
        """The target's spikes in each frame around one of the source's: observed, and expected with no link.

        Both have the shape (pairs, lags). `peaks` are those of the same pairs.
        """
        lags = self.lags
        observed, unexplained, own, population = np.empty((4, len(sources), len(lags)))

        def around(cells: np.ndarray, series: np.ndarray) -> np.ndarray:
            triggers = self._triggers[_rows(cells)]
            windows = sliding_window_view(np.pad(series, lags[-1]), len(lags))[triggers.indices]
            ends = triggers.indptr[::BLOCKS]
            by_cell = sparse.csr_array((triggers.data, np.arange(ends[-1]), ends), (len(cells), ends[-1]))
            return by_cell @ windows / self.counts[cells, None]

        for target, pairs in _by_cell(targets):
            observed[pairs] = unexplained[pairs] = around(sources[pairs], self.train(target))
            if self._fits:
                unexplained[pairs] = around(sources[pairs], self._unexplained(target))
        for source, pairs in _by_cell(sources):
            own[pairs] = around(np.array([source]), self._unexplained(source))
            population[pairs] = around(np.array([source]), self._population)
        shared = peaks.gain[:, None] * (population - own - unexplained)
        own -= own[:, np.abs(lags) > self._span].mean(axis=1, keepdims=True)
        passed_on = (peaks.transmission * self._autocorrelations[1][targets])[:, None] * own
        # What is left is slow, so it is drawn through the peak from the flanks.
        slow, peak = unexplained - shared - passed_on, np.abs(lags) <= self.reach
        slow[:, peak] = level = slow[:, ~peak & (np.abs(lags) <= self._span)].mean(axis=1, keepdims=True)
        slow = gaussian_filter1d(slow, self._span / 2, mode="nearest")
        slow[:, peak] = level
        return observed, np.maximum(observed - unexplained + shared + slow, 0)

    @cached_property
    def _population_power(self) -> np.ndarray:
        return self._with_population.sum(axis=0)

    @cached_property
    def _autocorrelations(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's peak with itself, and the share of one spike that its estimates find.

        In a noisy trace a spike is estimated as a fraction of one, and so would be a spike that a link adds.
        """
        own, detected = np.empty((self.cells, BLOCKS)), np.empty(self.cells)
        width = 2 * self.reach + 1
        for cell in range(self.cells):
            peak = correlate1d(self._unexplained(cell), self._filters[0])
            certainty = np.minimum(width * uniform_filter1d(self.train(cell), width), 1)
            own[cell], found = self._sums(np.array([cell]), np.column_stack([peak, certainty]))[0].T
            detected[cell] = found.sum() / self.counts[cell]
        return _leave_one_out(own), np.maximum(detected, _LEAST_DETECTED)

    def _frame_weights(self, recording: Recording) -> np.ndarray:
        width = 2 * max(round(_BURST_SECONDS * self.rate / 2), self._span) + 1
        whole = np.zeros(self.frames, bool)
        whole[: -self._span] = recording.history[self._span :] >= 2 * self._span
        if not whole.any():
            return np.zeros(self.frames, np.float32)
        active = np.zeros(self.frames, np.float32)
        for cell in range(self.cells):
            active += np.minimum(width * uniform_filter1d(self.train(cell), width), 1)
        low, usual = np.quantile(active[whole], [0.16, 0.5])
        spread = max(abs(usual) ** 0.5, usual - low)
        # The 2 is the pair itself, whose own coincidence must not look like a burst.
        beyond = (active - usual - _BURST_DEVIATIONS * spread - 2) / (spread + 2)
        return (np.clip(1 - beyond, _BURST_WEIGHT, 1) * whole).astype(np.float32)

    def _split_by_block(self) -> sparse.csr_array:
        """The weighted spikes, with a row for each cell and block."""
        spikes = self._spikes.tocoo()
        entries = (spikes.row * BLOCKS + self._blocks[spikes.col], spikes.col)
        shape = (self.cells * BLOCKS, self.frames)
        return sparse.csr_array((spikes.data * self.weights[spikes.col], entries), shape)

    def _sums(self, cells: np.ndarray, series: np.ndarray) -> np.ndarray:
        """Each column of `series` summed over each cell's spikes, as (cells, blocks, columns)."""
        return (self._triggers[_rows(cells)] @ series).reshape(len(cells), BLOCKS, -1)

    def _predicted(self, cells: slice) -> np.ndarray:
        predicted = np.zeros(self.frames, np.float32)
        for frames, design, coefficients in self._fits:
            predicted[frames] = design @ coefficients[:, cells].sum(axis=1)
        return predicted

    def _unexplained(self, cell: int) -> np.ndarray:
        return self.train(cell) - self._predicted(slice(cell, cell + 1))


def time_blocks(usable: np.ndarray) -> np.ndarray:
    """Each frame's block, of `BLOCKS` that follow each other and hold equally many usable frames."""
    return np.minimum((np.cumsum(usable) - usable) * BLOCKS // max(int(usable.sum()), 1), BLOCKS - 1)


def _peak_filters(reach: int, span: int) -> np.ndarray:
    """Weights on the lags that give a peak's area and its first moment, and 0 on any straight line."""
    lags = np.arange(-span, span + 1)
    peak = np.abs(lags) <= reach
    area = np.where(peak, 1, -peak.sum() / (~peak).sum())
    moment = np.where(peak, lags, -np.sign(lags) * np.sum(lags[peak] ** 2) / np.abs(lags[~peak]).sum())
    return np.array([area, moment], np.float32)


def _fit_covariates(
    spikes: sparse.csr_array, recording: Recording
) -> list[tuple[np.ndarray, sparse.csr_array, np.ndarray]]:
    """For each fold of the frames: those frames, their design matrix, and each cell's coefficients."""
    valid = np.flatnonzero(recording.valid)
    if (design := design_matrix(recording, recording.times[valid])) is None:
        return []
    responses = Responses(design)
    fits = responses.coefficients(responses.project(spikes.T.tocsr()[valid]))
    return [(valid[fold], design[fold], fit) for fold, fit in zip(responses.frames, fits, strict=True)]


def _by_cell(cells: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each cell that occurs, with the places at which it does."""
    order = np.argsort(cells, kind="stable")
    distinct, starts = np.unique(cells[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))


def _rows(cells: np.ndarray) -> np.ndarray:
    return (cells[:, None] * BLOCKS + np.arange(BLOCKS)).ravel()


def _leave_one_out(sums: np.ndarray) -> np.ndarray:
    """From sums in each block along the second axis: their total, then the total without each block."""
    total = sums.sum(axis=1, keepdims=True, dtype=float)
    return np.concatenate([total, total - sums], axis=1)


def _jackknife_error(estimates: np.ndarray) -> np.ndarray:
    return np.sqrt((BLOCKS - 1) * estimates[:, 1:].var(axis=1))
