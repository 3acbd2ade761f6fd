"""Small traces, and writers of the files that hold named arrays."""

import json

import h5py
import numpy as np
from scipy.io import savemat

RNG = np.random.default_rng(0)
TRACES = RNG.normal(size=(80, 6)).astype(np.float32)
NAMES = ["AVAL", "b", "cell 3", "d", "e", "f"]
POSITIONS = RNG.random((6, 2))
TIMES = np.arange(80) / 8


def flat(content, prefix=""):
    for name, value in content.items():
        yield from flat(value, f"{prefix}{name}/") if isinstance(value, dict) else [(prefix + name, value)]


def write_hdf5(path, content):
    with h5py.File(path, "w") as file:
        file.update(flat(content))


def write_mat(path, content):
    def converted(value):
        if isinstance(value, dict):
            return {name: converted(item) for name, item in value.items()}
        return np.array(value, object) if isinstance(value, list) else value

    savemat(path, converted(content), do_compression=True)


def write_mat73(path, content):
    def put(file, name, value):
        if isinstance(value, list):
            items = [put(file, f"#refs#/{name.replace('/', '_')}{at}", item) for at, item in enumerate(value)]
            value, kind = np.array([item.ref for item in items], h5py.ref_dtype), "cell"
        elif isinstance(value, str):
            value, kind = np.frombuffer(value.encode("utf-16-le"), "<u2"), "char"
        else:
            kind = "double"
        dataset = file.create_dataset(name, data=np.atleast_2d(value).T)
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        return dataset

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in flat(content):
            put(file, name, value)


WRITERS = {
    "a.npz": lambda path, content: np.savez(path, **dict(flat(content))),
    "a.h5": write_hdf5,
    "v5.mat": write_mat,
    "v73.mat": write_mat73,
}


def write_zarr(folder, values, axes):
    """An uncompressed Zarr 2 array in one chunk, as xarray labels it."""
    folder.mkdir(parents=True)
    fill = "NaN" if values.dtype.kind == "f" else None
    header = {"shape": values.shape, "chunks": values.shape, "dtype": values.dtype.str, "fill_value": fill}
    header |= {"compressor": None, "filters": None, "order": "C", "zarr_format": 2}
    (folder / ".zarray").write_text(json.dumps(header))
    (folder / ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": axes}))
    (folder / ".".join("0" * values.ndim)).write_bytes(values.tobytes())
