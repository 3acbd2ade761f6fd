"""Traces, positions and wiring from files."""

import numpy as np
import pytest

import calwire
from calwire import InputError
from calwire.io.formats import challenge
from calwire.io.tables import text as table_text

TRACES = np.random.default_rng(0).normal(0.1, 0.2, (40, 6)).round(3).astype(np.float32)
CLEAN = "".join(",".join(f"{value:.3f}" for value in frame) + "\n" for frame in TRACES)


def saved(folder, text, name="fluorescence_a.txt"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_challenge_file_brings_its_rate_and_positions(tmp_path):
    saved(tmp_path, "0.1,0.2\n" * 6, "networkPositions_a.txt")
    recording = calwire.load(saved(tmp_path, CLEAN))
    assert np.array_equal(recording.traces, TRACES)
    assert recording.rate == 50
    assert "50 Hz" in recording.notes[0]
    assert recording.positions.tolist() == [[0.1, 0.2]] * 6


def test_given_rate_overrides_the_file_and_says_so(tmp_path):
    recording = calwire.load(saved(tmp_path, CLEAN), rate=20)
    assert recording.rate == 20
    assert "in place of 50 Hz" in recording.notes[0]


@pytest.mark.parametrize("name", ["fluorescence_a.npy", "fluorescence_a.csv", "traces.txt"])
def test_rate_is_never_guessed(tmp_path, name):
    path = saved(tmp_path, CLEAN, name)
    if name.endswith(".npy"):
        np.save(path, TRACES)
    with pytest.raises(InputError, match="--rate"):
        calwire.load(path)
    assert np.array_equal(calwire.load(path, rate=10).traces, TRACES)


SPELLINGS = {
    "spaced": CLEAN.replace(",", " , "),
    "crlf and byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "padded rows": CLEAN.replace("\n", ",\n,,,,,,\n\n"),
    "no last newline": CLEAN.rstrip(),
    "comment": "# exported by hand\n" + CLEAN,
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("block_bytes", [100, 10_000])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table_read_alike(tmp_path, monkeypatch, spelling, block_bytes):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(table_text, "HEAD_LINES", 12)
    monkeypatch.setattr(table_text, "TAIL_BYTES", 60)
    assert np.array_equal(calwire.load(saved(tmp_path, SPELLINGS[spelling])).traces, TRACES)


@pytest.mark.parametrize("block_bytes", [1, 100, 150])
@pytest.mark.parametrize("row", ["1,x,3,4,5,6", "1,2,3,4,5", "1,2,3,4,5,6,7", "1,2,3,4,5,6 7"])
def test_fault_in_a_later_block_is_named_by_its_line(tmp_path, monkeypatch, row, block_bytes):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(table_text, "HEAD_LINES", 12)
    monkeypatch.setattr(table_text, "TAIL_BYTES", 60)
    with pytest.raises(InputError, match="Line 82"):
        calwire.load(saved(tmp_path, f"{CLEAN}\n{CLEAN}{row}\n{CLEAN}"))


def test_nan_marks_a_gap(tmp_path):
    recording = calwire.load(saved(tmp_path, "nan,1,NaN,3,4,5\n" + CLEAN))
    assert recording.valid.tolist() == [False] + [True] * 40


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "#DIV/0!,1,2,3,4,5\n", "Line 41, column 1 holds '#DIV/0!'"),
        ("0.1,x,0.3,0.4,0.5,0.6\n" + CLEAN, "Line 1, column 2 holds 'x'"),
        ("987;1,234\n1,020;995\n", "'1,234' can be read in two ways"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
    ids=["error cell", "first row", "thousands", "utf-16"],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"fluorescence_a.txt.*{cause}"):
        calwire.load(saved(tmp_path, text))


def test_longer_axis_is_time_unless_told(tmp_path):
    np.save(tmp_path / "F.npy", TRACES.T)
    recording = calwire.load(tmp_path / "F.npy", rate=10)
    assert np.array_equal(recording.traces, TRACES)
    assert "cells are in rows" in recording.notes[1]
    assert calwire.load(tmp_path / "F.npy", rate=10, cells_in_rows=False).cells == 40


def test_pickled_array_is_not_opened(tmp_path):
    np.save(tmp_path / "ops.npy", np.array([{"fs": 10}]), allow_pickle=True)
    with pytest.raises(InputError, match="Python objects"):
        calwire.load(tmp_path / "ops.npy", rate=10)


def test_cell_numbers_do_not_become_a_coordinate(tmp_path):
    positions = saved(tmp_path, "".join(f"{cell},0.5,0.7\n" for cell in range(6)), "places.csv")
    assert calwire.load(saved(tmp_path, CLEAN), positions=positions).positions.tolist() == [[0.5, 0.7]] * 6


def test_wiring_counts_from_one_and_keeps_blocked_links_apart(tmp_path):
    wiring = calwire.load_wiring(saved(tmp_path, "1,2,1\n3,1,-1\n2,3,0.4\n", "network_a.txt"), 4)
    assert wiring.tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [-1, 0, 0, 0], [0, 0, 0, 0]]
    assert not calwire.load_wiring(saved(tmp_path, "", "network_b.txt"), 4).any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0,1,1\n", "counted from 1"), ("1.5,2,1\n", "whole numbers"), ("1,2,\n2,3,1\n", "Line 1 has nothing")],
)
def test_bad_wiring_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        calwire.load_wiring(saved(tmp_path, text, "network_a.txt"), 4)


@pytest.mark.parametrize("rate", [50, 30, 29.97, 1000 / 33])
def test_written_culture_reads_back(tmp_path, rate):
    wiring = np.zeros((6, 6), np.int8)
    wiring[0, 1], wiring[2, 0] = 1, -1
    written = calwire.Recording(TRACES, rate, np.arange(12).reshape(6, 2) / 8)
    traces_path, _, wiring_path = challenge.write(written, wiring, tmp_path, "a")
    recording = calwire.load(traces_path)
    assert recording.rate == rate
    assert np.array_equal(recording.traces, TRACES)
    assert np.array_equal(recording.positions, written.positions)
    assert np.array_equal(calwire.load_wiring(wiring_path), wiring)
