"""Tables and graphs for other programs, in which cell names stay text."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import networkx as nx

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def as_spreadsheet_text(texts: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return texts.str.replace(r"^([=+\-@\t\r])", "'${1}")


def write_table(table: pl.DataFrame, path: Path, header: bool = True) -> None:
    table.with_columns(as_spreadsheet_text(pl.col(pl.String))).write_csv(path, include_header=header)


def write_graphml(graph: nx.DiGraph, path: Path) -> None:
    import networkx as nx

    names = {name: NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], name) for name in graph}
    graph = nx.relabel_nodes(graph, names)
    nx.set_node_attributes(graph, {name: name for name in graph}, "label")
    nx.write_graphml(graph, path)
