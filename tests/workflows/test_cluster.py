"""The commands on a real Dask scheduler and workers, all on the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from calwire import InputError
from calwire.cli import app
from calwire.workflows import cluster
from calwire.workflows.batch import Failure

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


class Dask(ExitStack):
    """A scheduler and its workers, in a working directory that is not the command's."""

    def open(self, home):
        self.home, self.workers, file = home, {}, home / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = self.enter_context(distributed.Client(self.address, set_as_default=False))
        return self

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.home)}
        process = self.enter_context(subprocess.Popen(command, cwd=self.home, env=environment))
        self.callback(process.kill)
        return process

    def staff(self, count):
        alive = {pid: worker for pid, worker in self.workers.items() if worker.poll() is None}
        until(lambda: len(self.client.nthreads()) == len(alive))
        for _ in range(count - len(alive)):
            worker = self.start("worker", self.address, "--no-nanny", "--nthreads", "1")
            self.workers[worker.pid] = worker
        until(lambda: len(self.client.nthreads()) >= count)
        return {address: self.workers[pid] for address, pid in self.client.run(os.getpid).items()}

    def busy(self):
        return [address for address, tasks in self.client.processing().items() if tasks]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask() as processes:
        yield processes.open(tmp_path_factory.mktemp("dask"))


@pytest.fixture(autouse=True)
def wells(planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for well in range(6):
        np.save(f"{well}.npy", planted[0].traces[2000 * well :][:8000])
    Path("bad.npy").write_text("no array")


INFER = "infer 0.npy 1.npy bad.npy 2.npy 3.npy 4.npy 5.npy --rate 50 -m gte"


def run(command, exit_code):
    outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output


def files(folder):
    # An .npz file holds the time of its writing; the report is drawn from the same arrays.
    found = (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".npz")
    return {path.relative_to(folder): path.read_bytes() for path in found if ".calwire-" not in str(path)}


def test_without_dask_or_a_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        command = f"{INFER} -o out --scheduler 127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler answers" in run(command, 2)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert ".[cluster]" in run(command, 2)


def test_without_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.1)
    with Dask() as empty:
        assert "has no workers" in run(f"{INFER} -o out --scheduler {empty.open(tmp_path).address}", 2)
    assert not Path("out").exists()


def test_unfit_workers_are_named(dask, tmp_path, monkeypatch):
    dask.staff(2)
    with pytest.raises(InputError, match=r"worker tcp://127\.0\.0\.1.* cannot see .*elsewhere"):
        cluster.Cluster(dask.client, dask.address, [tmp_path, tmp_path / "elsewhere"])
    monkeypatch.setattr(cluster, "__version__", "99")
    assert "and this is 99" in run(f"{INFER} -o out --scheduler {dask.address}", 2)


def test_compare_gives_the_local_result(dask):
    dask.staff(2)
    rows = [f"{well}.npy,{'ab'[well % 2]},{well}" for well in range(6)]
    Path("study.csv").write_text("\n".join(["path,condition,unit", *rows, "bad.npy,a,7"]))
    assert "bad.npy" in run("compare study.csv --rate 50 -o local", 2)
    assert "bad.npy" in run(f"compare study.csv --rate 50 -o remote --scheduler {dask.address}", 2)
    for name in ("comparison.csv", "recordings.csv"):
        assert Path("remote", name).read_text() == Path("local", name).read_text()


def test_infer_gives_the_local_results_although_a_worker_is_killed(dask):
    workers = dask.staff(2)
    local = run(f"{INFER} -o local", 2)

    def kill_midway():
        until(lambda: list(Path().glob("remote/*/run.json")))
        victim = workers[until(dask.busy)[0]]
        victim.kill()
        victim.wait()
        return len(list(Path().glob("remote/[0-9]")))

    with ThreadPoolExecutor() as pool:
        finished_at_kill = pool.submit(kill_midway)
        remote = run(f"{INFER} -o remote --scheduler {dask.address}", 2)
    assert finished_at_kill.result() < 6
    assert local.splitlines()[-1] == remote.splitlines()[-1] == f"Failed: {Path('bad.npy').absolute()}"
    assert len(files("local")) == 6 * 12 and files("remote") == files("local")
    assert "0 written, 6 already done, 1 failed" in run(f"{INFER} -o remote --scheduler {dask.address}", 2)
    assert not list(Path().rglob(".calwire-*"))


def test_a_job_that_kills_its_worker_fails_alone(dask, monkeypatch):
    dask.staff(2)
    monkeypatch.setattr(cluster, "MOST_WORKERS_LOST", 1)
    with cluster.mapper_for(dask.address, []) as mapper:
        jobs = ["__import__('os')._exit(1)", "1 / 0", "bytearray(2**60)", "6 * 7"]
        killed, faulty, greedy, good = mapper(eval, jobs)
    assert "died" in killed.problem and "ZeroDivisionError" in faulty.problem and good == 42
    assert isinstance(greedy, Failure) and "not enough memory" in greedy.problem


@pytest.mark.skipif(sys.platform == "win32", reason="this is a POSIX signal")
def test_a_stopped_command_takes_its_tasks_with_it(dask):
    dask.staff(1)
    command = [sys.executable, "-m", "calwire", *INFER.split(), "-o", "out", "--scheduler", dask.address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        until(dask.busy)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1] and process.returncode == 143
    until(lambda: not dask.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    assert len(list(Path().glob("out/*/run.json"))) < 6
