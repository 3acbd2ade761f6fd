"""Find the table in the first lines of a file: its titles, its header, and its columns of words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from calwire.core.headings import SECONDS_PER_UNIT
from calwire.io.tables import words
from calwire.io.tables.places import counts_rows
from calwire.io.tables.spelling import BLANK, MISSING, NUMBER, WORD, as_numbers, kinds_of
from calwire.io.tables.text import Rows, padded

MOST_EXACT_COLUMNS = 8
MOST_ROUNDING = 0.004  # float32 rounds by more only above 131,000, beyond what a camera counts


@dataclass(frozen=True)
class Layout:
    """`remarks` holds what stands between each name and its values, such as a unit or a status.

    `width` counts the fields of a usual row, and `needed` those that every row must have.
    """

    first_line: int
    width: int
    needed: int
    header: list[str] | None
    remarks: list[str]
    word_columns: list[int]
    exact_columns: list[int]
    dtype: type


def find_layout(rows: Rows) -> Layout:
    """Where the numbers start in the first rows of a file, and what names their columns."""
    widths = rows.fields.list.len().to_numpy().astype(int)
    flat = padded(rows, widths.max())
    kinds = kinds_of(flat).reshape(len(widths), -1)
    values = as_numbers(flat.str.replace(",", ".", literal=True), ".").to_numpy().reshape(kinds.shape)
    later = slice(len(kinds) // 3 + (len(kinds) == 2), None)
    numbers, others = (kinds[later] == NUMBER).sum(axis=0), (kinds[later] == WORD).sum(axis=0)
    numeric = (numbers > 0) & (numbers >= others)

    def row(index: int) -> list[str]:
        return flat.slice(index * kinds.shape[1], kinds.shape[1]).to_list()

    start, above = _body_start(kinds, values, numeric, widths, flat)
    body = kinds[start:] if start < len(kinds) else kinds[-1:]
    width = int(np.bincount(widths[-len(body) :][:50]).argmax())
    needed = int(np.flatnonzero((body[:, :width] != BLANK).any(axis=0)).max(initial=0)) + 1
    header, remarks = None, [""] * width
    if above:
        candidates = [row(index) for index in above]
        best = max(range(len(above)), key=lambda place: (_naming_power(candidates[place]), place))
        header = _qualified(candidates[best], candidates[:best])
        below = [row(index) for index in range(above[best] + 1, start)]
        remarks = [" ".join(texts).strip() for texts in zip(*below, strict=True)] or [""] * len(header)
        if widths[above[best]] == needed - 1 and (not numeric[0] or _rises(values[start:, 0])):
            header, remarks = ["", *header], ["", *remarks]  # R leaves out the name of its row labels
        elif widths[above[best]] < needed - 1 and numeric[widths[above[best]] : needed].all():
            width = needed = int(widths[above[best]])
        needed = max(needed, *(place + 1 for place, name in enumerate(header) if name), 0)
        width = max(width, needed)
        header, remarks = header[:width], remarks[:width]
    in_words = (body[:, :width] == WORD).sum(axis=0) > (body[:, :width] == NUMBER).sum(axis=0)
    if start < len(kinds):
        in_words &= ~numeric[:width]
    first_line = int(rows.lines[start]) if start < len(kinds) else int(rows.lines[-1]) + 1
    exact = _may_count_frames(values[start:, :width])
    word_columns, dtype = np.flatnonzero(in_words).tolist(), precision_for(values[start:])
    return Layout(first_line, width, needed, header, remarks, word_columns, exact, dtype)


def precision_for(first_rows: np.ndarray) -> type:
    """Single precision, unless it would round the values of more columns than the times take."""
    with np.errstate(invalid="ignore", over="ignore"):
        rounded = np.abs(first_rows.astype(np.float32) - first_rows) > MOST_ROUNDING
    return np.float64 if rounded.any(axis=0).sum() > 2 else np.float32


def _body_start(
    kinds: np.ndarray, values: np.ndarray, numeric: np.ndarray, widths: np.ndarray, flat: pl.Series
) -> tuple[int, list[int]]:
    """The first row of values, and the rows above it that are wide enough to be a header."""
    if not numeric.any():
        filled = (kinds != BLANK).sum(axis=1)
        first = int((filled >= np.median(filled)).argmax())
        return first + 1, [first]
    inside = kinds[:, numeric]
    has_word = (inside == WORD).any(axis=1)
    dashed = (flat == "-").to_numpy().reshape(kinds.shape).any(axis=1)
    units = (has_word | dashed) & ~(inside == NUMBER).any(axis=1)
    full = (np.isin(inside, (NUMBER, MISSING)).mean(axis=1) > 0.5) & ~units
    start = int(full.argmax() if full.any() else (inside == NUMBER).any(axis=1).argmax())
    # A row of measurements with garbled values is no header.
    measured = (np.nan_to_num(values[:, numeric], posinf=0, neginf=0) % 1 != 0).mean(axis=1) >= 0.3
    garbled = measured & (inside != BLANK).all(axis=1)
    setting = (kinds == WORD).any(axis=1) & ((kinds != BLANK).mean(axis=1) <= 0.5)
    of_values = (inside != BLANK).any(axis=1) & (garbled | ~has_word) & ~units & ~setting
    while start and widths[start - 1] == widths[start] and of_values[start - 1]:
        start -= 1
    wide = (inside != BLANK).mean(axis=1) > 0.5
    label = flat[start * kinds.shape[1] + int((kinds[start] != BLANK).argmax())]
    named_above = bool(wide[:start].any())
    if _is_numeric_header(values[start:, numeric], kinds[start:], numeric, label, named_above):
        start += 1
        while start < len(kinds) - 1 and units[start]:
            start += 1
    return start, np.flatnonzero(wide[:start]).tolist()


def _is_numeric_header(
    values: np.ndarray, kinds: np.ndarray, numeric: np.ndarray, label: str, named_above: bool
) -> bool:
    """Whether a first row of numbers names the columns: it numbers the cells, or it gives the times."""
    first = values[0][np.isfinite(values[0])]
    if len(values) < 2 or len(first) < 2 or named_above or (kinds[0] == MISSING).any():
        return False
    if words.is_named(label, words.TIME | words.FRAME | words.INDEX | {"t", *SECONDS_PER_UNIT}) and (
        len(label) > 1 or label == "t" or numeric[0]
    ):
        return True
    whole = not (first % 1).any() and len(set(first)) == len(first)
    below = values[1:20][np.isfinite(values[1:20])]
    fractions_below = below.size > 0 and (below % 1 != 0).mean() > 0.5
    corner = int((kinds[1] != BLANK).argmax())
    if (
        whole
        and kinds[0, corner] == (WORD if numeric[corner] else BLANK)
        and (fractions_below or _rises(first))
    ):
        return True
    counting = counts_rows(first)
    if counting and (len(first) > 5 or kinds[0, corner] == BLANK):
        return True
    if whole and fractions_below:
        return len(first) > 3 or (counting and len(first) > 2)
    return len(first) >= 12 and _rises(first) and not _rises(values[1])


def _rises(values: np.ndarray) -> bool:
    return bool((np.diff(values[np.isfinite(values)]) > 0).all())


def _naming_power(texts: list[str]) -> tuple[int, int]:
    """Names differ from each other, where units and statuses repeat."""
    units = sum(text.startswith(("(", "[")) or text in SECONDS_PER_UNIT for text in texts)
    return len(set(texts) - {""}) - units - any("Cell Status" in text for text in texts) * len(texts), -units


def _qualified(names: list[str], rows_above: list[list[str]]) -> list[str]:
    """Names with those above them, where they are blank or do not tell the columns apart alone."""
    if not rows_above:
        return names
    filled = [name for name in names if name]
    repeated = len(set(filled)) < len(filled)
    pairs = zip(names, rows_above[-1], strict=True)
    return [f"{name} {above}".strip() if repeated or not name else name for name, above in pairs]


def _may_count_frames(values: np.ndarray) -> list[int]:
    """The columns likeliest to hold times, which single precision would spoil."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values, axis=0)
    rising = (steps > 0).sum(axis=0) - (steps < 0).sum(axis=0)
    return sorted(np.argsort(-rising, kind="stable")[:MOST_EXACT_COLUMNS].tolist())
