"""The table that lists a study's recordings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import inf, isnan
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals
import polars as pl

from calwire.core.covariates.columns import as_seconds
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.io.source import Source, parse_periods
from calwire.io.stored import naming
from calwire.io.tables.frames import LINE, numbers_in, read_table
from calwire.io.writing import read_manifest
from calwire.study.headings import HEADINGS, REQUIRED, find_columns
from calwire.study.work import Input

LARGEST_TABLE_BYTES = 5_000_000  # tens of thousands of rows; anything larger is a table of traces
_FILES = ("positions", "stimuli", "behaviour", "labels")
_PERIODS = ("start", "stop", "exclude")


@dataclass(frozen=True)
class Entry:
    """One row of a study. `name` is its path as the table gives it, and `step` its place in a trend."""

    name: str
    source: Input
    condition: str
    unit: str
    block: str = ""
    step: float = 0.0


@dataclass(frozen=True)
class Study:
    entries: list[Entry]
    name: str = "Study"
    trend: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        """Every file and folder that the rows name."""
        sources = [entry.source for entry in self.entries]
        files = [path for each in sources if isinstance(each, Source) for path in each.files]
        return list(dict.fromkeys([*files, *(each for each in sources if isinstance(each, Path))]))


@dataclass(frozen=True)
class _Row:
    place: str  # for messages, such as "line 3"
    entry: Entry
    recording: object  # equal in rows that take their frames from the same traces
    epoch: tuple[float, float]


def read_study(study: Any, trend: str | None = None, **reading: Any) -> Study:
    """Read a path or a data frame. `reading` holds the arguments of `Source` for rows that give none."""
    path = Path(study) if isinstance(study, str | PathLike) else None
    with naming(path) if path else nullcontext():
        if path and path.is_file() and path.stat().st_size > LARGEST_TABLE_BYTES:
            raise InputError("This is too large for a list of recordings. Give the study's table.")
        source, held = (path, []) if path else _without_objects(study)
        words = {heading.split()[0] for headings in HEADINGS.values() for heading in headings}
        table = read_table(source, words, as_text=True, lines=True)
        columns, unused = find_columns(table.drop(LINE).columns, trend)
        if table.is_empty():
            raise InputError("The table lists no recordings. Give a header, and a row for each recording.")
        rows = []
        for index, fields in enumerate(_fields(table, columns)):
            place = f"{'line' if path else 'row'} {table[LINE][index]}"
            if held and held[index] is not None:
                fields["path"] = held[index]
            rows.append(_row(place, fields, path.parent if path else Path(), reading))
        entries = [row.entry for row in rows]
        for role in ("condition", "unit", "block"):
            _refuse_near_twins(role, [getattr(entry, role) for entry in entries])
        _refuse_repeats(rows)
    notes = [f"These columns of the table were not used: {', '.join(unused)}."] if unused else []
    return Study(entries, path.stem if path else "Study", columns.get("trend"), notes)


def _without_objects(study: Any) -> tuple[Any, list[Recording | Result | None]]:
    """A table of plain values, and the Recording or Result that each of its rows held."""
    if isinstance(study, Mapping):
        columns = {name: list(values) for name, values in study.items()}
    elif isinstance(study, Sequence) and all(isinstance(row, Mapping) for row in study):
        columns = {
            name: [row.get(name) for row in study] for name in {name: 0 for row in study for name in row}
        }
    elif isinstance(frame := narwhals.from_native(study, pass_through=True), narwhals.DataFrame):
        columns = {}
        for each in frame.iter_columns():
            rows = zip(each.to_list(), each.is_null().to_list(), strict=True)
            columns[each.name] = [None if null else value for value, null in rows]
    else:
        raise InputError(
            "Give a study as the path of its table, a data frame or a list of dicts, "
            f"not as {type(study).__name__}."
        )
    held: list[Recording | Result | None] = [None] * max(map(len, columns.values()), default=0)
    for values in columns.values():
        for index, value in enumerate(values):
            if isinstance(value, Recording | Result):
                held[index], value = value, None
            values[index] = _as_text(value)
    return {str(name): pl.Series(values, dtype=pl.String) for name, values in columns.items()}, held


def _as_text(value: Any) -> str | None:
    if isinstance(value, list | tuple):  # periods
        return ",".join(
            ":".join(map(str, each)) if isinstance(each, list | tuple) else str(each) for each in value
        )
    if isinstance(value, float):
        return None if isnan(value) else str(value).removesuffix(".0")
    return None if value is None else str(value).strip()


def _fields(table: pl.DataFrame, columns: Mapping[str, str]) -> list[dict[str, Any]]:
    """Each row's values by their role, with numbers as numbers and without blanks."""
    values = {role: table[heading] for role, heading in columns.items()}
    for role in values.keys() & {"condition", "unit", "block"}:
        # Labels that look the same are the same, however their accents and spaces are stored.
        values[role] = values[role].str.normalize("NFC").str.replace_all(r"\s+", " ")
    for role in values.keys() & {"rate", "start", "stop", "trend"}:
        if len(unclear := values[role].filter(values[role].str.contains(r"^[1-9]\d{0,2},\d{3}$"))):
            raise InputError(
                f"The comma in {unclear[0]!r} under {unclear.name!r} may mark thousands or decimals. "
                "Write thousands without a mark, and decimals with a point."
            )
        text = values[role].str.replace(r"(?i)\s*hz$", "") if role == "rate" else values[role]
        values[role] = pl.Series(text.name, numbers_in(table.with_columns(text), text.name))
        if role in _PERIODS:
            values[role] = pl.Series(as_seconds(values[role]))
    rows = pl.DataFrame(values).fill_nan(None).iter_rows(named=True)
    labels = dict.fromkeys([*REQUIRED, *(columns.keys() & {"block", "trend"})])
    return [labels | {role: value for role, value in row.items() if value is not None} for row in rows]


def _row(place: str, fields: dict[str, Any], folder: Path, reading: Mapping[str, Any]) -> _Row:
    def located(name: str) -> Path:
        return (folder / Path(name.replace("\\", "/")).expanduser()).absolute()

    if blank := [role for role, value in fields.items() if value is None]:
        raise InputError(f"{place.capitalize()} has no {blank[0]}. Give one in every row.")
    own = {role: fields[role] for role in fields.keys() & {"rate", "series", "start", "stop"}}
    own |= {role: located(fields[role]) for role in fields.keys() & _FILES}
    if "exclude" in fields:
        try:
            own["exclude"] = (*reading.get("exclude", ()), *parse_periods([fields["exclude"]], folder))
        except InputError as error:
            raise InputError(
                f"{place.capitalize()} holds {fields['exclude']!r} under 'exclude'. That column takes "
                "seconds to leave out, such as 30:45, or a file of periods. "
                "To leave out a recording, delete its row."
            ) from error
    settings = {name: value for name, value in {**reading, **own}.items() if value not in (None, ())}
    epoch = (settings.get("start", 0), settings.get("stop", inf))
    if not 0 <= epoch[0] < epoch[1]:
        raise InputError(
            f"{place.capitalize()} runs from {epoch[0]:g} to {epoch[1]:g} s. Give a start of 0 s or more, "
            "counted from the first frame, and a later stop."
        )
    given = fields["path"]
    source = located(given) if isinstance(given, str) else given
    recording = (source.resolve() if isinstance(source, Path) else id(source), settings.get("series"))
    details = [fields["series"]] if "series" in own else []
    if own.keys() & {"start", "stop"}:
        details.append(f"{epoch[0]:g} to {epoch[1]:g} s" if epoch[1] < inf else f"from {epoch[0]:g} s")
    name = (given if isinstance(given, str) else place) + f" ({', '.join(details)})" * bool(details)
    entry = Entry(
        name, source, fields["condition"], fields["unit"], fields.get("block", ""), fields.get("trend", 0)
    )
    return _Row(place, replace(entry, source=_input(place, source, own, settings)), recording, epoch)


def _input(
    place: str, given: Path | Recording | Result, own: Mapping[str, Any], settings: dict[str, Any]
) -> Input:
    if isinstance(given, Path) and read_manifest(given) is None:
        return Source(given, **settings)
    periods = {name: settings[name] for name in _PERIODS if name in settings}
    unusable = [name for name in settings if name in _FILES or (name in own and name not in _PERIODS)]
    if isinstance(given, Recording):
        if not unusable:
            return given.during(**periods)
        raise InputError(
            f"{place.capitalize()} holds a Recording, which has been read already, so its {unusable[0]} "
            "cannot be set here. Give that to calwire.load or calwire.Recording."
        )
    if unusable := [*periods, *unusable]:
        raise InputError(
            f"{place.capitalize()} holds a finished result, so its {unusable[0]} can no longer be set. "
            "Give the recording itself."
        )
    return given


def _refuse_repeats(rows: Sequence[_Row]) -> None:
    """The same frames must not count twice, nor one recording as two independent units."""
    by_recording: dict[object, list[_Row]] = {}
    for row in rows:
        by_recording.setdefault(row.recording, []).append(row)
    for first, second in (pair for group in by_recording.values() for pair in combinations(group, 2)):
        both = f"{first.place.capitalize().replace(' ', 's ')} and {second.place.split()[1]} both list"
        if max(first.epoch[0], second.epoch[0]) < min(first.epoch[1], second.epoch[1]):
            raise InputError(
                f"{both} the same frames of {second.entry.name}. List it only once, or give each row a "
                "start and a stop that do not overlap."
            )
        if first.entry.unit != second.entry.unit:
            raise InputError(
                f"{both} one recording, as the units {first.entry.unit!r} and {second.entry.unit!r}. "
                "Its epochs are not independent: give them the same unit."
            )


def _refuse_near_twins(role: str, labels: Sequence[str]) -> None:
    """A slip in typing would split one donor in two, and count them twice."""
    spelled: dict[tuple[str, ...], str] = {}
    for label in labels:
        text = unicodedata.normalize("NFKC", label).casefold().strip(".,;:_")
        text = re.sub(r"(?<=\w)[\s_.#-]+(?=\w)", " ", text)
        # What lies between two digits matters, as 1-11 is not 11-1; and so does a sign, as Cre+ is not Cre-.
        text = re.sub(r"(?<!\d) | (?!\d)", "", text)
        key = (re.sub(r"(?<=[^\W\d])0+(?=\d)", "", text), *re.findall(r"\d\.\d", label))
        if (other := spelled.setdefault(key, label)) != label:
            raise InputError(
                f"The {role}s {other!r} and {label!r} differ only in capitals, spacing or punctuation. "
                "Spell them alike if they are one, and further apart if they are two."
            )
