"""Simulated cultures: wiring, then spikes, then a camera. The defaults are the challenge's."""

from calwire.simulation.camera import Camera, film
from calwire.simulation.culture import simulate
from calwire.simulation.dynamics import Cells, Drive, Network, Spikes, Synapses, run
from calwire.simulation.planting import Transmission, dither, plant_links

__all__ = [
    "Camera", "Cells", "Drive", "Network", "Spikes", "Synapses", "Transmission",
    "dither", "film", "plant_links", "run", "simulate",
]  # fmt: skip
