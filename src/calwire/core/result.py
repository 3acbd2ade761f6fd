"""The container for an inferred network: data, checks and the choice of links.

`Result.save` and the notebook's card are thin calls into io/ and report/, which are imported on use.
They are the only imports from here that run against the layers.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from calwire.core import result_tables
from calwire.core.findings import Finding
from calwire.core.firing import Firing
from calwire.core.links import (
    DEFAULT_FDR,
    DEFAULT_LINKS_PER_CELL,
    EXCITATORY,
    INHIBITORY,
    LinkChoice,
    Links,
    check_kind,
    choose_links,
)
from calwire.core.measures import Measures
from calwire.core.overview import Overview
from calwire.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import polars as pl
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A score for every directed pair of cells, as `infer` and `load_result` return it.

    Every matrix has the shape (cells, cells) and is [source, target]. An excluded cell's values are NaN.

    Attributes
    ----------
    scores : matrix
        Higher is more likely an excitatory link.
    probability : matrix or None
        The chance of each excitatory link, where the method is calibrated.
    confidence : matrix or None
        One less each pair's local false discovery rate, where a null model stands in for probabilities.
    inhibition : matrix or None
        The chance of each inhibitory link, where the method estimates it.
    inhibitory_cells : array of shape (cells,), or None
        The chance that each cell is inhibitory.
    shared_drive : float or None
        The share of the activity, from 0 to 1, that rises and falls in many cells together.
    unresolved : str or None
        Why this recording cannot resolve its wiring.
    causes : list of str
        The same reasons one by one, each with the cells that it concerns.
    labels : polars.DataFrame or None
        The recording's labels, with a row for each cell.
    excluded : dict
        The reason for each cell that was left out, by its index.
    request, settings, details : dict
        What was asked, with digests of the input and weights; every setting used; what the method adds.
    notes, audit : list of str, list of Finding
        What was taken from the file; and the outcome of each check on the traces.
    activity_measures, wiring_measures : Measures or None
        The second only where there are probabilities and some link was found.
    firing : Firing or None
        The events, bursts and coactivity, which `activity_tables` gives. None in a folder of release 0.1.0.
    reliability : dict
        What inference on parts of the recording showed, if that was asked for. `trust` includes it.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> result = calwire.infer(recording, "xcorr")
    >>> result, result.scores.shape
    (Result(xcorr, 16 cells), (16, 16))
    """

    scores: np.ndarray
    names: list[str]
    method: str
    rate: float
    activity: Overview
    request: dict[str, Any]
    name: str = ""
    probability: np.ndarray | None = None
    confidence: np.ndarray | None = None
    inhibition: np.ndarray | None = None
    inhibitory_cells: np.ndarray | None = None
    shared_drive: float | None = None
    unresolved: str | None = None
    causes: list[str] = field(default_factory=list)
    positions: np.ndarray | None = None
    labels: pl.DataFrame | None = None
    excluded: dict[int, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    audit: list[Finding] = field(default_factory=list)
    activity_measures: Measures | None = None
    wiring_measures: Measures | None = None
    firing: Firing | None = None
    reliability: dict[str, float | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for matrix in self.matrices.values():
            if matrix.shape != (self.cells, self.cells):
                raise InputError(f"A matrix of shape {matrix.shape} does not fit {self.cells} cells.")
        for rows in (self.inhibitory_cells, self.positions, self.labels):
            if rows is not None and len(rows) != self.cells:
                raise InputError(f"There are values for {len(rows)} cells and names for {self.cells}.")

    @property
    def cells(self) -> int:
        """The number of cells, excluded ones too."""
        return len(self.names)

    @property
    def matrices(self) -> dict[str, np.ndarray]:
        """The matrices that this result has, by the names of their attributes."""
        names = ("scores", "probability", "confidence", "inhibition")
        return {name: matrix for name in names if (matrix := getattr(self, name)) is not None}

    @property
    def measures(self) -> dict[str, Measures]:
        """The groups of measures that there are, under "activity" and "wiring"."""
        groups = {"activity": self.activity_measures, "wiring": self.wiring_measures}
        return {name: group for name, group in groups.items() if group}

    @property
    def has_error_rate(self) -> bool:
        """Whether links can be called at a false discovery rate, and not merely ranked."""
        return (self.probability is not None or self.confidence is not None) and self.unresolved is None

    @property
    def strength(self) -> np.ndarray:
        """The matrix that puts the links in order: the probabilities, or else the scores."""
        return self.scores if self.probability is None else self.probability

    @property
    def strength_name(self) -> str:
        """Which of the two `strength` is: "probability" or "score"."""
        return "score" if self.probability is None else "probability"

    def effective_choice(self, choice: LinkChoice) -> LinkChoice:
        """The choice itself if this result can honour it, or the default where none was made."""
        takes_fdr = self.has_error_rate or self.unresolved is not None
        if not choice.given:
            ranking = LinkChoice(top=DEFAULT_LINKS_PER_CELL * self.cells)
            return LinkChoice(fdr=DEFAULT_FDR) if takes_fdr else ranking
        if choice.fdr is not None and not takes_fdr:
            raise InputError(
                f"{self.method} only ranks pairs, and cannot hold a false discovery rate. Choose a number "
                "of links with top= (--top on the command line), or use the default method."
            )
        return choice

    def scores_of(self, kind: str) -> np.ndarray:
        """The matrix that ranks links of this kind: `scores` or `inhibition`."""
        check_kind(kind)
        if kind == EXCITATORY:
            return self.scores
        if self.inhibition is None:
            raise InputError(
                f"This result of the method {self.method} has no estimate of inhibition. "
                + (self.unresolved or "Infer it again with the default method.")
            )
        return self.inhibition

    def chosen(self, choice: LinkChoice, kind: str = EXCITATORY) -> Links:
        """The chosen links, and how many are expected to be false. Every output takes its links from here."""
        check_kind(kind)
        if self.unresolved is not None:
            return choose_links(self.strength, None, choice if kind == EXCITATORY else LinkChoice())
        if kind == EXCITATORY:
            chance = self.confidence if self.probability is None else self.probability
            return choose_links(self.scores, chance, self.effective_choice(choice))
        return choose_links(
            self.scores_of(kind), self.inhibition, choice if choice.given else choice.as_fdr()
        )

    def pairs(self, choice: LinkChoice) -> tuple[np.ndarray, np.ndarray]:
        """Indices of the sources and targets of the chosen excitatory links, best first."""
        links = self.chosen(choice)
        return links.sources, links.targets

    def inhibitory_beside(self, choice: LinkChoice) -> Links | None:
        """The inhibitory links that go with a choice of excitatory ones; None if there is no estimate.

        They are always called at a false discovery rate: a number of links would list some where none exist.
        """
        return None if self.inhibition is None else self.chosen(choice.as_fdr(), INHIBITORY)

    def links(
        self,
        fdr: float | None = None,
        *,
        top: int | None = None,
        density: float | None = None,
        kind: str = EXCITATORY,
    ) -> pl.DataFrame:
        """A table of links, best first.

        With no choice, fdr is 0.1 if the method has an error rate, no links are given if the wiring is
        unresolved, and a mere ranking gives five times as many links as cells.

        Parameters
        ----------
        fdr : float, optional
            Take the most probable links whose expected share of false ones is at most this.
        top : int, optional
            Take this many.
        density : float, optional
            Take this share of the scored pairs.
        kind : {"excitatory", "inhibitory"}
            An inhibitory link's score is its probability.

        Returns
        -------
        polars.DataFrame
            The columns source, target, score and any probability.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> calwire.infer(recording, "xcorr").links(top=8).columns
        ['source', 'target', 'score']
        """
        links = self.chosen(LinkChoice(fdr, top, density), kind)
        if self.unresolved and len(links):
            warnings.warn(f"These pairs are no evidence of wiring. {self.unresolved}", stacklevel=2)
        return result_tables.link_table(self, links, kind)

    def trust(
        self, fdr: float | None = None, *, top: int | None = None, density: float | None = None
    ) -> dict[str, float | None]:
        """How far to trust the excitatory links that `links` gives for the same arguments.

        Returns
        -------
        dict
            expected_precision and expected_recall, from 0 to 1 or None if unknown, and any `reliability`.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> calwire.infer(recording, "xcorr").trust()  # a mere ranking
        {'expected_precision': None, 'expected_recall': None}
        """
        return self.trust_in(self.chosen(LinkChoice(fdr, top, density)))

    def trust_in(self, links: Links) -> dict[str, float | None]:
        """The figures of `trust`, for links that are already chosen."""
        precision = recall = None
        if links.expected_false is not None and len(links):
            precision = 1 - links.expected_false / len(links)
            if self.wiring_measures and (total := self.wiring_measures.whole.get("links")):
                recall = min(precision * len(links) / total, 1.0)
        return {"expected_precision": precision, "expected_recall": recall, **self.reliability}

    def cell_table(
        self, fdr: float | None = None, *, top: int | None = None, density: float | None = None
    ) -> pl.DataFrame:
        """A row for each cell, with its links among those that `links` gives for the same arguments.

        Returns
        -------
        polars.DataFrame
            Each cell's name, position, numbers of inputs and outputs, measures and labels.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> calwire.infer(recording, "xcorr").cell_table(top=8)["inputs"].sum()
        8
        """
        return result_tables.cell_table(self, LinkChoice(fdr, top, density))

    def activity_tables(self) -> dict[str, pl.DataFrame]:
        """The events, bursts, time course, epochs and coactivity, under the names of their CSV files.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> calwire.infer(recording, "xcorr").activity_tables()["events"].columns
        ['cell', 'onset', 'amplitude', 'width']
        """
        return self.firing.tables(self.names) if self.firing else {}

    def to_networkx(
        self,
        fdr: float | None = None,
        *,
        top: int | None = None,
        density: float | None = None,
        kind: str = EXCITATORY,
    ) -> nx.DiGraph:
        """A graph of every cell, with the links that `links` gives. `kind` may also be "both".

        Returns
        -------
        networkx.DiGraph
            Cells have their positions and labels; links have a kind, a weight and the columns of `links`.
            If the wiring is unresolved, there are no links whatever the choice.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> graph = calwire.infer(recording, "xcorr").to_networkx(top=8)
        >>> len(graph), len(graph.edges)
        (16, 8)
        """
        return result_tables.graph(self, LinkChoice(fdr, top, density), kind)

    def to_pandas(self, table: str = "links", **choice: Any) -> pd.DataFrame:
        """The table of links or of cells for pandas, which must be installed. PyArrow is not needed.

        Parameters
        ----------
        table : {"links", "cells"}
            The table of `links`, or that of `cell_table` with the cells' names as its index.
        **choice
            The arguments of that method, such as `fdr`.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> list(calwire.infer(recording, "xcorr").to_pandas(top=8).columns)
        ['source', 'target', 'score']
        """
        if table == "links":
            return result_tables.as_pandas(self.links(**choice))
        if table == "cells":
            return result_tables.as_pandas(self.cell_table(**choice)).set_index("cell")
        raise InputError(f"There is no table {table!r}. Choose from: links, cells.")

    def to_xarray(self) -> xr.Dataset:
        """The result for xarray, which must be installed.

        Returns
        -------
        xarray.Dataset
            Each matrix over `source` and `target`, and each column of `cell_table` over `cell`.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> calwire.infer(recording, "xcorr").to_xarray().scores.sel(source="1").dims
        ('target',)
        """
        return result_tables.as_xarray(self)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a folder that `load_result` reads. One that holds this very result is left as it is.

        Parameters
        ----------
        folder : str or Path
            A new or empty folder. One that holds files of your own is never replaced.
        overwrite : bool
            Replace an earlier result.

        Examples
        --------
        >>> import calwire
        >>> recording, _ = calwire.simulate(cells=16, seconds=30)
        >>> calwire.infer(recording, "xcorr").save("saved")
        """
        from calwire.io.result_folder import save_result

        save_result(self, Path(folder), overwrite)

    def __repr__(self) -> str:
        return f"Result({self.method}, {self.cells} cells{', unresolved' if self.unresolved else ''})"

    def _repr_html_(self) -> str:
        from calwire.report.cards import result_card

        return result_card(self)
