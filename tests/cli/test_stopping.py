"""A run that is interrupted, killed or out of disk leaves no partial result and harms no earlier one."""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from calwire import InputError
from calwire.io import drafts
from calwire.io.outputs import write_table
from calwire.io.writing import needs_writing, new_files, new_folder, read_manifest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these are POSIX signals and limits")

FILES = {"old": {"a": "old", "b": "old"}, "new": {"b": "new", "c": "new"}}

# Writes the new files over the old, and signals itself before its Nth step in the file system.
WRITER = """
import os, sys
from pathlib import Path
from calwire.io.writing import new_folder

folder, steps, number = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
if number != 9:
    from calwire.cli.terminal import exit_on_signals
    exit_on_signals()

def count(event, arguments):
    global steps
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir"):
        steps -= 1
        if steps == -1:
            os.kill(os.getpid(), number)

sys.addaudithook(count)
with new_folder(folder, {"request": "new"}, overwrite=True) as draft:
    for name in "bc":
        (draft / name).write_text("new")
"""


def write(folder, request, overwrite=False, wanted=None):
    with new_folder(folder, {"request": request}, overwrite, wanted) as draft:
        for name, text in FILES[request].items():
            (draft / name).write_text(text)


def whole(folder):
    """The request of the result in the folder, which must be complete; None if it holds no result."""
    if not (manifest := read_manifest(folder)):
        return None
    files = {path.name: path.read_text() for path in folder.glob("[!.r]*")}
    assert files == FILES[manifest["request"]]
    return manifest["request"]


def hidden(folder):
    return list(folder.rglob(".calwire-*"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "terminated"])
def test_a_stop_at_any_step_leaves_the_old_result_or_the_new(tmp_path, number):
    folder, seen = tmp_path / "out", set()
    for step in itertools.count():
        write(folder, "old", overwrite=True)
        command = [sys.executable, "-c", WRITER, str(folder), str(step), str(int(number))]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode == 0:
            break
        assert done.returncode in (-signal.SIGKILL, 128 + signal.SIGTERM), done.stderr
        seen.add(whole(folder))
        if number == signal.SIGKILL:
            needs_writing(folder, {"request": "new"}, overwrite=True)
        assert whole(folder) and not hidden(tmp_path)
    assert seen == {"old", "new"} | ({None} if number == signal.SIGKILL else set())


def test_drafts_of_live_runs_and_of_other_machines_are_left(tmp_path):
    folder = tmp_path / "out"
    elsewhere = folder / ".calwire-00000000-999999999-0123456789ab"
    (elsewhere / "new").mkdir(parents=True)
    with drafts.workspace_in(folder) as live:
        write(folder, "old")
        write(folder, "new", overwrite=True)
        assert whole(folder) == "new" and live.exists() and (elsewhere / "new").exists()
    os.utime(elsewhere, (0, time.time() - drafts.ABANDONED_SECONDS - 1))
    assert not needs_writing(folder, {"request": "new"}, overwrite=False)
    assert not hidden(tmp_path)


def test_the_slower_of_two_attempts_yields_only_to_its_own_result(tmp_path):
    with new_folder(tmp_path / "out", {"request": "old"}, False, {"request": "old"}):
        write(tmp_path / "out", "old")
    with (
        pytest.raises(InputError, match="earlier result"),
        new_folder(tmp_path / "other", {"request": "new"}, False, {"request": "new"}),
    ):
        write(tmp_path / "other", "old")
    assert whole(tmp_path / "out") == whole(tmp_path / "other") == "old" and not hidden(tmp_path)


@pytest.mark.parametrize(
    "fill",
    [
        lambda folder: np.save(folder / "a.npy", np.zeros(50_000)),
        lambda folder: np.save(folder / "a.npy", np.zeros(12_490)),
        lambda folder: np.savez(folder / "a.npz", np.zeros(50_000)),
        lambda folder: write_table(pl.DataFrame({"a": range(50_000)}), folder / "a.csv"),
        lambda folder: (folder / "a.html").write_text("a" * 100_001),
    ],
    ids=["npy", "the last bytes of an npy", "npz", "csv", "text"],
)
def test_a_full_disk(tmp_path, fill):
    import resource

    write(tmp_path / "out", "old")
    fill(tmp_path)
    (file,) = tmp_path.glob("a.*")
    content, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with (
            pytest.raises(InputError, match="Free some space"),
            new_folder(tmp_path / "out", {"request": "new"}, overwrite=True) as draft,
        ):
            fill(draft)
        with pytest.raises(InputError, match="Free some space"), new_files([file], True, bool) as (draft,):
            fill(draft.parent)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert whole(tmp_path / "out") == "old" and file.read_bytes() == content and not hidden(tmp_path)


def test_ctrl_c_in_a_batch_and_the_run_after_it(planted, tmp_path):
    names = [f"{number}.npy" for number in range(8)]
    for name in names:
        np.save(tmp_path / name, planted[0].traces)
    command = [sys.executable, "-m", "calwire", "infer", *names, "--rate", "50", "-m", "random", "-o", "out"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 130 and message.startswith("Stopped") and not hidden(tmp_path)
    done = len(list(Path(tmp_path, "out").iterdir()))
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert f"{8 - done} written, {done} already done, 0 failed" in again.stdout and 0 < done < 8
