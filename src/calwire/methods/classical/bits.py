"""Frames packed 64 to an integer, so that counting coincidences costs the same however dense they are."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.extending import intrinsic

from calwire._runtime.compiling import compiled

# So many integers of so many rows stay in the processor's cache while every other row passes.
_INTEGERS_PER_BLOCK, _ROWS_PER_BLOCK = 512, 64


@compiled()
def packed(starts: np.ndarray, cells: np.ndarray, words: np.ndarray, states: int, count: int) -> np.ndarray:
    """Where each of `count` cells shows each word but zero, as ``[cell, word - 1, frames / 64]``."""
    frames = len(starts) - 1
    planes = np.zeros((count, states - 1, (frames + 63) // 64), np.uint64)
    for frame in range(frames):
        place, bit = frame >> 6, np.uint64(1) << np.uint64(frame & 63)
        for entry in range(starts[frame], starts[frame + 1]):
            planes[cells[entry], words[entry] - 1, place] |= bit
    return planes


def coincidences(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The number of frames that each of `rows` shares with each of `others`. The last axis is time."""
    counts = np.zeros(rows.shape[:-1] + others.shape[:-1], np.int32)
    rows, others = (each.reshape(-1, each.shape[-1]) for each in (rows, others))
    _add_coincidences(rows, others, counts.reshape(len(rows), len(others)))
    return counts


@intrinsic
def _ones(context: Any, integer: Any) -> Any:
    """The processor's own count of set bits."""
    return integer(integer), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@compiled()
def _add_coincidences(rows: np.ndarray, others: np.ndarray, counts: np.ndarray) -> None:
    for first in range(0, len(rows), _ROWS_PER_BLOCK):
        for start in range(0, rows.shape[1], _INTEGERS_PER_BLOCK):
            begin, end = np.uint64(start), np.uint64(min(start + _INTEGERS_PER_BLOCK, rows.shape[1]))
            for other in range(len(others)):
                for row in range(first, min(first + _ROWS_PER_BLOCK, len(rows))):
                    shared = np.uint64(0)
                    for place in range(begin, end):
                        shared += _ones(rows[row, place] & others[other, place])  # type: ignore[call-arg]
                    counts[row, other] += np.int32(shared)
