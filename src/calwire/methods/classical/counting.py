"""Joint counts of a source's and a target's words, from which every discrete score follows.

A cell's word at a frame holds its spikes at some lags, the first lag in the lowest bit. Outside bursts nearly
every word is zero, so only the others are visited, and the counts of zero come from subtraction. Where
many are not zero, the frames are packed into bits and counted 64 at a time.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from calwire._runtime.threads import in_threads
from calwire.methods.classical.lags import target_tiles
from calwire.signals import Activity

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Beyond any table that fits in memory; it keeps an absurd order from making an absurd integer.
MAX_WORD_BITS = 62
# Visiting one pair of words takes as long as comparing about this many packed frames.
_FRAMES_PER_VISIT = 150


class Words(NamedTuple):
    """The words that are not zero, in compressed rows: row i holds entries ``starts[i]:starts[i + 1]``."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def words_at(spikes: csr_array, frames: np.ndarray, lags: range) -> Words:
    """Every cell's word over `lags`, with a row for each of `frames`."""
    from calwire.methods.classical import kernels

    return Words(
        *kernels.words(spikes.indptr, spikes.indices, frames, lags.start, len(lags), spikes.shape[1])
    )


def score_counts(
    activity: Activity,
    source_lags: range,
    target_lags: range,
    score: Callable[[np.ndarray], np.ndarray],
    label: str,
    depth: int = 0,
) -> np.ndarray:
    """Score every pair by its table of joint counts over the usable frames.

    `score` maps counts indexed ``[target, target's word, source's word, source]`` to ``[target, source]``.
    `depth` asks for more history than the lags need, so that several calls count the same frames.
    """
    from calwire.methods.classical import kernels

    cells = activity.recording.cells
    frames = activity.usable_frames(max(source_lags[-1], target_lags[-1], depth))
    tiles = target_tiles(cells, 4 << min(len(source_lags) + len(target_lags), MAX_WORD_BITS))
    source_states, target_states = 2 ** len(source_lags), 2 ** len(target_lags)

    spikes, lags = activity.spikes, (source_lags, target_lags)
    sources, targets = in_threads(lambda role: words_at(spikes, frames, lags[role]), 2, "Reading spikes")
    totals = [
        kernels.word_totals(words.columns, words.values, states, cells, len(frames))
        for words, states in ((sources, source_states), (targets, target_states))
    ]
    count = _counter(sources, targets, source_states, target_states, cells)
    scores = np.empty((cells, cells))

    def score_tile(index: int) -> None:
        tile = tiles[index]
        counts = np.zeros((tile.stop - tile.start, target_states, source_states, cells), np.int32)
        count(tile, counts)
        kernels.count_zeros(counts, *totals, tile.start)
        scores[:, tile] = score(counts).T

    in_threads(score_tile, len(tiles), label)
    return scores


def _counter(
    sources: Words, targets: Words, source_states: int, target_states: int, cells: int
) -> Callable[[slice, np.ndarray], None]:
    """The quicker way to fill in a tile's counts where neither word is zero."""
    from calwire.methods.classical import bits, kernels

    visits = np.diff(sources.starts).astype(float) @ np.diff(targets.starts)
    comparisons = (source_states - 1) * (target_states - 1) * cells**2 * (len(sources.starts) - 1)
    if visits * _FRAMES_PER_VISIT <= comparisons:
        by_cell = kernels.transposed(*targets, cells)
        return lambda tile, counts: kernels.count_jointly(*sources, *by_cell, tile.start, counts)
    source_bits = bits.packed(*sources, source_states, cells)
    target_bits = bits.packed(*targets, target_states, cells)

    def count(tile: slice, counts: np.ndarray) -> None:
        counts[:, 1:, 1:] = bits.coincidences(target_bits[tile], source_bits).swapaxes(2, 3)

    return count


def information(counts: np.ndarray) -> np.ndarray:
    """I(the lowest bit of the target's word; the source's word | the target's other bits), in bits."""
    from calwire.methods.classical import kernels

    return kernels.conditional_information(counts, kernels.N_LOG_N)
