"""Circuits of point-process cells: spikes are drawn from an outside drive, and links are then planted."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from calwire.errors import InputError
from calwire.simulation import Spikes, Transmission, plant_links
from calwire.simulation.camera import wander
from calwire.simulation.planting import in_order
from training.learned.culture import WARM_UP, Culture
from training.learned.draws import Draws
from training.learned.families import drives, wirings
from training.learned.families.drives import STEP, Drive, Driven

_AWAKE_DRIVES = (
    drives.stimuli, drives.film, drives.sequences, drives.place_fields, drives.rhythms, drives.assemblies,
    drives.assemblies, drives.arousal, drives.arousal, drives.network_bursts,
)  # fmt: skip
_MOST_RATE_SAMPLES = 2.4e7
_MOST_GAIN = 0.85  # spikes that one spike causes, in the network's most excitable pattern
_PROFILE_STEPS = 20
_COACTIVITY_SECONDS = 0.1


def awake(drive: Drive, draw: Draws, cells: int | None = None) -> Culture | None:
    """Cortex under one main drive, and perhaps others. A quarter have no links."""
    cells = cells or round(draw.scale(50, 260))
    steps = int(min(draw.scale(500, 3000) / STEP, _MOST_RATE_SAMPLES / min(cells, 500)))
    others = draw.rng.choice(len(_AWAKE_DRIVES), draw.rng.choice(3, p=(0.5, 0.35, 0.15)))
    shares = {drive: draw.between(0.3, 0.92)} | {
        partial(_AWAKE_DRIVES[other]): draw.between(0.05, 0.4) for other in others
    }
    hertz = draw.scale(0.2, 2.2) * draw.spread(draw.between(0.2, 1), cells)
    inhibitory = draw.rng.random(cells) < draw.sometimes(0.85, 0.08, 0.25)
    hertz[inhibitory] *= draw.scale(0.9, 5) if draw.chance(0.6) else 1
    spikes, excitability, driven = _driven_spikes(shares, hertz.clip(0.02, 30), steps, draw)
    positions, weights = wirings.draw_positions(cells, draw), np.zeros((cells, cells))
    if draw.chance(0.77):
        links = wirings.varied(positions, draw, 0.7, draw.scale(3, 20), _like_to_like(excitability, draw))
        weights = excitatory_weights(links & ~inhibitory[:, None], draw.scale(0.018, 0.16), draw)
        if draw.chance(0.85):
            reached = wirings.varied(positions, draw, 0.7, draw.scale(6, 40)) & inhibitory[:, None]
            weights -= reached * draw.scale(0.25, 3) * draw.spread(draw.between(0, 0.6), cells, cells)
    bursting = draw.sometimes(0.5, 0.05, 0.5) * draw.rng.random(cells)
    culture = _linked(spikes, weights, bursting, positions, excitability, draw)
    return culture and replace(
        culture, inhibitory=inhibitory.astype(float), stimuli=driven.stimuli, behaviour=driven.behaviour
    )


def wide_field(draw: Draws) -> Culture | None:
    """An awake circuit with enough cells for a tile to be chosen from them."""
    return awake(_AWAKE_DRIVES[draw.rng.integers(len(_AWAKE_DRIVES))], draw, round(draw.scale(500, 1200)))


def driven_bursts(draw: Draws) -> Culture | None:
    """A dish without links, whose cells burst together all the same."""
    cells, steps = round(draw.scale(40, 260)), int(draw.scale(400, 2000) / STEP)
    shares: dict[Drive, float] = {drives.network_bursts: draw.between(0.3, 0.95)}
    shares |= {drives.arousal: draw.between(0.05, 0.5)} if draw.chance(0.3) else {}
    hertz = draw.scale(0.2, 3) * draw.spread(draw.between(0.1, 0.7), cells)
    spikes = _driven_spikes(shares, hertz, steps, draw)[0]
    bursting = np.full(cells, draw.sometimes(0.3, 0.05, 0.4))
    return _linked(
        spikes, np.zeros((cells, cells)), bursting, wirings.draw_positions(cells, draw), None, draw
    )


def unequal_rates(draw: Draws) -> Culture | None:
    """As in real cultures: very unequal rates, bursting cells, fast common input, few weak links."""
    cells, steps = round(draw.scale(40, 140)), int(draw.scale(900, 3600) / STEP)
    shares: dict[Drive, float] = {
        drives.network_bursts: draw.between(0.1, 0.8),
        partial(drives.assemblies, width=draw.scale(0.008, 0.04)): draw.between(0.03, 0.3),
        partial(drives.assemblies, width=draw.scale(0.05, 1)): draw.between(0.03, 0.4),
    }
    hertz = (draw.scale(0.5, 2.5) * draw.spread(draw.between(0.8, 1.5), cells)).clip(0.03, 28)
    spikes, excitability, _ = _driven_spikes(shares, hertz, steps, draw)
    positions = wirings.draw_positions(cells, draw)
    weights = sparse_weights(spikes, positions, 0.5, draw) * draw.chance(0.8)
    bursting = draw.between(0.2, 0.7) * draw.rng.random(cells) * (hertz < 10)
    return _linked(spikes, weights, bursting, positions, excitability, draw)


def sparse_weights(spikes: Spikes, positions: np.ndarray, alike: float, draw: Draws) -> np.ndarray:
    """Few and weak links, as millisecond timing finds in real cultures.

    There they mostly join cells that are busy and fire together. `alike` is the chance that they do so here.
    """
    preference: np.ndarray | float = 1.0
    if draw.chance(alike):
        bins = (spikes.time / _COACTIVITY_SECONDS).astype(int)
        counts = np.zeros((spikes.cells, bins.max() + 1), np.float32)
        np.add.at(counts, (spikes.cell, bins), 1)
        busy = (counts.sum(axis=1) + 1) ** draw.between(0, 0.6)
        coactivity = np.corrcoef(np.sqrt(counts) + 1e-3 * (np.arange(counts.shape[1]) == 0)).clip(0.003)
        preference = np.outer(busy, busy) * coactivity ** draw.between(0.5, 2)
    links = wirings.varied(positions, draw, 0.3, draw.scale(0.7, 7), preference, plain=draw.chance(0.65))
    return excitatory_weights(links, draw.scale(0.025, 0.11), draw)


def excitatory_weights(links: np.ndarray, median: float, draw: Draws) -> np.ndarray:
    weights = links * (median * draw.rng.lognormal(0, draw.between(0.1, 0.8), links.shape)).clip(max=0.5)
    return weights * min(1, _MOST_GAIN * draw.between(0.7, 1) / (_gain(weights) + 1e-9))


def draw_transmission(draw: Draws) -> Transmission:
    jitter = draw.scale(0.001, 0.012) if draw.chance(0.85) else draw.scale(0.012, 0.035)
    return Transmission(
        draw.scale(0.0008, 0.005), jitter, draw.scale(0.006, 0.05), draw.sometimes(0.3, 0.05, 0.4)
    )


def _gain(weights: np.ndarray) -> float:
    return float(np.abs(np.linalg.eigvals(weights)).max())


def _linked(
    spikes: Spikes,
    weights: np.ndarray,
    bursting: np.ndarray,
    positions: np.ndarray,
    excitability: np.ndarray | None,
    draw: Draws,
) -> Culture | None:
    """A cell that bursts is one that excites itself."""
    cells, intervals = spikes.cells, Transmission(0.003, draw.scale(0.003, 0.02))
    spikes = plant_links(spikes, np.diag(bursting), draw.rng, intervals)
    if weights.any():
        # Input adds to a cell's rate in some circuits, and multiplies it in others.
        if excitability is not None:
            excitability = excitability ** np.float32(draw.between(0.3, 1)) if draw.chance(0.5) else None
        try:
            spikes = plant_links(spikes, weights, draw.rng, draw_transmission(draw), excitability)
        except InputError:
            return None
    if len(spikes.time) > 8 * cells * spikes.seconds:
        return None
    return Culture(spikes, positions, np.sign(weights), np.full(cells, np.nan))


def _driven_spikes(
    shares: dict[Drive, float], hertz: np.ndarray, steps: int, draw: Draws
) -> tuple[Spikes, np.ndarray, Driven]:
    """Poisson spikes, each cell's rate over its mean as (cells, steps), and the first of the drives."""
    cells, steps = len(hertz), steps + int(WARM_UP / STEP)
    gain = np.exp(draw.sometimes(0.6, 0.1, 0.5) * wander(steps, draw.scale(0.5, 30) / STEP, draw.rng))
    spontaneous, relative = np.ones(cells), np.zeros((cells, steps), np.float32)
    spike_cells, spike_times, first = [], [], None

    def fire(cell: int, rate: np.ndarray, share: float, latency: float) -> None:
        total = np.cumsum(rate * gain)
        if share and total[-1] > 0:
            count = draw.rng.poisson(share * hertz[cell] * steps * STEP)
            at = np.searchsorted(total, np.sort(draw.rng.uniform(0, total[-1], count)))
            spike_times.append((at + draw.rng.random(count)) * STEP + latency)
            spike_cells.append(np.full(count, cell, np.int32))
            relative[cell] += rate * np.float32(share / rate.mean())

    for drive, share in shares.items():
        driven = drive(cells, steps, draw)
        first = first or driven
        answers = (draw.rng.random(cells) < min(draw.between(0.5, 1.5), 1)) & driven.rate.any(axis=1)
        own = spontaneous * answers * (share * draw.spread(0.25, cells)).clip(max=0.97)
        for cell, latency in enumerate(draw.rng.gamma(2, driven.latency / 2**0.5, cells)):
            fire(cell, driven.rate[cell], own[cell], latency)
        spontaneous -= own
    # Spontaneous spikes need only one running sum for all cells.
    counts, total = draw.rng.poisson(spontaneous * hertz * steps * STEP), np.cumsum(gain)
    at = np.searchsorted(total, draw.rng.uniform(0, total[-1], counts.sum()))
    spike_times.append((at + draw.rng.random(len(at))) * STEP)
    spike_cells.append(np.repeat(np.arange(cells, dtype=np.int32), counts))
    relative += spontaneous[:, None].astype(np.float32)
    spikes = Spikes(np.concatenate(spike_cells), np.concatenate(spike_times), cells, steps * STEP)
    return in_order(spikes), relative, first


def _like_to_like(rate: np.ndarray, draw: Draws) -> np.ndarray:
    """Higher odds of a link between cells that are driven alike."""
    profiles = rate[:, ::_PROFILE_STEPS] - rate[:, ::_PROFILE_STEPS].mean(axis=1, keepdims=True)
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-6
    return np.exp(draw.sometimes(0.65, 0.5, 3) * profiles @ profiles.T)
