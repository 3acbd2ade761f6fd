"""Which conditions are compared: each with a reference, the pairs that were planned, or all as a trend."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import permutations

from calwire.errors import InputError
from calwire.study.table import Study

CONTROLS = re.compile(
    r"controls?|ctrl|ctl|vehicle|dmso|untreated|baseline|before|pre|sham|healthy|wt|wild.?type", re.I
)

Planned = Sequence[str | tuple[str, str]]


def choose_contrasts(
    study: Study, reference: str | None = None, planned: Planned = ()
) -> list[tuple[str, ...]]:
    """The conditions of each contrast, its reference first."""
    conditions = list(dict.fromkeys(entry.condition for entry in study.entries))
    listed = ", ".join(map(repr, conditions))
    if len(conditions) < 2:
        raise InputError(f"The study has only the condition {listed}. It takes two or more to compare.")
    if study.trend is not None:
        if reference is not None or planned:
            raise InputError(
                "A trend runs over all conditions. Give --trend without --reference or --contrast."
            )
        return [_in_rising_order(study)]
    reference = (
        next(filter(CONTROLS.fullmatch, conditions), conditions[0]) if reference is None else reference
    )
    if (reference := str(reference)) not in conditions:
        raise InputError(f"The reference {reference!r} is not a condition. Choose from: {listed}.")
    against_reference = {each: (reference, each) for each in conditions if each != reference}
    if not planned:
        return list(against_reference.values())
    known = {f"{second} vs {first}": (first, second) for first, second in permutations(conditions, 2)}
    known |= against_reference
    found: dict[frozenset[str], tuple[str, ...]] = {}
    for each in [planned] if isinstance(planned, str) else planned:
        name = " vs ".join(map(str, each)) if isinstance(each, tuple | list) else str(each)
        if name not in known:
            raise InputError(
                f"The contrast {name!r} does not name two conditions. Write it like {next(iter(known))!r}, "
                f"and choose from: {listed}."
            )
        found.setdefault(frozenset(known[name]), known[name])
    return list(found.values())


def _in_rising_order(study: Study) -> tuple[str, ...]:
    steps = sorted({(entry.step, entry.condition) for entry in study.entries})
    for (step, condition), (next_step, other) in permutations(steps, 2):
        if step == next_step or condition == other:
            raise InputError(
                f"A trend needs one {study.trend} for each condition and one condition for each "
                f"{study.trend}, but the table has {condition!r} at {step:g} and {other!r} at {next_step:g}. "
                "Give each group a table of its own."
            )
    return tuple(condition for _, condition in steps)
