"""A study's outcome in plain sentences, and as a page."""

from __future__ import annotations

from dataclasses import dataclass
from math import isfinite

import numpy as np

from calwire.analysis import activity, wiring
from calwire.report.page import render
from calwire.report.words import counted
from calwire.study.outcome import CHANGED, CONFOUNDED, Comparison, Contrast, Outcome

FAMILIES = ("activity", "wiring")
_LABELS = {"activity": activity.LABELS, "wiring": wiring.LABELS}
_TOP, _BOTTOM, _COLUMNS, _SPREAD = 10, 130, (95, 185), 22


def label(outcome: Outcome) -> str:
    return _LABELS[outcome.family][outcome.measure]


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}" if isfinite(value) else "n/a"


def p_value(value: float) -> str:
    return "none" if not isfinite(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def change(outcome: Outcome) -> str:
    """The difference and its interval."""
    interval = f" ({number(outcome.low)} to {number(outcome.high)})" if isfinite(outcome.low) else ""
    return number(outcome.difference) + interval


def verdict(contrast: Contrast, family: str) -> tuple[str, str]:
    """A headline and its reasons. Both are empty for a family that was not asked for."""
    name = family.capitalize()
    if family in contrast.untested:
        return f"{name} was not tested.", contrast.untested[family]
    if not contrast.having(family):
        return "", ""
    changed, confounded = (contrast.having(family, each) for each in (CHANGED, CONFOUNDED))
    reasons = [f"{_shift(each)}." for each in changed]
    reasons += [f"{_shift(each)} as measured, but that {each.note}." for each in confounded]
    if changed:
        return f"{name} differs in {contrast.condition}.", " ".join(reasons)
    if confounded:
        return f"No change in {family} can be reported.", " ".join(reasons)
    return f"No clear change in {family}.", "The intervals show how large a change could have been missed."


def _shift(outcome: Outcome) -> str:
    share = abs(outcome.difference / outcome.reference_mean) if outcome.reference_mean else np.inf
    size = f"{share:.0%} " if share < 10 else ""
    return f"{label(outcome).partition(' (')[0]} is {size}{'higher' if outcome.difference > 0 else 'lower'}"


def cautions(comparison: Comparison) -> list[str]:
    """What was left out, and what was done to the recordings."""
    lines = [f"Left out {path}: {problem}" for path, problem in comparison.left_out]
    table = comparison.recordings
    if "wiring" in comparison.matching and (
        unresolved := table["wiring_problem"].filter(table["problem"].is_null()).count()
    ):
        lines.append(
            f"The wiring of {counted(unresolved, 'recording')} could not be resolved and is left out; "
            "recordings.csv says why."
        )
    families: dict[str, list[str]] = {}
    for family, steps in comparison.matching.items():
        if steps:
            families.setdefault("; ".join(steps), []).append(family)
    lines += [f"For {' and '.join(names)}, recordings were {steps}." for steps, names in families.items()]
    return lines


@dataclass(frozen=True)
class DotPlot:
    """In the coordinates of the page's drawing."""

    dots: list[tuple[float, float, bool, str]]
    pairs: list[tuple[float, float, float, float]]
    means: list[tuple[float, float]]
    ticks: list[tuple[float, str]]


def dot_plot(contrast: Contrast, outcome: Outcome) -> DotPlot:
    from matplotlib.ticker import MaxNLocator

    points = contrast.points[outcome.measure]
    values = [value for _, _, value in points]
    ticks = np.asarray(MaxNLocator(4).tick_values(min(0, *values), max(0, *values) or 1))

    def height(value: float) -> float:
        return round(float(np.interp(value, ticks[[0, -1]], (_BOTTOM, _TOP))), 1)

    dots, means = [], []
    places: dict[str, list[float]] = {}
    for side, middle in zip((False, True), _COLUMNS, strict=True):
        group = [(unit, value) for unit, treated, value in points if treated == side]
        across = np.linspace(middle - _SPREAD, middle + _SPREAD, len(group) + 2)[1:-1].round(1).tolist()
        for x, (unit, value) in zip(across, group, strict=True):
            dots.append((x, height(value), side, f"{unit}: {number(value)}"))
            places.setdefault(unit, []).extend(dots[-1][:2])
        if group:
            means.append((float(middle), height(outcome.condition_mean if side else outcome.reference_mean)))
    pairs = [(each[0], each[1], each[2], each[3]) for each in places.values() if len(each) == 4]
    return DotPlot(dots, pairs, means, [(height(tick), number(tick)) for tick in ticks])


def render_comparison(comparison: Comparison, name: str) -> str:
    conditions = counted(len(comparison.contrasts) + 1, "condition")
    return render(
        "comparison.html",
        name=name,
        subject=f"{counted(comparison.recordings.height, 'recording')} in {conditions}.",
        data={},
        comparison=comparison,
        families=FAMILIES,
        cautions=cautions(comparison),
        **{each.__name__: each for each in (verdict, label, number, p_value, change, dot_plot)},
    )
