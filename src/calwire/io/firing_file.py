"""A result's events, bursts and coactivity as plain arrays, and as CSV files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire.core.firing import CoactiveCells, Firing
from calwire.io.outputs import write_table

COACTIVE = "coactive/"


def write_firing_tables(firing: Firing, names: Sequence[str], folder: Path) -> None:
    """Write events.csv, bursts.csv and the other tables of `Firing.tables`."""
    for title, table in firing.tables(names).items():
        write_table(table, folder / f"{title}.csv")


def firing_arrays(held: Firing | CoactiveCells, prefix: str = "") -> dict[str, Any]:
    """An array for each attribute that is not None. A table has one for each column, as TABLE.COLUMN."""
    arrays: dict[str, Any] = {}
    for field in fields(held):
        name, value = prefix + field.name, getattr(held, field.name)
        if isinstance(value, CoactiveCells):
            arrays |= firing_arrays(value, COACTIVE)
        elif isinstance(value, pl.DataFrame):
            for column in value:
                values = column.to_numpy()
                arrays[f"{name}.{column.name}"] = values.astype(str) if column.dtype == pl.String else values
        elif value is not None:
            arrays[name] = np.asarray(value)
    return arrays


def firing_from(arrays: Mapping[str, np.ndarray]) -> Firing:
    """The reverse of `firing_arrays`."""
    coactive = {key.removeprefix(COACTIVE): arrays[key] for key in arrays if key.startswith(COACTIVE)}
    rest = {key: arrays[key] for key in arrays if not key.startswith(COACTIVE)}
    return Firing(**_attributes(rest), coactive=CoactiveCells(**_attributes(coactive)) if coactive else None)


def _attributes(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    tables: dict[str, dict[str, np.ndarray]] = {}
    for key, values in arrays.items():
        name, _, column = key.partition(".")
        if column:
            tables.setdefault(name, {})[column] = values
        else:
            attributes[name] = values if values.ndim else values.item()
    return attributes | {name: pl.DataFrame(columns, nan_to_null=True) for name, columns in tables.items()}
