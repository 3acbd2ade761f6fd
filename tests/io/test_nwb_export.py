"""The NWB export, as pynwb reads it and nwbinspector judges it."""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

import calwire
from calwire import InputError
from calwire.cli import app
from calwire.io.nwb_export import is_exported_nwb, write_nwb

pynwb = pytest.importorskip("pynwb")
NAMES = ["b", "\N{GREEK SMALL LETTER ALPHA}/1", "a"]
SPIKES = np.random.default_rng(0).random((200, 3)).astype(np.float32)
EVENTS = pl.DataFrame({"cell": ["a", "b"], "onset": [1.5, 2.5], "width": [0.5, None]})


@pytest.fixture(scope="module")
def result():
    inferred = calwire.infer(calwire.Recording(SPIKES, 10, names=NAMES), "xcorr")
    chances = np.zeros((2, 3, 3), np.float32)
    chances[0, 2, 0] = chances[1, 0, 1] = 0.99
    labels = pl.DataFrame({"cell": NAMES, "name": ["x", None, "z"], "dF/F": [1, 2, None]})
    return replace(
        inferred,
        scores=chances[0],
        probability=chances[0],
        inhibition=chances[1],
        unresolved=None,
        labels=labels,
    )


def test_links_events_and_spikes_are_read_back(result, tmp_path):
    times = np.r_[0:100, 150:250] / 10
    write_nwb(result, tmp_path / "a.nwb", spikes=SPIKES, events=EVENTS, times=times)
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb") as io:
        module = io.read().processing["calwire"]
        links, events = (module[name].to_dataframe(index=True) for name in ("links", "events"))
        assert list(module["cells"]["cell"][:]) == NAMES
        assert list(module["cells"]["name_"][:]) == ["x", "", "z"]
        assert links[["source", "target", "kind"]].values.tolist() == [
            [2, 0, "excitatory"],
            [0, 1, "inhibitory"],
        ]
        assert events[["cell", "onset"]].values.tolist() == [[2, 1.5], [0, 2.5]]
        assert np.array_equal(module["spikes"].data, SPIKES)
        assert np.array_equal(module["spikes"].timestamps, times)
    assert is_exported_nwb(tmp_path / "a.nwb")
    with pytest.raises(InputError, match="not fluorescence"):
        calwire.load(tmp_path / "a.nwb")


@pytest.mark.parametrize("empty", [False, True])
def test_file_is_valid_with_nothing_critical(result, tmp_path, empty):
    inspector = pytest.importorskip("nwbinspector")
    if empty:
        result = replace(result, probability=0 * result.probability, inhibition=None)
    write_nwb(result, tmp_path / "a.nwb", spikes=SPIKES, events=EVENTS.clear() if empty else EVENTS)
    messages = inspector.inspect_nwbfile(tmp_path / "a.nwb")
    assert not [each for each in messages if each.importance.value >= inspector.Importance.CRITICAL.value]


def test_unresolved_result_has_no_links(result, tmp_path):
    write_nwb(replace(result, unresolved="It is too short."), tmp_path / "a.nwb")
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "a") as io:
        file = io.read()
        assert list(file.processing["calwire"].data_interfaces) == ["cells"]
        assert "It is too short." in file.processing["calwire"].description
        file.add_trial(start_time=0.0, stop_time=1.0)
        io.write(file)
    assert not is_exported_nwb(tmp_path / "a.nwb")


def test_command_adds_spikes_and_events_while_the_recording_is_unchanged(tmp_path):
    traces = np.random.default_rng(0).normal(0, 0.02, (1500, 4))
    onsets = np.arange(100, 1400, 150)[:, None] + 30 * np.arange(4)
    traces += lfilter([1], [1, -0.9], (np.arange(1500)[:, None, None] == onsets).any(axis=1), axis=0)
    source, folder, exported = tmp_path / "well.npy", tmp_path / "result", tmp_path / "well.nwb"
    np.save(source, traces)
    infer = ["infer", source, "--rate", 10, "--exclude", "0:2", "--method", "xcorr", "--top", 3, "-o", folder]
    export = ["export", folder, "--format", "nwb", "-o", exported, "--overwrite"]
    for arguments in (infer, export):
        assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    with pynwb.NWBHDF5IO(exported) as io:
        module = io.read().processing["calwire"]
        assert (len(module["links"]), module["spikes"].data.shape) == (3, traces.shape)
        assert np.allclose(module["events"]["onset"][:], onsets.T.ravel() / 10, atol=0.15)
    np.save(source, traces[::-1])
    assert "has changed since" in " ".join(CliRunner().invoke(app, list(map(str, export))).output.split())
    with pynwb.NWBHDF5IO(exported) as io:
        assert set(io.read().processing["calwire"].data_interfaces) == {"cells", "links", "events"}


def test_without_its_extra(result, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynwb", None)
    with pytest.raises(InputError, match=r"\.\[nwb\]"):
        write_nwb(result, tmp_path / "a.nwb")
