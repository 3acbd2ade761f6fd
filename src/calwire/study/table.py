"""The table that lists a study's recordings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from calwire.errors import InputError
from calwire.io.source import Source
from calwire.io.stored import naming
from calwire.io.tables import text
from calwire.io.tables.picks import Picks

# A column's own name comes first, and wins over the others.
HEADINGS = {
    "path": ("path", "file", "filename", "recording"),
    "condition": ("condition", "group"),
    "unit": ("unit", "culture", "animal", "donor"),
    "block": ("block", "plate", "batch"),
    "rate": ("rate", "frame rate", "fps"),
    "positions": ("positions",),
    "series": ("series",),
}
MEANINGS = {
    "path": "each recording's file or folder",
    "condition": "the group of each recording",
    "unit": "the culture, animal or donor of each recording, since wells from one are not independent",
}
CONTROLS = re.compile(r"(controls?|ctrl|ctl|vehicle|dmso|untreated|baseline|healthy|wt|wild.?type)", re.I)


@dataclass(frozen=True)
class Entry:
    """One recording of a study. `name` is its path as the table gives it."""

    name: str
    source: Source
    condition: str
    unit: str
    block: str = ""


def read_study(path: Path, **reading: Any) -> list[Entry]:
    """The table's rows. `reading` holds the options of `Source` for rows that do not give their own."""
    with naming(path):
        with text.opened(path, Picks(has_option=False)) as (stream, size):
            if size > text.HEAD_BYTES:
                raise InputError("This is too large for a list of recordings. Give the study's table.")
            content = text.head(stream) + stream.read()
        rows = text.split(content, text.separator_of(content))
        if len(rows.lines) < 2:
            raise InputError("The table lists no recordings. Give a header, and a row for each recording.")
        header, *body = ([field.strip().strip('"') for field in row] for row in rows.fields.to_list())
        columns = _columns(header)
        entries = []
        first_line: dict[tuple[Path, str | None], int] = {}
        for line, row in zip(rows.lines[1:].tolist(), body, strict=True):
            if any(row[len(header) :]):
                raise InputError(f"Line {line} has more fields than the header. Quote any that hold a comma.")
            fields = {role: row[at] if at < len(row) else "" for role, at in columns.items()}
            entry = _entry(fields, line, path.parent, reading)
            identity = (entry.source.path.resolve(), entry.source.series)
            if first_line.setdefault(identity, line) != line:
                raise InputError(
                    f"Lines {first_line[identity]} and {line} both list {entry.name}. List it only once."
                )
            entries.append(entry)
        for role in ("condition", "unit", "block"):
            _refuse_near_twins(role, [getattr(entry, role) for entry in entries])
    return entries


def conditions_of(entries: Sequence[Entry], reference: str | None) -> list[str]:
    """The reference first: as given, or else the one named like a control, or else the table's first."""
    conditions = list(dict.fromkeys(entry.condition for entry in entries))
    listed = ", ".join(map(repr, conditions))
    if len(conditions) < 2:
        raise InputError(f"The study has only the condition {listed}. It takes two or more to compare.")
    if reference is None:
        reference = next(filter(CONTROLS.fullmatch, conditions), conditions[0])
    if reference not in conditions:
        raise InputError(f"The reference {reference!r} is not a condition. Choose from: {listed}.")
    return [reference, *(condition for condition in conditions if condition != reference)]


def _columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\s_]+(id|\(?hz\)?)$", "", name.casefold()).replace("_", " ") for name in header]
    columns = {}
    for role, headings in HEADINGS.items():
        found = [at for at, name in enumerate(names) if name == role]
        found = found or [at for at, name in enumerate(names) if name in headings]
        if len(found) > 1:
            raise InputError(
                f"The columns {header[found[0]]!r} and {header[found[1]]!r} could both be the {role}. "
                f"Name only the right one {role!r}."
            )
        if found:
            columns[role] = found[0]
        elif role in MEANINGS:
            raise InputError(
                f"There is no column {role!r}. Add one that names {MEANINGS[role]}. "
                f"It may be headed {', '.join(headings[:-1])} or {headings[-1]}."
            )
    return columns


def _entry(fields: Mapping[str, str], line: int, folder: Path, reading: Mapping[str, Any]) -> Entry:
    for role in (*MEANINGS, "block"):
        if fields.get(role) == "":
            raise InputError(f"Line {line} has no {role}. Give one in every row.")

    def located(name: str) -> Path:
        return (folder / Path(name.replace("\\", "/")).expanduser()).absolute()

    source = Source(located(fields["path"]), **reading)
    if rate := fields.get("rate"):
        if not re.fullmatch(r"\d*[.,]?\d+", number := rate.casefold().removesuffix("hz").strip()):
            raise InputError(f"Line {line} gives the frame rate {rate!r}. Give a number of Hz.")
        source = replace(source, rate=float(number.replace(",", ".")))
    if positions := fields.get("positions"):
        source = replace(source, positions=located(positions))
    source = replace(source, series=fields.get("series") or source.series)
    name = f"{fields['path']} ({fields['series']})" if fields.get("series") else fields["path"]
    return Entry(name, source, fields["condition"], fields["unit"], fields.get("block", ""))


def _refuse_near_twins(role: str, labels: Sequence[str]) -> None:
    """A slip of the shift key would split one donor in two, and count them twice."""
    spelled: dict[str, str] = {}
    for label in labels:
        if (other := spelled.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"The {role}s {other!r} and {label!r} differ only in capitals. "
                "Spell them alike if they are one, and further apart if they are two."
            )
