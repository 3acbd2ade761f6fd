"""Find and remove the light that each cell scatters into the traces of others.

Scattered light follows every one of a cell's transients, in proportion. A synapse answers only some, with a
whole transient. A regression that disregards outliers therefore measures the first and not the second.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import cdist

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.signals.conditioning import Conditioned, condition
from calwire.signals.sampling import sample_frames
from calwire.signals.steps import quantiles, running_sum, steps

_MOST_EVENTS = 400
_MOST_STEPS = 60_000
_SMALLEST_EVENT = 3.5
_GREATEST_CROSSTALK = 0.45
_LIGHT_CROSSTALK = 0.1
_REST_QUANTILE = 0.2


def unmix(conditioned: Conditioned, positions: np.ndarray | None) -> np.ndarray:
    """Remove scattered light in place, and return the share of each source's light in each target."""
    cells = len(conditioned.traces)
    if cells < 3:
        return np.zeros((cells, cells), np.float32)
    if positions is not None and not np.ptp(positions, axis=0).any():
        positions = None
    by_cell, quiet = _quiet_steps(conditioned)
    crosstalk = _invertible(_shrunk(*_responses(by_cell, quiet), positions))
    if crosstalk.sum() > _LIGHT_CROSSTALK * cells:
        # Light that neighbours share inflates the first measure, so measure again what it leaves.
        _undo(crosstalk, by_cell)
        left, errors = _responses(by_cell, quiet)
        crosstalk = _invertible(_shrunk(crosstalk + left + left @ crosstalk, errors, positions))
    if crosstalk.any():
        _undo(crosstalk, conditioned.traces)
    return crosstalk


def unmixed(recording: Recording) -> Recording:
    """The recording without scattered light, in its own frames and units and at its own resting levels."""
    conditioned = condition(recording)
    crosstalk, unit = unmix(conditioned, recording.positions), conditioned.unit.astype(np.float32)
    del conditioned  # as large as the recording
    if not crosstalk.any():
        return recording
    rest = np.quantile(recording.traces[sample_frames(recording, depth=0)], _REST_QUANTILE, axis=0)
    traces = recording.traces - rest.astype(np.float32)
    traces[~recording.valid] = 0
    traces /= unit
    _undo(crosstalk, traces.T)
    traces *= unit
    traces += rest
    return recording.replace(traces=traces, keep=recording.valid)


def _undo(crosstalk: np.ndarray, traces: np.ndarray) -> None:
    inverse = np.linalg.inv(np.eye(len(crosstalk), dtype=np.float32) + crosstalk).T
    inverse[np.abs(inverse) < 1e-6] = 0
    for start in range(0, traces.shape[1], 4096):
        traces[:, start : start + 4096] = inverse @ traces[:, start : start + 4096]


def _quiet_steps(conditioned: Conditioned) -> tuple[np.ndarray, np.ndarray]:
    """Steps that do not overlap, as (cells, steps), and whether the population is at rest in each."""
    width, kept = conditioned.width, float(np.median(conditioned.ar_coefficient))
    traces = conditioned.traces[:, : _MOST_STEPS * width]
    by_cell = np.empty((len(traces), len(traces[0, ::width])), np.float32)

    def step(cell: int) -> None:
        found = steps(running_sum(traces[cell], width), width, width, kept)[::width]
        by_cell[cell] = found - quantiles(found, (0.5,))

    in_threads(step, len(traces), "Finding isolated transients")
    population = np.zeros(by_cell.shape[1])
    for row in by_cell:
        population += np.clip(row, -2, 2) / len(traces)
    low, middle, high = quantiles(population, (0.16, 0.5, 0.9))
    quiet = population <= min(middle + 2.5 * (middle - low), high) + 2 / len(traces)
    quiet &= population >= 3 * low - 2 * middle
    return by_cell, quiet & conditioned.usable[: traces.shape[1] : width]


def _responses(by_cell: np.ndarray, quiet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each target's response to each source's isolated transients, and its standard error per source."""
    cells, by_frame = len(by_cell), np.ascontiguousarray(by_cell.T)

    def respond(source: int) -> tuple[np.ndarray, float]:
        size = by_cell[source]
        events = np.flatnonzero(quiet & (size > _SMALLEST_EVENT))
        events = events[np.argsort(-size[events], kind="stable")[:_MOST_EVENTS]]
        if len(events) < 5:
            return np.zeros(cells, np.float32), 1.0
        # Much smaller steps may be other cells' light.
        events = events[size[events] > 0.3 * size[events[len(events) // 20]]]
        slopes = _robust_slopes(by_frame, events, size[events])
        slopes[source] = 0
        low, middle = quantiles(slopes, (0.16, 0.5))
        error = 1.3 / np.linalg.norm(size[events])
        return (slopes - middle, max(error, middle - low)) if cells >= 20 else (slopes, error)

    slopes, errors = zip(*in_threads(respond, cells, "Measuring scattered light"), strict=True)
    return np.array(slopes), np.array(errors, np.float32)[:, None]


@compiled(error_model="numpy")
def _robust_slopes(by_frame: np.ndarray, events: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Tukey's regression through the origin, with a tolerance for outliers that narrows to the noise."""
    slopes = np.zeros(by_frame.shape[1], np.float32)
    for tolerance in (0.5, 0.25, 0.12, 0.06, 0.04, 0.04, 0.04):
        products, squares = np.zeros_like(slopes), np.full_like(slopes, 1e-6)
        for index in range(len(events)):
            row, size = by_frame[events[index]], sizes[index]
            narrowness = np.float32(1 / (8 + (tolerance * size) ** 2))
            for cell in range(len(slopes)):
                miss = row[cell] - slopes[cell] * size
                weight = max(np.float32(1) - miss * miss * narrowness, np.float32(0))
                weight *= weight * size
                products[cell] += weight * row[cell]
                squares[cell] += weight * size
        slopes = products / squares
    return slopes


def _shrunk(slopes: np.ndarray, errors: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
    """Keep what distance predicts, and what stands out from it in both directions, as light does."""
    expected = np.zeros_like(slopes) if positions is None else _by_distance(slopes, errors, positions)
    surprise = (slopes - expected) / errors
    both_ways = np.maximum(surprise + surprise.T, 0) / np.sqrt(2) - np.abs(surprise - surprise.T) / 4
    standing_out = np.clip(both_ways - 2.5, 0, 1)
    if positions is not None:
        standing_out *= expected > 0.005
    plausible = (0.2 * expected) ** 2 / ((0.2 * expected) ** 2 + errors**2)
    crosstalk = expected + np.maximum(standing_out, plausible) * (slopes - expected)
    np.fill_diagonal(crosstalk, 0)
    return np.clip(crosstalk, 0, _GREATEST_CROSSTALK).astype(np.float32)


def _by_distance(slopes: np.ndarray, errors: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A curve that falls with distance, through the mean slopes of ever wider rings."""
    cells = len(slopes)
    distance = cdist(positions, positions).astype(np.float32)
    np.fill_diagonal(distance, np.inf)
    ranks = np.unique(np.geomspace(max(cells // 4, 6), cells * (cells - 1) // 2, 24).astype(int))
    edges = np.unique(np.sort(distance, axis=None)[np.minimum(ranks, cells * (cells - 1) - 1)])
    near = distance <= edges[-1]
    ring = np.searchsorted(edges, distance[near])
    weights = np.broadcast_to(errors**-2, slopes.shape)[near]
    total = np.bincount(ring, weights)
    means = np.bincount(ring, weights * slopes[near]) / total
    curve = isotonic_regression(means, weights=total, increasing=False).x
    # What even the farthest ring shows is shared by all cells, and is not scattering.
    curve -= curve[-1]
    curve *= curve**2 / (curve**2 + 4 / np.cumsum(total) + 4e-6)
    return np.interp(distance, np.bincount(ring, weights * distance[near]) / total, curve, right=0)


def _invertible(crosstalk: np.ndarray) -> np.ndarray:
    """Scale the crosstalk down, in place, until undoing it cannot blow the noise up."""
    while True:
        try:
            np.linalg.cholesky(
                (crosstalk + crosstalk.T) / 2 + 0.65 * np.eye(len(crosstalk), dtype=np.float32)
            )
        except np.linalg.LinAlgError:
            crosstalk *= 0.85
        else:
            return crosstalk
