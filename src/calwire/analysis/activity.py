"""What the cells did, whether or not their wiring can be resolved: events, synchrony, bursts and leaders."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from calwire.core.measures import Measures
from calwire.core.recording import Recording

if TYPE_CHECKING:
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


def measure_activity(recording: Recording, events: Events | None = None) -> Measures:
    """Measure an audited recording, from its `events` if they have been detected already.

    The keys are those of `LABELS`; docs/activity.md defines them.
    """
    from calwire.analysis.correlation import mean_correlation
    from calwire.analysis.leaders import find_leaders
    from calwire.analysis.noise import relative_noise
    from calwire.signals.bursts import FEWEST_CELLS, find_bursts, medians_by
    from calwire.signals.events import detect_events

    events = detect_events(recording) if events is None else events
    bins, counts = events.bins, events.counts
    active = counts > 0
    whole: dict[str, float | None] = dict.fromkeys(_WHOLE)
    cells = {key: np.full(recording.cells, np.nan) for key in _OF_CELLS}
    cells.update(active=active, leader=np.zeros(recording.cells, bool))
    if len(bins) < FEWEST_BINS:
        return Measures(whole, cells)
    cells["event_rate"] = counts / bins.seconds
    cells["amplitude"] = medians_by(events.cell, events.amplitude, recording.cells)
    cells["width"] = medians_by(events.cell, events.width, recording.cells) / bins.rate
    whole.update({key: _median(cells[key][active]) for key in ("event_rate", "amplitude", "width")})
    whole["active_share"] = float(active.mean())
    whole["synchrony"] = mean_correlation(events)
    whole["noise"] = relative_noise(recording, bins, active)

    bursts = find_bursts(events)
    if recording.cells >= FEWEST_CELLS:
        whole["burst_rate"] = len(bursts) / bins.seconds
    if len(bursts):
        cells["participation"] = bursts.joined / len(bursts)
        whole["burst_participation"] = float(cells["participation"][active].mean())
        whole["burst_duration"] = _median(bursts.duration / bins.rate)
        cells["lead"], cells["leader"] = find_leaders(recording, bins, bursts)
        if np.isfinite(cells["lead"]).any():
            whole["leaders"] = int(cells["leader"].sum())
    return Measures(whole, cells)


def _median(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None
