"""Measures as labelled text, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from calwire.analysis import activity, wiring
from calwire.core.links import LinkChoice
from calwire.core.measures import Measures
from calwire.core.result import Result

Rows = list[tuple[str, str]]
NAMES_SHOWN = 30
LITTLE_RECALL = 0.1
WITHHELD = "withheld: the evidence in this recording cannot carry it"
TRUST_LABELS = {
    "expected_precision": "Listed links expected to be true",
    "expected_recall": "True links expected to be listed",
    "halves_overlap": "Strongest links that both halves share",
    "halves_overlap_by_chance": "The same by chance",
    "halves_correlation": "Correlation between the halves",
    "recall_now": "True links found at a false discovery rate of 10%",
    "recall_if_twice_as_long": "The same, foreseen for twice the length",
    "recall_if_twice_as_fast": "The same, foreseen for twice the frame rate",
}


def activity_rows(measures: Measures | None) -> Rows:
    return _rows(measures, activity.LABELS)


def wiring_rows(result: Result) -> Rows:
    labels = dict(wiring.LABELS)
    if result.positions is None:
        del labels["link_length"]  # it was not withheld: there is nothing to measure it by
    return _rows(result.wiring_measures, labels, if_none=WITHHELD)


def trust_rows(result: Result, choice: LinkChoice) -> Rows:
    return trust_figures(result.trust(**choice.given))


def trust_figures(figures: Mapping[str, float | None]) -> Rows:
    return [
        (TRUST_LABELS[name], f"{value:.2f}" if name == "halves_correlation" else f"{value:.0%}")
        for name, value in figures.items()
        if value is not None
    ]


def cell_label(name: str) -> str:
    """The heading for a column of the table of cells."""
    labels = {**activity.LABELS, "in_degree": "Expected inputs", "out_degree": "Expected outputs"}
    return labels.get(name, name.replace("_", " ").capitalize() if len(name) > 1 else name)


def marked(measures: Measures | None, mark: str, names: Sequence[str]) -> str:
    """The names of the cells that a boolean measure marks."""
    return named(np.flatnonzero(measures.cells.get(mark, []) if measures else []).tolist(), names)


def named(cells: Sequence[int], names: Sequence[str]) -> str:
    """The names of these cells, or of the first of them if they are many."""
    return ", ".join(names[cell] for cell in cells[:NAMES_SHOWN]) + ", ..." * (len(cells) > NAMES_SHOWN)


def wiring_caveat(result: Result) -> str:
    if result.wiring_measures is None:
        if result.unresolved:
            return "None, since the wiring cannot be resolved."
        if result.probability is None:
            return f"None: they need a probability for each link, which {result.method} does not give."
        return "None, since no link was found."
    if (recall := result.trust()["expected_recall"]) is not None and recall < LITTLE_RECALL:
        return "So few links were found that these mostly reflect what the method assumes. They are guesses."
    return (
        "Means over the networks that the probabilities allow. They shift with a recording's length, rate, "
        "noise and cells, so set groups against each other with calwire compare, and not by these figures."
    )


def _rows(measures: Measures | None, labels: Mapping[str, str], if_none: str = "") -> Rows:
    if measures is None:
        return []
    rows = []
    for name, label in labels.items():
        if (value := measures.whole.get(name)) is not None:
            bounds = measures.intervals.get(name)
            interval = f" (95% interval {figure(bounds[0])} to {figure(bounds[1])})" if bounds else ""
            rows.append((label, figure(value) + interval))
        elif if_none and name in measures.whole:
            rows.append((label, if_none))
    return rows


def figure(value: float) -> str:
    """A measure, to about three digits."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
