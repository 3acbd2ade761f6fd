"""The container for what a study showed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from calwire.errors import InputError

CHANGED, CONFOUNDED, UNCLEAR, UNTESTED = "changed", "confounded", "no clear change", "not tested"
FAMILIES = ("activity", "wiring")


@dataclass(frozen=True)
class Outcome:
    """One measure in one contrast, as recorded. A row of comparison.csv.

    `difference` is always `condition_mean` less `reference_mean`, and `low` to `high` is its 95% interval.
    For a trend, the means are the fitted line's values at the highest and the lowest step.
    """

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
    trend: str | None


class Point(NamedTuple):
    """One unit's value of a measure in one condition: a dot in the figures."""

    condition: str
    unit: str
    block: str
    value: float


class Sample(NamedTuple):
    """What a contrast rests on."""

    units: list[int]  # in each of its conditions
    paired: int  # units that are in more than one of them
    recordings: int
    blocks: int
    unused: int  # recordings that have no counterpart in the same blocks


@dataclass
class Contrast:
    """One condition against another, or a trend over several.

    Attributes
    ----------
    conditions : tuple of str
        The reference first; for a trend, in rising order.
    trend : str or None
        The name of the dose or time that rises over the conditions.
    points : dict
        The dots of each measure.
    untested : dict
        Why "activity" or "wiring" has no p-values.
    confounds, checks : list of str
        Sentences on what else differs between the conditions, and on how each change was tested again.
    """

    conditions: tuple[str, ...]
    trend: str | None
    sample: Sample
    outcomes: list[Outcome] = field(default_factory=list)
    points: dict[str, list[Point]] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)
    confounds: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    @property
    def reference(self) -> str:
        return self.conditions[0]

    @property
    def condition(self) -> str:
        return self.conditions[-1]

    def having(self, family: str, verdict: str | None = None) -> list[Outcome]:
        return [each for each in self.outcomes if each.family == family and verdict in (None, each.verdict)]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What differs between a study's conditions. `calwire.compare` makes one, and has an example.

    Attributes
    ----------
    name : str
        That of the study's table.
    contrasts : list of Contrast
        Each comparison that was made; by default one for each condition but the reference.
    recordings : polars.DataFrame
        A row for each recording, with its measures and any problem.
    labels : dict
        The full name and unit of each measure.
    notes : list of str
        What was made of the study's table.
    """

    name: str
    contrasts: list[Contrast]
    recordings: pl.DataFrame
    labels: dict[str, str]
    notes: list[str]

    @property
    def table(self) -> pl.DataFrame:
        """A row for each measure and contrast. What could not be computed is null."""
        outcomes = [each for contrast in self.contrasts for each in contrast.outcomes]
        return pl.DataFrame(outcomes, infer_schema_length=None).fill_nan(None)

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """The path and problem of each recording that could not be used at all."""
        return self.recordings.select("path", "problem").drop_nulls().rows()

    def changed(self, family: str) -> list[str]:
        """The measures that changed in any contrast.

        Parameters
        ----------
        family : {"activity", "wiring"}

        Returns
        -------
        list of str
            Names as in the column "measure" of `table`, such as ``["density"]``.
        """
        if family not in FAMILIES:
            raise InputError(f"There is no family of measures {family!r}. Choose 'activity' or 'wiring'.")
        found = (each.measure for contrast in self.contrasts for each in contrast.having(family, CHANGED))
        return list(dict.fromkeys(found))

    def __repr__(self) -> str:
        changed = [measure for family in FAMILIES for measure in self.changed(family)]
        return f"Comparison({self.recordings.height} recordings; changed: {', '.join(changed) or 'nothing'})"
