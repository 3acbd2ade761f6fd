"""Tables and graphs for other programs, in which cell names stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import networkx as nx

# What XML cannot hold, and the backslash of text that looks like one of these spelled out.
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|\\(?=x[01][0-9a-f])")


def as_spreadsheet_text(texts: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Such text that has apostrophes in front already gets one more, so that different names stay different.
    """
    return texts.str.replace(r"^('*[=+\-@\t\r])", "'${1}")


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write a table as CSV."""
    write_parts(table.columns, [table], path)


def write_parts(headings: Sequence[str], parts: Iterable[pl.DataFrame], path: Path) -> None:
    """Write a table that comes in parts, so that it need never be in memory whole."""
    with path.open("wb") as file:
        for part in chain([pl.DataFrame([headings], orient="row")], parts):
            # Polars would read a column's name such as "*" as a pattern, so columns go by their numbers.
            numbered = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(part)])
            safe = numbered.with_columns(as_spreadsheet_text(pl.col(pl.String)))
            safe.write_csv(file, include_header=False)


def write_graphml(graph: nx.DiGraph, path: Path) -> None:
    """Write a graph with each cell's name as its label."""
    import networkx as nx

    graph = nx.relabel_nodes(graph, {name: _as_xml_text(name) for name in graph})
    for name, attributes in graph.nodes(data=True):
        plain = {
            _as_xml_text(key): value if isinstance(value, int | float) else _as_xml_text(str(value))
            for key, value in attributes.items()
        }
        attributes.clear()
        attributes.update(plain, label=name)
    # With named keys, a reader finds label, x, y and weight by a key's id as well as by its name.
    with path.open("wb") as file:
        nx.write_graphml(graph, file, named_key_ids=True)


def write_page(page: str, path: Path) -> None:
    """Write HTML. Bytes of a file's name that are not UTF-8 are spelled out."""
    path.write_text(page, "utf-8", errors="backslashreplace")


def _as_xml_text(text: str) -> str:
    return NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)
