"""Step 2: windows of many short films, each with the spikes that truly fell in its frame."""

from __future__ import annotations

import numba
import numpy as np

from calwire.methods.learned.spike_trains import CHANNELS
from calwire.methods.learned.windows import Windows
from calwire.signals.conditioning import condition
from calwire.signals.unmixing import unmix
from training.learned.cameras import Filmed, shoot
from training.learned.draws import Draws
from training.learned.spiking import read_culture
from training.learned.store import Arrays, Store

FILMS_PER_CULTURE = 7
CELLS_PER_FILM = 12
WINDOWS_PER_CELL = 128


def event_examples(store: Store, index: int) -> Arrays:
    culture = read_culture(store, index)
    rows, groups, truths = [], [], []
    for take in range(FILMS_PER_CULTURE):
        draw = Draws(store.seed, index, 1000 + take)
        cells = 1 if draw.chance(0.08) else round(draw.scale(5, 120) if take else draw.scale(60, 160))
        filmed = shoot(culture, draw, cells, draw.scale(240, 3600), 6e5 if take else 2.5e6)
        conditioned = condition(filmed.recording)
        unmix(conditioned, filmed.recording.positions)
        windows = Windows(conditioned)
        for cell in draw.rng.integers(windows.cells, size=CELLS_PER_FILM):
            frames, total = windows.candidates(cell)
            if len(frames):
                frames = draw.rng.choice(frames, WINDOWS_PER_CELL, replace=len(frames) < WINDOWS_PER_CELL)
                rows.append(windows.read(cell, frames, total))
                groups.append(windows.groups[cell])
                truths.append(true_channels(filmed, cell)[conditioned.frame[frames]])
    return {
        "rows": np.array(rows, np.float16),
        "groups": np.array(groups),
        "truths": np.array(truths, np.float16),
    }


def true_channels(filmed: Filmed, cell: int) -> np.ndarray:
    return _channels(filmed.position[filmed.cell == cell], filmed.recording.frames, filmed.recording.rate)


@numba.njit(cache=True)
def _channels(positions: np.ndarray, frames: int, rate: float) -> np.ndarray:
    channels = np.zeros((frames, CHANNELS), np.float32)
    last, resource = -1e9, 1.0
    for position in positions:
        pause = (position - last) / rate
        resource = 1 - (1 - 0.7 * resource) * np.exp(-pause / 0.5)
        frame = int(np.floor(position)) + 1
        if 0 <= frame < frames:
            channels[frame] += np.array([1, 1.0 * (pause > 0.04), resource, resource * (frame - position)])
        last = position
    return channels
