"""Deconvolution against plain references and oasis-deconv; it and unmixing through the methods."""

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.signal import lfilter

import calwire
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods import METHODS
from calwire.signals import Activity
from calwire.signals.deconvolution import fitted_level, oasis, penalty_for_noise

DECONVOLVE = {"detector": "deconvolution"}


def noisy_trace(frames, ar_coefficient, seed=0, offset=0.0):
    rng = np.random.default_rng(seed)
    level = lfilter([1], [1, -ar_coefficient], rng.random(frames) < 0.03)
    return (level + rng.normal(offset, 0.2, frames)).astype(np.float32)


def cells_that_differ(frames=6000, noise=0.2):
    """Traces with their own decays, sizes and baselines; their spikes; and the sizes."""
    rng = np.random.default_rng(1)
    spikes, sizes = rng.random((frames, 3)) < 0.006, np.array([1, 40, 0.05])
    levels = [lfilter([1], [1, -kept], row) for kept, row in zip((0.85, 0.93, 0.96), spikes.T, strict=True)]
    traces = (np.transpose(levels) + rng.normal(0, noise, spikes.shape)) * sizes + [0, 900, -2]
    return traces, spikes, sizes


@pytest.mark.parametrize("frames", [1, 2, 150])
@pytest.mark.parametrize(("ar_coefficient", "penalty"), [(0.5, 0.0), (0.9, 0.7), (0.99, 3.0)])
def test_the_kernel_equals_non_negative_least_squares(frames, ar_coefficient, penalty):
    trace = noisy_trace(frames, ar_coefficient, offset=-0.1)
    decays = lfilter([1], [1, -ar_coefficient], np.eye(frames), axis=0)
    expected = nnls(decays, trace - np.linalg.solve(decays.T, np.full(frames, penalty)), maxiter=10_000)[0]
    np.testing.assert_allclose(oasis(trace, ar_coefficient, penalty, 0.0), [0, *expected[1:]], atol=1e-5)
    if not penalty:
        np.testing.assert_allclose(fitted_level(trace, ar_coefficient, 0.0), decays @ expected, atol=1e-5)


@pytest.mark.parametrize("offset", [-0.3, 0, 1])
@pytest.mark.parametrize(("penalty", "smallest"), [(0.0, 0.0), (1.0, 0.0), (0.0, 0.5), (1.0, 0.3)])
def test_the_kernel_equals_the_package(offset, penalty, smallest):
    package = pytest.importorskip("oasis.oasis_methods")
    for seed, ar_coefficient in enumerate((0.6, 0.9, 0.98)):
        trace = noisy_trace(5000, ar_coefficient, seed, offset)
        found = oasis(trace, ar_coefficient, penalty, smallest)
        expected = package.oasisAR1(trace.astype(float), ar_coefficient, penalty, smallest)[1]
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert found[found > 0].min() >= smallest - 1e-6


@pytest.mark.parametrize("noise", [0.2, 0.3])
def test_the_noise_constraint_is_met_as_the_package_meets_it(noise):
    trace = noisy_trace(5000, 0.9)
    trace[0] = -1  # so that the spikes alone give the level
    penalty = penalty_for_noise(trace, 0.9, noise)
    found = oasis(trace, 0.9, penalty, 0.0)
    assert np.sqrt(np.mean((trace - lfilter([1], [1, -0.9], found)) ** 2)) == pytest.approx(noise, rel=1e-4)
    package = pytest.importorskip("oasis.oasis_methods")
    expected = package.constrained_oasisAR1(trace.astype(float), 0.9, noise)[1]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_noise_that_no_fit_reaches_or_that_explains_everything():
    trace = noisy_trace(500, 0.9)
    assert penalty_for_noise(trace, 0.9, 0.01) == 0
    assert not oasis(trace, 0.9, penalty_for_noise(trace, 0.9, 50.0), 0.0).any()


def test_blind_sizes_are_in_each_cells_units():
    traces, spikes, sizes = cells_that_differ(noise=0.05)
    found = calwire.spikes(Recording(traces, 30), **DECONVOLVE)
    for cell, size in enumerate(sizes):
        assert np.corrcoef(found[:, cell], spikes[:, cell])[0, 1] > 0.97
        assert np.median(found[spikes[:, cell], cell]) == pytest.approx(size, rel=0.15)
    alone = calwire.spikes(Recording(traces[:, 1], 30), threshold=20, **DECONVOLVE)[:, 0]
    assert alone[alone > 0].min() >= 19.99
    np.testing.assert_array_equal(alone > 0, spikes[:, 1])


@pytest.mark.parametrize("rate", [30, 240])
def test_deconvolution_finds_spikes_that_differences_lose_in_noise(rate):
    traces, spikes, _ = cells_that_differ(noise=0.25)

    def overlap(**options):
        found = Activity(Recording(traces, rate), **options).spike_array() > 0
        return (found & spikes).sum() / (found | spikes).sum()

    assert overlap(**DECONVOLVE) > overlap() + 0.15


def test_a_jump_across_a_gap_or_a_join_is_no_spike():
    traces, spikes, sizes = cells_that_differ(noise=0.05)
    traces[2000:] += 30 * sizes
    traces[4010:] -= 60 * sizes
    traces[4000:4010] = traces[500] = np.nan
    recording = Recording(traces, 30, joins=[2000])
    found = Activity(recording, **DECONVOLVE).spike_array() > 0
    assert not found[recording.history < 1].any()
    assert (found != spikes).sum() <= 3


def test_thresholds_are_recorded_and_one_in_the_wrong_units_is_refused(planted):
    activity = Activity(planted[0], threshold=0.1, **DECONVOLVE)
    assert activity.spikes.nnz
    assert activity.settings == {"threshold": 0.1, "unmix": False, **DECONVOLVE}
    with pytest.raises(InputError, match="No trace ever rises"):
        Activity(planted[0], threshold=500, **DECONVOLVE).spike_array()
    with pytest.raises(InputError, match="needs a detector"):
        calwire.infer(planted[0], "partial", detector="none")


@pytest.fixture(scope="module")
def scattered(planted):
    """The planted recording with light shared by cells 0 and 2, which are not linked, in unlike units."""
    mixing = np.eye(16)
    mixing[0, 2] = mixing[2, 0] = 0.3
    noise = np.random.default_rng(2).normal(0, 0.01, planted[0].traces.shape)
    return Recording((planted[0].traces @ mixing + noise) * np.arange(1, 17) + 100, 50)


def test_unmixed_traces_keep_their_units_and_the_bursts(planted, scattered):
    activity = Activity(scattered, unmix=True)

    def error(recording):
        return np.std(recording.traces[:, 2] / 3 - planted[0].traces[:, 2])

    assert error(activity.signal) < 0.3 * error(scattered)
    np.testing.assert_allclose(np.median(activity.signal.traces, axis=0), 100, atol=1)
    np.testing.assert_array_equal(activity.quiet, Activity(scattered).quiet)


@pytest.mark.parametrize(
    ("name", "options"), [("gte", {}), ("gte", DECONVOLVE), ("xcorr", {"detector": "none"}), ("partial", {})]
)
def test_unmixing_lowers_the_score_of_shared_light(name, options, scattered):
    plain, unmixed = (
        METHODS[name].run(Activity(scattered, unmix=unmix, **options)).scores for unmix in (None, True)
    )
    assert unmixed[0, 2] < 0.7 * plain[0, 2]


def test_the_default_method_unmixes_unless_told_not_to(scattered):
    default, asked, skipped = (calwire.infer(scattered, unmix=unmix) for unmix in (None, True, False))
    np.testing.assert_array_equal(default.scores, asked.scores)
    assert default.settings["unmix"] and not skipped.settings["unmix"]
    assert not np.array_equal(default.scores, skipped.scores)
    assert not np.array_equal(calwire.spikes(scattered), calwire.spikes(scattered, unmix=False))
