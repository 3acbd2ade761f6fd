"""The container for what differs between two recordings of the same cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import polars as pl

GAINED, LOST = "gained", "lost"
ROSE, FELL = "rose", "fell"
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Changes:
    """What differs between two recordings of the same cells, as `calwire.changes` returns it.

    Cells have the names that they have in the first recording.

    Attributes
    ----------
    p_value : float
        Of "the wiring is the same". NaN if the wiring is unresolved.
    links : polars.DataFrame
        The links gained and lost, surest first: source, target, change ("gained" or "lost"), the
        transmission before and after, q_value, and direction, the chance that the link points this way.
    undirected : polars.DataFrame
        The same columns for pairs that changed as surely, but in which either cell may be the source.
    cells : polars.DataFrame
        A row for each matched cell: cell, name_after, rate_before and rate_after in estimated spikes a
        second, change ("rose", "fell" or null), q_value, and untested, the reason if its links were left out.
    fdr : float
    clear_pairs : pair of ints
        In each recording, how many pairs have a peak so clear that its loss could have been seen.
    unresolved : str or None
        Why these recordings cannot show a change in wiring.
    positions : array of shape (cells, 2 or 3), or None
    notes : list of str
        How the cells were matched, and what the audit found in each recording.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> calwire.changes(recording, recording)
    Changes(16 cells, unresolved)
    """

    p_value: float
    links: pl.DataFrame
    undirected: pl.DataFrame
    cells: pl.DataFrame
    fdr: float
    clear_pairs: tuple[int, int]
    unresolved: str | None
    positions: np.ndarray | None
    notes: list[str]

    def __repr__(self) -> str:
        gained, lost = ((self.links["change"] == change).sum() for change in (GAINED, LOST))
        found = "unresolved" if self.unresolved else f"p = {self.p_value:.2g}, {gained} gained, {lost} lost"
        return f"Changes({self.cells.height} cells, {found})"
