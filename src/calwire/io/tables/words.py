"""What the names of columns say about them."""

from __future__ import annotations

import re

SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds", "sek"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600.0),
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME = _words("time times timestamp timestamps timepoint elapsed datetime clock zeit temps tiempo tempo")
FRAME = _words("frame frames slice framenumber")
INDEX = _words("index idx unnamed row sample samples")
CELL = _words("cell cells cellid roi rois neuron neurons unit component name names label id")
FILLER = _words("number num no nr id name index idx")
SUMMARY = _words("mean average avg median sum total totals sd std stdev stddev sem err min max count")
OVERALL = _words("all of cells rois neurons population grand global trace signal f df dff intensity")
NOT_A_CELL = _words(
    "background bg bkg bkgd bckg stim stimulus stimuli stimulation trigger ttl marker event events led laser "
    "speed velocity temperature trial condition note notes comment comments date reward lick pupil"
)
SERIES = _words(
    "raw dff df denoised deconv deconvolved spikes spks neuropil fneu norm normalized normalised "
    "smooth smoothed filtered corrected zscore ratio"
)


def words_in(name: str) -> list[str]:
    """The words and numbers of a name such as "Time(s)" or "CentroidX", in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def is_named(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether the name says this and no more, as "ROI number" does for CELL and "ROI 3" does not."""
    words = set(words_in(name))
    return bool(words & vocabulary) and words <= vocabulary | FILLER


def is_summary(name: str) -> bool:
    words = set(words_in(name))
    # AVG is a neuron of C. elegans.
    return name != "AVG" and bool(words & SUMMARY) and words <= SUMMARY | OVERALL


def pattern(name: str) -> str:
    """What the names of one family, such as ROI 1 and ROI 12, have in common."""
    return re.sub(r"\d+", "0", name)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return ", ".join(repr(name[:40]) for name in names[:6]) + more
