"""The results of ImageJ's Multi Measure, in which only the Mean columns are traces."""

from __future__ import annotations

import re

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.io.tables.grid import Grid

MEASURES = (
    "Area|Mean|StdDev|Mode|Min|Max|XM|YM|X|Y|Perim\\.|BX|BY|Width|Height|Major|Minor|Angle|Circ\\.|Feret[XY]?|"
    "FeretAngle|MinFeret|IntDen|RawIntDen|Median|Skew|Kurt|%Area|AR|Round|Solidity|Ch|Slice|Frame|Group|Length"
)
MEASURE_OF_ROI = re.compile(rf"({MEASURES})(?:(\d+)|\((.*)\))")
CENTRES = (("X", "Y"), ("XM", "YM"))


def measures(grid: Grid) -> dict[int, tuple[str, str]]:
    """The measure and the ROI of each column of a wide table; empty for a table of any other origin."""
    matches = {column: MEASURE_OF_ROI.fullmatch(name) for column, name in enumerate(grid.names)}
    found = {column: (match[1], match[2] or match[3]) for column, match in matches.items() if match}
    has_means = any(measure == "Mean" for measure, _ in found.values())
    if 2 * len(found) < len(grid.numeric):
        return {}
    if not has_means and any(measure in ("Area", "IntDen", "RawIntDen") for measure, _ in found.values()):
        raise InputError(
            'This ImageJ table has no Mean columns. Measure again with "Mean gray value" ticked.'
        )
    return found if has_means else {}


def wide_positions(grid: Grid, found: dict[int, tuple[str, str]], rois: list[str]) -> np.ndarray | None:
    """The centre of each ROI, if it was measured."""
    column_of = {key: column for column, key in found.items()}
    for axes in CENTRES:
        if all((axis, roi) in column_of for roi in rois for axis in axes):
            return np.array(
                [[np.median(grid.numbers(column_of[axis, roi])) for axis in axes] for roi in rois]
            )
    return None


def slice_column(grid: Grid) -> int | None:
    """In a long table, the column that counts the images. The ROIs take turns within each."""
    if "Mean" not in grid.names:
        return None
    counters = [grid.names.index(name) for name in ("Frame", "Slice") if name in grid.names]
    rows = len(grid.values)
    counter = next((c for c in counters if 1 < len(np.unique(grid.numbers(c))) <= rows / 2), None)
    measured = [name for name in grid.names if re.fullmatch(MEASURES, name)]
    if not counters and len(measured) > 1 and len(measured) >= len(grid.numeric) - 1:
        raise InputError(
            "This ImageJ table does not say which ROI and slice each row is for. In Multi Measure, tick "
            '"One row per slice", or tick "Stack position" in Set Measurements.'
        )
    return counter


def stack_axes(grid: Grid) -> dict[str, pl.Series]:
    """Each row's channel and depth in a hyperstack, as far as the table gives them."""
    columns = {measure: column for column, (measure, _) in measures(grid).items()}
    if "Mean" in grid.names:
        columns = {name: column for column, name in enumerate(grid.names)}
    axes = {"channel": grid.labels(columns["Ch"])} if "Ch" in columns and "Mean" not in grid.names else {}
    if {"Slice", "Frame"} <= columns.keys() and grid.labels(columns["Frame"]).n_unique() > 1:
        axes["slice"] = grid.labels(columns["Slice"])
    return axes
