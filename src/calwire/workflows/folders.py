"""A whole inference, from a recording to a folder of output."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from calwire._runtime.progress import track
from calwire.analysis.evaluation import Evaluation, evaluate, tested_pairs
from calwire.core.digests import digest_of
from calwire.core.links import INHIBITORY, LinkChoice
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.core.result_tables import BOTH
from calwire.inference.pipeline import carry_out
from calwire.inference.request import Request
from calwire.io.firing_file import write_firing_tables
from calwire.io.outputs import write_graphml, write_page, write_table
from calwire.io.result_folder import load_result, manifest_of, write_arrays
from calwire.io.source import Source
from calwire.io.writing import needs_writing, new_folder
from calwire.report.page import render_report

REPORT = "report.html"


def infer_to_folder(
    recording: Recording,
    folder: Path,
    *,
    name: str,
    request: Request,
    choice: LinkChoice,
    wiring: np.ndarray | None = None,
    overwrite: bool = False,
    source: Source | None = None,
) -> tuple[Result, Evaluation | None, bool]:
    """The result, its accuracy if the wiring is known, and False if the folder held it already."""
    request.check(recording)  # before the digest reads every frame
    if wiring is not None:
        tested_pairs(wiring, recording.cells)  # refuses wiring that gives no accuracy, before the long work
    record = request.record(recording)
    wanted = {
        "request": record,
        "links": choice.given,
        "truth": None if wiring is None else digest_of(wiring),
    }
    fresh = needs_writing(folder, wanted, overwrite)
    result = replace(carry_out(request, recording, record), name=name) if fresh else load_result(folder)
    accuracy = None if wiring is None else evaluate(result, wiring)
    if fresh:
        # A number of links would put an unresolved result's scores into files that pass for wiring.
        choice = result.effective_choice(LinkChoice() if result.unresolved else choice)
        manifest = {**wanted, "links_used": choice.given, **manifest_of(result)}
        manifest["trust"] = result.trust(**choice.given)
        manifest["source"] = source and source.as_json()  # for exports that need the traces again
        with new_folder(folder, manifest, overwrite, wanted) as draft:
            _write_files(result, choice, accuracy, draft)
    return result, accuracy, fresh


def _write_files(result: Result, choice: LinkChoice, accuracy: Evaluation | None, folder: Path) -> None:
    writers: dict[str, Callable[[Path], None]] = {
        "links.csv": lambda path: write_table(result.links(**choice.given), path),
        "cells.csv": lambda path: write_table(result.cell_table(**choice.given), path),
        "network.graphml": lambda path: write_graphml(result.to_networkx(**choice.given, kind=BOTH), path),
        REPORT: lambda path: write_page(render_report(result, choice, accuracy), path),
    }
    if result.inhibition is not None:
        inhibitory = result.links(choice.as_fdr().fdr, kind=INHIBITORY)
        writers["inhibitory_links.csv"] = lambda path: write_table(inhibitory, path)
    write_arrays(result, folder)
    if result.firing:
        write_firing_tables(result.firing, result.names, folder)
    for file_name in track(list(writers), "Writing the result"):
        writers[file_name](folder / file_name)
