"""From a study's table to a folder of output."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from calwire.io.outputs import write_table
from calwire.io.writing import needs_writing, new_folder
from calwire.report.comparison import render_comparison
from calwire.study.outcome import Comparison
from calwire.study.running import compare_entries, files_of
from calwire.study.table import Entry
from calwire.study.work import fingerprint
from calwire.workflows.batch import Failure
from calwire.workflows.cluster import mapper_for
from calwire.workflows.folders import REPORT


def compare_to_folder(
    entries: Sequence[Entry],
    folder: Path,
    *,
    name: str,
    overwrite: bool,
    scheduler: str | None,
    **options: Any,
) -> Comparison | None:
    """None if the folder holds this comparison already. `options` are those of `compare_entries`."""
    with mapper_for(scheduler, files_of(entries)) as mapper:
        digests = list(mapper(fingerprint, [entry.source for entry in entries]))
        rows = [
            [
                entry.name,
                entry.condition,
                entry.unit,
                entry.block,
                None if isinstance(found, Failure) else found,
            ]
            for entry, found in zip(entries, digests, strict=True)
        ]
        request = {"compare": name, "recordings": rows, "options": options}
        # A comparison that lacks recordings is never finished: their faults must be told again.
        if not needs_writing(folder, {"request": request, "complete": True}, overwrite):
            return None
        comparison = compare_entries(entries, mapper=mapper, **options)
    manifest = {"request": request, "complete": not comparison.left_out, "matching": comparison.matching}
    with new_folder(folder, manifest, overwrite) as draft:
        write_table(comparison.table, draft / "comparison.csv")
        write_table(comparison.recordings, draft / "recordings.csv")
        (draft / REPORT).write_text(render_comparison(comparison, name), "utf-8")
    return comparison
