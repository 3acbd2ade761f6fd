"""Work that cannot fit is refused at once, with what it needs and what there is."""

import re
import subprocess
import sys

import numpy as np
import pytest

import calwire
from calwire import InputError, Recording
from calwire._runtime import memory
from calwire.inference import pipeline
from calwire.methods import METHODS, Method

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")


@pytest.mark.parametrize(
    ("size", "text"), [(250_000, "250 kB"), (999.9e6, "1 GB"), (2.3456e9, "2.35 GB"), (8e13, "80 TB")]
)
def test_sizes_have_three_digits(size, text):
    assert memory.size_text(size) == text


@linux
@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "3000000"}),
        ("0::/hidden/from/container", {"memory.max": "3000000"}),
        ("5:cpu:/x\n4:memory:/job", {"memory/job/memory.limit_in_bytes": "3000000", "x/memory.max": "1"}),
    ],
)
def test_the_limit_of_a_control_group_counts(membership, limits, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    memory.require_memory(2.5e6, "They", "")
    with pytest.raises(InputError, match=r"need about 2\.5 MB.*job or container leaves 2 MB"):
        memory.require_memory(2.5e6, "They", "", held=1e6)


def test_mapped_traces_are_not_counted(tmp_path):
    traces = np.ones((500, 4), np.float32)
    np.save(tmp_path / "a.npy", traces)
    mapped = Recording(np.load(tmp_path / "a.npy", mmap_mode="c"), 10).cut(0, 300)
    assert memory.bytes_held(mapped.traces) == 0
    assert memory.bytes_held(Recording(traces, 10).cut(0, 300).traces) == traces.nbytes


def test_refusals_come_before_the_audit(monkeypatch):
    monkeypatch.setattr(pipeline, "audit", None)
    monkeypatch.setitem(METHODS, "vast", Method("vast", "", len, (), lambda cells, frames: 1e12 * frames))
    with pytest.raises(InputError, match="vast, 3 cells over 200 frames need about 200 TB"):
        calwire.infer(Recording(np.zeros((200, 3)), 10), "vast")
    with pytest.raises(InputError, match=r"20,001 cells, and the limit is 20,000.*25\.6 GB"):
        calwire.infer(Recording(np.zeros((200, 20_001), np.float32), 10), "gte")
    assert METHODS["sparse"].memory(100, 0, max_lag=9) > 4 * METHODS["sparse"].memory(100, 0, max_lag=2)


@linux
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_refusal_under_a_cap(flag, tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, (7000, 6000))
    command = [sys.executable, "-m", "calwire", "infer", "a.npy", "--rate", "30", "-o", "out", "-m", "bayes"]
    capped = ["sh", "-c", f'ulimit {flag} 8000000 && exec "$@"', "sh", *command]
    done = subprocess.run(capped, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert re.fullmatch(r".*6,000 cells .* need about 14\.2 GB, .* leaves [0-8]\.?\d* GB.*\n", done.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]
