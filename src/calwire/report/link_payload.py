"""The data for the parts of the page that follow the choice of links: the slider, the map and the tables."""

from __future__ import annotations

from math import isfinite
from typing import Any

import numpy as np

from calwire.core.links import DEFAULT_FDR, INHIBITORY, LinkChoice, Links
from calwire.core.result import Result
from calwire.core.result_tables import label_columns
from calwire.report import measures, summary, words
from calwire.report.groupings import NO_GROUP, default_grouping, groupings
from calwire.report.layout import Layout
from calwire.report.payload import packed

MOST_LINKS = 150_000
FDR_STOPS = (0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 51)))
RANKED_PER_CELL = 20
RANK_STOPS = 60
# The page has the names already, and counts the links anew at each stop.
_NOT_SENT = ("cell", "inputs", "outputs", "inhibitory_inputs", "inhibitory_outputs")
_LARGEST_EXACT = 2**53  # among JavaScript's whole numbers


def network_data(result: Result, choice: LinkChoice, chosen: Links, layout: Layout) -> dict[str, Any]:
    """The cells, the links, best first, and the slider's stops. A stop shows a first part of the links.

    Every count and sentence is worked out here, so that the page cannot disagree with `Result.links`.
    """
    stops: list[tuple[Links, float | None]] = []
    if result.unresolved:
        links = chosen = chosen.first(0)
    elif result.has_error_rate:
        links = result.chosen(LinkChoice(fdr=FDR_STOPS[-1]))
        stops = [(links.within(fdr), fdr) for fdr in FDR_STOPS if fdr != choice.fdr]
    else:
        links = result.chosen(LinkChoice(top=min(RANKED_PER_CELL * result.cells, MOST_LINKS)))
        counts = {int(float(f"{count:.2g}")) for count in np.geomspace(1, max(len(links), 1), RANK_STOPS)}
        counts = {min(count, len(links)) for count in counts} - {len(chosen)}
        stops = [(links.first(count), None) for count in counts]
    stops.append(start := (chosen, choice.fdr))
    stops.sort(key=lambda stop: (len(stop[0]), stop[1] or 0))
    held = max(links, chosen, key=len)
    inhibitory = None
    if result.inhibition is not None and not result.unresolved:
        inhibitory = result.chosen(LinkChoice(fdr=max(FDR_STOPS[-1], choice.fdr or 0)), INHIBITORY)
    some_empty = any(fdr is not None and not len(some) for some, fdr in stops) and not result.unresolved
    return {
        **_cell_data(result),
        "places": packed(layout.places, "f4"),
        "span": layout.span,
        "placesCaption": layout.caption,
        **_packed_links(held, result.strength),
        "strengthName": result.strength_name,
        "inhibitory": None if inhibitory is None else _packed_links(inhibitory, result.scores_of(INHIBITORY)),
        "start": stops.index(start),
        "stops": [_stop(result, some, fdr, inhibitory) for some, fdr in stops],
        "whyEmpty": summary.why_empty(result) if some_empty else "",
        "limits": {"empty": summary.limits(result, held.first(0)), "some": summary.limits(result, held)},
    }


def _stop(result: Result, links: Links, fdr: float | None, inhibitory: Links | None) -> dict[str, Any]:
    """What the page says while the slider stands here."""
    choice = LinkChoice(top=len(links)) if fdr is None else LinkChoice(fdr=fdr)
    if inhibitory is not None:
        inhibitory = inhibitory.within(DEFAULT_FDR if fdr is None else fdr)
    trust = result.trust_in(links)
    recall = ""
    if trust["expected_recall"] is not None:
        share = "under 1%" if trust["expected_recall"] < 0.01 else f"about {trust['expected_recall']:.0%}"
        recall = f"The list is expected to hold {share} of the true excitatory links."
    elif trust["expected_precision"] is not None:
        recall = "How many true links the list misses cannot be estimated for this recording."
    nothing = [("Listed links", "none, so there is nothing to estimate")]
    return {
        "label": f"top {len(links):,}" if fdr is None else words.percent(fdr),
        "count": len(links),
        "inhibitory": len(inhibitory or ()),
        "text": words.found(links, fdr),
        "recall": recall,
        "inhibition": words.inhibition_found(result, choice, inhibitory),
        "trust": measures.trust_figures(trust) or nothing * result.has_error_rate,
        "outcome": summary.outcome(result, choice, links, inhibitory),
    }


def _packed_links(links: Links, strength: np.ndarray) -> dict[str, Any]:
    links, index = links.first(MOST_LINKS), "u2" if len(strength) <= 2**16 else "u4"
    return {
        "sources": packed(links.sources, index),
        "targets": packed(links.targets, index),
        "strengths": packed(strength[links.sources, links.targets], "f4"),
    }


def _cell_data(result: Result) -> dict[str, Any]:
    """The columns of the table of cells, and the ways to colour and order them."""
    found, labels = groupings(result), label_columns(result)
    columns = [
        {
            "name": column.name,
            "title": column.name if column.name in labels else measures.cell_label(column.name),
            "label": column.name in labels,
            "values": [_plain(value, exact=column.name in labels) for value in column],
        }
        for column in result.cell_table(top=0)
        if column.name not in _NOT_SENT and column.null_count() < result.cells
    ]
    return {
        "columns": columns,
        "inhibitoryCells": np.flatnonzero(words.likely_inhibitory(result)).tolist(),
        "groupings": [
            {
                "name": name,
                "values": packed(each.values, "f4"),
                "groups": each.groups,
                "colours": each.colours,
                "key": each.key,
            }
            for name, each in found.items()
        ],
        "colouring": default_grouping(found),
        "noGroup": NO_GROUP,
    }


def _plain(value: Any, exact: bool) -> float | str | None:
    """A value as JSON can carry it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return (value if exact else float(f"{value:.6g}")) if isfinite(value) else None
    if value is None or (isinstance(value, int) and abs(value) < _LARGEST_EXACT):
        return value
    return str(value)
