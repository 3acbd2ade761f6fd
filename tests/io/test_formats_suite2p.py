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


def marked(*frames):
    return np.isin(np.arange(60), frames)


@pytest.mark.parametrize("file", ["ops", "reg_outputs"])
def test_bad_frames_of_any_plane_are_left_out_in_every_view(tmp_path, file):
    two_planes(tmp_path)
    for name, bad in (("plane0", marked(3, 4)), ("plane1", marked(9)[:59])):
        np.save(tmp_path / name / f"{file}.npy", OPS | {"badframes": bad})
    for view in (tmp_path, tmp_path / "combined"):
        assert np.flatnonzero(~calwire.load(view).keep).tolist() == [3, 4, 9, 59]


@pytest.mark.parametrize(
    ("counts", "step", "joins"),
    [
        ({"frames_per_folder": [25, 35]}, 0, (25,)),
        ({"nframes_per_folder": [25, 35]}, 0, (25,)),
        ({"frames_per_file": [20, 40]}, 0, (20,)),
        ({"frames_per_file": [30, 30]}, 0, ()),
        ({"frames_per_file": [30, 30]}, 2000, (30,)),
        ({"frames_per_file": [1] * 60}, 2000, ()),
    ],
)
def test_joined_recordings_are_told_from_one_that_was_split_into_files(tmp_path, counts, step, joins):
    folder = plane(tmp_path / "plane0", F + step * (np.arange(60) >= 30), ops=OPS | counts)
    assert calwire.load(folder).joins == joins


def test_strips_of_a_mesoscope_lie_side_by_side_at_their_depths(tmp_path):
    stat = []
    for number in range(4):
        strips = OPS | {"dx": 100 * (number % 2), "dy": 5, "iplane": number // 2, "nrois": 2}
        plane(tmp_path / f"plane{number}", ops=strips)
        stat += [{"med": [y + 5 + 90 * (number // 2), x + strips["dx"]], "iplane": number} for y, x in MED]
    stacked = [np.vstack([array] * 4) for array in (F, FNEU, ISCELL)]
    plane(tmp_path / "combined", *stacked, stat, ops=strips | {"Ly": 180, "Lx": 200})
    expected = [[x + dx, y + 5, z] for z in (0, 1) for dx in (0, 100) for y, x in MED[CELLS]]
    for view in (tmp_path, tmp_path / "combined"):
        assert calwire.load(view).positions.tolist() == expected


def test_flyback_plane_of_an_earlier_run_is_left_out(tmp_path):
    for number in range(3):
        plane(tmp_path / f"plane{number}", ops=OPS | {"ignore_flyback": [1]})
    assert calwire.load(tmp_path).positions[:, 2].tolist() == [0, 0, 0, 2, 2, 2]


@pytest.mark.parametrize(
    ("merges", "names"),
    [
        ([{"inmerge": 3}, {}, {"inmerge": 3}, {"imerge": np.array([0, 2]), "inmerge": -1}], ["1", "3"]),
        ([{"inmerge": 0}, {}, {"imerge": []}, {"imerge": np.array([0, 2])}], ["1", "3"]),
        ([{"manual": 1}, {"inmerge": 2}, {"inmerge": 2}, {"imerge": np.array([0, 1])}], ["0", "3"]),
    ],
)
def test_rois_that_were_merged_by_hand_count_once(tmp_path, merges, names):
    stat = [{"med": med, **merge} for med, merge in zip(MED, merges, strict=True)]
    assert calwire.load(plane(tmp_path / "plane0", iscell=np.ones((4, 2)), stat=stat)).names == names


def test_red_cells_become_labels(tmp_path):
    two_planes(tmp_path)
    np.save(tmp_path / "plane0" / "redcell.npy", np.zeros((4, 2)))
    assert calwire.load(tmp_path).labels is None
    for name in ("plane0", "plane1"):
        np.save(tmp_path / name / "redcell.npy", [[0, 0.1], [1, 0.9], [1, 0.8], [0, 0.3]])
    labels = calwire.load(tmp_path).labels
    assert labels.filter("redcell")["cell"].to_list() == ["plane0_2", "plane1_2"]


def fall(folder, **changes):
    stat = np.array([{"med": med} for med in MED])
    content = {"F": F, "Fneu": FNEU, "iscell": ISCELL, "redcell": [], "stat": stat}
    savemat(folder / "Fall.mat", content | {"ops": {"fs": 7.5, "neucoeff": 0.5}} | changes)
    return folder / "Fall.mat"


def test_second_channel_is_the_same_from_every_file(tmp_path):
    folder, second = plane(tmp_path / "plane0"), {"F_chan2": 2 * F, "Fneu_chan2": 2 * FNEU}
    for name, array in second.items():
        np.save(folder / f"{name}.npy", array)
    matlab = fall(folder, **second)
    for path, series in ((matlab, "F_chan2"), (tmp_path, "plane0/F_chan2"), (folder / "F_chan2.npy", None)):
        recording = calwire.load(path, series=series)
        assert_is_the_plane(recording.replace(traces=recording.traces / 2))
    assert_is_the_plane(calwire.load(matlab))


def test_fall_mat_follows_later_curation(tmp_path):
    path = fall(plane(tmp_path / "plane0"), iscell=np.ones((4, 2)))
    with pytest.warns(UserWarning, match="Fall.mat accepts 4 cells.*iscell.npy was used"):
        assert_is_the_plane(calwire.load(path))
    np.save(path.with_name("iscell.npy"), np.ones((5, 2)))
    with pytest.raises(InputError, match=r"drawn or merged\. Give the folder"):
        calwire.load(path)


def test_fall_mat_of_version_1_takes_the_settings_beside_it(tmp_path):
    np.save(tmp_path / "settings.npy", {"fs": 7.5, "extraction": {"neuropil_coefficient": 0.3}})
    recording = calwire.load(fall(tmp_path, ops={"extraction": 12.5, "badframes": marked(7)}))
    assert_is_the_plane(recording, 0.3)
    assert np.array_equal(recording.keep, ~marked(7))
