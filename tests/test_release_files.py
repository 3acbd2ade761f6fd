"""What release 0.1.0 wrote still opens whole.

tests/data/release-0.1.0.zip holds its output for 12 simulated cells, the last of them dead, from
`infer -m bayes --intervals --reliability`, `infer -m sparse` and `train --no-same-bin`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import calwire
from calwire.io.result_folder import manifest_of
from calwire.methods import METHODS
from calwire.workflows.accuracy import MODEL_SIGNATURE


@pytest.fixture
def release(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "data" / "release-0.1.0.zip", tmp_path / "release")
    return tmp_path / "release"


@pytest.mark.parametrize("method", ["bayes", "sparse"])
def test_result_folder(release, method, tmp_path):
    folder = release / method
    result = calwire.load_result(folder)
    assert result.matrices.keys() == {path.stem for path in folder.glob("*.npy")}
    for name, matrix in result.matrices.items():
        np.testing.assert_array_equal(matrix, np.load(folder / f"{name}.npy"))
    for name, table in (("links.csv", result.links()), ("cells.csv", result.cell_table())):
        assert_frame_equal(table, pl.read_csv(folder / name, schema_overrides=table.schema))
    written, read = json.loads((folder / "run.json").read_text()), manifest_of(result)
    about_the_run = {"format_version", "calwire_version", "files", "links", "links_used", "truth"}
    for key in written.keys() - about_the_run:
        assert read[key] == (pytest.approx(written[key]) if key == "trust" else written[key]), key

    result.save(tmp_path / "again")
    assert manifest_of(calwire.load_result(tmp_path / "again")) == read
    calwire.write_report(result, tmp_path / "report.html")
    assert "5 links at a false discovery rate of 10%" in (tmp_path / "report.html").read_text("utf-8")


def test_model(release, planted):
    path = release / "model.json"
    assert json.loads(METHODS["linear"].combiner.load(path).to_json()) == json.loads(path.read_text())
    assert MODEL_SIGNATURE in path.read_bytes()  # so that `train --overwrite` may replace it
    result = calwire.infer(planted[0], "linear", model=path)
    assert result.settings["same_bin"] is False and calwire.evaluate(result, planted[1]).auroc > 0.99
