"""Arguments that several commands share, and their translation into the library's options."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from calwire.errors import InputError

READING, SIGNALS, METHOD, LINKS = "Reading", "Spikes and bursts", "Method", "Links"

Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Files or folders of traces.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Share the recordings among this Dask scheduler's workers.")
]
Seed = Annotated[int, Option(min=0, help="Seed of the random numbers.")]

Rate = Annotated[
    float | None,
    Option(metavar="HZ", help="Frame rate; needed if the file does not state it.", rich_help_panel=READING),
]
Positions = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A table of x, y for each cell; by default the input's own.",
        rich_help_panel=READING,
    ),
]
PositionColumns = Annotated[
    str | None,
    Option(metavar="X,Y", help="The positions' columns, by heading or number.", rich_help_panel=READING),
]
CellsInRows = Annotated[
    bool | None,
    Option(
        "--cells-in-rows/--cells-in-columns",
        help="By default what the format says, or else what the traces show.",
        rich_help_panel=READING,
    ),
]
Series = Annotated[
    str | None,
    Option(metavar="NAME", help="Which traces, where a file holds several sets.", rich_help_panel=READING),
]
Start = Annotated[
    float | None, Option(metavar="SECONDS", help="Leave out what comes before.", rich_help_panel=READING)
]
Stop = Annotated[
    float | None, Option(metavar="SECONDS", help="Leave out what comes after.", rich_help_panel=READING)
]
Exclude = Annotated[
    list[str] | None,
    Option(
        metavar="FROM:TO|FILE",
        help="Leave out these seconds, or the periods in a table of onset and duration; may be repeated.",
        rich_help_panel=READING,
    ),
]
Stimuli = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A table of onset, duration and trial_type, in seconds from the first frame.",
        rich_help_panel=READING,
    ),
]
Behaviour = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A table of time, in seconds from the first frame, and variables such as speed.",
        rich_help_panel=READING,
    ),
]
Labels = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of cell, and labels such as its type.", rich_help_panel=READING),
]
Clean = Annotated[bool, Option(help="Audit the recording and correct it.", rich_help_panel=READING)]
Truths = Annotated[
    list[Path] | None,
    Option(
        "--truth",
        metavar="FILE",
        help="Known wiring, once for each input; by default network_X.txt beside fluorescence_X.",
        rich_help_panel=READING,
    ),
]
WiringColumns = Annotated[
    str | None,
    Option(
        metavar="SOURCE,TARGET[,WEIGHT]",
        help="The wiring's columns, by heading or number.",
        rich_help_panel=READING,
    ),
]
WiringNumbers = Annotated[
    str | None,
    Option(
        metavar="names|places",
        help="Whether 3 in the wiring is the cell with 3 in its name, or the third cell.",
        rich_help_panel=READING,
    ),
]

Detector = Annotated[
    str | None,
    Option(
        help="How spikes are found: difference, deconvolution, or none to keep the raw traces.",
        rich_help_panel=SIGNALS,
    ),
]
Threshold = Annotated[
    str | None,
    Option(metavar="auto|NUMBER", help="The rise that is a spike, in trace units.", rich_help_panel=SIGNALS),
]
BurstLevel = Annotated[
    str | None,
    Option(metavar="auto|none|NUMBER", help="Mask frames with a higher mean.", rich_help_panel=SIGNALS),
]
SameBin = Annotated[
    bool | None, Option(help="Count the source's present frame as a cause.", rich_help_panel=SIGNALS)
]
Unmix = Annotated[
    bool | None,
    Option(
        help="Remove light scattered between cells; by default the method decides.", rich_help_panel=SIGNALS
    ),
]


def given(**values: Any) -> dict[str, Any]:
    """The options that the user typed. The library supplies the defaults of the rest."""
    typed = {name: value for name, value in values.items() if value is not None}
    return typed | {name: _value(typed[name]) for name in ("threshold", "burst_level") if name in typed}


def periods(texts: Sequence[str] | None) -> tuple[tuple[float, float] | Path, ...]:
    """What --exclude names: pairs of seconds, and files of them."""
    from calwire.io.source import parse_periods

    return parse_periods(texts or ())


def assignments(texts: Sequence[str]) -> dict[str, Any]:
    """Options from NAME=VALUE texts."""
    options = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or name == "method":
            raise InputError(f"--option takes one of the method's options as NAME=VALUE, not {text!r}.")
        options[name.replace("-", "_")] = _value(value)
    return options


def _value(text: str) -> Any:
    if text.lower() == "none":
        return None
    for parse in (int, float, json.loads):
        try:
            return parse(text)
        except ValueError:
            continue
    return text
