"""NWB as suite2p, CaImAn and NeuroConv write it, and the trials and behaviour beside the traces."""

import datetime

import numpy as np
import pytest

import calwire
from calwire import InputError
from tests.io.test_formats_suite2p import FNEU, ISCELL, MED, OPS, F, plane

pynwb = pytest.importorskip("pynwb")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
Y_FIRST = [{"pixel_mask": [(y, x, 1.0)]} for y, x in MED]
NONE, KEEP = np.zeros(4, bool), ISCELL[:, 0] > 0


def session(series, masks=Y_FIRST, start=0.0, **columns):
    """`series` has (ROIs, frames) arrays by container/name, or pairs of an array and its rows."""
    file = pynwb.NWBFile("test", "test", datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC))
    imaged = file.create_imaging_plane(
        name="plane",
        optical_channel=pynwb.ophys.OpticalChannel(name="green", description="green", emission_lambda=510.0),
        description="plane",
        device=file.create_device("microscope"),
        excitation_lambda=920.0,
        indicator="GCaMP",
        location="dish",
    )
    module = file.create_processing_module("ophys", "traces")
    table = module.add(pynwb.ophys.ImageSegmentation()).create_plane_segmentation(
        description="ROIs", imaging_plane=imaged, name="rois"
    )
    for mask in masks:
        table.add_roi(**mask)
    for name, values in columns.items():
        table.add_column(name, name, data=values)
    for path, data in series.items():
        data, rows = data if isinstance(data, tuple) else (data, range(4))
        holder, name = path.split("/")
        if holder not in module.data_interfaces:
            module.add(pynwb.ophys.Fluorescence(name=holder))
        region = table.create_roi_table_region(description="ROIs", region=list(rows))
        module[holder].create_roi_response_series(
            name=name, data=data.T, rois=region, unit="au", rate=7.5, starting_time=start
        )
    return file


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(file, **options):
        if not (tmp_path / "a.nwb").exists():
            with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
                io.write(file, cache_spec=False)
        return calwire.load(tmp_path / "a.nwb", **options)

    return saved_and_loaded


def assert_same(first, second):
    assert (first.names, first.rate) == (second.names, second.rate)
    for array in ("traces", "positions", "keep"):
        assert np.array_equal(getattr(first, array), getattr(second, array))


def test_planes_of_suite2p_are_the_same_as_from_its_folder(tmp_path, load):
    ops = OPS | {"neucoeff": 0.7}
    plane(tmp_path / "plane0", ops=ops)
    plane(tmp_path / "plane1", FNEU[:, :-1], F[:, :-1], ops=ops)
    recorded = np.arange(60) < 59
    series = {}
    for holder, (first, second) in {
        "Fluorescence": (F, FNEU),
        "Neuropil": (FNEU, F),
        "Deconvolved": (F, F),
        "Fluorescence_chan2": (2 * F, F),
        "Neuropil_chan2": (F, F),
    }.items():
        series |= {f"{holder}/plane0": first, f"{holder}/plane1": (second * recorded, range(4, 8))}
    masks = [{"voxel_mask": [(y, x, z, 1.0)]} for z in (0, 1) for y, x in MED]
    file = session(series, masks, iscell=np.vstack([ISCELL] * 2))
    assert_same(load(file), calwire.load(tmp_path))
    assert_same(load(file, series="Fluorescence/plane1"), calwire.load(tmp_path / "plane1"))
    assert np.allclose(load(file, series="Fluorescence_chan2").traces[:, :3], 1.3 * F[KEEP].T)


def test_suite2p_through_neuroconv_is_the_same_as_from_its_folder(tmp_path, load):
    series = {
        "Fluorescence/RoiResponseSeries": F,
        "Fluorescence/Neuropil": FNEU,
        "Fluorescence/Deconvolved": F,
    }
    file = session(series, roi_name=list("0123"), iscell=ISCELL[:, 0])
    assert_same(load(file), calwire.load(plane(tmp_path / "plane0", ops=OPS | {"neucoeff": 0.7})))


def test_neuropil_of_an_unknown_tool_is_pointed_out(load):
    with pytest.warns(UserWarning, match="Neuropil was not subtracted"):
        assert np.array_equal(load(session({"Traces/Raw": F, "Traces/Neuropil": FNEU})).traces, F.T)


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"keep": KEEP}, "023"),
        ({}, "0123"),
        ({"keep": KEEP, "rejected": np.array([1, 0, 0, 0], bool)}, "23"),
        ({"keep": KEEP, "accepted": np.array([1, 1, 0, 0], bool)}, "01"),
    ],
)
def test_own_export_of_caiman(load, columns, names):
    images = np.zeros((4, 80, 100))
    images[np.arange(4), MED[:, 0], MED[:, 1]] = 1
    masks = [{"image_mask": image.ravel("F").reshape(80, 100)} for image in images]
    usual = {"r": np.ones(4), "snr": np.ones(4), "accepted": NONE, "rejected": NONE}
    file = session({"Fluorescence/RoiResponseSeries": F}, masks, **usual | columns)
    file.processing["ophys"].add(pynwb.TimeSeries(name="residuals", data=FNEU.T, unit="NA", rate=7.5))
    recording, rows = load(file), [int(name) for name in names]
    assert recording.names == list(names)
    assert np.array_equal(recording.traces, (F + FNEU)[rows].T)
    assert np.array_equal(recording.positions, MED[rows, ::-1])


def test_caiman_through_neuroconv_gives_the_traces_with_their_noise(load):
    series = {"Traces/RoiResponseSeries": F, "Traces/Denoised": FNEU, "Traces/DfOverF": FNEU}
    recording = load(session(series, roi_name=list("abcd"), is_accepted=KEEP, cell_type=list("EEIE")))
    assert np.array_equal(recording.traces, F[KEEP].T)
    assert np.array_equal(recording.positions, MED[KEEP, ::-1])
    assert recording.labels.rows() == [("a", "E"), ("c", "I"), ("d", "E")]


def test_deconvolved_series_is_read_only_when_asked_for(load):
    file = session({"Fluorescence/Deconvolved": F})
    with pytest.raises(InputError, match=r"deconvolved.*give the fluorescence"):
        load(file)
    with pytest.warns(UserWarning, match="deconvolved"):
        assert load(file, series="Deconvolved").cells == 4


def test_trials_and_invalid_times_count_from_the_first_frame(load):
    file = session({"Traces/Raw": F}, start=100.0)
    for name in ("orientation", "correct", "reward_time"):
        file.add_trial_column(name, name)
    for number, onset in enumerate([50.0, 101.0, 103.0, 105.0, 107.0, 200.0]):
        extras = {"orientation": 90 * (number % 2), "correct": number > 2, "reward_time": np.nan}
        file.add_trial(start_time=onset, stop_time=onset + 0.5, tags=["a", "b"], **extras)
    file.add_invalid_time_interval(101.9, 102.2)
    recording = load(file)
    assert recording.stimuli.rows() == [(1, 0.5, "90"), (3, 0.5, "0"), (5, 0.5, "90"), (7, 0.5, "0")]
    assert np.flatnonzero(~recording.keep).tolist() == [15, 16]


def test_behaviour_on_several_clocks_becomes_one_table(load):
    file = session({"Traces/Raw": F}, start=100.0)
    module, seconds = file.create_processing_module("behavior", "behaviour"), np.arange(9.0)
    place = {"data": np.column_stack([seconds, -seconds]), "timestamps": seconds + 100}
    module.add(pynwb.behavior.Position()).create_spatial_series(
        name="head", reference_frame="corner", **place
    )
    speed = {"data": np.arange(21), "conversion": 0.5, "rate": 2.0, "starting_time": 99.0}
    module.add(pynwb.TimeSeries(name="speed", unit="m/s", **speed))
    module.add(pynwb.TimeSeries(name="earlier", unit="m", data=seconds, rate=1.0))
    module.add(pynwb.behavior.BehavioralEvents()).create_timeseries(name="licks", unit="n", **place)
    with pytest.warns(UserWarning, match="not taken from processing/behavior/earlier"):
        behaviour = load(file).behaviour
    assert behaviour.columns == ["time", "head_x", "head_y", "speed"]
    assert behaviour.filter(time=2.5).rows() == [(2.5, 2.5, -2.5, 3.5)]
