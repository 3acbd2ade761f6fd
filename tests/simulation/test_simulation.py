from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from calwire.errors import InputError
from calwire.simulation import (
    Camera,
    Cells,
    Drive,
    Network,
    Spikes,
    Synapses,
    dynamics,
    film,
    run,
    simulate,
    stepping,
    tuning,
    wiring,
)
from calwire.simulation.camera import mixing_matrix

SILENT = (Drive(rate=0.0),)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_clustering_is_networkx_directed_coefficient(rng):
    links = rng.random((40, 40)) < 0.2
    np.fill_diagonal(links, False)
    graph = nx.from_numpy_array(links, create_using=nx.DiGraph)
    assert wiring.mean_clustering(links) == pytest.approx(nx.average_clustering(graph), abs=1e-6)


@pytest.mark.parametrize("target", [0.1, 0.3, 0.6])
def test_rewiring_reaches_its_clustering_and_keeps_every_degree(rng, target):
    before = wiring.draw_links(np.ones((100, 100)), 12, rng)
    after = wiring.rewire_to_clustering(before, target, rng)
    assert wiring.mean_clustering(after) == pytest.approx(target, abs=0.02)
    assert not after.diagonal().any()
    for axis in (0, 1):
        np.testing.assert_array_equal(after.sum(axis), before.sum(axis))


def test_modules_have_twelve_links_a_cell_inside_and_three_outside(rng):
    modules = wiring.split_into_modules(300, rng)
    links = wiring.modular_links(modules, np.full(3, 0.2), rng)
    same = modules[:, None] == modules
    assert (links[same].sum(), links[~same].sum()) == (3600, 900)


def test_a_driven_cell_fires_at_the_analytic_interval(rng):
    spikes = run(Network(np.zeros((1, 1)), Cells(bias=1.5), drives=SILENT), 2, rng)
    expected = 0.002 + 0.02 * np.log(1.5 / 0.5)
    np.testing.assert_allclose(np.diff(spikes.time), expected, atol=2e-4)


def test_an_alpha_current_fires_its_target_when_the_equation_says(rng):
    weights = np.array([[0, 6.0], [0, 0]])
    spikes = run(Network(weights, Cells(bias=np.array([1.01, 0])), drives=SILENT), 0.12, rng)

    def slope(time, voltage):
        return -voltage / 0.02 + 6 * 0.3 * time / 0.002**2 * np.exp(-time / 0.002)

    crossing = solve_ivp(slope, (0, 0.02), [0], events=lambda _, v: v[0] - 1, max_step=1e-4).t_events[0][0]
    assert list(spikes.cell[:2]) == [0, 1]
    assert spikes.time[1] - spikes.time[0] == pytest.approx(0.0015 + crossing, abs=2e-4)


def test_release_follows_the_three_state_equations():
    constants = dynamics._constants(Network(np.zeros((1, 1))))
    resources, active, inactive = np.zeros(3), 0.0, 0.0
    for gap in (1.0, 0.003, 0.02, 0.4):
        active, inactive = solve_ivp(
            lambda _, s: [-s[0] / 0.003, s[0] / 0.003 - s[1] / 0.5],
            (0, gap),
            [active, inactive],
            rtol=1e-9,
            atol=1e-12,
        ).y[:, -1]
        expected = 0.3 * (1 - active - inactive)
        active += expected
        assert stepping._release(resources, gap / 1e-4, 5000.0, constants) == pytest.approx(
            expected, rel=1e-6
        )


def test_the_short_loop_and_the_full_loop_agree(rng):
    plain = Network(1.2 * wiring.draw_links(np.ones((30, 30)), 4, rng))
    full = replace(plain, cells=Cells(bias=1e-12))
    short, long = (run(network, 20, np.random.default_rng(1)) for network in (plain, full))
    np.testing.assert_array_equal(short.cell, long.cell)
    np.testing.assert_allclose(short.time, long.time, atol=2e-4)


def test_poisson_cells_fire_in_proportion_to_their_drive(rng):
    rates = np.repeat([10.0, 40.0], 20)
    network = Network(np.zeros((40, 40)), Cells("poisson"), drives=(Drive(rates, 0.05),), step=0.001)
    counts = np.bincount(run(network, 300, rng).cell).reshape(2, 20).mean(axis=1)
    np.testing.assert_allclose(counts / 300, [0.5, 2], rtol=0.06)


@pytest.mark.parametrize("model", ["leaky", "quadratic", "poisson"])
def test_excitation_adds_spikes_and_inhibition_removes_them(rng, model):
    def target_spikes(weight):
        weights = np.array([[0, weight], [0, 0]])
        network = Network(weights, Cells(model), Synapses(recovery=0.01), (Drive(60.0, 0.5),), 0.0005)
        return np.count_nonzero(run(network, 100, np.random.default_rng(2)).cell == 1)

    assert target_spikes(-2.0) < target_spikes(0.0) < target_spikes(2.0)


def test_tuning_reaches_the_burst_rate(rng):
    modules = np.zeros(100, int)
    network = Network(1.0 * wiring.modular_links(modules, [0.3], rng))
    spikes = run(tuning.tune_to_burst_rate(network, 0.2, modules, rng), 600, rng)
    assert tuning.burst_rate(spikes) == pytest.approx(0.2, rel=0.3)


def test_the_camera_equals_a_plain_sum_over_spikes(rng):
    spikes = Spikes(rng.integers(4, size=60), np.sort(rng.uniform(0, 10, 60)), 4, 10.0)
    positions, delay = rng.uniform(size=(4, 2)), rng.uniform(size=4)
    camera = Camera(rate=20, rise=0.1, decay=0.7, hill=1.4, cell_noise=0, scan_delay=delay, neuropil=0.2)
    light = np.empty((160, 4))
    for cell in range(4):
        age = np.maximum(
            2 + (np.arange(160)[:, None] + delay[cell]) / 20 - spikes.time[spikes.cell == cell], 0
        )
        calcium = (np.exp(-age / 0.7) - np.exp(-age / 0.1)).sum(axis=1) ** 1.4
        light[:, cell] = calcium / (calcium + 6**1.4)
    traces = film(spikes, positions, camera, rng, skip=2)
    np.testing.assert_allclose(traces, light @ mixing_matrix(positions, camera), atol=1e-5)


def test_scattering_is_the_challenges_gaussian():
    mixing = mixing_matrix(np.array([[0, 0], [0.5, 0], [0, 3], [3, 3]]), Camera())
    np.testing.assert_allclose(mixing[0], [1, 0.15 / np.e, 0, 0], atol=1e-6)


def test_a_seed_fixes_the_culture():
    first, second, other = (simulate(30, 20, seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first[0].traces, second[0].traces)
    assert first[0].traces.shape == (1000, 30)
    assert not np.array_equal(first[1], other[1])


def test_given_wiring_comes_back_even_with_no_links():
    for given in (np.zeros((5, 5), int), np.eye(5, k=1, dtype=int) - np.eye(5, k=-2, dtype=int)):
        recording, returned = simulate(seconds=20, wiring=given)
        np.testing.assert_array_equal(returned, given)
        assert recording.cells == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cells": 1}, "cells"),
        ({"clustering": 2}, "clustering"),
        ({"wiring": np.ones((2, 3))}, "square"),
        ({"cells": 10_000, "seconds": 36_000}, "GB"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**options)
