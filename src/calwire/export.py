"""Results in the formats of other programs. `FORMATS` is the table of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.io.tables import as_spreadsheet_text, write_table
from calwire.io.writing import new_files
from calwire.result import Result


def _write_kaggle(results: Mapping[str, Result], path: Path) -> None:
    tables = []
    for name, result in results.items():
        # Kaggle wants a number for every pair, so those with none rank last.
        lowest = min(0.0, np.nanmin(result.scores))
        scores = np.nan_to_num(result.scores, nan=lowest)
        np.fill_diagonal(scores, lowest)
        source, target = np.indices(scores.shape).reshape(2, -1) + 1
        pairs = pl.DataFrame({"source": source, "target": target, "Strength": scores.ravel().astype(float)})
        label = pl.concat_str(pl.lit(name), "source", "target", separator="_")
        tables.append(pairs.select(label.alias("NET_neuronI_neuronJ"), "Strength"))
    write_table(pl.concat(tables), path)


def _write_mat(results: Mapping[str, Result], path: Path) -> None:
    from scipy.io import savemat

    (result,) = results.values()
    variables = {
        "scores": _without_diagonal(result.scores),
        "probability": None if result.probability is None else _without_diagonal(result.probability),
        "names": np.array(result.names, dtype=object),
        "positions": result.positions,
        "method": result.method,
        "rate": result.rate,
        "layout": "scores(source, target)",
    }
    savemat(path, {name: value for name, value in variables.items() if value is not None}, appendmat=False)


def _write_csv(results: Mapping[str, Result], path: Path) -> None:
    (result,) = results.values()
    names = pl.select(as_spreadsheet_text(pl.lit(pl.Series(result.names)))).to_series()
    table = pl.DataFrame(_without_diagonal(result.scores), schema=names.to_list(), orient="row")
    write_table(table.insert_column(0, names.alias("source \\ target")), path)


def _without_diagonal(matrix: np.ndarray) -> np.ndarray:
    return np.where(np.eye(len(matrix), dtype=bool), 0.0, matrix.astype(float))


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Callable[[Mapping[str, Result], Path], None]
    joint_name: str | None = None  # set where one file holds several results


FORMATS = {
    "kaggle": Format(".csv", _write_kaggle, joint_name="submission"),
    "mat": Format(".mat", _write_mat),
    "csv": Format(".csv", _write_csv),
}


def export(
    results: Mapping[str, Result], format_name: str, output: Path | None = None, overwrite: bool = False
) -> list[Path]:
    """Write results by name, and return the files. With several files, `output` is their folder."""
    if format_name not in FORMATS:
        raise InputError(f"There is no format {format_name!r}. Choose from: {', '.join(FORMATS)}.")
    chosen = FORMATS[format_name]
    if chosen.joint_name:
        contents = {chosen.joint_name: results}
    else:
        contents = {name: {name: result} for name, result in results.items()}
    if output is not None and len(contents) == 1 and not output.is_dir():
        paths = [output]
    else:
        paths = [(output or Path()) / f"{name}{chosen.suffix}" for name in contents]
    with new_files(paths, overwrite) as drafts:
        for content, draft in zip(contents.values(), drafts, strict=True):
            chosen.write(content, draft)
    return paths
