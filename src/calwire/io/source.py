"""A recording's file: how to read it, in a form small enough to send to a worker, and what to call it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calwire.core.recording import Recording
from calwire.errors import InputError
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
    exclude: tuple[tuple[float, float], ...] = ()

    @property
    def files(self) -> list[Path]:
        return [self.path] if self.positions is None else [self.path, self.positions]

    def load(self) -> Recording:
        recording = load(
            self.path,
            rate=self.rate,
            positions=self.positions,
            series=self.series,
            cells_in_rows=self.cells_in_rows,
        )
        with naming(self.path):
            return recording.during(self.start, self.stop, self.exclude)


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
