"""Kernels compile once, run where nothing can be stored, and count alike on either path."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import calwire
from calwire.methods.classical import bits, counting

KERNEL = """
from calwire._runtime.compiling import compiled
add = compiled()(lambda a, b: a + b)
print(add(1, 2), sum(add.stats.cache_hits.values()))
"""


def traces(frames=1500, cells=12):
    rng = np.random.default_rng(0)
    spikes = rng.random((frames, cells)) < 0.03
    glow = np.apply_along_axis(np.convolve, 0, spikes, 0.9 ** np.arange(40))[:frames]
    return (glow + rng.normal(0, 0.08, glow.shape)).astype(np.float32)


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache cannot be moved there")
@pytest.mark.parametrize("writable_home", [True, False])
def test_kernel_in_a_folder_that_cannot_be_written(tmp_path, writable_home):
    (script := tmp_path / "kernel.py").write_text(KERNEL)
    # A file in a folder's place stops even root from writing there.
    (tmp_path / "__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if writable_home else home.touch()
    variables = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    runs = [subprocess.check_output([sys.executable, script], env=variables, text=True) for _ in range(2)]
    assert [run.split() for run in runs] == [["3", "0"], ["3", str(int(writable_home))]]


def test_no_kernel_is_compiled_again_for_another_kind_of_array(tmp_path):
    def versions():
        kernels = (each for each in gc.get_objects() if issubclass(type(each), Dispatcher))
        return {kernel: len(kernel.signatures) for kernel in kernels if kernel.signatures}

    def infer(array):
        for method in ("learned", "gte"):
            calwire.infer(calwire.Recording(array, 10), method)

    infer(plain := traces())
    before = versions()
    np.save(tmp_path / "traces.npy", plain)
    infer(np.load(tmp_path / "traces.npy", mmap_mode="r"))
    infer(np.asfortranarray(plain, float))
    infer((1000 * plain).astype(np.int16))
    assert before and versions() == before


def test_coincidences_across_the_blocks():
    rng = np.random.default_rng(0)
    rows, others = (rng.integers(2**64, size=(count, 700), dtype=np.uint64) for count in (70, 3))
    assert np.array_equal(bits.coincidences(rows, others), np.bitwise_count(rows[:, None] & others).sum(2))


@pytest.mark.parametrize("method", ["gte", "mi", "gain-gini"])
@pytest.mark.parametrize("detector", ["difference", "none"])
def test_packed_and_listed_frames_give_the_same_scores(monkeypatch, method, detector):
    recording, scores = calwire.Recording(traces(), 10), []
    for cost in (0, np.inf):
        monkeypatch.setattr(counting, "_FRAMES_PER_VISIT", cost)
        scores.append(calwire.infer(recording, method, detector=detector).scores)
    assert np.nanmax(scores[0]) > 0
    assert np.array_equal(*scores, equal_nan=True)
