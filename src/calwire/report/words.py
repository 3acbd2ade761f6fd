"""A result in plain sentences, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Mapping
from math import isnan
from typing import Any

from calwire.evaluation import Evaluation
from calwire.links import LinkChoice
from calwire.result import Result


def verdict(result: Result, choice: LinkChoice) -> str:
    """What was found, and how far it can be trusted."""
    choice = result.effective_choice(choice)
    sources, targets = result.pairs(choice)
    count = len(sources)
    ranking = f"The top {count:,} pairs are listed. They are a ranking: the share of false ones is unknown."
    if result.unresolved:
        outcome = ranking if count else "No links are called."
        return f"The wiring cannot be resolved. {result.unresolved} {outcome}"
    if result.probability is None:
        return ranking
    level = "" if choice.fdr is None else f" at a false discovery rate of {choice.fdr * 100:g}%"
    if not count:
        return f"No pair is probable enough to be called a link{level}."
    expected_false = (1 - result.probability[sources, targets]).sum()
    return f"{count:,} link{'s' * (count > 1)}{level}; about {expected_false:,.0f} expected to be false."


def extent(cells: int, frames: int, rate: float) -> str:
    seconds = frames / rate
    duration = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    return f"{cells:,} cell{'s' * (cells > 1)}, {frames:,} frames at {rate:g} Hz ({duration})"


def subject(result: Result) -> str:
    """What was analysed, and by which method."""
    return f"{extent(result.cells, len(result.activity.population), result.rate)}, scored by {result.method}."


def accuracy(evaluation: Evaluation) -> str:
    direction = "undefined" if isnan(evaluation.direction) else f"{evaluation.direction:.3f}"
    return (
        f"AUROC {evaluation.auroc:.3f}, average precision {evaluation.average_precision:.3f}, "
        f"direction {direction}, against {evaluation.true_links:,} true links."
    )


def listing(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {brief(value)}" for name, value in values.items())


def brief(value: Any) -> str:
    """A setting or detail, without the digits that nobody reads."""
    if isinstance(value, Mapping):
        return listing(value)
    if isinstance(value, list):
        return f"[{', '.join(map(brief, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
