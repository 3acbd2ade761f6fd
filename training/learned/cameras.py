"""The cameras that training draws from, and what labs do to traces before saving them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from calwire.core.recording import Recording
from calwire.signals.deconvolution import fitted_level
from calwire.simulation import Camera, Spikes, film
from training.learned.cultures import BRIEF_BURSTS, WARM_UP, Culture
from training.learned.draws import Draws


@dataclass(frozen=True)
class Filmed:
    recording: Recording
    cell: np.ndarray  # of each true spike of an observed cell
    position: np.ndarray  # of each, in frames on its own cell's clock
    links: np.ndarray


def shoot(culture: Culture, draw: Draws, most_cells: int, most_seconds: float, most_samples: float) -> Filmed:
    """Film part or all of a culture through a random camera."""
    cells = culture.spikes.cells
    if draw.chance(0.2 if culture.kind in BRIEF_BURSTS else 0.45):
        cells = max(
            5, round(cells * (draw.between(0.5, 0.95) if draw.chance(0.7) else draw.scale(0.06, 0.5)))
        )
    seen = draw.rng.permutation(culture.spikes.cells)[: min(cells, most_cells)]
    if draw.chance(0.3):  # a field of view rather than a sample
        seen = np.argsort(np.abs(culture.positions - 0.5).max(axis=1))[: len(seen)]
    positions = culture.positions[seen]
    camera = _camera(culture.kind, positions, draw)

    seconds = min(culture.spikes.seconds, most_seconds, WARM_UP + most_samples / len(seen) / camera.rate)
    number = np.full(culture.spikes.cells, -1)
    number[seen] = np.arange(len(seen))
    kept = (number[culture.spikes.cell] >= 0) & (culture.spikes.time < seconds)
    spikes = Spikes(number[culture.spikes.cell[kept]], culture.spikes.time[kept], len(seen), seconds)
    traces = film(spikes, positions, camera, draw.rng, WARM_UP)
    if not np.any(camera.brightness) and not camera.smoothing and draw.chance(0.12):
        traces = _denoised(traces, camera, draw)
    if draw.chance(0.06):
        traces[draw.rng.random(len(traces)) < draw.scale(0.002, 0.03)] = np.nan

    # Light gathered over an exposure shows a spike, on average, half that exposure late.
    delay = np.broadcast_to(camera.scan_delay, len(seen))[spikes.cell] - camera.exposure / 2
    position = (spikes.time - WARM_UP) * camera.rate - delay
    recording = Recording(traces, camera.rate, positions if draw.chance(0.8) else None)
    return Filmed(recording, spikes.cell, position, culture.links[np.ix_(seen, seen)])


def _camera(kind: str, positions: np.ndarray, draw: Draws) -> Camera:
    if kind == "full-size":
        camera = replace(_fast_dye(len(positions), draw), rate=draw.scale(42, 60))
    elif kind == "dish":
        camera = _indicator(positions, draw, slow=draw.chance(0.75))
    elif draw.chance(0.68 if kind in BRIEF_BURSTS else 0.12):
        camera = _fast_dye(len(positions), draw)
    else:
        camera = _indicator(positions, draw, slow=draw.chance(0.55 if kind == "lingering" else 0.25))
    spacing = np.sqrt(np.ptp(positions, axis=0).prod() / len(positions)) + 1e-3
    return replace(
        camera,
        scatter_length=spacing * (draw.scale(0.6, 1.5) if draw.chance(0.8) else draw.scale(1.5, 3.8)),
        scatter_shape=2 if draw.chance(0.75) else draw.between(1, 2),
    )


def _fast_dye(cells: int, draw: Draws) -> Camera:
    """A synthetic dye that rises at once, in cells that are much alike."""
    half_saturation, unlike = draw.scale(4, 10), draw.sometimes(0.25, 0, 0.3)
    noise = 1 / (1 + half_saturation) / (draw.scale(3.2, 7) if draw.chance(0.65) else draw.scale(1.8, 12))
    before_mixing = draw.chance(0.8)
    return Camera(
        rate=draw.scale(36, 66) if draw.chance(0.65) else draw.scale(16, 105),
        exposure=draw.sometimes(0.1, 0.3, 1),
        decay=draw.scale(0.6, 1.6) * draw.spread(unlike / 2, cells),
        half_saturation=half_saturation,
        response=draw.spread(unlike, cells),
        cell_noise=noise * before_mixing,
        sensor_noise=noise * (not before_mixing),
        scatter=draw.sometimes(0.9, 0.04, 0.22),
    )


def _indicator(positions: np.ndarray, draw: Draws, slow: bool) -> Camera:
    cells, unlike = len(positions), draw.between(0.05, 0.55)
    rate = draw.scale(2, 14) if slow else draw.scale(12, 45) if draw.chance(0.85) else draw.scale(45, 105)
    decay = draw.scale(0.5, 3) if slow else draw.scale(0.15, 1.8)
    rise = min(decay * draw.scale(0.02 if slow else 0.008, 0.2), 0.45)
    decays = decay * draw.spread(unlike * draw.between(0.2, 0.8), cells)
    half_saturation, hill = draw.scale(2.5, 16), 1 + draw.sometimes(0.6, 0, 1) ** 2 * 1.3
    small_event = 1 / (1 + (half_saturation / 1.3) ** hill)
    noise = small_event / (draw.scale(3, 35) if slow else draw.scale(1.8, 18))
    noise_each = noise * draw.spread(draw.sometimes(0.4, 0, 0.4), cells)
    before_mixing, raw = draw.sometimes(0.25, 0.2, 1), draw.chance(0.55)
    scanned = draw.chance(0.1 if slow else 0.35)
    line = positions[:, draw.rng.integers(2)] if draw.chance(0.85) else draw.rng.uniform(size=cells)
    return Camera(
        rate=rate,
        exposure=0 if scanned else draw.sometimes(0.6, 0.4, 1),
        scan_delay=(line - line.min()) / (np.ptp(line) + 1e-9) * draw.between(0.7, 1) * scanned,
        rise=np.minimum(rise * draw.spread(draw.sometimes(0.6, 0.1, 0.7), cells), decays / 2),
        decay=decays,
        tail_share=draw.sometimes(0.25, 0, 0.25),
        jump_spread=draw.sometimes(0.35, 0, 0.35),
        half_saturation=half_saturation * draw.spread(draw.sometimes(0.3, 0, 0.3), cells),
        hill=hill,
        response=draw.spread(unlike, cells),
        cell_noise=noise_each * np.sqrt(before_mixing),
        sensor_noise=noise_each * np.sqrt(1 - before_mixing),
        shot_noise=draw.sometimes(0.8, 0, 4),
        scatter=draw.sometimes(0.85, 0.01, 0.45) ** 2,
        neuropil=draw.sometimes(0.75, 0.02, 0.5) * draw.spread(draw.sometimes(0.4, 0, 0.5), cells),
        neuropil_length=draw.scale(0.12, 0.6),
        background=noise * draw.sometimes(0.25, 0, 1),
        drift=small_event * draw.sometimes(0.35, 0, 0.5),
        bleaching=np.minimum(draw.between(0, 0.45) * draw.spread(draw.sometimes(0.5, 0, 0.3), cells), 0.8),
        brightness=500 * draw.spread(unlike, cells) * raw,
        smoothing=draw.sometimes(0.3 if slow else 0.1, 0.5, 1.8) / rate,
    )


def _denoised(traces: np.ndarray, camera: Camera, draw: Draws) -> np.ndarray:
    """What CNMF-like pipelines save: the nearest trace made of jumps and exponential decays."""
    kept = np.exp(
        -1 / (camera.rate * camera.decay * draw.spread(0.2, traces.shape[1]) * draw.between(0.7, 1.2))
    )
    noise = np.median(np.abs(np.diff(traces[:2000], axis=0)), axis=0)
    centred = traces - np.quantile(traces[::7], 0.2, axis=0)
    smallest = noise * draw.sometimes(0.6, 0.5, 2.5)
    return np.column_stack(
        [fitted_level(*each) for each in zip(centred.T.copy(), kept, smallest, strict=True)]
    )
