"""Coordinates in a table, and the matching of its rows to a recording's cells."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from calwire.io.tables import words
from calwire.io.tables.grid import Grid


def coordinate_columns(grid: Grid) -> list[int]:
    """The columns named as x, y and perhaps z; empty if there is no such pair."""
    for spellings in (("x", "y", "z"), ("xm", "ym", "zm"), ("xpos", "ypos", "zpos"), ("col", "row")):
        found = []
        for axis in spellings:
            named = [column for column in grid.numeric if axis in words.words_in(grid.names[column])]
            if not named:
                break
            found.append(min(named, key=lambda column: len(grid.names[column])))
        if len(set(found)) >= 2:
            return found
    return []


def counts_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def places_of(wanted: Sequence[str], among: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands. Case, spaces and leading zeros count only if they tell names apart."""
    loose = [_loosely(name) for name in among]
    exact_places = {name: place for place, name in enumerate(among)}
    loose_places = {name: place for place, name in enumerate(loose)} if len(set(loose)) == len(loose) else {}
    return [exact_places.get(name, loose_places.get(_loosely(name))) for name in wanted]


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+|(?<!\d)0+(?=\d)", "", name).casefold()
