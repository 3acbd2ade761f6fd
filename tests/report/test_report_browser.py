"""The pages in headless Chromium, opened from local files."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks import chromium
from calwire.analysis.evaluation import evaluate
from calwire.core.findings import Finding
from calwire.core.links import LinkChoice
from calwire.report.layout import lay_out
from calwire.report.page import render_exploration, render_report
from tests.report.test_report import invented

pytestmark = pytest.mark.skipif(chromium.PROGRAM is None, reason="Chromium is not installed")

HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<!--<script>", "{{7}}&amp;"]
WATCH = """<script>
const faults = [];
alert = () => faults.push("a name ran as code");
addEventListener("error", (event) => faults.push(event.message ?? "a resource failed"), true);
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
</script>"""
DRIVE = """<script>addEventListener("load", () => {
  const seen = {faults}, find = (id) => document.getElementById(id);
  const enter = (id, value) => { find(id).value = value; find(id).dispatchEvent(new Event("input")); };
  const click = (id, x, y) => {
    const box = find(id).getBoundingClientRect();
    const place = {clientX: box.left + x * box.width, clientY: box.top + y * box.height};
    for (const kind of ["pointermove", "click"]) find(id).dispatchEvent(new MouseEvent(kind, place));
  };
  try { STEPS } catch (error) { faults.push(String(error)); }
  seen.blank = [...document.querySelectorAll("canvas")].filter((canvas) =>
    !canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)
  ).map((canvas) => canvas.id);
  seen.title = find("trace-title").textContent;
  seen.images = document.images.length;
  document.body.insertAdjacentHTML("beforeend", "<pre id=seen></pre>");
  find("seen").textContent = JSON.stringify(seen);
});</script>"""


@pytest.fixture
def visit(tmp_path):
    """Opens a page, runs some steps in it, and returns what they put in `seen`."""

    def run(page, steps):
        path = tmp_path / "page.html"
        path.write_text(
            page.replace("<style>", WATCH + "<style>", 1) + DRIVE.replace("STEPS", steps), "utf-8"
        )
        shown = chromium.visit(path, "--dump-dom")
        seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', shown)[1]))
        assert (seen["faults"], seen["blank"], seen["images"]) == ([], [], 0)
        return seen

    return run


def hostile_result():
    result = invented(name=HOSTILE[0], notes=HOSTILE, audit=[Finding(HOSTILE[1], "flagged", HOSTILE[0])])
    return replace(result, names=HOSTILE + result.names[4:], excluded={3: HOSTILE[1]})


def test_slider_and_click_show_the_links_of_the_result(visit):
    result = hostile_result()
    result.positions[[0, 58, 59], :2] = [[256, 256], [0, 0], [512, 512]]
    result.probability[[0, 1, 2], [1, 0, 0]] = 0.99
    assert np.allclose(lay_out(result).places[0], 0)
    accuracy = evaluate(result, (result.scores > 0.5).astype(int))
    seen = visit(
        render_report(result, LinkChoice(), accuracy),
        """
        const state = () => [find("level-label").textContent, Number(find("map").dataset.arrows)];
        seen.states = [state()];
        for (const stop of [0, 7, find("level").max, 22]) { enter("level", stop); seen.states.push(state()); }
        seen.text = find("level-text").textContent;
        click("map", 0.5, 0.5);
        seen.partners = [...find("partners").querySelectorAll("table")].map((table) =>
          [...table.querySelectorAll("button")].map((button) => button.textContent));
        find("zoom-in").click();
        click("matrix", 0.5, 0.5);
        """,
    )
    assert seen["states"] == [[f"{q:g}%", len(result.links(fdr=q / 100))] for q in (10, 0.1, 5, 50, 20)]
    links = result.links(fdr=0.2)
    assert f"about {(1 - links['probability']).sum():.0f} expected to be false" in seen["text"]
    assert seen["title"] == f"Trace of cell {HOSTILE[0]}"
    inputs, outputs = links.filter(target=HOSTILE[0])["source"], links.filter(source=HOSTILE[0])["target"]
    assert seen["partners"] == [inputs.to_list(), outputs.to_list()] and HOSTILE[1] in inputs


def test_inhibitory_links_follow_the_slider_and_are_listed_with_a_cells_labels(visit):
    inhibition = np.zeros((60, 60))
    inhibition[0, [1, 2, 3]] = 0.99, 0.98, 0.5
    labels = pl.DataFrame({"cell": invented().names, HOSTILE[1]: [HOSTILE[0], *"E" * 59]})
    result = invented(inhibition=inhibition, inhibitory_cells=inhibition.max(axis=1), labels=labels)
    steps = """
        seen.bars = [find("map").dataset.bars];
        enter("level", find("level").max);
        seen.bars.push(find("map").dataset.bars);
        selection.choose(0);
        seen.text = find("partners").textContent;
        """
    seen = visit(render_report(result, LinkChoice(), None), steps)
    assert seen["bars"] == ["2", "3"] and "Inhibits: 3" in seen["text"]
    assert f"{HOSTILE[1]}: {HOSTILE[0]}; chance of being inhibitory: 99%" in seen["text"]


def test_unresolved_result_draws_its_cells_and_no_arrows(visit):
    result = replace(hostile_result(), probability=None, unresolved=HOSTILE[1])
    page = render_report(result, LinkChoice(top=50), None)
    seen = visit(page, 'enter("find-cell", "<img"); seen.arrows = find("map").dataset.arrows;')
    assert (seen["arrows"], seen["title"]) == ("0", f"Trace of cell {HOSTILE[1]}")


def test_a_circle_of_an_odd_number_of_cells_is_wholly_in_view(visit):
    page = render_report(invented(cells=5, positions=None), LinkChoice(), None)
    steps = """
        seen.hit = [];
        for (let y = 0; y < 0.2; y += 0.005) { click("map", 0.5, y); seen.hit.push(selection.cell); }
        """
    assert 0 in visit(page, steps)["hit"]


def test_exploration_shows_the_cell_that_is_clicked_in_the_heat_map(visit):
    result = hostile_result()
    parts = {part: getattr(result, part) for part in ("name", "names", "rate", "activity", "notes", "audit")}
    page = render_exploration(**parts, excluded=result.excluded, cell=HOSTILE[3])
    seen = visit(page, 'seen.first = find("trace-title").textContent; click("heat", 0.5, 0.99);')
    assert seen["first"] == f"Trace of cell {HOSTILE[3]} (excluded: {HOSTILE[1]})"
    assert seen["title"] == "Trace of cell 60"
