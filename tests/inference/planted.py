"""Small, clear recordings of Poisson cells with planted links."""

import numpy as np

import calwire
from calwire.simulation import Camera, Spikes, Transmission, film, plant_links

CELLS, SECONDS, RATE = 10, 600, 30
POSITIONS = np.random.default_rng(0).uniform(size=(CELLS, 2))


def recorded(links, seed, rates=0.8, shared=(), **tables):
    """`links` maps (source, target) to a transmission. Cells 0 and 1 also fire at the `shared` times."""
    rng = np.random.default_rng(seed)
    cell = np.repeat(np.arange(CELLS), rng.poisson(np.full(CELLS, rates) * SECONDS))
    time = np.concatenate([rng.uniform(0, SECONDS, len(cell)), shared, shared])
    cell = np.concatenate([cell, np.repeat([0, 1], len(shared))])
    weights = np.zeros((CELLS, CELLS))
    for pair, transmission in links.items():
        weights[pair] = transmission
    spikes = plant_links(Spikes(cell, time, CELLS, SECONDS), weights, rng, Transmission(latency=0.01))
    camera = Camera(RATE, decay=0.4, half_saturation=12, cell_noise=0.008, scatter=0)
    return calwire.Recording(film(spikes, POSITIONS, camera, rng), RATE, POSITIONS, **tables)
