"""A result as a Neurodata Without Borders file, written with pynwb."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire.core.links import EXCITATORY, INHIBITORY, LinkChoice
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.io.formats import hdf5

MODULE = "calwire"
DESCRIPTIONS = {
    "cell": "The cell's name in the recording.",
    "source": "The row in `cells` of the cell that drives.",
    "target": "The row in `cells` of the cell that is driven.",
    "kind": "Whether the link is excitatory or inhibitory.",
    "score": "Higher is more likely a link.",
    "probability": "The chance that the link is real.",
    "onset": "When the calcium transient starts, in seconds from the first frame.",
    "amplitude": "The height of the transient, in the unit of the traces.",
    "width": "How long it stays above half its height, in seconds; NaN if it did not come down.",
    "excluded": "Why the cell was left out; empty if it was not.",
}
# A column may not take the name of a table's own parts.
RESERVED = re.compile(r"id|name|description|colnames|columns|namespace|neurodata_type|object_id|.*_index")


def write_nwb(
    result: Result,
    path: Path,
    *,
    spikes: np.ndarray | None = None,
    events: pl.DataFrame | None = None,
    times: np.ndarray | None = None,
    choice: LinkChoice | None = None,
) -> None:
    """Write the cells and the links of a result, with any spikes and events, to the module `calwire`.

    Parameters
    ----------
    result : Result
        Its links of both kinds are one table, left out if there are none or the wiring is unresolved.
    path : Path
        The file to write.
    spikes : array of shape (frames, cells), optional
        The expected number of spikes in each frame.
    events : table, optional
        The columns cell and onset, and any others.
    times : array of shape (frames,), optional
        Each frame's time in seconds, which matters where frames were lost.
    choice : LinkChoice, optional
        Which links to write; by default those that `Result.links` gives.
    """
    try:
        import pynwb
    except ImportError as error:
        raise InputError(
            "Writing NWB needs pynwb. In calwire's checkout, run: pip install '.[nwb]'"
        ) from error

    file = pynwb.NWBFile(
        session_description=f"Effective connectivity of {result.name or 'a recording'}, inferred by calwire.",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime(1970, 1, 1, tzinfo=UTC),
        notes="calwire does not know the session's date or its subject; both are placeholders.",
        # A note may quote a file name that is not valid Unicode.
        data_collection=" ".join(result.notes).encode(errors="replace").decode() or None,
        # NWB's way to say that neither is known: any age, and the sex U.
        subject=pynwb.file.Subject(subject_id="unknown", age="P0D/", sex="U", description="Not known."),
    )
    choice = result.effective_choice(choice or LinkChoice())
    cells = _table("cells", "A row for each cell of the recording.", result.cell_table(**choice.given))
    found = {"links": None if result.unresolved else _links(result, choice), "events": events}
    description = f"Method {result.method}, settings {json.dumps(result.settings, default=str)}."
    description += f" The wiring is unresolved. {result.unresolved}" * bool(result.unresolved)
    # NWB's tools fail on an empty table, so the description stands in for one.
    description += "".join(
        f" No {name} were found." for name, table in found.items() if table is not None and table.is_empty()
    )
    module = file.create_processing_module(MODULE, description)
    module.add(cells)
    meanings = {
        "links": f"Directed links, called at a false discovery rate of {choice.fdr:g}."
        if choice.fdr is not None
        else "The best-ranked directed pairs, chosen by their number and not by an error rate.",
        "events": "Calcium transients.",
    }
    references = dict.fromkeys(("source", "target", "cell"), (cells, result.names))
    for name, table in found.items():
        if table is not None and len(table):
            module.add(_table(name, meanings[name], table, references))
    if spikes is not None:
        module.add(_spike_series(spikes, result.rate, times, cells))
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(file)


def _links(result: Result, choice: LinkChoice) -> pl.DataFrame:
    kinds = [result.links(**choice.given).with_columns(kind=pl.lit(EXCITATORY))]
    if result.inhibition is not None:
        kinds.append(result.links(choice.as_fdr().fdr, kind=INHIBITORY).with_columns(kind=pl.lit(INHIBITORY)))
    return pl.concat(kinds, how="diagonal_relaxed")


def is_exported_nwb(path: Path) -> bool:
    """Whether `write_nwb` wrote this file, and nobody has added data to it since."""
    try:
        with hdf5.opened(path) as file:
            held = [
                list(hdf5.child(file, group) or ()) for group in ("processing", "acquisition", "analysis")
            ]
            return held == [[MODULE], [], []] and not {"intervals", "units"} & set(file)
    except (InputError, OSError):
        return False


def _table(
    name: str, description: str, table: pl.DataFrame, references: Mapping[str, Any] | None = None
) -> Any:
    """A DynamicTable. For each column that names cells, `references` has their table and names."""
    from hdmf.common import DynamicTable, DynamicTableRegion, VectorData

    columns: dict[str, Any] = {}
    for column in table:
        heading = re.sub(r"[/\\:.]", "_", column.name) or "_"
        while heading in columns or RESERVED.fullmatch(heading):
            heading += "_"
        meaning = DESCRIPTIONS.get(
            column.name, f"{column.name}, as in calwire's manual or the user's labels."
        )
        if references and column.name in references:
            cells, names = references[column.name]
            rows = column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
            meaning = "The cell's row in `cells`." if column.name == "cell" else meaning
            columns[heading] = DynamicTableRegion(name=heading, description=meaning, data=rows, table=cells)
        else:
            columns[heading] = VectorData(name=heading, description=meaning, data=_values(column))
    return DynamicTable(
        name=name, description=description, id=np.arange(len(table)), columns=list(columns.values())
    )


def _values(column: pl.Series) -> np.ndarray:
    """HDF5 has no missing value, so a missing number is NaN and missing text is empty."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return (column.cast(pl.Float64) if column.has_nulls() else column).to_numpy()
    import h5py

    return np.array(column.cast(pl.String).fill_null("").to_list(), h5py.string_dtype())


def _spike_series(spikes: np.ndarray, rate: float, times: np.ndarray | None, cells: Any) -> Any:
    from pynwb import H5DataIO
    from pynwb.ophys import RoiResponseSeries

    even = times is None or np.allclose(times, np.arange(len(spikes)) / rate)
    return RoiResponseSeries(
        name="spikes",
        description="The expected number of spikes of each cell in each frame.",
        data=H5DataIO(spikes, compression="gzip", compression_opts=1),
        unit="spikes",
        rois=cells.create_region("rois", list(range(len(cells))), "Every cell."),
        **({"rate": float(rate), "starting_time": 0.0} if even else {"timestamps": times}),
    )
