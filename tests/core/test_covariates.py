import numpy as np
import polars as pl
import pytest

from calwire import InputError, Recording, load
from calwire.errors import GuessWarning
from calwire.io.source import Source, parse_periods

STIMULI = {"onset": [-1.0, 20, 50, 80], "duration": [3.0, 2, 2, 2], "trial_type": ["a", "b", "a", "b"]}
BEHAVIOUR = {"time": np.arange(200) / 2, "speed": np.arange(200) % 7, "state": ["run", "rest"] * 100}
LABELS = {"cell": [3, 1], "type": ["PV", "pyramidal"]}


def recording(**tables):
    return Recording(np.random.default_rng(0).normal(size=(1000, 3)), 10, **tables)


def test_tables_follow_their_recording():
    whole = recording(stimuli=STIMULI, behaviour=BEHAVIOUR, labels=pl.DataFrame(LABELS))
    assert whole.stimuli.to_dict(as_series=False) == STIMULI
    assert whole.behaviour.schema == dict.fromkeys(["time", "speed", "state=rest", "state=run"], pl.Float64)
    assert whole.labels.rows() == [("1", "pyramidal"), ("2", None), ("3", "PV")]
    part = whole.cut(210, 700).binned(2).during(exclude=[(1, 2)]).select([2, 0])
    assert part.stimuli.rows() == [(-1, 2, "b"), (29, 2, "a")]
    assert part.behaviour.row(0) == (0, 42 % 7, 0, 1)
    assert part.labels.rows() == [("3", "PV"), ("1", "pyramidal")]
    assert whole.replace(stimuli=None).stimuli is None


def test_labels_follow_renamed_cells_and_must_use_the_cells_names():
    renamed = recording(labels=LABELS).replace(names=["x", "y", "z"])
    assert renamed.labels.rows() == [("x", "pyramidal"), ("y", None), ("z", "PV")]
    for cells, cause in (([0, 1, 2], "no cell named '0'"), ([1, 1, 2], "more than one row")):
        with pytest.raises(InputError, match=cause):
            recording(labels={"cell": cells, "type": list("abc")})


@pytest.mark.parametrize(
    "text",
    [
        "onset\tduration\ttrial_type\n20\t2\t01\n50.5\t2\t02\n",
        "Mouse 4\n\nTrial Type;Duration (ms);Onset (ms)\n02;2000;50500\n01;2000;20000\n",
        "trial,start_time,stop_time,trial_type\n1,20,22,01\n2,50.5,52.5,02\n",
    ],
)
def test_stimuli_are_read_by_their_headings(text, tmp_path):
    (tmp_path / "stimuli.txt").write_text(text)
    assert recording(stimuli=tmp_path / "stimuli.txt").stimuli.rows() == [(20, 2, "01"), (50.5, 2, "02")]


def test_a_trial_type_in_two_spellings_is_asked_about():
    with pytest.raises(InputError, match="both 'Tone' and 'tone'"):
        recording(stimuli={"onset": [10, 50], "trial_type": ["Tone", "tone"]})
    assert (
        recording(stimuli={"onset": [10, 50], "trial_type": ["CS+", "CS-"]}).stimuli.n_unique("trial_type")
        == 2
    )


def test_repeating_columns_stand_for_a_missing_trial_type():
    table = {"onset": [1, 20, 40, 60], "number": [1, 2, 3, 4], "angle": [0, 90, 0, 90]}
    assert recording(stimuli=table).stimuli["trial_type"].to_list() == ["0", "90", "0", "90"]


@pytest.mark.parametrize("kind", ["stimuli", "behaviour"])
@pytest.mark.parametrize(
    ("convert", "cause"),
    [
        (lambda times: times * 1000, "milliseconds"),
        (lambda times: np.round(times * 10), "frame numbers"),
        (lambda times: times / 60, "minutes"),
        (lambda times: times + 1.7e9, "dates"),
        (lambda times: times + 3600, "another clock"),
        (lambda times: times + 15, "another clock"),
        (lambda times: times - 15, "another clock"),
        (lambda times: times * 2.01, "frame rate"),
        (lambda times: [f"14:{time // 60:02.0f}:{time % 60:02.0f}" for time in times], "time of day"),
    ],
)
def test_a_table_on_another_clock_is_refused(kind, convert, cause):
    times = convert(np.arange(0.5, 100, 2))
    with pytest.raises(InputError, match=f"table of {kind}.*{cause}"):
        recording(**{kind: {"onset" if kind == "stimuli" else "time": times, "value": np.arange(50) % 4}})


@pytest.mark.parametrize("duration", [2000, 20, -1])
def test_durations_in_another_unit_are_refused(duration):
    with pytest.raises(InputError, match="lasts"):
        recording(stimuli={"onset": np.arange(2, 100, 4), "duration": [duration] * 25})


@pytest.mark.filterwarnings("error")
def test_tables_that_fit_pass_without_a_warning():
    longer = np.arange(-10, 115, 0.5)
    assert len(recording(behaviour={"time": longer, "speed": longer % 3}).behaviour) == len(longer)
    assert recording(behaviour={"speed": np.arange(1000) % 9}).behaviour.row(25) == (2.5, 7)
    assert len(recording(stimuli={"onset (s)": [0.5, 1, 1.5]}).stimuli) == 3


def test_a_table_may_be_on_the_traces_own_clock():
    times = 500 + np.arange(1000) / 10
    for onsets in ([520.0, 550], [20.0, 50]):
        assert recording(times=times, stimuli={"onset": onsets}).stimuli["onset"].to_list() == [20, 50]
    with pytest.warns(GuessWarning, match="would also fit"):
        recording(times=times - 495, stimuli={"onset": [20, 50]})


def test_a_table_marks_the_trials():
    traces = np.zeros((1000, 3))
    within = {"onset": [5.0, 6, 5, 7], "trial_type": list("abab")}
    for made in (
        Recording(traces.reshape(4, 250, 3), 10, stimuli=within),
        Recording(traces, 10, stimuli=within | {"trial": [1, 2, 3, 4]}),
        Recording(traces, 10, stimuli={"onset": [5, 31, 55, 82], "trial_start": [0, 25, 50, 75]}),
    ):
        assert (made.joins, made.stimuli["onset"].to_list()) == ((250, 500, 750), [5, 31, 55, 82])
    assert Recording(traces, 10, stimuli={"onset": [5, 31, 55, 82], "trial": [1, 2, 3, 4]}).joins == ()


def test_a_table_of_periods_is_left_out(tmp_path):
    (tmp_path / "bad.csv").write_text("start,end\n-1,2\n20,22\n")
    left_out = [*range(20), *range(200, 220)]
    for exclude in (tmp_path / "bad.csv", pl.DataFrame(STIMULI)[:2], [(0, 2), {"from": [20], "to": [22]}]):
        assert np.flatnonzero(~recording().during(exclude=exclude).keep).tolist() == left_out
    for table, cause in (({"onset": [3]}, "no length"), ({"onset": [5e4], "duration": [9]}, "milliseconds")):
        with pytest.raises(InputError, match=cause):
            recording().during(exclude=table)


def test_a_source_reads_and_lists_every_file(tmp_path):
    np.save(tmp_path / "traces.npy", recording().traces)
    paths = {name: tmp_path / f"{name}.csv" for name in ("stimuli", "behaviour", "labels")}
    for path, table in zip(paths.values(), (STIMULI, BEHAVIOUR, LABELS), strict=True):
        pl.DataFrame(table).write_csv(path)
    periods = parse_periods(["90:95", "stimuli.csv"], tmp_path)
    source = Source(tmp_path / "traces.npy", 10, exclude=periods, **paths)
    loaded, made = source.load(), recording(stimuli=STIMULI, behaviour=BEHAVIOUR, labels=LABELS)
    assert all(getattr(loaded, name).equals(getattr(made, name)) for name in paths)
    assert np.count_nonzero(~loaded.keep) == 130
    assert set(source.files) == set(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"none\.csv: .*path"):
        load(source.path, rate=10, stimuli=tmp_path / "none.csv")
