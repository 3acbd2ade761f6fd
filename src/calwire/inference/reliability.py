"""Whether a result repeats, and what a better recording would gain, from inference on parts of it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from calwire.core.links import DEFAULT_FDR, DEFAULT_LINKS_PER_CELL, LinkChoice, choose_links, sample_pairs
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods.estimate import Estimate

FIGURES = (
    *("halves_overlap", "halves_overlap_by_chance", "halves_correlation"),
    *("recall_now", "recall_if_twice_as_long", "recall_if_twice_as_fast"),
)
# Each doubling gains less than the one before, on the scale of log-odds.
_LONGER_RETURN, _FASTER_RETURN = 0.75, 0.5
_LEAST_RECALL = 0.01  # keeps the log-odds finite


def measure_reliability(
    recording: Recording, whole: Estimate, run: Callable[[Recording], Estimate]
) -> dict[str, float | None]:
    """`run` infers from a recording as it did for `whole`. A figure is None if its parts are unresolved."""

    def attempt(part: Recording) -> Estimate | None:
        try:
            estimate = run(part)
        except InputError:
            return None
        return None if estimate.unresolved else estimate

    figures: dict[str, float | None] = dict.fromkeys(FIGURES)
    if whole.unresolved:
        return figures
    valid = np.flatnonzero(recording.valid)
    middle = int(valid[len(valid) // 2])
    first, second = attempt(recording.cut(0, middle)), attempt(recording.cut(middle, recording.frames))
    if first and second:
        figures |= _agreement(first.scores, second.scores)
    if whole.probability is None:
        return figures
    links = _supported_links(whole.probability)
    figures["recall_now"] = now = _recall(whole, links)
    if first and second:
        shorter = (_recall(first, links) + _recall(second, links)) / 2
        figures["recall_if_twice_as_long"] = _after_doubling(shorter, now, _LONGER_RETURN)
    if slower := attempt(recording.binned(2)):
        figures["recall_if_twice_as_fast"] = _after_doubling(_recall(slower, links), now, _FASTER_RETURN)
    return figures


def _agreement(first: np.ndarray, second: np.ndarray) -> dict[str, float | None]:
    cells = len(first)
    count = min(DEFAULT_LINKS_PER_CELL * cells, max(cells * (cells - 1) // 10, 1))
    tops = [choose_links(half, None, LinkChoice(top=count)) for half in (first, second)]
    shared = np.intersect1d(*(top.sources * cells + top.targets for top in tops))
    samples = np.array([sample_pairs(first), sample_pairs(second)])
    return {
        "halves_overlap": len(shared) / count,
        "halves_overlap_by_chance": count / (cells * (cells - 1)),
        "halves_correlation": float(np.corrcoef(samples)[0, 1]) if np.ptp(samples, axis=1).all() else None,
    }


def _supported_links(probability: np.ndarray) -> float:
    from calwire.analysis.wiring import supported

    return max(float(supported(probability).sum()), 1.0)


def _recall(estimate: Estimate, links: float) -> float:
    called = choose_links(estimate.scores, estimate.probability, LinkChoice(fdr=DEFAULT_FDR))
    return min((len(called) - (called.expected_false or 0)) / links, 1.0)


def _after_doubling(before: float, now: float, diminishing: float) -> float | None:
    """The recall after one more doubling. Where next to nothing is found, there is no trend to follow."""
    if now < 2 * _LEAST_RECALL:
        return None
    earlier, later = (np.log(share / (1 - share)) for share in np.clip([before, now], _LEAST_RECALL, 0.99))
    return max(float(1 / (1 + np.exp(-later - diminishing * max(later - earlier, 0)))), now)
