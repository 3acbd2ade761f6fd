"""Keys, units and axes that only the content shows, in files and in data frames."""

import numpy as np
import polars as pl
import pytest

import calwire
from calwire import InputError
from calwire.errors import GuessWarning

from ..core.test_orientation import transients
from .test_tables import assert_traces, saved
from .test_tables_contents import NAMES, OTHER, TIMES, TRACES, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("interval", "decay"), [(2, 8), (10, 5), (20, 5)])
def test_slow_culture_timed_in_minutes_is_a_question(tmp_path, interval, decay):
    traces, minutes = transients(450, 4, decay=np.exp(-interval / decay)), np.arange(450) * interval / 60
    with pytest.raises(InputError, match=r"'Time'.*minutes.*--rate"):
        calwire.load(table(tmp_path, ["Time", *NAMES], minutes, traces))
    with pytest.raises(InputError, match=r"minutes.*rate="):
        calwire.Recording(pl.DataFrame(np.column_stack([minutes, traces]), ["time", *NAMES]))


def test_long_recording_from_a_fast_camera_is_in_seconds():
    columns = np.column_stack([np.arange(24_000) / 120, transients(24_000, 4, decay=np.exp(-1 / 20))])
    with pytest.warns(GuessWarning, match="taken as seconds"):
        assert calwire.Recording(pl.DataFrame(columns, ["time", *NAMES])).rate == 120


@pytest.mark.parametrize(
    ("heading", "unit"),
    [("Время (мин)", 60), ("時間 (秒)", 1), ("Time (min) since drug", 60), ("t after 1 h", 1)],
)
def test_files_and_data_frames_read_a_unit_alike(tmp_path, heading, unit):
    path = table(tmp_path, [heading, *NAMES], TIMES / unit, TRACES)
    assert calwire.load(path).rate == calwire.Recording(pl.read_csv(path)).rate == pytest.approx(10)


def test_long_table_in_another_language(tmp_path):
    keys = np.repeat(TIMES, 4), np.tile([1, 2, 3, 4], 300)
    path = table(tmp_path, ["Zeit (s)", "Zelle", "F", "dFF"], *keys, OTHER.ravel() + 1e8, TRACES.ravel())
    with pytest.raises(InputError, match="--series"):
        calwire.load(path)
    assert_traces(calwire.load(path, series="dFF"), TRACES)
    assert np.ptp(calwire.load(path, series="F").traces - OTHER, axis=0).max() < 1e-3


def test_long_data_frame_is_not_taken_for_frames():
    long = {"time (s)": np.repeat(TIMES, 4), "cell": np.tile([1, 2, 3, 4], 300), "F": TRACES.ravel()}
    with pytest.raises(InputError, match="Pivot"):
        calwire.Recording(pl.DataFrame(long))


def test_recordings_stacked_under_an_unknown_heading_are_a_question(tmp_path):
    columns = np.tile(TIMES, 2), np.repeat([1, 2], 300), np.vstack([OTHER, TRACES])
    path = table(tmp_path, ["Zeit (s)", "Aufnahme", *NAMES], *columns)
    with pytest.raises(InputError, match="more than one 'Aufnahme'"):
        calwire.load(path)
    recording = calwire.load(path, series="2")
    assert recording.names == NAMES
    assert_traces(recording, TRACES)
    assert calwire.load(table(tmp_path, ["Zeit (s)", "trial", *NAMES], *columns)).joins == (300,)


@pytest.mark.parametrize(
    "names", ["V1_cell1 V1_cell2 V1_cell3 PFC_cell1 PFC_cell2", "x0_y0 x1_y0 x0_y1 x1_y1"]
)
def test_like_numbered_cells_of_other_places_are_one_recording(tmp_path, names):
    path = table(tmp_path, ["Time (s)", *names.split()], TIMES, transients(300, len(names.split())))
    assert calwire.load(path).names == names.split()


def test_cells_by_frames_by_trials_is_a_question(tmp_path):
    traces = transients(600, 8)
    np.save(tmp_path / "a.npy", traces.reshape(6, 100, 8).T)
    with pytest.raises(InputError, match="--cells-in-rows"):
        calwire.load(tmp_path / "a.npy", rate=10)
    assert_traces(calwire.load(tmp_path / "a.npy", rate=10, cells_in_rows=True), traces)


def test_positions_are_matched_by_a_key_in_any_column_or_data_frame(tmp_path):
    positions, order = np.random.default_rng(0).uniform(0, 99, (6, 2)).round(2), np.array([3, 0, 5, 1, 4, 2])
    np.save(tmp_path / "a.npy", traces := transients(100, 6))
    columns = np.arange(6), positions[order, ::-1], order + 1
    path = table(tmp_path, ["", "y", "x", "Zelle"], *columns)
    frame = pl.DataFrame({"cell": order + 1, "y": positions[order, 1], "x": positions[order, 0]})
    for given in (path, frame):
        assert np.array_equal(calwire.load(tmp_path / "a.npy", rate=10, positions=given).positions, positions)
    assert np.array_equal(calwire.Recording(traces, 10, frame).positions, positions)


def test_wiring_as_a_labelled_data_frame_is_matched_by_name():
    pd = pytest.importorskip("pandas")
    result = calwire.infer(calwire.Recording(TRACES, 10, names=NAMES), "xcorr")
    wiring = (result.scores > np.median(result.scores)).astype(int)
    shuffled = pd.DataFrame(wiring, NAMES, NAMES).iloc[[2, 0, 3, 1], [1, 3, 2, 0]]
    assert (
        calwire.evaluate(result, shuffled).auroc == calwire.evaluate(result, pd.DataFrame(wiring)).auroc == 1
    )


def test_unknown_verdicts_on_pairs_are_a_question(tmp_path):
    rows = [[1, 2 + pair, verdict] for pair, verdict in enumerate(["tak", "nie", "brak"] * 2)]
    with pytest.raises(InputError, match="--wiring-columns"):
        calwire.load_wiring(saved(tmp_path / "a.csv", [["pre", "post", "wynik"], *rows]))
