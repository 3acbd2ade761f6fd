"""suite2p's folders and Fall.mat, written here as suite2p lays them out."""

import datetime
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import calwire
from calwire import InputError
from calwire.io.formats import pickles

RNG = np.random.default_rng(0)
F, FNEU = RNG.normal(500, 50, (2, 4, 60)).astype(np.float32)
ISCELL = np.array([[1, 0.2], [0, 0.9], [1, 0.8], [1, 0.7]])
MED = np.array([[10, 20], [30, 40], [50, 60], [70, 90]])
CELLS = [0, 2, 3]
OPS = {
    "fs": np.float64(7.5),
    "neucoeff": 0.5,
    "date_proc": datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC),
    "data_path": [Path("movies")],
    "meanImg": np.ones((4, 5), np.float32),
}


def plane(folder, f=F, fneu=FNEU, iscell=ISCELL, stat=None, **settings):
    folder.mkdir(parents=True)
    stat = stat or [{"med": list(med), "lam": np.ones(3)} for med in MED]
    files = {
        "F": f,
        "Fneu": fneu,
        "spks": 0 * f,
        "iscell": iscell,
        "stat": stat,
        **(settings or {"ops": OPS}),
    }
    for name, value in files.items():
        np.save(folder / f"{name}.npy", value)
    return folder


def assert_is_the_plane(recording, coefficient=0.5):
    assert np.allclose(recording.traces, (F - coefficient * FNEU)[CELLS].T)
    assert recording.names == ["0", "2", "3"]
    assert recording.rate == 7.5


@pytest.mark.parametrize(
    "given", ["", "suite2p", "suite2p/plane0", "F.npy", "stat.npy", "ops.npy", "spks.npy"]
)
def test_every_way_to_a_plane_gives_its_corrected_cells(tmp_path, given):
    folder = plane(tmp_path / "suite2p" / "plane0")
    recording = calwire.load(folder / given if given.endswith(".npy") else tmp_path / given)
    assert_is_the_plane(recording)
    assert recording.positions.tolist() == [[20, 10], [60, 50], [90, 70]]
    assert "7.5 Hz" in recording.notes[0]


def test_settings_of_version_1(tmp_path):
    settings = {"fs": 7.5, "extraction": {"neuropil_coefficient": 0.3}}
    folder = plane(tmp_path / "plane0", settings=settings, ops={"extraction": 12.5})
    assert_is_the_plane(calwire.load(folder), 0.3)


def two_planes(root, labels=ISCELL):
    plane(root / "plane0")
    plane(root / "plane1", FNEU[:, :-1], F[:, :-1])
    padded = [np.vstack([a, np.pad(b[:, :-1], ((0, 0), (0, 1)))]) for a, b in ((F, FNEU), (FNEU, F))]
    stat = [{"med": med + np.array([0, 100 * z]), "iplane": z} for z in (0, 1) for med in MED]
    plane(root / "combined", *padded, np.vstack([ISCELL, labels]), stat, ops=OPS | {"Ly": 80, "Lx": 200})


def test_planes_and_their_combined_view_agree(tmp_path):
    two_planes(tmp_path)
    apart, together = calwire.load(tmp_path), calwire.load(tmp_path / "combined")
    assert np.array_equal(apart.traces, together.traces)
    assert apart.names[2:4] == ["plane0_3", "plane1_0"]
    assert together.names[2:4] == ["3", "4"]
    for recording in (apart, together):
        assert recording.keep.tolist() == [True] * 59 + [False]
        assert recording.positions.tolist() == [[x, y, z] for z in (0, 1) for y, x in MED[CELLS]]
    assert calwire.load(tmp_path, series="plane1").frames == 59


def test_combined_view_without_its_size_is_still_untiled(tmp_path):
    two_planes(tmp_path)
    (tmp_path / "combined" / "ops.npy").unlink()
    positions = calwire.load(tmp_path / "combined", rate=5).positions
    assert np.array_equal(positions[:3, :2], positions[3:, :2])


def test_curation_that_differs_between_views_is_asked_about(tmp_path):
    two_planes(tmp_path, 1 - ISCELL)
    with pytest.raises(InputError, match=r"different cells.*--series.*combined \(8 x 60\)"):
        calwire.load(tmp_path)
    assert [calwire.load(tmp_path, series=view).cells for view in ("combined", "planes")] == [4, 6]


def test_planes_are_in_numerical_order(tmp_path):
    for number in (10, 2):
        plane(tmp_path / f"plane{number}")
    assert calwire.load(tmp_path).positions[:, 2].tolist() == [2, 2, 2, 10, 10, 10]


def test_fall_mat(tmp_path):
    stat = np.array([{"med": med} for med in MED])
    content = {"F": F, "Fneu": FNEU, "spks": F, "iscell": ISCELL, "stat": stat}
    savemat(tmp_path / "Fall.mat", content | {"ops": {"fs": 7.5, "neucoeff": 0.5}})
    recording = calwire.load(tmp_path / "Fall.mat")
    assert_is_the_plane(recording)
    assert recording.positions[0].tolist() == [20, 10]


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_refused_pickle_runs_nothing_and_leaves_the_traces(tmp_path):
    bad = MakesFolder(tmp_path / "ran")
    folder = plane(tmp_path / "plane0", stat=[bad] * 4, ops={"fs": bad})
    with pytest.raises(InputError, match=r"ops.npy was not read.*mkdir.*--rate"):
        calwire.load(folder)
    recording = calwire.load(folder, rate=7.5)
    assert_is_the_plane(recording, 0.7)
    assert recording.positions is None
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_pickled_arrays_are_rebuilt_as_numpy_would(tmp_path, protocol):
    arrays = [np.asfortranarray(F), MED.astype(">i2"), np.float32(2.5), np.array(["ab", "c"])]
    objects = np.array([dict(enumerate(arrays))])
    with (tmp_path / "a.npy").open("w+b") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(objects))
        pickle.dump(objects, file, protocol)
        file.seek(0)
        (read,) = pickles.read_objects(file)
    assert all(np.array_equal(pickles.plain(read[key]), array) for key, array in enumerate(arrays))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"iscell": 0 * ISCELL}, "None of the 4 ROIs"), ({"fneu": FNEU[:3]}, "different runs")],
)
def test_unusable_plane_is_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        calwire.load(plane(tmp_path / "plane0", **change))
