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
_COVARIATES = ("stimuli", "behaviour")
SMALL_CASES = tuple(f"small-{number}" for number in range(1, 7))


class Reference:
    """The cases in `folder`. With a `cache` folder, each is rendered once and kept there."""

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

    def load(self, name: str, covariates: bool = False) -> tuple[Recording, np.ndarray]:
        """A case's recording, and its wiring as ``[source, target]``: above 0 for a link, NaN if unsure."""
        if name not in self.rates:
            raise SystemExit(f"There is no case {name!r}; choose from {', '.join(self.rates)}.")
        path = self.cache and self.cache / f"{name}.npz"
        if path and path.exists():
            with np.load(path) as stored:
                case = dict(stored)
        else:
            case = {
                key: value for key, value in vars(self._renderer.render(name)).items() if value is not None
            }
            case |= {key: str(case[key]) for key in _COVARIATES if key in case}
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                np.savez(path, **case)
        tables = {key: str(case[key]) for key in _COVARIATES if covariates and key in case}
        wiring = np.where(case["unsure"], np.nan, case["wiring"]) if "unsure" in case else case["wiring"]
        return Recording(case["traces"], self.rates[name], case["positions"], **tables), wiring
