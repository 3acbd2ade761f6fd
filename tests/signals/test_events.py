"""Events and bursts, against those that were planted."""

import numpy as np
import polars as pl
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import calwire
from calwire.analysis.activity import measure_activity
from calwire.simulation.camera import wander

SECONDS, CELLS = 300, 16


def planted_spikes(bursts=()):
    """In hundredths of a second."""
    rng = np.random.default_rng(0)
    spikes = (rng.random((100 * SECONDS, CELLS)) < 0.001).astype(float)
    for start in bursts:
        spikes[100 * start : 100 * start + 10, :12] += rng.random((10, 12)) < 0.5
    return spikes


def filmed(spikes, rate=20, noise=0.1):
    traces = lfilter([1], [1, -0.99], spikes, axis=0)[:: 100 // rate]
    return calwire.Recording(traces + np.random.default_rng(1).normal(0, noise, traces.shape), rate)


def test_events_lie_where_they_were_planted_on_the_recordings_clock():
    spikes = planted_spikes()
    events = calwire.events(filmed(spikes).during(exclude=[(50, 100)])).filter(pl.col("cell") == "3")
    times = np.flatnonzero(spikes[:, 2]) / 100
    near = np.abs(events["onset"].to_numpy()[:, None] - times[(times < 50) | (times > 100)]) < 0.15
    assert near.any(axis=1).mean() > 0.9 and near.any(axis=0).mean() > 0.85
    assert events["amplitude"].median() == pytest.approx(1, abs=0.15)
    assert events["width"].median() == pytest.approx(np.log(2), abs=0.15)


def test_the_event_rate_does_not_follow_the_camera():
    spikes = planted_spikes()
    counts = [len(calwire.events(filmed(spikes, rate, noise))) for rate in (5, 50) for noise in (0.04, 0.16)]
    assert max(counts) < 1.1 * min(counts) and min(counts) > 0.85 * spikes.sum()


def test_a_neighbours_light_is_no_event_however_good_the_camera():
    spikes = planted_spikes()
    alone = len(calwire.events(filmed(spikes, noise=0.01)))
    scattered = filmed(spikes + 0.15 * np.roll(spikes, 1, axis=1), noise=0.01)
    assert len(calwire.events(scattered)) == pytest.approx(alone, rel=0.05)


def test_slow_smoothed_events_count_once():
    pulses = np.zeros((2400, 3))
    pulses[100::200] = 1
    slow = gaussian_filter1d(lfilter([1], [1, -0.97], pulses, axis=0), 5, axis=0)
    noise = gaussian_filter1d(np.random.default_rng(0).normal(0, 0.03, slow.shape), 2, axis=0)
    assert len(calwire.events(calwire.Recording(slow + noise, 4), clean=False)) == pulses.sum()


def test_the_measures_count_the_listed_events_and_bursts():
    starts = [17, 60, 95, 170, 222, 280]
    recording = filmed(planted_spikes(starts))
    measures, bursts = measure_activity(recording), calwire.bursts(recording)
    counts = calwire.events(recording).group_by("cell", maintain_order=True).len()["len"].to_numpy()
    np.testing.assert_allclose(measures.cells["event_rate"] * SECONDS, counts)
    assert measures.whole["burst_rate"] * SECONDS == pytest.approx(len(bursts))
    assert bursts["onset"].to_list() == pytest.approx(starts, abs=0.2)
    assert bursts["cells"].median() == pytest.approx(12, abs=1)


@pytest.mark.parametrize("light", ["flicker", "switching", "neuropil"])
@pytest.mark.parametrize("starts", [[], [17, 60, 95, 170, 222, 280]])
def test_shared_light_makes_no_synchrony_and_hides_no_burst(light, starts):
    recording, rng = filmed(planted_spikes(starts)), np.random.default_rng(2)
    shared = {
        "flicker": 0.3 * wander(recording.frames, 5, rng),
        "switching": 0.5 * (np.sin(recording.times) > 0),
        "neuropil": 0.2 * lfilter([1], [1, -0.95], rng.random(recording.frames) < 0.02),
    }[light]
    lit = recording.replace(traces=recording.traces + shared[:, None] * rng.uniform(0.5, 1.5, CELLS))
    plain, found = measure_activity(recording).whole, measure_activity(lit).whole
    assert found["synchrony"] == pytest.approx(plain["synchrony"], abs=0.02, rel=0.15)
    assert found["burst_rate"] == pytest.approx(plain["burst_rate"], rel=0.2)


def test_a_threshold_is_the_least_amplitude():
    spikes = planted_spikes()
    spikes[:15_000] *= 3
    events = calwire.events(filmed(spikes), threshold=2, clean=False)
    assert events["amplitude"].min() >= 2
    assert len(events) == pytest.approx(np.count_nonzero(spikes[:15_000]), rel=0.15)


def test_an_array_is_refused_with_the_remedy():
    with pytest.raises(calwire.InputError, match="Recording"):
        calwire.events(np.zeros((200, 3)))
