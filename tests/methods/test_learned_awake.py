"""The default method where cells share a drive, and where some inhibit. The circuits are made here."""

import numpy as np
import polars as pl
import pytest

import calwire
from calwire import Recording
from calwire.core.links import LinkChoice
from calwire.methods.learned.correlograms import LAGS, correlogram, weighted
from calwire.methods.learned.shared_drive import shared_drive
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.signals.covariates import Responses, design_matrix
from calwire.simulation import Camera, Spikes, film, plant_links

CELLS, SECONDS, RATE, PERIOD = 60, 1500, 30, 12
CAMERA = Camera(
    rate=RATE, rise=0.005, decay=0.3, cell_noise=0, sensor_noise=0.02, scatter=0.02, brightness=200
)
STIMULI = pl.DataFrame({"onset": np.arange(0, SECONDS, PERIOD), "duration": PERIOD, "trial_type": "clip"})
INHIBITORY_CELLS = np.arange(CELLS) < 10


def circuit(weights, **covariates):
    """Each cell fires at random, and at two moments of a clip that loops."""
    rng = np.random.default_rng(0)
    cell = rng.integers(CELLS, size=CELLS * SECONDS)
    moments = rng.uniform(0.5, PERIOD - 0.5, 12)[rng.integers(12, size=(CELLS, 2))]
    moments += rng.normal(0, 0.04, moments.shape)
    evoked = PERIOD * rng.integers(SECONDS // PERIOD, size=len(cell)) + rng.normal(0, 0.08, len(cell))
    evoked += moments[cell, rng.integers(2, size=len(cell))]
    time = np.where(rng.random(len(cell)) < 0.3, evoked, rng.uniform(0, SECONDS, len(cell)))
    positions = rng.uniform(size=(CELLS, 2))
    traces = film(plant_links(Spikes(cell, time, CELLS, SECONDS), weights, rng), positions, CAMERA, rng)
    return Recording(traces, RATE, positions, **covariates)


@pytest.fixture(scope="module")
def linked():
    chance = np.random.default_rng(1).random((CELLS, CELLS))
    weights = np.where(INHIBITORY_CELLS[:, None], -4.0 * (chance < 0.25), 0.06 * (chance < 0.1))
    np.fill_diagonal(weights, 0)
    return calwire.infer(circuit(weights)), weights


def test_links_are_found_under_a_drive_that_is_not_given(linked):
    result, weights = linked
    true = weights[result.pairs(LinkChoice())] > 0
    assert true.mean() > 0.85
    assert true.sum() > 0.7 * np.sum(weights > 0)


def test_inhibitory_links_and_cells_are_found(linked):
    result, weights = linked
    assert calwire.evaluate(result, np.sign(weights), kind="inhibitory").average_precision > 0.6
    assert result.inhibitory_cells[INHIBITORY_CELLS].min() > result.inhibitory_cells[~INHIBITORY_CELLS].max()


@pytest.mark.parametrize("covariates", [{}, {"stimuli": STIMULI}])
def test_a_drive_alone_makes_no_links_and_is_reported(covariates):
    result = calwire.infer(circuit(np.zeros((CELLS, CELLS)), **covariates))
    assert result.links().is_empty()
    assert result.links(kind="inhibitory").is_empty()
    assert result.probability.sum() < 2 * CELLS
    assert result.shared_drive == pytest.approx(0.3, abs=0.1)


def trains_of(counts):
    """Exact spike trains from a (frames, cells) array."""
    cell, frame = np.nonzero(counts.T)
    values = np.repeat(counts[frame, cell, None], 4, axis=1).astype(np.float32)
    start = np.searchsorted(cell, np.arange(counts.shape[1] + 1)).astype(np.int32)
    return SpikeTrains(start, frame.astype(np.int32), values, np.ones(len(counts), bool), RATE)


def test_independent_cells_have_no_shared_drive():
    assert shared_drive(trains_of(np.random.default_rng(0).poisson(0.03, (20_000, 80)))) < 0.03


def test_the_correlogram_equals_sums_of_shifted_products():
    counts = np.pad(np.random.default_rng(0).poisson(0.1, (2000, 5)), ((10, 10), (0, 0)))
    trains = trains_of(counts)
    found = correlogram(trains, weighted(trains, 0, 0), None)[0]
    for name, lags in LAGS.items():
        expected = np.mean([counts.T @ np.roll(counts, -lag, axis=0) for lag in lags], axis=0)
        np.testing.assert_allclose(found[name], expected, rtol=1e-5)


@pytest.mark.parametrize("known", ["stimuli", "behaviour"])
def test_what_the_covariates_predict_leaves_the_correlogram_and_a_link_stays(known):
    rng, times = np.random.default_rng(0), np.arange(SECONDS * RATE) / RATE
    pace = 1 if known == "stimuli" else rng.uniform(0.5, 1.5, SECONDS).repeat(RATE)
    place = np.cumsum(pace * np.ones(len(times))) / RATE % PERIOD
    counts = rng.poisson(0.02 + np.exp(-(((place - 5) / 0.4) ** 2))[:, None], (len(times), 3))
    counts[1:, 2] += rng.binomial(counts[:-1, 1], 0.2)
    table = STIMULI if known == "stimuli" else pl.DataFrame({"time": times, "place": place})
    responses = Responses(design_matrix(Recording(counts, RATE, **{known: table}), times))
    trains, chance = trains_of(counts), np.outer(*[counts.sum(axis=0)] * 2) / len(times)
    raw, corrected = (
        correlogram(trains, weighted(trains, 0, 0), each)[0]["1"] - chance for each in (None, responses)
    )
    assert abs(corrected[0, 1]) < 0.1 * raw[0, 1]
    assert corrected[1, 2] == pytest.approx(0.2 * counts[:, 1].sum(), rel=0.25)


def test_no_link_joins_two_animals(shared):
    with (
        np.load(shared / "samples/awake/dentate-1.npz") as one,
        np.load(shared / "samples/awake/dentate-2.npz") as two,
    ):
        frames, first = min(len(one["traces"]), len(two["traces"])), one["traces"].shape[1]
        both = Recording(np.hstack([one["traces"][:frames], two["traces"][:frames]]), float(one["rate"]))
    result = calwire.infer(both)
    assert result.probability is not None
    sources, targets = result.pairs(LinkChoice())
    assert not np.any((sources < first) != (targets < first))
