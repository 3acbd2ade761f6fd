"""What a spiking network is made of, and how to run it.

Voltage is 0 at rest and 1 at threshold. A weight is the jump in voltage that an input would cause if
its charge arrived at once. Times are seconds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from calwire._runtime.progress import track
from calwire.simulation import stepping

# The challenge's alpha current of 2 ms, peaking at 1 pA, on a cell of 1 pF with a threshold of 20 mV.
WEIGHT_PER_PICOAMPERE = math.e * 2 / 20
DRIVE_BIN = 0.01
_BINS_PER_CHUNK = 2000
_LOTTERY_TICKETS_PER_CELL = 32


@dataclass(frozen=True)
class Cells:
    """The neuron model.

    ``leaky`` is integrate-and-fire. ``quadratic`` has Izhikevich's upswing. ``poisson`` does not leak and
    draws a new exponential threshold after each spike, so it fires at a rate in proportion to its input.

    Examples
    --------
    >>> from calwire.simulation import Cells
    >>> Cells("quadratic", adaptation=0.2).membrane
    0.02
    """

    model: Literal["leaky", "quadratic", "poisson"] = "leaky"
    membrane: float = 0.02
    refractory: float = 0.002
    reset: float = 0.0
    bias: float | np.ndarray = 0.0  # the voltage at which a leaky cell would rest
    adaptation: float | np.ndarray = 0.0  # what each spike takes from the bias
    adaptation_decay: float = 0.1
    resonance: float = 0.0  # how much the voltage itself feeds the adaptation
    conductance: bool = False  # whether currents weaken towards their reversal potentials


@dataclass(frozen=True)
class Synapses:
    """Tsodyks-Markram synapses. Arrays hold a value for each source cell, and times are seconds.

    Examples
    --------
    >>> from calwire.simulation import Synapses
    >>> Synapses(use=0.5, recovery=2.0).delay
    0.0015
    """

    time_constant: float = 0.002  # of the alpha-shaped current
    delay: float | np.ndarray = 0.0015
    use: float = 0.3
    recovery: float | np.ndarray = 0.5
    inactivation: float = 0.003
    facilitation: float = 0.0
    slow_share: float = 0.0  # of the excitatory charge, which arrives as an NMDA-like current
    slow_decay: float = 0.1
    inhibitory_decay: float = 0.006


@dataclass(frozen=True)
class Drive:
    """Poisson input from outside the network.

    Examples
    --------
    >>> from calwire.simulation import Drive
    >>> Drive(rate=1.5, weight=1.2).rate
    1.5
    """

    rate: float | np.ndarray = 0.2  # Hz, for each cell
    weight: float = 11.2 * WEIGHT_PER_PICOAMPERE
    weight_spread: float = 0.0  # inputs are uniform within this share of the weight
    modulation: np.ndarray | None = None  # a factor on the rate for each DRIVE_BIN, repeated as needed


@dataclass(frozen=True)
class Network:
    """Cells, their links and their drives, stepped every `step` seconds.

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.simulation import Cells, Network
    >>> Network(np.zeros((3, 3)), Cells(adaptation=0.1)).weights.shape
    (3, 3)
    """

    weights: np.ndarray  # [source, target]; negative is inhibitory
    cells: Cells = field(default_factory=Cells)
    synapses: Synapses = field(default_factory=Synapses)
    drives: tuple[Drive, ...] = (Drive(),)
    step: float = 0.0001


class Spikes(NamedTuple):
    """Every spike of a run, in order of time: its cell, counted from 0, and its time in seconds.

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.simulation import Spikes
    >>> spikes = Spikes(np.array([0, 2, 2]), np.array([0.1, 0.4, 0.9]), cells=3, seconds=1)
    >>> spikes.of_cells(np.array([2])).time.tolist()
    [0.4, 0.9]
    """

    cell: np.ndarray
    time: np.ndarray
    cells: int
    seconds: float

    def of_cells(self, cells: np.ndarray) -> Spikes:
        """The spikes of these cells, which are numbered anew in the order given."""
        number = np.full(self.cells, -1, np.int32)
        number[cells] = np.arange(len(cells))
        kept = number[self.cell] >= 0
        return Spikes(number[self.cell[kept]], self.time[kept], len(cells), self.seconds)


def run(network: Network, seconds: float, rng: np.random.Generator, most_hz: float = 100.0) -> Spikes:
    """Simulate a network from rest.

    Parameters
    ----------
    network : Network
    seconds : float
    rng : numpy.random.Generator
    most_hz : float
        A run whose cells fire faster than this on average is cut short.

    Returns
    -------
    Spikes

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.simulation import Network, run
    >>> run(Network(np.zeros((5, 5))), 10, np.random.default_rng(0)).cells
    5
    """
    count = len(network.weights)
    constants, per_cell = _constants(network), _per_cell(network)
    state = stepping.resting_state(constants, per_cell, int(rng.integers(1, 2**63)))
    links = sparse.csr_array(network.weights.astype(np.float32))
    bins = round(seconds / DRIVE_BIN)
    inputs, lottery = _drive_tables(network, bins)
    sizes = np.array([(drive.weight, drive.weight_spread) for drive in network.drives], np.float32)

    room = int(most_hz * count * DRIVE_BIN * _BINS_PER_CHUNK) + count
    fired = np.empty((room, 2), np.int64)
    chunks, done = [], 0
    for start in track(range(0, bins, _BINS_PER_CHUNK), "Simulating spikes"):
        expected = inputs[start : start + _BINS_PER_CHUNK]
        total = stepping.advance(
            state, constants, per_cell, links.indptr, links.indices, links.data,
            expected, lottery, sizes, start * constants.steps_per_bin, fired,
        )  # fmt: skip
        chunks.append(fired[:total].copy())
        done = start + len(expected)
        if total > room - count:
            done = fired[total - 1, 1] // constants.steps_per_bin + 1
            break
    cell, step = np.concatenate(chunks).T
    return Spikes(cell.astype(np.int32), step * network.step, count, done * DRIVE_BIN)


def _drive_tables(network: Network, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Inputs expected per step from each drive, and tickets that share them out among the cells."""
    count = len(network.weights)
    tickets = (np.arange(_LOTTERY_TICKETS_PER_CELL * count) + 0.5) / (_LOTTERY_TICKETS_PER_CELL * count)
    inputs, lottery = [], []
    for drive in network.drives:
        cumulative = np.cumsum(np.broadcast_to(drive.rate, count))
        modulation = np.ones(bins) if drive.modulation is None else np.resize(drive.modulation, bins)
        inputs.append(modulation * cumulative[-1] * network.step)
        lottery.append(np.searchsorted(cumulative, tickets * cumulative[-1]))
    return np.column_stack(inputs), np.array(lottery, np.int32)


def _constants(network: Network) -> stepping.Constants:
    cells, synapses, step = network.cells, network.synapses, network.step

    def kept(time_constant: float) -> np.float32:
        return np.float32(np.exp(-step / time_constant))

    plain = cells.model == "leaky" and not (
        cells.conductance
        or cells.resonance
        or synapses.slow_share
        or np.any(cells.bias)
        or np.any(cells.adaptation)
        or np.any(network.weights < 0)
    )
    return stepping.Constants(
        plain=bool(plain),
        random_threshold=cells.model == "poisson",
        steps_per_bin=round(DRIVE_BIN / step),
        refractory_steps=max(1, round(cells.refractory / step)),
        leak=np.float32(cells.model != "poisson"),
        upswing=np.float32(cells.model == "quadratic"),
        peak=np.float32(4 if cells.model == "quadratic" else 1),
        reset=np.float32(cells.reset),
        shunt=np.float32(cells.conductance),
        resonance=np.float32(cells.resonance),
        slow_share=np.float32(synapses.slow_share),
        membrane_kept=kept(cells.membrane),
        fast_kept=kept(synapses.time_constant),
        slow_kept=kept(synapses.slow_decay),
        inhibition_kept=kept(synapses.inhibitory_decay),
        adaptation_kept=kept(cells.adaptation_decay),
        use=float(synapses.use),
        inactivation_steps=synapses.inactivation / step,
        facilitation_steps=max(synapses.facilitation / step, 1e-9),
    )


def _per_cell(network: Network) -> stepping.PerCell:
    def each(value: float | np.ndarray, dtype: type = np.float32) -> np.ndarray:
        return np.full(len(network.weights), value).astype(dtype)

    return stepping.PerCell(
        bias=each(network.cells.bias),
        adaptation=each(network.cells.adaptation),
        delay_steps=each(np.maximum(1, np.round(network.synapses.delay / network.step)), np.int64),
        recovery_steps=each(network.synapses.recovery / network.step),
    )
