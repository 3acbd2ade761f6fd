"""What besides the biology goes with the condition, and the footings on which groups are then compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calwire.study.matching import Matching
from calwire.study.statistics import ALPHA, Design, effect
from calwire.study.work import Summary


@dataclass(frozen=True)
class Nuisance:
    label: str
    unit: str
    tolerance: float  # the ratio between groups below which it moves no measure by enough to matter
    offset: float = 0.0  # added before the logarithm, where zero is a possible value


NUISANCES = {
    "rate": Nuisance("frame rate", " Hz", 1.05),
    "seconds": Nuisance("length", " s", 1.05),
    "cells": Nuisance("cell count", "", 1.05),
    "active_cells": Nuisance("count of active cells", "", 1.05, 1),
    "noise": Nuisance("noise", " of the peaks", 1.1),
    "burst_rate": Nuisance("burst rate", " Hz", 1.1, 0.002),
    "event_rate": Nuisance("event rate", " Hz", 1.1, 0.002),
}
MATCHED = ("rate", "seconds", "active_cells", "noise")
# A silenced culture is all noise, and matching that would drown the activity that it is to be told from.
MOST_NOISE_FOR_ACTIVITY = 0.2


@dataclass(frozen=True)
class Footing:
    """One way to make recordings alike. A change has to show on every footing."""

    matching: Matching
    doubt: str = ""  # the nuisance to blame if it shows on the first footing and not on this one
    per_cell: bool = False  # cultures are taken to keep their links per cell, and not their density


def column(summaries: Sequence[Summary], name: str) -> np.ndarray:
    """A figure of each recording; NaN where it has none."""
    return np.array([summary.values.get(name) for summary in summaries], float)


def logarithms(design: Design, summaries: Sequence[Summary], name: str) -> np.ndarray:
    return design.means(np.log(column(summaries, name) + NUISANCES[name].offset))


def differs(design: Design, summaries: Sequence[Summary], name: str, *, surely: bool = False) -> bool:
    """Whether the groups differ by more than the tolerance, and with `surely` by more than chance."""
    values = logarithms(design, summaries, name)
    found = effect(design, values)
    large = abs(found.difference) > np.log(NUISANCES[name].tolerance)
    return bool(large and not (surely and found.p > ALPHA))


def footings(designs: Sequence[Design], summaries: Sequence[Summary]) -> list[Footing]:
    """Bring whatever goes with the condition down to the level of the poorest group."""
    unequal = {
        name for name in MATCHED if any(differs(each, summaries, name, surely=True) for each in designs)
    }
    rates = column(summaries, "rate")
    rate, seconds, cells = (
        _poorest(designs, column(summaries, name), 0.25) if name in unequal else None for name in MATCHED[:3]
    )
    found = []
    # A slow camera either gathers light for longer or samples less often, and the traces do not say which.
    for averaged in (False, True) if rate else (False,):
        noise = column(summaries, "noise") / (
            np.sqrt(np.maximum(rates / rate, 1)) if rate and averaged else 1
        )
        expected = [Summary({"noise": value}) for value in noise]
        noisier = any(differs(each, expected, "noise", surely=True) for each in designs)
        least = -_poorest(designs, -noise, 0.25) if noisier else None
        matching = Matching(rate, averaged, seconds, None if cells is None else round(cells), least)
        found.append(Footing(matching, "rate" if averaged else ""))
    # Nor do they say if the extra noise arose in the sensor, or before light scattered between cells.
    if found[0].matching.noise:
        found.append(Footing(replace(found[0].matching, shared=True), "noise"))
    # Fewer traces are either a part of a like culture or the whole of a smaller one, with denser wiring.
    if cells is not None:
        found += [Footing(replace(each.matching, cells=None), "active_cells", True) for each in found]
    return found


def activity_footings(designs: Sequence[Design], summaries: Sequence[Summary]) -> list[Footing]:
    """Activity is averaged over cells, so all of them stay."""
    found = []
    for footing in footings(designs, summaries):
        noise = footing.matching.noise and min(footing.matching.noise, MOST_NOISE_FOR_ACTIVITY)
        if not (footing.per_cell or footing.matching.shared):
            found.append(replace(footing, matching=replace(footing.matching, cells=None, noise=noise)))
    return found


def _poorest(designs: Sequence[Design], values: np.ndarray, share: float) -> float:
    """A low quantile of the lowest group. Its minimum would let one bad recording degrade all the rest."""
    groups = [each.means(values)[each.treated == side] for each in designs for side in (False, True)]
    return float(min(np.quantile(group, share, method="lower") for group in groups if len(group)))
