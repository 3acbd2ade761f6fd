"""The report's words and data, and the figures for Python."""

import json
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import polars as pl
import pytest

import calwire
from calwire.core.findings import Finding
from calwire.core.links import LinkChoice
from calwire.core.measures import Measures
from calwire.core.overview import overview
from calwire.methods import METHODS
from calwire.report import link_payload
from calwire.report.groupings import GROUP_COLOURS, default_grouping, groupings
from calwire.report.layout import lay_out, short_names, shrink_matrix
from calwire.report.page import render_report


def invented(cells=60, frames=4000, **changes):
    """A result of random traces and probabilities, with a burst and a gap."""
    rng = np.random.default_rng(0)
    traces = rng.random((frames, cells), np.float32)
    traces[100:110] = np.nan
    mean = traces.mean(axis=1)
    probability = rng.random((cells, cells), np.float32) ** 12
    fields = {
        "scores": probability,
        "probability": probability,
        "names": [str(cell + 1) for cell in range(cells)],
        "positions": rng.random((cells, 3)) * 512,
        "activity": overview(traces, mean, np.isfinite(mean), np.arange(frames) // 100 == 2),
    }
    return calwire.Result(method="learned", rate=10.0, request={}, **fields | changes)


def grouped(cells=60, frames=4000, **changes):
    """The same with three modules, inhibition and labels. The last cell is in no module."""
    result, index = invented(cells, frames), np.arange(cells)
    module = np.where(index < cells - 1, index % 3 + 1.0, np.nan)
    inhibition = np.zeros((cells, cells))
    inhibition[0, [1, 2, 3]] = 0.99, 0.98, 0.5
    fields = {
        "wiring_measures": Measures({"links": cells**2 / 13}, {"module": module, "hub": index == 7}),
        "inhibition": inhibition,
        "inhibitory_cells": inhibition.max(axis=1),
        "labels": pl.DataFrame({"cell": result.names, "depth": index * 2.5}),
    }
    return replace(result, **fields | changes)


def page_of(result, **choice):
    """The page's text outside its scripts, and its data."""
    page = render_report(result, LinkChoice(**choice), None)
    return page[page.index("<body>") : page.index("<script")], data_of(page)


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_every_stop_of_the_slider_agrees_with_the_links():
    result = invented()
    network = page_of(result, fdr=0.125)[1]["network"]
    assert network["stops"][network["start"]]["label"] == "12.5%"
    sources = np.frombuffer(b64decode(network["sources"]["bytes"]), "<u2")
    for stop in network["stops"]:
        links = result.links(fdr=float(stop["label"][:-1]) / 100)
        assert [result.names[cell] for cell in sources[: stop["count"]]] == links["source"].to_list()


def test_summary_gives_the_expected_recall_or_says_that_it_is_unknown():
    result = grouped()
    assert f"about {result.trust()['expected_recall']:.0%} of the true excitatory links" in page_of(result)[0]
    withheld = replace(result, wiring_measures=Measures({"links": None}, {"module": np.full(60, np.nan)}))
    text, data = page_of(withheld)
    assert "misses cannot be estimated" in text
    assert [each["name"] for each in data["network"]["groupings"]] == ["depth", "sign"]


def test_labels_become_groups_or_a_scale_and_cannot_hide_calwires_own_groupings():
    index = np.arange(60)
    labels = {
        "cell": invented().names,
        "same": ["a"] * 60,
        "own": [f"id{cell}" for cell in index],
        "area": [f"a{min(cell // 2, 11)}" for cell in index],
        "sign": [None, *[10, 2, 2] * 19, 10, 2],
        "depth": index * 2.5,
    }
    found = groupings(grouped(labels=pl.DataFrame(labels)))
    assert list(found) == ["area", "label_sign", "depth", "module", "sign"]
    assert found["area"].groups[0] == "a11" and found["area"].key[len(GROUP_COLOURS)][0] == "2 others"
    assert [text for text, _ in found["label_sign"].key] == ["2", "10", "none"]
    assert found["depth"].order[0] == found["module"].order[-1] == 59
    assert default_grouping(found) == "label_sign"


@pytest.mark.parametrize(
    "pattern", ["mouse_12_plane_3_roi_{}", "{}_of_the_second_session", "a_long_start_{}_and_a_long_end"]
)
@pytest.mark.parametrize("odd_ones", [[], ["x", "another_long_name_of_its_own"]])
def test_shortened_names_stay_different_and_keep_their_numbers(pattern, odd_ones):
    numbers = range(100, 130)
    short = short_names([*map(pattern.format, numbers), *odd_ones], 7)
    assert len(set(short)) == len(short)
    if not odd_ones:
        assert [name.strip("\u2026") for name in short] == list(map(str, numbers))


def test_ranking_is_called_a_ranking():
    text, data = page_of(invented(probability=None), top=77)
    assert "The top 77 pairs are listed. They are a ranking" in text and "no control of error rate" in text
    assert "false discovery" not in text.lower()
    assert data["network"]["stops"][data["network"]["start"]]["count"] == 77


def test_unresolved_result_has_no_arrows_even_if_a_number_is_asked_for():
    result = invented(probability=None, unresolved="The frames are too slow.")
    text, data = page_of(result, top=10)
    assert text.index("cannot be resolved") < text.index("too slow") < text.index("<canvas")
    assert data["network"]["sources"]["bytes"] == ""
    assert len(calwire.figures.network(result, top=10).axes[0].collections) == 1


def test_empty_network_gives_its_reason():
    text, _ = page_of(invented(probability=np.full((60, 60), 0.25)))
    assert "No pair is probable enough" in text and "a 75.0% chance of being false" in text


def test_summary_and_methods_follow_the_audit():
    audit = [Finding("motion", "flagged", "It shakes."), Finding("bleaching", "corrected", "It faded.")]
    result = invented(audit=audit, excluded={4: "constant"}, settings={"order": 3}, notes=["From a table."])
    text, _ = page_of(replace(result, method="granger"))
    summary, methods = text[: text.index('id="network"')], text[text.index("<blockquote") :]
    assert "It shakes." in summary and "1 of 60 cells" in summary and "It faded." not in summary
    for phrase in (METHODS["granger"].summary, "order 3", "made for bleaching", "uncorrected: motion"):
        assert phrase in methods
    assert "5: constant" in text and "From a table." in text


def test_absent_things_have_no_key():
    result = invented()
    assert "bursts, 2.5% of frames" in page_of(result)[0]
    plain = overview(np.ones((200, 60)), np.ones(200), np.ones(200, bool), np.zeros(200, bool))
    text, _ = page_of(replace(result, activity=plain))
    assert not re.search("bursts|missing or left out|excluded", text)


def test_page_of_a_thousand_cells_is_small_and_caps_its_links():
    every_pair = np.full((1000, 1000), 0.95, np.float32)
    result = grouped(1000, probability=every_pair, inhibition=every_pair)
    page = render_report(result, LinkChoice(), None)
    assert len(page.encode()) < 10e6
    network = data_of(page)["network"]
    assert network["stops"][network["start"]]["count"] == 999_000
    assert len(b64decode(network["sources"]["bytes"])) == 2 * link_payload.MOST_LINKS


def test_shrunk_matrix_keeps_a_lone_link():
    probability = np.eye(1001)
    probability[1000, 4] = 0.9
    shrunk = shrink_matrix(invented(1001, 300, probability=probability))
    assert np.argwhere(shrunk.values > 0).tolist() == [[1000 // shrunk.block, 4 // shrunk.block]]


def test_layout_ignores_the_unit_and_gathers_linked_cells_without_positions():
    result = invented()
    assert np.allclose(
        lay_out(result).places, lay_out(replace(result, positions=result.positions / 1e6 + 3)).places
    )
    together = np.equal.outer(np.arange(60) % 3, np.arange(60) % 3)
    layout = lay_out(replace(result, positions=None, probability=together * (0.95 + result.scores / 20)))
    distances = np.linalg.norm(layout.places[:, None] - layout.places, axis=2)
    assert "No positions" in layout.caption and len(np.unique(layout.places, axis=0)) == 60
    assert distances[together].mean() < 0.65 * distances[~together].mean()


def test_trace_figure_gives_back_the_values(tmp_path):
    traces = np.random.default_rng(0).normal(500, 20, (900, 60))
    traces[7, 3] = np.nan
    invented(activity=overview(traces, traces.mean(axis=1), np.ones(900, bool), np.zeros(900, bool))).save(
        tmp_path
    )
    result = calwire.load_result(tmp_path)
    (line,) = calwire.figures.trace(result, "4").axes[0].lines
    assert np.allclose(line.get_ydata(), traces[:, 3], atol=0.4, equal_nan=True)
    with pytest.raises(calwire.InputError, match="No cell is named 4"):
        calwire.figures.trace(result, 4)


def test_a_brief_event_shows_in_the_heat_map():
    traces = np.zeros((60_000, 5), np.float32)
    traces[30_010 + np.arange(5), np.arange(5)] = 1
    frames = np.zeros(60_000, bool)
    assert np.argwhere(overview(traces, frames, frames, frames).heat)[:, 1].tolist() == [600] * 5


def test_figures_draw_the_links_and_take_no_name_for_mathematics():
    result = invented(12, names=["$x^$", *"bcdefghijkl"])
    figures = calwire.figures
    network = figures.network(result, top=9)
    places = lay_out(result).places
    starts = [segment[0] for segment in network.axes[0].collections[0].get_segments()]
    assert np.allclose(starts, places[result.chosen(LinkChoice(top=9)).sources])
    matrix = figures.matrix(result)
    assert (matrix.axes[0].get_ylabel(), matrix.axes[0].get_xlabel()) == ("Source", "Target")
    assert matrix.axes[0].images[0].get_array()[2, 5] == result.probability[2, 5]
    roc = figures.roc(result, (result.scores > 0.2).astype(int))
    assert "1.000" in roc.axes[0].get_legend().texts[0].get_text()
    for figure in (network, matrix, roc, figures.activity(result), figures.trace(result, "$x^$")):
        figure.savefig(BytesIO(), format="png", dpi=30)


def test_page_does_without_matplotlib():
    code = "import sys, calwire.report.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
