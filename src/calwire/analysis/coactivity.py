"""Which cells fire together. This says nothing about synapses."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import polars as pl

from calwire.analysis.assemblies import find_assemblies
from calwire.analysis.coincidences import find_coincidences
from calwire.analysis.correlation import correlation_matrix, signal_and_noise
from calwire.analysis.event_tables import burst_table
from calwire.analysis.graph_null import measure_against_null
from calwire.analysis.tiling import tiling_coefficients
from calwire.errors import InputError
from calwire.signals.audit import Audited
from calwire.signals.bursts import find_bursts
from calwire.signals.events import Events

# An assembly is active when at least this share of its members begin an event, and chance seldom gives that.
LEAST_SHARE_ACTIVE = 0.25
_NUMBERS = (int, float, np.integer, np.floating)


class Coactivity:
    """Which cells fire together, from `calwire.coactivity`. It makes no claim about synapses.

    The matrices are symmetric and in the recording's order of cells. A cell that has no events, or that the
    audit excluded, has NaN in its row and column.

    Attributes
    ----------
    names : list of str
    correlation : array of shape (cells, cells)
        Pearson's correlation of the cells' event amplitudes, summed over about a second.
    pairs : polars.DataFrame
        The pairs beyond chance, most significant first: `first`, `second`, their `correlation`, the `ratio`
        of their coincidences to chance, the `p_value`, and `beyond_bursts`, which is true if they coincide
        even more than the whole population's activity explains.
    assemblies : list of lists of str
        The members of each assembly, strongest assembly first. A cell may be in several, or in none.
    fdr : float
        The false discovery rate of `pairs`.
    window : float
        The seconds within which two events coincide.

    Examples
    --------
    >>> import calwire
    >>> together = calwire.coactivity(calwire.simulate(cells=16, seconds=120)[0])
    >>> together.graph["measure"].to_list()
    ['density', 'clustering', 'efficiency']
    """

    def __init__(
        self, usable: Audited, names: list[str], events: Events, fdr: float, window: float | None
    ) -> None:
        if not (isinstance(fdr, _NUMBERS) and 0 <= fdr <= 1):
            raise InputError(f"fdr is a share from 0 to 1, not {fdr!r}.")
        if not (window is None or (isinstance(window, _NUMBERS) and 0 < window <= events.bins.seconds / 10)):
            raise InputError(
                f"window is in seconds, above 0 and up to a tenth of the recording, not {window!r}."
            )
        found = find_coincidences(events, fdr, window)
        correlation, labels = correlation_matrix(events), pl.Series(usable.recording.names, dtype=pl.String)
        # Two traces that may be one cell fire together for no biological reason.
        twins = [min(pair) * events.cells + max(pair) for pair in usable.twins]
        distinct = ~np.isin(found.first * events.cells + found.second, twins)
        self._usable, self._events, self._members = usable, events, find_assemblies(events, found)
        self._first, self._second = found.first[distinct], found.second[distinct]
        self.names, self.fdr, self.window = names, fdr, window or found.window
        self.correlation = usable.widen(correlation)
        self.assemblies: list[list[str]] = [labels.gather(members).to_list() for members in self._members]
        self.pairs = pl.DataFrame(
            {
                "first": labels.gather(self._first),
                "second": labels.gather(self._second),
                "correlation": correlation[self._first, self._second],
                "ratio": found.ratio[distinct],
                "p_value": found.p_value[distinct],
                "beyond_bursts": found.beyond_bursts[distinct],
            }
        )

    @cached_property
    def activations(self) -> pl.DataFrame:
        """When each assembly is active: its index in `assemblies`, then the columns of `calwire.bursts`."""
        events = self._events
        by_cell = np.split(np.arange(len(events)), np.cumsum(events.counts))

        def table(index: int, members: np.ndarray) -> pl.DataFrame:
            own = events.where(np.concatenate([np.empty(0, int), *(by_cell[cell] for cell in members)]))
            moments = burst_table(find_bursts(own, LEAST_SHARE_ACTIVE, self.fdr), events.bins)
            return moments.insert_column(0, pl.Series("assembly", np.full(len(moments), index)))

        return pl.concat(table(*each) for each in enumerate(self._members or [np.empty(0, int)]))

    @cached_property
    def sttc(self) -> np.ndarray:
        """The spike time tiling coefficient of the events within `window`, as (cells, cells)."""
        return self._usable.widen(tiling_coefficients(self._events, self.window))

    @cached_property
    def graph(self) -> pl.DataFrame:
        """Each `measure` of the network of `pairs` among the active cells, and its `value`.

        `null` is its mean in random networks where each cell has as many partners. Those give a value
        outside `low` to `high` one time in twenty.
        """
        return measure_against_null(self._first, self._second, np.flatnonzero(self._events.counts))

    @property
    def signal_correlation(self) -> np.ndarray | None:
        """The correlation of what the stimuli and behaviour predict, as (cells, cells); None without them.

        A cell that does not respond reliably has NaN.
        """
        return self._signal_and_noise[0]

    @property
    def noise_correlation(self) -> np.ndarray | None:
        """The correlation of what the stimuli and behaviour leave, as (cells, cells); None without them."""
        return self._signal_and_noise[1]

    @cached_property
    def _signal_and_noise(self) -> list[np.ndarray | None]:
        parts = signal_and_noise(self._events, self._usable.recording)
        return [None, None] if parts is None else [self._usable.widen(part) for part in parts]

    def __repr__(self) -> str:
        return (
            f"Coactivity({len(self.names)} cells, {len(self.pairs)} pairs, {len(self.assemblies)} assemblies)"
        )
