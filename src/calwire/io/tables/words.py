"""What the names of columns say about them."""

from __future__ import annotations

import re

from calwire.core.headings import SECONDS_PER_UNIT


def vocabulary(text: str) -> frozenset[str]:
    """The words of a text, as a set."""
    return frozenset(text.split())


TIME = vocabulary("time times timestamp timestamps timepoint elapsed datetime clock zeit temps tiempo tempo")
FRAME = vocabulary("frame frames slice framenumber")
INDEX = vocabulary("index idx unnamed row sample samples")
CELL = vocabulary("cell cells cellid roi rois neuron neurons unit component name names label id")
FILLER = vocabulary("number num no nr id name index idx")
SUMMARY = vocabulary("mean average avg median sum total totals sd std stdev stddev sem err min max count")
OVERALL = vocabulary(
    "all of cells rois neurons population grand global trace signal f df dff \N{GREEK SMALL LETTER DELTA}f "
    "intensity fluorescence activity response"
)
NOT_A_CELL = vocabulary(
    "background bg bkg bkgd bckg stim stimulus stimuli stimulation trigger ttl marker event events led laser "
    "speed velocity temperature trial condition note notes comment comments date reward lick pupil "
    "orientation direction angle contrast odor odour tone running wheel"
)
SERIES = vocabulary(
    "raw dff df denoised deconv deconvolved spikes spks neuropil fneu norm normalized normalised "
    "smooth smoothed filtered corrected zscore ratio red green gcamp tdtomato mcherry gfp rfp 340 380"
)
PART = vocabulary(
    "ch chan channel wavelength video movie recording session file filename well fov animal mouse"
)
PLACE = vocabulary("plane z layer depth region area")
POSITION = vocabulary("position pos centroid center centre coord coords coordinate location loc com med")
NOT_A_POSITION = vocabulary(
    "size width height area radius diameter scale shift offset sd std sigma min max bbox mean intensity snr"
)
LENGTH_UNITS = vocabulary("px pixel pixels um \N{GREEK SMALL LETTER MU}m mm micron microns in")


def words_in(name: str) -> list[str]:
    """The words and numbers of a name such as "Time(s)" or "CentroidX", in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def is_named(name: str, meaning: frozenset[str]) -> bool:
    """Whether the name says this and no more, as "ROI number" does for CELL and "ROI 3" does not."""
    words = set(words_in(name))
    return bool(words & meaning) and words <= meaning | FILLER


def is_summary(name: str) -> bool:
    """Whether the name is that of a statistic over cells or frames, such as "Mean of all ROIs"."""
    words = set(words_in(name))
    # AVG is a neuron of C. elegans.
    return name != "AVG" and bool(words & SUMMARY) and words <= SUMMARY | OVERALL


def unit_of(heading: str) -> float | None:
    """The seconds in the unit of time that a heading names. One in brackets wins, and "1 h" is no unit."""
    for part in [*re.findall(r"[(\[]([^()\[\]]*)[)\]]", heading)[::-1], heading]:
        said = words_in(re.sub(r"(?<![^\W_])\d+\s*[^\W\d_]+", " ", part))
        units = {SECONDS_PER_UNIT[word] for word in said if word in SECONDS_PER_UNIT}
        if units or FRAME & set(said):
            return units.pop() if len(units) == 1 else None
    return None


def pattern(name: str) -> str:
    """What the names of one family, such as ROI 1 and ROI 12, have in common."""
    return re.sub(r"\d+", "0", name)


def listed(names: list[str]) -> str:
    """The first few names in quotes, for a message."""
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return ", ".join(repr(name[:40]) for name in names[:6]) + more
