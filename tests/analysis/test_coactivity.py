"""Coactivity, against planted pairs and assemblies, independent cells, and Elephant."""

from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import calwire
from calwire.analysis.activity import measure_activity
from calwire.analysis.graph_null import measure_against_null, swap_edges
from calwire.analysis.nearby import EventList, count_near
from calwire.simulation.camera import wander

RATE, FRAMES = 10, 4000
GROUPS = [range(8), range(6, 16), range(20, 24)]


def filmed(spikes, rng, **known):
    traces = lfilter([1], [1, -0.85], spikes, axis=0) + rng.normal(0, 0.1, spikes.shape)
    return calwire.Recording(traces, RATE, **known)


def background(rng, cells=40):
    return rng.poisson(0.006, (FRAMES, cells)).astype(float)


def plant(spikes, members, rng, times=40):
    frames = 20 * rng.choice(np.arange(1, FRAMES // 20), times, replace=False) + rng.integers(10, size=times)
    spikes[np.ix_(frames, members)] += rng.random((times, len(members))) < 0.8
    return frames / RATE


def indices(names):
    return tuple(int(name) - 1 for name in names)


def pairs_of(table):
    return set(map(indices, table.select("first", "second").rows()))


@pytest.fixture(scope="module")
def planted_groups():
    rng = np.random.default_rng(0)
    spikes = background(rng)
    times = [plant(spikes, members, rng) for members in GROUPS]
    recording = filmed(spikes, rng)
    return recording, calwire.coactivity(recording), times


def test_overlapping_assemblies_are_found_with_their_pairs(planted_groups):
    together = planted_groups[1]
    assert sorted(map(indices, together.assemblies)) == [tuple(members) for members in GROUPS]
    true = {pair for members in GROUPS for pair in combinations(members, 2)}
    assert true <= pairs_of(together.pairs) and len(together.pairs) < 1.15 * len(true)


def test_an_assembly_is_active_when_it_was_planted(planted_groups):
    _, together, times = planted_groups
    index = list(map(indices, together.assemblies)).index(tuple(GROUPS[1]))
    onsets = together.activations.filter(pl.col("assembly") == index)["onset"].to_numpy()
    near = np.abs(onsets[:, None] - times[1]) < 0.3
    assert near.any(axis=0).mean() > 0.9 and near.any(axis=1).mean() > 0.85


def test_synchrony_is_the_mean_of_the_correlations(planted_groups):
    recording, together, _ = planted_groups
    np.testing.assert_array_equal(together.correlation, together.correlation.T)
    mean = together.correlation[~np.eye(40, dtype=bool)].mean()
    assert measure_activity(recording).whole["synchrony"] == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize("nuisance", ["drift", "own bursts", "lamp", "neuropil"])
def test_independent_cells_give_no_assemblies_and_hardly_a_pair(nuisance):
    found = []
    for rng in map(np.random.default_rng, range(4)):
        spikes = background(rng, 30)
        if nuisance == "drift":
            spikes = rng.poisson(0.03 * np.exp(np.sin(np.arange(FRAMES) / 200))[:, None], spikes.shape)
        if nuisance == "own bursts":
            spikes = rng.poisson(lfilter(np.full(30, 0.15), 1, spikes, axis=0))
        traces, gains = filmed(spikes, rng).traces, rng.uniform(0.5, 1.5, 30)
        if nuisance == "lamp":
            traces += 0.4 * wander(FRAMES, 5, rng)[:, None] * gains
        if nuisance == "neuropil":
            traces += 0.3 * lfilter([1], [1, -0.85], rng.random(FRAMES) < 0.03)[:, None] * gains
        bleached = (5 + traces) * np.linspace(1, 0.6, FRAMES)[:, None]
        found.append(calwire.coactivity(calwire.Recording(bleached, RATE)))
    assert not any(together.assemblies or len(together.activations) for together in found)
    assert sum(len(together.pairs) for together in found) <= 2


def test_bursts_join_every_pair_but_only_an_assembly_goes_beyond_them():
    rng = np.random.default_rng(1)
    spikes = background(rng)
    plant(spikes, range(40), rng)
    plant(spikes, range(4), rng, times=80)
    together = calwire.coactivity(filmed(spikes, rng))
    assert len(together.pairs) == 40 * 39 / 2
    assert pairs_of(together.pairs.filter("beyond_bursts")) == set(combinations(range(4), 2))
    assert together.assemblies == [["1", "2", "3", "4"]]


def test_the_tiling_coefficient_equals_elephants(planted_groups):
    correlation = pytest.importorskip("elephant.spike_train_correlation")
    import neo
    import quantities

    recording = planted_groups[0].cut(0, 1000).select(np.arange(4, 10))
    events, ends = calwire.events(recording), {"t_start": -0.5 / RATE, "t_stop": 999.5 / RATE}
    trains = [
        neo.SpikeTrain(part["onset"].to_numpy(), units="s", **ends) for part in events.partition_by("cell")
    ]
    for window in (0.33, 7.0):
        expected = [[correlation.sttc(a, b, window * quantities.s) for b in trains] for a in trains]
        np.testing.assert_allclose(calwire.coactivity(recording, window=window).sttc, expected, atol=1e-5)


def test_stimuli_separate_signal_from_noise_correlation():
    rng = np.random.default_rng(2)
    spikes, onsets, kinds = background(rng, 30), np.arange(20, FRAMES - 40, 30), rng.integers(2, size=132)
    for cell, kind in enumerate([0, 0, 1]):
        spikes[onsets[kinds == kind] + 2, cell] += rng.random(np.sum(kinds == kind)) < 0.7
    spikes[:, 3:5] += rng.random((FRAMES, 1)) < 0.015
    stimuli = pl.DataFrame({"onset": onsets / RATE, "duration": 1.0, "trial_type": kinds.astype(str)})
    together = calwire.coactivity(filmed(spikes, rng, stimuli=stimuli))
    signal, noise = together.signal_correlation, together.noise_correlation
    assert signal[0, 1] > 0.9 and signal[0, 2] < 0 and np.isnan(signal.diagonal()[3:]).mean() > 0.9
    assert together.correlation[0, 1] > 0.3 and abs(noise[0, 1]) < 0.15 and noise[3, 4] > 0.5
    assert calwire.coactivity(filmed(spikes, rng)).signal_correlation is None


def test_graph_measures_equal_networkx_and_stand_out_from_the_null():
    graph = nx.watts_strogatz_graph(40, 6, 0.1, seed=0)
    table = measure_against_null(*np.array(graph.edges).T, np.arange(40))
    expected = [nx.density(graph), nx.average_clustering(graph), nx.global_efficiency(graph)]
    assert table["value"].to_list() == pytest.approx(expected, abs=1e-6)
    assert (table["value"] > table["high"]).to_list() == [False, True, False]


def test_swaps_keep_every_degree():
    graph = nx.barabasi_albert_graph(30, 3, seed=0)
    linked, edges = nx.to_numpy_array(graph, dtype=np.float32), np.array(graph.edges)
    before = linked.copy()
    swap_edges(linked, edges, np.random.default_rng(0).integers(2 * len(edges), size=(1000, 2)))
    np.testing.assert_array_equal(linked.sum(axis=0), before.sum(axis=0))
    assert (linked * before).sum() < before.sum() / 2 and not linked.diagonal().any()


def test_nearby_events_are_counted_as_by_a_plain_sum():
    rng = np.random.default_rng(0)
    time, cell = np.sort(rng.uniform(0, 100, 200)), rng.integers(7, size=200)
    weight = rng.integers(1, 4, 200).astype(np.float32)
    trains = np.eye(7)[cell] * weight[:, None]
    expected = trains.T @ (np.abs(time[:, None] - time) <= 2) @ trains
    found = count_near(EventList(time, cell, weight), cell, 2, 5, range(2, 6))
    np.testing.assert_array_equal(found, expected[:5, 2:6])


def test_many_cells_give_the_pairs_that_few_do():
    rng = np.random.default_rng(3)
    spikes = background(rng, 300)
    plant(spikes, [3, 255, 256, 299], rng)
    together = calwire.coactivity(filmed(spikes, rng), fdr=0.01)
    assert pairs_of(together.pairs) == set(combinations([3, 255, 256, 299], 2))


def test_an_excluded_cell_keeps_its_row_and_shifts_no_name(planted_groups):
    recording = planted_groups[0]
    traces = np.column_stack([np.zeros(FRAMES), recording.traces])
    together = calwire.coactivity(calwire.Recording(traces, RATE, names=["dead", *recording.names]))
    assert together.assemblies == planted_groups[1].assemblies
    assert np.isnan(together.correlation[0]).all() and np.isnan(together.sttc[0]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("frames", "cells", "rate"), [(3, 2, 10), (5, 3, 1000), (120, 1, 1), (120, 4, 0.2), (600, 9, 10)]
)
def test_tiny_and_silent_recordings_give_whole_answers(frames, cells, rate):
    noise = np.random.default_rng(0).normal(size=(frames, cells))
    for traces in (noise, noise / 100 + np.exp(-(np.arange(frames) % 40) / 3)[:, None]):
        together = calwire.coactivity(calwire.Recording(traces, rate), clean=False)
        assert together.correlation.shape == together.sttc.shape == (cells, cells)
        assert together.pairs.width == 6 and together.activations.width == 4 and len(together.graph) == 3


@pytest.mark.parametrize(
    "option", [{"fdr": 2}, {"fdr": None}, {"window": 0}, {"window": 200}, {"threshold": -1}]
)
def test_bad_options_are_refused(option, planted_groups):
    with pytest.raises(calwire.InputError, match=next(iter(option))):
        calwire.coactivity(planted_groups[0], **option)
