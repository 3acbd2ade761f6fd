"""A look at a recording before any inference, from the recording to a folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from calwire.core.firing import Firing
from calwire.core.overview import Overview
from calwire.core.periods import checked_epochs
from calwire.core.recording import Recording
from calwire.core.result_tables import renamed_labels
from calwire.errors import InputError
from calwire.inference.digest import digest
from calwire.inference.firing import describe_firing
from calwire.inference.pipeline import check_usable, overview_of
from calwire.inference.verdict import wiring_causes
from calwire.io.firing_file import write_firing_tables
from calwire.io.outputs import write_page, write_table
from calwire.io.source import Source
from calwire.io.stored import naming
from calwire.io.writing import needs_writing, new_folder, protect_inputs
from calwire.report import activity_figures, words
from calwire.report.firing import firing_lines
from calwire.report.lines import cause_lines, input_lines
from calwire.report.page import render_exploration
from calwire.report.style import save_figures
from calwire.signals import Activity
from calwire.signals.audit import Audited, audit
from calwire.workflows.folders import REPORT
from calwire.workflows.jobs import Outcome, names_of


@dataclass(frozen=True)
class Look:
    """What `explore` is asked to show. `options` are those of the classical methods' shared steps."""

    cell: str | None = None
    clean: bool = True
    event_threshold: float | Literal["auto"] = "auto"
    epochs: Mapping[str, tuple[float, float]] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


def explore_file(source: Source, folder: Path, look: Look, overwrite: bool = False) -> Outcome:
    """Read a recording, and write its activity and the verdict on its wiring."""
    protect_inputs(folder, source.files)
    recording = source.load()
    with naming(source.path):
        return _explore(recording, folder, names_of([source.path])[0], look, overwrite)


def _explore(recording: Recording, folder: Path, name: str, look: Look, overwrite: bool) -> Outcome:
    epochs = checked_epochs(look.epochs, float(recording.times[-1]), recording.rate)
    audited = audit(recording) if look.clean else Audited(recording)
    usable = audited.recording
    if look.cell is not None and look.cell not in usable.names:
        raise InputError(f"No usable cell is named {look.cell!r}. Names look like {usable.names[0]!r}.")
    classical = Activity(usable, **look.options)
    request = {"explore": digest(recording), **asdict(look)}
    fresh = needs_writing(folder, {"request": request}, overwrite)
    firing, measures = describe_firing(audited, recording.names, look.event_threshold, epochs)
    causes = _causes(audited)
    lines = [
        f"{words.extent(recording.cells, recording.frames, recording.rate)}.",
        words.prospect(causes),
        *cause_lines(causes),
        *firing_lines(firing, recording.cells),
        *input_lines(usable.notes, audited.findings),
        *(_classical_lines(classical) if look.options else ()),
    ]
    if not fresh:
        return Outcome(lines, folder / REPORT, False)

    counts = np.bincount(firing.events["cell"].to_numpy(), minlength=recording.cells)[audited.kept]
    shown = int(np.argsort(counts)[usable.cells // 2]) if look.cell is None else usable.names.index(look.cell)
    overview = overview_of(recording, classical, usable.valid, firing)
    figures = _figures(recording.names, audited, shown, firing, overview, classical if look.options else None)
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
        firing=firing,
        causes=causes,
    )
    manifest = {
        "request": request,
        "rate": usable.rate,
        "causes": causes,
        "settings": classical.settings,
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
        write_firing_tables(firing, recording.names, draft)
        write_page(page, draft / REPORT)
    return Outcome(lines, folder / REPORT, True)


def _causes(audited: Audited) -> list[str]:
    """What `infer` refuses outright is a cause too, but does not keep `explore` from showing the activity."""
    try:
        check_usable(audited.recording)
        return list(wiring_causes(audited.recording).values())
    except InputError as error:
        return [str(error)]


def _classical_lines(classical: Activity) -> list[str]:
    recording = classical.recording
    spike_rate = classical.spikes.nnz / recording.cells / (recording.valid.sum() / recording.rate)
    return [
        f"The classical methods would see {spike_rate:.2g} spikes a second in the average cell, and use "
        f"{classical.quiet.mean():.0%} of the frames: see spikes.png and burst_mask.png. These options do "
        "not change the events; --event-threshold does.",
        f"Settings: {words.listing(classical.settings)}.",
    ]


def _figures(
    names: list[str],
    audited: Audited,
    shown: int,
    firing: Firing,
    overview: Overview,
    classical: Activity | None,
) -> dict[str, Figure]:
    """`names` are those of every cell, while `shown` counts among the usable cells."""
    usable = audited.recording
    values, name, rate = usable.traces[:, shown], usable.names[shown], usable.rate
    onsets = firing.frames_at(firing.events.filter(cell=int(audited.kept[shown]))["onset"])
    figures = {
        "trace": activity_figures.trace(values, onsets, rate, name, "event"),
        "population": activity_figures.population(overview.population, overview.burst_frames, rate, "bursts"),
        "heatmap": activity_figures.heat(overview, rate, names),
    }
    if classical is not None:
        spikes, masked = classical.spikes[:, [shown]].nonzero()[0], usable.valid & ~classical.quiet
        figures["spikes"] = activity_figures.trace(values, spikes, rate, name, "spike")
        figures["burst_mask"] = activity_figures.population(overview.population, masked, rate, "the mask")
    return figures
