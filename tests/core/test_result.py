"""From a recording to a result, its links, its folder and its report."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import polars as pl
import pytest

import calwire
from calwire import InputError, Recording
from calwire.core.links import LinkChoice, choose_links
from calwire.inference.request import Request
from calwire.io.result_folder import manifest_of
from calwire.io.source import distinct_names
from calwire.report.words import verdict
from calwire.workflows.folders import infer_to_folder


@pytest.fixture(scope="module")
def ranking(planted):
    return calwire.infer(planted[0], "gte")


@pytest.fixture(scope="module")
def calibrated(ranking):
    probability = np.zeros((16, 16))
    probability[[3, 0, 5, 7], [1, 2, 4, 6]] = 0.99, 0.95, 0.8, 0.5
    return replace(ranking, probability=probability)


def test_strongest_links_are_the_planted_ones(ranking):
    links = ranking.links(top=8)
    assert set(links.select("source", "target").rows()) == {(str(n), str(n + 1)) for n in range(1, 16, 2)}
    assert links["score"].is_sorted(descending=True)
    assert len(ranking.links()) == 5 * 16
    assert len(ranking.links(density=0.1)) == 24
    assert len(ranking.links(top=10**6)) == 16 * 15


@pytest.mark.parametrize(("fdr", "count"), [(0.001, 0), (0.01, 1), (0.05, 2), (0.1, 3), (0.2, 4), (None, 3)])
def test_links_hold_the_expected_share_of_false_ones(calibrated, fdr, count):
    links = calibrated.links(fdr=fdr)
    assert links["source"].to_list() == ["4", "1", "6", "8"][:count]
    assert links.columns == ["source", "target", "score", "probability"]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"fdr": 0.1}, "top="),
        ({"top": -1}, "0 or more"),
        ({"density": 5}, "0 to 1"),
        ({"top": 1, "fdr": 0.1}, "one"),
    ],
)
def test_impossible_choice_of_links_is_refused(ranking, choice, cause):
    with pytest.raises(InputError, match=cause):
        ranking.links(**choice)


@pytest.mark.parametrize("seed", range(8))
def test_chosen_links_match_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    cells = [6, 400][seed % 2]
    scores = rng.normal(size=(cells, cells)).round(1)
    probability = (rng.random((cells, cells)) ** rng.choice([1, 30])).round(2)
    scores[2] = scores[:, 2] = np.nan
    pairs = np.argwhere(~np.isnan(scores) & ~np.eye(cells, dtype=bool))
    pairs = pairs[np.lexsort([-scores[*pairs.T], -probability[*pairs.T]])]
    false_share = np.cumsum(1 - probability[*pairs.T]) / np.arange(1, len(pairs) + 1)
    counts = {LinkChoice(fdr=fdr): np.sum(false_share <= fdr + 1e-14) for fdr in (0, 0.033, 0.41, 1)}
    counts |= {LinkChoice(top=17): 17, LinkChoice(density=0.5): len(pairs) // 2}
    for choice, count in counts.items():
        links = choose_links(scores, probability, choice)
        assert np.array_equal(np.column_stack([links.sources, links.targets]), pairs[:count])
        assert links.expected_false == pytest.approx(np.sum(1 - probability[*pairs[:count].T]))


def test_unresolved_result_calls_no_links_and_leads_with_the_reason(ranking):
    result = replace(ranking, unresolved="The frames are too slow.")
    assert len(result.links()) == len(result.links(fdr=0.5)) == 0
    with pytest.warns(UserWarning, match="no evidence of wiring"):
        assert len(result.links(top=3)) == 3
    assert not result.to_networkx(top=3).edges and not result.cell_table(top=3)["outputs"].sum()
    assert verdict(result, LinkChoice()).startswith("The wiring cannot be resolved. The frames are too slow.")


def test_dead_cell_keeps_its_place(planted, ranking, tmp_path):
    traces = np.insert(planted[0].traces, 2, 0, axis=1)
    result = calwire.infer(Recording(traces, 50), "gte")
    assert list(result.excluded) == [2]
    assert np.isnan(result.scores[2]).all() and np.isnan(result.scores[:, 2]).all()
    assert np.allclose(np.delete(np.delete(result.scores, 2, 0), 2, 1), ranking.scores)
    graph = result.to_networkx(top=1000)
    assert len(graph) == 17 and graph.degree("3") == 0
    result.save(tmp_path)
    assert calwire.load_result(tmp_path).excluded == result.excluded


def test_spikes_of_one_cell(planted):
    spikes = calwire.spikes(Recording(planted[0].traces[:, 0], 50))
    assert spikes.shape == (20_000, 1)
    assert spikes[500::1000].mean() > 0.5 > spikes.mean()


def test_folder_reads_back(calibrated, tmp_path):
    calibrated.save(tmp_path / "out")
    loaded = calwire.load_result(tmp_path / "out")
    assert loaded.links().equals(calibrated.links())
    assert manifest_of(loaded) == manifest_of(calibrated)
    assert np.array_equal(loaded.activity.heat, calibrated.activity.heat)
    assert isinstance(json.loads((tmp_path / "out/run.json").read_text())["settings"]["threshold"], float)


def test_damaged_folder_is_named(ranking, tmp_path):
    ranking.save(tmp_path)
    (tmp_path / "scores.npy").write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        calwire.load_result(tmp_path)


def test_failure_while_writing_leaves_the_earlier_result(planted, ranking, tmp_path, monkeypatch):
    ranking.save(tmp_path / "out")
    monkeypatch.setattr(np, "savez_compressed", lambda *_, **__: 1 / 0)
    for folder in ("out", "new"):
        with pytest.raises(ZeroDivisionError):
            calwire.infer(planted[0], "random").save(tmp_path / folder, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert calwire.load_result(tmp_path / "out").method == "gte"


def test_working_directory_can_be_the_folder(planted, ranking, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ranking.save(".")
    calwire.infer(planted[0], "random").save(".", overwrite=True)
    assert calwire.load_result(".").method == "random"
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "activity.npz",
        "firing.npz",
        "measures.npz",
        "run.json",
        "scores.npy",
    ]


def test_report_replaces_only_a_report(ranking, calibrated, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("my page")
    with pytest.raises(InputError, match="exists"):
        calwire.write_report(ranking, path)
    calwire.write_report(ranking, path, overwrite=True)
    calwire.write_report(calibrated, path)
    assert "3 links at a false discovery rate of 10%" in path.read_text()


def test_names_stay_text(planted, tmp_path):
    names = ["<script>alert(1)</script>", "=SUM(A1)", 'a,"b"', "$x^$", "bell\a", *"fghijklmnop"]
    recording = Recording(planted[0].traces, 50, names=names)
    infer_to_folder(recording, tmp_path, name="<b>", request=Request("gte"), choice=LinkChoice(top=8))
    page = (tmp_path / "report.html").read_text()
    assert "<script>alert" not in page and "<b>" not in page
    assert pl.read_csv(tmp_path / "cells.csv")["cell"].to_list() == [names[0], "'=SUM(A1)", *names[2:]]
    assert "'=SUM(A1)" in pl.read_csv(tmp_path / "links.csv")["target"]
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert len(graph) == 16
    assert graph.has_edge(*names[:2]) and not graph.has_edge(names[1], names[0])


def test_graphml_keeps_to_the_rules_of_gephi(planted, tmp_path):
    recording = Recording(np.insert(planted[0].traces, 2, 0, axis=1), 50, np.arange(51).reshape(17, 3))
    infer_to_folder(recording, tmp_path, name="well", request=Request("xcorr"), choice=LinkChoice(density=1))
    root = ElementTree.parse(tmp_path / "network.graphml").getroot()
    assert root.find("{*}graph").get("edgedefault") == "directed"
    keys = {key.get("id"): key.get("attr.type") for key in root.findall("{*}key")}
    assert keys.items() >= {"label": "string", "x": "double", "z": "double", "weight": "double"}.items()
    assert {data.get("key") for data in root.findall(".//{*}data")} == keys.keys()
    assert not keys.keys() & {"r", "g", "b", "color", "size"}
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert graph.is_directed() and list(graph) == recording.names and graph.nodes["3"]["excluded"]
    assert min(weight for *_, weight in graph.edges(data="weight")) > 0


def test_notebook_cards_show_text_as_text(planted, ranking, calibrated):
    recording = Recording(planted[0].traces[:, :2], 50, names=["<b>", "&"], notes=["<i>"])
    card = "".join(ElementTree.fromstring(recording._repr_html_()).itertext())
    assert "2: <b>, &" in card and "<i>" in card and "20,000 at 50 Hz" in card
    assert "ranking" in ranking._repr_html_()
    assert "3 links at a false discovery rate of 10%; fewer than 1" in calibrated._repr_html_()
    assert "&lt;slow&gt;" in replace(ranking, unresolved="<slow>")._repr_html_()


def test_inputs_are_told_apart_by_their_folders(tmp_path):
    paths = [tmp_path / each for each in ("a/plane/F.npy", "b/plane/F.npy", "fluorescence_valid.txt")]
    assert distinct_names(paths) == ["a_plane_F", "b_plane_F", "valid"]
    with pytest.raises(InputError, match="same name"):
        distinct_names([paths[0], paths[0]])
