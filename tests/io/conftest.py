import numpy as np
import pytest

from tests.io.format_files import TRACES, WRITERS, write_zarr


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(**content):
        WRITERS[request.param](tmp_path / request.param, content)
        return tmp_path / request.param

    return save


@pytest.fixture
def minian(tmp_path):
    pytest.importorskip("zarr")
    folder, units = tmp_path / "minian", np.arange(6) * 2
    images = np.zeros((6, 4, 12))
    images[np.arange(6), 1, units[::-1]] = 1
    write_zarr(folder / "C.zarr" / "C", TRACES, ["frame", "unit_id"])
    write_zarr(folder / "C.zarr" / "frame", np.arange(80) * 2, ["frame"])
    write_zarr(folder / "C.zarr" / "unit_id", units, ["unit_id"])
    write_zarr(folder / "A.zarr" / "A", images, ["unit_id", "height", "width"])
    write_zarr(folder / "A.zarr" / "unit_id", units[::-1], ["unit_id"])
    return folder
