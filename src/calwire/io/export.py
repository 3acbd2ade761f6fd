"""Results in the formats of other programs. `FORMATS` is the table of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire._runtime.progress import track
from calwire.core.links import EXCITATORY, INHIBITORY
from calwire.core.result import Result
from calwire.core.result_tables import label_columns
from calwire.errors import InputError
from calwire.io.nwb_export import is_exported_nwb, write_nwb
from calwire.io.outputs import write_parts
from calwire.io.writing import Recogniser, new_files, safe_name, signed

KAGGLE_HEADINGS = ("NET_neuronI_neuronJ", "Strength")
MATRIX_CORNER = "source \\ target"
MATLAB_LAYOUT = "scores(source, target)"
MATLAB_LARGEST_BYTES = 2**31  # of one variable
# An export's name ends in one of these, so that it is never the name of the recording.
NAME_ENDINGS = {EXCITATORY: "_connectivity", INHIBITORY: "_inhibition"}
_PAIRS_AT_ONCE = 4_000_000


def _write_kaggle(results: Mapping[str, Result], kind: str, path: Path) -> None:
    def parts() -> Iterator[pl.DataFrame]:
        for name, result in results.items():
            # Kaggle wants a number for every pair, so those with none rank last.
            lowest = min(0.0, np.nanmin(result.scores_of(kind)))
            for first, scores in _row_blocks(result.scores_of(kind), lowest):
                source, target = np.indices(scores.shape).reshape(2, -1) + 1
                strength = np.nan_to_num(scores.ravel(), nan=lowest)
                pairs = pl.DataFrame({"source": source + first, "target": target, "strength": strength})
                yield pairs.select(pl.concat_str(pl.lit(name), "source", "target", separator="_"), "strength")

    write_parts(KAGGLE_HEADINGS, parts(), path)


def _write_mat(results: Mapping[str, Result], kind: str, path: Path) -> None:
    """One file holds both kinds of link."""
    from scipy.io import savemat

    (result,) = results.values()
    labels = label_columns(result)
    variables = {
        "layout": MATLAB_LAYOUT,
        **{name: _without_diagonal(matrix) for name, matrix in result.matrices.items()},
        "inhibitory_cells": result.inhibitory_cells,
        "shared_drive": result.shared_drive,
        "names": np.array(result.names, dtype=object),
        "positions": result.positions,
        "method": result.method,
        "rate": result.rate,
    }
    if labels:
        # Not every heading can be the name of a MATLAB variable, so the headings are text beside the labels.
        texts = [column.cast(pl.String).fill_null("").to_list() for column in labels.values()]
        variables |= {"label_names": np.array(list(labels), object), "labels": np.array(texts, object).T}
    with path.open("wb") as file:
        savemat(file, {name: value for name, value in variables.items() if value is not None})


def _is_exported_mat(path: Path) -> bool:
    from scipy.io import loadmat

    try:
        with path.open("rb") as file:
            return loadmat(file, variable_names=["layout"])["layout"].item() == MATLAB_LAYOUT
    except Exception:  # on a file of another kind, SciPy raises errors of almost any type
        return False


def _write_csv(results: Mapping[str, Result], kind: str, path: Path) -> None:
    (result,) = results.values()
    names = pl.Series("source", result.names)
    parts = (
        pl.DataFrame(scores, orient="row").insert_column(0, names.slice(first, len(scores)))
        for first, scores in _row_blocks(result.scores_of(kind), 0)
    )
    write_parts([MATRIX_CORNER, *result.names], parts, path)


def _write_nwb(results: Mapping[str, Result], kind: str, path: Path, **activity: Any) -> None:
    """One file holds both kinds of link."""
    (result,) = results.values()
    write_nwb(result, path, **activity)


def _row_blocks(matrix: np.ndarray, diagonal: float) -> Iterator[tuple[int, np.ndarray]]:
    """The first row of each block, and a copy of the block with this value on the diagonal."""
    rows = max(1, _PAIRS_AT_ONCE // len(matrix))
    for first in track(range(0, len(matrix), rows), "Writing pairs"):
        block = matrix[first : first + rows].copy()
        np.fill_diagonal(block[:, first:], diagonal)
        yield first, block


def _without_diagonal(matrix: np.ndarray) -> np.ndarray:
    copy = matrix.astype(np.float64 if 8 * matrix.size < MATLAB_LARGEST_BYTES else np.float32)
    np.fill_diagonal(copy, 0)
    return copy


@dataclass(frozen=True)
class Format:
    """How to write a format and to recognise an earlier export. With a `joint_name`, one file holds all.

    A format that `holds_activity` has spikes and events too, so an unresolved result is worth writing in it.
    """

    suffix: str
    write: Callable[..., None]
    is_ours: Recogniser
    joint_name: str | None = None
    holds_activity: bool = False


FORMATS = {
    "kaggle": Format(".csv", _write_kaggle, signed(",".join(KAGGLE_HEADINGS).encode()), "submission"),
    "mat": Format(".mat", _write_mat, _is_exported_mat),
    "csv": Format(".csv", _write_csv, signed(f"{MATRIX_CORNER},".encode())),
    "nwb": Format(".nwb", _write_nwb, is_exported_nwb, holds_activity=True),
}


def export(
    results: Mapping[str, Result],
    format_name: str,
    output: Path | None = None,
    overwrite: bool = False,
    kind: str = EXCITATORY,
    activity: Callable[[str], dict[str, Any]] | None = None,
) -> list[Path]:
    """Write results by name, and return the files. With several files, `output` is their folder.

    `activity` gives, for a result's name, the keyword arguments of `write_nwb`.
    """
    if format_name not in FORMATS:
        raise InputError(f"There is no format {format_name!r}. Choose from: {', '.join(FORMATS)}.")
    chosen = FORMATS[format_name]
    for name, result in results.items():
        if result.unresolved and not chosen.holds_activity:
            raise InputError(
                f"{name}: The wiring is unresolved, so there is none to export. {result.unresolved} "
                "The measures of activity are in the result's cells.csv."
            )
        result.scores_of(kind)  # refuses a kind that the result lacks
    if chosen.joint_name:
        contents = {chosen.joint_name: results}
    else:
        contents = {safe_name(name) + NAME_ENDINGS[kind]: {name: each} for name, each in results.items()}
    if output is not None and len(contents) == 1 and not output.is_dir():
        paths = [output]
    else:
        paths = [(output or Path()) / f"{name}{chosen.suffix}" for name in contents]
    with new_files(paths, overwrite, chosen.is_ours) as drafts:
        for content, draft in zip(contents.values(), drafts, strict=True):
            more = activity(next(iter(content))) if activity and chosen.holds_activity else {}
            chosen.write(content, kind, draft, **more)
    return paths
