"""What the heading of a data frame's column names, and in which unit of time."""

from __future__ import annotations

import re

SECONDS = ("s", "sec", "secs", "second", "seconds", "sek", "sekunden")
SECONDS_PER_UNIT = {
    **dict.fromkeys(SECONDS, 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "minuten", "minutos"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
}
COUNT_UNITS = ("frame", "frames", "sample", "samples")
TIME = ("time", "times", "t", "timestamp", "timestamps", "time stamp")
CELL = ("cell", "cells", "cell name", "cell id", "neuron", "neurons", "roi", "rois", "roi id", "unit id")


def name_and_unit(heading: str) -> tuple[str, str | None]:
    """A heading in plain words, and its unit: "Start Time (ms)" gives ("start time", "ms")."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading).lower())
    if words and (words[-1] in SECONDS_PER_UNIT or words[-1] in COUNT_UNITS):
        return " ".join(words[:-1]).removesuffix(" in"), words[-1]
    return " ".join(words) or heading, None


def names_time(heading: str) -> bool:
    """Whether a heading stands for times or frame numbers."""
    name, unit = name_and_unit(heading)
    return name in (*TIME, "frame number", "frame index") or (not name and unit is not None)
