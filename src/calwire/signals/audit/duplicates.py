"""One cell in two ROIs.

A high correlation is not enough: in a bursting culture two real cells reach 0.97. Two halves of one cell
leave nothing but noise when one is taken from the other, while every other cell leaves much more.
"""

from __future__ import annotations

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.signals.audit.subsample import Blocks, Subsample, some

_MOST_BLOCKS = 3000
_CELLS_PER_TILE = 1024
# A cell may be split in three, so its similarity to others is read from its third closest.
_NEIGHBOUR_RANK = 3
_SIGNAL_LEFT = 0.1
_ALL_LEFT = 0.35
_IDENTICAL = 1e-4
# In units of the usual distance to a nearest neighbour.
_TOUCHING = 1.5
_MOST_FRAMES = 30_000


def find_duplicates(
    recording: Recording, blocks: Blocks, subsample: Subsample
) -> tuple[dict[int, int], list[tuple[int, int]], Finding]:
    """Each copy's original; the pairs that are only suspected; and the finding."""
    pairs = [pair for pair in _alike(blocks, subsample) if _simultaneous(recording, pair)]
    copies: dict[int, int] = {}
    doubled = _is_second_series(pairs, recording.cells)
    for (first, second), touch in zip(pairs, _touching(recording.positions, pairs), strict=True):
        if (touch or doubled) and second not in copies:
            copies[second] = copies.get(first, first)
    twins = [pair for pair in pairs if not copies.keys() & set(pair)]
    names, sentences = recording.names, []
    if copies:
        listed = some(f"{names[copy]} (as {names[original]})" for copy, original in copies.items())
        what = (
            "traces, a second series of the same cells"
            if doubled
            else "ROIs that repeat the trace of one beside them"
        )
        sentences.append(f"Left out {len(copies)} {what}: {listed}.")
    if twins:
        listed = some(f"{names[first]} and {names[second]}" for first, second in twins)
        doubt = "there are no positions to confirm it" if recording.positions is None else "they lie apart"
        sentences.append(
            f"These may be one cell in two ROIs, but {doubt}: {listed}. "
            "Both are kept, and no link is called between them."
        )
    if not sentences:
        return {}, [], Finding("duplicate ROIs", "clear", "No trace repeats another.")
    return copies, twins, Finding("duplicate ROIs", "flagged" if twins else "corrected", " ".join(sentences))


def _is_second_series(pairs: list[tuple[int, int]], cells: int) -> bool:
    """Whether nearly every trace has its like the same number of columns away, as F and dF/F have."""
    apart = np.bincount([second - first for first, second in pairs], minlength=1)
    return bool(apart.max() >= max(3, 0.4 * cells) and apart.max() > 0.9 * len(pairs))


def _alike(blocks: Blocks, subsample: Subsample) -> list[tuple[int, int]]:
    cells, stride = blocks.means.shape[1], -(-len(blocks.means) // _MOST_BLOCKS)
    changes = blocks.means[1::stride] - blocks.means[:-1:stride]
    if cells < 2 or len(changes) < 30:
        return []
    changes -= changes.mean(axis=0)
    sizes = np.sqrt(np.einsum("tc,tc->c", changes, changes))
    sizes[sizes == 0] = np.inf
    changes /= sizes
    noise = (
        np.nan_to_num(subsample.noise, posinf=0) ** 2 * len(changes) * np.mean(1 / blocks.sizes) / sizes**2
    )
    signal = np.clip(1 - noise, 0, 1)

    partners, similarity = _closest(changes, min(_NEIGHBOUR_RANK, cells - 1))
    left = 1 - similarity**2
    signal_left = signal[:, None] * signal[partners] - similarity**2
    others_left, others_signal_left = left[:, -1], signal_left[:, -1]
    if cells <= _NEIGHBOUR_RANK:
        others_left = others_signal_left = np.zeros(cells)
    others_left = np.minimum(others_left[:, None], others_left[partners])
    others_signal_left = np.minimum(others_signal_left[:, None], others_signal_left[partners])
    # The noise is known only roughly, so the others must leave clearly more than it.
    same_signal = (signal_left < _SIGNAL_LEFT * others_signal_left) & (others_signal_left > 0.6 * others_left)
    alike = (left < _IDENTICAL) | (left < _ALL_LEFT * others_left) & (signal_left < 0.02) | same_signal
    cell, rank = np.nonzero(alike & (similarity > 0.5))
    return sorted(
        {(min(pair), max(pair)) for pair in zip(cell.tolist(), partners[cell, rank].tolist(), strict=True)}
    )


def _closest(changes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's best correlated others, best first, and those correlations."""
    cells = changes.shape[1]
    partners, similarity = np.empty((cells, count), int), np.empty((cells, count))
    for start in range(0, cells, _CELLS_PER_TILE):
        tile = np.arange(start, min(start + _CELLS_PER_TILE, cells))
        correlation, rows = changes[:, start : tile[-1] + 1].T @ changes, tile - start
        correlation[rows, tile] = -1
        for rank in range(count):
            partners[tile, rank] = best = correlation.argmax(axis=1)
            similarity[tile, rank] = correlation[rows, best].clip(0, 1)
            correlation[rows, best] = -1
    return partners, similarity


def _simultaneous(recording: Recording, pair: tuple[int, int]) -> bool:
    """False where one trace follows the other, as the target of a strong link does."""
    frames = np.flatnonzero(recording.history >= 2)[:_MOST_FRAMES]
    first, second = (
        np.diff([recording.traces[frames - lag, cell] for lag in (2, 1, 0)], axis=0).astype(float)
        for cell in pair
    )
    return bool(abs(first[0] @ second[1] - first[1] @ second[0]) <= 0.25 * (first[1] @ second[1]))


def _touching(positions: np.ndarray | None, pairs: list[tuple[int, int]]) -> list[bool]:
    if positions is None or not pairs:
        return [False] * len(pairs)
    from scipy.spatial import KDTree

    # Where half the ROIs are split, the nearest neighbour is the other half; the second is a cell away.
    spacing = np.median(KDTree(positions).query(positions, k=min(3, len(positions)))[0][:, -1]) / 1.5
    distances = [np.linalg.norm(positions[first] - positions[second]) for first, second in pairs]
    return [bool(spacing > 0 and distance <= _TOUCHING * spacing) for distance in distances]
