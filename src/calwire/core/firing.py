"""The container for a recording's events, bursts and coactivity."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import polars as pl

CELL_COLUMNS = ("cell", "first", "second")


@dataclass(frozen=True, eq=False, kw_only=True)
class CoactiveCells:
    """What a result keeps of `calwire.coactivity`. Cells are given by their index in the input.

    Attributes
    ----------
    correlation : array of shape (cells, cells)
    pairs : polars.DataFrame
        The most significant of the pairs beyond chance.
    pair_count, beyond_bursts : int
        The number of all pairs beyond chance, and of those among them that the bursts do not explain.
    members, activations : polars.DataFrame
        A row for each `cell` of each `assembly`, and for each time that one is active. Assemblies are
        numbered from 1, the strongest first.
    graph : polars.DataFrame
    fdr, window : float
    """

    correlation: np.ndarray
    pairs: pl.DataFrame
    pair_count: int
    beyond_bursts: int
    members: pl.DataFrame
    activations: pl.DataFrame
    graph: pl.DataFrame
    fdr: float
    window: float

    @property
    def assembly_count(self) -> int:
        """The number of assemblies."""
        return self.members["assembly"].n_unique()

    @property
    def strongest_assembly(self) -> np.ndarray:
        """The number of each cell's strongest assembly; NaN for a cell that is in none."""
        numbers = np.full(len(self.correlation), np.nan)
        np.fmin.at(numbers, self.members["cell"].to_numpy(), self.members["assembly"].to_numpy())
        return numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class Firing:
    """The events that a run counted, and what follows from them. Cells are given by their index in the input.

    Attributes
    ----------
    events, bursts : polars.DataFrame
        As from `calwire.events` and `calwire.bursts`.
    burst_intervals : array
        The seconds from each burst to the next, where no gap or join lies between them.
    time_course : polars.DataFrame
        The activity in successive windows of time.
    times : array of shape (frames,)
        Each frame's time in seconds.
    threshold : float or None
        The least amplitude of an event, if the user set one.
    epochs : polars.DataFrame or None
        The measures of each named epoch.
    coactive : CoactiveCells or None
        None if there are too few events or too many cells; `why_no_coactivity` then says which.
    """

    events: pl.DataFrame
    bursts: pl.DataFrame
    burst_intervals: np.ndarray
    time_course: pl.DataFrame
    times: np.ndarray
    threshold: float | None = None
    epochs: pl.DataFrame | None = None
    coactive: CoactiveCells | None = None
    why_no_coactivity: str | None = None

    def frames_at(self, seconds: np.ndarray | pl.Series) -> np.ndarray:
        """The first frame at or after each of these times."""
        return np.minimum(np.searchsorted(self.times, np.asarray(seconds)), len(self.times) - 1)

    @property
    def in_burst(self) -> np.ndarray:
        """Whether each frame lies in a burst."""
        onsets, durations = self.bursts["onset"], self.bursts["duration"].fill_null(0)
        inside = np.zeros(len(self.times), bool)
        for first, last in zip(self.frames_at(onsets), self.frames_at(onsets + durations), strict=True):
            inside[first : max(last, first + 1)] = True
        return inside

    def tables(self, names: Sequence[str]) -> dict[str, pl.DataFrame]:
        """Every table that there is, under the name of its CSV file, and with the cells' names."""
        import polars as pl

        tables = {"events": self.events, "bursts": self.bursts, "time_course": self.time_course}
        if self.epochs is not None:
            tables["epochs"] = self.epochs
        if self.coactive:
            tables["coactive_pairs"] = self.coactive.pairs
            tables["assemblies"] = self.coactive.members
            tables["assembly_activations"] = self.coactive.activations
        labels = pl.Series(names, dtype=pl.String)
        return {
            title: table.with_columns(
                labels.gather(table[column]).alias(column) for column in CELL_COLUMNS if column in table
            )
            for title, table in tables.items()
        }
