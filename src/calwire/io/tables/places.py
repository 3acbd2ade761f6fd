"""Finding a table's columns by their headings, and matching its rows to a recording's cells."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from calwire.core.headings import listed, words_in
from calwire.errors import InputError
from calwire.io.tables import words

# In order of preference. Numbered axes, as in scikit-image's centroid-0, keep their order.
AXES = ("x y z", "xm ym zm", "xpos ypos zpos", "col row", "column row", "0 1 2")


def coordinate_headings(headings: Sequence[str]) -> list[str]:
    """The headings of x, y and perhaps z; empty unless just one set of headings speaks of a position."""
    said = {heading: words_in(heading) for heading in headings}
    for axes in map(str.split, AXES):
        sets: dict[frozenset[str], dict[str, str]] = {}
        for heading, parts in said.items():
            if len(own := set(parts) & set(axes)) == 1 and not set(parts) & words.NOT_A_POSITION:
                sets.setdefault(frozenset(parts) - own - words.LENGTH_UNITS, {}).setdefault(
                    own.pop(), heading
                )
        sets = {rest: found for rest, found in sets.items() if all(axis in found for axis in axes[:2])}
        placed = [rest for rest in sets if rest & words.POSITION]
        best = placed if axes[0].isdigit() else [rest for rest in sets if not rest] or placed or list(sets)
        if best:
            return [sets[best[0]][axis] for axis in axes if axis in sets[best[0]]] if len(best) == 1 else []
    return []


def chosen_headings(wanted: str | Sequence[str], headings: Sequence[str]) -> list[str]:
    """The columns that the user named by their headings, or counted from 1."""
    texts = [str(text).strip() for text in (wanted.split(",") if isinstance(wanted, str) else wanted)]
    chosen = []
    for text, place in zip(texts, places_of(texts, headings), strict=True):
        if place is None and not (text.isdecimal() and 1 <= int(text) <= len(headings)):
            raise InputError(f"There is no column {text!r}. The columns are {listed(list(headings))}.")
        chosen.append(headings[int(text) - 1 if place is None else place])
    if len(set(chosen)) < len(chosen):
        raise InputError(f"The columns {listed(chosen)} hold one twice. Name each once.")
    return chosen


def counts_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def numbers_in_names(names: Sequence[str]) -> np.ndarray | None:
    """The number that tells each name from the others, as 3 does in "well 2 ROI 3"; None if there is none."""
    found = [re.findall(r"\d+", name) for name in names]
    if len({len(numbers) for numbers in found}) != 1:
        return None
    telling = [column for column in np.array(found, float).T[::-1] if len(set(column)) == len(names)]
    return telling[0] if telling else None


def places_of(wanted: Sequence[str], among: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands. Case, spaces and leading zeros count only if they tell names apart."""
    loose = [_loosely(name) for name in among]
    exact_places = {name: place for place, name in enumerate(among)}
    loose_places = {name: place for place, name in enumerate(loose)} if len(set(loose)) == len(loose) else {}
    return [
        exact_places[name] if name in exact_places else loose_places.get(_loosely(name)) for name in wanted
    ]


def _loosely(name: str) -> str:
    """Also without the apostrophe that keeps a name as text in a spreadsheet, and the ".0" of a float."""
    return re.sub(
        r"^'|[\s_]+|(?<![\d.])0+(?=\d)|(?<=\d)\.0$", "", unicodedata.normalize("NFC", name)
    ).casefold()
