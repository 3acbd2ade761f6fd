"""What each column of a study's table means. One that looks like a setting is used or refused."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import get_close_matches

from calwire.core.headings import COUNT_UNITS, name_and_unit
from calwire.errors import InputError

# A column's own name comes first, and wins over the others.
HEADINGS = {
    "path": ("path", "file", "filename", "file name", "file path", "recording", "result"),
    "condition": ("condition", "group"),
    "unit": ("unit", "culture", "animal", "donor"),
    "block": ("block", "plate", "batch"),
    "start": ("start", "start time"),
    "stop": ("stop", "stop time", "end", "end time"),
    "exclude": ("exclude",),
    "rate": ("rate", "frame rate", "framerate", "sampling rate", "fps"),
    "series": ("series",),
    "positions": ("positions",),
    "stimuli": ("stimuli",),
    "behaviour": ("behaviour", "behavior"),
    "labels": ("labels",),
}
REQUIRED = {
    "path": "each recording's file or folder",
    "condition": "the group of each recording",
    "unit": "the culture, animal or donor of each recording, since wells from one are not independent",
}
# Headings that suggest a setting of the row, which would otherwise be ignored in silence.
_SETTING = re.compile(
    r"^(from|to|until|duration|rate|hz|fs|dt|sheet|plane|channel|method|fdr|seed|clean|reference)$"
    r"|\b(t?start|t?stop|t?end|begin|onset|offset|exclud\w*|include\w*|skip|omit|fps|frame ?rate)\b"
    r"|^cells in |\bframe (interval|period|time)\b"
)
_NOTE = re.compile(r"^(note|comment)|\bdate\b")
_MISSPELT = 0.8  # difflib's ratio for "strat" and "start"
_SETTINGS_ONLY = ("start", "stop", "exclude", "positions", "stimuli", "behaviour", "series")


def find_columns(header: Sequence[str], trend: str | None = None) -> tuple[dict[str, str], list[str]]:
    """The heading for each role that the table fills, and the headings that are not used."""
    names = {heading: re.sub(r" (id|hz|in hz)$", "", name_and_unit(heading)[0]) for heading in header}
    columns = {}
    if trend is not None:
        found = [heading for heading in header if trend.casefold() in (heading.casefold(), names[heading])]
        if len(found) != 1:
            raise InputError(f"The trend {trend!r} is not a column. Choose from: {', '.join(header)}.")
        columns["trend"] = found[0]
    for role, headings in HEADINGS.items():
        found = [heading for heading, name in names.items() if name == role]
        found = found or [heading for heading, name in names.items() if name in headings]
        if len(found) > 1:
            raise InputError(
                f"The columns {found[0]!r} and {found[1]!r} could both be the {role}. "
                f"Name only the right one {role!r}."
            )
        if found:
            columns[role] = found[0]
        elif role == "condition" and trend is not None:
            columns[role] = columns["trend"]
        elif role in REQUIRED:
            raise InputError(
                f"There is no column {role!r}. Add one that names {REQUIRED[role]}. "
                f"It may be headed {', '.join(headings[:-1])} or {headings[-1]}."
            )
    unused = [heading for heading in header if heading not in columns.values()]
    for heading in unused:
        _refuse_setting(heading, names[heading], columns)
    return columns, unused


def _refuse_setting(heading: str, name: str, columns: dict[str, str]) -> None:
    absent = [role for role in (*_SETTINGS_ONLY, "block") if role not in columns]
    near = get_close_matches(name, absent, 1, _MISSPELT)
    # "Plate number" and "batches" are blocks, and to ignore them would compare across plates.
    if "block" in absent and re.fullmatch(r"(block|plate|batch)(e?s| (no|nr|number|name))", name):
        near = ["block"]
    in_frames = name_and_unit(heading)[1] in COUNT_UNITS and name in ("first", "last")
    if _NOTE.search(name) or not (near or in_frames or _SETTING.search(name)):
        return
    known = ", ".join(role for role in HEADINGS if role not in REQUIRED)
    remedy = f"If it is the {near[0]}, head it {near[0]!r}." if near else f"A row can set: {known}."
    raise InputError(
        f"The column {heading!r} looks like a setting, but calwire would not use it. {remedy} "
        f"If it is only a remark, head it 'note: {heading}'."
    )
