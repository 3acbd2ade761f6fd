"""Studies from their table to their report, on tiny recordings."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import calwire
from calwire.study import work
from calwire.workflows import comparison as workflow
from tests.study.made_up import run, table, traces, write_study


def test_lost_links_are_found_although_the_recordings_are_shorter(tmp_path):
    busy = {"firing": 0.03, "transmission": 0.3}
    output = run(write_study(tmp_path, 5, control=busy | {"frames": 6000}, patient=busy | {"links": 1}))
    assert "Wiring differs in patient." in output
    assert "are shorter than those of control (200 against 300 s)" in output
    density = pl.read_csv(tmp_path / "out/comparison.csv").row(
        by_predicate=pl.col("measure") == "density", named=True
    )
    assert density["low"] < density["difference"] < density["high"] < 0
    recorded = pl.read_csv(tmp_path / "out/recordings.csv").filter(condition="control")
    assert density["reference_mean"] == pytest.approx(recorded["density"].mean())
    assert "cut to their first 200 s" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "Skipped" in run(tmp_path / "study.csv")
    np.save(tmp_path / "0.npy", traces(99))
    assert "--overwrite" in run(tmp_path / "study.csv", exit_code=2)


def test_noise_is_named_and_is_no_change_in_wiring(tmp_path):
    found = calwire.compare(write_study(tmp_path, patient={"noise": 0.06}), rate=20)
    assert "are noisier" in found.contrasts[0].confounds[0]
    assert found.table.filter(family="wiring")["p_corrected"].min() > 0.05


def test_a_silenced_culture_is_a_change_in_activity(tmp_path):
    found = calwire.compare(write_study(tmp_path, 5, patient={"firing": 0}), rate=20)
    assert {"active_share", "event_rate"} <= set(found.changed("activity"))
    assert "5 of 5 recordings of patient" in found.contrasts[0].untested["wiring"]


def test_activity_is_compared_where_wiring_cannot_be_resolved(tmp_path):
    study = write_study(tmp_path, 6, {"frames": 1600}, {"frames": 1600, "firing": 0.025})
    found = calwire.compare(study, rate=20)
    assert "event_rate" in found.changed("activity")
    assert "lasts only 80 s" in found.contrasts[0].untested["wiring"]
    assert found.table.equals(calwire.compare(study, rate=20, activity_only=True).table)


def test_too_few_units_get_no_p_value(tmp_path):
    assert "it takes 4 in each condition, or 6" in run(write_study(tmp_path, 3), "--activity-only")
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


def test_blocked_synapses_lower_the_event_rate_and_the_density():
    """Without bursts the peaks shrink, which must not be taken for a noisier camera."""
    from calwire.simulation import Camera, Network, film, run

    rng, seconds = np.random.default_rng(0), 300
    baseline, _ = calwire.simulate(40, 6 * seconds, rate=20)
    traces = film(
        run(Network(np.zeros((40, 40))), 6 * seconds, rng), baseline.positions, Camera(rate=20), rng
    )
    blocked = calwire.Recording(traces, 20, baseline.positions)
    study = [
        {"recording": whole.cut(20 * seconds * unit, 20 * seconds * (unit + 1)), "group": name, "unit": unit}
        for name, whole in (("baseline", baseline), ("blocked", blocked))
        for unit in range(6)
    ]
    found = calwire.compare(study)
    for row in found.table.filter(pl.col("measure").is_in(["event_rate", "density"])).iter_rows(named=True):
        recorded = (
            found.recordings.group_by("condition")
            .agg(pl.mean(row["measure"]))
            .sort("condition")[row["measure"]]
        )
        assert (row["reference_mean"], row["condition_mean"]) == pytest.approx(recorded.to_list())
        assert (row["verdict"], row["difference"] < 0) == ("changed", True)


@pytest.fixture
def epochs(tmp_path):
    """Six cultures in one file each. The drug triples the firing, and washes out."""
    lines = ["path,condition,culture,plate,start,stop,dose"]
    for culture in range(6):
        parts = [
            traces(10 * culture + at, 0, firing, 1200) for at, firing in enumerate((0.008, 0.024, 0.008))
        ]
        np.save(tmp_path / f"{culture}.npy", np.vstack(parts))
        for at, condition in enumerate(("baseline", "drug", "washout")):
            lines.append(
                f"{culture}.npy,{condition},c{culture},{'AB'[culture % 2]},{60 * at},{60 * at + 60},{at}"
            )
    return table(tmp_path, "\n".join(lines))


def test_baseline_drug_and_washout_in_six_cultures(epochs):
    found = calwire.compare(epochs, rate=20, activity_only=True)
    rates = found.table.filter(measure="event_rate")
    assert rates.select("condition", "verdict").rows() == [
        ("drug", "changed"),
        ("washout", "no clear change"),
    ]
    assert rates["reference_mean"][0] == pytest.approx(0.16, rel=0.2)
    assert rates["condition_mean"][0] == pytest.approx(0.48, rel=0.3)
    points = found.contrasts[0].points["event_rate"]
    assert {(point.unit, point.block) for point in points} == {(f"c{at}", "AB"[at % 2]) for at in range(6)}
    drawn = [point.value for point in points if point.condition == "drug"]
    assert np.mean(drawn) == pytest.approx(rates["condition_mean"][0])
    output = run(epochs, "--activity-only", "--contrast", "washout vs drug")
    assert "6 units of washout against 6 of drug, 6 of them paired" in output
    assert "Activity differs in washout." in output


def test_cells_that_fire_in_groups_are_a_change_in_coactivity():
    """Eight of sixteen cells form two assemblies in one condition, and every cell fires as often in both."""
    rng, study = np.random.default_rng(0), []
    for unit in range(10):
        spikes = rng.random((4000, 16)) < 0.008
        if unit % 2:
            spikes[:, :8] = np.where(
                rng.random((4000, 8)) < 0.8, spikes[:, [0, 4]].repeat(4, 1), spikes[:, :8]
            )
        values = lfilter([1], [1, -0.9], spikes, axis=0) + rng.normal(0, 0.1, spikes.shape)
        study.append({"recording": calwire.Recording(values, 20), "group": unit % 2, "unit": unit})
    found = calwire.compare(study, activity_only=True)
    means = dict(found.table.select("measure", "condition_mean").rows())
    assert (means["coactive_pairs"], means["assembly_share"]) == pytest.approx((12 / 120, 0.5), rel=0.2)
    assert {"coactive_pairs", "assembly_share"} <= set(found.changed("activity"))


def test_a_trend_needs_fewer_units_than_a_contrast():
    study = [
        {"recording": calwire.Recording(traces(dose + unit, 0, firing, 1200), 20), "dose": dose, "unit": unit}
        for dose, firing in ((100, 0.03), (0, 0.004), (30, 0.02), (10, 0.01))
        for unit in range(3)
    ]
    found = calwire.compare(study, trend="dose", activity_only=True)
    assert found.contrasts[0].conditions == ("0", "10", "30", "100")
    assert "event_rate" in found.changed("activity")
    assert "Event rate rises with dose." in workflow.render_comparison(found)


def test_results_and_their_folders_give_what_their_recordings_give(tmp_path):
    recordings = [calwire.Recording(traces(seed, links=6 * (seed % 2), frames=3000), 20) for seed in range(8)]
    results = [calwire.infer(recording) for recording in recordings]
    for seed, result in enumerate(results):
        result.save(tmp_path / str(seed))
    labels = {"condition": ["KO", "WT"] * 4, "unit": list(range(8))}
    direct = calwire.compare(pl.DataFrame({"recording": pl.Series(recordings, dtype=pl.Object), **labels}))
    stored = ~pl.col("measure").is_in(list(work.COACTIVITY))
    numbers = ["measure", "reference_mean", "condition_mean"]
    for given in (results, [tmp_path / str(seed) for seed in range(8)]):
        found = calwire.compare({"path": given, **labels}).table
        assert found.filter(stored)[numbers].equals(direct.table.filter(stored)[numbers])
    results[0] = calwire.infer(recordings[0], unmix=False)
    assert "different methods" in calwire.compare({"path": results, **labels}).contrasts[0].untested["wiring"]


def test_an_interrupted_or_extended_study_goes_on(epochs, monkeypatch):
    measured = []

    def summarise(job):
        measured.append(job)
        if len(measured) == 4:
            raise KeyboardInterrupt
        return work.summarise(job)

    monkeypatch.setattr(workflow, "summarise", summarise)
    lines = epochs.read_text().splitlines()
    run(table(epochs.parent, "\n".join(lines[:7])), "--activity-only", exit_code=130)
    run(epochs, "--activity-only")
    assert len(measured) == 4 + 3
    np.save(epochs.parent / "0.npy", traces(99, frames=3600))
    run(table(epochs.parent, "\n".join(lines[:10])), "--activity-only", "--overwrite")
    assert len(measured) == 4 + 3 + 3 + 3
    fresh = calwire.compare(epochs, rate=20, activity_only=True).recordings["event_rate"]
    assert pl.read_csv(epochs.parent / "out/recordings.csv")["event_rate"].equals(fresh)


def test_a_comparison_has_a_report_and_figures(epochs):
    found = calwire.compare(epochs, rate=20, activity_only=True)
    calwire.write_report(found, epochs.parent / "page.html")
    assert "<title>c5, block B: " in (epochs.parent / "page.html").read_text("utf-8")
    first, _ = calwire.figures.comparison(found, "event_rate").axes
    drawn = [dots.get_offsets()[0, 1] for dots in first.collections]
    recorded = found.recordings.filter(pl.col("condition") != "washout")["event_rate"]
    assert sorted(drawn) == pytest.approx(sorted(recorded))
    assert len(first.lines) == 6 + 2  # the pairs and the means
    with pytest.raises(calwire.InputError, match="Choose from: event_rate"):
        calwire.figures.comparison(found, "density")


def test_a_result_that_the_study_lists_is_never_replaced(tmp_path):
    calwire.infer(calwire.Recording(traces(0, frames=400), 20), "xcorr").save(tmp_path / "out")
    study = table(tmp_path, "path,condition,unit\nout,a,1\nother.npy,b,2")
    assert "never replaced" in run(study, "--overwrite", exit_code=2)
