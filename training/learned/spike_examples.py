"""Examples for the spike network: windows of many short films, with the spikes that truly fell in each."""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled
from calwire.errors import InputError
from calwire.methods.learned.spike_trains import CHANNELS
from calwire.methods.learned.windows import Windows
from calwire.signals.audit import audit
from calwire.signals.conditioning import condition
from calwire.signals.unmixing import unmix
from training.learned.cameras import shoot
from training.learned.draws import Draws
from training.learned.families import FAMILIES, family_of, read_culture
from training.learned.store import Arrays, Store

_FILMS_PER_CULTURE = 3
# Many cells teach the conditioning network more than many windows of each.
_CELLS_PER_FILM, _WINDOWS_PER_CELL = 48, 64
# A first spike has none for so long before it. Release is that of a synapse with this use and recovery.
_PAUSE_SECONDS, _USE, _RECOVERY_SECONDS = 0.04, 0.3, 0.5


def spike_examples(store: Store, name: str) -> Arrays:
    culture, cameras = read_culture(store, name), FAMILIES[family_of(name)].cameras
    rows, groups, truths = [], [], []
    for take in range(_FILMS_PER_CULTURE):
        draw = Draws(store.seed, name, "spikes", take)
        cells = 1 if draw.chance(0.08) else round(draw.scale(5, 100) if take else draw.scale(50, 140))
        filmed = shoot(culture, cameras, draw, cells, draw.scale(240, 3600), 3e5 if take else 1.2e6)
        try:
            usable = audit(filmed.recording)
            conditioned = condition(usable.recording)
        except InputError:
            continue
        unmix(conditioned, usable.recording.positions)
        windows = Windows(conditioned)
        for cell in np.resize(draw.rng.permutation(windows.cells), min(_CELLS_PER_FILM, 8 * windows.cells)):
            frames, total = windows.candidates(cell)
            if len(frames):
                frames = draw.rng.choice(frames, _WINDOWS_PER_CELL, replace=len(frames) < _WINDOWS_PER_CELL)
                own = filmed.position[filmed.cell == usable.kept[cell]]
                truth = true_channels(own, filmed.recording.frames, filmed.recording.rate)
                rows.append(windows.read(cell, frames, total))
                groups.append(windows.groups[cell])
                truths.append(truth[conditioned.frame[frames]])
    return {
        "rows": np.array(rows, np.float16),
        "groups": np.array(groups),
        "truths": np.array(truths, np.float16),
    }


@compiled()
def true_channels(positions: np.ndarray, frames: int, rate: float) -> np.ndarray:
    """The channels of `spike_trains` for spikes at these times, counted in frames."""
    channels = np.zeros((frames, CHANNELS), np.float32)
    last, resource = -1e9, 1.0
    for position in positions:
        pause = (position - last) / rate
        resource = 1 - (1 - (1 - _USE) * resource) * np.exp(-pause / _RECOVERY_SECONDS)
        frame = int(np.floor(position)) + 1
        if 0 <= frame < frames:
            first = 1.0 * (pause > _PAUSE_SECONDS)
            channels[frame] += np.array([1, first, resource, resource * (frame - position)])
        last = position
    return channels
