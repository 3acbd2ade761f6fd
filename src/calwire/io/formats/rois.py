"""What segmentation programs say about their regions of interest: which are cells, and where they lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.io.stored import Stored

NEUROPIL_COEFFICIENT = 0.7  # suite2p's default
ASSUMED_NEUROPIL = (
    "The neuropil coefficient is not stored, so suite2p's default was used: "
    f"F - {NEUROPIL_COEFFICIENT:g} Fneu."
)
DEFAULT_RATES = {"suite2p": 10, "CaImAn": 30}  # Hz; what each tool stores if no rate was typed in


def rate_source(source: str, tool: str | None, rate: float | None) -> str:
    """Where the rate came from, with a caution if it is the one that the tool assumes."""
    return source + " (also its default: check it)" * (rate == DEFAULT_RATES.get(tool or "", np.nan))


def is_accepted(labels: np.ndarray) -> np.ndarray:
    """A second column is the classifier's probability, which curation does not change; it is not used."""
    return (labels[:, 0] if labels.ndim == 2 else labels) > 0


def accepted(labels: np.ndarray, source: str) -> tuple[np.ndarray, str]:
    """The ROIs that are labelled as cells, and a note."""
    rows = np.flatnonzero(is_accepted(labels))
    if not rows.size:
        raise InputError(
            f"None of the {len(labels)} ROIs is accepted in {source}. Accept some as cells first."
        )
    return rows, f"Kept the {len(rows)} of {len(labels)} ROIs that are accepted in {source}."


def curated(
    count: int, accepting: Mapping[str, np.ndarray], rejecting: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, str]:
    """Whether each of `count` ROIs is a cell, and the names of the masks that decided it.

    `accepting` has the masks in order of authority, a person's before a classifier's. The first that accepts
    any ROI counts, because a list that nobody filled in accepts none. All of `rejecting` count.
    """
    used = [name for name, mask in accepting.items() if mask.any()][:1] or list(accepting)[-1:]
    cells = accepting[used[0]] if used else np.ones(count, bool)
    for name, mask in rejecting.items():
        if (cells & mask).any():
            cells = cells & ~mask
            used.append(name)
    return cells, " and ".join(used)


def centre(footprint: np.ndarray) -> np.ndarray:
    """The centre of mass of an image's positive part, along each of its axes; NaN if it has none."""
    pixels = np.nonzero(footprint > 0)
    return weighted_centre(np.column_stack(pixels), footprint[pixels])


def weighted_centre(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of (pixels, axes) coordinates; NaN if there is no weight."""
    weights = np.abs(weights.astype(np.float64))
    return weights @ points / weights.sum() if weights.any() else np.full(points.shape[1], np.nan)


def footprint_centres(footprints: Any, size: Sequence[int]) -> np.ndarray:
    """The x, y[, z] of each column of a dense or sparse (pixels, cells) matrix.

    Pixels count in Fortran order over `size`, which is height, width[, depth].
    """
    places = np.column_stack(np.unravel_index(np.arange(footprints.shape[0]), size, "F"))
    moments = abs(footprints).T @ np.column_stack([places, np.ones(len(places))])
    with np.errstate(invalid="ignore"):
        return (moments[:, :-1] / moments[:, -1:])[:, [1, 0, 2][: len(size)]]


def side_by_side(planes: Mapping[str, Stored]) -> Stored:
    """Planes that were imaged together as one recording, whose cells have names such as plane1_12.

    Each plane is frames by cells and has names. A frame is kept if every plane has it and keeps it.
    """
    if len(planes) == 1:
        return next(iter(planes.values()))
    names = [f"{plane}_{name}" for plane, stored in planes.items() for name in stored.names or ()]
    parts = [stored for stored in planes.values() if stored.names]
    longest = max(parts, key=lambda part: len(part.traces))
    frames, shortest = len(longest.traces), min(len(part.traces) for part in parts)
    traces, keep, first = (
        np.zeros((frames, len(names)), longest.traces.dtype),
        np.arange(frames) < shortest,
        0,
    )
    for part in parts:
        length, cells = part.traces.shape
        traces[:length, first : first + cells] = part.traces
        keep[:length] &= True if part.keep is None else part.keep
        first += cells
    notes = [note for part in parts for note in part.notes]
    if shortest < frames:
        notes.append(f"Left out the last {frames - shortest} frames, which not every plane has.")
    positions = [part.positions for part in parts if part.positions is not None]
    labels = [
        stored.labels.with_columns(cell=f"{plane}_" + pl.col("cell"))
        for plane, stored in planes.items()
        if stored.labels is not None and stored.names
    ]
    rates = {part.rate for part in parts} - {None}
    timed = next((part for part in parts if part.rate), longest)
    return replace(
        longest,
        traces=traces,
        keep=keep,
        names=names,
        rate=timed.rate if len(rates) == 1 else None,
        rate_source=timed.rate_source,
        no_rate="The planes state different frame rates" if rates else longest.no_rate,
        joins=max((part.joins for part in parts), key=len),
        positions=np.concatenate(positions) if len(positions) == len(parts) else None,
        labels=pl.concat(labels, how="diagonal_relaxed") if labels else None,
        notes=tuple(dict.fromkeys(notes)),
        guesses=tuple(dict.fromkeys(guess for part in parts for guess in part.guesses)),
    )
