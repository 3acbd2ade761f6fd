"""Which pairs are called links."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from calwire.errors import InputError

EXCITATORY, INHIBITORY = KINDS = ("excitatory", "inhibitory")
DEFAULT_FDR = 0.1
DEFAULT_LINKS_PER_CELL = 5
# Sure links leave room for false ones. A pair needs this share of the promised precision to fill that room.
LEAST_CHANCE = 0.1
SAMPLED_PAIRS = 100_000  # enough to place a quantile of all pairs
_FIRST_GUESS_PER_CELL = 32  # links; few networks have more, so one pass usually finds them all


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

    def as_fdr(self) -> LinkChoice:
        """This choice if it is a false discovery rate, and otherwise the default rate."""
        return LinkChoice(fdr=DEFAULT_FDR) if self.fdr is None else self


@dataclass(frozen=True, eq=False)
class Links:
    """Directed pairs, best first.

    Attributes
    ----------
    sources, targets : arrays of cell indices
    running_false : array, or None for a mere ranking
        For each link, how many of the links up to and including it are expected to be false.
    """

    sources: np.ndarray
    targets: np.ndarray
    running_false: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def expected_false(self) -> float | None:
        if self.running_false is None:
            return None
        return float(self.running_false[-1]) if len(self) else 0.0

    def first(self, count: int) -> Links:
        running_false = None if self.running_false is None else self.running_false[:count]
        return Links(self.sources[:count], self.targets[:count], running_false)

    def within(self, fdr: float) -> Links:
        """The most of these links whose expected share of false ones is at most `fdr`."""
        if self.running_false is None:
            return self.first(0)
        plausible = 1 - np.diff(self.running_false, prepend=0) >= LEAST_CHANCE * (1 - fdr) - 1e-12
        held = np.flatnonzero(plausible & (self.running_false <= fdr * np.arange(1, len(self) + 1) + 1e-12))
        return self.first(held[-1] + 1 if len(held) else 0)


def check_kind(kind: str, allowed: tuple[str, ...] = KINDS) -> None:
    """Refuse a kind of link that is not among those allowed."""
    if kind not in allowed:
        raise InputError(f"There is no kind of link {kind!r}. Choose from: {', '.join(allowed)}.")


def choose_links(scores: np.ndarray, chance: np.ndarray | None, choice: LinkChoice) -> Links:
    """The chosen links, by each pair's chance where that is known. Excluded cells have none."""
    if choice.density is not None:
        scored = np.count_nonzero(~np.isnan(scores)) - np.count_nonzero(~np.isnan(scores.diagonal()))
        return _best(scores, chance, round(choice.density * int(scored)))
    if choice.fdr is None or chance is None:
        return _best(scores, chance, choice.top or 0)
    count = _FIRST_GUESS_PER_CELL * len(scores)
    while len(links := _best(scores, chance, count).within(choice.fdr)) == count:
        count *= 4
    return links


def sample_pairs(matrix: np.ndarray) -> np.ndarray:
    """The finite values off the diagonal, or a repeatable sample of them if they are many."""
    cells = len(matrix)
    if matrix.size <= SAMPLED_PAIRS:
        sources, targets = np.indices(matrix.shape).reshape(2, -1)
    else:
        sources, targets = np.random.default_rng(0).integers(cells, size=(2, SAMPLED_PAIRS))
    values = matrix[sources, targets]
    return values[np.isfinite(values) & (sources != targets)]


def _best(scores: np.ndarray, chance: np.ndarray | None, count: int) -> Links:
    """The `count` strongest pairs; their scores break ties in chance."""
    strength = scores if chance is None else chance
    sources, targets = _candidates(scores, strength, count)
    order = np.lexsort([-scores[sources, targets], -strength[sources, targets]])[:count]
    sources, targets = sources[order], targets[order]
    if chance is None:
        return Links(sources, targets)
    return Links(sources, targets, np.cumsum(1 - chance[sources, targets].astype(float)))


def _candidates(scores: np.ndarray, strength: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs at least as strong as the `count`-th. A cut read from a sample spares sorting them all."""
    if count == 0:
        return np.empty(0, int), np.empty(0, int)
    sample = np.sort(sample_pairs(strength))[::-1]
    # The margins allow for the sample's error, so that the first cut is seldom too high.
    rank = int(1.3 * count * len(sample) / strength.size) + 30
    while True:
        cut = sample[rank] if rank < len(sample) else -np.inf
        sources, targets = np.divmod(np.flatnonzero(strength >= cut), len(strength))
        scored = (sources != targets) & ~np.isnan(scores[sources, targets])
        sources, targets = sources[scored], targets[scored]
        if len(sources) >= count:
            values = strength[sources, targets]
            strong = values >= np.partition(values, -count)[-count]
            return sources[strong], targets[strong]
        if cut == -np.inf:
            return sources, targets
        rank *= 4
