"""Every score against its plain definition, and against other people's programs."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from calwire.core.recording import Recording
from calwire.methods import METHODS
from calwire.methods.classical import covariance, granger, lags, xcorr
from calwire.signals import Activity

THRESHOLD, LEVEL = 1.0, 0.5


def coupled_traces(frames=700, cells=4):
    traces = np.random.default_rng(2).normal(size=(frames, cells)).astype(np.float32)
    traces[1:, 1] += 0.8 * traces[:-1, 0]
    traces[:, 3] += 0.5 * traces[:, 2]
    return traces


def broken_recording():
    traces = coupled_traces()
    traces[100:103, 2] = traces[106, 0] = np.nan
    return Recording(traces, 20, keep=np.arange(700) // 10 != 30, joins=[450, 452])


def plain_frames(recording, reach):
    valid = recording.keep & np.isfinite(recording.traces).all(axis=1)
    return np.array(
        [
            t
            for t in range(reach, recording.frames)
            if valid[t - reach : t + 1].all()
            and not any(t - reach < join <= t for join in recording.joins)
            and recording.traces[t].mean() <= LEVEL
        ]
    )


def shares(columns, frames):
    return (
        np.array(list(Counter(tuple(column[t] for column in columns) for t in range(frames)).values()))
        / frames
    )


def entropy(columns, frames):
    p = shares(columns, frames)
    return -(p * np.log2(p)).sum()


def information(x, ys, given=()):
    n = len(x)
    return (
        entropy([x, *given], n) + entropy([*ys, *given], n) - entropy([x, *ys, *given], n) - entropy(given, n)
    )


def gini_gain(x, ys):
    def impurity(values):
        return 1 - (shares([values], len(values)) ** 2).sum()

    words = np.column_stack(ys)
    groups = [x[(words == word).all(axis=1)] for word in np.unique(words, axis=0)]
    return impurity(x) - sum(len(group) / len(x) * impurity(group) for group in groups)


def residual(x, regressors):
    design = np.column_stack([np.ones(len(x)), *regressors])
    return np.var(x - design @ np.linalg.lstsq(design, x)[0])


# Each takes the target's present, its past and the source at each of its lags.
DEFINITIONS = {
    "gte": lambda x, past, ys: information(x, ys, past),
    "granger": lambda x, past, ys: np.log(residual(x, past) / residual(x, past + ys)),
    "xcorr": lambda x, past, ys: max(np.corrcoef(x, y)[0, 1] for y in ys),
    "mi": lambda x, past, ys: max(information(x, [y]) for y in ys),
    "gain-entropy": lambda x, past, ys: information(x, ys),
    "gain-gini": lambda x, past, ys: gini_gain(x, ys),
}


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("detector", ["difference", "none"])
@pytest.mark.parametrize(("depth", "same_bin"), [(1, True), (2, True), (2, False), (3, False)])
def test_a_score_equals_its_definition_across_gaps_and_joins(name, detector, depth, same_bin):
    recording = broken_recording()
    traces = recording.traces
    if detector == "difference":
        signal = np.diff(traces, axis=0, prepend=0) > THRESHOLD
    elif name in ("xcorr", "granger"):
        signal = traces
    else:
        signal = traces > np.median(traces[recording.valid], axis=0)
    signal = signal.astype(float)
    frames = plain_frames(recording, depth + (detector == "difference"))
    (option,) = METHODS[name].options
    first = 0 if same_bin else 1
    source_lags = range(first, first + depth if option == "order" else depth + 1)

    expected = np.zeros((4, 4))
    for source, target in permutations(range(4), 2):
        x, *past = (signal[frames - lag, target] for lag in range(depth + 1))
        ys = [signal[frames - lag, source] for lag in source_lags]
        expected[source, target] = DEFINITIONS[name](x, past, ys)

    threshold = THRESHOLD if detector == "difference" else "auto"
    activity = Activity(
        recording, detector=detector, threshold=threshold, burst_level=LEVEL, same_bin=same_bin
    )
    np.testing.assert_allclose(METHODS[name].run(activity, **{option: depth}).scores, expected, atol=1e-11)


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("detector", ["difference", "none"])
def test_tiles_and_blocks_do_not_change_a_score(name, detector, monkeypatch):
    activity = Activity(broken_recording(), detector=detector)
    whole = METHODS[name].run(activity).scores
    monkeypatch.setattr(lags.target_tiles, "__defaults__", (1,))
    monkeypatch.setattr(xcorr, "TILE_BYTES", 1)
    monkeypatch.setattr(granger, "TILE_BYTES", 1)
    monkeypatch.setattr(covariance, "BLOCK_SAMPLES", 500)
    np.testing.assert_allclose(METHODS[name].run(activity).scores, whole, atol=1e-12)


@pytest.mark.parametrize(
    ("matrix", "order", "same_bin"),
    [("order2-same-bin", 2, True), ("order3-same-bin", 3, True), ("order1-past-only", 1, False)],
)
def test_gte_equals_te_causality(shared, matrix, order, same_bin):
    folder = shared / "reference" / "gte"
    recording = Recording(np.loadtxt(folder / "fluorescence.txt", delimiter=","), 50)
    activity = Activity(recording, threshold=0.1205, burst_level=0.25, same_bin=same_bin)
    expected = np.loadtxt(folder / f"{matrix}.csv", delimiter=",")
    np.testing.assert_allclose(METHODS["gte"].run(activity, order=order).scores, expected, rtol=0, atol=1e-12)


def test_gte_equals_pyinform_where_their_definitions_meet():
    try:
        import pyinform
    except (OSError, RuntimeError):
        pytest.skip("pyinform ships no library for this processor")
    activity = Activity(
        Recording(coupled_traces(30_000), 20), threshold=1.0, burst_level=None, same_bin=False
    )
    series = activity.spike_array()[1:].T.astype(int)
    scores = METHODS["gte"].run(activity, order=1).scores
    for source, target in permutations(range(4), 2):
        expected = pyinform.transfer_entropy(series[source], series[target], k=1)
        assert scores[source, target] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("detector", ["difference", "none"])
@pytest.mark.parametrize("order", [1, 3])
def test_granger_equals_statsmodels(detector, order):
    from statsmodels.tsa.stattools import grangercausalitytests

    activity = Activity(
        Recording(coupled_traces(5000), 20), detector=detector, burst_level=None, same_bin=False
    )
    signal = activity.recording.traces if detector == "none" else activity.spike_array()[1:]
    scores = METHODS["granger"].run(activity, order=order).scores
    for source, target in permutations(range(4), 2):
        restricted, full, _ = grangercausalitytests(signal[:, [target, source]].astype(float), [order])[
            order
        ][1]
        assert scores[source, target] == pytest.approx(np.log(restricted.ssr / full.ssr), abs=1e-10)
