"""From the simulator to files: a culture in the challenge's format, and the demonstration."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from calwire.core.links import LinkChoice
from calwire.inference.request import Request
from calwire.io.formats import challenge
from calwire.io.writing import protect_inputs, refuse_existing
from calwire.report import words
from calwire.report.lines import result_lines
from calwire.simulation import simulate
from calwire.workflows.accuracy import WiringFile
from calwire.workflows.folders import REPORT, infer_to_folder
from calwire.workflows.jobs import Outcome


def simulate_to_files(
    folder: Path, name: str, wiring: WiringFile | None, overwrite: bool, **culture: Any
) -> tuple[list[str], list[Path]]:
    """What to print, and the culture's three files. `culture` holds arguments of `simulate`."""
    paths = challenge.paths(folder, name)
    protect_inputs(paths, [wiring.path] if wiring else [])
    refuse_existing(paths, overwrite)
    notes: list[str] = []
    if wiring is not None:
        culture["wiring"] = wiring.load(culture.pop("cells", None), None, notes, complete=True)
    recording, truth = simulate(**culture)
    challenge.write(recording, truth, folder, name, overwrite)
    size = words.extent(recording.cells, recording.frames, recording.rate)
    return [f"Simulated {size}, with {(truth > 0).sum():,} links.", *notes], paths


def demo_to_folder(folder: Path, overwrite: bool, verbose: bool, **culture: Any) -> Outcome:
    """Simulate a culture, infer its wiring and compare the two. `culture` holds arguments of `simulate`."""
    recording, wiring = simulate(**culture)
    choice = LinkChoice()
    result, accuracy, fresh = infer_to_folder(
        recording, folder, name="demo", request=Request(), choice=choice, wiring=wiring, overwrite=overwrite
    )
    return Outcome(result_lines(result, choice, accuracy, verbose), folder / REPORT, fresh)
