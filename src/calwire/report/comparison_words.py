"""A study's outcome in plain sentences, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Iterator
from math import isfinite

import polars as pl

from calwire.core.comparison import CHANGED, CONFOUNDED, FAMILIES, Comparison, Contrast, Outcome
from calwire.report.words import counted

_LARGEST_SHARE = 10  # beyond a tenfold rise, a percentage says less than the two means


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}" if isfinite(value) else "n/a"


def p_value(value: float) -> str:
    return "none" if not isfinite(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def change(outcome: Outcome) -> str:
    """The difference and its interval."""
    interval = f" ({number(outcome.low)} to {number(outcome.high)})" if isfinite(outcome.low) else ""
    return number(outcome.difference) + interval


def title(contrast: Contrast) -> str:
    if contrast.trend:
        return f"Trend with {contrast.trend}, from {contrast.reference} to {contrast.condition}"
    return f"{contrast.condition} against {contrast.reference}"


def sample(contrast: Contrast) -> str:
    """How many units, recordings and blocks a contrast rests on."""
    found = contrast.sample
    if contrast.trend:
        text = "Units: " + ", ".join(map("{} at {}".format, found.units, contrast.conditions))
    else:
        text = f"{counted(found.units[1], 'unit')} of {contrast.condition}"
        text += f" against {found.units[0]} of {contrast.reference}"
    text += f", {found.paired} of them paired" * bool(found.paired)
    text += f", from {counted(found.recordings, 'recording')}"
    text += f" in {counted(found.blocks, 'block')}" * bool(found.blocks)
    if found.unused:
        text += f". Not used, for want of a counterpart in the same unit or block: {found.unused} more"
    return f"{text}."


def verdict(comparison: Comparison, contrast: Contrast, family: str) -> tuple[str, str]:
    """A headline and its reasons. Both are empty for a family that was not asked for."""
    name = family.capitalize()
    if family in contrast.untested:
        return f"{name} was not tested.", contrast.untested[family]
    if not contrast.having(family):
        return "", ""
    changed, confounded = (contrast.having(family, each) for each in (CHANGED, CONFOUNDED))
    reasons = [f"{_shift(comparison, each)}." for each in changed]
    reasons += [f"{_shift(comparison, each)}, but that {each.note}." for each in confounded]
    if changed:
        how = f"changes with {contrast.trend}" if contrast.trend else f"differs in {contrast.condition}"
        return f"{name} {how}.", " ".join(reasons)
    if confounded:
        return f"No change in {family} can be reported.", " ".join(reasons)
    return f"No clear change in {family}.", "The intervals show how large a change could have been missed."


def _shift(comparison: Comparison, outcome: Outcome) -> str:
    name, _, unit = comparison.labels[outcome.measure].partition(" (")
    name, rose = f"The share of {name.lower()}" if unit == "share)" else name, outcome.difference > 0
    if outcome.trend:
        return f"{name} {'rises' if rose else 'falls'} with {outcome.trend}"
    share = abs(outcome.difference) / outcome.reference_mean if outcome.reference_mean > 0 else _LARGEST_SHARE
    digits = int(share < 0.01 or 0.99 < share < 0.9995)  # so that 0.3% is not 0%, nor 99.7% all
    size = f"{share:.{digits}%} " if share < _LARGEST_SHARE and outcome.condition_mean >= 0 else ""
    return f"{name} is {size}{'higher' if rose else 'lower'}"


def cautions(comparison: Comparison) -> list[str]:
    """What was left out."""
    lines = [f"Left out {path}: {problem}" for path, problem in comparison.left_out]
    tested = any(contrast.having("wiring") for contrast in comparison.contrasts)
    if tested and (unresolved := comparison.recordings["wiring_problem"].count()):
        lines.append(
            f"The wiring of {counted(unresolved, 'recording')} could not be resolved and is left out; "
            "recordings.csv says why."
        )
    return [*lines, *comparison.notes]


def printed(comparison: Comparison) -> Iterator[str | pl.DataFrame]:
    """The lines and tables for the terminal."""
    for contrast in comparison.contrasts:
        yield from (sample(contrast), *contrast.confounds, "")
        for family in FAMILIES:
            headline, reasons = verdict(comparison, contrast, family)
            if headline:
                yield f"{headline} {reasons}"
            rows = [
                (each.measure.replace("_", " "), change(each), p_value(each.p_corrected), each.verdict)
                for each in contrast.having(family)
                if contrast.points[each.measure]
            ]
            if rows:
                yield pl.DataFrame(
                    rows, ["measure", "difference (95% interval)", "p", "verdict"], orient="row"
                )
        yield from contrast.checks
    yield from cautions(comparison)
