"""Inhibition, shared drive, labels and withheld measures reach every output."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.io import loadmat

import calwire
from calwire import InputError, Recording
from calwire.methods import METHODS, Estimate, Method
from tests.cli.test_cli import refused, run

INHIBITORY = [("5", "1"), ("5", "4")]  # the third cell is dead, so the method's fourth is named 5


def signed(activity):
    cells = activity.recording.cells
    probability, inhibition = np.zeros((2, cells, cells), np.float32)
    probability[0, 1] = 0.99
    inhibition[3, [0, 2, 4]] = 0.99, 0.95, 0.4
    cell_signs = np.where(np.arange(cells) == 3, 0.9, 0.1)
    return Estimate(
        probability.copy(), probability, inhibition=inhibition, inhibitory_cells=cell_signs, shared_drive=0.45
    )


@pytest.fixture
def result(planted, tmp_path, monkeypatch):
    """The result of a stand-in method, which the command line has also written to `out`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(METHODS, "signed", Method("signed", "a stand-in", signed, ()))
    np.save("traces.npy", np.insert(planted[0].traces[:3000, :6], 2, 0, axis=1))
    labels = {"cell": range(1, 8), "type": [*"EEEE", "=PV", "E", None], "inputs": range(7), "=odd": 1.5}
    pl.DataFrame(labels).write_csv("labels.csv")
    Path("printed").write_text(run("infer traces.npy --rate 50 --labels labels.csv -m signed -o out --top 5"))
    return calwire.load_result("out")


def test_links_of_each_kind(result):
    assert result.links(kind="inhibitory").select("source", "target").rows() == INHIBITORY
    assert (
        len(result.links(0.02, kind="inhibitory")) == 1 and len(result.links(top=3, kind="inhibitory")) == 3
    )
    assert result.links().select("source", "target").rows() == [("1", "2")]
    assert np.isnan(result.inhibition[2]).all() and np.isnan(result.inhibitory_cells[2])
    assert result.inhibitory_cells[4] == 0.9 and result.shared_drive == 0.45
    assert not len(replace(result, unresolved="Too slow.").links(top=3, kind="inhibitory"))
    with pytest.raises(InputError, match="no estimate of inhibition"):
        replace(result, inhibition=None).links(kind="inhibitory")
    with pytest.raises(InputError, match="excitatory, inhibitory"):
        result.links(kind="negative")


def test_files_call_inhibition_at_an_error_rate_whatever_number_of_links_was_asked(result):
    listed = pl.read_csv("out/inhibitory_links.csv", infer_schema=False)
    assert listed.select("source", "target").rows() == INHIBITORY
    cell = pl.read_csv("out/cells.csv").row(4, named=True)
    assert (cell["inhibitory_outputs"], cell["inhibitory_probability"]) == (2, 0.9)
    assert (cell["type"], cell["label_inputs"], cell["'=odd"]) == ("'=PV", 4, 1.5)
    graph = nx.read_graphml("out/network.graphml")
    assert [(a, b) for a, b, kind in graph.edges(data="kind") if kind == "inhibitory"] == INHIBITORY
    assert graph.nodes["5"]["type"] == "=PV" and "type" not in graph.nodes["7"]
    assert list(result.to_networkx().edges) == [("1", "2")]


def test_words(result):
    for text in (Path("printed").read_text(), Path("out/report.html").read_text(), result._repr_html_()):
        assert "2 inhibitory links at a false discovery rate of 10%" in text
        assert "1 cell is probably inhibitory" in text and "activity (45%) is shared drive" in text
    assert "shared drive" not in replace(result, shared_drive=0.19)._repr_html_().lower()


def test_exports_and_evaluation(result):
    run("export out -f mat")
    exported = loadmat("traces_connectivity.mat", simplify_cells=True)
    assert exported["inhibition"][4, 0] == pytest.approx(0.99) and exported["inhibitory_cells"][4] == 0.9
    assert (exported["label_names"][0], exported["labels"][4, 0]) == ("type", "=PV")
    run("export out -f csv --kind inhibitory")
    assert pl.read_csv("traces_inhibition.csv")["1"][4] == pytest.approx(0.99)
    Path("net.csv").write_text("source,target,weight\n1,2,1\n5,1,-1\n5,4,-1\n7,6,1\n")
    assert json.loads(run("evaluate out net.csv --kind inhibitory --json"))["auroc"] == 1
    assert json.loads(run("evaluate out net.csv --json"))["auroc"] < 1
    run("infer traces.npy --rate 50 -m xcorr -o plain")
    assert "no estimate of inhibition" in refused("evaluate plain net.csv --kind inhibitory")


def test_figure_marks_inhibition_and_labels(result):
    figure = calwire.figures.network(result)
    key = [text.get_text() for text in figure.axes[0].get_legend().texts]
    assert key[:4] == ["excitatory", "inhibitory", "probably inhibitory", "excluded"]
    assert key[4:] == ["type: =PV", "type: E", "type: none"]
    assert len(figure.axes[0].collections[2].get_segments()) == len(INHIBITORY)
    figure.savefig("network.png", dpi=30)


def test_withheld_measure_is_put_in_words(result):
    whole = result.wiring_measures.whole | {"reciprocity": None, "links": None, "link_length": None}
    calwire.write_report(
        replace(result, wiring_measures=replace(result.wiring_measures, whole=whole)), "a.html"
    )
    page = Path("a.html").read_text()
    assert "links returned)</td><td>withheld: the evidence" in page and "link length" not in page


def test_pandas_and_xarray(result):
    assert result.to_pandas(kind="inhibitory")["target"].tolist() == ["1", "4"]
    cells = result.to_pandas("cells")
    assert cells.loc["5", "type"] == "=PV" and np.isnan(cells.loc["3", "inhibitory_probability"])
    dataset = result.to_xarray()
    assert dataset.inhibition.sel(source="5", target="4") == pytest.approx(0.95)
    assert dataset["type"].sel(cell="5") == "=PV" and dataset.shared_drive == 0.45


def test_python_and_the_folder_agree(result):
    again = calwire.infer(Recording(np.load("traces.npy"), 50, labels="labels.csv"), "signed")
    assert again.cell_table().equals(result.cell_table()) and again.request == result.request
