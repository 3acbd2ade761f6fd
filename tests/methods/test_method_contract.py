"""What every row of the method table promises."""

import json
import subprocess
import sys

import numpy as np
import pytest

import calwire
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods import DEFAULT_METHOD, METHODS
from calwire.signals import ACTIVITY_OPTIONS, Activity

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
READERS = {name: method for name, method in METHODS.items() if name != "random"}
every_reader = pytest.mark.parametrize("method", READERS.values(), ids=READERS)
HISTORIES = [
    (name, option) for name in METHODS for option in ("order", "max_lag") if option in METHODS[name].options
]


def scores_of(method, traces, **recording_options):
    return method.run(Activity(Recording(traces, 50, **recording_options))).scores


def assert_alike(actual, expected, share):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=share * np.ptp(expected))


def test_the_table_loads_without_the_heavy_libraries():
    script = "import sys, calwire.methods; print(*{'numba', 'scipy', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
    assert DEFAULT_METHOD in METHODS


@every_method
def test_an_estimate_is_well_formed_and_repeatable(method, planted):
    recording, _ = planted
    before = recording.traces.copy()
    activity = Activity(recording)
    estimate = method.run(activity)
    assert estimate.scores.shape == (16, 16)
    assert np.isfinite(estimate.scores).all()
    assert not estimate.scores.diagonal().any()
    assert json.loads(json.dumps(estimate.details, allow_nan=False)) == estimate.details
    assert activity.settings.keys() & ACTIVITY_OPTIONS == set(method.activity_options)
    np.testing.assert_array_equal(method.run(Activity(recording), **method.options).scores, estimate.scores)
    np.testing.assert_array_equal(recording.traces, before)


@every_reader
def test_planted_links_outscore_every_other_pair(method, planted):
    recording, wiring = planted
    scores = method.run(Activity(recording)).scores
    unlinked = wiring + wiring.T == 0 if np.allclose(scores, scores.T) else wiring == 0
    assert scores[wiring > 0].min() > scores[unlinked & ~np.eye(16, dtype=bool)].max()


@every_reader
def test_scale_and_offset_change_nothing(method, planted):
    traces = planted[0].traces
    assert_alike(scores_of(method, traces * 1000 + 500), scores_of(method, traces), 1e-3)


@every_reader
def test_scores_follow_the_order_of_the_cells(method, planted):
    traces, order = planted[0].traces, np.random.default_rng(0).permutation(16)
    assert_alike(scores_of(method, traces[:, order]), scores_of(method, traces)[np.ix_(order, order)], 1e-4)


@every_reader
def test_what_lies_in_a_gap_is_never_read(method, planted):
    traces = planted[0].traces.copy()
    keep = np.arange(len(traces)) % 700 > 5
    traces[~keep] = 1e6
    masked = scores_of(method, traces, keep=keep)
    traces[~keep] = np.nan
    assert np.isfinite(masked).all()
    assert_alike(scores_of(method, traces), masked, 1e-9)


@every_reader
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_silent_and_duplicate_cells_leave_scores_finite(method, planted):
    traces = planted[0].traces.copy()
    traces[:, 0], traces[:, 2] = 0.1, traces[:, 3]
    assert np.isfinite(scores_of(method, traces)).all()


@every_reader
@pytest.mark.parametrize("frames", [1, 2, 10])
def test_too_few_frames_are_refused(method, planted, frames):
    with pytest.raises(InputError, match="frames"):
        scores_of(method, planted[0].traces[:frames])


@every_method
def test_one_cell_and_an_unknown_option_are_refused(method, planted):
    with pytest.raises(InputError, match="one cell"):
        scores_of(method, planted[0].traces[:, 0])
    with pytest.raises(InputError, match="no option 'colour'"):
        calwire.infer(planted[0], method.name, colour=3)


@pytest.mark.parametrize(("name", "option"), HISTORIES)
@pytest.mark.parametrize("value", [-1, 1.5, "2", True, 10**30])
def test_a_bad_history_is_refused(name, option, value, planted):
    with pytest.raises(InputError, match=f"{option}|history"):
        METHODS[name].run(Activity(planted[0]), **{option: value})


@pytest.mark.parametrize(
    ("name", "options"),
    [("gte", {"order": 20}), ("gain-gini", {"max_lag": 100}), ("granger", {"order": 5000})],
)
def test_a_history_that_would_exhaust_memory_is_refused(name, options, planted):
    with pytest.raises(InputError, match="exhaust memory"):
        METHODS[name].run(Activity(planted[0]), **options)


def test_random_scores_follow_their_seed(planted):
    first, second = (METHODS["random"].run(Activity(planted[0]), seed=seed).scores for seed in (1, 2))
    assert not np.array_equal(first, second)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in METHODS if "detector" in METHODS[name].activity_options])
def test_deconvolved_and_unmixed_traces_keep_the_promises(name, planted):
    def scores(traces, **recording_options):
        activity = Activity(Recording(traces, 50, **recording_options), detector="deconvolution", unmix=True)
        return METHODS[name].run(activity).scores

    traces, wiring = planted[0].traces.copy(), planted[1]
    keep = np.arange(len(traces)) % 7000 > 5
    traces[:, :2] = 0.1
    traces[~keep] = 1e6
    masked = scores(traces, keep=keep)
    assert masked[2:][wiring[2:] > 0].min() > masked[(wiring + wiring.T == 0) & ~np.eye(16, dtype=bool)].max()
    traces[~keep] = np.nan
    assert_alike(scores(traces * 1000 + 500), masked, 1e-2)


@every_reader
def test_unmixing_is_open_to_every_method(method):
    assert "unmix" in method.activity_options
