"""What a table of traces may hold besides one recording's cells and frames."""

import numpy as np
import pytest

import calwire
from calwire import InputError
from calwire.core.headings import unit_of

from ..core.test_orientation import transients
from .test_tables import assert_traces, saved, workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRACES, OTHER = transients(300, 4).round(3) + 5, transients(300, 4, seed=1).round(3) + 900
TIMES = np.arange(300) / 10
NAMES = ["ROI1", "ROI2", "ROI3", "ROI4"]


def table(folder, header, *columns, name="a.csv"):
    return saved(folder / name, [header, *np.column_stack(columns).tolist()])


@pytest.mark.parametrize("heading", ["Mean \u0394F/F", "average of the well", "Orientation"])
def test_column_that_is_no_cell_is_left_out(tmp_path, heading):
    path = table(tmp_path, ["Time (s)", *NAMES, heading], TIMES, TRACES, TRACES.mean(axis=1))
    assert calwire.load(path).names == NAMES


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        ("ROI{} F", "ROI{} \u0394F/F", "\u0394F/F"),
        ("ROI{} rot", "ROI{} gr\u00fcn", "gr\u00fcn"),
        ("Ch1_ROI{}", "Ch2_ROI{}", "Ch2"),
        ("Kanal 1 ROI{}", "Kanal 2 ROI{}", "Kanal 2"),
        ("ROI{}_405", "ROI{}_470", "470"),
        ("red {}", "green {}", "green"),
        ("ROI{}", "ROI{}", "set 2"),
        ("ROI{}", "ROI{}.1", "1"),
        ("R{} W1 Avg", "R{} W2 Avg", "W2 Avg"),
    ],
)
def test_second_series_of_the_same_cells_is_a_question(tmp_path, first, second, answer):
    header = ["Time (s)", *(form.format(cell) for form in (first, second) for cell in range(1, 5))]
    path = table(tmp_path, header, TIMES, OTHER, TRACES)
    with pytest.raises(InputError, match="--series"):
        calwire.load(path)
    assert_traces(calwire.load(path, series=answer), TRACES)
    assert calwire.load(path, series="all").cells == 8


@pytest.mark.parametrize("form", ["{}{}", "plane{}_roi{}"])
def test_like_numbers_are_other_cells_unless_the_traces_are_alike(tmp_path, form):
    header = [
        "Time (s)",
        *(form.format(row, cell) for row in ("AB" if len(form) == 4 else "01") for cell in "1234"),
    ]
    assert calwire.load(table(tmp_path, header, TIMES, TRACES, OTHER)).cells == 8
    with pytest.raises(InputError, match="--series"):
        calwire.load(table(tmp_path, header, TIMES, TRACES, 3 * TRACES + 100))


@pytest.mark.parametrize("in_rows", [False, True])
def test_videos_with_their_own_times_are_a_question(tmp_path, in_rows):
    lines = [["video A", *TIMES], *([f"a{n}", *trace] for n, trace in enumerate(OTHER.T))]
    lines += [["video B", *TIMES[:250] / 2], *([f"b{n}", *trace] for n, trace in enumerate(TRACES[:250].T))]
    lines = [line + [""] * (301 - len(line)) for line in lines]
    path = saved(tmp_path / "a.csv", lines if in_rows else zip(*lines, strict=True))
    with pytest.raises(InputError, match=r"several recordings.*'video A', 'video B'"):
        calwire.load(path)
    recording = calwire.load(path, series="video B")
    assert_traces(recording, TRACES[:250])
    assert recording.rate == pytest.approx(20)


def test_second_table_below_the_first_is_named(tmp_path):
    block = [["Time (s)", *NAMES], *np.column_stack([TIMES, TRACES]).tolist()]
    with pytest.raises(InputError, match=r"Line 302 .* another recording"):
        calwire.load(saved(tmp_path / "a.csv", block + block))


def test_channels_that_take_turns(tmp_path):
    both = np.stack([OTHER, TRACES], axis=1).reshape(-1, 4)
    channel, frame = np.tile([1, 2], 300), np.repeat(np.arange(300), 2) + 1
    measures = [f"{measure}{roi}" for roi in range(1, 5) for measure in ("Mean", "Ch", "Frame")]
    imagej = [column for trace in both.T for column in (trace, channel, frame)]
    for header, columns in ((measures, imagej), (["frame", "channel", *NAMES], [frame, channel, both])):
        path = table(tmp_path, header, *columns)
        with pytest.raises(InputError, match="more than one 'channel'"):
            calwire.load(path, rate=10)
        assert_traces(calwire.load(path, rate=10, series="2"), TRACES)
    with pytest.raises(InputError, match="2 channels or planes take turns"):
        calwire.load(table(tmp_path, NAMES, both), rate=10)


def test_imagej_rows_that_name_no_slice_are_refused(tmp_path):
    path = table(
        tmp_path, [" ", "Area", "Mean"], np.arange(1200) + 1, np.tile([5, 6, 7, 8], 300), TRACES.ravel()
    )
    with pytest.raises(InputError, match="One row per slice"):
        calwire.load(path, rate=10)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_event_marks_are_no_frames(tmp_path, name):
    rows = [["Time (sec)", *NAMES], *np.column_stack([TIMES, TRACES]).tolist()]
    rows.insert(100, [9.85, "drug on"])
    recording = calwire.load(
        workbook(tmp_path / name, a=rows) if "x" in name else saved(tmp_path / name, rows)
    )
    assert_traces(recording, TRACES)
    assert "drug on" in " ".join(recording.notes)


@pytest.mark.parametrize(
    "header",
    [
        ["Time (s)", "Electrode", "Amplitude"],
        ["Zeit", "Kanal", "mV"],
        ["frame", "cell", "size"],
        ["time", "unit"],
    ],
)
def test_list_of_events_is_refused(tmp_path, header):
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 600, 900))
    columns = [
        (20 * times).round() if "frame" in header else times,
        rng.integers(8, size=900),
        rng.random(900),
    ]
    with pytest.raises(InputError, match="list of spikes or events"):
        calwire.load(table(tmp_path, header, *columns[: len(header)]), rate=20)


def test_events_listed_cell_by_cell_are_refused(tmp_path):
    times = np.sort(np.random.default_rng(0).uniform(0, 600, (75, 4)), axis=0)
    by_cell = (["Zelle", "Beginn"], np.repeat([1, 2, 3, 4], 75), times.T.ravel())
    for header, *columns in (by_cell, (NAMES, times)):
        with pytest.raises(InputError, match="spikes or events"):
            calwire.load(table(tmp_path, header, *columns), rate=20)


def test_blank_rows_at_the_start_keep_their_time_and_are_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="20 blank row"):
        recording = calwire.load(
            saved(tmp_path / "a.csv", [NAMES, *[[""] * 4] * 20, *TRACES[20:].tolist()]), rate=10
        )
    assert np.flatnonzero(recording.valid).tolist() == list(range(20, 300))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("in_rows", [False, True])
def test_blank_rows_are_lost_frames(tmp_path, name, in_rows):
    rows = [NAMES, *TRACES[:100].tolist(), *[[""] * 4] * 20, *TRACES[120:].tolist()]
    rows = list(zip(*rows, strict=True)) if in_rows else rows
    recording = calwire.load(
        workbook(tmp_path / name, a=rows) if "x" in name else saved(tmp_path / name, rows), rate=10
    )
    assert np.flatnonzero(~recording.valid).tolist() == list(range(100, 120))
    assert np.allclose(recording.traces[120:], TRACES[120:])


@pytest.mark.parametrize("blank", [[], [[""] * 4]])
@pytest.mark.parametrize("totals", [[np.sum], [np.mean, np.std, np.max]])
def test_unlabelled_totals_are_no_frames(tmp_path, blank, totals):
    rows = [NAMES, *TRACES.tolist(), *blank, *(total(TRACES, axis=0).round(3).tolist() for total in totals)]
    assert_traces(calwire.load(saved(tmp_path / "a.csv", rows), rate=10), TRACES)


@pytest.mark.parametrize(
    ("heading", "seconds"),
    [
        ("Time after 1 h drug (s)", 1),
        ("min after wash [ms]", 1e-3),
        ("time_min", 60),
        ("Time 2 h later", None),
        ("t (min:s)", None),
    ],
)
def test_unit_of_a_heading(heading, seconds):
    assert unit_of(heading) == seconds


def test_challenge_name_gives_no_rate_to_a_table_with_times(tmp_path):
    with pytest.raises(InputError, match="--rate"):
        calwire.load(table(tmp_path, ["Time", *NAMES], 1000 * TIMES, TRACES, name="fluorescence_well3.txt"))


@pytest.mark.parametrize("rate", [0.5, 2, 3])
def test_decay_tells_minutes_from_seconds(tmp_path, rate):
    slow = transients(1000, 4, decay=np.exp(-1 / rate))
    with pytest.raises(InputError, match=r"minutes.*--rate"):
        calwire.load(table(tmp_path, ["Time", *NAMES], np.arange(1000) / rate / 60, slow))
    fast = transients(1000, 4, decay=np.exp(-2 / 30))
    assert calwire.load(table(tmp_path, ["Time", *NAMES], np.arange(1000) / 30, fast)).rate == pytest.approx(
        30
    )


def test_one_heading_for_every_cell(tmp_path):
    assert calwire.load(table(tmp_path, ["Time (s)", *["Cell"] * 4], TIMES, TRACES.round(1))).cells == 4


def test_signal_survives_a_large_offset(tmp_path):
    recording = calwire.load(table(tmp_path, NAMES, TRACES + 1e8), rate=10)
    assert np.ptp(recording.traces - TRACES, axis=0).max() < 1e-3


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_more_cells_than_frames(tmp_path, name, turned):
    traces = transients(120, 160)
    (np.save if name == "a.npy" else np.savetxt)(tmp_path / name, traces.T if turned else traces)
    assert_traces(calwire.load(tmp_path / name, rate=10), traces)


def test_trials_are_joined_and_a_movie_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", transients(300, 8).reshape(5, 60, 8))
    recording = calwire.load(tmp_path / "a.npy", rate=10)
    assert_traces(recording, transients(300, 8))
    assert recording.joins == (60, 120, 180, 240)
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(50, 30, 30)).cumsum(1).cumsum(2))
    with pytest.raises(InputError, match="movie"):
        calwire.load(tmp_path / "a.npy", rate=10)
