"""Activity measures, against planted events, bursts and leaders."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from calwire.analysis.activity import LABELS, measure_activity
from calwire.core.recording import Recording


def culture(seed=0, rate=25, bursts=40, lead=0.0, spread=0.0, scan=False, noise=0.1):
    """Forty cells for 400 s, with single spikes of height 1. The first three start bursts `lead` early."""
    rng = np.random.default_rng(seed)
    spikes = (rng.random((40_000, 40)) < 0.001).astype(float)
    for start in 300 + 980 * np.arange(bursts) + rng.integers(0, 300, bursts):
        spikes[start : start + 15] += rng.random((15, 40)) < 0.4
        spikes[start - round(100 * lead) : start, :3] += rng.random((round(100 * lead), 3)) < 0.4
    traces, step = lfilter([1], [1, -0.99], spikes, axis=0), 100 // rate
    for cell, kept in enumerate(np.exp(-1 / (8 * rng.lognormal(0, spread, 40)))):
        smooth = lfilter([1 - kept], [1, -kept], traces[:, cell])
        traces[:, cell] = np.roll(smooth, -(cell * step // 40) * scan)
    return Recording(traces[::step] + rng.normal(0, noise, traces[::step].shape), rate)


@pytest.mark.parametrize("rate", [4, 10, 50])
def test_planted_bursts_are_counted(rate):
    whole = measure_activity(culture(rate=rate)).whole
    assert whole["burst_rate"] == pytest.approx(0.1, rel=0.03)
    assert whole["burst_participation"] > 0.95


def test_independent_cells_have_events_but_no_bursts():
    whole = measure_activity(culture(bursts=0)).whole
    assert whole["event_rate"] == pytest.approx(0.1, rel=0.2)
    assert whole["amplitude"] == pytest.approx(0.9, rel=0.2)
    assert whole["burst_rate"] == 0
    assert abs(whole["synchrony"]) < 0.02


@pytest.mark.parametrize(("rate", "smoothing"), [(1, 0.01), (4, 2), (30, 0.01), (30, 10)])
def test_noise_has_no_events(rate, smoothing):
    traces = gaussian_filter1d(np.random.default_rng(0).normal(size=(6000, 50)), smoothing, axis=0)
    whole = measure_activity(Recording(traces, rate)).whole
    assert whole["active_share"] == whole["burst_rate"] == 0


def test_scale_and_offset_change_only_amplitude():
    recording = culture()
    plain = measure_activity(recording).whole
    counts = measure_activity(recording.replace(traces=300 * recording.traces + 2000)).whole
    assert counts == pytest.approx(plain | {"amplitude": 300 * plain["amplitude"]}, rel=0.01)


def test_noise_follows_the_noise_and_not_the_bursts():
    plain = measure_activity(culture()).whole["noise"]
    assert measure_activity(culture(noise=0.3)).whole["noise"] == pytest.approx(3 * plain, rel=0.25)
    assert measure_activity(culture(bursts=10)).whole["noise"] == pytest.approx(plain, rel=0.25)


@pytest.mark.parametrize(("rate", "lead", "spread"), [(50, 0.06, 0), (25, 0.15, 0.5), (10, 0.3, 0.5)])
def test_planted_leaders_are_found(rate, lead, spread):
    leader = measure_activity(culture(rate=rate, lead=lead, spread=spread)).cells["leader"]
    assert np.flatnonzero(leader).tolist() == [0, 1, 2]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rate", [10, 50])
def test_kinetics_and_scanning_make_no_leaders(seed, rate):
    assert measure_activity(culture(seed, rate, spread=0.7, scan=seed % 2)).whole["leaders"] == 0


def test_gaps_count_for_nothing():
    recording = culture()
    recording.traces[5000:7500] = np.nan
    assert measure_activity(recording).whole["burst_rate"] == pytest.approx(0.1, rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [0.2, 1, 10, 100, 1000])
@pytest.mark.parametrize("cells", [1, 2, 9])
def test_tiny_recordings_give_every_key(rate, cells):
    for traces in (np.ones((120, cells)), np.tile(np.exp(-(np.arange(120) % 40) / 3), (cells, 1)).T):
        measures = measure_activity(Recording(traces, rate))
        assert {*measures.whole, *measures.cells} == set(LABELS)
        assert all(value is None or np.isfinite(value) for value in measures.whole.values())


def test_neither_a_dip_nor_a_step_at_a_join_is_an_event():
    rng = np.random.default_rng(0)
    traces = rng.normal(0, 0.02, (6000, 5))
    for start in range(200, 6000, 700):
        traces[start : start + 40] -= np.linspace(0.5, 0, 40)[:, None]
    traces[3000:] += 2
    traces[4500:4700] += 2 * np.exp(-np.arange(200) / 20)[:, None]
    measures = measure_activity(Recording(traces, 10, joins=[3000]))
    assert np.all(measures.cells["event_rate"] * 600 <= 2.01) and measures.cells["active"].all()
