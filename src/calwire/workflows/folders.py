"""A whole inference, from a recording to a folder of output."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from calwire._runtime.progress import track
from calwire.analysis.evaluation import Evaluation, evaluate, true_links
from calwire.core.links import LinkChoice
from calwire.core.recording import Recording
from calwire.core.result import Result, load_result
from calwire.inference.pipeline import infer
from calwire.inference.request import check_request, request_for
from calwire.io.outputs import write_graphml, write_table
from calwire.io.writing import needs_writing, new_folder
from calwire.report.page import render_report

REPORT = "report.html"


def infer_to_folder(
    recording: Recording,
    folder: Path,
    *,
    name: str,
    choice: LinkChoice,
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    wiring: np.ndarray | None = None,
    overwrite: bool = False,
) -> tuple[Result, Evaluation | None, bool]:
    """The result, its accuracy if the wiring is known, and False if the folder held it already."""
    options = options or {}
    check_request(recording, method, options)  # before the digest reads every frame
    truth = (
        None if wiring is None else hashlib.sha256(true_links(wiring, recording.cells).tobytes()).hexdigest()
    )
    wanted = {"request": request_for(recording, method, **options), "links": choice.given, "truth": truth}
    fresh = needs_writing(folder, wanted, overwrite)
    result = replace(infer(recording, method, **options), name=name) if fresh else load_result(folder)
    accuracy = None if wiring is None else evaluate(result, wiring)
    if fresh:
        manifest = {**wanted, "links_used": result.effective_choice(choice).given, **result.manifest()}
        manifest["trust"] = result.trust(**choice.given)
        with new_folder(folder, manifest, overwrite, wanted) as draft:
            _write_files(result, choice, accuracy, draft)
    return result, accuracy, fresh


def _write_files(result: Result, choice: LinkChoice, accuracy: Evaluation | None, folder: Path) -> None:
    writers = {
        "links.csv": lambda path: write_table(result.links(**choice.given), path),
        "cells.csv": lambda path: write_table(result.cell_table(**choice.given), path),
        "network.graphml": lambda path: write_graphml(result.to_networkx(**choice.given), path),
        REPORT: lambda path: path.write_text(render_report(result, choice, accuracy), "utf-8"),
    }
    result.write_arrays(folder)
    for file_name in track(list(writers), "Writing the result"):
        writers[file_name](folder / file_name)
