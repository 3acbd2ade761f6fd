"""The default method as a user meets it."""

from importlib.resources import files

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import calwire
from calwire import Recording
from calwire.simulation import Camera, Cells, Drive, Network, Spikes, film, run
from calwire.simulation.camera import wander

GCAMP = Camera(
    rate=20, rise=0.06, decay=0.7, hill=1.2, half_saturation=4, cell_noise=0, sensor_noise=0.015,
    scatter=0.06, neuropil=0.2, brightness=600, bleaching=0.2,
)  # fmt: skip


@pytest.fixture(scope="module")
def culture():
    return calwire.simulate(cells=80, seconds=2700, seed=7)


@pytest.fixture(scope="module")
def result(culture):
    return calwire.infer(culture[0])


def false_share(result, wiring, fdr):
    ends = result.links(fdr=fdr).select("source", "target").cast(int).to_numpy() - 1
    return np.mean(wiring[ends[:, 0], ends[:, 1]] <= 0), len(ends)


def test_it_is_the_default_and_far_ahead_of_partial(culture, result):
    recording, wiring = culture
    learned, partial = (
        calwire.evaluate(each, wiring) for each in (result, calwire.infer(recording, "partial"))
    )
    assert result.method == "learned"
    assert learned.average_precision > max(0.85, partial.average_precision + 0.2)
    assert learned.direction > 0.9


def test_its_probabilities_hold_over_several_cultures(culture, result):
    others = [calwire.simulate(cells=70, seconds=2400, seed=seed) for seed in range(2)]
    runs = [(result, culture[1]), *((calwire.infer(recording), wiring) for recording, wiring in others)]
    shares, called = np.array([false_share(*run, 0.1) for run in runs]).T
    links = sum(np.sum(wiring > 0) for _, wiring in runs)
    assert sum(each.probability.sum() for each, _ in runs) == pytest.approx(links, rel=0.25)
    assert np.average(shares, weights=called) < 0.12
    assert called.sum() > 0.3 * links


def test_blocked_inhibition_is_not_called(result):
    assert result.links(kind="inhibitory").is_empty()


def test_shuffling_cells_only_shuffles_the_result(culture, result):
    order = np.random.default_rng(0).permutation(80)
    shuffled = calwire.infer(culture[0].select(order))
    np.testing.assert_allclose(shuffled.probability, result.probability[np.ix_(order, order)], atol=0.01)


def test_scale_and_offset_of_each_trace_and_of_positions_change_nothing(culture, result):
    recording, rng = culture[0], np.random.default_rng(0)
    traces = recording.traces * rng.uniform(10, 1000, 80) + rng.uniform(-500, 500, 80)
    changed = calwire.infer(Recording(traces, 50, recording.positions * 512 + 40))
    # Rounding can move a spike or a pair across a threshold, which shifts a few probabilities.
    differences = np.abs(changed.probability - result.probability)
    assert np.quantile(differences, 0.99) < 0.01
    assert differences.max() < 0.1


@pytest.mark.parametrize("fault", ["no positions", "dead cells", "noise cells", "a ramp", "lost frames"])
def test_everyday_faults_cost_little(culture, result, fault):
    recording, wiring = culture
    traces, positions = recording.traces.copy(), None if fault == "no positions" else recording.positions
    if fault == "dead cells":
        traces, positions = np.pad(traces, ((0, 0), (0, 8))), np.pad(positions, ((0, 8), (0, 0)))
    if fault in ("noise cells", "a ramp"):
        rng = np.random.default_rng(0)
        extra = (
            rng.normal(size=(len(traces), 40)) if fault == "noise cells" else np.arange(len(traces))[:, None]
        )
        traces, positions = (
            np.hstack([traces, extra]),
            np.vstack([positions, rng.random((extra.shape[1], 2))]),
        )
    if fault == "lost frames":
        traces[np.random.default_rng(0).random(len(traces)) < 0.02] = np.nan
    scores = calwire.infer(Recording(traces, 50, positions)).scores[:80, :80]
    assert calwire.evaluate(scores, wiring).auroc > calwire.evaluate(result, wiring).auroc - 0.01


def test_shared_drive_without_links_calls_none():
    rng = np.random.default_rng(3)
    drive = Drive(10 * rng.lognormal(0, 0.4, 90), 0.06, modulation=np.exp(1.2 * wander(90_000, 40, rng)))
    spikes = run(Network(np.zeros((90, 90)), Cells("poisson"), drives=(drive,), step=0.001), 900, rng)
    positions = rng.uniform(size=(90, 2))
    result = calwire.infer(Recording(film(spikes, positions, GCAMP, rng), 20, positions))
    assert result.probability.max() < 0.8
    assert result.links().is_empty()


def slow_transients(rng):
    spikes = Spikes(rng.integers(20, size=600), rng.uniform(0, 1500, 600), 20, 1500)
    camera = Camera(rate=4, rise=3, decay=10, cell_noise=0.001, scatter=0)
    return film(spikes, rng.random((20, 2)), camera, rng)


def unlike_training(kind, traces):
    rng = np.random.default_rng(0)
    return {
        "2 Hz": lambda: Recording(traces[::500], 0.1),
        "lasts only": lambda: Recording(traces[:3000], 50),
        "only 3 cells": lambda: Recording(traces[:, :3], 50),
        "no spike-like": lambda: Recording(gaussian_filter1d(rng.normal(size=(9000, 20)), 8, axis=0), 20),
        "independent events": lambda: Recording(
            film(
                Spikes(np.repeat(np.arange(20), 8), rng.uniform(200, 200.2, 160), 20, 600),
                rng.random((20, 2)),
                GCAMP,
                rng,
            ),
            20,
        ),
        "to rise": lambda: Recording(slow_transients(rng), 4),
    }[kind]()


@pytest.mark.parametrize(
    "reason",
    ["2 Hz", "lasts only", "only 3 cells", "no spike-like", "independent events", "to rise"],
)
def test_it_declines_with_the_reason_and_partials_scores(culture, reason):
    recording = unlike_training(reason, culture[0].traces)
    result = calwire.infer(recording)
    assert reason in result.unresolved
    assert result.probability is None
    assert result.links().is_empty()
    np.testing.assert_array_equal(result.scores, calwire.infer(recording, "partial").scores)


@pytest.mark.parametrize("rate", [8, 30, 240])
def test_spikes_of_a_single_cell(rate):
    rng = np.random.default_rng(1)
    times = np.sort(rng.uniform(1, 299, 150))
    camera = Camera(rate=rate, rise=0.04, decay=0.6, cell_noise=0.02, brightness=300)
    trace = film(Spikes(np.zeros(150, int), times, 1, 300), np.zeros((1, 2)), camera, rng)[:, 0]
    found = calwire.spikes(Recording(trace, rate))
    truth = np.bincount(np.ceil(times * rate).astype(int), minlength=len(trace))
    assert found.shape == (len(trace), 1)
    assert np.corrcoef(gaussian_filter1d([found[:, 0], truth], 0.2 * rate))[0, 1] > 0.9


def test_a_constant_cell_has_no_estimate_and_keeps_its_column(culture):
    traces = culture[0].traces[:10_000, :6].copy()
    traces[:, 2] = 3
    totals = calwire.spikes(Recording(traces, 50)).sum(axis=0)
    assert np.isnan(totals[2])
    assert (np.delete(totals, 2) > 0).all()


def test_a_cell_of_noise_alone_has_no_spikes(culture):
    traces = culture[0].traces[:20_000, :6].copy()
    traces[:, 2] = np.random.default_rng(0).normal(size=len(traces))
    assert list(calwire.spikes(Recording(traces, 50)).any(axis=0)) == [True, True, False, True, True, True]


def test_the_weights_are_small_and_hold_only_numbers():
    paths = list((files("calwire.methods.learned") / "weights").glob("*.npz"))
    assert 0 < sum(path.stat().st_size for path in paths) < 5e6
    for path in paths:
        with np.load(path, allow_pickle=False) as stored:
            assert all(stored[name].dtype == np.float32 for name in stored.files)


def test_it_declines_on_worms(shared):
    paths = sorted((shared / "samples" / "worms").glob("*.npz"))
    assert len(paths) == 7
    for path in paths:
        with np.load(path) as worm:
            assert calwire.infer(Recording(worm["traces"], float(worm["rate"]))).unresolved


def test_tiles_of_cells_still_rank_better_than_partial(culture, monkeypatch):
    recording, wiring = culture[:2]
    monkeypatch.setattr("calwire.methods.learned.inference.MOST_CELLS_WHOLE", 10)
    monkeypatch.setattr("calwire.methods.learned.tiles.TILE_CELLS", recording.cells * 2 // 5)
    tiled, partial = (
        calwire.evaluate(calwire.infer(recording, name), wiring) for name in ("learned", "partial")
    )
    assert tiled.average_precision > partial.average_precision


def test_pieces_of_time_give_what_the_whole_gives(culture, monkeypatch):
    recording = culture[0].during(exclude=[(100, 130)])
    whole = calwire.infer(recording).probability
    monkeypatch.setattr("calwire.methods.learned.spike_estimates.MOST_FRAMES_WHOLE", recording.frames // 3)
    pieced = calwire.infer(recording).probability
    assert 0.95 < np.corrcoef(whole.ravel(), pieced.ravel())[0, 1] < 1 - 1e-6
