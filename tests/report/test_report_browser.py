"""The pages in headless Chromium, opened from local files."""

import html
import io
import json
import re
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PIL import Image

from benchmarks import chromium
from calwire.analysis.evaluation import evaluate
from calwire.core.findings import Finding
from calwire.core.links import LinkChoice
from calwire.report.groupings import GROUP_COLOURS
from calwire.report.layout import lay_out
from calwire.report.page import render_exploration, render_report
from tests.report.test_report import grouped, invented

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
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const enter = (field, value) => {
    field = find(field) ?? field;
    field.value = value;
    for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind));
  };
  const saved = (button) => {
    let content;
    download = downloadText = (...parts) => (content = parts.at(-1));
    button.click();
    return content;
  };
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
        seen.text = find("verdict").textContent;
        click("map", 0.5, 0.5);
        seen.partners = all("#partners td button").map((button) => button.title);
        find("zoom-in").click();
        click("matrix", 0.5, 0.5);
        """,
    )
    assert seen["states"] == [[f"{q:g}%", len(result.links(fdr=q / 100))] for q in (10, 0.1, 5, 50, 20)]
    links = result.links(fdr=0.2)
    assert f"about {(1 - links['probability']).sum():.0f} expected to be false" in seen["text"]
    assert seen["title"] == f"Trace of cell {HOSTILE[0]}"
    inputs, outputs = links.filter(target=HOSTILE[0])["source"], links.filter(source=HOSTILE[0])["target"]
    assert seen["partners"] == [*inputs, *outputs] and HOSTILE[1] in inputs


def test_summary_trust_tables_and_saved_files_follow_one_choice(visit):
    names = [HOSTILE[0], '=1+1,"x"', *invented().names[2:]]
    labels = pl.DataFrame({"cell": names, HOSTILE[1]: [HOSTILE[0], *"E" * 59]})
    result = grouped(names=names, labels=labels)
    steps = """
        seen.bars = [find("map").dataset.bars];
        enter("level", find("level").max);
        seen.bars.push(find("map").dataset.bars);
        seen.said = {};
        for (const id of ["verdict", "trust", "methods"]) seen.said[id] = find(id).textContent;
        const csv = (id) => saved(all(`#${id} .csv`)[0]);
        seen.links = csv("link-table");
        all("#link-table th button")[1].click();
        enter(all("#link-table th input")[0], "5");
        enter(all("#link-table th input")[3], ">0.3");
        seen.filtered = csv("link-table");
        all("#cell-table th button")[3].click();
        seen.cells = csv("cell-table");
        dispatchEvent(new Event("beforeprint"));
        seen.printed = all("#cell-table tbody tr").length;

        seen.key = texts("#map-key .key");
        for (const menu of ["colour-by", "place-by", "order-by"]) {
          for (const by of ["degree", "module"]) enter(menu, by);
        }
        seen.pictures = all(".save button").map(saved);
        seen.map = all("#network .save button").slice(0, 2).map(saved);
        const sourceAt = (y) => (click("matrix", 0.5, y), find("tip").textContent.match(/Source (.*), t/)[1]);
        seen.sources = [0.15, 0.45, 0.75].map(sourceAt);
        enter("matrix-shows", "links");

        selection.choose(0);
        seen.text = find("partners").textContent;
        find("level-reset").click();
        seen.reset = find("verdict").textContent;
        """
    seen = visit(render_report(result, LinkChoice(), None), steps)
    assert seen["bars"] == ["2", "3"] and "Inhibits: 3" in seen["text"]
    assert f"{HOSTILE[1]}: {HOSTILE[0]}; chance of being inhibitory: 99%" in seen["text"]

    links, trust, said = result.links(0.5), result.trust(0.5), seen["said"]
    assert f"{len(links)} links at" in said["verdict"] and "3 inhibitory links" in said["verdict"]
    assert f"about {trust['expected_recall']:.0%} of the true" in said["verdict"]
    assert f"expected to be true{trust['expected_precision']:.0%}" in said["trust"]
    assert f"of 50%, which gave {len(links)} links" in said["methods"] and "10%" not in said["methods"]
    assert f"{len(result.links())} links at" in seen["reset"]

    def table(name):
        return pl.read_csv(io.StringIO(seen[name]), infer_schema_length=None)

    def as_saved(names):
        return ["'" * name.startswith("=") + name for name in names]

    excitatory = table("links").filter(kind="excitatory")
    assert table("links").height == len(links) + 3
    assert excitatory["source"].to_list() == as_saved(links["source"])
    assert np.allclose(excitatory["probability"], links["probability"], atol=1e-6)
    wanted = links.filter(pl.col("probability") > 0.3, source="5")["target"]
    targets = table("filtered")["target"].cast(str).to_list()
    assert sorted(targets) == sorted(as_saved(wanted)) and len(targets) > 2
    numbered = [int(name) for name in targets if name.isdigit()]
    assert numbered == sorted(numbered)
    ranked = result.cell_table(0.5).sort("outputs", descending=True, maintain_order=True)
    assert table("cells")["cell"].to_list() == as_saved(ranked["cell"]) and seen["printed"] == 60
    for column in ("inputs", "outputs", "inhibitory_inputs", "module"):
        assert table("cells")[column].to_list() == ranked[column].to_list()

    assert seen["key"][:2] == [f"{HOSTILE[1]}:", HOSTILE[0]]
    assert [(int(name) - 1) % 3 for name in seen["sources"]] == [0, 1, 2]
    assert len(seen["pictures"]) >= 8
    for svg in seen["pictures"][::2]:
        assert len(ElementTree.fromstring(svg).findall("{*}text")) > 3 and "NaN" not in re.sub(
            "base64[^>]*", "", svg
        )
    svg, png = ElementTree.fromstring(seen["map"][0]), b64decode(seen["map"][1].partition(",")[2])
    words = " ".join(text.text or "" for text in svg.findall("{*}text"))
    assert "module: 1 2 3 none" in words and "inhibitory link" in words and f"{len(links)} links at" in words
    assert len(svg.findall(f"{{*}}path[@fill='{GROUP_COLOURS[0]}']")) == 20 + 1  # its cells, and the key
    assert Image.open(io.BytesIO(png)).size == (3 * int(svg.get("width")), 3 * int(svg.get("height")))


def test_unresolved_result_has_no_arrows_and_the_search_takes_only_whole_names(visit):
    result = replace(hostile_result(), probability=None, unresolved=HOSTILE[1])
    steps = """
        seen.first = all("a, button, input, select")[0].id;
        enter("cell-name", "59");
        enter("cell-name", "<img");
        seen.unknown = [selection.cell, find("not-found").textContent];
        enter("cell-name", "<IMG src=x onerror=alert(1)> ");
        seen.arrows = find("map").dataset.arrows;
        seen.top = find("network").getBoundingClientRect().top;
        """
    seen = visit(render_report(result, LinkChoice(top=50), None), steps)
    assert (seen["arrows"], seen["title"]) == ("0", f"Trace of cell {HOSTILE[1]}")
    assert seen["unknown"][0] is None and seen["unknown"][1].startswith("No cell is named \u201c<img\u201d")
    assert seen["first"] == "cell-name" and 0 < seen["top"] < 120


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
