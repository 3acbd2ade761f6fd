"""MATLAB, .npz, HDF5, CaImAn and Minian files, made here; damaged files; and real files where present."""

import json
import sys
from contextlib import suppress

import h5py
import numpy as np
import pytest
from scipy.sparse import csc_array

import calwire
from calwire import InputError
from tests.io.format_files import NAMES, POSITIONS, RNG, TIMES, TRACES, write_hdf5, write_mat73


@pytest.mark.parametrize("stored", [TRACES, TRACES.T])
def test_traces_are_found_with_what_goes_with_them(saved, stored):
    others = {"wiring": np.eye(6), "corr": np.eye(30), "colours": np.ones((6, 3))}
    settings = {"frameRate": 8, "meanImg": np.ones((40, 50))}
    recording = calwire.load(saved(s={"x": stored, "names": NAMES}, xy=POSITIONS, ops=settings, **others))
    assert np.array_equal(recording.traces, TRACES)
    assert (recording.rate, recording.names) == (8, NAMES)
    assert np.array_equal(recording.positions, POSITIONS)
    assert "ops/frameRate" in recording.notes[0]


def test_two_matrices_are_listed_and_each_keeps_its_own_rate(saved):
    path = saved(day1={"dff": TRACES, "fs": 5}, day2={"dff": TRACES[:70]})
    with pytest.raises(InputError, match=r"--series.*day1/dff \(80 x 6\), day2/dff \(70 x 6\)"):
        calwire.load(path)
    assert calwire.load(path, series="day1.dff").rate == 5
    with pytest.raises(InputError, match="--rate"):
        calwire.load(path, series="day2/dff")
    with pytest.raises(InputError, match=r"no series named 'day3'.*day1/dff"):
        calwire.load(path, series="day3")


def test_time_vector_gives_rate_joins_and_orientation(saved):
    wide = RNG.normal(size=(80, 100))
    recording = calwire.load(saved(data=wide, t=TIMES + 60 * (TIMES >= 5)))
    assert (recording.cells, recording.rate, recording.joins) == (100, 8, (40,))
    assert calwire.load(saved(data=TRACES, time_ms=TIMES * 1000)).rate == 8


@pytest.mark.parametrize(
    ("timing", "cause"),
    [
        ({"time": TIMES * 1000}, "unknown unit"),
        ({"time": TIMES, "fs": 30}, "states 30 Hz, but its times give 8 Hz"),
        ({"fps": 10, "fs": 30}, "more than one rate"),
    ],
)
def test_unclear_rate_is_asked_for(saved, timing, cause):
    with pytest.raises(InputError, match=f"{cause}.*--rate"):
        calwire.load(saved(data=TRACES, **timing))


@pytest.mark.parametrize("names", [{}, {"names": ["time", *NAMES]}])
def test_time_column_is_no_cell_even_with_a_name(saved, names):
    recording = calwire.load(saved(data=np.column_stack([TIMES, TRACES]), **names))
    assert np.array_equal(recording.traces, TRACES)
    assert recording.rate == 8


@pytest.mark.parametrize(("cells_in_rows", "cells"), [(True, 80), (False, 6)])
def test_orientation_can_be_overridden(saved, cells_in_rows, cells):
    assert calwire.load(saved(data=TRACES), rate=5, cells_in_rows=cells_in_rows).cells == cells


def test_rejected_cells_are_left_out_and_the_numbering_kept(saved):
    recording = calwire.load(saved(dff=TRACES, iscell=np.array([0, 1, 1, 0, 1, 0])), rate=5)
    assert recording.names == ["2", "3", "5"]
    assert np.array_equal(recording.traces, TRACES[:, [1, 2, 4]])


def test_file_without_a_matrix_says_what_it_holds(saved):
    with pytest.raises(InputError, match=r"no matrix.*movie \(4 x 5 x 6\)"):
        calwire.load(saved(movie=np.ones((4, 5, 6))))


def test_damaged_file_is_an_input_error(saved):
    path = saved(traces=TRACES, rate=8, names=NAMES)
    whole = path.read_bytes()
    for size in (0, 10, 200, len(whole) // 3):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name):
            calwire.load(path)


def test_names_saved_as_objects(tmp_path):
    np.savez(tmp_path / "a.npz", traces=TRACES, names=np.array(NAMES, object))
    assert calwire.load(tmp_path / "a.npz", rate=5).names == NAMES


def test_rate_in_an_attribute(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("dff", data=TRACES).attrs["sampling_rate"] = 12.5
    assert calwire.load(tmp_path / "a.h5").rate == 12.5


def test_file_that_the_user_has_open(tmp_path):
    write_hdf5(tmp_path / "a.h5", {"dff": TRACES})
    with h5py.File(tmp_path / "a.h5"):
        assert np.array_equal(calwire.load(tmp_path / "a.h5", rate=5).traces, TRACES)


def test_matlab_table_gets_its_remedy(tmp_path):
    write_mat73(tmp_path / "a.mat", {"ROI": np.arange(6)})
    with h5py.File(tmp_path / "a.mat", "a") as file:
        file["ROI"].attrs.update(MATLAB_class=np.bytes_("table"), MATLAB_object_decode=3)
    with pytest.raises(InputError, match=r"MATLAB table.*writetable\(ROI"):
        calwire.load(tmp_path / "a.mat")


@pytest.mark.parametrize("name", ["traces", "estimates/C"])
@pytest.mark.parametrize("how", ["link", "link behind a soft link", "raw", "virtual"])
def test_hdf5_never_reads_another_file(tmp_path, how, name):
    other = str(tmp_path / "other.h5")
    write_hdf5(other, {"x": TRACES})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group("estimates")
        if how == "raw":
            file.create_dataset(name, (80, 6), "u1", external=[(other, 0, 480)])
        elif how == "virtual":
            layout = h5py.VirtualLayout((80, 6), "f4")
            layout[:] = h5py.VirtualSource(other, "x", (80, 6))
            file.create_virtual_dataset(name, layout)
        elif how == "link":
            file[name] = h5py.ExternalLink(other, "x")
        else:
            file.update({"away": h5py.ExternalLink(other, "/"), name: h5py.SoftLink("/away/x")})
    with pytest.raises(InputError, match="stored in another file"):
        calwire.load(tmp_path / "a.h5", rate=5)


def test_size_beyond_memory_is_refused_from_the_header(tmp_path):
    shape = (10**9, 10**4)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("traces", shape, "f4", chunks=(100, 100))
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"shape": shape, "descr": "<f4", "fortran_order": False})
    for name in ("a.h5", "a.npy"):
        with pytest.raises(InputError, match="more memory than there is"):
            calwire.load(tmp_path / name, rate=5)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(("accepted", "rows"), [(np.array([4, 1]), [1, 4]), ("NoneType", list(range(6)))])
def test_caiman(tmp_path, accepted, rows, dense):
    images = np.zeros((4, 9, 6))
    images[2, np.arange(6) + 3, np.arange(6)] = 1
    sparse = csc_array(images.reshape(36, 6, order="F"))
    parts = {part: getattr(sparse, part) for part in ("data", "indices", "indptr", "shape")}
    estimates = {"C": TRACES.T, "YrA": TRACES.T / 2, "F_dff": "NoneType", "idx_components": accepted}
    estimates["A"] = sparse.toarray() if dense else parts
    params = {"data": {"fr": 20.0, "dims": (4, 9)}}
    write_hdf5(tmp_path / "a.hdf5", {"estimates": estimates, "dims": "NoneType", "params": params})
    recording = calwire.load(tmp_path / "a.hdf5")
    assert np.allclose(recording.traces, 1.5 * TRACES[:, rows])
    assert (recording.rate, recording.names) == (20, [str(row) for row in rows])
    assert recording.positions.tolist() == [[row + 3, 2] for row in rows]
    assert np.array_equal(calwire.load(tmp_path / "a.hdf5", series="C").traces, TRACES[:, rows])
    with pytest.raises(InputError, match=r"no series named 'F_dff'.*C\+YrA"):
        calwire.load(tmp_path / "a.hdf5", series="F_dff")


def test_minian(minian):
    with pytest.raises(InputError, match="--rate"):
        calwire.load(minian)
    rows = "".join(f"{frame},{frame * 50},0\n" for frame in range(160))
    (minian.parent / "timeStamps.csv").write_text("Frame Number,Time Stamp (ms),Buffer Index\n" + rows)
    for path in (minian.parent, minian, minian / "C.zarr"):
        recording = calwire.load(path)
        assert np.array_equal(recording.traces, TRACES)
        assert (recording.rate, recording.joins, recording.names[1]) == (10, (), "2")
        assert recording.positions.tolist() == [[unit, 1] for unit in range(0, 12, 2)]


@pytest.mark.parametrize("codec", [{"compressor": {"id": "pickle"}}, {"filters": [{"id": "pickle"}]}])
def test_minian_store_is_never_unpickled(minian, codec):
    header = minian / "C.zarr" / "unit_id" / ".zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | codec))
    with pytest.raises(InputError, match="pickle, which is not opened"):
        calwire.load(minian, rate=5)


def test_minian_store_with_a_lost_chunk(minian):
    (minian / "C.zarr" / "C" / "0.0").unlink()
    with pytest.raises(InputError, match=r"chunks.*missing"):
        calwire.load(minian, rate=5)


def test_minian_without_its_extra(minian, monkeypatch):
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(InputError, match=r"\.\[minian\]"):
        calwire.load(minian, rate=5)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("cells.isxd", "Export.*CSV"),
        ("movie.TIF", "Extract them with suite2p"),
        ("day1-props.csv", "traces are in day1.csv"),
        ("RoiSet.zip", "Multi Measure"),
        ("results.pkl", "could run code"),
    ],
)
def test_near_miss_names_the_right_file(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"1")
    with pytest.raises(InputError, match=advice):
        calwire.load(tmp_path / name)


def test_plain_folder_lists_what_can_be_read(tmp_path):
    np.save(tmp_path / "well1.npy", TRACES)
    with pytest.raises(InputError, match=r"Give one of: well1\.npy"):
        calwire.load(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "cells", "frames", "rate"),
    [
        ("suite2p-complete", 21, 864, 1),
        ("suite2p-no-ops", 20, 2000, None),
        ("caiman/*", 5, 100, 20.015),
        ("nwb/test_nwb.nwb", 19, 1000, None),
        ("nwb/caiman_cnmf.nwb", 4, 1000, None),
        ("matlab/*_dff.mat", 18, 2400, None),
        ("minian", 75, 500, None),
    ],
)
def test_real_files(shared, pattern, cells, frames, rate):
    (path,) = (shared / "samples").glob(pattern)
    recording = calwire.load(path, rate=10)
    assert (recording.cells, recording.frames) == (cells, frames)
    if rate is None:
        with pytest.raises(InputError, match="--rate"):
            calwire.load(path)
    else:
        assert calwire.load(path).rate == pytest.approx(rate, abs=1e-3)


def test_real_worms_spikes_and_table(shared):
    worms = [calwire.load(path) for path in (shared / "samples" / "worms").glob("*.npz")]
    assert [(worm.frames, round(worm.rate, 2)) for worm in worms] == [(800, 1.67)] * 7
    assert all(74 <= worm.cells <= 98 and worm.names[0][0].isalpha() for worm in worms)
    cells = []
    for path in (shared / "samples" / "known-spikes").glob("*.mat"):
        for series in ("CAttached{1}.fluo_mean", "CAttached.fluo_mean"):
            with suppress(InputError):
                cells.append(calwire.load(path, series=series))
    assert [(cell.cells, cell.joins) for cell in cells] == [(1, ())] * 4
    with pytest.raises(InputError, match=r"ROI is a MATLAB table.*writetable"):
        calwire.load(next((shared / "samples" / "matlab").glob("*_traces.mat")))
