"""Simulated cultures for benchmarks/studies.py. Spikes are cached, and filmed anew for each scenario."""

from __future__ import annotations

import pickle
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from calwire import Recording
from calwire.simulation import Camera, Network, film, run
from calwire.simulation.culture import BLOCKED_SHARE, WARM_UP_SECONDS
from calwire.simulation.dynamics import WEIGHT_PER_PICOAMPERE, Spikes
from calwire.simulation.tuning import tune_to_burst_rate
from calwire.simulation.wiring import modular_links

LONGEST_SECONDS = 600


@dataclass(frozen=True)
class Culture:
    """One module of the challenge's recipe. Each `batch` is an independent set of cultures."""

    cells: int = 100
    links: float = 12
    clustering: float = 0.2
    burst_rate: float = 0.1
    batch: int = 0
    # These two act after the tuning, and leave the burst rate to go where it will.
    drive: float = 1.0  # a factor on the rate of outside input
    removed: float = 0.0  # the share of the links that is taken away

    def spikes(self, index: int, cache: Path) -> Spikes:
        name = f"{self.cells}-{self.links:g}-{self.clustering:g}-{self.burst_rate:g}-{self.batch}-{index}"
        file = cache / f"{name}-{self.drive:g}-{self.removed:g}.pickle"
        if file.exists():
            return pickle.loads(file.read_bytes())
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        modules = np.zeros(self.cells, int)
        links = modular_links(modules, np.array([self.clustering]), rng, self.links)
        links[rng.permutation(self.cells) < BLOCKED_SHARE * self.cells] = False
        network = Network(links * 7 * WEIGHT_PER_PICOAMPERE)
        network = tune_to_burst_rate(network, self.burst_rate, modules, rng)
        network = replace(
            network,
            weights=network.weights * (rng.random(links.shape) >= self.removed),
            drives=tuple(replace(each, rate=each.rate * self.drive) for each in network.drives),
        )
        spikes = run(network, LONGEST_SECONDS + WARM_UP_SECONDS, rng)
        file.write_bytes(pickle.dumps(spikes))
        return spikes


@dataclass(frozen=True)
class Group:
    """Cultures of one kind, and how they are filmed."""

    culture: Culture = Culture()
    rate: float = 20
    noise: float = 0.03
    seconds: float = LONGEST_SECONDS
    seen: float = 1.0  # the share of the cells that have a trace

    def but(self, **changes: float) -> Group:
        return replace(self, culture=replace(self.culture, **changes))

    def recording(self, index: int, cache: Path) -> Recording:
        spikes = self.culture.spikes(index, cache)
        rng = np.random.default_rng([zlib.crc32(repr(self.culture).encode()), index])
        positions = rng.uniform(size=(spikes.cells, 2))
        traces = film(spikes, positions, Camera(rate=self.rate, cell_noise=self.noise), rng, WARM_UP_SECONDS)
        seen = round(self.seen * spikes.cells)
        return Recording(traces[: round(self.seconds * self.rate), :seen], self.rate, positions[:seen])
