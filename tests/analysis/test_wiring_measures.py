"""Graph measures against NetworkX and planted wiring, and what a result says of its own worth."""

import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import calwire
from calwire.analysis.wiring import measure_wiring
from calwire.cli import app


@pytest.fixture(scope="module")
def hub_culture():
    rng = np.random.default_rng(0)
    wiring = rng.random((80, 80)) < 0.08
    wiring[[5, 40]] = rng.random((2, 80)) < 0.45
    recording, wiring = calwire.simulate(seconds=3000, seed=0, wiring=wiring)
    return calwire.infer(recording, intervals=True, reliability=True), wiring > 0


@pytest.mark.parametrize("seed", range(3))
def test_sure_links_give_networkx_s_measures(seed):
    graph = nx.gnp_random_graph(40, 0.12, seed=seed, directed=True)
    measures = measure_wiring(nx.to_numpy_array(graph))
    lengths = [steps for _, row in nx.shortest_path_length(graph) for steps in row.values() if steps]
    modules = [np.flatnonzero(np.nan_to_num(measures.cells["module"]) == label) for label in range(41)]
    expected = {
        "density": nx.density(graph),
        "clustering": nx.average_clustering(graph),
        "reciprocity": nx.reciprocity(graph),
        "efficiency": np.sum(1 / np.array(lengths)) / (40 * 39),
        "modularity": nx.community.modularity(graph, [set(module) for module in modules]),
    }
    assert {name: measures.whole[name] for name in expected} == pytest.approx(expected)
    assert measures.cells["in_degree"].tolist() == [degree for _, degree in graph.in_degree]


def test_planted_modules_and_lengths_are_found():
    group = np.repeat(np.arange(3), [20, 15, 10])
    measures = measure_wiring(np.where(group[:, None] == group, 0.6, 0.01), np.column_stack([group, group]))
    assert measures.cells["module"].tolist() == (group + 1).tolist()
    assert (measures.whole["link_length"], measures.whole["hubs"]) == (0, 0)


def test_intervals_cover_networks_drawn_from_the_probabilities():
    rng = np.random.default_rng(0)
    probability = rng.choice([0, 0.2, 0.9], (50, 50), p=[0.75, 0.1, 0.15])
    measures = measure_wiring(probability, intervals=True)
    drawn = [measure_wiring(1.0 * (rng.random((50, 50)) < probability)).whole for _ in range(40)]
    for name in ("links", "clustering", "reciprocity", "efficiency"):
        low, high = measures.intervals[name]
        assert low < measures.whole[name] < high < 2.5 * low
        assert np.mean([low <= row[name] <= high for row in drawn]) >= 0.8


def test_measures_that_the_evidence_cannot_carry_are_withheld():
    one_way = np.triu(np.random.default_rng(0).random((40, 40)) < 0.2, 1)
    assert measure_wiring(0.95 * one_way).whole["reciprocity"] == 0
    undirected = measure_wiring(0.5 * (one_way | one_way.T), intervals=True)
    assert undirected.whole["reciprocity"] is None and "reciprocity" not in undirected.intervals
    assert undirected.whole["clustering"] > 0
    faint = measure_wiring(np.where(one_way, 0.3, 0.1))
    assert faint.whole["clustering"] is faint.whole["efficiency"] is None and "clustering" not in faint.cells


def test_planted_hubs_are_found(hub_culture):
    assert np.flatnonzero(hub_culture[0].wiring_measures.cells["hub"]).tolist() == [5, 40]


def test_expected_precision_and_recall_are_near_the_true_ones(hub_culture):
    result, wiring = hub_culture
    source, target = result.links().select("source", "target").cast(int).to_numpy().T - 1
    trust = result.trust()
    assert trust["expected_precision"] == pytest.approx(wiring[source, target].mean(), abs=0.1)
    assert trust["expected_recall"] == pytest.approx(wiring[source, target].sum() / wiring.sum(), abs=0.15)
    assert trust["halves_overlap"] > 4 * trust["halves_overlap_by_chance"]
    assert trust["recall_now"] <= min(trust["recall_if_twice_as_long"], trust["recall_if_twice_as_fast"])


def test_measures_survive_saving_and_reach_the_report(hub_culture, tmp_path):
    result = hub_culture[0]
    result.save(tmp_path / "out")
    again = calwire.load_result(tmp_path / "out")
    assert again.cell_table().equals(result.cell_table())
    assert (again.trust(), again.wiring_measures.intervals) == (
        result.trust(),
        result.wiring_measures.intervals,
    )
    calwire.write_report(again, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(
        text in page for text in ("Hubs: 6, 41.", "95% interval", "both halves share", "Activity measures")
    )


def test_unconnected_cells_get_activity_measures_but_no_wiring_measures():
    recording, _ = calwire.simulate(seconds=400, wiring=np.zeros((40, 40)))
    result = calwire.infer(recording, reliability=True)
    assert result.activity_measures.whole["event_rate"] == pytest.approx(0.2, abs=0.07)
    assert result.wiring_measures is None
    assert result.trust()["expected_recall"] is result.trust()["recall_if_twice_as_long"] is None


def test_the_command_line_writes_both_groups_and_keeps_an_excluded_cells_row(planted, tmp_path):
    np.save(tmp_path / "traces.npy", np.column_stack([planted[0].traces, np.zeros(planted[0].frames)]))
    arguments = ["infer", str(tmp_path / "traces.npy"), "--rate", "50", "-o", str(tmp_path / "out")]
    assert CliRunner().invoke(app, [*arguments, "--top", "4"]).exit_code == 0
    cells, run = pl.read_csv(tmp_path / "out/cells.csv"), json.loads((tmp_path / "out/run.json").read_text())
    assert cells["out_degree"][:4].round().to_list() == [1, 0, 1, 0]
    assert cells.row(16, named=True)["event_rate"] is None
    assert run["measures"].keys() == {"activity", "wiring"}
    assert run["trust"]["expected_recall"] == pytest.approx(0.5, abs=0.2)
