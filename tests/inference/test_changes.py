import json

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

import calwire
from calwire.analysis.turnover import Session, direction_chances
from calwire.cli import app
from calwire.io.matches import match_cells
from tests.inference.planted import CELLS, recorded

KEPT = {(0, 1): 0.3, (2, 3): 0.3, (7, 6): 0.3}


@pytest.fixture(scope="module")
def before():
    return recorded(KEPT | {(4, 5): 0.35}, seed=1)


def test_more_firing_and_a_silenced_source_are_no_change_of_wiring(before):
    rates = np.full(CELLS, 1.8)
    rates[4], rates[2] = 0, 0.05
    found = calwire.changes(before, recorded(KEPT | {(4, 5): 0.35}, seed=2, rates=rates))
    assert found.p_value > 0.1
    assert found.links.height == found.undirected.height == 0
    assert found.clear_pairs[0] >= 2
    assert found.cells["change"].gather([0, 2, 4, 9]).to_list() == ["rose", "fell", "fell", "rose"]


def test_the_command_lists_a_gained_and_a_lost_link_of_matched_cells(before, tmp_path):
    order = np.arange(CELLS)[::-1]
    after = recorded(KEPT | {(9, 8): 0.35}, seed=3).select(order)
    names = [f"<b>{name}" for name in before.names]
    pl.DataFrame(before.traces, names, orient="row").write_parquet(tmp_path / "day1.parquet")
    np.save(tmp_path / "day2.npy", after.traces)
    index_map = np.column_stack([np.arange(CELLS), order]) + 1.0
    savemat(tmp_path / "registered.mat", {"cell_registered_struct": {"cell_to_index_map": index_map}})
    day1, day2, matches, out = (
        tmp_path / name for name in ("day1.parquet", "day2.npy", "registered.mat", "out")
    )
    command = [str(word) for word in ("changes", day1, day2, "--rate", 30, "--matches", matches, "-o", out)]
    outcome = CliRunner().invoke(app, command, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    assert outcome.output.startswith("The wiring changed")
    listed = pl.read_csv(out / "links.csv").select("source", "target", "change").rows()
    assert set(listed) == {("<b>5", "<b>6", "lost"), ("<b>10", "<b>9", "gained")}
    assert json.loads((out / "run.json").read_text())["p_value"] < 0.01
    page = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;10" in page
    assert "<b>10" not in page
    assert "Skipped" in CliRunner().invoke(app, command).output


def test_a_recording_that_cannot_resolve_wiring_gives_no_p_value(before):
    found = calwire.changes(before.cut(0, 1500), before.cut(1500, 3000).binned(2))
    assert np.isnan(found.p_value)
    assert "lasts only 50 s" in found.unresolved
    assert found.links.is_empty()
    assert "averaged 2 at a time" in found.notes[1]


@pytest.mark.parametrize(("scan", "kinetics", "sure"), [(0, 0, True), (0.033, 0, True), (0, 0.03, False)])
def test_a_direction_is_sure_only_where_lags_are_not_the_cameras(scan, kinetics, sure):
    rng = np.random.default_rng(0)
    links, place = np.roll(np.eye(80), 1, axis=1), rng.random(80)
    offset = scan * place + kinetics * rng.normal(size=80)
    lag = 0.005 * (links - links.T) + offset[:, None] - offset
    ones = np.ones_like(lag)
    session = Session(0.2 * (links + links.T), 0.01 * ones, lag, 0.001 * ones, ones[0], ones[0])
    chance = direction_chances(session, place[:, None])[links > 0]
    assert chance.min() > 0.9 if sure else np.mean(chance < 0.1) < 0.05


def blank(cells, **more):
    return calwire.Recording(np.zeros((20, cells)), 10, **more)


@pytest.mark.parametrize(
    ("text", "sessions"),
    [
        ("After,Before\nz,a\n,c\nx,b\n", None),
        ("1,3\n2,1\n3,0\n0,2\n", None),
        ("3,9,1\n1,0,2\n0,1,3\n2,2,0\n", (3, 1)),
    ],
)
def test_cells_are_matched_by_a_table(text, sessions, tmp_path):
    (tmp_path / "matches.csv").write_text(text)
    found = match_cells(blank(3, names="abc"), blank(3, names="xyz"), tmp_path / "matches.csv", sessions)
    assert (found[0].tolist(), found[1].tolist()) == ([0, 1], [2, 0])


@pytest.mark.parametrize(
    ("after", "matches", "message"),
    [
        (blank(9), None, "only numbered"),
        (blank(8, names="abcdefgh"), None, "Fewer than two"),
        (blank(8, positions=np.random.default_rng(1).random((8, 2))), None, "different places"),
        (blank(8), [[1, 2], [2, 2]], "more than once"),
        (blank(8), [[1, 2], [2, 9]], "counts up to cell 9"),
        (blank(8), [[1, 2, 3], [2, 1, 1]], "3 sessions"),
        (blank(8), {"before": ["1", "2"], "after": ["1", "x"]}, "lacks"),
        (blank(8), {"monday": [1, 2], "friday": [1, 2]}, "columns before and after"),
    ],
)
def test_doubtful_matches_are_refused(after, matches, message):
    with pytest.raises(calwire.InputError, match=message):
        calwire.changes(blank(8, positions=np.random.default_rng(0).random((8, 2))), after, matches=matches)
