"""Which pairs are called links."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from calwire.errors import InputError

DEFAULT_FDR = 0.1
DEFAULT_LINKS_PER_CELL = 5


@dataclass(frozen=True)
class LinkChoice:
    """A false discovery rate, a number of links, a share of all pairs, or no choice at all."""

    fdr: float | None = None
    top: int | None = None
    density: float | None = None

    def __post_init__(self) -> None:
        if len(self.given) > 1:
            raise InputError(f"Give only one of fdr, top and density, not {' and '.join(self.given)}.")
        for name, share in (("fdr", self.fdr), ("density", self.density)):
            if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
                raise InputError(f"{name} is a share from 0 to 1, not {share!r}.")
        if self.top is not None and not (isinstance(self.top, Integral) and self.top >= 0):
            raise InputError(f"top is a number of links, 0 or more, not {self.top!r}.")

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def strongest_pairs(
    scores: np.ndarray, probability: np.ndarray | None, choice: LinkChoice
) -> tuple[np.ndarray, np.ndarray]:
    """Sources and targets of the chosen links, best first. Excluded cells have none."""
    scored = ~np.isnan(scores) & ~np.eye(len(scores), dtype=bool)
    strength = scores if probability is None else probability
    descending = np.sort(strength[scored])[::-1].astype(float)
    if choice.fdr is not None and probability is not None:
        expected_false = np.cumsum(1 - descending)
        count = int(np.sum(expected_false <= choice.fdr * np.arange(1, len(descending) + 1) + 1e-12))
    elif choice.density is not None:
        count = round(choice.density * len(descending))
    else:
        count = choice.top or 0
    # Only the pairs that can be chosen are put in order; their scores break ties in probability.
    pairs = np.nonzero(scored & (strength >= descending[:count].min(initial=np.inf)))
    order = np.lexsort([-scores[pairs], -strength[pairs]])[:count]
    return pairs[0][order], pairs[1][order]
