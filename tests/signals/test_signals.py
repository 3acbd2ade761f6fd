"""Spike detection and burst masking."""

import json

import numpy as np
import pytest
from scipy.signal import lfilter

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals import Activity, spikes


def film(rate=30.0, cells=40, noise=0.08, bursts=True, seconds=600):
    """Traces, the spikes behind them and the first frame of each burst."""
    rng = np.random.default_rng(1)
    fired = (rng.random((int(seconds * rate), cells)) < 0.1 / rate).astype(float)
    onsets = (np.arange(10, seconds if bursts else 0, 20) * rate).astype(int)
    fired[onsets] += 6
    traces = lfilter([1], [1, -np.exp(-1 / rate)], fired, axis=0)
    return traces + rng.normal(0, noise, traces.shape), fired > 0, onsets


def test_spikes_are_rises_above_the_threshold_and_never_span_a_gap(monkeypatch):
    monkeypatch.setattr(spikes, "BLOCK_SAMPLES", 21)
    traces = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    traces[50, 1], traces[90, 0] = np.nan, np.inf
    recording = Recording(traces, 10, keep=np.arange(200) != 120, joins=[150])
    expected = np.diff(traces, axis=0, prepend=0) > 0.5
    expected[[0, 50, 51, 90, 91, 120, 121, 150]] = False
    found = Activity(recording, threshold=0.5).spike_array()
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, expected)


def test_no_detector_splits_each_trace_at_its_median():
    traces = np.random.default_rng(0).normal(size=(101, 70)).astype(np.float32)
    traces[7, 2] = np.nan
    expected = traces > np.median(np.delete(traces, 7, axis=0), axis=0)
    expected[7] = False
    np.testing.assert_array_equal(Activity(Recording(traces, 10), detector="none").spike_array(), expected)


def test_the_automatic_threshold_is_three_deviations_of_a_difference_despite_dark_frames():
    traces = np.random.default_rng(0).normal(100, 2, (20_000, 5))
    traces[::1000] = 0
    activity = Activity(Recording(traces, 50))
    np.testing.assert_allclose(activity.thresholds, 3 * 2 * np.sqrt(2), rtol=0.05)
    assert activity.settings == {"threshold": activity.thresholds[0], "unmix": False}


@pytest.mark.parametrize(("rate", "noise"), [(30, 0.08), (10, 0.08), (4, 0.08), (30, 0), (4, 0)])
def test_spikes_are_found_in_cells_of_unequal_brightness(rate, noise):
    traces, fired, _ = film(rate, noise=noise, bursts=False)
    activity = Activity(Recording((traces + 1) * np.geomspace(50, 2000, 40), rate))
    found = activity.spike_array()[1:] > 0
    assert found[fired[1:]].mean() > 0.98
    assert found[~fired[1:]].mean() < 0.003
    low, high = activity.settings["threshold_range"]
    assert low < activity.settings["threshold"] < high


@pytest.mark.parametrize("rate", [4, 30])
@pytest.mark.parametrize("bleaching", [0, 0.3])
def test_bursts_are_masked_and_rest_is_kept_from_start_to_end(rate, bleaching):
    traces, _, onsets = film(rate)
    fading = np.linspace(1, 1 - bleaching, len(traces))[:, None]
    activity = Activity(Recording(100 * (traces + 10) * fading, rate))
    assert not activity.quiet[onsets].any()
    assert activity.quiet[onsets - 1].all()
    assert ("burst_level_range" in activity.settings) == bool(bleaching)


@pytest.mark.parametrize(("cells", "noise"), [(100, 0.08), (20, 0.08), (20, 0)])
def test_a_culture_without_bursts_keeps_its_frames(cells, noise):
    traces, _, _ = film(cells=cells, noise=noise, bursts=False)
    assert Activity(Recording(traces, 30)).quiet.mean() > 0.95


def test_a_given_burst_level_is_in_the_units_of_the_traces():
    recording = Recording([[0, 2], [1, 3], [2, 4], [np.nan, 0]], 1)
    assert Activity(recording, burst_level=2).quiet.tolist() == [True, True, False, False]
    assert Activity(recording, burst_level=None).quiet.tolist() == [True, True, True, False]


def test_settings_hold_only_what_was_used_and_give_the_same_frames_again(planted):
    activity = Activity(planted[0])
    assert activity.settings == {}
    quiet = activity.quiet
    settings = json.loads(json.dumps(activity.settings))
    assert list(settings) == ["burst_level"]
    np.testing.assert_array_equal(Activity(planted[0], **settings).quiet, quiet)


@pytest.mark.parametrize(
    "options",
    [
        {"detector": "magic"},
        {"threshold": -1},
        {"threshold": None},
        {"threshold": np.nan},
        {"threshold": 0.1, "detector": "none"},
        {"burst_level": "high"},
        {"burst_level": True},
        {"same_bin": "yes"},
        {"unmix": "yes"},
    ],
)
def test_a_bad_option_is_named(planted, options):
    with pytest.raises(InputError, match=next(iter(options))):
        Activity(planted[0], **options)


def test_a_threshold_or_level_in_the_wrong_units_is_refused(planted):
    with pytest.raises(InputError, match="No trace ever rises"):
        Activity(planted[0], threshold=500).spike_array()
    with pytest.raises(InputError, match="raise burst_level"):
        Activity(planted[0], burst_level=-5).usable_frames(2)
