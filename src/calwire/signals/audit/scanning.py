"""Cells that a scanning microscope samples in turn, so that the later ones seem to lead.

What the cells share then arrives earlier and earlier along one axis, by up to one frame in all.
"""

from __future__ import annotations

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording

_FEWEST_CELLS = 12
# Cells and values. The smaller sample clears most recordings.
_SAMPLE_SIZES = ((96, 500_000), (512, 8_000_000))
_SPAN = 3
# In frames across the field. Waves of activity take longer, or follow no single axis.
_LEAST_SWEEP, _GREATEST_SWEEP = 0.4, 1.35
_DEVIATIONS = 7.0
_BANDS = 8
_CHECK = "scan order"


def find_scan_order(recording: Recording) -> tuple[np.ndarray | None, Finding]:
    """Each cell's place from 0 to 1 along the axis of a scan, if there is one."""
    axes = {"the order of the cells": np.arange(recording.cells, dtype=float)}
    if recording.positions is not None:
        axes = dict(zip("xyz", recording.positions.T, strict=False))
    axes = {name: (axis - axis.min()) / np.ptp(axis) for name, axis in axes.items() if np.ptp(axis) > 0}
    for most_cells, most_samples in _SAMPLE_SIZES:
        cells = np.arange(0, recording.cells, -(-recording.cells // most_cells))
        sweeps, errors = _sweeps(
            *_leads(recording, cells, most_samples), [axis[cells] for axis in axes.values()]
        )
        if np.all(sweeps + 3 * errors < _LEAST_SWEEP):
            break
    if not np.isfinite(errors).any():
        return None, Finding(_CHECK, "skipped", "Too few cells share enough activity to time the scan.")
    best = int(np.argmax(sweeps))
    sweep, error = sweeps[best], errors[best]
    aligned = np.all(np.delete(sweeps - 3 * errors, best) < 0.25 * sweep)
    if not (aligned and max(_LEAST_SWEEP, _DEVIATIONS * error) < sweep < _GREATEST_SWEEP + 2 * error):
        return None, Finding(_CHECK, "clear", "The cells show no sign of being sampled in turn.")
    name = list(axes)[best]
    text = (
        f"Shared activity shifts by {sweep:.1f} frames along {name}, as when cells are scanned in turn. "
        "Links with and against that direction were given the same distribution of scores."
    )
    return axes[name], Finding(_CHECK, "corrected", text)


def _sweeps(leads: np.ndarray, weights: np.ndarray, axes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """By how many frames the lead changes from one end of each axis to the other, and its standard error."""
    if np.count_nonzero(weights) < _FEWEST_CELLS:
        return np.zeros(len(axes)), np.full(len(axes), np.inf)
    design = np.column_stack([np.ones(len(leads)), *axes])
    inverse = np.linalg.pinv(design * weights[:, None])
    fit = inverse @ (leads * weights)
    scatter = np.sum(((leads - design @ fit) * weights) ** 2) / (np.count_nonzero(weights) - len(fit))
    return np.abs(fit[1:]), np.sqrt(scatter * np.sum(inverse**2, axis=1))[1:]


def _leads(recording: Recording, cells: np.ndarray, most_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """By how many frames each cell leads the rest, and how well that is known (0 for not at all).

    A trace that leads by a little is the others' mean plus that much of its slope.
    """
    known = np.flatnonzero(recording.history >= _SPAN + 2)[: most_samples // len(cells)]
    if len(known) < 200 or len(cells) < _FEWEST_CELLS:
        return np.zeros(len(cells)), np.zeros(len(cells))
    first = known[0] - _SPAN - 2
    panel = recording.traces[first : known[-1] + 1].take(cells, axis=1)
    panel[~recording.valid[first : known[-1] + 1]] = 0
    changes, middle = panel[_SPAN:] - panel[:-_SPAN], known - first - _SPAN - 1
    own = changes[middle]
    sizes = np.sqrt(np.einsum("tc,tc->c", own, own)) + np.float32(1e-30)
    leads, weights = np.zeros((2, len(cells)))
    # Each third of the cells is held against the other two, so that no noise meets itself.
    third = np.arange(len(cells)) % 3
    means = (np.where(third == np.arange(3)[:, None], 1 / sizes, 0).astype(np.float32)) @ changes.T
    bases = np.stack([means[:, middle], (means[:, middle + 1] - means[:, middle - 1]) / 2], axis=1)
    for held_out in range(3):
        (one, other), group = np.delete(bases, held_out, axis=0), third == held_out
        products, squares = (one + other) @ own[:, group] / sizes[group], np.sum(one * other, axis=1)
        similarity = products[0] / (np.linalg.norm(one[0] + other[0]) + 1e-30)
        shared = (similarity > 5 / np.sqrt(len(known) / _SPAN)) & np.all(squares > 0)
        if shared.any():
            leads[group] = products[1] / np.where(shared, products[0], np.inf) * squares[0] / squares[1]
            weights[group] = np.where(shared, similarity, 0)
    return leads, weights


def balance_directions(matrix: np.ndarray, place: np.ndarray) -> None:
    """Give the pairs that run with the scan and those that run against it the same values, rank for rank.

    The bias grows with the time between two cells' samples, so each band of distance is treated alone.
    """
    place = place.astype(np.float32)
    band = np.ceil((place[None, :] - place[:, None]) * _BANDS).astype(np.int8)
    for distance in range(1, _BANDS + 1):
        sources, targets = np.nonzero(band == distance)
        sides = matrix[sources, targets], matrix[targets, sources]
        orders = [np.argsort(side) for side in sides]
        shared = (sides[0][orders[0]] + sides[1][orders[1]]) / 2
        matrix[sources[orders[0]], targets[orders[0]]] = shared
        matrix[targets[orders[1]], sources[orders[1]]] = shared
