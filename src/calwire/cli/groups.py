"""Options that go together, written once. A command takes a whole group as one parameter."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from typer import Option

from calwire.cli import options
from calwire.errors import InputError

if TYPE_CHECKING:
    from calwire.io.source import Source
    from calwire.workflows.accuracy import WiringFile

EVENTS = "Events and epochs"

Verbose = Annotated[bool, Option("--verbose", "-v", help="Also print every limit, setting and measure.")]
Kind = Annotated[str, Option(metavar="excitatory|inhibitory", help="The kind of link.")]


@dataclass(frozen=True)
class Shape:
    """What a bare matrix of traces does not say."""

    rate: options.Rate = None
    cells_in_rows: options.CellsInRows = None

    def arguments(self) -> dict[str, Any]:
        """The fields of a Source. Paths are absolute, as a worker has a working directory of its own."""
        given = asdict(self)
        return given | {name: value.absolute() for name, value in given.items() if isinstance(value, Path)}

    def source(self, path: Path) -> Source:
        """How to read this input."""
        from calwire.io.source import Source

        return Source(path.absolute(), **self.arguments())


@dataclass(frozen=True)
class Reading(Shape):
    """How to read any number of recordings."""

    series: options.Series = None
    start: options.Start = None
    stop: options.Stop = None
    exclude: options.Exclude = None

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"exclude": options.periods(self.exclude)}


@dataclass(frozen=True)
class ReadingWithTables(Reading):
    """How to read a recording, and the tables that describe it."""

    positions: options.Positions = None
    position_columns: options.PositionColumns = None
    stimuli: options.Stimuli = None
    behaviour: options.Behaviour = None
    labels: options.Labels = None


@dataclass(frozen=True)
class Detection:
    """How spikes and bursts are found."""

    detector: options.Detector = None
    threshold: options.Threshold = None
    burst_level: options.BurstLevel = None
    unmix: options.Unmix = None

    def given(self) -> dict[str, Any]:
        """The options that the user typed."""
        return options.given(**asdict(self))


@dataclass(frozen=True)
class SharedSteps(Detection):
    """The steps that the classical methods share."""

    same_bin: options.SameBin = None


@dataclass(frozen=True)
class Counting:
    """Which events are counted, and over which periods."""

    event_threshold: Annotated[
        float | None,
        Option(
            metavar="AMPLITUDE",
            help="The smallest event, in the traces' unit; by default it follows each cell's noise.",
            rich_help_panel=EVENTS,
        ),
    ] = None
    epoch: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FROM:TO",
            help="Also measure the activity in these seconds, such as drug=300:600; may be repeated.",
            rich_help_panel=EVENTS,
        ),
    ] = None

    def arguments(self) -> dict[str, Any]:
        """The `event_threshold` and `epochs` of `infer`."""
        epochs: dict[str, tuple[float, float]] = {}
        for text in self.epoch or ():
            name, _, period = text.rpartition("=")
            try:
                start, stop = map(float, period.split(":"))
            except ValueError:
                name = ""
            if not name:
                raise InputError(
                    f"--epoch takes NAME=FROM:TO in seconds, such as drug=300:600, not {text!r}."
                )
            if name in epochs:
                raise InputError(f"Two epochs are named {name!r}. Give each a name of its own.")
            epochs[name] = (start, stop)
        threshold = "auto" if self.event_threshold is None else self.event_threshold
        return {"event_threshold": threshold, "epochs": epochs}


@dataclass(frozen=True)
class WiringAnswers:
    """What a file of known wiring may leave open."""

    wiring_columns: options.WiringColumns = None
    wiring_numbers: options.WiringNumbers = None

    def arguments(self) -> dict[str, Any]:
        """The fields of a WiringFile."""
        return {"columns": self.wiring_columns, "numbers": self.wiring_numbers}

    def file(self, path: Path) -> WiringFile:
        """How to read this file."""
        from calwire.workflows.accuracy import WiringFile

        return WiringFile(path.absolute(), **self.arguments())


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with an option for each field of each group that it takes."""
    parameters, groups = [], {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            hints = get_type_hints(parameter.annotation, include_extras=True)
            parameters += [
                parameter.replace(name=each.name, default=each.default, annotation=hints[each.name])
                for each in fields(parameter.annotation)
            ]
        else:
            parameters.append(parameter)

    @wraps(command)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    spread.__signature__ = signature  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread
