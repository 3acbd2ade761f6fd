"""Traces that come with their names and clock: data frames, xarray's arrays and pynapple's time series.

None of those packages is imported. Narwhals reads the data frames, and the rest are known by attributes.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calwire.core.clock import in_seconds, is_clock, taken_as_seconds, unit_unknown
from calwire.core.headings import CELL_HEADINGS, COUNT_UNITS, TRIAL, name_and_unit, names_time, unit_of
from calwire.errors import InputError, warn_of_guess


@dataclass
class Labelled:
    """`values` has frames before cells. `seconds` and `frame_numbers` have an entry for each frame."""

    values: Any
    names: list[str] | None = None
    seconds: np.ndarray | None = None
    frame_numbers: np.ndarray | None = None
    source: str = ""
    notes: list[str] = field(default_factory=list)
    unitless: str | None = None  # the heading of the times, if it states no unit

    def take_clock(self, heading: str, stamps: np.ndarray, unit: str | None = None) -> None:
        """Keep stamps as seconds where their type, unit or pace says so, and otherwise as frame numbers."""
        scale, counts = unit_of(unit or heading), (unit or name_and_unit(heading)[1]) in COUNT_UNITS
        guessed = False
        if stamps.dtype.kind in "mM":
            seconds = (stamps - stamps[0]) / np.timedelta64(1, "s")
        elif stamps.dtype.kind not in "fiu":
            return
        elif scale:
            seconds = stamps.astype(np.float64) * scale
        elif not counts and in_seconds(stamps):
            seconds, guessed = stamps.astype(np.float64), True
        else:
            self.frame_numbers = stamps.astype(np.float64)
            return
        if self.seconds is None:
            self.seconds, self.source = seconds, f"from the times in {heading!r}"
            self.unitless = repr(heading) if guessed else None

    def confirm_seconds(self, traces: np.ndarray) -> None:
        """Where the rate rests on times without a unit, warn; or refuse, if the traces decay too fast."""
        if self.unitless and self.seconds is not None:
            if not in_seconds(self.seconds, traces):
                raise InputError(f"{unit_unknown(self.unitless)}. Give it with rate=.")
            warn_of_guess(taken_as_seconds(self.unitless))


def has_headings(table: Any) -> bool:
    """Whether this is a data frame whose columns were named, and not numbered by pandas or Polars."""
    names = list(getattr(table, "columns", ()))
    return names not in (list(range(len(names))), [f"column_{place}" for place in range(len(names))])


def unpack(traces: Any) -> Labelled:
    """Separate the values from their labels. A plain array has none."""
    if isinstance(traces, np.ndarray | list | tuple):
        return Labelled(traces)
    if hasattr(traces, "time_support") and hasattr(traces, "t"):
        return _from_pynapple(traces)
    if hasattr(traces, "dims") and hasattr(traces, "coords"):
        return _from_xarray(traces)
    import narwhals as nw

    try:
        frame = nw.from_native(traces, pass_through=True, allow_series=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("More than one column has the same name; make the names distinct.") from error
    if isinstance(frame, nw.Series):
        frame = frame.alias(frame.name or "1").to_frame()
    elif isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return Labelled(traces)
    columns = {_text(column.name): _values(column) for column in frame.iter_columns()}
    if (index := nw.maybe_get_index(frame)) is None:
        return _from_columns(columns, "", None)
    if index.nlevels > 1:
        raise InputError(
            "The data frame's index has several levels. Give one row a frame and one column a cell, "
            "or a (trials, frames, cells) array."
        )
    stamps = index.tz_localize(None) if getattr(index, "tz", None) else index
    return _from_columns(columns, str(index.name or "index"), stamps.to_numpy())


def _from_pynapple(series: Any) -> Labelled:
    if not hasattr(series, "values") or series.values.ndim > 2:
        raise InputError(f"A {type(series).__name__} holds no traces. Give a TsdFrame, with a column a cell.")
    names = [_text(name) for name in series.columns] if hasattr(series, "columns") else None
    return Labelled(series.values, names, np.asarray(series.t), source="from the series' times")


def _from_xarray(array: Any) -> Labelled:
    if hasattr(array, "data_vars"):
        choices = ", ".join(map(repr, array.data_vars))
        raise InputError(f"This is a Dataset of {choices}. Give the one variable that holds the traces.")
    trials = [dim for dim in array.dims if name_and_unit(str(dim))[0] in TRIAL]
    dims = [dim for dim in array.dims if dim not in trials]
    if len(dims) not in (1, 2) or len(trials) > 1:
        raise InputError(f"The array has the dimensions {array.dims}. Give time, cell and optionally trial.")
    dims.sort(
        key=lambda dim: (not names_time(str(dim)), name_and_unit(str(dim))[0] in (*CELL_HEADINGS, "unit"))
    )
    if trials and len(dims) == 1:
        array, dims = array.expand_dims("cell"), [*dims, "cell"]
    labelled = Labelled(array.transpose(*trials, *dims).to_numpy())
    if len(dims) == 2 and dims[1] in array.coords:
        labelled.names = [_text(name) for name in array[dims[1]].to_numpy()]
    for name, coordinate in array.coords.items():
        if coordinate.dims == (dims[0],) and (name == dims[0] or names_time(str(name))):
            stamps = coordinate.to_numpy()
            if trials and stamps.dtype.kind in "fiu":  # onsets count from a trial's first frame
                stamps = stamps - stamps[0]
            labelled.take_clock(
                str(name),
                np.tile(stamps, len(labelled.values) if trials else 1),
                coordinate.attrs.get("units"),
            )
    return labelled


def _from_columns(columns: dict[str, np.ndarray], index_name: str, index: np.ndarray | None) -> Labelled:
    texts = [heading for heading, values in columns.items() if values.dtype.kind in "OUS"]
    if (turned := _cells_in_rows(columns, texts, index_name, index)) is not None:
        return turned
    labelled = Labelled(None)
    # A default index counts rows, and shows where some were dropped.
    if index is not None and (names_time(index_name) or index.dtype.kind in "mM" or _rises(index)):
        labelled.take_clock(index_name, index)
    for heading, values in list(columns.items()):
        # A cell may be named "t" or "S", so a heading counts only above values that rise.
        if values.dtype.kind in "mM" or (heading not in texts and _rises(values, names_time(heading))):
            labelled.take_clock(heading, columns.pop(heading))
            labelled.notes.append(f"The column {heading!r} holds times or frame numbers, and is not a cell.")
    for heading, values in columns.items():
        if name_and_unit(heading)[0] in CELL_HEADINGS and _are_labels(values):
            raise InputError(
                f"The column {heading!r} numbers the cells, so the rows are not frames. "
                "Pivot the table to one row a frame and one column a cell."
            )
    if texts or not columns:
        raise InputError(
            f"The column {texts[0]!r} holds text. Give one row a frame and one column of numbers a cell: "
            "drop the column, or pivot a table that has a row for each cell and frame."
            if texts
            else "The data frame holds no traces. Give one row a frame and one column of numbers a cell."
        )
    labelled.values, labelled.names = np.column_stack(list(columns.values())), list(columns)
    return labelled


def _cells_in_rows(
    columns: dict[str, np.ndarray], texts: list[str], index_name: str, index: np.ndarray | None
) -> Labelled | None:
    """The traces of a frame whose rows are named and whose headings are times, or None for any other."""
    keys = [heading for heading in columns if heading in texts or name_and_unit(heading)[0] in CELL_HEADINGS]
    try:
        stamps = np.array([heading for heading in columns if heading not in keys], float)
    except ValueError:
        return None
    names = columns[keys[0]] if len(keys) == 1 else index
    if names is None or len(keys) > 1 or not is_clock(stamps):
        return None
    if not keys:
        named = names.dtype.kind in "OUS" or name_and_unit(index_name)[0] in CELL_HEADINGS
        if not (named or (in_seconds(stamps) and not names_time(index_name))):
            return None
    values = np.stack([values for heading, values in columns.items() if heading not in keys])
    labelled = Labelled(values, [_text(name) for name in names], notes=["Each row was taken as a cell."])
    labelled.take_clock("the headings", stamps)
    return labelled


def _are_labels(values: np.ndarray) -> bool:
    """Whether the values are a few whole numbers, each as often as the others."""
    if values.dtype.kind not in "fiu" or (values % 1).any():
        return False
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) > 1 and bool(2 * counts.min() > counts.max() > 1)


def _rises(values: np.ndarray, named_as_time: bool = False) -> bool:
    if values.dtype.kind not in "fiu" or len(values) < 2:
        return False
    start = values[:64]
    rising = np.mean(start[1:] >= start[:-1]) > 0.9 and np.any(values[1:] > values[:-1])
    return bool(rising and (named_as_time or is_clock(values)))


def _values(column: Any) -> np.ndarray:
    import narwhals as nw

    if column.dtype.is_numeric() and column.dtype != nw.Float32:
        return column.cast(nw.Float64).to_numpy()
    if column.dtype == nw.Datetime:
        return column.dt.replace_time_zone(None).to_numpy()
    return column.to_numpy()


def _text(name: Any) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
