"""Add known links to spike trains, real or simulated, or destroy the links that they have."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from heapq import heappop, heappush

import numpy as np
from scipy import sparse

from calwire._runtime.compiling import compiled
from calwire.errors import InputError
from calwire.simulation.camera import wander
from calwire.simulation.dynamics import Spikes

_REFRACTORY_SECONDS = 0.002
_RECOVERY_SECONDS = 0.2
_MOST_EXCITABILITY = 4.0
_MOST_GROWTH = 20
_CLOCK_KNOT_SECONDS = 0.25


@dataclass(frozen=True)
class Transmission:
    """The time course of planted links. Times are seconds.

    Attributes
    ----------
    latency : float
        The shortest time from a spike to one that it causes.
    jitter : float
        The mean of the further, gamma-distributed wait.
    inhibitory_decay : float
        The time constant with which inhibition wears off.
    depression : float
        The share of a source's strength that each of its spikes uses up for about 0.2 s.

    Examples
    --------
    >>> from calwire.simulation import Transmission
    >>> Transmission(latency=0.005).jitter
    0.002
    """

    latency: float = 0.002
    jitter: float = 0.002
    inhibitory_decay: float = 0.015
    depression: float = 0.0


def plant_links(
    spikes: Spikes,
    weights: np.ndarray,
    rng: np.random.Generator,
    transmission: Transmission | None = None,
    excitability: np.ndarray | None = None,
) -> Spikes:
    """The same spike trains with links among them.

    Parameters
    ----------
    spikes : Spikes
    weights : array of shape (cells, cells)
        ``[source, target]``. A positive weight is the chance that a spike of the source adds one to the
        target, and added spikes are passed on in turn. A weight of -w multiplies the target's rate by
        exp(-w) just after each spike of the source.
    rng : numpy.random.Generator
    transmission : Transmission, optional
    excitability : array of shape (cells, bins), optional
        A factor, up to 4, on the chance that each target answers, in equal bins that span the recording.

    Returns
    -------
    Spikes

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.simulation import Spikes, plant_links
    >>> alone = Spikes(np.zeros(10, int), np.arange(10.0), cells=2, seconds=10)
    >>> linked = plant_links(alone, np.array([[0, 1], [0, 0]]), np.random.default_rng(0))
    >>> np.bincount(linked.cell).tolist()
    [10, 10]
    """
    if weights.shape != (spikes.cells, spikes.cells):
        raise InputError(f"The weights have shape {weights.shape}; give one for each pair of the cells.")
    course, links = transmission or Transmission(), sparse.csr_array(weights.astype(float))
    gain = np.ones((spikes.cells, 1), np.float32) if excitability is None else excitability
    order, room = np.argsort(spikes.time, kind="stable"), _MOST_GROWTH * len(spikes.time) + 1000
    cell, time = np.empty(room, np.int32), np.empty(room)
    times = tuple(map(float, astuple(course)))
    count = _propagate(
        spikes.cell[order].astype(np.int64), spikes.time[order].astype(float), float(spikes.seconds),
        links.indptr, links.indices.astype(np.int64), links.data, np.asarray(gain, np.float32),
        times, rng, cell, time,
    )  # fmt: skip
    if count == room:
        raise InputError("With these links the activity runs away. Give fewer links, or weaker ones.")
    return Spikes(cell[:count].copy(), time[:count].copy(), spikes.cells, spikes.seconds)


def dither(spikes: Spikes, spread: float, rng: np.random.Generator) -> Spikes:
    """Let each cell's clock wander, which destroys links but keeps each cell's bursts and slow changes.

    Parameters
    ----------
    spikes : Spikes
    spread : float
        The standard deviation of each clock's error, in seconds.
    rng : numpy.random.Generator

    Returns
    -------
    Spikes

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.simulation import Spikes, dither
    >>> spikes = Spikes(np.zeros(8, int), np.arange(1.0, 9), cells=1, seconds=10)
    >>> bool(np.abs(dither(spikes, 0.03, np.random.default_rng(0)).time - spikes.time).max() < 0.2)
    True
    """
    past, knot = np.modf(spikes.time / _CLOCK_KNOT_SECONDS)
    error = spread * wander(int(spikes.seconds / _CLOCK_KNOT_SECONDS) + 2, 6, rng, spikes.cells)
    before, after = (error[knot.astype(int) + step, spikes.cell] for step in (0, 1))
    return in_order(spikes._replace(time=spikes.time + before * (1 - past) + after * past))


def in_order(spikes: Spikes) -> Spikes:
    """The spikes that lie within the recording, in order of time."""
    order = np.argsort(spikes.time, kind="stable")
    order = order[slice(*np.searchsorted(spikes.time[order], [0, spikes.seconds]))]
    return spikes._replace(cell=spikes.cell[order], time=spikes.time[order])


@compiled()
def _propagate(
    given_cell: np.ndarray,
    given_time: np.ndarray,
    seconds: float,
    first_link: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    excitability: np.ndarray,
    course: tuple[float, float, float, float],
    rng: np.random.Generator,
    cell: np.ndarray,
    time: np.ndarray,
) -> int:
    """Take given and caused spikes in order of time; write those that happen, and return their count."""
    latency, jitter, inhibitory_decay, depression = course
    cells, bins = excitability.shape
    inhibition, inhibited_at, used = np.zeros(cells), np.zeros(cells), np.zeros(cells)
    last_spike, caused = np.full(cells, -1.0), [(np.inf, 0)]
    given = count = 0
    while count < len(cell):
        if given < len(given_time) and given_time[given] <= caused[0][0]:
            now, source = given_time[given], given_cell[given]
            given += 1
        elif caused[0][0] < seconds:
            now, source = heappop(caused)
            if now - last_spike[source] < _REFRACTORY_SECONDS:
                continue
        else:
            break
        held = inhibition[source] * np.exp((inhibited_at[source] - now) / inhibitory_decay)
        if held > 0 and rng.random() > np.exp(-held):
            continue
        cell[count], time[count] = source, now
        count += 1
        strength = 1 - used[source] * np.exp((last_spike[source] - now) / _RECOVERY_SECONDS)
        used[source], last_spike[source] = 1 - strength * (1 - depression), now
        for link in range(first_link[source], first_link[source + 1]):
            target, weight = targets[link], weights[link] * strength
            if weight < 0:
                left = np.exp((inhibited_at[target] - now) / inhibitory_decay)
                inhibition[target], inhibited_at[target] = inhibition[target] * left - weight, now
                continue
            # Most draws fail whatever the excitability, which is then not fetched.
            draw, place = rng.random(), min(int(now / seconds * bins), bins - 1)
            if draw < weight * _MOST_EXCITABILITY and draw < weight * excitability[target, place]:
                heappush(caused, (now + latency + rng.gamma(2.0, jitter / 2), target))
    return count
