"""Picking one of the several series in a file, and asking the user where that is theirs to say."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from calwire.errors import InputError
from calwire.io.stored import shape_text

MOST_LISTED = 30
PROCESSED = "denoised|smoothed|smooth|filtered"
Shapes = Mapping[str, Sequence[int]]


def listed(shapes: Shapes) -> str:
    """The names with their shapes, as one phrase."""
    shown = [f"{name} ({shape_text(shape)})" for name, shape in list(shapes.items())[:MOST_LISTED]]
    more = len(shapes) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def ambiguous(cause: str, shapes: Shapes) -> InputError:
    """The error that asks which series to read."""
    return InputError(f"{cause}. Pick one with --series NAME (series= in Python): {listed(shapes)}.")


def matching(wanted: str, shapes: Shapes) -> list[str]:
    """The series with this full name, or else those whose names end in it, or else pass through it."""
    if wanted in shapes:
        return [wanted]
    part = _as_path(wanted)
    return (
        [name for name in shapes if _as_path(name) == part]
        or [name for name in shapes if _as_path(name).endswith(part)]
        or [name for name in shapes if part in _as_path(name)]
    )


def named(wanted: str, shapes: Shapes) -> str:
    """The only series that is `matching`. Otherwise the error lists the choices."""
    matches = matching(wanted, shapes)
    if not matches:
        raise ambiguous(f"There is no series named {wanted!r}", shapes)
    if len(matches) > 1:
        raise ambiguous(f"More than one series is named {wanted!r}", {name: shapes[name] for name in matches})
    return matches[0]


def _as_path(name: str) -> str:
    """MATLAB's own spelling, a{2}.b, means the same as a/2/b."""
    return "/" + str(name).translate(str.maketrans(".{(", "///", "})")).strip("/") + "/"


def taken(name: str, shapes: Shapes) -> str:
    """The note on which series was read, and what else there was."""
    others = {other: shape for other, shape in shapes.items() if other != name}
    return f"Traces from {name!r}" + (f"; --series picks another: {listed(others)}." if others else ".")


def raw_form(names: Collection[str]) -> str | None:
    """The series that is plainly the raw form of all the others, as C_raw is of C, or x of x_denoised."""
    words = {name: re.sub(r"[\W_]", "", name.lower()) for name in names}
    if len({stem(name) for name in names}) != 1 or len(names) < 2:
        return None
    plain = [name for name, word in words.items() if not re.search(PROCESSED, word)]
    raw = [name for name in plain if words[name] != stem(name)] or plain
    return raw[0] if len(raw) == 1 else None


def stem(name: str) -> str:
    """A name without case, punctuation, or the words that tell one form of a series from another."""
    return re.sub(f"^raw|raw$|{PROCESSED}", "", re.sub(r"[\W_]", "", name.lower()))


def holds_spikes(name: str) -> str:
    """What to tell a user whose series is an estimate of spikes."""
    return (
        f"{name} holds deconvolved activity or spike times, not fluorescence. calwire infers spikes itself, "
        "so give the fluorescence traces that they were made from."
    )
