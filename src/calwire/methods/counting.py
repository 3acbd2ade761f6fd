"""Joint counts of a source's and a target's words, from which every discrete score follows.

A cell's word at a frame holds its spikes at some lags, the first lag in the lowest bit. Outside bursts nearly
every word is zero, so only the others are visited, and the counts of zero come from subtraction.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from calwire.methods.lags import target_tiles
from calwire.progress import track
from calwire.signals import Activity

# Beyond any table that fits in memory; it keeps an absurd order from making an absurd integer.
MAX_WORD_BITS = 62


class Words(NamedTuple):
    """The words that are not zero, in compressed rows: row i holds entries ``starts[i]:starts[i + 1]``."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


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
    from calwire.methods import kernels

    cells = activity.recording.cells
    frames = activity.usable_frames(max(source_lags[-1], target_lags[-1], depth))
    tiles = target_tiles(cells, 4 << min(len(source_lags) + len(target_lags), MAX_WORD_BITS))
    source_states, target_states = 2 ** len(source_lags), 2 ** len(target_lags)

    def words(lags: range) -> Words:
        spikes = activity.spikes
        return Words(*kernels.words(spikes.indptr, spikes.indices, frames, lags.start, len(lags), cells))

    sources = words(source_lags)
    targets = Words(*kernels.transposed(*words(target_lags), cells))
    source_totals = kernels.word_totals(sources.columns, sources.values, source_states, cells, len(frames))
    scores = np.empty((cells, cells))
    for tile in track(tiles, label):
        counts = np.zeros((tile.stop - tile.start, target_states, source_states, cells), np.int32)
        kernels.count_jointly(*sources, source_totals, *targets, tile.start, counts)
        scores[:, tile] = score(counts).T
    return scores


def information(counts: np.ndarray) -> np.ndarray:
    """I(the lowest bit of the target's word; the source's word | the target's other bits), in bits."""
    from calwire.methods import kernels

    return kernels.conditional_information(counts, kernels.N_LOG_N)
