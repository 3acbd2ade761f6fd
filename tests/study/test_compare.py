"""Studies from their table to their report, on tiny recordings."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

import calwire
from calwire.cli import app
from calwire.study.matching import Matching, Signal, matched
from calwire.study.table import conditions_of, read_study


def traces(seed, links=6, firing=0.01, frames=4000, noise=0.02):
    """Twelve cells at 20 Hz. Each of the first even cells drives the next."""
    rng = np.random.default_rng(seed)
    spikes = (rng.random((frames, 12)) < firing).astype(float)
    for source in range(0, 2 * links, 2):
        spikes[:, source + 1] *= rng.random(frames) < 0.2
        spikes[1:, source + 1] += spikes[:-1, source] * (rng.random(frames - 1) < 0.8)
    return lfilter([0.3], [1, -0.9], spikes, axis=0) + rng.normal(0, noise, spikes.shape)


def write_study(folder, units=4, control=None, patient=None):
    lines = ["path,condition,unit"]
    for seed in range(2 * units):
        condition, recipe = ("patient", patient) if seed < units else ("control", control)
        np.save(folder / f"{seed}.npy", traces(seed, **recipe or {}))
        lines.append(f"{seed}.npy,{condition},donor {seed}")
    return table(folder, "\n".join(lines))


def table(folder, text):
    (folder / "study.csv").write_text(text + "\n", "utf-8")
    return folder / "study.csv"


def run(study, *options, exit_code=0):
    command = ["compare", str(study), "-o", str(study.parent / "out"), "--rate", "20", *options]
    outcome = CliRunner().invoke(app, command, catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output


def test_lost_links_are_found_although_the_recordings_are_shorter(tmp_path):
    output = run(write_study(tmp_path, 5, control={"frames": 6000}, patient={"links": 1}))
    assert "Wiring differs in patient." in output
    assert "length: 200 s in patient, 300 in control" in output
    density = pl.read_csv(tmp_path / "out/comparison.csv").row(
        by_predicate=pl.col("measure") == "density", named=True
    )
    assert density["low"] < density["difference"] < density["high"] < 0
    assert pl.read_csv(tmp_path / "out/recordings.csv").height == 10
    assert "cut to their first 200 s" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "Skipped" in run(tmp_path / "study.csv")
    np.save(tmp_path / "0.npy", traces(99))
    assert "--overwrite" in run(tmp_path / "study.csv", exit_code=2)


def test_noise_is_named_and_is_no_change_in_wiring(tmp_path):
    found = calwire.compare(write_study(tmp_path, patient={"noise": 0.06}), rate=20)
    assert found.contrasts[0].differences[0].startswith("noise")
    assert found.table.filter(family="wiring")["p_corrected"].min() > 0.05


def test_a_silenced_culture_is_a_change_in_activity(tmp_path):
    found = calwire.compare(write_study(tmp_path, 5, patient={"firing": 0}), rate=20)
    assert "active_share" in found.changed("activity")
    assert "5 of 5 recordings of patient" in found.contrasts[0].untested["wiring"]


def test_activity_is_compared_where_wiring_cannot_be_resolved(tmp_path):
    study = write_study(tmp_path, 6, {"frames": 1600}, {"frames": 1600, "firing": 0.025})
    found = calwire.compare(study, rate=20)
    assert "event_rate" in found.changed("activity")
    assert "lasts only 80 s" in found.contrasts[0].untested["wiring"]
    assert found.table.equals(calwire.compare(study, rate=20, activity_only=True).table)


def test_too_few_units_get_no_p_value(tmp_path):
    assert "It takes 4 in each condition, or 6" in run(write_study(tmp_path, 3), "--activity-only")
    written = pl.read_csv(tmp_path / "out/comparison.csv")
    assert written["p"].count() == written["p_corrected"].count() == 0 < written["difference"].count()


def test_conditions_in_blocks_of_their_own_are_not_tested(tmp_path):
    write_study(tmp_path, 1)
    assert "cannot be told from the block" in run(
        table(tmp_path, "path,group,donor,plate\n0.npy,a,1,x\n1.npy,b,2,y")
    )


def test_an_unreadable_recording_is_named_and_the_rest_are_compared(tmp_path):
    study = write_study(tmp_path, 5)
    (tmp_path / "3.npy").write_bytes(b"cut short")
    assert "Left out 3.npy" in run(study, "--activity-only", exit_code=2)
    assert "Left out 3.npy" in (tmp_path / "out/report.html").read_text("utf-8")
    assert pl.read_csv(tmp_path / "out/comparison.csv")["condition_units"][0] == 4
    with pytest.raises(calwire.InputError, match=r"No recording of 'patient' can be used.*--rate"):
        calwire.compare(study)


def test_three_conditions_and_labels_that_stay_text(tmp_path):
    write_study(tmp_path, 2)
    study = table(tmp_path, "path,condition,unit\n0.npy,<b>x,1\n1.npy,=A1,2\n2.npy,sham,3\n3.npy,sham,4")
    run(study, "--activity-only", "--reference", "sham")
    assert set(pl.read_csv(tmp_path / "out/comparison.csv")["condition"]) == {"<b>x", "'=A1"}
    assert "<b>x" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert "Choose from" in run(study, "--reference", "none", "--overwrite", exit_code=2)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffFile;Group;Donor ID;Plate;Frame rate (Hz);Notes\r\n"
    text += "a\\1.csv; drug ;01;1;7,5;\r\nb.csv;WT;1;1;;ok\r\n;;;;;"
    first, second = entries = read_study(table(tmp_path, text), rate=20)
    assert (first.source.path, first.condition, first.unit, first.block) == (
        tmp_path / "a/1.csv",
        "drug",
        "01",
        "1",
    )
    assert (first.source.rate, second.source.rate, second.unit) == (7.5, 20, "1")
    assert conditions_of(entries, None) == ["WT", "drug"]


def test_a_workbook(tmp_path):
    pytest.importorskip("xlsxwriter")
    pl.DataFrame({"path": ["a", "b"], "condition": ["x", "y"], "unit": [1, 2]}).write_excel(
        tmp_path / "s.xlsx"
    )
    assert [entry.unit for entry in read_study(tmp_path / "s.xlsx")] == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,condition\na,x\nb,y", "no column 'unit'"),
        ("path,condition,unit", "lists no recordings"),
        ("path,condition,unit\na,x,1\n./a,y,2", "Lines 2 and 3 both list"),
        ("path,condition,unit\na,x,1\nb,y,", "Line 3 has no unit"),
        ("path,condition,unit\na,x,1\nb,c,y,2", "Line 3 has more fields"),
        ("path,condition,donor,culture\na,x,1,1\nb,y,2,2", "could both be the unit"),
        ("path,condition,unit\na,x,d1\nb,y,D1", "differ only in capitals"),
        ("path,condition,unit,rate\na,x,1,fast\nb,y,2,3", "frame rate 'fast'"),
        ("path,condition,unit\na,x,1\nb,x,2", "only the condition 'x'"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, message):
    assert message in run(table(tmp_path, text), exit_code=2)
    assert not Path(tmp_path / "out").exists()


def test_matching_gives_what_a_poorer_camera_would():
    recording, rng = calwire.Recording(traces(0), 20), np.random.default_rng(0)
    picked, _ = matched(recording, Matching(rate=10, seconds=100), rng)
    assert (picked.rate, picked.seconds) == (10, 100)
    np.testing.assert_array_equal(picked.traces, recording.traces[1:2000:2])
    averaged, _ = matched(recording, Matching(rate=5, averaged=True), rng)
    np.testing.assert_allclose(averaged.traces, recording.traces.reshape(-1, 4, 12).mean(axis=1), atol=1e-6)
    target = Signal.of(calwire.Recording(traces(0, noise=0.05), 20)).relative_noise
    noisy, reached = matched(recording, Matching(noise=target), rng)
    assert reached.relative_noise == pytest.approx(target, rel=0.04)
    assert np.std(noisy.traces - traces(0, noise=0)) == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize(("shared", "least", "most"), [(False, -0.02, 0.02), (True, 0.25, 0.5)])
def test_added_noise_can_be_shared_as_the_recordings_own_is(shared, least, most):
    """Its own correlates at 0.5, which the choice of quiet frames understates."""
    rng = np.random.default_rng(0)
    recording = calwire.Recording(traces(0, firing=0.003) + rng.normal(0, 0.02, (4000, 1)), 20)
    noisy, _ = matched(recording, Matching(noise=0.2, shared=shared), rng)
    added = noisy.traces - recording.traces
    assert least < np.corrcoef(added.T)[np.triu_indices(12, 1)].mean() < most
    assert abs(np.corrcoef(added[1:, 0], added[:-1, 0])[0, 1]) < 0.05


def test_matching_keeps_gaps_and_joins_and_drops_silent_cells():
    values = traces(0)
    values[1001], values[:, 3] = np.nan, np.random.default_rng(1).normal(0, 0.02, 4000)
    recording = calwire.Recording(values, 20, joins=[3001])
    slow, _ = matched(recording, Matching(rate=8, averaged=True), np.random.default_rng(0), active_only=True)
    assert (slow.frames, slow.joins, "4" in slow.names) == (1600, (1200,), False)
    assert np.flatnonzero(~slow.valid).tolist() == [400, 1200]
