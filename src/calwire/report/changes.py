"""What changed between two recordings of the same cells, in words and as a page."""

from __future__ import annotations

import numpy as np

from calwire.core.changes import FELL, GAINED, LOST, ROSE, SIGNIFICANCE, Changes
from calwire.report.comparison_words import p_value
from calwire.report.page import render
from calwire.report.words import counted, percent

ROWS_SHOWN = 200  # the CSV files have them all
_FEW_CLEAR_PAIRS = 5
# Both drawings are squares of this side, with this margin.
_SIDE, _MARGIN = 400, 45
_ARROW_GAP = 6  # between an arrow's tip and its cell
_LEAST_RATE = 0.01  # Hz; lower rates are drawn here


def verdict(changes: Changes) -> tuple[str, str]:
    """The headline, and the sentences that go with it."""
    if changes.unresolved:
        return "These recordings cannot show whether the wiring changed.", changes.unresolved
    p = p_value(changes.p_value)
    p = f"p {p}" if p.startswith("<") else f"p = {p}"
    gained, lost = ((changes.links["change"] == change).sum() for change in (GAINED, LOST))
    details = []
    if gained or lost:
        details.append(
            f"{counted(int(gained), 'link')} gained and {lost} lost, at a false discovery rate of "
            f"{percent(changes.fdr)}."
        )
    if count := changes.undirected.height:
        details.append(f"In {counted(count, 'changed pair')}, the direction of the link is unclear.")
    if changes.p_value < SIGNIFICANCE:
        return f"The wiring changed ({p}).", " ".join(details)
    details.append(
        f"A loss could have been seen in about {counted(changes.clear_pairs[0], 'pair')} of cells. "
        "Weaker links may have changed unseen."
    )
    if is_insensitive(changes):
        return "Too few links stand out to tell whether the wiring changed.", " ".join(details)
    return f"No change in wiring was found ({p}).", " ".join(details)


def is_insensitive(changes: Changes) -> bool:
    """Whether finding no change says next to nothing."""
    return not changes.p_value < SIGNIFICANCE and max(changes.clear_pairs) < _FEW_CLEAR_PAIRS


def activity(changes: Changes) -> str:
    """How many cells fire more or less, and how many were left out of the test of the wiring."""
    rose, fell = ((changes.cells["change"] == change).sum() for change in (ROSE, FELL))
    text = f"Firing rose in {rose} and fell in {fell} of {counted(changes.cells.height, 'cell')}."
    if untested := changes.cells["untested"].count():
        text += f" The links of {counted(untested, 'cell')} were not tested; cells.csv says why."
    return text


def lines(changes: Changes) -> list[str]:
    """What the command prints."""
    headline, details = verdict(changes)
    return [headline, *(f"  {line}" for line in (details, activity(changes), *changes.notes) if line)]


def render_changes(changes: Changes, before: str, after: str) -> str:
    """The page, as one HTML file that needs nothing else. `before` and `after` name the recordings."""
    places = _places(changes)
    arrows = []
    for table in (changes.undirected, changes.links):
        for source, target, change, *_ in table.iter_rows():
            start, step = places[source], places[target] - places[source]
            end = start + step * (1 - _ARROW_GAP / max(np.hypot(*step), 2 * _ARROW_GAP))
            arrows.append((source, target, change, table is changes.links, *np.round([*start, *end], 1)))
    rates = changes.cells.drop_nulls(["rate_before", "rate_after"])
    powers = np.log10(np.maximum(rates.select("rate_before", "rate_after").to_numpy(), _LEAST_RATE))
    ticks = np.arange(np.floor(powers.min(initial=-1)), np.ceil(powers.max(initial=0)) + 1)

    def along(values: np.ndarray) -> np.ndarray:
        return np.interp(values, ticks[[0, -1]], (_MARGIN, _SIDE - _MARGIN)).round(1)

    return render(
        "changes.html",
        name=f"{before} → {after}",
        subject=changes.notes[0] if changes.notes else "",
        data={},
        changes=changes,
        verdict=verdict(changes),
        doubtful=is_insensitive(changes),
        activity=activity(changes),
        places=places,
        arrows=arrows,
        dots=list(zip(rates.iter_rows(named=True), along(powers), strict=True)),
        ticks=[(f"{10**tick:g}", at) for tick, at in zip(ticks, along(ticks), strict=True)],
        p_value=p_value,
        rows_shown=ROWS_SHOWN,
    )


def _places(changes: Changes) -> dict[str, np.ndarray]:
    """Where each cell is drawn: at its position, or else on a ring."""
    if changes.positions is None:
        angles = np.linspace(0, 2 * np.pi, changes.cells.height, endpoint=False)
        points = np.column_stack([np.sin(angles), -np.cos(angles)])
    else:
        points = changes.positions[:, :2]
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    scaled = _SIDE / 2 + centred * (_SIDE - _MARGIN) / (np.ptp(points, axis=0).max() or 1)
    return dict(zip(changes.cells["cell"], scaled.round(1), strict=True))
