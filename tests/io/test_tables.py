"""Tables of traces as people save them."""

import csv
import gzip
import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import calwire
from calwire import InputError
from calwire._runtime import memory
from calwire.io.tables import text

TRACES = np.random.default_rng(1).normal(0.3, 0.5, (60, 4)).round(4)
NAMES = ["ROI 1", "ROI 2", "ROI 3", "ROI 4"]
TIMES = np.arange(60) / 20
CLOCKS = {
    "Time (s)": lambda second: round(second, 3),
    "time": lambda second: round(second, 3),
    "Time [ms]": lambda second: round(1000 * second),
    "time_min": lambda second: round(second / 60, 9),
    "timestamp": lambda second: 1_700_000_000 + second,
    "Clock": lambda second: f"{datetime(2024, 3, 1, 23, 59, 59) + timedelta(seconds=second):%H:%M:%S.%f}",
    "When": lambda second: f"{datetime(2024, 3, 1, 9) + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S.%f}Z",
}


def saved(path, rows, separator=",", decimal=".", **dialect):
    out = io.StringIO()
    spelled = ([str(v).replace(".", decimal) if isinstance(v, float) else v for v in row] for row in rows)
    csv.writer(out, delimiter=separator, **dialect).writerows(spelled)
    data = out.getvalue().encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return path


def timed(names=NAMES, traces=TRACES):
    return [["Time (s)", *names], *np.column_stack([TIMES, traces]).tolist()]


def assert_traces(recording, traces=TRACES):
    np.testing.assert_allclose(recording.traces, traces, rtol=1e-6)


def random_table(rng, traces):
    """Rows in a random shape, the cells' names, and whether they state the times."""
    frames, cells = traces.shape

    def chance(share=0.3):
        return rng.random() < share

    shape = rng.choice(["wide", "rows", "long", "bare"], p=[0.5, 0.2, 0.2, 0.1])
    prefix = rng.choice(["ROI ", "C", "Zelle_", ""]) if shape != "bare" else ""
    names = [f"{prefix}{cell + 1}" for cell in range(cells)]
    title = str(rng.choice(list(CLOCKS)[: 4 if shape == "rows" else None]))
    has_times = chance(0.7) and shape != "bare"
    axis = [CLOCKS[title](frame / 20) if has_times else frame + 1 for frame in range(frames)]
    title = title if has_times else "Frame"
    if shape == "long":
        rows = [[names[c], axis[t], float(traces[t, c])] for c in range(cells) for t in range(frames)]
        rows = [
            ["cell", title, "dF/F"],
            *(rows if chance() else sorted(rows, key=lambda r: axis.index(r[1]))),
        ]
    elif shape == "rows":
        rows = [
            [title, *axis],
            *([name, *trace] for name, trace in zip(names, traces.T.tolist(), strict=True)),
        ]
    elif shape == "bare":
        rows = traces.tolist()
        if chance():
            rows = [[number, *row] for number, row in zip(axis, rows, strict=True)]
    else:
        columns = [[name, *trace] for name, trace in zip(names, traces.T.tolist(), strict=True)]
        columns.insert(rng.integers(cells + 1) if prefix else 0, [title, *axis])
        if prefix and chance():
            columns.append(
                [str(rng.choice(["Average", "Background", "Stimulus"])), *rng.random(frames).tolist()]
            )
        if prefix and chance():
            columns.insert(0, ["", *range(frames)])
        if prefix and chance():
            columns.insert(rng.integers(len(columns)), [""] * (frames + 1))
        rows = [list(row) for row in zip(*columns, strict=True)]
        if chance():
            rows.insert(1, ["a.u." if name in names else "" for name in rows[0]])
        if chance():
            rows += [[], ["Mean", *rows[-1][1:]]]
    if chance():
        rows.insert(rng.integers(len(rows)), [""] * len(rows[0]) * (chance(0.5) and shape != "bare"))
    if chance():
        rows = [["Culture 7, day 21; spontaneous"], ["Objective", 20], [], *rows]
    if chance():
        rows = [[*row, ""] for row in rows]
    return rows, names, has_times


@pytest.mark.parametrize("seed", range(200))
def test_random_dialects_give_the_same_recording(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    traces = rng.normal(rng.choice([0, 500]), 1, (rng.integers(30, 90), rng.integers(4, 12))).round(4)
    rows, names, has_times = random_table(rng, traces)
    if seed % 2:
        for name, value in {"BLOCK_BYTES": 700, "TAIL_BYTES": 500, "HEAD_LINES": 25}.items():
            monkeypatch.setattr(text, name, value)
    separator, decimal = [",.", ";,", ";.", "\t.", "\t,"][rng.integers(5)]
    if seed % 10 == 0:
        path = workbook(tmp_path / "a.xlsx", Sheet1=rows)
    else:
        quoting, ending = (
            csv.QUOTE_ALL if seed % 7 == 0 else csv.QUOTE_MINIMAL,
            str(rng.choice(["\n", "\r\n"])),
        )
        path = tmp_path / rng.choice(["a.csv", "a.TXT", "a.tsv.gz"])
        saved(path, rows, separator, decimal, quoting=quoting, lineterminator=ending)
        if path.suffix == ".csv":
            path.write_bytes("\ufeff".encode() + path.read_bytes())
    recording = calwire.load(path, rate=None if has_times else 20)
    assert_traces(recording, traces)
    assert recording.names == names
    assert recording.rate == pytest.approx(20, rel=1e-4)
    assert not recording.joins


@pytest.mark.parametrize("spelling", ["", "NA", "nan", "#N/A", "-nan(ind)", "null"])
def test_missing_value_is_a_gap_and_is_reported(tmp_path, spelling):
    rows = timed()
    rows[8][2] = spelling
    recording = calwire.load(saved(tmp_path / "a.csv", rows))
    assert np.argwhere(np.isnan(recording.traces)).tolist() == [[7, 1]]
    assert "first in frame 8" in " ".join(recording.notes)


@pytest.mark.parametrize("line", [2, 30, 61])
@pytest.mark.parametrize("column", [1, 3])
@pytest.mark.parametrize("value", ["0.1.2", "1O", "#REF!", "0,5"])
def test_garbled_value_is_named(tmp_path, line, column, value):
    rows = timed()
    rows[line - 1][column - 1] = value
    with pytest.raises(InputError, match=f"Line {line}, column {column} holds '{value}'"):
        calwire.load(saved(tmp_path / "a.csv", rows))


def test_cell_of_spoilt_numbers_does_not_vanish(tmp_path):
    rows = timed()
    for row in rows[1:]:
        row[2] = f"{row[2]} au"
    with pytest.raises(InputError, match="Line 2, column 3"):
        calwire.load(saved(tmp_path / "a.csv", rows))


@pytest.mark.parametrize(
    "steps", [np.full(60, 50), np.full(60, 2), np.random.default_rng(0).uniform(0.03, 0.06, 60)]
)
def test_time_in_an_unknown_unit_gives_no_rate(tmp_path, steps):
    path = saved(tmp_path / "a.csv", [["t", *NAMES], *np.column_stack([steps.cumsum(), TRACES]).tolist()])
    with pytest.raises(InputError, match="--rate"):
        calwire.load(path)
    assert_traces(calwire.load(path, rate=5))


def test_other_columns_are_left_out_aloud_but_not_a_worm_neuron(tmp_path):
    recording = calwire.load(saved(tmp_path / "a.csv", timed(["AVG", "RIS", "Background", "Mean"])))
    assert recording.names == ["AVG", "RIS"]
    assert "'Background', 'Mean'" in " ".join(recording.notes)


def test_sheet_and_series_are_the_users_to_pick(tmp_path):
    rows = timed(["n1 C", "n2 C", "n1 C_raw", "n2 C_raw"], TRACES * 1e-9)
    path = workbook(tmp_path / "a.xlsx", notes=[["day 21"]], before=timed(), after=rows)
    with pytest.raises(InputError, match=r"sheet: 'before', 'after'\..*--series"):
        calwire.load(path)
    assert_traces(calwire.load(path, series="after/C"), TRACES[:, :2] * 1e-9)
    with pytest.raises(InputError, match="no series named 'S'"):
        calwire.load(path, series="after/S")
    recording = calwire.load(path, series="after")
    assert_traces(recording, TRACES[:, 2:] * 1e-9)
    assert recording.names == ["n1", "n2"]


@pytest.mark.parametrize(("series", "value"), [("thousands", 1234), ("decimals", 1.234)])
def test_doubtful_marks_are_the_users_to_pick(tmp_path, series, value):
    path = saved(tmp_path / "a.csv", [["a", "b"], ["1.234", 987], [995, "1.020"], [990, 981]], ";")
    with pytest.raises(InputError, match="'decimals', 'thousands'"):
        calwire.load(path, rate=1)
    assert calwire.load(path, rate=1, series=series).traces[0, 0] == pytest.approx(value)


@pytest.mark.parametrize("given", [None, True])
def test_bare_cells_in_rows_under_a_row_of_times(tmp_path, given):
    recording = calwire.load(
        saved(tmp_path / "a.csv", [TIMES.tolist(), *TRACES.T.tolist()]), cells_in_rows=given
    )
    assert_traces(recording)
    assert recording.rate == pytest.approx(20)


def test_inscopix_drops_rejected_cells_and_joins_its_props(tmp_path):
    rows = [[" ", " C00", " C01", " C02", " C03"], ["Time(s)/Cell Status", *[" undecided"] * 3, " rejected"]]
    rows += [[1.6e9 + row[0], *(f" {value}" for value in row[1:])] for row in timed()[1:]]
    props = [["Name", "Status", "ColorR", "CentroidX", "CentroidY"]]
    saved(tmp_path / "a-props.csv", props + [[f"C0{c}", "undecided", 255, c, 10 * c] for c in (3, 2, 1, 0)])
    recording = calwire.load(saved(tmp_path / "a.csv", rows))
    assert_traces(recording, TRACES[:, :3])
    assert recording.rate == pytest.approx(20, rel=1e-4)
    assert recording.positions.tolist() == [[0, 0], [1, 10], [2, 20]]


@pytest.mark.parametrize("long", [False, True])
def test_imagej_gives_means_and_centroids(tmp_path, long):
    measures = ["Area", "Mean", "Min", "X", "Y"]
    values = [[[50, mean, -9, 3 * roi, 7] for roi, mean in enumerate(frame)] for frame in TRACES.tolist()]
    if long:
        rows = [[" ", *measures, "Slice"]]
        rows += [
            [4 * t + r + 1, *roi, t + 1] for t, frame in enumerate(values) for r, roi in enumerate(frame)
        ]
    else:
        rows = [[" ", "Label", *(measure + roi for roi in ("1", "2", "3", "(soma)") for measure in measures)]]
        rows += [[t + 1, f"a.tif:{t}", *np.ravel(frame).tolist()] for t, frame in enumerate(values)]
    recording = calwire.load(saved(tmp_path / "Results.xls", rows, "\t"), rate=10)
    assert_traces(recording)
    assert recording.names == ["1", "2", "3", "4" if long else "soma"]
    assert recording.positions.tolist() == [[0, 7], [3, 7], [6, 7], [9, 7]]


def test_long_table_refuses_two_values_for_one_time(tmp_path):
    rows = [
        ["cell", "frame", "F"],
        *([cell, frame, 0.5] for cell in "ab" for frame in range(9)),
        ["a", 3, 0.7],
    ]
    with pytest.raises(InputError, match="Line 20 gives cell 'a' a second value"):
        calwire.load(saved(tmp_path / "a.csv", rows), rate=1)


def test_parquet(tmp_path):
    table = pl.DataFrame(TRACES, schema=NAMES, orient="row").with_columns(
        stamp=pl.Series([datetime(2024, 1, 1) + timedelta(seconds=second) for second in TIMES]),
        __index_level_0__=np.arange(60),
    )
    table.write_parquet(tmp_path / "a.parquet")
    recording = calwire.load(tmp_path / "a.parquet")
    assert_traces(recording)
    assert recording.rate == pytest.approx(20)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.parquet"])
def test_file_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    if name.endswith("parquet"):
        pl.DataFrame(TRACES).write_parquet(path)
    else:
        workbook(path, a=timed()) if name.endswith("xlsx") else saved(path, timed())
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="damaged"):
        calwire.load(path, rate=1)


def test_gzip_that_unpacks_beyond_memory_is_refused(tmp_path, monkeypatch):
    path = saved(tmp_path / "a.csv.gz", [[0.5] * 100] * 5000)
    monkeypatch.setattr(memory, "_rooms", lambda held: [(500 * 500, "this machine")])
    assert path.stat().st_size < 500 * 500 / 10
    with pytest.raises(InputError, match="more memory"):
        calwire.load(path, rate=1)


@pytest.mark.parametrize(
    ("name", "options", "shape", "rate"),
    [
        ("inscopix/Animal01_day02_traces.csv", {}, (18424, 7), 10),
        ("imagej/Results.csv", {"rate": 1}, (5826, 22), 1),
        ("excel/well1_video1.xlsx", {}, (2562, 5), 3.93),
        ("semicolon/test.csv", {"rate": 1}, (598, 36), 1),
    ],
)
def test_real_tables(shared, name, options, shape, rate):
    recording = calwire.load(shared / "samples" / name, **options)
    assert recording.traces.shape == shape
    assert recording.rate == pytest.approx(rate, rel=0.01)
