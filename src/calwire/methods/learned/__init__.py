"""The default method: small neural networks, trained on simulated and real spike trains. See docs/learned.md.

The modules that do the work load Numba and SciPy, so they are imported on first use.
"""

from __future__ import annotations

import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calwire.methods.estimate import Estimate
    from calwire.signals import Activity

# Beyond these, cells are taken in tiles and frames in pieces, of the sizes that the training had.
MOST_CELLS_WHOLE = 1500
MOST_FRAMES_WHOLE = 300_000


def link_probabilities(activity: Activity) -> Estimate:
    from calwire.methods.learned.inference import estimate

    return estimate(activity)


@cache
def weights_digest() -> str:
    """The SHA-256 of the shipped weights and of the record of their training."""
    paths = sorted((files(__package__) / "weights").iterdir(), key=lambda path: path.name)
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def memory_needed(cells: int, frames: int) -> float:
    """Bytes at the peak, beside the traces themselves. Tiles and pieces bound the two greatest terms."""
    samples = cells * min(frames, MOST_FRAMES_WHOLE)
    if cells <= MOST_CELLS_WHOLE:
        return 1200 * cells**2 + 10 * samples
    return 1.7e9 + 68 * cells**2 + 10 * samples
