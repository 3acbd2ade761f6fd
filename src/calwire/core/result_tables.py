"""A result as tables, a graph and labelled arrays. The methods of `Result` document them."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from calwire.core.links import EXCITATORY, INHIBITORY, KINDS, LinkChoice, Links, check_kind
from calwire.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import polars as pl
    import xarray as xr

    from calwire.core.result import Result

BOTH = "both"
LEAST_WEIGHT = 1e-6  # graph programs need positive weights
# The names of calwire's own columns, and those to which graph programs give a meaning.
_RESERVED_NAMES = {
    *("cell", "x", "y", "z", "inputs", "outputs", "excluded"),
    *("inhibitory_inputs", "inhibitory_outputs", "inhibitory_probability"),
    *("source", "target", "kind", "score", "scores", "probability", "confidence", "inhibition"),
    *("id", "label", "weight", "method", "unresolved", "size", "color", "r", "g", "b"),
}


def link_table(result: Result, links: Links, kind: str) -> pl.DataFrame:
    import polars as pl

    names, pairs = pl.Series(result.names, dtype=pl.String), (links.sources, links.targets)
    columns: dict[str, Any] = {"source": names[links.sources], "target": names[links.targets]}
    if kind == INHIBITORY:
        chance = np.empty(0) if result.inhibition is None else result.inhibition[pairs]
        columns |= {"score": chance, "probability": chance}
    else:
        columns["score"] = result.scores[pairs]
        if result.probability is not None:
            columns["probability"] = result.probability[pairs]
    return pl.DataFrame(columns)


def label_columns(result: Result) -> dict[str, pl.Series]:
    """A result's labels, under the names that they have in every output."""
    return renamed_labels(result.labels, [name for each in result.measures.values() for name in each.cells])


def renamed_labels(table: pl.DataFrame | None, measures: Iterable[str]) -> dict[str, pl.Series]:
    """The user's labels by name. A name that calwire or one of these measures has gets "label_" in front."""
    labels = {} if table is None else table.drop("cell").to_dict()
    taken = _RESERVED_NAMES.union(measures)
    columns = {}
    for given, values in labels.items():
        name = given
        while name.lower() in taken or (name != given and name in labels):
            name = f"label_{name}"
        columns[name] = values
    return columns


def cell_table(result: Result, choice: LinkChoice) -> pl.DataFrame:
    import polars as pl

    if result.unresolved:
        choice = LinkChoice()

    def degrees(links: Links, prefix: str = "") -> dict[str, np.ndarray]:
        ends = {f"{prefix}inputs": links.targets, f"{prefix}outputs": links.sources}
        return {name: np.bincount(cells, minlength=result.cells) for name, cells in ends.items()}

    columns: dict[str, Any] = {"cell": result.names, **_coordinates(result), **degrees(result.chosen(choice))}
    columns["excluded"] = pl.Series(map(result.excluded.get, range(result.cells)), dtype=pl.String)
    for group in result.measures.values():
        columns |= group.cells
    if (inhibitory := result.inhibitory_beside(choice)) is not None:
        columns |= degrees(inhibitory, "inhibitory_")
    if result.inhibitory_cells is not None:
        columns["inhibitory_probability"] = result.inhibitory_cells
    table = pl.DataFrame(columns).fill_nan(None).with_columns(pl.col("^module$").cast(pl.Int64))
    return table.hstack([values.alias(name) for name, values in label_columns(result).items()])


def graph(result: Result, choice: LinkChoice, kind: str) -> nx.DiGraph:
    import networkx as nx

    check_kind(kind, (*KINDS, BOTH))
    network = nx.DiGraph(method=result.method)
    if result.unresolved:
        network.graph["unresolved"], choice = result.unresolved, LinkChoice()
    columns: dict[str, Any] = _coordinates(result)
    if result.inhibitory_cells is not None:
        columns["inhibitory_probability"] = result.inhibitory_cells
    columns = {name: values.tolist() for name, values in columns.items()}
    columns["excluded"] = [result.excluded.get(cell) for cell in range(result.cells)]
    columns |= {name: values.to_list() for name, values in label_columns(result).items()}
    for cell, name in enumerate(result.names):
        known = {key: values[cell] for key, values in columns.items() if _is_known(values[cell])}
        network.add_nodes_from([(name, known)])

    if kind == BOTH:
        chosen = {EXCITATORY: result.chosen(choice), INHIBITORY: result.inhibitory_beside(choice)}
    else:
        chosen = {kind: result.chosen(choice, kind)}
    for each, links in chosen.items():
        for link in () if links is None else link_table(result, links, each).iter_rows(named=True):
            pair = link.pop("source"), link.pop("target")
            weight = max(link.get("probability", 1.0), LEAST_WEIGHT)
            # A pair that was chosen as both kinds keeps the more probable one.
            if weight > network.edges.get(pair, {}).get("weight", 0):
                network.add_edge(*pair, weight=weight, kind=each, **link)
    return network


def as_pandas(table: pl.DataFrame) -> pd.DataFrame:
    # Polars' own conversion needs PyArrow.
    return _optional("pandas").DataFrame({column.name: column.to_numpy(writable=True) for column in table})


def as_xarray(result: Result) -> xr.Dataset:
    variables: dict[str, Any] = {
        name: (("source", "target"), matrix) for name, matrix in result.matrices.items()
    }
    for column in cell_table(result, LinkChoice()).drop("cell"):
        variables[column.name] = ("cell", column.to_numpy(writable=True))
    attributes = {name: getattr(result, name) for name in ("method", "rate", "shared_drive", "unresolved")}
    return _optional("xarray").Dataset(
        variables,
        coords=dict.fromkeys(("source", "target", "cell"), result.names),
        attrs={name: value for name, value in attributes.items() if value is not None},
    )


def _coordinates(result: Result) -> dict[str, np.ndarray]:
    return {} if result.positions is None else dict(zip("xyz", result.positions.T, strict=False))


def _is_known(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and np.isnan(value))


def _optional(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise InputError(f"This needs {package}. Install it with: pip install {package}") from error
