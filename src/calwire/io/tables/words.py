"""The words by which the headings of a table of traces, positions or wiring say what a column holds."""

from __future__ import annotations

import re

from calwire.core import headings
from calwire.core.headings import FILLER, vocabulary, words_in

TIME = headings.TIME | vocabulary("timepoint elapsed datetime clock")
FRAME = vocabulary("frame frames slice framenumber")
INDEX = vocabulary("index idx unnamed row sample samples")
CELL = headings.CELL | vocabulary("unit component name names label id")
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
    "smooth smoothed filtered corrected zscore ratio red green gcamp tdtomato tomato mcherry cherry gfp rfp "
    "340 380"
)
PART = vocabulary(
    "ch chan channel wavelength video movie recording session file filename well fov animal mouse"
)
PLACE = vocabulary("plane x y z layer depth region area")
POSITION = vocabulary("position pos centroid center centre coord coords coordinate location loc com med")
NOT_A_POSITION = vocabulary(
    "size width height area radius diameter scale shift offset sd std sigma min max bbox mean intensity snr"
)
LENGTH_UNITS = vocabulary("px pixel pixels um \N{GREEK SMALL LETTER MU}m mm micron microns in")
MOST_COLUMNS_OF_LONG = 4  # beside the times, in a long table where no heading says "cell"


def is_named(name: str, meaning: frozenset[str]) -> bool:
    """Whether the name says this and no more, as "ROI number" does for CELL and "ROI 3" does not."""
    words = set(words_in(name))
    return bool(words & meaning) and words <= meaning | FILLER


def is_summary(name: str) -> bool:
    """Whether the name is that of a statistic over cells or frames, such as "Mean of all ROIs"."""
    words = set(words_in(name))
    # AVG is a neuron of C. elegans.
    return name != "AVG" and bool(words & SUMMARY) and words <= SUMMARY | OVERALL


def pattern(name: str) -> str:
    """What the names of one family, such as ROI 1 and ROI 12, have in common."""
    return re.sub(r"\d+", "0", name)
