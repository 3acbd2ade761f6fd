"""Spike trains of real cultures: as recorded, with further links planted, and with only planted links.

The recordings are those of Timme et al. 2016 (CRCNS.org, hc-8) and Ito et al. 2016 (CRCNS.org, ssc-3).
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.stats import poisson

from calwire._runtime.compiling import compiled
from calwire.simulation import Spikes, dither, plant_links
from calwire.simulation.planting import in_order
from training.learned.culture import Culture
from training.learned.draws import Draws
from training.learned.families.circuits import draw_transmission, sparse_weights

# The rule of Stark and Abeles 2009 and English et al. 2017. Lags are in bins of a millisecond.
_REACH, _SYNAPTIC_LAGS = 60, np.arange(1, 7)
_BASELINE_WIDTH, _CENTRE_WEIGHT = 10, 0.4


def recordings_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.mat"))


@cache
def read_spikes(path: Path) -> tuple[Spikes, np.ndarray]:
    """A file's spikes, and its putative wiring."""
    data = loadmat(path, squeeze_me=True, struct_as_record=False)["data"]
    trains = [np.atleast_1d(train) * getattr(data, "binsize", 1.0) / 1000 for train in data.spikes]
    cell, time = np.repeat(np.arange(len(trains)), list(map(len, trains))), np.concatenate(trains)
    spikes = in_order(Spikes(cell, time, len(trains), float(np.floor(time.max()))))
    return spikes, putative_wiring(spikes)


def putative_wiring(spikes: Spikes) -> np.ndarray:
    """1 where a correlogram has a one-sided peak at 1 to 6 ms, 0 where it has none, and NaN in between."""
    counts = _correlograms(spikes.cell, spikes.time, spikes.cells)
    apart = np.arange(-_REACH, _REACH + 1)[:, None] - _SYNAPTIC_LAGS
    kernel = np.exp(-((apart / _BASELINE_WIDTH) ** 2) / 2) * np.where(apart == 0, _CENTRE_WEIGHT, 1)
    expected = counts @ (kernel / kernel.sum(axis=0)).sum(axis=1)
    seen, before = (counts[..., _REACH + lags].sum(axis=-1) for lags in (_SYNAPTIC_LAGS, -_SYNAPTIC_LAGS))
    transmission = (seen - expected) / np.bincount(spikes.cell, minlength=spikes.cells).clip(1)[:, None]
    p_value = poisson.sf(seen - 1, expected)
    link = (p_value < 1e-6) & (transmission > 0.005) & (seen > 1.3 * expected)
    link &= seen - before > 3 * np.sqrt(seen + before)
    return np.where(link, 1, np.where((p_value > 1e-3) | (transmission < 0.001), 0, np.nan))


@compiled()
def _correlograms(cell: np.ndarray, time: np.ndarray, cells: int) -> np.ndarray:
    counts = np.zeros((cells, cells, 2 * _REACH + 1), np.float32)
    for first in range(len(time)):
        for second in range(first + 1, len(time)):
            lag = int((time[second] - time[first]) * 1000 + 0.5)
            if lag > _REACH:
                break
            if cell[first] != cell[second]:
                counts[cell[first], cell[second], _REACH + lag] += 1
                counts[cell[second], cell[first], _REACH - lag] += 1
    return counts


def as_recorded(folder: Path, draw: Draws) -> Culture:
    """Some cells of one recording, from a random start, at random positions."""
    paths = recordings_in(folder)
    sizes = np.array([read_spikes(path)[0].cells for path in paths])
    spikes, wiring = read_spikes(paths[draw.rng.choice(len(paths), p=sizes / sizes.sum())])
    # Labelled links are so few that a sample of cells by lot would often hold none.
    odds = 1 + draw.sometimes(0.7, 0, 30) * ((wiring > 0) | (wiring > 0).T).any(axis=0)
    count = min(round(draw.between(75, 180)), spikes.cells)
    kept = draw.rng.choice(spikes.cells, count, replace=False, p=odds / odds.sum())
    spikes = spikes.of_cells(kept)
    spikes = in_order(spikes._replace(time=(spikes.time + draw.between(0, spikes.seconds)) % spikes.seconds))
    unknown = np.full(len(kept), np.nan)
    return Culture(spikes, draw.rng.uniform(size=(len(kept), 2)), wiring[np.ix_(kept, kept)], unknown)


def planted(folder: Path, draw: Draws) -> Culture:
    """The trains are left as they are, since dithering would remove their fast common input."""
    return _with_links(as_recorded(folder, draw), 0.85, draw)


def dithered(folder: Path, draw: Draws) -> Culture:
    culture = as_recorded(folder, draw)
    spikes = dither(culture.spikes, draw.scale(0.018, 0.08), draw.rng)
    culture = replace(culture, spikes=spikes, wiring=np.zeros_like(culture.wiring))
    return _with_links(culture, 0.15, draw) if draw.chance(0.72) else culture


def _with_links(culture: Culture, alike: float, draw: Draws) -> Culture:
    spikes = culture.spikes
    weights = sparse_weights(spikes, culture.positions, alike, draw)
    # Real labels are of links that act within 6 ms, so slower ones would contradict them.
    transmission = replace(
        draw_transmission(draw), latency=draw.between(0.001, 0.003), jitter=draw.scale(0.001, 0.005)
    )
    linked = plant_links(spikes, weights, draw.rng, transmission)
    return replace(culture, spikes=linked, wiring=np.where(weights > 0, 1, culture.wiring))
