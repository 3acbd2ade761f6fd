"""A result in plain sentences, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from calwire.core.links import LinkChoice, Links
from calwire.core.overview import Overview
from calwire.core.result import Result

if TYPE_CHECKING:
    from calwire.analysis.evaluation import Evaluation

MUCH_SHARED_DRIVE = 0.2  # of the activity; from here on, the reader is told
LIKELY_INHIBITORY = 0.5  # a cell is marked as inhibitory when that is more likely than not


def verdict(result: Result, choice: LinkChoice) -> str:
    """What was found, and how far it can be trusted."""
    choice = result.effective_choice(choice)
    if result.unresolved:
        return f"The wiring cannot be resolved. {result.unresolved} No links are called."
    return found(result.chosen(choice), choice.fdr)


def causes(result: Result) -> list[str]:
    """Why the wiring cannot be resolved, a line for each cause; nothing if it can be."""
    return (result.causes or [result.unresolved]) if result.unresolved else []


def prospect(causes: Sequence[str]) -> str:
    """The verdict on the wiring, before any inference."""
    if causes:
        return "The wiring cannot be resolved, so calwire infer will call no links."
    return "Nothing rules out inferring the wiring. Whether any link shows, calwire infer will tell."


def inhibition(result: Result, choice: LinkChoice) -> str:
    """The inhibitory links and cells that were found; nothing if there is no estimate of them."""
    return inhibition_found(result, choice, result.inhibitory_beside(choice))


def inhibition_found(result: Result, choice: LinkChoice, links: Links | None) -> str:
    """The same, for inhibitory links that are already chosen."""
    if links is None or result.unresolved:
        return ""
    text = "No inhibitory link is probable enough to be called. Inhibition is harder to see than excitation."
    if len(links):
        text = found(links, choice.as_fdr().fdr, "inhibitory link")
    if cells := int(likely_inhibitory(result).sum()):
        text += f" {counted(cells, 'cell')} {'is' if cells == 1 else 'are'} probably inhibitory."
    return text


def likely_inhibitory(result: Result) -> np.ndarray:
    """Which cells the words and the figures call inhibitory."""
    if result.inhibitory_cells is None or result.unresolved:
        return np.zeros(result.cells, bool)
    return result.inhibitory_cells > LIKELY_INHIBITORY


def shared_drive(result: Result) -> str:
    """What it means that much of the activity is shared; nothing if little is."""
    if result.shared_drive is None or result.shared_drive < MUCH_SHARED_DRIVE:
        return ""
    return (
        f"Much of the activity ({result.shared_drive:.0%}) is shared drive: many cells rise and fall "
        "together, as with a stimulus, movement or network bursts. Firing together is then weak evidence "
        "of a link, so true links are easier to miss. Known stimuli or behaviour can be given with "
        "--stimuli and --behaviour."
    )


def found(links: Links, fdr: float | None, noun: str = "link") -> str:
    """How many links there are, and how many of them are expected to be false."""
    if links.expected_false is None:
        listed = "pair is listed. It is" if len(links) == 1 else f"{len(links):,} pairs are listed. They are"
        return f"The top {listed} a ranking: the share of false ones is unknown."
    level = "" if fdr is None else f" at a false discovery rate of {percent(fdr)}"
    if fdr is not None and not len(links):
        return f"No pair is probable enough to be called a link{level}."
    return f"{counted(len(links), noun)}{level}; {roughly(links.expected_false)} expected to be false."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def roughly(count: float) -> str:
    return "fewer than 1" if count < 1 else f"about {count:,.0f}"


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def extent(cells: int, frames: int, rate: float) -> str:
    return f"{counted(cells, 'cell')}, {frames:,} frames at {rate:g} Hz ({duration(frames / rate)})"


def subject(result: Result) -> str:
    """What was analysed, and by which method."""
    return f"{analysed(result.activity, result.rate)}; method: {result.method}."


def analysed(activity: Overview, rate: float) -> str:
    """The recording's size, and how much of it was used where that differs."""
    frames, used = len(activity.population), duration(np.count_nonzero(~activity.gaps) / rate)
    return extent(len(activity.heat), frames, rate) + f", of which {used} were used" * (
        used != duration(frames / rate)
    )


def accuracy(evaluation: Evaluation) -> str:
    direction = "undefined" if isnan(evaluation.direction) else f"{evaluation.direction:.3f}"
    return (
        f"AUROC {evaluation.auroc:.3f}, average precision {evaluation.average_precision:.3f}, "
        f"direction {direction}, against {evaluation.true_links:,} true links among "
        f"{evaluation.tested_pairs:,} tested pairs."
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
