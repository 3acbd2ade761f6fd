"""A whole culture by the challenge's recipe, from wiring to traces."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.simulation.camera import Camera, film
from calwire.simulation.dynamics import WEIGHT_PER_PICOAMPERE, Network, run
from calwire.simulation.tuning import tune_to_burst_rate
from calwire.simulation.wiring import modular_links, split_into_modules

WARM_UP_SECONDS = 10.0
BLOCKED_SHARE = 0.2
MOST_CELLS = 10_000
MOST_SAMPLES = 2_000_000_000


def simulate(
    cells: int = 100,
    seconds: float = 3600,
    seed: int = 0,
    wiring: ArrayLike | None = None,
    *,
    clustering: float = 0.3,
    burst_rate: float = 0.1,
    rate: float = 50.0,
    modules: ArrayLike | None = None,
) -> tuple[Recording, np.ndarray]:
    """Simulate a bursting culture and film it.

    Parameters
    ----------
    cells : int
        Split into modules of about a hundred. Ignored if ``wiring`` is given.
    seconds : float
        Length of the recording.
    seed : int
    wiring : array of shape (cells, cells), optional
        [source, target]. Positive entries are links, and give their relative weights.
    clustering : float
        Fagiolo's coefficient within each module.
    burst_rate : float
        Bursts a second, to which the weights are tuned.
    rate : float
        Frames a second.
    modules : array of shape (cells,), optional
        A label for each cell of ``wiring``. Each module is tuned alone before all are scaled together.

    Returns
    -------
    recording : Recording
        With positions in mm.
    wiring : ndarray of shape (cells, cells)
        1 for a link, -1 for a blocked one, 0 for none.

    Examples
    --------
    >>> import calwire
    >>> recording, wiring = calwire.simulate(cells=16, seconds=30)
    >>> recording.traces.shape, wiring.shape
    ((1500, 16), (16, 16))
    """
    given = None if wiring is None else _checked_wiring(wiring)
    cells = cells if given is None else len(given)
    _check_ranges(cells, seconds, seed, clustering, burst_rate, rate)
    rng = np.random.default_rng(seed)
    if given is None:
        labels = split_into_modules(cells, rng)
        links = modular_links(labels, np.full(labels.max() + 1, clustering), rng)
        given = links * np.where(rng.permutation(cells) < BLOCKED_SHARE * cells, -1.0, 1.0)[:, None]
    else:
        labels = np.unique(np.zeros(cells) if modules is None else np.ravel(modules), return_inverse=True)[1]
        if len(labels) != cells:
            raise InputError(f"There are module labels for {len(labels)} cells and wiring for {cells}.")

    weights = np.maximum(given, 0)
    network = Network(weights)
    if weights.any():
        network = Network(weights * (7 * WEIGHT_PER_PICOAMPERE / weights[weights > 0].mean()))
    # Unless links join half the cells, no weight makes a burst, and tuning would only inflate them.
    if np.bincount(connected_components(weights, connection="weak")[1]).max() >= cells / 2:
        network = tune_to_burst_rate(network, burst_rate, labels, rng)
    spikes = run(network, seconds + WARM_UP_SECONDS, rng)
    if spikes.seconds < seconds + WARM_UP_SECONDS - 1:
        raise InputError("This culture fires without pause; ask for a lower burst rate or sparser wiring.")
    positions = rng.uniform(size=(cells, 2))
    traces = film(spikes, positions, Camera(rate=rate), rng, skip=WARM_UP_SECONDS)
    recording = Recording(traces, rate, positions, notes=[f"Simulated, with seed {seed}."])
    return recording, np.sign(given).astype(np.int8)


def _checked_wiring(wiring: ArrayLike) -> np.ndarray:
    matrix = np.array(wiring, float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError(f"The wiring has shape {matrix.shape}; give a square matrix of finite numbers.")
    np.fill_diagonal(matrix, 0)
    return matrix


def _check_ranges(
    cells: int, seconds: float, seed: int, clustering: float, burst_rate: float, rate: float
) -> None:
    for name, value, lowest, highest in (
        ("cells", cells, 2, MOST_CELLS),
        ("seconds", seconds, 1, 360_000),
        ("seed", seed, 0, 2**63),
        ("clustering", clustering, 0, 0.7),
        ("burst_rate", burst_rate, 0.01, 1),
        ("rate", rate, 1, 1000),
    ):
        if not lowest <= value <= highest:
            raise InputError(f"{name} must be from {lowest:g} to {highest:g}, not {value:g}.")
    if cells * seconds * rate > MOST_SAMPLES:
        raise InputError(
            f"These traces would take {4e-9 * cells * seconds * rate:.0f} GB, and the limit is "
            f"{4e-9 * MOST_SAMPLES:.0f}; simulate fewer cells or seconds."
        )
