"""Choosing among a file's series, and what CNMF-E, EXTRACT, CaImAn and Minian state about their cells."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.signal import lfilter
from scipy.sparse import csc_array

import calwire
from calwire import InputError
from tests.io.format_files import TIMES, TRACES, write_hdf5, write_mat73, write_zarr

IMAGES = np.zeros((30, 40, 6))
IMAGES[2, np.arange(6) + 3, np.arange(6)] = 1
FOOTPRINTS = IMAGES.reshape(-1, 6, order="F")
CENTRES = [[cell + 3, 2] for cell in range(6)]


def test_cnmfe_gives_its_raw_traces(saved):
    others = {"C": TRACES.T / 2, "S": 0 * TRACES.T, "A": FOOTPRINTS, "Cn": IMAGES[..., 0], "f": TRACES.T[:1]}
    path = saved(neuron={"C_raw": TRACES.T, "Fs": 8, "options": {"d1": 30, "d2": 40}, **others})
    recording = calwire.load(path)
    assert np.array_equal(recording.traces, TRACES)
    assert (recording.rate, recording.positions.tolist()) == (8, CENTRES)
    assert "raw traces" in " ".join(recording.notes)
    assert np.array_equal(calwire.load(path, series="C").traces, TRACES / 2)
    with pytest.warns(UserWarning, match="deconvolved"):
        calwire.load(path, series="S")


def test_sparse_footprints_in_both_matlab_formats(tmp_path):
    content, sparse = {"C": TRACES.T, "C_raw": TRACES.T, "Cn": IMAGES[..., 0]}, csc_array(FOOTPRINTS)
    savemat(tmp_path / "v5.mat", content | {"A": sparse})
    write_mat73(tmp_path / "v73.mat", content)
    with h5py.File(tmp_path / "v73.mat", "a") as file:
        file.update({"A/data": sparse.data, "A/ir": sparse.indices.astype("u8"), "A/jc": sparse.indptr})
        file["A"].attrs["MATLAB_sparse"] = len(FOOTPRINTS)
    for name in ("v5.mat", "v73.mat"):
        assert calwire.load(tmp_path / name, rate=8).positions.tolist() == CENTRES


def test_extract(saved):
    output = {"temporal_weights": TRACES, "spatial_weights": IMAGES, "info": {"F_per_pixel": IMAGES[..., 0]}}
    recording = calwire.load(saved(output=output), rate=8)
    assert np.array_equal(recording.traces, TRACES)
    assert recording.positions.tolist() == CENTRES


def test_variables_of_caiman_saved_by_hand(saved):
    path = saved(A=FOOTPRINTS, C=TRACES.T, YrA=TRACES.T, idx_components=np.array([0, 4]), fr=8)
    assert np.array_equal(calwire.load(path).traces, 2 * TRACES[:, [0, 4]])


@pytest.mark.parametrize(("raw", "other"), [("dff_raw", "dff"), ("rawTraces", "traces"), ("x", "x_denoised")])
def test_raw_form_is_taken_and_said(saved, raw, other):
    recording = calwire.load(saved(**{other: -TRACES, raw: TRACES, "spks": 0 * TRACES}), rate=8)
    assert np.array_equal(recording.traces, TRACES)
    assert f"{raw} was taken as the raw form of {other}." in recording.notes


@pytest.mark.parametrize(
    "content",
    [
        {"baseline": TRACES, "stim": TRACES[:70]},
        {"dff_gratings": TRACES, "dff_images": TRACES},
        {"dff_gratings": TRACES, "dff_movie": TRACES},
        {"data": np.stack([TRACES] * 5), "mean": TRACES},
        {"green": TRACES, "red": TRACES},
        {day: {"C": TRACES.T, "C_raw": TRACES.T} for day in ("day1", "day2")},
        {"day1_raw": TRACES, "day2": TRACES},
    ],
)
def test_several_recordings_are_a_question(saved, content):
    with pytest.raises(InputError, match="--series"):
        calwire.load(saved(**content), rate=8)


@pytest.mark.parametrize(
    "content",
    [
        {"deconvolved": TRACES},
        {"spike_times": TIMES, "channel": np.arange(80) % 6},
        {"spikes": {"unit1": TIMES, "unit2": TIMES[:50]}},
    ],
)
def test_spikes_are_no_traces(saved, content):
    with pytest.raises(InputError, match=r"spike times, not fluorescence.*give the fluorescence"):
        calwire.load(saved(**content), rate=8)


def test_marked_frames_cells_and_labels(saved):
    marks = {"bad_frames": np.arange(80) == 5, "rejected": np.arange(6) > 1, "cell_type": list("EIEEEE")}
    recording = calwire.load(saved(dff=TRACES, **marks), rate=8)
    assert np.flatnonzero(~recording.keep).tolist() == [5]
    assert recording.labels.rows() == [("1", "E"), ("2", "I")]


def test_list_of_cells_is_followed_if_it_shows_where_it_starts(saved):
    assert calwire.load(saved(dff=TRACES, good_cells=np.array([0, 3])), rate=8).names == ["1", "4"]
    assert calwire.load(saved(dff=TRACES, bad_cells=np.array([1, 6])), rate=8).names == list("2345")
    with pytest.raises(InputError, match="from 0 or from 1"):
        calwire.load(saved(dff=TRACES, good_cells=np.array([1, 3])), rate=8)


def test_images_beside_the_traces_are_passed_over(saved):
    path = saved(x=TRACES, Y=np.ones((9, 7, 80)), rois=IMAGES, meanImg=IMAGES[..., 0])
    assert np.array_equal(calwire.load(path, rate=8).traces, TRACES)


@pytest.mark.filterwarnings("ignore:Took the array as")
def test_trials_are_one_recording_with_joins(saved):
    trials = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(5, 80, 6)), axis=1)
    recording = calwire.load(saved(dff=trials, time_ms=1000 * TIMES))
    assert np.allclose(recording.traces, trials.reshape(-1, 6))
    assert (recording.rate, recording.joins) == (8, (80, 160, 240, 320))
    turned = calwire.load(saved(dff=trials.T, names=list("abcdef")), rate=8)
    assert np.array_equal(turned.traces, recording.traces)


@pytest.mark.parametrize(
    ("lists", "names"),
    [
        ({"idx_components": [0, 1, 2], "accepted_list": [1.0, 5.0], "rejected_list": [0]}, "15"),
        ({"idx_components": [0, 1, 2], "accepted_list": [], "rejected_list": [0]}, "12"),
        ({"idx_components": "NoneType", "accepted_list": [1, 5], "discarded_components/C": TRACES}, "012345"),
        ({"idx_components": "NoneType", "accepted_list": [1, 9]}, "012345"),
    ],
)
def test_curation_in_caiman_counts_unless_it_is_stale(tmp_path, lists, names):
    write_hdf5(tmp_path / "a.hdf5", {"estimates": {"C": TRACES.T, **lists}})
    assert calwire.load(tmp_path / "a.hdf5", rate=8).names == list(names)


def test_curation_in_minian_discards_and_merges(minian):
    write_zarr(minian / "C.zarr" / "unit_labels", np.array([0, -1, 6, 6, -1, 10]), ["unit_id"])
    recording = calwire.load(minian, rate=8)
    assert recording.names == ["0", "6", "10"]
    assert np.allclose(recording.traces[:, 1], TRACES[:, 2:4].mean(axis=1))
    assert recording.positions.tolist() == [[0, 1], [5, 1], [10, 1]]


@pytest.mark.parametrize(("units", "sign"), [(np.arange(6) * 2, -1), (np.arange(6), 1)])
def test_raw_traces_of_minian_are_taken_unless_they_are_stale(minian, units, sign):
    write_zarr(minian / "YrA.zarr" / "YrA", -TRACES, ["frame", "unit_id"])
    write_zarr(minian / "YrA.zarr" / "frame", np.arange(80) * 2, ["frame"])
    write_zarr(minian / "YrA.zarr" / "unit_id", units, ["unit_id"])
    assert np.array_equal(calwire.load(minian, rate=8).traces, sign * TRACES)
