"""Recordings degraded to what a poorer camera would give."""

import numpy as np
import pytest

import calwire
from calwire.study.matching import Matching, matched
from tests.study.made_up import traces


def test_matching_gives_what_a_poorer_camera_would():
    recording, rng = calwire.Recording(traces(0), 20), np.random.default_rng(0)
    picked = matched(recording, Matching(rate=10, seconds=100), rng)
    assert (picked.rate, picked.seconds) == (10, 100)
    np.testing.assert_array_equal(picked.traces, recording.traces[1:2000:2])
    averaged = matched(recording, Matching(rate=5, averaged=True), rng)
    np.testing.assert_allclose(averaged.traces, recording.traces.reshape(-1, 4, 12).mean(axis=1), atol=1e-6)
    noisy = matched(recording, Matching(noise=2.5), rng)
    assert np.std(noisy.traces - traces(0, noise=0)) == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize(("shared", "least", "most"), [(False, -0.02, 0.02), (True, 0.25, 0.5)])
def test_added_noise_can_be_shared_as_the_recordings_own_is(shared, least, most):
    """Its own correlates at 0.5, which the choice of quiet frames understates."""
    rng = np.random.default_rng(0)
    recording = calwire.Recording(traces(0, firing=0.003) + rng.normal(0, 0.02, (4000, 1)), 20)
    noisy = matched(recording, Matching(noise=3, shared=shared), rng)
    added = noisy.traces - recording.traces
    assert least < np.corrcoef(added.T)[np.triu_indices(12, 1)].mean() < most
    assert abs(np.corrcoef(added[1:, 0], added[:-1, 0])[0, 1]) < 0.05


def test_matching_keeps_gaps_joins_and_stimuli_and_draws_among_the_active_cells():
    values = traces(0)
    values[1001] = np.nan
    stimuli = {"onset": [30.0], "duration": [2.0], "trial_type": ["tone"]}
    recording = calwire.Recording(values, 20, joins=[3001], stimuli=stimuli)
    slow = matched(
        recording, Matching(rate=8, averaged=True, cells=3), np.random.default_rng(0), np.arange(4, 7)
    )
    assert (slow.frames, slow.joins, slow.names) == (1600, (1200,), ["5", "6", "7"])
    assert np.flatnonzero(~slow.valid).tolist() == [400, 1200]
    assert slow.stimuli["onset"].to_list() == [30]


def test_an_epoch_is_cut_from_its_own_start():
    epoch = calwire.Recording(traces(0), 20).during(100, 200)
    valid = matched(epoch, Matching(seconds=40), np.random.default_rng(0)).valid
    assert np.flatnonzero(valid)[[0, -1]].tolist() == [2000, 2799]
