"""The columns of a list of links: which are its two ends, and what the others say of each pair."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from calwire.core.headings import FILLER, listed, vocabulary, words_in
from calwire.errors import InputError
from calwire.io.tables import words
from calwire.io.tables.frames import LINE, has_header, numbers_in
from calwire.io.tables.places import chosen_headings

SOURCE = vocabulary(
    "source from pre presynaptic src i sender origin driver upstream quelle von origine origen"
)
TARGET = vocabulary(
    "target to post postsynaptic destination dest dst tgt j receiver sink downstream ziel nach cible destino"
)
PRESENCE = vocabulary("connected connection link linked edge synapse exists present significant")
SIGNED = vocabulary("weight weights w strength")
WEIGHT = SIGNED | {"synapses", "value", "count", "amplitude"}
TESTED = vocabulary("tested")
KIND = vocabulary("type kind sign polarity")
STATISTIC = vocabulary("p q pval pvalue padj fdr probability prob score confidence correlation r z")
ASIDE = vocabulary("distance dist delay latency lag date note notes comment comments x y pair") | KIND
QUALIFIERS = vocabulary("is has synaptic mv pa ns epsp epsc psp") | PRESENCE | words.CELL
ANSWERS = {
    **dict.fromkeys(
        vocabulary("yes y true t x + connected present excitatory exc e ja oui si wahr vrai"), "1"
    ),
    **dict.fromkeys(vocabulary("no n false f none unconnected absent nein non falsch faux"), "0"),
    **dict.fromkeys(vocabulary("inhibitory inh i"), "-1"),
    **{
        "not connected": "0",
        "no connection": "0",
        "no link": "0",
        "untested": "nan",
        "not tested": "nan",
        "unknown": "nan",
    },
}
OPTION = '--wiring-columns "{}" (columns= of load_wiring in Python)'


def ends_of(headings: Sequence[str]) -> list[list[str]]:
    """The headings that may name the source, and the target. "pre" wins over "pre type"."""
    return [
        [heading for heading in headings if _says(heading, role)]
        or [
            h
            for h in headings
            if (said := set(words_in(h))) & role - {"i", "j"} and not said & (other | ASIDE)
        ]
        for role, other in ((SOURCE, TARGET), (TARGET, SOURCE))
    ]


def link_columns(table: pl.DataFrame, chosen: str | Sequence[str] | None) -> list[str]:
    """The headings of the source, the target, and the weight if there is one."""
    headings = table.columns[:-1]
    if chosen:
        columns = chosen_headings(chosen, headings)
    elif not has_header(table):
        columns = headings
    else:
        named = [
            heading
            for heading in headings
            if heading != "column 1" and not words.is_named(heading, words.INDEX)
        ]
        columns = _ends(named)
        columns += (
            _weight(table, [heading for heading in named if heading not in columns], columns)
            if columns
            else []
        )
    if len(columns) not in (2, 3):
        raise InputError(
            "It is not clear which columns hold the source, the target and the weight, among "
            f"{listed(headings)}. Head them so, or give their headings or numbers, as in "
            f"{OPTION.format('1,2,3')}. Wiring may also be a square matrix."
        )
    return columns


def weights_of(table: pl.DataFrame, columns: list[str], chosen: bool) -> np.ndarray:
    """Each row's weight: below 0 where any column says that it inhibits, and NaN where it was not tested."""
    weights = _answers(table[columns[2]]) if len(columns) == 3 else pl.repeat("1", table.height, eager=True)
    inhibits = np.zeros(table.height, bool)
    for heading in () if chosen else (each for each in table.columns[:-1] if each not in columns):
        answers = _answers(table[heading]).fill_null("")
        if _says(heading, KIND) or _says(heading, SIGNED):
            inhibits |= answers.str.contains(r"^-(\d|$)").to_numpy()
        elif _says(heading, TESTED):
            weights = weights.scatter((answers == "0").arg_true(), "nan")
    if (blank := weights.is_null().arg_true()).len():
        raise InputError(
            f"Line {table[LINE][blank[0]]} has nothing under {columns[2]!r}. "
            "Write 1 for a link, 0 for none, or nan for a pair that was not tested."
        )
    values = numbers_in(pl.DataFrame([weights.alias(columns[-1]), table[LINE]]), columns[-1])
    return np.where(inhibits, -np.abs(values), values)


def _says(heading: str, role: frozenset[str]) -> bool:
    said = set(words_in(heading))
    return bool(said & role) and said <= role | QUALIFIERS | FILLER


def _ends(headings: list[str]) -> list[str]:
    sources, targets = ends_of(headings)
    taken = sources + targets
    rest = [
        h
        for h in headings
        if h not in taken and not set(words_in(h)) & (PRESENCE | WEIGHT | STATISTIC | ASIDE)
    ]
    if not taken and len(headings) <= 3:
        return rest[:2] if len(rest) > 1 else []
    sources, targets = sources or rest, targets or rest
    return sources + targets if len(sources) == len(targets) == 1 and sources != targets else []


def _weight(table: pl.DataFrame, rest: list[str], ends: list[str]) -> list[str]:
    """The column that says whether each pair is linked, or none if every row is a link."""
    rest = [
        heading
        for heading in rest
        if table[heading].count() and not (SOURCE | TARGET | TESTED | {"id"}) & set(words_in(heading))
    ]
    numbers = {h: _answers(table[h]).str.replace(",", ".").cast(float, strict=False) for h in rest}
    found = [heading for heading in rest if _says(heading, PRESENCE) and numbers[heading].n_unique() <= 4]
    found = found or [heading for heading in rest if _says(heading, WEIGHT)]
    if len(found) == 1:
        return found
    found = found or [
        heading
        for heading in rest
        if not ASIDE & set(words_in(heading))
        and (numbers[heading].count() or 2 <= table[heading].n_unique() <= 2 + (table.height > 5))
    ]
    # A column of types or remarks may hold "none" or "absent".
    found = found or [h for h in rest if not table[h].str.contains(r"\d").any() and (numbers[h] == 0).any()]
    if not found:
        return []
    if len(found) == 1 and table[found[0]].count() == numbers[found[0]].count():
        chances = (
            numbers[found[0]].drop_nulls().is_between(0, 1, "right").all() and (numbers[found[0]] < 1).any()
        )
        if not chances and not STATISTIC & set(words_in(found[0])):
            return found
    pair = ",".join(ends)
    raise InputError(
        f"It is not clear whether {listed(found)} says which pairs are linked. If every row is a "
        f'link, give --wiring-columns "{pair}". If a column holds weights, with 0 for no link, add its '
        f"heading, as in {OPTION.format(f'{pair},{found[-1]}')}."
    )


def _answers(column: pl.Series) -> pl.Series:
    """A column as text, with words such as "yes" and "inhibitory" turned into weights."""
    texts = column.cast(pl.String)
    return texts.str.to_lowercase().replace_strict(ANSWERS, default=texts)
