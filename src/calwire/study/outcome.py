"""The container for what a study showed."""

from __future__ import annotations

from dataclasses import dataclass, field

import polars as pl

CHANGED, CONFOUNDED, UNCLEAR, UNTESTED = "changed", "confounded", "no clear change", "not tested"


@dataclass(frozen=True)
class Outcome:
    """One measure in one condition against the reference. A row of comparison.csv."""

    family: str
    measure: str
    condition: str
    reference: str
    verdict: str
    reference_units: int
    condition_units: int
    reference_mean: float
    condition_mean: float
    difference: float
    low: float
    high: float
    hedges_g: float
    p: float
    p_corrected: float
    note: str | None


@dataclass
class Contrast:
    """One condition against the reference. `points` has each measure's (unit, treated, value) triples."""

    condition: str
    reference: str
    design: str
    outcomes: list[Outcome] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    untested: dict[str, str] = field(default_factory=dict)
    points: dict[str, list[tuple[str, bool, float]]] = field(default_factory=dict)

    def having(self, family: str, verdict: str | None = None) -> list[Outcome]:
        return [each for each in self.outcomes if each.family == family and verdict in (None, each.verdict)]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What differs between a study's conditions.

    Attributes
    ----------
    contrasts : list of Contrast
        One for each condition but the reference.
    recordings : polars.DataFrame
        A row for each recording, with its measures and any problem.
    matching : dict
        What was done to the recordings to make them alike, for "activity" and for "wiring".
    """

    contrasts: list[Contrast]
    recordings: pl.DataFrame
    matching: dict[str, list[str]]

    @property
    def table(self) -> pl.DataFrame:
        """A row for each measure and condition. What could not be computed is null."""
        return pl.DataFrame([each for contrast in self.contrasts for each in contrast.outcomes]).fill_nan(
            None
        )

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """The path and problem of each recording that could not be used at all."""
        return self.recordings.select("path", "problem").drop_nulls().rows()

    def changed(self, family: str) -> list[str]:
        """The measures of "activity" or "wiring" that changed in any condition."""
        found = (each.measure for contrast in self.contrasts for each in contrast.having(family, CHANGED))
        return list(dict.fromkeys(found))
