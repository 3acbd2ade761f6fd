"""The frames from which a recording's statistics are taken."""

from __future__ import annotations

import numpy as np

from calwire.errors import InputError
from calwire.recording import Recording

# Enough to know a standard deviation to about 2%.
SAMPLE_FRAMES = 4096


def known_frames(recording: Recording, depth: int) -> np.ndarray:
    """The valid frames that have `depth` frames of history, as indices. There is at least one."""
    frames = np.flatnonzero(recording.history >= depth)
    if len(frames) == 0:
        raise InputError(
            f"Too few frames: {np.count_nonzero(recording.valid)} of {recording.frames} have a value for "
            "every cell. Give a longer recording, or leave out the cells with missing values."
        )
    return frames


def sample_frames(recording: Recording, depth: int) -> np.ndarray:
    """A repeatable sample of the known frames. A regular stride could lock on to a periodic stimulus."""
    frames = known_frames(recording, depth)
    if len(frames) <= SAMPLE_FRAMES:
        return frames
    return np.sort(np.random.default_rng(0).choice(frames, SAMPLE_FRAMES, replace=False))
