"""A recording's file: how to read it, in a form small enough to send to a worker, and what to call it."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calwire.core.recording import Recording
from calwire.errors import GuessWarning, InputError
from calwire.io.formats.challenge import recording_name
from calwire.io.readers import load
from calwire.io.stored import naming


@dataclass(frozen=True)
class Source:
    """The arguments of `load` and of `Recording.during`."""

    path: Path
    rate: float | None = None
    positions: Path | None = None
    series: str | None = None
    cells_in_rows: bool | None = None
    start: float | None = None
    stop: float | None = None
    exclude: tuple[tuple[float, float] | Path, ...] = ()
    stimuli: Path | None = None
    behaviour: Path | None = None
    labels: Path | None = None
    position_columns: str | None = None

    @property
    def files(self) -> list[Path]:
        """Every file that was named."""
        named = (self.path, self.positions, self.stimuli, self.behaviour, self.labels, *self.exclude)
        return [path for path in named if isinstance(path, Path)]

    def as_json(self) -> dict[str, Any]:
        """The arguments that were given, as run.json holds them."""
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return json.loads(json.dumps(given, default=lambda path: str(path.absolute())))

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> Source:
        """The source that `as_json` describes."""
        named = given.keys() & {"path", "positions", "stimuli", "behaviour", "labels"}
        exclude = [Path(each) if isinstance(each, str) else tuple(each) for each in given.get("exclude", ())]
        arguments: dict[str, Any] = {**given, **{name: Path(given[name]) for name in named}}
        arguments["exclude"] = tuple(exclude)
        return cls(**arguments)

    def load(self) -> Recording:
        """The recording without the periods left out. Guesses are in its notes, and are not warned of."""
        with warnings.catch_warnings(action="ignore", category=GuessWarning):
            recording = load(
                self.path,
                rate=self.rate,
                positions=self.positions,
                series=self.series,
                cells_in_rows=self.cells_in_rows,
                position_columns=self.position_columns,
                stimuli=self.stimuli,
                behaviour=self.behaviour,
                labels=self.labels,
            )
            with naming(self.path):
                return recording.during(self.start, self.stop, self.exclude)


def parse_periods(texts: Sequence[str], folder: Path = Path()) -> tuple[tuple[float, float] | Path, ...]:
    """Pairs of seconds from texts such as 30:45, 30-45 or 30:45,60:75; or tables, named from `folder`."""
    periods: list[tuple[float, float] | Path] = []
    for text in texts:
        try:
            pairs = [map(float, re.split("[:-]", part)) for part in text.split(",")]
            periods += [(begin, end) for begin, end in pairs]
        except ValueError as error:
            if not os.path.isfile(folder / text):
                raise InputError(
                    "--exclude takes seconds as FROM:TO, such as 30:45, or a file of periods. "
                    f"{text!r} is neither."
                ) from error
            periods.append((folder / text).absolute())
    return tuple(periods)


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """A name for each input, lengthened by its parent folders until no two are alike."""
    paths = [path.absolute() for path in paths]
    names = [recording_name(path) for path in paths]
    for depth in range(max(len(path.parts) for path in paths)):
        counts = Counter(name.casefold() for name in names)
        for index, path in enumerate(paths):
            if counts[names[index].casefold()] > 1 and depth < len(path.parents) - 1:
                names[index] = f"{path.parents[depth].name}_{names[index]}"
    name, count = Counter(name.casefold() for name in names).most_common(1)[0]
    if count > 1:
        twin = next(path for path, each in zip(paths, names, strict=True) if each.casefold() == name)
        raise InputError(f"{twin} and another input in its folder have the same name. Give only one of them.")
    return names
