"""The container for an inferred network, and its folder on disk."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from calwire.core.findings import Finding
from calwire.core.links import DEFAULT_FDR, DEFAULT_LINKS_PER_CELL, LinkChoice, Links, choose_links
from calwire.core.measures import Measures
from calwire.core.notebook import card
from calwire.core.overview import Overview
from calwire.errors import InputError
from calwire.io.stored import naming
from calwire.io.writing import FORMAT_VERSION, needs_writing, new_folder, read_manifest

if TYPE_CHECKING:
    import networkx as nx
    import polars as pl

SCORES, ACTIVITY, MEASURES = "scores.npy", "activity.npz", "measures.npz"
OPTIONAL_MATRICES = ("probability", "confidence")
PLAIN_FIELDS = ("name", "method", "rate", "unresolved", "request", "settings", "details", "notes", "names")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A score for every directed pair of cells.

    Attributes
    ----------
    scores : array of shape (cells, cells)
        [source, target]; higher is more likely a link. An excluded cell's row and column are NaN.
    probability : array of shape (cells, cells), or None
        The chance of each link, where the method is calibrated.
    confidence : array of shape (cells, cells), or None
        One less each pair's local false discovery rate, where a null model stands in for probabilities.
    unresolved : str or None
        Why this recording cannot resolve its wiring.
    excluded : dict
        The reason for each cell that was left out, by its index.
    request, settings : dict
        What was asked, with the input's digest; and every setting used, automatic ones too.
    details : dict
        What the method has to add, such as its coefficients.
    notes, audit : list of str, list of Finding
        What was taken from the file; and the outcome of each check on the traces.
    activity_measures, wiring_measures : Measures or None
        The second only where there are probabilities and some link was found.
    reliability : dict
        What inference on parts of the recording showed, if that was asked for. `trust` includes it.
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
    unresolved: str | None = None
    positions: np.ndarray | None = None
    excluded: dict[int, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    audit: list[Finding] = field(default_factory=list)
    activity_measures: Measures | None = None
    wiring_measures: Measures | None = None
    reliability: dict[str, float | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for matrix in (self.scores, self.probability, self.confidence):
            if matrix is not None and matrix.shape != (self.cells, self.cells):
                raise InputError(f"A matrix of shape {matrix.shape} does not fit {self.cells} cells.")

    @property
    def cells(self) -> int:
        return len(self.names)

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
                "of links with top= (--top on the command line), or the method learned, sparse or bayes."
            )
        return choice

    def chosen(self, choice: LinkChoice) -> Links:
        """The chosen links, and how many are expected to be false. Every output takes its links from here."""
        choice = self.effective_choice(choice)
        if self.unresolved is not None:
            return choose_links(self.strength, None, choice)
        chance = self.confidence if self.probability is None else self.probability
        return choose_links(self.scores, chance, choice)

    def pairs(self, choice: LinkChoice) -> tuple[np.ndarray, np.ndarray]:
        """Indices of the sources and targets of the chosen links, best first."""
        links = self.chosen(choice)
        return links.sources, links.targets

    def links(
        self, fdr: float | None = None, *, top: int | None = None, density: float | None = None
    ) -> pl.DataFrame:
        """A table of source, target, score and any probability, best first.

        Parameters
        ----------
        fdr : float, optional
            Take the most probable links whose expected share of false ones is at most this.
        top : int, optional
            Take this many.
        density : float, optional
            Take this share of the scored pairs.

        With no choice: fdr=0.1 if the method has an error rate, no links if the wiring is
        unresolved, and otherwise five times as many links as cells.
        """
        import polars as pl

        sources, targets = self.pairs(LinkChoice(fdr, top, density))
        names = pl.Series(self.names, dtype=pl.String)
        columns = {"source": names[sources], "target": names[targets], "score": self.scores[sources, targets]}
        if self.probability is not None:
            columns["probability"] = self.probability[sources, targets]
        return pl.DataFrame(columns)

    def trust(
        self, fdr: float | None = None, *, top: int | None = None, density: float | None = None
    ) -> dict[str, float | None]:
        """The expected precision and recall of the links that `links` gives, None where unknown."""
        links = self.chosen(LinkChoice(fdr, top, density))
        precision = recall = None
        if links.expected_false is not None and len(links):
            precision = 1 - links.expected_false / len(links)
            if self.wiring_measures and (total := self.wiring_measures.whole["links"]):
                recall = min(precision * len(links) / total, 1.0)
        return {"expected_precision": precision, "expected_recall": recall, **self.reliability}

    @property
    def measures(self) -> dict[str, Measures]:
        """The groups of measures that there are, under "activity" and "wiring"."""
        groups = {"activity": self.activity_measures, "wiring": self.wiring_measures}
        return {name: group for name, group in groups.items() if group}

    def cell_table(
        self, fdr: float | None = None, *, top: int | None = None, density: float | None = None
    ) -> pl.DataFrame:
        """A row for each cell: its position, its inputs and outputs among `links`, and its measures."""
        import polars as pl

        sources, targets = self.pairs(LinkChoice(fdr, top, density))
        table = pl.DataFrame(
            {
                "cell": self.names,
                **dict(zip("xyz", [] if self.positions is None else self.positions.T, strict=False)),
                "inputs": np.bincount(targets, minlength=self.cells),
                "outputs": np.bincount(sources, minlength=self.cells),
                "excluded": pl.Series(map(self.excluded.get, range(self.cells)), dtype=pl.String),
                **{name: values for group in self.measures.values() for name, values in group.cells.items()},
            }
        )
        return table.fill_nan(None).with_columns(pl.col("^module$").cast(pl.Int64))

    def to_networkx(
        self, fdr: float | None = None, *, top: int | None = None, density: float | None = None
    ) -> nx.DiGraph:
        """A directed graph of every cell, with the links that `links` gives."""
        import networkx as nx

        graph = nx.DiGraph(method=self.method)
        for cell, name in enumerate(self.names):
            place = [] if self.positions is None else self.positions[cell].tolist()
            graph.add_node(name, **dict(zip("xyz", place, strict=False)))
        for cell, reason in self.excluded.items():
            graph.nodes[self.names[cell]]["excluded"] = reason
        for link in self.links(fdr, top=top, density=density).iter_rows(named=True):
            # Graph programs need a positive weight, which a score is not always.
            weight = max(link.get("probability", 1.0), 1e-6)
            graph.add_edge(link.pop("source"), link.pop("target"), weight=weight, **link)
        return graph

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the result's folder. One with the same input and settings is left as it is."""
        folder = Path(folder)
        if needs_writing(folder, {"request": self.request}, overwrite):
            with new_folder(folder, self.manifest(), overwrite) as draft:
                self.write_arrays(draft)

    def manifest(self) -> dict[str, Any]:
        """The result's part of run.json."""
        return {
            "layout": "[source, target]",
            "excluded": {self.names[cell]: reason for cell, reason in self.excluded.items()},
            **{name: getattr(self, name) for name in PLAIN_FIELDS},
            "audit": [asdict(finding) for finding in self.audit],
            "measures": {name: group.whole for name, group in self.measures.items()},
            "intervals": {name: group.intervals for name, group in self.measures.items() if group.intervals},
            "trust": self.trust(),
            "reliability": self.reliability,
            "positions": None if self.positions is None else self.positions.tolist(),
        }

    def write_arrays(self, folder: Path) -> None:
        np.save(folder / SCORES, self.scores)
        for name in OPTIONAL_MATRICES:
            if (matrix := getattr(self, name)) is not None:
                np.save(folder / f"{name}.npy", matrix)
        held = {name: array for name, array in vars(self.activity).items() if array is not None}
        np.savez_compressed(folder / ACTIVITY, **held)
        columns: dict[str, Any] = {
            f"{name}.{column}": values
            for name, group in self.measures.items()
            for column, values in group.cells.items()
        }
        np.savez(folder / MEASURES, **columns)

    def __repr__(self) -> str:
        return f"Result({self.method}, {self.cells} cells{', unresolved' if self.unresolved else ''})"

    def _repr_html_(self) -> str:
        links = self.chosen(LinkChoice())
        if self.unresolved:
            found = f"none, as the wiring cannot be resolved. {self.unresolved}"
        elif links.expected_false is None:
            found = "a ranking of pairs; the share of false ones is unknown"
        else:
            level = f"at a false discovery rate of {DEFAULT_FDR:.0%}"
            found = f"{len(links):,} {level}; {links.expected_false:,.1f} expected to be false"
        facts = {
            "Method": self.method,
            "Cells": f"{self.cells:,}" + f" ({len(self.excluded):,} excluded)" * bool(self.excluded),
            "Frames": f"{len(self.activity.population):,} at {self.rate:g} Hz",
            "Links": found,
            "Audit": " ".join(finding.text for finding in self.audit if finding.found),
        }
        return card(f"Result {self.name}".strip(), facts)


def load_result(folder: str | Path) -> Result:
    """Read a folder written by `Result.save` or by `calwire infer`."""
    folder = Path(folder)
    with naming(folder):
        manifest = read_manifest(folder)
        if manifest is None or SCORES not in manifest["files"]:
            raise InputError("This is not a result. Give a folder that `calwire infer` wrote.")
        if manifest.get("format_version") != FORMAT_VERSION:
            raise InputError(f"Read this result with calwire {manifest['calwire_version']}, which wrote it.")
        try:
            return _read_result(folder, manifest)
        except (FileNotFoundError, EOFError, KeyError, ValueError, BadZipFile) as error:
            raise InputError(f"The result is damaged ({error}). Infer it again with --overwrite.") from error


def _read_result(folder: Path, manifest: dict[str, Any]) -> Result:
    with np.load(folder / ACTIVITY) as arrays:
        activity = Overview(**arrays)
    return Result(
        scores=np.load(folder / SCORES),
        **{
            name: np.load(folder / f"{name}.npy")
            for name in OPTIONAL_MATRICES
            if f"{name}.npy" in manifest["files"]
        },
        activity=activity,
        positions=None if manifest["positions"] is None else np.array(manifest["positions"]),
        excluded={manifest["names"].index(name): reason for name, reason in manifest["excluded"].items()},
        audit=[Finding(**finding) for finding in manifest.get("audit", [])],
        activity_measures=_read_measures(folder, manifest, "activity"),
        wiring_measures=_read_measures(folder, manifest, "wiring"),
        reliability=manifest.get("reliability", {}),
        **{name: manifest[name] for name in PLAIN_FIELDS},
    )


def _read_measures(folder: Path, manifest: dict[str, Any], group: str) -> Measures | None:
    if group not in manifest.get("measures", {}):
        return None
    with np.load(folder / MEASURES) as arrays:
        cells = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{group}.")}
    return Measures(manifest["measures"][group], cells, manifest["intervals"].get(group, {}))
