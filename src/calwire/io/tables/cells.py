"""Which columns of a table are cells, and what they are called."""

from __future__ import annotations

from collections import Counter

from calwire.core.headings import listed, words_in
from calwire.io.tables import words
from calwire.io.tables.grid import Grid
from calwire.io.tables.parsing import refuse_words
from calwire.io.tables.parts import one_series
from calwire.io.tables.picks import Picks


def cell_columns(grid: Grid, columns: list[int], picks: Picks) -> dict[int, str]:
    """The name of each column that holds a cell. The notes tell which were left out."""
    family = Counter(words.pattern(grid.names[column]) for column in columns)
    named = sum(bool(grid.names[column]) for column in columns) > len(columns) / 2
    has_family = max(family.values(), default=0) > max(2, len(columns) / 2)
    cells, others, rejected = {}, [], []
    for column in columns:
        name = grid.names[column]
        one_of_many = family[words.pattern(name)] > max(1, len(columns) / 2)
        sums_up = has_family and bool(words.SUMMARY & set(words_in(name)))
        if not one_of_many and (is_no_cell(name) or sums_up or (named and not name)):
            others.append(grid.title(column))
        elif column in grid.texts:
            refuse_words(grid, column, always=one_of_many and bool(name))
            others.append(grid.title(column))
        elif grid.remarks[column].lower() == "rejected":
            rejected.append(name)
        else:
            cells[column] = name
    if others:
        picks.notes.append(f"Left out what is no cell: {listed(others)}.")
    if rejected:
        picks.notes.append(f"Left out the cells marked as rejected: {listed(rejected)}.")
    return one_series(grid, cells, picks)


def is_no_cell(name: str) -> bool:
    """Whether a heading names a summary, the background, a stimulus or the like."""
    if words.is_named(name, words.PART):
        return True
    said = set(words_in(name))
    numbered_cell = bool(said & words.CELL) and any(word.isdigit() for word in said)
    background = bool(said & {"background", "bg", "bkg"}) and not said & {"subtracted", "sub", "corrected"}
    return words.is_summary(name) or background or (bool(said & words.NOT_A_CELL) and not numbered_cell)


def distinct(names: list[str], picks: Picks) -> list[str] | None:
    """The names, with a count after each repeat; None if they tell no cells apart."""
    if not any(names) or (len(names) > 1 and len(set(names)) == 1):
        return None
    seen: Counter[str] = Counter()
    result = []
    for place, name in enumerate(names, 1):
        seen[name] += 1
        result.append(str(place) if not name else name if seen[name] == 1 else f"{name} ({seen[name]})")
    if repeated := [name for name, count in seen.items() if name and count > 1]:
        picks.notes.append(f"Numbered the cells that share a name: {listed(repeated)}.")
    return result
