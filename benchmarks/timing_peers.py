"""What `timing.py` sets calwire against. Each peer is handed its input ready made, in its own type."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from itertools import cycle, islice, permutations
from pathlib import Path
from time import perf_counter
from timeit import repeat

import chromium
import numpy as np
from timing_inputs import AR_COEFFICIENT, Case

import calwire

SAMPLED_CELLS = 12
SAMPLE_SECONDS = 0.15
PENALTY = 0.1
# A name, and the seconds for the whole job. A star marks those that are extrapolated from a sample.
Peer = tuple[str, float]


def best(work: Callable[[], object], runs: int = 2) -> float:
    return min(repeat(work, number=1, repeat=runs))


def each(work: Callable[..., object], samples: list[tuple]) -> float:
    """The mean seconds of a call, over as many samples as fit in a moment."""
    start = perf_counter()
    for done, sample in enumerate(cycle(samples), 1):
        work(*sample)
        if (seconds := perf_counter() - start) > SAMPLE_SECONDS:
            return seconds / done
    raise ValueError("There are no samples.")


def one_pass(case: Case) -> Peer:
    return "a sum of the traces", best(case.traces.sum, 3)


def product(case: Case) -> Peer:
    return "traces.T @ traces", best(lambda: case.traces.T @ case.traces, 3)


def start_up(case: Case) -> Peer:
    return "importing NumPy", best(lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True))


def empty_page(case: Case) -> Peer:
    (page := case.folder / "empty.html").write_text("<p>")
    return "an empty page", best(lambda: chromium.visit(page, "--dump-dom"), 1)


def _spikes(case: Case, cells: int) -> np.ndarray:
    return calwire.spikes(case.recording().select(np.arange(cells)), detector="difference")


def _all_pairs(case: Case, work: Callable[[np.ndarray, np.ndarray], object], kind: type) -> float:
    series = np.ascontiguousarray(_spikes(case, SAMPLED_CELLS).T, kind)
    return each(work, list(permutations(series, 2))) * case.cells * (case.cells - 1)


def transfer_entropy(case: Case) -> Peer:
    import pyinform

    return "pyinform*", _all_pairs(case, lambda x, y: pyinform.transfer_entropy(x, y, k=2), np.int32)


def mutual_information(case: Case) -> Peer:
    import pyinform

    def at_lags(x: np.ndarray, y: np.ndarray) -> float:
        return max(pyinform.mutual_info(x[2 - lag : len(x) - lag], y[2:]) for lag in range(3))

    return "pyinform*", _all_pairs(case, at_lags, np.int32)


def gain(case: Case) -> Peer:
    from sklearn.tree import DecisionTreeClassifier

    def grow(x: np.ndarray, y: np.ndarray) -> object:
        return DecisionTreeClassifier().fit(np.column_stack([x[2:], x[1:-1], x[:-2]]), y[2:])

    return "scikit-learn's tree*", _all_pairs(case, grow, np.float32)


def granger(case: Case) -> Peer:
    from statsmodels.tsa.stattools import grangercausalitytests

    return "statsmodels*", _all_pairs(case, lambda *pair: grangercausalitytests(np.c_[pair], [2]), float)


def cross_correlation(case: Case) -> Peer:
    spikes = _spikes(case, case.cells)
    # It also correlates each of the two sets with itself, but NumPy has no smaller call.
    return "numpy.corrcoef at 3 lags*", 3 * best(lambda: np.corrcoef(spikes[1:].T, spikes[:-1].T), 1)


def precision(case: Case) -> Peer:
    from sklearn.covariance import LedoitWolf

    from calwire.methods.classical.partial import THRESHOLDS

    rises = np.diff(case.traces, axis=0)
    # At this frame rate calwire averages two filters at each threshold.
    return "scikit-learn's LedoitWolf*", 2 * len(THRESHOLDS) * best(lambda: LedoitWolf().fit(rises), 1)


def lasso(case: Case) -> Peer:
    from sklearn.linear_model import Lasso

    spikes = _spikes(case, case.cells)
    spikes = (spikes - spikes.mean(axis=0)) / np.maximum(spikes.std(axis=0), 1e-6)
    design = np.asfortranarray(np.hstack([spikes[1:-1], spikes[:-2], spikes[2:]]))
    start = perf_counter()
    gram = design.T @ design
    shared = perf_counter() - start
    model = Lasso(0.6 / np.sqrt(case.frames), fit_intercept=False, precompute=gram, copy_X=False, tol=1e-2)
    # Rolled, so that the target is not one of its own regressors.
    targets = [(np.roll(column[2:], -1),) for column in islice(spikes.T, SAMPLED_CELLS)]
    fit = each(lambda target: model.fit(design, target, check_input=False), targets)
    return "scikit-learn's Lasso*", shared + fit * case.cells


def _all_cells(case: Case, work: Callable[[np.ndarray], object]) -> float:
    return each(work, [(trace.astype(float),) for trace in case.traces.T[:SAMPLED_CELLS]]) * case.cells


def oasis(case: Case) -> Peer:
    from oasis.oasis_methods import oasisAR1

    return "oasis-deconv*", _all_cells(case, lambda trace: oasisAR1(trace, AR_COEFFICIENT, PENALTY, 0.0))


def blind_oasis(case: Case) -> Peer:
    from oasis.functions import deconvolve

    return "oasis-deconv*", _all_cells(case, lambda trace: deconvolve(trace, penalty=1))


def reading(path: Path) -> Peer:
    if path.suffix in (".txt", ".csv"):
        return "numpy.loadtxt", best(lambda: np.loadtxt(path, delimiter=",", skiprows=1), 1)
    if path.suffix == ".nwb":
        return "pynwb", best(lambda: _read_nwb(path))
    files = [file for file in (path, *path.rglob("*")) if file.is_file()]
    return "reading its bytes", best(lambda: [file.read_bytes() for file in files])


def _read_nwb(path: Path) -> np.ndarray:
    from pynwb import NWBHDF5IO

    with NWBHDF5IO(path) as reader:
        return reader.read().processing["ophys"]["Fluorescence"]["traces"].data[:]


OF_METHOD = {
    "gte": transfer_entropy,
    "mi": mutual_information,
    "gain-entropy": gain,
    "gain-gini": gain,
    "granger": granger,
    "xcorr": cross_correlation,
    "partial": precision,
    "sparse": lasso,
}
