"""What else differs between the conditions, and the matchings that take it away."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from calwire.study.design import Design
from calwire.study.matching import Matching
from calwire.study.statistics import ALPHA, effect
from calwire.study.work import Summary, column

# A confound is allowed for on weaker evidence than it takes to report one: missing it costs more.
SUSPECT = 0.2
# Recordings are not cut below this for their events' sake, since the default method would soon decline them.
SHORTEST_CUT_SECONDS = 120
_SAME = 1.02  # a ratio too near 1 to be worth degrading a recording for


@dataclass(frozen=True)
class Confound:
    label: str
    less: str  # what is said of the recordings in which it is lower, and higher
    more: str
    unit: str
    tolerance: float  # the ratio between conditions below which it moves no measure by enough to matter
    offset: float = 0.0  # added before the logarithm, where zero is a possible value


CONFOUNDS = {
    "rate": Confound("frame rate", "have a lower frame rate", "have a higher frame rate", " Hz", 1.05),
    "seconds": Confound("length", "are shorter", "are longer", " s", 1.05),
    "active_cells": Confound(
        "number of cells", "have fewer active cells", "have more active cells", "", 1.05, 1
    ),
    # Not as a share of the peaks: those shrink when bursts vanish, under the same camera.
    "noise": Confound("noise", "are less noisy", "are noisier", " of a single event's height", 1.1, 0.01),
    "event_rate": Confound("event rate", "", "", " Hz", 1.1, 0.002),
    "burst_rate": Confound("burst rate", "", "", " Hz", 1.1, 0.002),
}
TECHNICAL = ("rate", "seconds", "active_cells", "noise")


@dataclass(frozen=True)
class Limits:
    """The quality that all recordings of a contrast are brought down to. None sets no limit."""

    confounds: tuple[str, ...]  # those to blame if a change does not hold within these limits
    rate: float | None = None
    averaged: bool = False
    seconds: float | None = None
    cells: int | None = None
    noise: float | None = None
    shared: bool = False
    events: float | None = None  # of a typical cell
    per_cell: bool = False  # cultures are taken to keep their links per cell, and not their density

    def matching(self, recorded: Summary) -> Matching:
        """What has to be done to this recording."""
        rate, seconds, cells, noise = (recorded.values[name] or 0 for name in TECHNICAL)
        slowed = self.rate if self.rate and rate > _SAME * self.rate else None
        length = self.seconds or seconds
        if self.events is not None and (event_rate := recorded.values["event_rate"]):
            length = min(length, max(self.events / event_rate, SHORTEST_CUT_SECONDS))
        if slowed and self.averaged:
            noise *= (slowed / rate) ** 0.5
        factor = 1.0
        if self.noise and recorded.values["noise"] is not None:
            factor = self.noise / max(noise, CONFOUNDS["noise"].offset)
        return Matching(
            rate=slowed,
            averaged=self.averaged and slowed is not None,
            seconds=length if seconds > _SAME * length else None,
            cells=self.cells if self.cells and cells > self.cells else None,
            noise=factor if factor > _SAME else 1.0,
            shared=self.shared and factor > _SAME,
        )

    def steps(self) -> list[str]:
        """What is done to the recordings, in words."""
        steps = {
            f"slowed to {self.rate or 0:.3g} Hz": self.rate,
            f"cut to their first {self.seconds or 0:.0f} s": self.seconds,
            f"reduced to {self.cells} cells": self.cells,
            "made equally noisy": self.noise,
            "cut to equal numbers of events": self.events,
        }
        return [step for step, limit in steps.items() if limit]


def logarithms(design: Design, values: np.ndarray, name: str) -> np.ndarray:
    return design.means(np.log(values + CONFOUNDS[name].offset))


def differs(design: Design, values: np.ndarray, name: str, level: float = SUSPECT) -> bool:
    """Whether the conditions differ in a confound by more than its tolerance, with a p of `level` or less."""
    found = effect(design, logarithms(design, values, name))
    return bool(abs(found.difference) > np.log(CONFOUNDS[name].tolerance) and not found.p > level)


def describe_confounds(design: Design, recorded: list[Summary], conditions: tuple[str, ...]) -> list[str]:
    """A sentence for each technical difference between the conditions."""
    sentences = []
    for name in TECHNICAL:
        values, confound = column(recorded, name), CONFOUNDS[name]
        if differs(design, values, name, ALPHA):
            found = effect(design, design.means(values))
            after, before = (float(f"{each:.3g}") for each in (found.condition_mean, found.reference_mean))
            sentences.append(
                f"The recordings of {conditions[-1]} {confound.more if after > before else confound.less} "
                f"than those of {conditions[0]} ({after:g} against {before:g}{confound.unit})."
            )
    return sentences


def limits_to_try(design: Design, recorded: list[Summary], wiring: bool) -> list[Limits]:
    """Every way to make the conditions alike in what differs between them. A change must hold in each."""
    rates, lengths, counts, noises = (column(recorded, name) for name in TECHNICAL)
    rate = _poorest(design, rates) if differs(design, rates, "rate") else None
    seconds = _poorest(design, lengths) if differs(design, lengths, "seconds") else None
    # Activity is averaged over cells, so their number does not matter to it.
    cells = round(_poorest(design, counts)) if wiring and differs(design, counts, "active_cells") else None
    noisier = differs(design, noises, "noise")
    unequal = tuple(
        name for name, limit in zip(TECHNICAL, (rate, seconds, cells, noisier), strict=True) if limit
    )
    found = []
    # A slow camera either gathers light for longer or samples less often, and the traces do not say which.
    for averaged in (False, True) if rate else (False,):
        left = noises / np.sqrt(np.maximum(rates / rate, 1)) if rate and averaged else noises
        noise = -_poorest(design, -left) if differs(design, left, "noise") else None
        found.append(Limits(unequal, rate, averaged, seconds, cells, noise))
    first = found[0]
    if wiring and first.noise:
        # Nor do they say if the extra noise arose in the sensor, or before light scattered between cells.
        found.append(replace(first, shared=True, confounds=("noise",)))
    if cells:
        # Fewer traces are either a part of a like culture or the whole of a smaller one, with denser wiring.
        found += [replace(each, cells=None, per_cell=True, confounds=("active_cells",)) for each in found]
    event_rates = column(recorded, "event_rate")
    if wiring and differs(design, event_rates, "event_rate"):
        events = _poorest(design, event_rates * np.minimum(lengths, seconds or np.inf))
        found.append(replace(first, events=events, confounds=("event_rate",)))
    return [each for each in found if each.confounds]


def _poorest(design: Design, values: np.ndarray) -> float:
    """What three quarters of the lowest condition reach. Its minimum would let one recording degrade all."""
    means = design.means(values)
    groups = (means[np.isfinite(means) & (design.level == level)] for level in range(design.levels))
    return float(min(np.quantile(group, 0.25, method="lower") for group in groups if len(group)))
