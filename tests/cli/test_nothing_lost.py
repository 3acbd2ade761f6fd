"""No command replaces an input or a user's file, writes outside its output, or keeps a stale result."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

import calwire
from calwire import InputError, Recording
from calwire.methods import METHODS, Estimate, Method
from tests.cli.test_cli import TRACES, contents, culture, refused, run  # noqa: F401

INFER = f"infer {TRACES} -m random"


@pytest.mark.parametrize("name", ["csv", "mat", "kaggle"])
def test_export_replaces_only_its_own_earlier_file(name):
    Path("a.csv").write_text("mine")
    savemat("a.mat", {"F": np.ones((3, 3))})
    run(f"{INFER} -o out")
    before = contents()
    for _ in range(2):
        run(f"export out -f {name} --overwrite")
    assert before.items() < contents().items()
    Path("link").symlink_to("a.csv")
    for mine in ("a.csv", "a.mat", "link", TRACES, "out/links.csv", "out/scores.npy"):
        assert "never replaced" in refused(f"export out -f {name} -o {mine} --overwrite")


def test_train_and_simulate_replace_only_their_own_files():
    Path("settings.json").write_text('{"method": "linear"}')
    for mine in (TRACES, "network_a.txt", "settings.json"):
        assert "never replaced" in refused(f"train {TRACES} -o {mine} --overwrite")
    simulate = "simulate -o . --name b --seconds 10 --overwrite"
    for seed in range(2):
        run(f"{simulate} --cells 20 --seed {seed}")
    assert "is an input" in refused(f"{simulate} --wiring network_b.txt")
    shutil.copy(TRACES, "fluorescence_b.txt")
    assert "never replaced" in refused(simulate)


def test_report_never_replaces_data():
    result = calwire.infer(calwire.load(TRACES), "random")
    with pytest.raises(InputError, match="never replaced"):
        calwire.write_report(result, TRACES, overwrite=True)


@pytest.mark.parametrize(
    "command",
    [
        f"{INFER} --positions out/cells.csv",
        f"{INFER} --truth out/links.csv",
        f"{INFER} --labels link.csv",
        "infer out/scores.npy --rate 5",
        f"explore {TRACES} --positions out/cells.csv",
        f"benchmark {TRACES} --truth out/links.csv",
    ],
)
def test_a_result_whose_file_is_an_input_is_not_replaced(command):
    run(f"{INFER} -o out")
    Path("link.csv").symlink_to("out/cells.csv")
    assert "holds the input" in refused(f"{command} -o out --overwrite")


def test_folder_keeps_its_identity_and_permissions():
    Path("out").mkdir(mode=0o700)
    before = Path("out").stat()
    for again in ("", "--seed 1 --overwrite"):
        run(f"{INFER} -o out {again}")
        assert (Path("out").stat().st_ino, Path("out").stat().st_mode) == (before.st_ino, before.st_mode)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_odd_file_names_stay_inside_the_output():
    names = ["...npy", "..npy", os.fsdecode(b"M\xfcller.npy"), os.fsdecode(b"M\xf6ller.npy")]
    for name in names:
        with open(name, "wb") as file:
            np.save(file, calwire.load(TRACES).traces[:2000, :4])
    run(f"infer {' '.join(names)} --rate 50 -m random -o deep/out")
    assert os.listdir("deep") == ["out"] and len(list(Path("deep/out").glob("*/run.json"))) == 4
    replace(calwire.load_result("deep/out/M%FCller"), name="../../up").save("saved")
    Path("exports").mkdir()
    run("export saved -f csv -o exports")
    assert len(os.listdir("exports")) == 1


def test_names_that_the_terminal_cannot_show():
    np.save("\u0394F.npy", calwire.load(TRACES).traces[:2000, :4])
    command = [
        sys.executable,
        "-m",
        "calwire",
        *["infer", "ΔF.npy", "--rate", "50", "-m", "random", "-o", "out"],
    ]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert done.returncode == 0 and done.stdout.startswith(b"\\u0394F: "), done.stderr


def test_names_stay_apart_once_escaped():
    names = ["-a", "'-a", "source \\ target", "*", "^a$", "bell\a", "bell\\x07"]
    calwire.infer(Recording(calwire.load(TRACES).traces[:, :7], 50, names=names), "random").save("out")
    run("export out -f csv -o matrix.csv")
    table = pl.read_csv("matrix.csv", has_header=False)
    assert list(table.row(0)[1:]) == table.to_series()[1:].to_list() == ["'-a", "''-a", *names[2:]]


@pytest.mark.parametrize("name", ["scores.npy", "links.csv", "report.html"])
def test_a_damaged_result_is_not_skipped(name):
    run(f"{INFER} -o out")
    whole = Path("out", name).read_bytes()
    Path("out", name).write_bytes(whole[:-9] + b"x" * 9)
    assert f"{name} has since been damaged" in refused(f"{INFER} -o out")
    if name == "scores.npy":
        assert "damaged" in refused("export out -f csv")
    run(f"{INFER} -o out --overwrite")
    assert Path("out", name).read_bytes() == whole


def test_saving_again_notices_changed_values():
    run(f"{INFER} -o out")
    result, before = calwire.load_result("out"), contents()
    result.save("out")
    assert contents() == before
    result.scores[0, 1] += 1
    with pytest.raises(InputError, match="overwrite"):
        result.save("out")


def test_a_result_is_not_kept_after_the_weights_change(monkeypatch):
    for weights in ("first", "second"):
        monkeypatch.setitem(METHODS, "random", replace(METHODS["random"], weights_digest=weights.__str__))
        run(f"{INFER} -o out", exit_code=0 if weights == "first" else 2)
    assert calwire.load_result("out").request["weights_digest"] == "first"


def test_unresolved_scores_are_never_written_as_wiring(monkeypatch):
    def declines(activity):
        return Estimate(np.eye(16, k=1), unresolved="The frames are too slow.")

    monkeypatch.setitem(METHODS, "declines", Method("declines", "a stand-in", declines, ()))
    assert "No links are called" in run(f"infer {TRACES} -m declines -o out --top 5")
    assert pl.read_csv("out/links.csv").is_empty() and "<edge" not in Path("out/network.graphml").read_text()
    for name in ("csv", "mat", "kaggle"):
        assert "too slow" in refused(f"export out -f {name}")
    assert "no evidence of wiring" in run("evaluate out network_a.txt")
