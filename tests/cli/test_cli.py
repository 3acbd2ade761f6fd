"""The commands, as a user types them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.io import loadmat
from typer.testing import CliRunner

import calwire
from calwire.cli import app
from calwire.io.formats import challenge
from calwire.methods import METHODS, Estimate, Method

TRACES = "fluorescence_a.txt"


@pytest.fixture(autouse=True)
def culture(planted, tmp_path, monkeypatch):
    """A working directory that holds the challenge's three files."""
    recording, wiring = planted
    positions = np.random.default_rng(0).random((16, 2))
    challenge.write(calwire.Recording(recording.traces[:8000], 50, positions), wiring, tmp_path, "a")
    monkeypatch.chdir(tmp_path)


def run(command, exit_code=0):
    outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output


def contents(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def refused(command):
    """The one-line message of a command that must fail and leave every file as it was."""
    before = contents()
    (message,) = run(command, exit_code=2).splitlines()
    assert contents() == before
    return message


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "calwire", "infer", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert "typer" in imports
    assert not re.search(r"numpy|numba|polars|matplotlib|scipy", imports)


def test_infer_then_evaluate():
    assert "Frame rate 50 Hz" in run(f"infer {TRACES} -o out --method gte")
    written = {
        "scores.npy",
        "activity.npz",
        "measures.npz",
        "firing.npz",
        "events.csv",
        "bursts.csv",
        "time_course.csv",
        "coactive_pairs.csv",
        "assemblies.csv",
        "assembly_activations.csv",
        "run.json",
        "links.csv",
        "cells.csv",
        "network.graphml",
        "report.html",
    }
    assert {path.name for path in Path("out").iterdir()} == written
    assert pl.read_csv("out/cells.csv")["outputs"].sum() == len(pl.read_csv("out/links.csv")) == 80
    assert json.loads(run("evaluate out network_a.txt --json"))["auroc"] > 0.99


def test_a_run_prints_a_few_lines_and_verbose_the_rest():
    brief, verbose = (run(f"infer {TRACES} -o out -m xcorr {flag}") for flag in ("", "--verbose"))
    assert len(brief.splitlines()) <= 8 and "Event rate" not in brief
    assert "Event rate" in verbose and "Settings: clean True" in verbose


@pytest.mark.parametrize("command", ["", "infer", "explore", "compare", "train"])
def test_help_shows_flags_without_a_value(command):
    assert not re.search("<bool>|BOOLEAN", run(f"{command} --help"))


def test_options_reach_the_method():
    run(f"infer {TRACES} -o out -m gte --order 1 --threshold 0.1 --burst-level none --no-same-bin --top 3")
    expected = calwire.infer(
        calwire.load(TRACES), "gte", order=1, threshold=0.1, burst_level=None, same_bin=False
    )
    assert np.array_equal(np.load("out/scores.npy"), expected.scores)
    assert len(pl.read_csv("out/links.csv")) == 3


def test_new_row_in_the_table_of_methods_is_enough(monkeypatch):
    def sure(activity, *, chance=0.5):
        probability = np.eye(activity.recording.cells, k=1) * chance
        return Estimate(probability.copy(), probability)

    monkeypatch.setitem(METHODS, "sure", Method("sure", "each cell drives the next", sure, ()))
    assert "chance 0.5" in run("infer --list-methods")
    output = run(f"infer {TRACES} -o out -m sure --option chance=0.8 --fdr 0.21")
    assert "15 links at a false discovery rate of 21%; about 3 expected to be false" in output
    assert np.load("out/probability.npy").max() == 0.8
    assert "sure" in run(f"benchmark {TRACES} -o table --no-steps")


def test_folder_is_skipped_or_replaced_only_on_request():
    run(f"infer {TRACES} -o out -m random")
    stamp = Path("out/scores.npy").stat().st_mtime_ns
    assert "Skipped" in run(f"infer {TRACES} -o out -m random")
    assert Path("out/scores.npy").stat().st_mtime_ns == stamp
    for change in ("--seed 1", "--top 3", "--rate 25"):
        assert "--overwrite" in refused(f"infer {TRACES} -o out -m random {change}")
    run(f"infer {TRACES} -o out -m random --seed 1 --overwrite")
    assert calwire.load_result("out").settings["seed"] == 1
    Path("out/notes.txt").write_text("mine")
    assert "notes.txt" in refused(f"infer {TRACES} -o out -m random --overwrite")


@pytest.mark.parametrize("command", [f"infer {TRACES}", f"explore {TRACES}", f"benchmark {TRACES}"])
@pytest.mark.parametrize("output", [".", "mine", "mine/run.json"])
def test_users_files_are_never_replaced(command, output):
    Path("mine").mkdir()
    Path("mine/run.json").write_text('{"files": []}')
    assert "new or empty folder" in refused(f"{command} -o {output} --overwrite")


def test_bad_file_does_not_stop_a_batch():
    Path("fluorescence_b.txt").write_text("")
    assert "empty" in run(f"infer fluorescence_b.txt {TRACES} -o out -m random", exit_code=2)
    assert [path.name for path in Path("out").iterdir()] == ["a"]


@pytest.mark.parametrize(("error", "told"), [(MemoryError, "not enough memory"), (KeyError, "KeyError in")])
def test_no_error_stops_a_batch_and_the_summary_names_the_failures(error, told, monkeypatch):
    def fragile(activity):
        if activity.recording.cells == 3:
            raise error
        return np.zeros((16, 16))

    monkeypatch.setitem(METHODS, "fragile", Method("fragile", "fails on three cells", fragile, ()))
    np.save("three.npy", calwire.load(TRACES).traces[:, :3])
    lines = run(f"infer three.npy {TRACES} -o out -m fragile --rate 50", exit_code=2).splitlines()
    assert re.search(f"three.npy: .*{told}", lines[0])
    assert lines[-2] == "2 recordings: 1 written, 0 already done, 1 failed."
    assert re.fullmatch("Failed: .*three.npy", lines[-1])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: [], "empty"),
        (lambda rows: [*rows[:9], rows[9] + ",0.1", *rows[10:]], "Line 10 has 17 values"),
        (lambda rows: [*rows[:-1], rows[-1][:20]], "Line 8000 .* cut short"),
        (lambda rows: [*rows[:4], "oops" + rows[4], *rows[5:]], "Line 5, column 1 holds 'oops"),
        (lambda rows: [row.split(",")[0] for row in rows], "only one cell"),
        (lambda rows: rows[:5], "too few frames"),
    ],
    ids=["empty", "ragged", "truncated", "non-numeric", "one cell", "few frames"],
)
def test_bad_traces(spoil, cause):
    Path("fluorescence_b.txt").write_text("\n".join(spoil(Path(TRACES).read_text().splitlines())))
    assert re.search(f"fluorescence_b.txt: .*{cause}", refused("infer fluorescence_b.txt -o out"))


@pytest.mark.parametrize("length", [0, 20, 1000])
def test_truncated_array(length):
    np.save("cut.npy", np.ones((500, 4)))
    Path("cut.npy").write_bytes(Path("cut.npy").read_bytes()[:length])
    assert "cut short" in refused("infer cut.npy --rate 10 -o out")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--method guess", "no method 'guess'. Choose from: .*gte"),
        ("--method gte --max-lag 3", "no option 'max_lag'. Its options: order"),
        ("--method gte --option colour=red", "no option 'colour'"),
        ("--method gte --threshold high", "threshold must be"),
        ("--method gte --order 40", "order"),
        ("--method gte --fdr 0.1", "--top"),
        ("--rate 10000", "last only 0.8 s. Check the frame rate"),
        ("--rate 0", "positive"),
        ("--positions few.txt", "few.txt: There are positions for 3 cells and traces for 16"),
        ("--positions lost.txt", "lost.txt: No such file"),
        ("--truth larger.txt", "larger.txt: The wiring names cell 20"),
        ("--truth smaller.txt", "smaller.txt: The wiring is for 8 cells"),
    ],
)
def test_bad_options(arguments, cause):
    Path("few.txt").write_text("0.1,0.2\n" * 3)
    Path("larger.txt").write_text("1,20,1\n")
    np.savetxt("smaller.txt", np.argwhere(np.tri(8, k=-1)) + 1, "%d,%d,1")
    assert re.search(cause, refused(f"infer {TRACES} -o out {arguments}"))


def test_unknown_flag():
    assert "--colour" in run(f"infer {TRACES} -o out --colour red", exit_code=2)


def test_export():
    traces = calwire.load(TRACES).traces[:, :3].copy()
    traces[:, 2] = 0
    calwire.infer(calwire.Recording(traces, 50), "xcorr").save("test")
    run(f"infer {TRACES} -o out -m gte")
    scores = np.load("out/scores.npy")

    run("export out test --format kaggle")
    table = pl.read_csv("submission.csv")
    assert table.columns == ["NET_neuronI_neuronJ", "Strength"]
    assert table[[0, 1, 16, 256, -1], 0].to_list() == ["a_1_1", "a_1_2", "a_2_1", "test_1_1", "test_3_3"]
    assert np.array_equal(table["Strength"][:256], scores.ravel())
    assert table["Strength"][-2] == table["Strength"].min()
    assert "--overwrite" in refused("export out --format kaggle")

    run("export out test --format mat -o matlab")
    assert np.array_equal(loadmat("matlab/a_connectivity.mat")["scores"], scores)
    assert np.isnan(loadmat("matlab/test_connectivity.mat")["scores"][0, 2])
    run("export out --format csv -o matrix.csv")
    assert np.array_equal(np.loadtxt("matrix.csv", delimiter=",", skiprows=1)[:, 1:], scores)
    assert "kaggle, mat, csv" in refused("export out --format xls")
    assert "not a result" in refused("export matlab --format csv")


def test_explore():
    assert "events in 16 of 16 cells" in run(f"explore {TRACES} -o out --cell 3")
    assert {path.name for path in Path("out").glob("*.png")} == {"trace.png", "population.png", "heatmap.png"}
    assert "'99'" in refused(f"explore {TRACES} -o other --cell 99")
    assert "spikes a second" in run(f"explore {TRACES} -o classical --threshold 0.1")
    assert Path("classical/spikes.png").exists() and Path("classical/burst_mask.png").exists()


def test_benchmark():
    run(f"benchmark {TRACES} -o out")
    auroc = dict(pl.read_csv("out/benchmark.csv").select("method", "auroc").rows())
    assert auroc.keys() == METHODS.keys()
    assert auroc["gte"] > 0.99 > auroc["random"]
    steps = pl.read_csv("out/steps.csv").filter(method="gte")["auroc"]
    assert len(steps) == 4 and steps[-1] == auroc["gte"]
    assert {path.name for path in Path("out").glob("*.png")} == {"roc.png", "steps.png"}


def test_trained_model_is_used_and_shown():
    shown = run(f"train {TRACES} -o model.json").splitlines()[1]
    assert shown.startswith("Coefficients: gte")
    assert shown in run(f"infer {TRACES} -o out -m linear --model model.json --verbose")
    assert "--overwrite" in refused(f"train {TRACES} -o model.json")
    Path("network_a.txt").unlink()
    assert "--truth" in refused(f"train {TRACES} -o other.json")


def test_simulate_reads_back_at_its_rate():
    run("simulate -o . --name b --cells 30 --seconds 20 --rate 20")
    recording = calwire.load("fluorescence_b.txt")
    assert (recording.rate, recording.traces.shape, recording.positions.shape) == (20, (400, 30), (30, 2))
    assert calwire.load_wiring("network_b.txt").shape == (30, 30)
    assert "exists" in refused("simulate -o . --name a")


def test_demo():
    output = run("demo --cells 40 --seconds 300")
    assert float(re.search(r"AUROC (\S+),", output)[1]) > 0.55
    assert "ROC curve" in Path(output.splitlines()[-1].removeprefix("Report: ")).read_text()
