"""Results in the formats of other programs. `FORMATS` is the table of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from calwire._runtime.progress import track
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.io.outputs import as_spreadsheet_text, write_parts
from calwire.io.writing import new_files

_PAIRS_AT_ONCE = 4_000_000


def _write_kaggle(results: Mapping[str, Result], path: Path) -> None:
    def parts() -> Iterator[pl.DataFrame]:
        for name, result in results.items():
            # Kaggle wants a number for every pair, so those with none rank last.
            lowest = min(0.0, np.nanmin(result.scores))
            for first, scores in _row_blocks(result.scores, lowest):
                source, target = np.indices(scores.shape).reshape(2, -1) + 1
                strength = np.nan_to_num(scores.ravel(), nan=lowest)
                pairs = pl.DataFrame({"source": source + first, "target": target, "Strength": strength})
                label = pl.concat_str(pl.lit(name), "source", "target", separator="_")
                yield pairs.select(label.alias("NET_neuronI_neuronJ"), "Strength")

    write_parts(parts(), path)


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
    parts = (
        pl.DataFrame(scores, schema=names.to_list(), orient="row").insert_column(
            0, names.slice(first, len(scores)).alias("source \\ target")
        )
        for first, scores in _row_blocks(result.scores, 0)
    )
    write_parts(parts, path)


def _row_blocks(matrix: np.ndarray, diagonal: float) -> Iterator[tuple[int, np.ndarray]]:
    """The first row of each block, and a copy of the block with this value on the diagonal."""
    rows = max(1, _PAIRS_AT_ONCE // len(matrix))
    for first in track(range(0, len(matrix), rows), "Writing pairs"):
        block = matrix[first : first + rows].copy()
        np.fill_diagonal(block[:, first:], diagonal)
        yield first, block


def _without_diagonal(matrix: np.ndarray) -> np.ndarray:
    # MATLAB's format holds no variable of 2 GB or more.
    copy = matrix.astype(np.float64 if 8 * matrix.size < 2**31 else np.float32)
    np.fill_diagonal(copy, 0)
    return copy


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
