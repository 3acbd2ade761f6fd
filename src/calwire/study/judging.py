"""From the recordings' figures to a verdict on each measure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from calwire.study.footing import MATCHED, NUISANCES, Footing, column, differs, logarithms
from calwire.study.outcome import CHANGED, CONFOUNDED, UNCLEAR, UNTESTED, Contrast, Outcome
from calwire.study.statistics import ALPHA, Design, Tests, effect, permutation_tests
from calwire.study.work import Summary

ACTIVITY = (
    "event_rate", "amplitude", "width", "active_share",
    "synchrony", "burst_rate", "burst_duration", "burst_participation",
)  # fmt: skip
WIRING = ("density", "clustering", "reciprocity")


def judge_activity(
    contrast: Contrast, design: Design, measured: Mapping[Footing, Sequence[Summary]], contrasts: int
) -> None:
    values = [{name: design.means(column(each, name)) for name in ACTIVITY} for each in measured.values()]
    trials = [
        (footing.doubt, permutation_tests(design, list(each.values()), contrasts=contrasts))
        for footing, each in zip(measured, values, strict=True)
    ]
    _record(contrast, "activity", design, values[0], trials)


def judge_wiring(
    contrast: Contrast,
    design: Design,
    recorded: Sequence[Summary],
    inferred: Mapping[Footing, Sequence[Summary]],
    contrasts: int,
) -> None:
    """Test on every footing, both plainly and with each nuisance that remains held equal.

    A measure takes the largest of these p-values, so one fair test among them holds the error rate.
    """
    firing = firing_measure(design, recorded)
    trials = []
    for footing, summaries in inferred.items():
        remaining = {name: summaries for name in MATCHED if not (footing.per_cell and name == footing.doubt)}
        held: list[tuple[str, np.ndarray | None]] = [(footing.doubt, None)]
        for name, source in (remaining | {firing: recorded}).items():
            if differs(design, source, name):
                held.append((name, logarithms(design, source, name)))
        for columns in _wiring_columns(summaries, footing.per_cell):
            measures = [design.means(values) for values in columns]
            trials += [(name, permutation_tests(design, measures, each, contrasts)) for name, each in held]
    first = next(iter(inferred.values()))
    _record(contrast, "wiring", design, {name: design.means(column(first, name)) for name in WIRING}, trials)


def firing_measure(design: Design, summaries: Sequence[Summary]) -> str:
    """The burst rate, or where most units do not burst, the event rate."""
    bursting = design.means(column(summaries, "burst_rate")) > 0
    return "burst_rate" if 2 * bursting.sum() > len(bursting) else "event_rate"


def _wiring_columns(summaries: Sequence[Summary], per_cell: bool) -> list[list[np.ndarray]]:
    """The measures of WIRING, in each form that should be alike in cultures that are wired alike."""
    density, clustering, reciprocity = (column(summaries, name) for name in WIRING)
    if not per_cell:
        return [[density, clustering, reciprocity]]
    # Wiring by a rule keeps its clustering and reciprocity at any size. By chance, both follow the density.
    links, chance = column(summaries, "links_per_cell"), np.where(density > 0, density, np.nan)
    return [[links, clustering, reciprocity], [links, clustering / chance, reciprocity / chance]]


def _record(
    contrast: Contrast,
    family: str,
    design: Design,
    values: Mapping[str, np.ndarray],
    trials: Sequence[tuple[str, Tests]],
) -> None:
    for index, (measure, rows) in enumerate(values.items()):
        known = np.isfinite(rows)
        groups = [rows[known & (design.treated == side)] for side in (False, True)]
        found = effect(design, rows)
        verdict, p, corrected, note = _verdict(index, trials)
        means = [float(group.mean()) if len(group) else np.nan for group in groups]
        contrast.outcomes.append(
            Outcome(
                family, measure, contrast.condition, contrast.reference, verdict,
                len(groups[0]), len(groups[1]), means[0], means[1],
                found.difference, found.low, found.high, found.standardised, p, corrected, note,
            )
        )  # fmt: skip
        contrast.points[measure] = [
            (design.unit[row], bool(design.treated[row]), float(rows[row])) for row in np.flatnonzero(known)
        ]


def _verdict(index: int, trials: Sequence[tuple[str, Tests]]) -> tuple[str, float, float, str | None]:
    plain = trials[0][1]
    if np.isnan(plain.p[index]):
        return UNTESTED, np.nan, np.nan, "too few units"
    agrees = np.array([tests.sign[index] == plain.sign[index] for _, tests in trials])
    p = np.where(agrees, [tests.p[index] for _, tests in trials], 1)
    corrected = np.where(agrees, [tests.corrected[index] for _, tests in trials], 1)
    verdict, note = CHANGED if corrected.max() <= ALPHA else UNCLEAR, None
    if corrected[0] <= ALPHA < corrected.max():
        doubts = (
            NUISANCES[name].label for (name, _), each in zip(trials, corrected, strict=True) if each > ALPHA
        )
        verdict, note = CONFOUNDED, f"cannot be separated from the {' and '.join(dict.fromkeys(doubts))}"
    return verdict, float(p.max()), float(corrected.max()), note
