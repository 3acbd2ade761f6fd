"""From two files of the same cells to a folder of what changed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from calwire.core.digests import file_digest
from calwire.inference.changes import changes
from calwire.inference.digest import digest
from calwire.io.outputs import write_page, write_table
from calwire.io.source import Source
from calwire.io.stored import naming
from calwire.io.writing import needs_writing, new_folder, protect_inputs
from calwire.methods.learned import weights_digest
from calwire.report.changes import lines, render_changes
from calwire.workflows.folders import REPORT
from calwire.workflows.jobs import Outcome, names_of


def changes_to_folder(
    sources: Sequence[Source],
    folder: Path,
    *,
    fdr: float,
    matches: Path | None,
    sessions: Sequence[int] | None,
    clean: bool,
    overwrite: bool,
) -> Outcome:
    """Compare two recordings, before and after. The options are those of `calwire.changes`."""
    protect_inputs(folder, [*sources[0].files, *sources[1].files, *filter(None, [matches])])
    before, after = (source.load() for source in sources)
    request = {"changes": [digest(before), digest(after)], "fdr": fdr, "sessions": sessions, "clean": clean}
    request["weights_digest"] = weights_digest()
    if matches:
        with naming(matches):
            request["matches"] = file_digest(matches)
    if not needs_writing(folder, {"request": request}, overwrite):
        return Outcome([], folder / REPORT, False)
    found = changes(before, after, fdr, matches=matches, sessions=sessions, clean=clean)
    manifest = {
        "request": request,
        "p_value": None if found.unresolved else found.p_value,
        "unresolved": found.unresolved,
        "clear_pairs": found.clear_pairs,
        "notes": found.notes,
    }
    paths = [source.path for source in sources]
    names = names_of(paths) if paths[0] != paths[1] else 2 * names_of(paths[:1])
    with new_folder(folder, manifest, overwrite) as draft:
        for name in ("links", "undirected", "cells"):
            write_table(getattr(found, name), draft / f"{name}.csv")
        write_page(render_changes(found, *names), draft / REPORT)
    return Outcome(lines(found), folder / REPORT, True)
