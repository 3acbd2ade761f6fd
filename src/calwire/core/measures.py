"""The container for what was measured of a recording or a network."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Measures:
    """What was measured of a recording's activity, or of its wiring.

    Attributes
    ----------
    whole : dict
        A figure for each measure. None if it is undefined, or withheld as the evidence cannot carry it.
    cells : dict of arrays of shape (cells,)
        Each cell's measures, as booleans or as floats that are NaN where unknown.
    intervals : dict
        The lower and upper end of the 95% interval, for the figures that have one.
    """

    whole: dict[str, float | None] = field(default_factory=dict)
    cells: dict[str, np.ndarray] = field(default_factory=dict)
    intervals: dict[str, list[float]] = field(default_factory=dict)

    def over(self, kept: np.ndarray, cells: int) -> Measures:
        """The same for a recording of `cells` cells, of which those at `kept` were measured."""
        widened = {}
        for name, values in self.cells.items():
            widened[name] = np.zeros(cells, bool) if values.dtype == bool else np.full(cells, np.nan)
            widened[name][kept] = values
        return replace(self, cells=widened)
