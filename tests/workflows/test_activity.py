"""Events, bursts, coactivity, epochs and the verdict on wiring, as `explore` and `infer` give them."""

import html
import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.signal import lfilter
from typer.testing import CliRunner

import calwire
from calwire import InputError, Recording
from calwire.cli import app
from calwire.core.links import LinkChoice
from calwire.inference import firing
from calwire.io.result_folder import manifest_of
from calwire.report.page import render_report

RATE = 10
BURST_SECONDS = range(10, 200, 20)
EPOCHS = {"baseline": (0, 200), "drug": (200, 400), "washout": (400, 1000)}


def filmed(spikes, seed=0):
    traces = lfilter([1], [1, -0.88], spikes.astype(float), axis=0)
    return traces + np.random.default_rng(seed).normal(0, 0.03, spikes.shape)


def culture():
    """21 cells for 600 s. The first is dead, and the next five are an assembly.

    There are bursts only in the first 200 s, and in the next 200 s all but the assembly fall silent.
    """
    rng = np.random.default_rng(0)
    spikes = (rng.random((600 * RATE, 21)) < 0.005).astype(int)
    spikes[2000:4000, 6:] = 0
    spikes[rng.random(len(spikes)) < 0.008, 1:6] = 1
    spikes[RATE * np.array(BURST_SECONDS)] = rng.integers(1, 5, (len(BURST_SECONDS), 21))
    traces = filmed(spikes)
    traces[:, 0] = 0
    return Recording(traces, RATE, names=[f"c{cell}" for cell in range(21)])


@pytest.fixture(scope="module")
def recording():
    return culture()


@pytest.fixture(scope="module")
def result(recording):
    return calwire.infer(recording, "xcorr", epochs=EPOCHS)


def run(command, traces, folder, *options, rate=RATE, exit_code=0):
    np.save(folder / "well.npy", traces)
    arguments = [command, folder / "well.npy", "--rate", rate, "-o", folder / command, *options]
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output


def text_and_data(page):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    return " ".join(html.unescape(page[page.index("<body") : page.index("<script")]).split()), data


def marks(grid):
    bits = np.unpackbits(np.frombuffer(b64decode(grid["bits"]["bytes"]), np.uint8))
    return bits[: grid["rows"] * grid["columns"]].reshape(grid["rows"], -1)


def test_a_result_holds_what_the_functions_give(recording, result):
    tables, together = result.activity_tables(), calwire.coactivity(recording)
    assert_frame_equal(tables["events"], calwire.events(recording))
    assert_frame_equal(tables["bursts"], calwire.bursts(recording))
    assert_frame_equal(tables["coactive_pairs"], together.pairs)
    assert tables["assemblies"].rows() == [(1, f"c{cell}") for cell in range(1, 6)]
    assert set(tables["assembly_activations"]["assembly"]) == {1}
    assert result.cell_table()["assembly"].to_list() == [None, *[1] * 5, *[None] * 15]
    assert np.allclose(tables["bursts"]["onset"], BURST_SECONDS, atol=0.3)


def test_the_events_drawn_are_the_events_counted(result):
    text, data = text_and_data(render_report(result, LinkChoice(), None))
    rates = np.nan_to_num(result.activity_measures.cells["event_rate"])
    assert np.allclose(marks(data["firing"]["events"]).sum(axis=1), rates * 600, atol=1.01)
    start, close_up = data["activity"]["excerpt"]["start"], marks(data["firing"]["excerptEvents"])
    onsets = result.activity_tables()["events"].filter(cell="c7")["onset"].to_numpy() * RATE - start
    assert np.allclose(np.flatnonzero(close_up[7]), onsets[(onsets > -1) & (onsets <= 2999)], atol=1)
    assert np.count_nonzero(np.diff(result.activity.bursts.astype(int)) == 1) == len(BURST_SECONDS)
    assert "in 20 of 21 cells, and 10 network bursts" in text and "no claim about synapses" in text


def test_epochs_show_a_silencing_and_add_up_to_the_whole(result):
    tables = result.activity_tables()
    epochs, course = tables["epochs"], tables["time_course"]
    assert epochs["stop"].to_list() == [200, 400, 600] and epochs["events"].sum() == len(tables["events"])
    assert epochs["burst_rate"].to_list() == pytest.approx([10 / 200, 0, 0])
    assert epochs["event_rate"].to_list() == pytest.approx([0.1, 0, 0.05], abs=0.02)
    in_drug = tables["events"].filter(pl.col("onset").is_between(200, 400))
    assert epochs["active_share"].to_list() == [1, in_drug["cell"].n_unique() / 20, 1]
    assert in_drug["cell"].is_in([f"c{cell}" for cell in range(1, 6)]).mean() > 0.9
    assert (course["mean_event_rate"] * course["seconds"]).sum() * 20 == pytest.approx(len(tables["events"]))
    assert course.filter(pl.col("burst_rate") > 0)["stop"].max() <= 200


def test_an_epoch_of_the_whole_recording_has_its_measures(recording):
    result = calwire.infer(recording, "random", epochs={"all": (0, 600)})
    row, whole = result.activity_tables()["epochs"].row(0, named=True), result.activity_measures.whole
    shared = row.keys() & whole.keys()
    assert len(shared) == 8 and all(row[key] == pytest.approx(whole[key]) for key in shared)


@pytest.mark.parametrize(
    ("epochs", "message"),
    [
        ([(0, 10)], "Give epochs as names"),
        ({"late": (700, 800)}, "'late' cannot be used.*ends at"),
        ({"back": (20, 10)}, "'back' cannot be used"),
        ({"one": 5}, "'one' cannot be used"),
        ({"gone": (500, 600)}, "'gone'.*too few usable frames"),
    ],
)
def test_bad_epochs(recording, epochs, message):
    with pytest.raises(InputError, match=message):
        calwire.infer(recording.during(stop=480), "random", epochs=epochs)


def test_methods_and_intervals_keep_to_the_period_analysed(recording):
    result = calwire.infer(recording.during(stop=480, exclude=[(40, 60)]), "random")
    text, _ = text_and_data(render_report(result, LinkChoice(), None))
    assert "period from 0 to 480 s, less 200 frames" in text and "(4,600 frames, 8 min)" in text
    assert np.allclose(result.firing.burst_intervals, [20] * 7, atol=0.3)
    assert result.activity_tables()["time_course"].filter(start=500)["mean_event_rate"].to_list() == [None]


def test_a_folder_gives_all_of_it_back(result, tmp_path):
    noise = Recording(np.random.default_rng(0).normal(size=(600, 6)), RATE)
    for name, saved in (("culture", result), ("noise", calwire.infer(noise, "random", epochs={"a": (0, 9)}))):
        saved.save(tmp_path / name)
        loaded = calwire.load_result(tmp_path / name)
        assert manifest_of(loaded) == manifest_of(saved)
        for title, table in saved.activity_tables().items():
            assert_frame_equal(loaded.activity_tables()[title], table)
        assert render_report(loaded, LinkChoice(), None) == render_report(saved, LinkChoice(), None)
    assert manifest_of(replace(result, firing=None))["result_digest"] != manifest_of(result)["result_digest"]


@pytest.mark.parametrize(
    ("frames", "cells", "rate", "trial"),
    [(120, 2, 10, None), (120, 4, 0.05, None), (3000, 3, 2000, None), (1200, 6, 10, 4), (1200, 6, 10, 30)],
)
def test_odd_recordings_still_give_a_page(recording, frames, cells, rate, trial):
    joins = range(trial, frames, trial) if trial else ()
    odd = Recording(recording.traces[:frames, 1 : 1 + cells], rate, joins=joins)
    result = calwire.infer(odd, "random", clean=False)
    _, data = text_and_data(render_report(result, LinkChoice(), None))
    assert marks(data["firing"]["excerptEvents"]).sum() == len(calwire.events(odd, clean=False))


def test_the_page_says_what_was_cut_short(recording, monkeypatch):
    monkeypatch.setattr(firing, "MOST_PAIRS_KEPT", 3)
    result = calwire.infer(recording, "random")
    assert len(result.firing.coactive.pairs) == 3 < result.firing.coactive.pair_count
    assert "holds only the 3 most" in text_and_data(render_report(result, LinkChoice(), None))[0]
    monkeypatch.setattr(firing, "MOST_CELLS_TESTED", 10)
    assert "not tested, because there are over 10" in render_report(
        calwire.infer(recording, "random"), LinkChoice(), None
    )


def test_both_commands_write_the_same_tables(recording, tmp_path):
    options = ("--event-threshold", 1.3, "--epoch", "=drug=200:400")
    printed = run("explore", recording.traces, tmp_path, *options)
    assert "Epoch =drug, 200 to 400 s" in printed and "Nothing rules out inferring the wiring" in printed
    run("infer", recording.traces, tmp_path, "-m", "xcorr", *options)
    for name in ("events", "bursts", "epochs", "time_course", "coactive_pairs", "assemblies"):
        assert len({(tmp_path / each / f"{name}.csv").read_text() for each in ("explore", "infer")}) == 1
    events = pl.read_csv(tmp_path / "infer" / "events.csv")
    assert 0 < len(events) == len(calwire.events(recording, threshold=1.3)) < len(calwire.events(recording))
    assert pl.read_csv(tmp_path / "infer" / "epochs.csv")["epoch"].to_list() == ["'=drug"]
    assert "earlier result" in run("infer", recording.traces, tmp_path, "-m", "xcorr", exit_code=2)
    assert "NAME=FROM:TO" in run("explore", recording.traces, tmp_path, "--epoch", "0:5", exit_code=2)


@pytest.mark.parametrize("kind", ["slow and few", "noise", "one silent"])
def test_explore_and_infer_decline_alike(kind, recording, tmp_path):
    noise = np.random.default_rng(1).normal(0, 0.03, (3000, 6))
    ripple = noise[:, :1] + np.sin(np.arange(3000) / 30)[:, None]
    traces, rate, expected = {
        "slow and few": (recording.traces[:3000, 6:9], 1, ["At 1 Hz", "only 3 cells"]),
        "noise": (noise, RATE, ["This concerns every cell."]),
        "one silent": (
            np.hstack([recording.traces[:3000, 6:10], ripple]),
            RATE,
            ["1 of the 5 usable cells: 5."],
        ),
    }[kind]
    causes = []
    for command in ("explore", "infer"):
        printed = run(command, traces, tmp_path, rate=rate)
        assert "The wiring cannot be resolved" in printed
        causes.append(re.findall(r"^ *- (.*)", printed, re.MULTILINE))
        page = html.unescape((tmp_path / command / "report.html").read_text("utf-8"))
        assert all(f"<li>{cause}</li>" in page for cause in causes[-1])
    assert causes[0] == causes[1]
    assert all(phrase in cause for phrase, cause in zip(expected, causes[0], strict=False)) and causes[0]


def test_explore_shows_a_single_cell_that_infer_refuses(recording, tmp_path):
    assert "only one usable cell" in run("explore", recording.traces[:600, 1:2], tmp_path)
    assert len(pl.read_csv(tmp_path / "explore" / "events.csv")) > 3
