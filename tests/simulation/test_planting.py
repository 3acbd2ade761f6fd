"""Planted links do what their weights say."""

import numpy as np
import pytest

from calwire import InputError
from calwire.simulation import Spikes, Transmission, dither, plant_links


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def spikes(rng):
    return Spikes(rng.integers(3, size=60_000), np.sort(rng.uniform(0, 10_000, 60_000)), 3, 10_000)


def followers(spikes, source, target, first, last):
    """The target's spikes from `first` to `last` seconds after a spike of the source, on average."""
    sources, targets = (spikes.time[spikes.cell == cell] for cell in (source, target))
    return np.mean(np.searchsorted(targets, sources + last) - np.searchsorted(targets, sources + first))


def link(weight):
    weights = np.zeros((3, 3))
    weights[0, 1] = weight
    return weights


def test_a_link_adds_its_share_of_spikes_after_its_latency_and_keeps_the_rest(spikes, rng):
    linked = plant_links(spikes, link(0.2), rng, Transmission(latency=0.005, jitter=0.001))
    added = followers(linked, 0, 1, 0.005, 0.015) - followers(spikes, 0, 1, 0.005, 0.015)
    assert added == pytest.approx(0.2, abs=0.015)
    assert followers(linked, 0, 1, 0, 0.005) == pytest.approx(followers(spikes, 0, 1, 0, 0.005), abs=0.004)
    assert np.isin(spikes.time, linked.time).all()
    assert (np.diff(linked.time) >= 0).all()


def test_inhibition_lowers_the_rate_by_its_exponential(spikes, rng):
    linked = plant_links(spikes, link(-1.0), rng, Transmission(inhibitory_decay=0.05))
    expected = np.exp(-np.exp(-np.linspace(0, 0.05) / 0.05)).mean()
    during, before = followers(linked, 0, 1, 0, 0.05), followers(linked, 0, 1, -0.05, 0)
    assert during / before == pytest.approx(expected, abs=0.05)


def test_a_target_answers_only_while_it_is_excitable(spikes, rng):
    linked = plant_links(spikes, link(0.2), rng, excitability=np.tile([0, 2], (3, 1)))
    added = np.setdiff1d(linked.time, spikes.time)
    assert added.min() > 5000
    assert len(added) == pytest.approx(0.4 * 10_000, rel=0.06)


def test_dithering_spreads_a_links_peak_and_keeps_the_spikes(spikes, rng):
    linked = plant_links(spikes, link(0.2), rng)
    dithered = dither(linked, 0.03, rng)
    assert followers(dithered, 0, 1, 0, 0.01) == pytest.approx(followers(dithered, 0, 1, -0.01, 0), abs=0.005)
    assert len(dithered.time) == pytest.approx(len(linked.time), abs=3)


def test_runaway_links_and_a_wrong_shape_are_refused(spikes, rng):
    with pytest.raises(InputError, match="runs away"):
        plant_links(spikes, np.ones((3, 3)), rng)
    with pytest.raises(InputError, match="shape"):
        plant_links(spikes, np.ones((2, 2)), rng)
