"""What a column's heading says: its words, whether it names times or cells, and its unit of time."""

from __future__ import annotations

import re
from collections.abc import Sequence


def vocabulary(text: str) -> frozenset[str]:
    """The words of a text, as a set."""
    return frozenset(text.split())


SECONDS_PER_UNIT = {
    word: seconds
    for seconds, spellings in {
        1e-9: "ns nanoseconds",
        1e-6: "us \N{GREEK SMALL LETTER MU}s usec microseconds",
        1e-3: "ms msec millis millisecond milliseconds millisekunden \u043c\u0441 毫秒 ミリ秒",
        1.0: "s sec secs second seconds sek sekunden secondes segundos secondi сек 秒",
        60.0: "min mins minute minutes minuten minutos minuti мин 分 分钟",
        3600.0: "h hr hrs hour hours stunden heures horas",
    }.items()
    for word in spellings.split()
}
COUNT_UNITS = vocabulary("frame frames sample samples")
TIME = vocabulary("time times timestamp timestamps zeit temps tiempo tempo")
CELL = vocabulary("cell cells cellid roi rois neuron neurons")
TRIAL = vocabulary("trial trials epoch epochs sweep sweeps repeat")
FILLER = vocabulary("number num no nr id name index idx")
# Whole headings, as `name_and_unit` gives them.
TIME_HEADINGS = TIME | {"t", "time stamp"}
CELL_HEADINGS = CELL | {f"{word} {filler}" for word in CELL for filler in ("id", "name")} | {"unit id"}


def words_in(heading: str) -> list[str]:
    """The words and numbers of a heading such as "Time(s)" or "CentroidX", in lower case."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z])", " ", heading)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def unit_of(heading: str) -> float | None:
    """The seconds in the unit of time that a heading names. One in brackets wins, and "1 h" is no unit."""
    for part in [*re.findall(r"[(\[]([^()\[\]]*)[)\]]", heading)[::-1], heading]:
        said = words_in(re.sub(r"(?<![^\W_])\d+\s*[^\W\d_]+", " ", part))
        units = {SECONDS_PER_UNIT[word] for word in said if word in SECONDS_PER_UNIT}
        if units or COUNT_UNITS & set(said):
            return units.pop() if len(units) == 1 else None
    return None


def name_and_unit(heading: str) -> tuple[str, str | None]:
    """A heading in plain words, and its unit: "Start Time (ms)" gives ("start time", "ms")."""
    words = words_in(heading)
    if words and (words[-1] in SECONDS_PER_UNIT or words[-1] in COUNT_UNITS):
        return " ".join(words[:-1]).removesuffix(" in"), words[-1]
    return " ".join(words) or heading, None


def names_time(heading: str) -> bool:
    """Whether a heading stands for times or frame numbers."""
    name, unit = name_and_unit(heading)
    return name in TIME_HEADINGS | {"frame number", "frame index"} or (not name and unit is not None)


def listed(names: Sequence[str], most: int = 6) -> str:
    """The first few names in quotes, for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + more
