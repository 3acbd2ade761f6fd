"""Reference recordings with known wiring, rendered by the `render.py` in a folder outside the repository."""

from __future__ import annotations

import argparse
import importlib.util
import sys
from functools import cached_property
from pathlib import Path
from types import ModuleType

import numpy as np

from calwire.core.recording import Recording

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"
SMALL_CASES = tuple(f"small-{number}" for number in range(1, 7))


class Reference:
    """The cases in `folder`. With a `cache` folder, each is rendered once and kept in `render.py`'s files."""

    def __init__(self, folder: Path = DEFAULT_FOLDER, cache: Path | None = None) -> None:
        self.folder, self.cache = folder, cache

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        """Add the options for ``Reference(arguments.reference, arguments.cache)``."""
        parser.add_argument("--reference", type=Path, default=DEFAULT_FOLDER, help="the folder of render.py")
        parser.add_argument("--cache", type=Path, help="a folder in which to keep the rendered cases")

    @cached_property
    def _renderer(self) -> ModuleType:
        script = self.folder / "render.py"
        spec = importlib.util.spec_from_file_location("reference_render", script)
        if not script.is_file() or spec is None or spec.loader is None:
            raise SystemExit(f"There is no {script}; name its folder with --reference.")
        # Its dataclasses look their module up by name.
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    @cached_property
    def rates(self) -> dict[str, float]:
        """Every case's name and frame rate."""
        cases = self._renderer.catalogue()
        return {name: settings.get("rate", self._renderer.Camera.rate) for name, settings in cases.items()}

    def load(self, name: str) -> tuple[Recording, np.ndarray]:
        """A case's recording, and its wiring as ``[source, target]``, above 0 for a link."""
        if name not in self.rates:
            raise SystemExit(f"There is no case {name!r}; choose from {', '.join(self.rates)}.")
        if self.cache is None:
            case = self._renderer.render(name)
            return Recording(case.traces, case.rate, case.positions), case.wiring

        network = self.cache / f"network_{name}.txt"
        if not network.exists():  # the last file that render.py writes
            self._renderer.write(name, self._renderer.render(name), self.cache)
        positions = np.loadtxt(self.cache / f"networkPositions_{name}.txt", delimiter=",")
        wiring = np.zeros((len(positions), len(positions)), np.int8)
        for line in network.read_text().split():
            source, target, sign = map(int, line.split(","))
            wiring[source - 1, target - 1] = sign
        traces = np.load(self.cache / f"fluorescence_{name}.npy")
        return Recording(traces, self.rates[name], positions), wiring
