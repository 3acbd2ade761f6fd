"""Files of stimuli, behaviour, labels and periods."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from calwire.io.stored import decoding, naming


def read_covariates(path: Path) -> pl.DataFrame:
    """The table in a file, under the headings of its first row."""
    with naming(path), decoding("a table"):
        return pl.read_csv(path, separator="\t" if path.suffix == ".tsv" else ",", infer_schema=False)
