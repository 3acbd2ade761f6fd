"""The data from which the browser draws, packed small."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from calwire.core.links import DEFAULT_FDR, INHIBITORY, LinkChoice, Links
from calwire.core.overview import Overview, stretches
from calwire.core.result import Result
from calwire.core.result_tables import label_columns
from calwire.report import words
from calwire.report.layout import Layout, Matrix, group_by_label

if TYPE_CHECKING:
    from calwire.analysis.evaluation import Evaluation

MOST_LINKS = 150_000
MOST_HEAT_VALUES = 4_000_000
TIME_COLUMNS = 1200
FDR_STOPS = (0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 51)))
RANKED_PER_CELL = 20
RANK_STOPS = 60
ROC_POINTS = 400


def packed(values: np.ndarray, dtype: str) -> dict[str, str]:
    """An array as `unpack` in charts.js reads it; `dtype` is u1, u4 or f4."""
    return {"type": dtype, "bytes": b64encode(values.astype(f"<{dtype}").tobytes()).decode()}


def activity_data(
    activity: Overview, names: Sequence[str], rate: float, excluded: Mapping[int, str], shown: int | None
) -> dict[str, Any]:
    """The heat map, the population's trace and each cell's. `shown` is the cell to start with."""
    frames = len(activity.population)
    starts = np.linspace(0, frames, min(frames, TIME_COLUMNS), endpoint=False).astype(int)
    widths = np.diff(starts, append=frames)
    heat = activity.heat
    if heat.size > MOST_HEAT_VALUES:
        step = -(-heat.size // MOST_HEAT_VALUES)
        heat = np.maximum.reduceat(heat, np.arange(0, heat.shape[1], step), axis=1)
    start = int(activity.excerpt_start)
    window = slice(start, start + activity.excerpt.shape[1])
    return {
        "names": list(names),
        "excluded": {str(cell): reason for cell, reason in excluded.items()},
        "shown": next((cell for cell in range(len(names)) if cell not in excluded), 0)
        if shown is None
        else shown,
        "rate": rate,
        "frames": frames,
        "lowest": packed(np.fmin.reduceat(activity.population, starts), "f4"),
        "highest": packed(np.fmax.reduceat(activity.population, starts), "f4"),
        "bursts": packed(np.add.reduceat(activity.burst_frames, starts, dtype=int) / widths, "f4"),
        "gaps": packed(np.add.reduceat(activity.gaps, starts, dtype=int) / widths, "f4"),
        "heat": packed(heat, "u1"),
        "heatRange": packed(activity.heat_range, "f4"),
        "excerpt": {
            "start": start,
            "levels": packed(activity.excerpt, "u1"),
            "range": packed(activity.excerpt_range, "f4"),
            "bursts": stretches(activity.burst_frames[window]).tolist(),
            "gaps": stretches(activity.gaps[window]).tolist(),
        },
    }


def network_data(result: Result, choice: LinkChoice, chosen: Links, layout: Layout) -> dict[str, Any]:
    """The links, best first, and the slider's stops. The page only ever shows a first part of the links.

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
    held = max(links, chosen, key=len).first(MOST_LINKS)
    inhibitory = result.inhibitory_beside(choice)
    if inhibitory is not None:
        inhibitory = max(inhibitory, result.chosen(LinkChoice(fdr=FDR_STOPS[-1]), INHIBITORY), key=len)
    groups = group_by_label(result)
    return {
        "places": packed(layout.places, "f4"),
        **_packed_links(held, result.strength),
        "strengthName": result.strength_name,
        "inhibitory": None
        if inhibitory is None or result.unresolved
        else _packed_links(inhibitory.first(MOST_LINKS), result.scores_of(INHIBITORY)),
        "inhibitoryCells": np.flatnonzero(words.likely_inhibitory(result)).tolist(),
        "colours": groups and groups.colours,
        "about": _about_cells(result),
        "start": stops.index(start),
        "stops": [
            {
                "label": f"top {len(some):,}" if fdr is None else words.percent(fdr),
                "count": len(some),
                "inhibitory": len(inhibitory.within(DEFAULT_FDR if fdr is None else fdr))
                if inhibitory
                else 0,
                "text": words.found(some, fdr),
            }
            for some, fdr in stops
        ],
    }


def _packed_links(links: Links, strength: np.ndarray) -> dict[str, Any]:
    return {
        "sources": packed(links.sources, "u4"),
        "targets": packed(links.targets, "u4"),
        "strengths": packed(strength[links.sources, links.targets], "f4"),
    }


def _about_cells(result: Result) -> list[str]:
    """For each cell, its labels and the chance that it is inhibitory."""
    columns = {name: column.to_list() for name, column in label_columns(result).items()}
    if result.inhibitory_cells is not None and not result.unresolved:
        chances = [None if np.isnan(chance) else f"{chance:.0%}" for chance in result.inhibitory_cells]
        columns["chance of being inhibitory"] = chances
    return [
        "; ".join(
            f"{name}: {words.brief(each[cell])}" for name, each in columns.items() if each[cell] is not None
        )
        for cell in range(result.cells)
    ]


def matrix_data(matrix: Matrix) -> dict[str, Any]:
    """Levels from 1 to 255 along the colour scale, and 0 where there is no pair."""
    levels = 1.5 + 254 * np.clip((matrix.values - matrix.low) / (matrix.high - matrix.low), 0, 1)
    return {"levels": packed(np.nan_to_num(levels), "u1"), "side": len(levels), "block": matrix.block}


def roc_data(accuracy: Evaluation) -> list[list[float]]:
    """Points of the ROC curve, evenly spaced along it."""
    curve = np.column_stack([accuracy.false_positive_rate, accuracy.true_positive_rate])
    along = curve.sum(axis=1)
    kept = np.searchsorted(along, np.linspace(0, along[-1], ROC_POINTS))
    return curve[np.unique(np.concatenate([kept, np.maximum(kept - 1, 0)]))].round(4).tolist()
