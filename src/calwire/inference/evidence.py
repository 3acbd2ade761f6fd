"""From a Recording to what it shows of some links."""

from __future__ import annotations

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from calwire.analysis.transmission import Correlator
from calwire.analysis.turnover import total_error
from calwire.core.evidence import Correlograms, Evidence
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.inference.limits import check_type
from calwire.inference.pipeline import usable_part
from calwire.methods.resolvable import extent_problems, measure_transients, transient_problems
from calwire.signals.conditioning import condition

# A trace does not show exactly how large one spike is. These shares of the transmission allow for that,
# below the estimate and above it: spikes that are missed only ever lower it.
_SCALE_ERRORS = np.array([0.22, 0.4])
_DEVIATIONS = 2.0
_LEAST_LEAD = 0.4  # standard errors of the lag
_SECONDS_BEFORE, _SECONDS_AFTER = 0.5, 1.5
_MOMENTS = 4
_LEAST_EVENT = 0.5  # spikes


class Estimated:
    """An audited recording, with its estimated spikes and what speaks against trusting them."""

    def __init__(self, recording: Recording, clean: bool = True) -> None:
        # A copy, since a reference to the recording itself would keep it in the cache for ever.
        self.audited = usable_part(recording.replace(), clean)
        self.recording = self.audited.recording
        transients = measure_transients(condition(self.recording))
        self.active = transients.active
        self.problems = extent_problems(self.recording) + transient_problems(transients)
        self.place = np.full(recording.cells, -1)
        self.place[self.audited.kept] = np.arange(self.recording.cells)

    def spikes(self, unmixes: bool = True) -> sparse.csr_array:
        """The expected spikes of the usable cells, as (cells, frames)."""
        from calwire.methods.learned.inference import expected_spikes

        return sparse.csr_array(expected_spikes(self.recording, unmixes)).T.tocsr()

    @cached_property
    def correlator(self) -> Correlator:
        """The correlator of all usable cells."""
        return Correlator(self.spikes(), self.recording)

    def correlograms(self, sources: np.ndarray, targets: np.ndarray) -> Correlograms:
        """The evidence for many pairs at once, given as two arrays of indices into the input's cells."""
        usable = (self.place[sources] >= 0) & (self.place[targets] >= 0)
        sources, targets = self.place[sources[usable]], self.place[targets[usable]]
        peaks = self.correlator.peaks(sources, targets)
        observed, expected = self.correlator.correlograms(sources, targets, peaks)
        transmission = peaks.transmission[:, None]
        errors = np.hypot(total_error(peaks)[:, None], _SCALE_ERRORS * transmission)
        interval = transmission + _DEVIATIONS * errors * [-1, 1]
        # Unless the source tends to fire first, the whole peak may belong to the reverse link.
        unordered = peaks.lag <= _LEAST_LEAD * peaks.lag_error
        interval[unordered, 0] = np.minimum(interval[unordered, 0], 0)
        interval[~(self.active[sources] & self.active[targets])] = -1, 1
        interval = np.clip(interval, np.minimum(transmission, -1), np.maximum(transmission, 1))
        interval = np.sort(np.hstack([interval, transmission]))[:, ::2]

        def for_every_pair(values: np.ndarray) -> np.ndarray:
            wide = np.full((len(usable), *values.shape[1:]), np.nan)
            wide[usable] = values
            return wide

        found = map(for_every_pair, (observed, expected, peaks.transmission, interval, peaks.lag))
        return Correlograms(self.correlator.lags / self.recording.rate, *found)


_estimated: WeakKeyDictionary[Recording, Estimated] = WeakKeyDictionary()


def evidence(recording: Recording, source: str | int, target: str | int) -> Evidence:
    """Show what a recording holds for and against one link.

    The first call on a recording audits it and estimates all its spikes. Later calls reuse them.

    Parameters
    ----------
    recording : Recording
        With its stimuli and behaviour, if any: what they explain counts as shared activity.
    source, target : str or int
        The cells' names, or their indices from 0.

    Returns
    -------
    Evidence
        With `lags`, `observed`, `expected`, `transmission`, `interval`, `lag` and `cautions`.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> found = calwire.evidence(recording, "1", "2")
    >>> found.interval[0] <= found.transmission <= found.interval[1]
    True
    """
    check_type(recording)
    pair = np.array([_index(recording, cell) for cell in (source, target)])
    if pair[0] == pair[1]:
        raise InputError(f"The source and the target are both {source!r}. Give two different cells.")
    if recording not in _estimated:
        _estimated[recording] = Estimated(recording)
    estimated, names = _estimated[recording], [recording.names[cell] for cell in pair]
    for cell, name in zip(pair, names, strict=True):
        if reason := estimated.audited.excluded.get(cell):
            raise InputError(f"The audit left the cell {name!r} out ({reason}). Choose another pair.")
    found = estimated.correlograms(pair[:1], pair[1:])
    return Evidence(
        source=names[0],
        target=names[1],
        lags=found.lags,
        observed=found.observed[0],
        expected=found.expected[0],
        transmission=float(found.transmission[0]),
        interval=(float(found.interval[0, 0]), float(found.interval[0, 1])),
        lag=float(found.lag[0]),
        cautions=_cautions(estimated, estimated.place[pair], found),
        **_traces_around_events(estimated, estimated.place[pair]),
    )


def _index(recording: Recording, cell: str | int) -> int:
    if isinstance(cell, str) and cell in recording.names:
        return recording.names.index(cell)
    if isinstance(cell, int | np.integer) and 0 <= cell < recording.cells:
        return int(cell)
    raise InputError(
        f"There is no cell {cell!r}. Give a name, such as {recording.names[0]!r}, or an index from 0 to "
        f"{recording.cells - 1}."
    )


def _cautions(estimated: Estimated, pair: np.ndarray, found: Correlograms) -> list[str]:
    cautions = list(estimated.problems)
    for cell in pair[~estimated.active[pair]]:
        cautions.append(f"The cell {estimated.recording.names[cell]} shows no clear spikes.")
    if set(pair) in map(set, estimated.audited.twins):
        cautions.append("The two traces are so alike that they may be one cell.")
    if estimated.audited.scan_place is not None:
        cautions.append("The cells were scanned in turn, which shifts the lag by up to one frame.")
    if found.interval[0, 0] == 0:
        cautions.append("The source does not clearly fire first, so the peak may belong to the reverse link.")
    return cautions


def _traces_around_events(estimated: Estimated, pair: np.ndarray) -> dict[str, Any]:
    """The fields of `Evidence` that show traces."""
    recording, correlator = estimated.recording, estimated.correlator
    before, after = (max(round(seconds * recording.rate), 3) for seconds in (_SECONDS_BEFORE, _SECONDS_AFTER))
    offsets, width = np.arange(-before, after + 1), 2 * correlator.reach + 1
    train = correlator.train(pair[0])
    source, target = (width * uniform_filter1d(each, width) for each in (train, correlator.train(pair[1])))
    events = np.flatnonzero((train == maximum_filter1d(train, 2 * before + 1)) & (source > _LEAST_EVENT))
    events = events[events + after < recording.frames]
    events = events[recording.history[events + after] >= before + after]
    traces = recording.traces[:, pair][events[:, None] + offsets]
    traces = traces - traces[:, : max(before - correlator.reach, 1)].mean(axis=1, keepdims=True)
    weights = correlator.weights[events]
    support = np.minimum(source[events], 1) * np.minimum(target[events], 1) * weights
    supporting = np.flatnonzero(support > _LEAST_EVENT)
    # Spread over the recording, so that they are typical and not the best.
    chosen = supporting[np.linspace(0, len(supporting) - 1, min(_MOMENTS, len(supporting))).astype(int)]
    return {
        "times": offsets / recording.rate,
        "response": np.tensordot(weights, traces, 1) / (weights.sum() or np.nan),
        "moments": recording.times[events[chosen]],
        "examples": traces[chosen],
    }
