"""How the finished weights fare on cultures that served neither to train nor to calibrate."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import average_precision_score

from calwire.core.links import DEFAULT_FDR, LinkChoice, choose_links
from training.learned.calibrating import calibrated_logits
from training.learned.families import family_of
from training.learned.recordings import read_wiring
from training.learned.store import Store

_FEWEST_LINKS = 20  # for the ratio of expected to true links to mean anything


def recording_figures(store: Store, items: Sequence[str]) -> pl.DataFrame:
    weights, table = store.read("weights", "calibration"), []
    for item in items:
        wiring, chances = read_wiring(store, item), expit(calibrated_logits(store, item, weights))
        known, row = np.isfinite(wiring), {"item": item, "family": family_of(item), "cells": len(wiring)}
        for prefix, sign, chance in zip(("", "inhibitory_"), (1, -1), chances, strict=True):
            links = choose_links(chance, chance, LinkChoice(DEFAULT_FDR))
            labels = wiring[links.sources, links.targets]
            labels = labels[np.isfinite(labels)]
            row |= {f"{prefix}called": len(labels), f"{prefix}false": int(np.sum(labels != sign))}
        truth, chance = wiring[known] > 0, chances[0][known]
        precision = average_precision_score(truth, chance) if truth.any() else None
        table.append(
            row | {"links": int(truth.sum()), "expected": float(chance.sum()), "precision": precision}
        )
    return pl.DataFrame(table, schema_overrides={"precision": pl.Float64})


def family_figures(recordings: pl.DataFrame) -> pl.DataFrame:
    """A row for each family, and one for all. Links are called at the default false discovery rate."""
    links, expected = pl.col("links"), pl.col("expected")
    return (
        pl.concat([recordings, recordings.with_columns(family=pl.lit("all"))])
        .group_by("family", maintain_order=True)
        .agg(
            recordings=pl.len(),
            average_precision=pl.col("precision").mean().round(3),
            called=pl.col("called").sum(),
            false=pl.col("false").sum(),
            inhibitory_called=pl.col("inhibitory_called").sum(),
            inhibitory_false=pl.col("inhibitory_false").sum(),
            sums_within_2x=((expected / links).log(2).abs() <= 1)
            .filter(links > _FEWEST_LINKS)
            .mean()
            .round(2),
            expected_a_cell_if_unlinked=(expected / pl.col("cells")).filter(links == 0).mean().round(2),
        )
    )
