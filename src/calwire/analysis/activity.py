"""What the cells did, whether or not their wiring can be resolved: events, synchrony, bursts and leaders."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from calwire.core.measures import Measures
from calwire.core.recording import Recording

if TYPE_CHECKING:
    from calwire.analysis.events import Bins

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

FEWEST_BINS = 8
SYNCHRONY_SECONDS = 1.0
_SYNCHRONY_SAMPLES = 2048
_BLOCK_SAMPLES = 2**23


class _Block(NamedTuple):
    """What some cells did. `figures` has rows of event counts, amplitudes and widths."""

    events: np.ndarray
    figures: np.ndarray
    summed_changes: np.ndarray
    summed_squares: float


def measure_activity(recording: Recording) -> Measures:
    """Measure an audited recording. The keys are those of `LABELS`; docs/activity.md defines them."""
    from calwire.analysis.bursts import FEWEST_CELLS, find_bursts
    from calwire.analysis.events import Bins
    from calwire.analysis.leaders import find_leaders
    from calwire.analysis.noise import relative_noise

    whole: dict[str, float | None] = dict.fromkeys(_WHOLE)
    cells = {
        key: np.zeros(recording.cells, bool)
        if key in ("active", "leader")
        else np.full(recording.cells, np.nan)
        for key in ("event_rate", "amplitude", "width", "active", "participation", "lead", "leader")
    }
    bins = Bins.of(recording)
    if len(bins) < FEWEST_BINS:
        return Measures(whole, cells)
    seconds = len(bins) / bins.rate
    blocks = _read_blocks(recording, bins)
    counts, amplitude, width = np.hstack([block.figures for block in blocks])
    active = counts > 0
    cells.update(event_rate=counts / seconds, amplitude=amplitude, width=width / bins.rate, active=active)
    whole.update({key: _typical(cells[key][active]) for key in ("event_rate", "amplitude", "width")})
    whole.update(active_share=float(active.mean()), synchrony=_synchrony(blocks, int(active.sum())))

    whole["noise"] = relative_noise(recording, bins, active)

    bursts = find_bursts(np.vstack([block.events for block in blocks]), bins, active)
    if recording.cells >= FEWEST_CELLS:
        whole["burst_rate"] = len(bursts.onsets) / seconds
    if len(bursts.onsets):
        population = bins.means(recording.frame_means[:, None], 0, 1)[0]
        cells["participation"] = bursts.joined / len(bursts.onsets)
        whole["burst_participation"] = float(cells["participation"][active].mean())
        whole["burst_duration"] = _typical(bursts.durations(population, bins) / bins.rate)
        cells["lead"], cells["leader"] = find_leaders(recording, bins, bursts)
        if np.isfinite(cells["lead"]).any():
            whole["leaders"] = int(cells["leader"].sum())
    return Measures(whole, cells)


def _read_blocks(recording: Recording, bins: Bins) -> list[_Block]:
    """One pass over the traces, some cells at a time, so that no copy of them all is ever held."""
    from calwire._runtime.threads import in_threads

    if recording.traces.size <= _BLOCK_SAMPLES // 8:
        return [_read_block(recording, bins, 0, recording.cells)]
    size = int(np.clip(min(_BLOCK_SAMPLES // len(bins), -(-recording.cells // 8)), 8, 256))

    def read(index: int) -> _Block:
        return _read_block(recording, bins, index * size, min(recording.cells, (index + 1) * size))

    return in_threads(read, -(-recording.cells // size), "Measuring activity")


def _read_block(recording: Recording, bins: Bins, first: int, stop: int) -> _Block:
    from calwire.analysis import events

    binned = bins.means(recording.traces, first, stop)
    noise = events.noise_at(binned, bins, 1)
    thresholds = events.thresholds(binned, bins, noise)
    tables, figures = [np.empty((0, events.COLUMNS))], np.full((3, len(binned)), np.nan)
    figures[0] = 0
    for cell in np.flatnonzero(np.isfinite(thresholds)):
        table = events.find_events(binned[cell], bins, thresholds[cell])
        table = events.above_rest(table, binned[cell], bins, thresholds[cell])
        table[:, events.CELL] = first + cell
        tables.append(table)
        figures[:, cell] = len(table), _typical(table[:, events.AMPLITUDE]), _typical(table[:, events.WIDTH])

    lag, active = bins.span(SYNCHRONY_SECONDS), figures[0] > 0
    at = bins.sample(lag, _SYNCHRONY_SAMPLES)
    changes = (binned.take(at, 1) - binned.take(at - lag, 1))[active].astype(float)
    if not changes.size:
        return _Block(np.vstack(tables), figures, np.zeros(len(at)), 0.0)
    changes -= changes.mean(axis=1, keepdims=True)
    variance = np.einsum("cb,cb->c", changes, changes) / len(at) + 1e-300
    # Noise would otherwise pass for a loss of synchrony.
    signal = np.maximum(variance - 2 * noise[active].astype(float) ** 2, variance / 4)
    return _Block(np.vstack(tables), figures, signal**-0.5 @ changes, float(np.sum(variance / signal)))


def _synchrony(blocks: list[_Block], active: int) -> float | None:
    """The mean correlation over pairs of active cells, from the variance of their sum."""
    total = np.sum([block.summed_changes for block in blocks], axis=0)
    if active < 2 or len(total) < FEWEST_BINS:
        return None
    between = np.mean(total**2) - sum(block.summed_squares for block in blocks)
    return float(np.clip(between / (active * (active - 1)), -1, 1))


def _typical(values: np.ndarray) -> float | None:
    """The median of the known values; several times quicker than NumPy's on a few."""
    known = np.sort(values[np.isfinite(values)])
    return float(known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2 if len(known) else None
