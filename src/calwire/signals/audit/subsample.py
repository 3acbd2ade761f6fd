"""Two small views of a recording, from which most checks work."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from calwire._runtime.compiling import compiled, read_only
from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.signals.sampling import sample_frames
from calwire.signals.spikes import noise_of_changes

FEWEST_FRAMES = 100
NAMES_SHOWN = 10
_SAMPLED_FRAMES = 2048
_BLOCK_SECONDS = 0.5
_NARROWEST_BLOCK = 3
_MOST_BLOCKS = 16_000
_BLOCKS_PER_PIECE = 512


@dataclass(frozen=True)
class Subsample:
    """A sample of frames in the order of time, as (cells, frames)."""

    frames: np.ndarray
    before: np.ndarray  # the traces a frame earlier
    changes: np.ndarray
    noise: np.ndarray  # of each cell's changes; never zero

    @classmethod
    def at(cls, recording: Recording) -> Subsample:
        frames = sample_frames(recording, depth=1, count=_SAMPLED_FRAMES)
        before = recording.traces[frames - 1].T.copy()
        changes = recording.traces[frames].T - before
        noise = noise_of_changes(changes)
        # A trace that seldom falls shows no noise, and any fall would be infinite in units of it.
        noise = np.maximum(noise, 1e-3 * np.ptp(before, axis=1))
        return cls(frames, before, changes, np.where(noise > 0, noise, np.inf).astype(np.float32))


@dataclass(frozen=True)
class Blocks:
    """Means over the valid frames of half a second or more, as (blocks, cells). Empty blocks are left out."""

    means: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    width: int

    @classmethod
    def of(cls, recording: Recording) -> Blocks:
        width = max(
            _NARROWEST_BLOCK, round(_BLOCK_SECONDS * recording.rate), -(-recording.frames // _MOST_BLOCKS)
        )
        starts = np.arange(0, recording.frames, width)
        sizes = np.add.reduceat(recording.valid, starts, dtype=np.int64)
        filled = 2 * sizes >= min(width, sizes.max())
        starts, sizes = starts[filled], sizes[filled]
        means = np.zeros((len(starts), recording.cells), np.float32)

        def average(piece: int) -> None:
            part = slice(piece * _BLOCKS_PER_PIECE, (piece + 1) * _BLOCKS_PER_PIECE)
            _add_frames(read_only(recording.traces), recording.valid, starts[part], width, means[part])
            means[part] /= sizes[part, None].astype(np.float32)

        in_threads(average, -(-len(starts) // _BLOCKS_PER_PIECE), "Following the baselines")
        return cls(means, starts, sizes, width)


@compiled()
def _add_frames(
    traces: np.ndarray, valid: np.ndarray, starts: np.ndarray, width: int, sums: np.ndarray
) -> None:
    for block, start in enumerate(starts):
        total = sums[block]
        for frame in range(start, min(start + width, len(traces))):
            if valid[frame]:
                row = traces[frame]
                for cell in range(len(row)):
                    total[cell] += row[cell]


def some(texts: Iterable[str]) -> str:
    """The first few of a list, for a message."""
    texts = list(texts)
    return ", ".join(texts[:NAMES_SHOWN]) + (", ..." if len(texts) > NAMES_SHOWN else "")


def moments(recording: Recording, frames: Iterable[int]) -> str:
    return some(f"{recording.times[frame]:.1f} s" for frame in frames)
