"""From the recordings' figures to a verdict on each measure.

Every number that is reported comes from the recordings as they are. A change found there is then tested again
with each confound allowed for, which can only turn "changed" into "confounded".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from calwire.core.comparison import CHANGED, CONFOUNDED, UNCLEAR, UNTESTED, Contrast, Outcome, Point
from calwire.study.confounds import CONFOUNDS, Limits, differs, logarithms
from calwire.study.design import Design
from calwire.study.statistics import ALPHA, effect, permutation_tests
from calwire.study.work import ACTIVITY, WIRING, Summary, column

MEASURES = {"activity": ACTIVITY, "wiring": WIRING}
# Firing changes how well links are seen, in either direction. The evidence for a link grows as the square
# root of the number of events, so a change in density must exceed that power of the change in event rate.
FIRING_EXPONENT = 0.5


@dataclass(frozen=True)
class Retest:
    """A family's measures for each recording, with some confounds allowed for."""

    confounds: tuple[str, ...]
    values: Mapping[str, np.ndarray]
    # For the design's rows. A retest that has covariates says nothing of the measures that have none.
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)


def judge(
    contrast: Contrast,
    family: str,
    design: Design,
    recorded: list[Summary],
    retests: Iterable[Retest],
    contrasts: int = 1,
) -> None:
    """Add a family's outcomes and points to the contrast. `retests` is read only if something changed.

    A change takes the largest of its p-values, so one fair test among them holds the error rate.
    """
    values = {name: design.means(column(recorded, name)) for name in MEASURES[family]}
    plain = permutation_tests(design, list(values.values()), contrasts=contrasts)
    p, corrected = plain.p.copy(), plain.corrected.copy()
    changed = np.flatnonzero(corrected <= ALPHA)
    blamed: dict[int, list[str]] = {index: [] for index in changed.tolist()}
    for retest in retests if len(changed) else ():
        covariates = [retest.covariates.get(name) for name in values]
        again = permutation_tests(
            design, [design.means(retest.values[name]) for name in values], covariates, contrasts
        )
        for index in blamed:
            if retest.covariates and covariates[index] is None:
                continue
            agrees = again.sign[index] == plain.sign[index]
            p[index] = max(p[index], again.p[index] if agrees else 1)
            corrected[index] = max(corrected[index], again.corrected[index] if agrees else 1)
            if not agrees or again.corrected[index] > ALPHA:
                blamed[index] += [CONFOUNDS[name].label for name in retest.confounds]
    for index, (measure, rows) in enumerate(values.items()):
        verdict, note = CHANGED if index in blamed else UNCLEAR, None
        if np.isnan(p[index]):
            verdict, note = UNTESTED, "too few units"
        elif causes := blamed.get(index):
            verdict, note = (
                CONFOUNDED,
                f"may come from the difference in {' or '.join(dict.fromkeys(causes))}",
            )
        known, found = design.informative(rows), effect(design, rows)
        units = np.bincount(design.level[known], minlength=design.levels).tolist()
        contrast.outcomes.append(
            Outcome(
                family, measure, contrast.condition, contrast.reference, verdict, units[0], units[-1],
                found.reference_mean, found.condition_mean, found.difference, found.low, found.high,
                found.hedges_g, float(p[index]), float(corrected[index]), note, contrast.trend,
            )
        )  # fmt: skip
        contrast.points[measure] = [
            Point(
                contrast.conditions[design.level[row]],
                design.unit[row],
                ", ".join(sorted(design.recordings[row])),
                float(rows[row]),
            )
            for row in np.flatnonzero(known)
        ]


def retests_within(limits: Limits, family: str, design: Design, measured: list[Summary]) -> Iterator[Retest]:
    """The tests of a family's measures on the recordings that were brought within these limits."""
    values = {name: column(measured, name) for name in MEASURES[family]}
    forms = [values]
    if limits.per_cell:
        # Wiring by a rule keeps its clustering and reciprocity at any size. By chance, they follow density.
        links = {"density": column(measured, "links_per_cell")}
        chance = np.where(values["density"] > 0, values["density"], np.nan)
        forms = [values | links, {name: each / chance for name, each in values.items()} | links]
    for form in forms:
        if limits.confounds:
            yield Retest(limits.confounds, form)
        if family == "wiring" and limits.events is None:
            yield from _allowing_for_firing(design, measured, form)


def retests_without_traces(
    limits: Limits, family: str, design: Design, recorded: list[Summary]
) -> Iterator[Retest]:
    """What stands in for `retests_within` where finished results would have to be matched."""
    values = {name: column(recorded, name) for name in MEASURES[family]}
    if limits.events is not None:
        # Take it that the links found fall in proportion to the events.
        yield _scaled_by_firing(values, column(recorded, "event_rate"), -1)
        return
    for name in limits.confounds:
        yield Retest((name,), values, dict.fromkeys(values, logarithms(design, column(recorded, name), name)))
    if family == "wiring":
        yield from _allowing_for_firing(design, recorded, values)


def _allowing_for_firing(
    design: Design, measured: list[Summary], values: dict[str, np.ndarray]
) -> Iterator[Retest]:
    """Losing links stops the bursts, so holding the burst rate equal would hide the loss.

    Density is therefore only weighed against the event rate. But bursts make any wiring look clustered and
    reciprocal, so for those two the burst rate is held equal.
    """
    event_rate = column(measured, "event_rate")
    if differs(design, event_rate, "event_rate"):
        yield from (_scaled_by_firing(values, event_rate, sign * FIRING_EXPONENT) for sign in (-1, 1))
    bursting = design.means(column(measured, "burst_rate")) > 0
    name = "burst_rate" if 2 * bursting.sum() >= len(bursting) else "event_rate"
    if differs(design, firing := column(measured, name), name, level=1):
        yield Retest((name,), values, dict.fromkeys(WIRING[1:], logarithms(design, firing, name)))


def _scaled_by_firing(values: dict[str, np.ndarray], event_rate: np.ndarray, exponent: float) -> Retest:
    scale = (event_rate + CONFOUNDS["event_rate"].offset) ** exponent
    return Retest(("event_rate",), values | {"density": values["density"] * scale})
