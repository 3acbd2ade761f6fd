"""What a Recording accepts, and how it is cut down."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from calwire import InputError, Recording
from calwire.errors import GuessWarning

NAMES = ["a", "b", "t"]
TIMES = np.arange(300) / 20
RNG = np.random.default_rng(0)
TRACES = (
    lfilter([1], [1, -0.9], RNG.random((300, 3)) < 0.05, axis=0) + RNG.normal(0, 0.05, (300, 3))
).astype(np.float32)
COLUMNS = dict(zip(NAMES, TRACES.T, strict=True))


def assert_is_the_recording(recording):
    assert (recording.names, recording.rate, recording.joins) == (NAMES, pytest.approx(20), ())
    np.testing.assert_array_equal(recording.traces, TRACES)


def test_data_frames_bring_their_names_orientation_and_clock():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(COLUMNS, index=TIMES + 7)
    for frame in (
        table,
        table.T,
        table.astype("Float32"),
        table.rename_axis("Zeit").reset_index(),
        table.set_axis(pd.to_timedelta(TIMES, "s")),
        table.set_axis(pd.to_datetime(TIMES + 1.7e9, unit="s", utc=True)),
        pl.DataFrame({"Time (ms)": TIMES * 1000} | COLUMNS),
        pl.LazyFrame(COLUMNS | {"frame": np.arange(300), "time": TIMES}),
        pl.DataFrame({"cell": NAMES} | {str(time): row for time, row in zip(TIMES, TRACES, strict=True)}),
    ):
        assert_is_the_recording(Recording(frame))
    assert_is_the_recording(Recording(table.reset_index(drop=True), 20))
    assert Recording(table.drop(table.index[100:110])).joins == (100,)
    assert Recording(table.reset_index(drop=True).drop(range(100, 110)), 20).joins == (100,)
    assert Recording(table["a"]).names == ["a"]


def test_xarray_and_pynapple_bring_theirs():
    xr = pytest.importorskip("xarray")
    minian = xr.DataArray(TRACES.T, {"unit_id": NAMES, "frame": np.arange(300)}, ("unit_id", "frame"))
    assert_is_the_recording(Recording(minian, 20))
    assert_is_the_recording(Recording(minian.assign_coords(time=("frame", TIMES * 1000, {"units": "ms"}))))
    trials = xr.DataArray(TRACES.reshape(3, 100, 3), {"time": TIMES[:100] - 1}, ("trial", "time", "cell"))
    joined = Recording(trials.transpose("cell", "trial", "time"))
    assert (joined.joins, joined.rate) == ((100, 200), 20)
    np.testing.assert_array_equal(joined.traces, TRACES)
    with pytest.raises(InputError, match="rate"):
        Recording(minian)
    with pytest.raises(InputError, match="Dataset of 'C'"):
        Recording(minian.to_dataset(name="C"), 20)
    nap = pytest.importorskip("pynapple")
    assert_is_the_recording(Recording(nap.TsdFrame(TIMES + 100, TRACES, columns=NAMES)))


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (COLUMNS | {"time": np.arange(300) * 50}, "rate"),
        (COLUMNS | {"drug": ["x"] * 300}, "'drug' holds text"),
    ],
)
def test_a_frame_that_leaves_a_question_is_refused(frame, cause):
    with pytest.raises(InputError, match=cause):
        Recording(pl.DataFrame(frame))


def test_trials_become_one_recording_with_joins():
    assert Recording(TRACES.reshape(3, 100, 3), 20).joins == (100, 200)
    unequal = Recording([TRACES[:70], TRACES[70:]], 20)
    assert unequal.joins == (70,)
    np.testing.assert_array_equal(unequal.traces, TRACES)
    movie = RNG.uniform(0, 100, (16, 16)) + RNG.normal(size=(50, 16, 16))
    for wrong in (TRACES.reshape(3, 100, 3).transpose(0, 2, 1), movie):
        with pytest.raises(InputError, match="time seems to run along axis"):
            Recording(wrong, 20)


def test_a_mask_makes_gaps_and_an_offset_costs_no_precision():
    masked = np.ma.masked_equal(np.where(np.arange(300)[:, None] == 7, -1, np.ones((300, 3), int)), -1)
    assert np.flatnonzero(~Recording(masked, 20).valid).tolist() == [7]
    raised = Recording(TRACES.astype(float) + 1e7, 20)
    np.testing.assert_allclose(np.diff(raised.traces, axis=0), np.diff(TRACES, axis=0), atol=1e-5)


def test_swapped_axes_get_a_hint():
    with pytest.warns(GuessWarning, match=r"traces\.T") as caught:
        Recording(TRACES.T, 20)
    assert caught[0].filename == __file__


def test_cells_are_selected_by_name_index_or_mask():
    recording = Recording(TRACES, 20, names=NAMES)
    for cells in (["b", "t"], [1, -1], [False, True, True], pl.Series(["b", "t"])):
        np.testing.assert_array_equal(recording.select(cells).traces, TRACES[:, 1:])
    assert recording.select("b").names == ["b"]


def test_times_and_joins_follow_a_cut_and_a_new_rate():
    recording = Recording(TRACES, 20, joins=[100, 250])
    assert recording.cut(-100, 10_000).joins == (50,)
    np.testing.assert_allclose(recording.replace(rate=10).times, 2 * TIMES)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        *(("select", [cells]) for cells in (["z"], [3], [], [True, False], [0.5], [0, 0])),
        *(("binned", [factor]) for factor in (0, -1, 1.5, 301)),
        *(("cut", ends) for ends in ((5, 5), (1.5, 9), (400, 500))),
        ("during", ["1"]),
    ],
)
def test_an_impossible_part_is_refused(method, arguments):
    with pytest.raises(InputError):
        getattr(Recording(TRACES, 20), method)(*arguments)


@pytest.mark.parametrize("rate", [None, 0, 1e6, 1e-9, np.nan, True, "20"])
def test_an_impossible_rate_is_refused(rate):
    with pytest.raises(InputError, match="rate"):
        Recording(TRACES, rate)
