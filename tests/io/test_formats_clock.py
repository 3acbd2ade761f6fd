"""How times and frame numbers become a rate and joins, and what never becomes a cell."""

import numpy as np
import pytest

import calwire
from calwire import InputError
from calwire.core.clock import is_clock, read_clock
from calwire.io.formats import npy

FRAME = np.arange(3000)
TRACES = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)
TIMES = np.arange(300) / 20


def loaded(folder, matrix, **options):
    np.save(folder / "traces.npy", matrix)
    return calwire.load(folder / "traces.npy", **options)


@pytest.mark.parametrize("rate", [3.9, 7.5, 9.7, 10, 15, 29.97, 30, 62.5])
@pytest.mark.parametrize("decimals", [0, 1, 2, 3])
def test_rounded_stamps_give_the_rate_and_no_join(rate, decimals):
    clock = read_clock(np.round(1.7e9 + FRAME / rate, decimals))
    assert clock.joins == ()
    assert 1 / clock.step == pytest.approx(rate, rel=5e-4)


@pytest.mark.parametrize("seed", range(10))
def test_jitter_makes_no_join_and_hides_none(seed):
    rng = np.random.default_rng(seed)
    lost = np.sort(rng.choice(np.arange(50, 2950, 50), 4, replace=False))
    count = FRAME + np.searchsorted(lost, FRAME, "right")
    delay = rng.normal(0, 0.08, len(FRAME))
    delay[rng.choice(np.arange(25, 2950, 50), 20)] += 0.8
    clock = read_clock((count + delay) / 30)
    assert clock.joins == tuple(lost)
    assert 1 / clock.step == pytest.approx(30, rel=1e-4)
    assert clock.uneven


@pytest.mark.parametrize("rate", [7.5, 10, 30])
def test_pause_and_restart_are_joins_among_rounded_stamps(rate):
    stamps = np.concatenate([FRAME[:1000] / rate, FRAME[:1000] / rate + 500, FRAME[:1000] / rate]).round(1)
    clock = read_clock(stamps)
    assert clock.joins == (1000, 2000)
    assert 1 / clock.step == pytest.approx(rate, rel=5e-4)


def test_every_lost_frame_is_found_where_many_are():
    count = FRAME[np.random.default_rng(0).random(len(FRAME)) > 0.1]
    clock = read_clock(count / 20)
    assert clock.joins == tuple(np.flatnonzero(np.diff(count) > 1) + 1)
    assert clock.step == pytest.approx(0.05)
    assert not clock.uneven


def test_frames_stamped_in_pairs_are_not_cut_apart():
    clock = read_clock(FRAME // 2 * 0.1 + FRAME % 2 * 0.01)
    assert clock.joins == ()
    assert clock.step == pytest.approx(0.05, rel=1e-4)


@pytest.mark.parametrize("stamps", [np.zeros(50), -FRAME, np.full(50, np.nan), np.ones(1)])
def test_stamps_that_do_not_advance_are_no_clock(stamps):
    assert read_clock(stamps) is None
    assert not is_clock(stamps)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("place", [0, 2, 5])
def test_time_in_a_matrix_gives_the_rate_and_is_no_cell(tmp_path, place, turned):
    matrix = np.insert(TRACES.astype(float), place, TIMES + 9 * (TIMES >= 10), axis=1)
    recording = loaded(tmp_path, matrix.T if turned else matrix)
    assert np.array_equal(recording.traces, TRACES)
    assert (recording.rate, recording.joins) == (20, (200,))


@pytest.mark.parametrize("column", [np.arange(300), TIMES * 1000, TIMES * 666.6, TIMES / 60])
def test_column_in_an_unknown_unit_gives_no_rate(tmp_path, column):
    matrix = np.column_stack([column, TRACES])
    with pytest.raises(InputError, match=r"unknown unit.*--rate"):
        loaded(tmp_path, matrix)
    assert np.array_equal(loaded(tmp_path, matrix, rate=5).traces, TRACES)


def test_row_of_cell_numbers_is_no_frame(tmp_path):
    matrix = np.vstack([np.r_[np.nan, 1:6], np.column_stack([TIMES, TRACES])])
    recording = loaded(tmp_path, matrix)
    assert np.array_equal(recording.traces, TRACES)
    assert (recording.rate, recording.joins) == (20, ())


def test_drifting_silent_and_stepping_cells_stay(tmp_path):
    slow = [TIMES + 0.3 * TRACES[:, 0], 0 * TIMES, TIMES > 1, -np.exp(-(TIMES % 5))]
    assert loaded(tmp_path, np.column_stack(slow), rate=20).cells == 4


def test_signal_survives_a_large_offset(tmp_path):
    offsets = np.array([1e9, 1e9, -1e12, 100, 0])
    recording = loaded(tmp_path, TRACES + offsets, rate=20)
    assert np.ptp(recording.traces - TRACES, axis=0).max() < 1e-3
    assert recording.traces[:, 3].mean() == pytest.approx(100, abs=1)
    assert any("offset" in note and "3 traces" in note for note in recording.notes)


def test_large_array_is_mapped_and_its_file_never_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(npy, "MAPPED_BYTES", 1000)
    traces = owner = loaded(tmp_path, TRACES, rate=20).traces
    while not isinstance(owner, np.memmap | None):
        owner = owner.base
    assert owner is not None
    traces[:] = 0
    assert np.array_equal(np.load(tmp_path / "traces.npy"), TRACES)
