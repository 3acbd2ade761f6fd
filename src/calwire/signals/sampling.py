"""The frames from which a recording's statistics are taken."""

from __future__ import annotations

import numpy as np

from calwire.core.recording import Recording
from calwire.errors import InputError

# Enough to know a standard deviation to about 2%.
SAMPLE_FRAMES = 4096
# A block this size and its differences stay in the processor's cache.
BLOCK_SAMPLES = 2**17
# Its multiples, less their whole part, are spread most evenly.
_GOLDEN_RATIO = 0.6180339887


def known_frames(recording: Recording, depth: int) -> np.ndarray:
    """The valid frames that have `depth` frames of history, as indices. There is at least one."""
    frames = np.flatnonzero(recording.history >= depth)
    if len(frames) == 0:
        raise InputError(
            f"Too few frames: {np.count_nonzero(recording.valid)} of {recording.frames} have a value for "
            "every cell. Give a longer recording, or leave out the cells with missing values."
        )
    return frames


def sample_frames(recording: Recording, depth: int, count: int = SAMPLE_FRAMES) -> np.ndarray:
    """A repeatable sample of the known frames. A regular stride could lock on to a periodic stimulus."""
    frames = known_frames(recording, depth)
    if len(frames) <= count:
        return frames
    return np.sort(np.random.default_rng(0).choice(frames, count, replace=False))


def row_blocks(frames: np.ndarray, cells: int) -> list[np.ndarray]:
    """The frames in runs that are small enough to copy. There is always one, though it may be empty."""
    return np.array_split(frames, max(1, min(len(frames), len(frames) * cells // BLOCK_SAMPLES)))


def spread_sample(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` items, evenly spread but with no stride that a rhythm could lock on to."""
    if len(items) <= count:
        return items
    places = np.arange(count)
    return items[((places + places**2 * _GOLDEN_RATIO % 1) * (len(items) / count)).astype(int)]
