"""Numbers as people and spreadsheets spell them."""

from __future__ import annotations

import numpy as np
import polars as pl

from calwire.io.tables.picks import Picks

BLANK, MISSING, NUMBER, WORD = range(4)
MISSING_VALUE = r"(?i)^([-+]?nan(\(ind\))?|#?n/?a|n\.a\.|#nv|<na>|null|none|missing|[-\u2013\u2014.?]|--)$"
ANY_NUMBER = (
    r"(?i)^[-+\u2212]?((\d{1,3}([.,'\u2019\s]\d{3})+|\d+)([.,]\d*)?|[.,]\d+|inf|infinity)(e[-+\u2212]?\d+)?$"
)


def kinds_of(texts: pl.Series) -> np.ndarray:
    """BLANK, MISSING, NUMBER or WORD for each text."""
    tests = [texts == "", texts.str.contains(ANY_NUMBER), texts.str.contains(MISSING_VALUE)]
    return np.select([test.to_numpy() for test in tests], [BLANK, NUMBER, MISSING], WORD)


def as_numbers(texts: pl.Series, decimal: str | None) -> pl.Series:
    """Float64, with null wherever a text is no number with this decimal mark."""
    if decimal != ",":
        values = texts.cast(pl.Float64, strict=False)
        places = values.is_null().arg_true()
        return values.scatter(places, _respelled(texts.gather(places), ".")) if len(places) else values
    return _respelled(texts, decimal)


def _respelled(texts: pl.Series, decimal: str) -> pl.Series:
    other = "." if decimal == "," else ","
    group = rf"[{other}'\u2019\s]"
    texts = texts.str.replace_all("\N{MINUS SIGN}", "-", literal=True)
    grouped = texts.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?$")
    if grouped.any():
        texts = texts.str.replace_all(group, "").zip_with(grouped, texts)
    plain = texts.str.replace(other, "?", literal=True).str.replace(decimal, ".", literal=True)
    return plain.cast(pl.Float64, strict=False)


def decimal_mark(texts: pl.Series, columns: int, separator: str, picks: Picks) -> str | None:
    """The decimal mark of these rows of numbers, or None if they are all plain whole numbers."""
    votes = {
        mark: texts.str.contains(
            rf"^[^{mark}]*[{mark}](\d{{1,2}}|\d{{4,}}|\d+[eE].*)$|^\D?(0?|\d{{4,}}|.*[^\d{mark}]\d{{3}})[{mark}]\d+$"
        ).sum()
        for mark in ".,"
    }
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    for mark, other in (".,", ",."):
        marked = texts.str.contains(rf"\d[{mark}]\d").to_numpy()
        if not marked.any():
            continue
        if texts.str.contains(rf"\d[{mark}]\d{{3}}[{mark}]\d").any():
            return other
        # Beside 987, a 1,234 may be a thousand and more. One column of whole numbers may count the rows.
        small = texts.str.contains(r"^-?[1-9]\d{0,2}$").to_numpy().reshape(-1, columns).any(axis=0)
        mixed = small.sum() > 1 or (small & marked.reshape(-1, columns).any(axis=0)).any()
        if mixed and (mark == "," or separator == ";"):
            question = f"The mark in {texts[int(marked.argmax())]!r} can be read in two ways"
            return (
                mark if picks.one_of(["decimals", "thousands"], "marks as", question) == "decimals" else other
            )
        return mark
    return None
