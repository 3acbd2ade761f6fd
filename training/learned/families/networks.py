"""Cultures of spiking cells with dynamic synapses, whose links make their bursts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from calwire.simulation import Cells, Drive, Network, Spikes, Synapses, run
from calwire.simulation.camera import wander
from calwire.simulation.dynamics import DRIVE_BIN
from calwire.simulation.tuning import search_scale, tune_to_burst_rate
from calwire.simulation.wiring import modular_links, split_into_modules
from training.learned.culture import WARM_UP, Culture
from training.learned.draws import Draws
from training.learned.families import wirings

_TRIAL_SECONDS = 40.0
_MOST_CELLS_IN_ONE_MODULE = 380
_MODULATION_BINS = 400_000


@dataclass(frozen=True)
class Dynamics:
    """Dynamics before tuning, and what to tune them to."""

    network: Network
    spontaneous_hz: float | None  # None leaves the drive as it is
    amplification: float | None  # spikes with links over spikes without; None tunes the burst rate
    weight_spread: float
    inhibition: float  # chance that inhibitory cells act rather than being blocked
    shared_drive: float  # chance of it
    clustered: float  # chance of that wiring rule
    spatial: float  # chance, under the other rules, that distance matters


def _leaky(cells: int, draw: Draws, drive: Drive, recovery: float) -> Network:
    model = Cells(membrane=draw.scale(0.015, 0.027), refractory=draw.between(0.0015, 0.003))
    synapses = Synapses(
        draw.scale(0.0015, 0.0028), draw.between(0.001, 0.0025), draw.between(0.2, 0.42), recovery
    )
    return Network(np.zeros((cells, cells)), model, synapses, (drive,), 0.00025)


def suprathreshold(cells: int, draw: Draws) -> Dynamics:
    """Rare, strong inputs, each worth a few spikes; brief bursts."""
    weight = draw.between(2.5, 3.7) if draw.chance(0.75) else draw.between(1.5, 5)
    rate = draw.scale(0.12, 0.4) * draw.spread(draw.sometimes(0.2, 0.1, 0.6), cells)
    recovery = draw.scale(0.3, 0.9) if draw.chance(0.8) else draw.scale(0.9, 5)
    network = _leaky(cells, draw, Drive(rate, weight, draw.sometimes(0.15, 0.1, 0.5)), recovery)
    return Dynamics(network, None, None, draw.sometimes(0.2, 0.1, 0.7), 0.12, 0.04, 0.8, 0.5)


def challenge(cells: int, draw: Draws) -> Dynamics:
    """Close to the simulator's defaults, where one input just fails to make a second spike."""
    model = Cells(membrane=draw.scale(0.018, 0.022))
    synapses = Synapses(use=draw.between(0.26, 0.34), recovery=draw.scale(0.4, 0.65))
    drive = Drive(draw.scale(0.16, 0.26), Drive.weight * draw.between(0.96, 1.015))
    return Dynamics(
        Network(np.zeros((cells, cells)), model, synapses, (drive,)), None, None, 0, 0.05, 0, 0.9, 0.5
    )


def near_threshold(cells: int, draw: Draws) -> Dynamics:
    """Inputs near threshold; brief bursts."""
    drive = Drive(draw.scale(1, 3), draw.between(0.95, 1.9), draw.sometimes(0.2, 0.1, 0.5))
    network = _leaky(cells, draw, drive, draw.scale(0.3, 7))
    spontaneous = draw.scale(0.08, 0.6) if drive.weight < 1.4 else None
    return Dynamics(network, spontaneous, None, draw.sometimes(0.25, 0.1, 0.7), 0.45, 0.04, 0.7, 0.5)


def _noisy(cells: int, draw: Draws, model: Cells, synapses: Synapses, threshold: float = 1.0) -> Network:
    """Cells that small, frequent inputs bring to threshold now and then."""
    weight = draw.scale(0.1, 0.55)
    rate = min(0.25 * threshold / (weight * model.membrane), 100) * draw.spread(
        draw.sometimes(0.7, 0.02, 0.2), cells
    )
    return Network(
        np.zeros((cells, cells)), model, synapses, (Drive(rate, weight, draw.between(0, 0.8)),), 0.0005
    )


def _synapses(cells: int, draw: Draws, **fixed: float) -> Synapses:
    delay = draw.scale(0.001, 0.008) * draw.spread(draw.between(0, 0.4), cells)
    synapses = Synapses(draw.scale(0.001, 0.005), delay, draw.between(0.1, 0.55), draw.scale(0.2, 6))
    return replace(synapses, facilitation=draw.sometimes(0.12, 0.05, 0.6), **fixed)


def adapting(cells: int, draw: Draws) -> Dynamics:
    """Izhikevich-like or adaptive leaky cells, with few spikes in a burst."""
    quadratic = draw.chance(0.7)
    model = Cells(
        "quadratic" if quadratic else "leaky",
        membrane=draw.scale(0.004, 0.02) if quadratic else draw.scale(0.01, 0.035),
        refractory=draw.between(0.001, 0.004),
        reset=draw.between(0.6, 1.4) if quadratic and draw.chance(0.2) else draw.between(-0.2, 0.5),
        adaptation=draw.scale(0.08, 1.5) * draw.spread(draw.between(0, 0.4), cells),
        adaptation_decay=draw.scale(0.03, 0.4),
        resonance=draw.sometimes(0.4, 0, 0.3),
        conductance=draw.chance(0.3),
    )
    network = _noisy(cells, draw, model, _synapses(cells, draw), 0.4 if quadratic else 1)
    return Dynamics(
        network, draw.scale(0.03, 0.5), draw.scale(1.4, 6), draw.sometimes(0.8, 0.2, 1), 0.5, 0.15, 0.12, 0.75
    )


def irregular(cells: int, draw: Draws) -> Dynamics:
    """Cortex-like firing, with weak links and mostly with shared drive."""
    synapses = _synapses(cells, draw)
    if draw.chance(0.6):
        synapses = replace(synapses, recovery=draw.scale(0.01, 0.2))
    if draw.chance(0.5):
        synapses = replace(synapses, time_constant=draw.scale(0.002, 0.015))
        drive = Drive(10 * draw.spread(draw.between(0.2, 0.8), cells), 0.06)
        network = Network(np.zeros((cells, cells)), Cells("poisson"), synapses, (drive,), 0.001)
        amplification = draw.scale(1.15, 2.8)
    else:
        model = Cells(
            membrane=draw.scale(0.01, 0.03), reset=draw.between(0, 0.6), conductance=draw.chance(0.5)
        )
        model = replace(model, adaptation=draw.sometimes(0.4, 0.02, 0.3))
        network, amplification = _noisy(cells, draw, model, synapses), draw.scale(1.1, 2)
    return Dynamics(
        network, draw.scale(0.15, 1.3), amplification, draw.sometimes(0.85, 0.2, 1), 0.75, 0.8, 0.08, 0.65
    )


def slow_synapses(cells: int, draw: Draws) -> Dynamics:
    """Slow synapses and slow adaptation: bursts and plateaus of a second or more."""
    model = Cells(
        "quadratic" if draw.chance(0.25) else "leaky",
        membrane=draw.scale(0.012, 0.04),
        refractory=draw.scale(0.002, 0.015),
        reset=draw.between(-0.2, 0.5),
        adaptation=draw.scale(0.01, 0.15),
        adaptation_decay=draw.scale(0.5, 6),
        conductance=draw.chance(0.5),
    )
    synapses = _synapses(
        cells,
        draw,
        slow_share=draw.between(0.4, 0.95),
        slow_decay=draw.scale(0.03, 0.25),
        use=draw.scale(0.02, 0.3),
    )
    network = _noisy(cells, draw, model, synapses, 0.4 if model.model == "quadratic" else 1)
    if draw.chance(0.3):
        network = replace(network, drives=(Drive(np.full(cells, 0.2), draw.between(1.4, 3)),))
    return Dynamics(
        network,
        draw.scale(0.03, 0.35),
        draw.scale(1.8, 10),
        draw.sometimes(0.8, 0.2, 0.9),
        0.4,
        0.1,
        0.12,
        0.75,
    )


def grow(
    make: Callable[[int, Draws], Dynamics], draw: Draws, brief_bursts: bool = False, cells: int | None = None
) -> Culture | None:
    """Any dynamics may come without links, and then mostly under a strong shared drive."""
    unconnected = not cells and draw.chance(0.02 if brief_bursts else 0.12)
    cells = cells or round(draw.scale(40, 200 if brief_bursts else 380))
    seconds = draw.scale(1200, 4200) if draw.chance(0.7 if brief_bursts else 0.35) else draw.scale(280, 1800)
    seconds = round(min(seconds, (1.4e6 if cells > _MOST_CELLS_IN_ONE_MODULE else 5e5) / cells))
    kind, positions = make(cells, draw), wirings.draw_positions(cells, draw)
    network, inhibitory = kind.network, np.full(cells, np.nan)
    if draw.chance(0.85 if unconnected else kind.shared_drive):
        network = replace(network, drives=_shared(network.drives[0], positions, draw, strong=unconnected))
    if kind.spontaneous_hz:
        network = _tune_drive(network, kind.spontaneous_hz * (2 if unconnected else 1), draw)
    if not unconnected:
        inhibitory = draw.rng.random(cells) < draw.sometimes(0.8, 0.1, 0.28)
        network = _connect(network, kind, positions, inhibitory, draw)
    spikes = run(network, seconds + WARM_UP, draw.rng, most_hz=12)
    if spikes.seconds < seconds or not 0.04 < _hertz(spikes) < 6:
        return None
    return Culture(spikes, positions, np.sign(network.weights), inhibitory.astype(float))


def modular(draw: Draws) -> Culture | None:
    """Several modules that burst briefly, with or without working inhibition."""
    make = (challenge, near_threshold, suprathreshold)[draw.rng.choice(3, p=(0.45, 0.35, 0.2))]
    return grow(make, draw, True, round(draw.scale(390, 650)))


def full_size(draw: Draws) -> Culture:
    """Many modules for about an hour. The other draws seldom give so much evidence on so many pairs."""
    cells = round(draw.between(700, 1100))
    modules = split_into_modules(cells, draw.rng)
    clustering = draw.rng.uniform(0.08, 0.62, modules.max() + 1)
    links = modular_links(modules, clustering, draw.rng, draw.scale(10, 15), draw.scale(2, 4.5))
    inhibitory = draw.rng.random(cells) < draw.between(0.1, 0.25)
    links[inhibitory] = False
    network = replace(challenge(cells, draw).network, weights=1.8 * links)
    network = tune_to_burst_rate(network, draw.scale(0.075, 0.14), modules, draw.rng, by_target=True)
    spikes = run(network, round(draw.between(2800, 4000)), draw.rng, most_hz=12)
    return Culture(spikes, draw.rng.uniform(size=(cells, 2)), links.astype(float), inhibitory.astype(float))


def _hertz(spikes: Spikes) -> float:
    return (len(spikes.cell) + 1) / spikes.cells / spikes.seconds


def _trial_hertz(network: Network, draw: Draws) -> float:
    return _hertz(run(network, _TRIAL_SECONDS, draw.rng, most_hz=12))


def _tune_drive(network: Network, hertz: float, draw: Draws) -> Network:
    def scaled(scale: float) -> Network:
        # Small inputs change in size, which keeps their number and so the cost of a run in bounds.
        field = "weight" if network.drives[0].weight < 0.9 else "rate"
        drives = tuple(replace(drive, **{field: getattr(drive, field) * scale}) for drive in network.drives)
        return replace(network, drives=drives)

    def excess(scale: np.ndarray) -> np.ndarray:
        return np.log([_hertz(run(scaled(scale[0]), 20, draw.rng, most_hz=12)) / hertz])

    return scaled(search_scale(excess, np.ones(1), 0.4, 10)[0])


def _connect(
    network: Network, kind: Dynamics, positions: np.ndarray, inhibitory: np.ndarray, draw: Draws
) -> Network:
    cells = len(positions)
    if draw.chance(
        0.9 if cells > _MOST_CELLS_IN_ONE_MODULE and kind.amplification is None else kind.clustered
    ):
        links, modules = wirings.clustered(cells, draw)
    else:
        links, modules = (
            wirings.varied(positions, draw, kind.spatial, draw.scale(4, 32)),
            np.zeros(cells, int),
        )
    weights = (
        links
        * draw.spread(kind.weight_spread, cells, cells)
        * 5
        / (links.sum() / cells)
        / network.synapses.use
    )
    weights[inhibitory] *= -draw.scale(0.7, 3) if draw.chance(kind.inhibition) else 0
    synapses = network.synapses
    if draw.chance(0.6):
        synapses = replace(synapses, recovery=np.where(inhibitory, draw.scale(0.008, 0.2), synapses.recovery))
    delay = np.where(inhibitory, draw.between(0.001, 0.006), synapses.delay)
    synapses = replace(synapses, delay=delay, inhibitory_decay=draw.scale(0.004, 0.02))
    linked = replace(network, weights=weights, synapses=synapses)
    if kind.amplification is None and draw.chance(0.9):
        return tune_to_burst_rate(linked, draw.scale(0.06, 0.25), modules, draw.rng, by_target=True)

    amplification = kind.amplification or draw.scale(1.1, 2)
    alone = _trial_hertz(network, draw)

    # Inhibition alone would lower the rate, so the gain that is tuned is that of excitation.
    def excess(scale: np.ndarray) -> np.ndarray:
        gain = _trial_hertz(replace(linked, weights=scaled(scale[0])), draw) / alone
        return np.log([max(gain - 1, 0.01) / (amplification - 1)])

    start = 0.2 if network.cells.model == "poisson" else 0.6

    def scaled(scale: float) -> np.ndarray:
        return weights * np.where(weights > 0, scale, min(scale, start))

    return replace(linked, weights=scaled(search_scale(excess, np.array([start]), 0.6, 11)[0]))


def _shared(drive: Drive, positions: np.ndarray, draw: Draws, strong: bool) -> tuple[Drive, ...]:
    """Split a drive into a private part and parts that rise and fall together for many cells."""
    cells, sources = len(positions), 1 if draw.chance(0.45) else int(draw.between(2, 7))
    # A cell near threshold amplifies any change in the rate of small inputs.
    share = draw.between(0.1, 0.5) if 0.07 < drive.weight < 0.9 else draw.between(0.3, 0.95)
    share = min(0.97, share * (1.3 if strong else 1))
    memory = draw.scale(0.03, 2) / DRIVE_BIN
    pulses, local, wave = draw.chance(0.5 if strong else 0.25), draw.chance(0.4), draw.chance(0.25)
    drives, modulation = [replace(drive, rate=drive.rate * (1 - share))], None
    for _ in range(sources):
        if wave and modulation is not None:
            modulation = np.roll(modulation, int(draw.scale(1, 15)))
        elif pulses:
            onsets = draw.rng.random(_MODULATION_BINS) < draw.scale(0.05, 0.5) * DRIVE_BIN
            kept = np.exp(-2 / memory)
            modulation = lfilter([1], [1, -2 * kept, kept**2], onsets * draw.spread(0.4, _MODULATION_BINS))
        else:
            modulation = np.exp(draw.between(0.4, 1.6) * wander(_MODULATION_BINS, memory, draw.rng))
        loading = draw.spread(draw.between(0.1, 0.8), cells)
        if sources > 1 and local:
            loading *= np.exp(-(((positions - draw.rng.uniform(size=2)) / 0.35) ** 2).sum(axis=1))
        elif sources > 1 and draw.chance(0.4):
            loading *= 0.02 + (draw.rng.random(cells) < 1 / sources)
        rate = drive.rate * share / sources * loading / loading.mean()
        drives.append(replace(drive, rate=rate, modulation=modulation / modulation.mean()))
    return tuple(drives)
