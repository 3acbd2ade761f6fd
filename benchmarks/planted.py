"""Small recordings with planted links, for the benchmarks of `evidence` and `changes`."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from calwire.core.recording import Recording
from calwire.simulation import Camera, Spikes, dither, film, plant_links
from calwire.simulation.camera import wander
from calwire.simulation.planting import in_order

# Scanned and unequal are steady firing, with cells sampled in turn or with rise times that differ.
SIMULATED, REAL = ("steady", "bursting", "scanned", "unequal"), ("dithered", "recorded")
SECONDS, RATE = 1800, 30.0
OUTPUTS = 2
_BIN_SECONDS = 0.01
CAMERAS = (
    Camera(RATE),
    Camera(RATE, rise=0.03, decay=0.4, half_saturation=10, hill=1.3, cell_noise=0, sensor_noise=0.01,
           shot_noise=2, neuropil=0.15, brightness=300, bleaching=0.2),
    Camera(RATE, exposure=1, rise=0.05, decay=0.8, half_saturation=12, jump_spread=0.15, cell_noise=0,
           sensor_noise=0.015, drift=0.01),
)  # fmt: skip


@dataclass(frozen=True)
class Culture:
    """Cells that can be recorded on two days. Each of `days` has the spikes before any link is planted."""

    days: tuple[Spikes, Spikes]
    positions: np.ndarray
    camera: Camera

    def record(self, spikes: Spikes, weights: np.ndarray, rng: np.random.Generator) -> Recording:
        linked = plant_links(spikes, weights, rng)
        return Recording(film(linked, self.positions, self.camera, rng), self.camera.rate, self.positions)


def culture(family: str, cells: int, rng: np.random.Generator, real: Path | None = None) -> Culture:
    """Simulated firing, or the two halves of an hour of real spikes from the folder `real`."""
    if family in SIMULATED:
        spikes = _simulated(cells, family == "bursting", rng)
    else:
        assert real is not None
        paths = sorted(real.glob("*.mat"))
        spikes = _read(paths[rng.integers(len(paths))])
        spikes = spikes.of_cells(rng.choice(spikes.cells, cells, replace=False))
        spikes = dither(spikes, 0.03, rng) if family == "dithered" else spikes
    half = min(SECONDS, spikes.seconds // 2)
    first, second = (in_order(spikes._replace(time=spikes.time - at, seconds=half)) for at in (0, half))
    positions, camera = rng.uniform(size=(cells, 2)), CAMERAS[rng.integers(len(CAMERAS))]
    if family == "scanned":
        camera = replace(camera, scan_delay=positions[:, 1])
    if family == "unequal":
        camera = replace(camera, rise=rng.lognormal(np.log(0.05), 0.5, cells))
    return Culture((first, second), positions, camera)


def add_arguments(parser: argparse.ArgumentParser, cultures: int) -> None:
    """Add the options that `chosen` reads."""
    parser.add_argument("--real", type=Path, help="a folder of real spike trains from CRCNS hc-8 and ssc-3")
    parser.add_argument("--families", nargs="+", choices=SIMULATED + REAL, help="the kinds of culture")
    parser.add_argument("--cultures", type=int, default=cultures)
    parser.add_argument("--cells", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="the constants were set on seeds from 1000")


def chosen(arguments: argparse.Namespace) -> list[tuple[int, str]]:
    """A seed and a family for each culture."""
    families = arguments.families or SIMULATED[:2] + (REAL if arguments.real else ())
    return [(arguments.seed + each, families[each % len(families)]) for each in range(arguments.cultures)]


def wiring(cells: int, rng: np.random.Generator) -> np.ndarray:
    """True where a cell drives another. Each has `OUTPUTS` targets, drawn at random."""
    lots = rng.random((cells, cells)) + np.eye(cells)
    return lots < np.sort(lots, axis=1)[:, [OUTPUTS]]


def thinned(spikes: Spikes, rng: np.random.Generator) -> Spikes:
    """Half of the spikes, drawn at random."""
    kept = rng.random(len(spikes.time)) < 0.5
    return spikes._replace(cell=spikes.cell[kept], time=spikes.time[kept])


def doubled(spikes: Spikes) -> Spikes:
    """The spikes together with those of half a recording later."""
    later = (spikes.time + spikes.seconds / 2) % spikes.seconds
    return in_order(spikes._replace(cell=np.tile(spikes.cell, 2), time=np.append(spikes.time, later)))


def _simulated(cells: int, bursting: bool, rng: np.random.Generator) -> Spikes:
    """Poisson firing under a drive that all cells share, with rates that drift cell by cell."""
    bins = round(2 * SECONDS / _BIN_SECONDS)
    drive = np.exp(0.6 * wander(bins, 0.3 / _BIN_SECONDS, rng))
    if bursting:
        age = np.arange(0, 1, _BIN_SECONDS)
        onsets = (rng.random(bins) < 0.1 * _BIN_SECONDS) * rng.lognormal(0, 0.4, bins)
        drive += np.convolve(onsets, 120 * (np.exp(-age / 0.15) - np.exp(-age / 0.03)))[:bins]
    trains = []
    for rate in rng.lognormal(np.log(0.6), 0.7, cells):
        drift = np.repeat(np.exp(0.3 * wander(bins // 1000, 30, rng)), 1000)
        total = np.cumsum(drive * drift)
        spike_bins = np.searchsorted(total, rng.uniform(0, total[-1], rng.poisson(rate * 2 * SECONDS)))
        trains.append((spike_bins + rng.random(len(spike_bins))) * _BIN_SECONDS)
    return _joined(trains, 2 * SECONDS)


@cache
def _read(path: Path) -> Spikes:
    data = loadmat(path, squeeze_me=True, struct_as_record=False)["data"]
    trains = [np.atleast_1d(train) * getattr(data, "binsize", 1.0) / 1000 for train in data.spikes]
    return _joined(trains, float(np.floor(np.concatenate(trains).max())))


def _joined(trains: list[np.ndarray], seconds: float) -> Spikes:
    cell = np.repeat(np.arange(len(trains)), list(map(len, trains)))
    return in_order(Spikes(cell, np.concatenate(trains), len(trains), seconds))
