"""What a method returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Estimate:
    """A method's answer for the cells that it was given.

    Attributes
    ----------
    scores : array of shape (cells, cells)
        ``[source, target]``, finite, zero on the diagonal. Higher is more likely a link.
    probability : array of shape (cells, cells), optional
        Only where the method is calibrated.
    inhibition : array of shape (cells, cells), optional
        The probability of an inhibitory link, as ``[source, target]``.
    inhibitory_cells : array of shape (cells,), optional
        The probability that each cell is inhibitory.
    shared_drive : float, optional
        The share of the activity, from 0 to 1, that rises and falls in many cells together.
    unresolved : str, optional
        Why the method declined to name links.
    details : dict
        Anything else worth keeping, in types that JSON can hold.
    """

    scores: np.ndarray
    probability: np.ndarray | None = None
    inhibition: np.ndarray | None = None
    inhibitory_cells: np.ndarray | None = None
    shared_drive: float | None = None
    unresolved: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
