"""The NWB reader, against files that pynwb writes."""

import datetime

import numpy as np
import pytest

import calwire
from calwire import InputError

pynwb = pytest.importorskip("pynwb")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATA = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)


def written(folder, series, mask="pixel_mask", iscell=None):
    """ROI k has the id 10 + k and its centre at (k + 0.75, 2)."""
    file = pynwb.NWBFile("test", "test", datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC))
    plane = file.create_imaging_plane(
        name="plane",
        optical_channel=pynwb.ophys.OpticalChannel(name="green", description="green", emission_lambda=510.0),
        description="plane",
        device=file.create_device("microscope"),
        excitation_lambda=920.0,
        imaging_rate=30.0,
        indicator="GCaMP",
        location="dish",
    )
    module = file.create_processing_module("ophys", "traces")
    table = module.add(pynwb.ophys.ImageSegmentation()).create_plane_segmentation(
        description="ROIs", imaging_plane=plane, name="rois"
    )
    for roi in range(4):
        image = np.zeros((6, 5))
        image[roi : roi + 2, 2] = 1, 3
        masks = {
            "image_mask": image,
            "pixel_mask": [(roi, 2, 1.0), (roi + 1, 2, 3.0)],
            "voxel_mask": [(roi, 2, 7, 1.0), (roi + 1, 2, 7, 3.0)],
        }
        table.add_roi(id=10 + roi, **{mask: masks[mask]})
    if iscell is not None:
        table.add_column("iscell", "label", data=iscell)
    made = {}
    for name, options in series.items():
        options = {"data": DATA, "unit": "au"} | options
        region = table.create_roi_table_region(description="ROIs", region=options.pop("rows", [0, 1, 2, 3]))
        if isinstance(options.get("timestamps"), str):
            options["timestamps"] = made[options["timestamps"]]
        container = module.add(pynwb.ophys.Fluorescence(name=name))
        made[name] = container.create_roi_response_series(name="plane0", rois=region, **options)
    with pynwb.NWBHDF5IO(folder / "a.nwb", "w") as io:
        io.write(file, cache_spec=False)
    return folder / "a.nwb"


@pytest.mark.parametrize("mask", ["pixel_mask", "image_mask", "voxel_mask"])
def test_subset_of_rois_with_their_ids_masks_and_scale(tmp_path, mask):
    options = {"data": DATA[:, :3], "rows": [3, 0, 1], "rate": 15.0, "conversion": 2.0, "offset": 5.0}
    recording = calwire.load(written(tmp_path, {"Raw": options}, mask, [True, False, True, True]))
    assert np.allclose(recording.traces, DATA[:, :2] * 2 + 5)
    assert (recording.rate, recording.names) == (15, ["13", "10"])
    depth = [7] * (mask == "voxel_mask")
    assert recording.positions.tolist() == [[3.75, 2, *depth], [0.75, 2, *depth]]


def test_several_series_are_listed_and_may_share_timestamps(tmp_path):
    stamps = np.r_[0:30, 100:120] / 10
    path = written(tmp_path, {"Raw": {"timestamps": stamps}, "Dff": {"data": -DATA, "timestamps": "Raw"}})
    with pytest.raises(InputError, match=r"--series.*Dff/plane0 \(50 x 4\).*Raw/plane0"):
        calwire.load(path)
    with pytest.raises(InputError, match="More than one series is named 'plane0'"):
        calwire.load(path, series="plane0")
    recording = calwire.load(path, series="Dff")
    assert np.array_equal(recording.traces, -DATA)
    assert (recording.rate, recording.joins) == (10, (30,))


def test_transposed_series_with_rate_zero(tmp_path):
    path = written(tmp_path, {"Raw": {"data": DATA.T, "rate": 0.0}})
    with pytest.raises(InputError, match=r"rate of 0.*30 Hz.*--rate"):
        calwire.load(path)
    assert np.array_equal(calwire.load(path, rate=5).traces, DATA)


def test_suite2p_export_is_corrected_like_its_folder(tmp_path):
    scales = {"Fluorescence": 1, "Neuropil": 0.5, "Deconvolved": 0}
    series = {name: {"data": DATA * scale, "rate": 5.0} for name, scale in scales.items()}
    recording = calwire.load(written(tmp_path, series, iscell=np.array([[1, 0.1], [0, 0.9]] * 2)))
    assert np.allclose(recording.traces, 0.65 * DATA[:, ::2])
    assert recording.positions[0].tolist() == [2, 0.75]


def test_file_without_traces(tmp_path):
    with pytest.raises(InputError, match="no RoiResponseSeries"):
        calwire.load(written(tmp_path, {}))
