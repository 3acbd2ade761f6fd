"""Telling apart the formats that are HDF5 inside, by what they hold and not by their suffix."""

from __future__ import annotations

from pathlib import Path

from calwire.io.formats import caiman, hdf5, nwb, variables
from calwire.io.stored import Choices, Stored


def read(path: Path, choices: Choices) -> Stored:
    """The recording in an NWB file, a CaImAn file or any other HDF5 file."""
    with hdf5.opened(path) as file:
        if nwb.holds(file):
            return nwb.read(file, choices)
        if caiman.holds(file):
            return caiman.read(file, choices)
        elsewhere = " ".join(hdf5.ELSEWHERE.format(name) for name in hdf5.external_links(file)[:1])
        return variables.choose(hdf5.variables(file), choices, elsewhere)
