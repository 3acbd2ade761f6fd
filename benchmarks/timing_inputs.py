"""Seeded recordings for `timing.py`, and the files that hold them. No method was trained on their like."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np
import polars as pl
from scipy import io, signal, sparse

import calwire

RATE = 20.0
AR_COEFFICIENT = 0.92
LINKS_PER_CELL = 6
# Each cell's own spikes a second. The links add up to half as many again.
FIRING = {"sparse": 0.15, "dense": 3.0}


@dataclass
class Case:
    cells: int
    frames: int
    firing: str
    folder: Path
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.cells}x{self.frames} {self.firing}"

    @cached_property
    def wiring(self) -> np.ndarray:
        links = np.random.default_rng([self.seed, 1]).random((self.cells,) * 2) < LINKS_PER_CELL / self.cells
        np.fill_diagonal(links, False)
        return links

    @cached_property
    def traces(self) -> np.ndarray:
        """Random spikes, some of which fire their targets a frame later, under a decay and noise."""
        rng, shape = np.random.default_rng([self.seed, 2]), (self.frames, self.cells)
        spikes = rng.random(shape, np.float32) < FIRING[self.firing] / RATE
        drive = (sparse.csr_array(spikes[:-1], dtype=np.float32) @ sparse.csr_array(self.wiring)).tocoo()
        fired = rng.random(drive.nnz) < drive.data * 0.5 / LINKS_PER_CELL
        spikes[drive.row[fired] + 1, drive.col[fired]] = True
        traces = signal.lfilter(
            np.float32([1]), np.float32([1, -AR_COEFFICIENT]), spikes.astype(np.float32), 0
        )
        return np.ascontiguousarray(traces + 0.12 * rng.standard_normal(shape, np.float32))

    @cached_property
    def positions(self) -> np.ndarray:
        return np.random.default_rng([self.seed, 3]).random((self.cells, 2))

    def recording(self) -> calwire.Recording:
        """A new one each time, so that nothing cached on it is carried from run to run."""
        return calwire.Recording(self.traces, RATE, self.positions)

    @cached_property
    def result(self) -> calwire.Result:
        return calwire.infer(self.recording(), "gte")

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.traces, [f"C{cell}" for cell in range(self.cells)], orient="row")

    def timed_table(self) -> pl.DataFrame:
        return self.table().insert_column(0, pl.Series("Time (s)", np.arange(self.frames) / RATE))

    def file(self, name: str) -> Path:
        """A file of `WRITERS`, written on first use."""
        if not (path := self.folder / name).exists():
            WRITERS[name](self, path)
        return path


def _write_suite2p(case: Case, path: Path) -> None:
    (plane := path / "plane0").mkdir(parents=True)
    by_cell = np.ascontiguousarray(case.traces.T)
    for name, value in {
        "F": by_cell,
        "Fneu": np.ones_like(by_cell),
        "iscell": np.ones((case.cells, 2)),
        "stat": [{"med": list(place)} for place in 512 * case.positions],
        "ops": {"fs": RATE},
    }.items():
        np.save(plane / f"{name}.npy", value)


def _write_hdf5(path: Path, arrays: dict[str, object]) -> None:
    with h5py.File(path, "w") as file:
        file.update(arrays)


def _write_caiman(case: Case, path: Path) -> None:
    half = case.traces.T / 2
    _write_hdf5(path, {"estimates/C": half, "estimates/YrA": half, "params/data/fr": RATE})


def _write_minian(case: Case, path: Path) -> None:
    import zarr

    group = zarr.open_group(path / "C.zarr", mode="w", zarr_format=2)
    for name, values, axes in (
        ("C", case.traces, ["frame", "unit_id"]),
        ("frame", np.arange(case.frames), ["frame"]),
        ("unit_id", np.arange(case.cells), ["unit_id"]),
    ):
        group.create_array(name, data=values, attributes={"_ARRAY_DIMENSIONS": axes})


def _write_nwb(case: Case, path: Path) -> None:
    import pynwb
    from pynwb import ophys

    file = pynwb.NWBFile("timing", "timing", datetime.datetime.now(datetime.UTC))
    channel, device = ophys.OpticalChannel("green", "green", 510.0), file.create_device("microscope")
    plane = file.create_imaging_plane("plane", channel, "plane", device, 920.0, "GCaMP", "dish")
    module = file.create_processing_module("ophys", "traces")
    rois = module.add(ophys.ImageSegmentation()).create_plane_segmentation("ROIs", plane, "rois")
    for x, y in (512 * case.positions).astype(int):
        rois.add_roi(pixel_mask=[(x, y, 1.0)])
    region = rois.create_roi_table_region("ROIs", region=list(range(case.cells)))
    module.add(ophys.Fluorescence()).create_roi_response_series(
        "traces", case.traces, "au", region, rate=RATE
    )
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)


def _write_wiring(case: Case, path: Path) -> None:
    links = np.argwhere(case.wiring) + 1
    np.savetxt(path, np.column_stack([links, np.ones(len(links))]), "%d", ",")


def _write_study(case: Case, path: Path) -> None:
    """Two conditions of three recordings each."""
    rows = ["path,condition,unit"]
    for unit in range(6):
        other = Case(case.cells, case.frames, case.firing, case.folder, case.seed + 1 + unit)
        np.save(path.with_name(f"unit{unit}.npy"), other.traces)
        rows.append(f"unit{unit}.npy,{('control', 'treated')[unit % 2]},{unit}")
    path.write_text("\n".join(rows))


TRACES: dict[str, Callable[[Case, Path], object]] = {
    "bare.txt": lambda case, path: case.table().write_csv(path, include_header=False, float_precision=3),
    "timed.csv": lambda case, path: case.timed_table().write_csv(path, float_precision=3),
    "table.xlsx": lambda case, path: case.timed_table().write_excel(path),
    "table.parquet": lambda case, path: case.timed_table().write_parquet(path),
    "array.npy": lambda case, path: np.save(path, case.traces),
    "arrays.npz": lambda case, path: np.savez(path, traces=case.traces),
    "arrays.mat": lambda case, path: io.savemat(path, {"traces": case.traces}),
    "arrays.h5": lambda case, path: _write_hdf5(path, {"traces": case.traces}),
    "caiman.hdf5": _write_caiman,
    "ophys.nwb": _write_nwb,
    "suite2p": _write_suite2p,
    "minian": _write_minian,
}
WRITERS = TRACES | {
    "network.txt": _write_wiring,
    "study.csv": _write_study,
    "result": lambda case, path: case.result.save(path),
}
