"""What the cells did, whether or not their wiring can be resolved: events, synchrony, bursts and leaders."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from calwire.core.measures import Measures
from calwire.core.recording import Recording

if TYPE_CHECKING:
    from calwire.signals.bins import Bins
    from calwire.signals.bursts import Bursts
    from calwire.signals.events import Events

LABELS = {
    "event_rate": "Event rate (Hz)",
    "amplitude": "Event amplitude (traces' unit)",
    "width": "Event width at half height (s)",
    "active": "Active (yes or no)",
    "participation": "Bursts joined (share)",
    "lead": "Lead at burst onset (s)",
    "leader": "Leader (yes or no)",
    "active_share": "Active cells (share)",
    "synchrony": "Synchrony (mean correlation)",
    "burst_rate": "Burst rate (Hz)",
    "burst_duration": "Burst duration (s)",
    "burst_participation": "Active cells in a burst (share)",
    "leaders": "Leader cells (count)",
    "noise": "Noise (share of a single event)",
}
_WHOLE = (
    "event_rate", "amplitude", "width", "active_share", "synchrony",
    "burst_rate", "burst_duration", "burst_participation", "leaders", "noise",
)  # fmt: skip
_OF_CELLS = ("event_rate", "amplitude", "width", "active", "participation", "lead", "leader")
FEWEST_BINS = 8


def measure_activity(
    recording: Recording, events: Events | None = None, bursts: Bursts | None = None
) -> Measures:
    """Measure an audited recording, from its `events` and `bursts` if they have been found already.

    The keys are those of `LABELS`; docs/activity.md defines them.
    """
    from calwire.analysis.leaders import find_leaders
    from calwire.analysis.noise import relative_noise
    from calwire.signals.bursts import find_bursts
    from calwire.signals.events import detect_events

    events = detect_events(recording) if events is None else events
    bins, active = events.bins, events.counts > 0
    whole: dict[str, float | None] = dict.fromkeys(_WHOLE)
    cells = {key: np.full(recording.cells, np.nan) for key in _OF_CELLS}
    cells.update(active=active, leader=np.zeros(recording.cells, bool))
    if len(bins) < FEWEST_BINS:
        return Measures(whole, cells)
    bursts = find_bursts(events) if bursts is None else bursts
    of_events = measure_events(events, active)
    cells |= of_events.cells
    whole |= of_events.whole | measure_bursts(bursts.duration, bursts.cells, bins, active)
    whole["noise"] = relative_noise(recording, bins, active)
    if len(bursts):
        cells["participation"] = bursts.joined / len(bursts)
        cells["lead"], cells["leader"] = find_leaders(recording, bins, bursts)
        if np.isfinite(cells["lead"]).any():
            whole["leaders"] = int(cells["leader"].sum())
    return Measures(whole, cells)


def measure_events(events: Events, active: np.ndarray) -> Measures:
    """The measures that need only the events. Medians are taken over the cells that are marked `active`."""
    from calwire.analysis.correlation import mean_correlation
    from calwire.signals.bursts import medians_by

    cells = {
        "event_rate": events.counts / events.bins.seconds,
        "amplitude": medians_by(events.cell, events.amplitude, events.cells),
        "width": medians_by(events.cell, events.width, events.cells) / events.bins.rate,
    }
    whole = {key: _median(values[active]) for key, values in cells.items()}
    whole["active_share"] = float(np.mean(events.counts > 0))
    whole["synchrony"] = mean_correlation(events)
    return Measures(whole, cells)


def measure_bursts(
    durations: np.ndarray, sizes: np.ndarray, bins: Bins, active: np.ndarray
) -> dict[str, float | None]:
    """The measures of bursts that last so many bins and hold so many cells."""
    from calwire.signals.bursts import FEWEST_CELLS

    return {
        "burst_rate": len(sizes) / bins.seconds if len(active) >= FEWEST_CELLS else None,
        "burst_duration": _median(durations / bins.rate),
        "burst_participation": float(sizes.mean() / active.sum()) if len(sizes) else None,
    }


def _median(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None
