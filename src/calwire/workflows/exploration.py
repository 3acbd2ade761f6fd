"""A look at a recording before any inference, from the recording to a folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire.analysis.activity import measure_activity
from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.core.result_tables import renamed_labels
from calwire.errors import InputError
from calwire.inference.digest import digest
from calwire.inference.pipeline import overview_of
from calwire.io.outputs import write_page, write_table
from calwire.io.source import Source
from calwire.io.stored import naming
from calwire.io.writing import needs_writing, new_folder, protect_inputs
from calwire.report import activity_figures, words
from calwire.report.lines import input_lines
from calwire.report.page import render_exploration
from calwire.report.style import save_figures
from calwire.signals import Activity
from calwire.signals.audit import Audited, audit
from calwire.workflows.folders import REPORT
from calwire.workflows.jobs import Outcome, names_of


def explore_file(source: Source, folder: Path, **settings: Any) -> Outcome:
    """Read a recording and draw its activity. `settings` are those of `explore_to_folder`."""
    protect_inputs(folder, source.files)
    recording = source.load()
    with naming(source.path):
        activity, findings, fresh = explore_to_folder(
            recording, folder, name=names_of([source.path])[0], **settings
        )
    usable = activity.recording
    spike_rate = activity.spikes.nnz / usable.cells / (usable.valid.sum() / usable.rate)
    lines = [
        f"{words.extent(recording.cells, recording.frames, recording.rate)}.",
        *input_lines(usable.notes, findings),
        f"A cell has {spike_rate:.2g} spikes a second on average, and {activity.quiet.mean():.0%} of the "
        "frames lie outside bursts and gaps.",
        f"Settings: {words.listing(activity.settings)}.",
    ]
    return Outcome(lines, folder / REPORT, fresh)


def explore_to_folder(
    recording: Recording,
    folder: Path,
    *,
    name: str,
    cell: str | None,
    clean: bool,
    options: Mapping[str, Any],
    overwrite: bool = False,
) -> tuple[Activity, list[Finding], bool]:
    """Draw a recording's activity. Returns it, the audit, and False if the folder held them already."""
    audited = audit(recording) if clean else Audited(recording)
    usable = audited.recording
    if cell is not None and cell not in usable.names:
        raise InputError(f"No usable cell is named {cell!r}. Names look like {usable.names[0]!r}.")
    activity = Activity(usable, **options)
    request = {"explore": digest(recording), "cell": cell, "clean": clean, "options": options}
    if not needs_writing(folder, {"request": request}, overwrite):
        return activity, audited.findings, False
    counts = activity.spikes.sum(axis=0)
    typical = int(np.argsort(counts)[usable.cells // 2])
    shown = typical if cell is None else usable.names.index(cell)
    spike_frames = activity.spikes[:, [shown]].nonzero()[0]
    overview = overview_of(recording, activity, activity.quiet)
    figures = {
        "trace": activity_figures.trace(
            usable.traces[:, shown], spike_frames, usable.rate, usable.names[shown]
        ),
        "population": activity_figures.population(overview, usable.rate),
        "heatmap": activity_figures.heat(overview, usable.rate),
    }
    measures = measure_activity(usable).over(audited.kept, recording.cells)
    page = render_exploration(
        name=name,
        names=recording.names,
        rate=recording.rate,
        activity=overview,
        notes=recording.notes,
        audit=audited.findings,
        excluded=audited.excluded,
        cell=usable.names[shown],
        measured=measures,
    )
    manifest = {
        "request": request,
        "rate": usable.rate,
        "settings": activity.settings,
        "notes": usable.notes,
        "measures": {"activity": measures.whole},
        "audit": [asdict(finding) for finding in audited.findings],
        "excluded": {recording.names[index]: reason for index, reason in audited.excluded.items()},
    }
    with new_folder(folder, manifest, overwrite) as draft:
        save_figures(figures, draft)
        table = pl.DataFrame({"cell": recording.names, **measures.cells}).fill_nan(None)
        labels = renamed_labels(recording.labels, measures.cells)
        write_table(
            table.hstack([values.alias(name) for name, values in labels.items()]), draft / "cells.csv"
        )
        write_page(page, draft / REPORT)
    return activity, audited.findings, True
