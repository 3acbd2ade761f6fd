"""What segmentation programs say about their regions of interest: which are cells, and where they lie."""

from __future__ import annotations

import numpy as np

from calwire.errors import InputError

NEUROPIL_COEFFICIENT = 0.7  # suite2p's default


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
    return rows, f"Kept the {len(rows)} of {len(labels)} ROIs that {source} accepts."


def centre(footprint: np.ndarray) -> np.ndarray:
    """The centre of mass of an image's positive part, along each of its axes; NaN if it has none."""
    pixels = np.nonzero(footprint > 0)
    return weighted_centre(np.column_stack(pixels), footprint[pixels])


def weighted_centre(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = np.abs(weights.astype(np.float64))
    return weights @ points / weights.sum() if weights.any() else np.full(points.shape[1], np.nan)
