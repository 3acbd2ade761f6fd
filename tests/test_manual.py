"""The manual's examples run, and its links lead somewhere.

A page's fenced blocks run in order, in a folder of small inputs. Every `python` block runs, and every
`sh` block that holds only calwire commands. Blocks that name a cluster's scheduler are left out.
"""

import glob
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import calwire
from calwire.cli import app
from calwire.io.formats import challenge

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CLUSTER = re.compile(r"scheduler|tcp://|dask", re.IGNORECASE)


def text_of(page):
    return page.read_text("utf-8")


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def examples(page):
    return [
        (language, code)
        for language, code in FENCE.findall(text_of(page))
        if language == "python" or (language == "sh" and all(each[0] == "calwire" for each in commands(code)))
        if not CLUSTER.search(code)
    ]


def write_suite2p(plane, recording):
    plane.mkdir(parents=True)
    files = {
        "F": 500 + 1000 * recording.traces.T,
        "Fneu": np.full_like(recording.traces.T, 100),
        "iscell": np.ones((recording.cells, 2)),
        "stat": [{"med": list(512 * place[::-1])} for place in recording.positions],
        "ops": {"fs": recording.rate, "neucoeff": 0.7},
    }
    for name, value in files.items():
        np.save(plane / f"{name}.npy", value)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder of the files that examples read, and the names that Python examples take as given."""
    folder = tmp_path_factory.mktemp("manual")
    recording, wiring = calwire.simulate(cells=60, seconds=600, rate=20)
    result = calwire.infer(recording)
    write_suite2p(folder / "suite2p" / "plane0", recording)
    np.savetxt(folder / "traces.csv", recording.traces, "%.4f", ",")
    for well in ("", "well-1", "well-2"):
        (folder / well).mkdir(exist_ok=True)
        np.save(folder / well / "traces.npy", recording.traces)
    (folder / "study.csv").write_text("path,condition,unit\nwell-1/traces.npy,WT,1\nwell-2/traces.npy,KO,2\n")
    for name in "abc":
        challenge.write(recording, wiring, folder, name, overwrite=False)
    for name in ("valid", "test"):
        result.save(folder / "results" / name)
    return folder, {"calwire": calwire, "recording": recording, "wiring": wiring, "result": result}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, inputs, tmp_path, monkeypatch):
    folder, given = inputs

    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "work"))
    names = dict(given)
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for _, *words in commands(code):
            arguments = [match for word in words for match in sorted(glob.glob(word)) or [word]]
            outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert outcome.exit_code == 0, f"calwire {' '.join(words)}\n{outcome.output}"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", text_of(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, _, anchor in parts]


def test_links_lead_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in local_links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in local_links(PAGES[0])}


def test_the_api_page_has_every_public_name():
    page = text_of(ROOT / "docs" / "api.md")
    names = [*calwire.__all__, *calwire.figures.__all__]
    assert [name for name in names if not re.search(rf"`(\w+\.)?{name}\b", page)] == []
