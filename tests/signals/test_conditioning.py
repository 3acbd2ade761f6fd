"""Baselines, steps and scattered light: what comes before the default method's networks."""

from dataclasses import replace

import numpy as np
import pytest

from calwire.core.recording import Recording
from calwire.signals.conditioning import condition
from calwire.signals.steps import running_sum, steps
from calwire.signals.unmixing import unmix
from calwire.simulation import Camera, Spikes, film
from calwire.simulation.camera import mixing_matrix

CELLS, SECONDS = 40, 900
POSITIONS = np.random.default_rng(0).uniform(size=(CELLS, 2))
CAMERA = Camera(rate=30, half_saturation=3, decay=0.8, scatter=0)


def filmed(camera, follower=None, seed=1):
    """Independent cells, except that the follower answers a third of cell 0's spikes at once."""
    rng = np.random.default_rng(seed)
    count = int(0.2 * CELLS * SECONDS)
    cell, time = rng.integers(CELLS, size=count), rng.uniform(0, SECONDS, count)
    if follower:
        answers = time[cell == 0][::3] + 0.004
        cell, time = np.append(cell, np.full(len(answers), follower)), np.append(time, answers)
    return film(Spikes(cell, time, CELLS, SECONDS), POSITIONS, camera, rng)


def test_steps_equal_their_definition():
    trace = np.random.default_rng(0).normal(size=50).astype(np.float32)
    padded = np.pad(trace, 3, mode="edge")
    expected = [padded[t + 3 : t + 6].mean() - 0.9**3 * padded[t : t + 3].mean() for t in range(50)]
    np.testing.assert_allclose(steps(running_sum(trace, 5), 5, 3, 0.9), expected, atol=1e-6)


def test_bleaching_is_measured_and_undone():
    clean = condition(Recording(filmed(CAMERA), 30))
    faded = condition(Recording(filmed(replace(CAMERA, brightness=700, bleaching=0.35)), 30))
    assert clean.bleaching == pytest.approx(1, abs=0.04)
    assert faded.bleaching == pytest.approx(0.65, abs=0.04)
    assert np.corrcoef(clean.traces.ravel(), faded.traces.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("decay", [0.3, 1.5])
def test_decay_is_measured(decay):
    conditioned = condition(
        Recording(filmed(replace(CAMERA, decay=decay, half_saturation=30, cell_noise=0.002)), 30)
    )
    assert -1 / 30 / np.log(np.median(conditioned.ar_coefficient)) == pytest.approx(decay, rel=0.25)


def test_each_segment_has_its_own_baseline_and_no_lag_crosses_a_join():
    traces = filmed(CAMERA)
    whole = condition(Recording(traces, 30))
    traces[10_000:] += 5
    joined = condition(Recording(traces, 30, joins=[10_000]))
    assert np.corrcoef(whole.traces.ravel(), joined.traces.ravel())[0, 1] > 0.98
    assert not joined.usable[9_997:10_003].any()


def test_short_gaps_keep_time_and_long_ones_are_closed():
    traces = filmed(CAMERA)
    traces[100], traces[1000:2000] = np.nan, np.nan
    conditioned = condition(Recording(traces, 30))
    np.testing.assert_array_equal(conditioned.frame, np.delete(np.arange(len(traces)), np.s_[1000:2000]))
    assert list(conditioned.usable[99:103]) == [True, False, False, True]
    assert np.isfinite(conditioned.traces).all()


@pytest.mark.parametrize("noise", [{}, {"cell_noise": 0, "sensor_noise": 0.03}], ids=["before", "after"])
@pytest.mark.parametrize(("positions", "error"), [(POSITIONS, 0.005), (None, 0.012)], ids=["placed", "blind"])
def test_scattered_light_is_found_wherever_the_noise_enters(noise, positions, error):
    camera = replace(CAMERA, scatter=0.15, **noise)
    crosstalk = unmix(condition(Recording(filmed(camera), 30)), positions)
    truth = mixing_matrix(POSITIONS, camera) - np.eye(CELLS)
    assert truth.std() > 0.02
    assert np.sqrt(np.mean((crosstalk - truth) ** 2)) < error


def test_a_strong_synapse_between_neighbours_is_not_taken_for_light():
    nearest = np.argsort(np.linalg.norm(POSITIONS - POSITIONS[0], axis=1))[1]
    assert unmix(condition(Recording(filmed(CAMERA, nearest), 30)), POSITIONS)[0, nearest] < 0.02
