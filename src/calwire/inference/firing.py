"""All that `infer` and `explore` say of a recording's activity, from one detection of its events."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl

from calwire.analysis.activity import measure_activity
from calwire.analysis.coactivity import Coactivity
from calwire.analysis.epochs import epoch_table, time_course
from calwire.analysis.event_tables import burst_table, event_table
from calwire.core.firing import CoactiveCells, Firing
from calwire.core.measures import Measures
from calwire.signals.audit import Audited
from calwire.signals.bursts import find_bursts
from calwire.signals.events import Events, detect_events

COACTIVITY_FDR = 0.05
# In a bursting culture nearly every pair is beyond chance.
MOST_PAIRS_KEPT = 100_000
# With more cells, testing such a culture's pairs could take more memory than the inference itself.
MOST_CELLS_TESTED = 4000
SHORTEST_SECONDS = 10


def describe_firing(
    usable: Audited,
    names: list[str],
    threshold: float | Literal["auto"],
    epochs: Mapping[str, tuple[float, float]],
) -> tuple[Firing, Measures]:
    """The events of an audited recording, and the measures. `names` are those of all cells of the input."""
    recording = usable.recording
    events = detect_events(recording, threshold)
    bins, bursts = events.bins, find_bursts(events)
    bursts_found = burst_table(bursts, bins)
    stretch = np.searchsorted(bins.edges, bursts.onset, side="right")
    why_not = _why_no_coactivity(events)
    firing = Firing(
        events=event_table(events, recording.names).with_columns(
            cell=pl.Series(usable.kept[events.cell], dtype=pl.UInt32)
        ),
        bursts=bursts_found,
        burst_intervals=np.diff(bursts_found["onset"].to_numpy())[np.diff(stretch) == 0],
        time_course=time_course(events, bursts, recording.times[-1] + 1 / recording.rate),
        times=recording.times,
        threshold=None if threshold == "auto" else float(threshold),
        epochs=epoch_table(events, bursts, epochs) if epochs else None,
        coactive=None if why_not else _kept(Coactivity(usable, names, events, COACTIVITY_FDR, None)),
        why_no_coactivity=why_not,
    )
    measures = measure_activity(recording, events, bursts).over(usable.kept, len(names))
    if firing.coactive:
        measures.cells["assembly"] = firing.coactive.strongest_assembly
    return firing, measures


def _why_no_coactivity(events: Events) -> str | None:
    if np.count_nonzero(events.counts) < 2:
        return "fewer than two cells have events"
    if events.bins.seconds < SHORTEST_SECONDS:
        return f"there are less than {SHORTEST_SECONDS} s of usable frames"
    if events.cells > MOST_CELLS_TESTED:
        return f"there are over {MOST_CELLS_TESTED:,} cells; calwire.coactivity in Python takes any number"
    return None


def _kept(found: Coactivity) -> CoactiveCells:
    members = pl.DataFrame(
        [(number, cell) for number, cells in enumerate(found.assemblies, 1) for cell in cells],
        schema={"assembly": pl.Int64, "cell": pl.String},
        orient="row",
    )

    # A copy, since a slice would keep all of the pairs in memory.
    kept = found.pairs.select(pl.all().gather(np.arange(min(len(found.pairs), MOST_PAIRS_KEPT))))

    def indices(*columns: str) -> pl.Expr:
        return pl.col(*columns).cast(pl.Enum(found.names)).to_physical().cast(pl.UInt32)

    return CoactiveCells(
        correlation=found.correlation.astype(np.float32, copy=False),
        pairs=kept.with_columns(indices("first", "second")),
        pair_count=len(found.pairs),
        beyond_bursts=int(found.pairs["beyond_bursts"].sum()),
        members=members.with_columns(indices("cell")),
        activations=found.activations.with_columns(pl.col("assembly") + 1),
        graph=found.graph,
        fdr=found.fdr,
        window=float(found.window),
    )
