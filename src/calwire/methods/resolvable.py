"""Whether a recording is like those on which the error rates were tested. If not, none can be backed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from calwire._runtime.threads import in_threads
from calwire.core.recording import Recording
from calwire.signals.conditioning import Conditioned
from calwire.signals.steps import block_means, noise

SLOWEST_RATE = 1.9
FEWEST_CELLS = 5
SHORTEST_SECONDS = 90
# Each of these three leaves out the most extreme few percent of the training recordings.
FEWEST_TRANSIENTS = 12
LEAST_SKEW = 0.3
SLOWEST_RISE = 1.0
_BIN_SECONDS = 0.2
# Only the steepest rise within this time is counted, so that one burst counts once.
_REACH_SECONDS = 4.0
# A clear rise is this many deviations of the noise, and this share of the cell's steepest.
_CLEAR_DEVIATIONS, _CLEAR_SHARE = 3.5, 0.15
# A recording is described by this quantile of its cells, as some of them are usually silent.
_CLEARER_CELLS = 0.7
# A cell of a long recording is active if it is so in this share of the pieces.
_LEAST_SHARE_OF_PIECES = 0.25


@dataclass(frozen=True)
class Transients:
    """What a recording's clearer cells show."""

    count: float  # of separate transients in a cell
    skew: float  # of the changes in a trace; spikes rise faster than they fall
    rise: float  # seconds that a transient would take at its steepest
    active: np.ndarray  # for each cell, whether it shows any sign of spikes


def measure_transients(conditioned: Conditioned) -> Transients:
    """Measured in bins of 0.2 s, so that the figures mean the same at any frame rate."""
    width = max(1, round(_BIN_SECONDS * conditioned.rate))
    seconds = width / conditioned.rate
    reach = max(1, round(_REACH_SECONDS / seconds))

    def measure(cell: int) -> tuple[int, float, float]:
        trace = conditioned.traces[cell]
        binned = block_means(trace, width)
        change = np.diff(binned)
        change -= change.mean()
        skew = float(np.mean(change * change * change) / (np.mean(change * change) + 1e-12) ** 1.5)
        clear = change > max(_CLEAR_DEVIATIONS * noise(change), _CLEAR_SHARE * change.max())
        onsets = np.flatnonzero(clear & (change == maximum_filter1d(change, 2 * reach + 1)))
        if not len(onsets):
            return 0, skew, np.nan
        around = binned[np.clip(onsets[:, None] + np.arange(-reach, reach + 1), 0, len(binned) - 1)]
        around = np.median(around - binned[onsets, None], axis=0)
        height = around[reach + 1 :].max() - around[: reach + 1].min()
        return len(onsets), skew, seconds * height / max(around[reach + 1], 1e-6)

    counts, skews, rises = np.array(in_threads(measure, len(conditioned.traces), "Measuring transients")).T
    rise = float(np.median(rises[counts > 0])) if counts.any() else 0.0
    skew_by_chance = 2 * np.sqrt(6 * width / conditioned.traces.shape[1])
    # One or two large changes are an artefact, and very slow ones a drift. Faint spikes have little skew.
    active = (skews > skew_by_chance) & ((counts > 2) | (skews < 1)) & ~(rises > 3 * SLOWEST_RISE)
    return Transients(
        float(np.quantile(counts, _CLEARER_CELLS)), float(np.quantile(skews, _CLEARER_CELLS)), rise, active
    )


def over_pieces(pieces: Sequence[Transients]) -> Transients:
    """What the pieces of one recording show together."""
    counts, skews, rises = np.array([(piece.count, piece.skew, piece.rise) for piece in pieces]).T
    active = np.mean([piece.active for piece in pieces], axis=0) >= _LEAST_SHARE_OF_PIECES
    return Transients(float(counts.sum()), float(np.median(skews)), float(np.median(rises)), active)


def extent_problems(recording: Recording) -> list[str]:
    """What rules a recording out before its traces are read, each with what would have to change."""
    seconds = recording.valid.sum() / recording.rate
    problems = []
    if recording.rate < SLOWEST_RATE:
        problems.append(
            f"At {recording.rate:.3g} Hz, too much happens within one frame to tell cause from effect: "
            "record at 2 Hz at least, and at 10 Hz or more if you can."
        )
    if seconds < SHORTEST_SECONDS:
        problems.append(f"It lasts only {seconds:.0f} s: record for five minutes or more.")
    if recording.cells < FEWEST_CELLS:
        problems.append(
            f"With only {recording.cells} cells, a link cannot be told from input that they share: "
            f"record at least {FEWEST_CELLS}."
        )
    return problems


def transient_problems(transients: Transients) -> list[str]:
    """What rules a recording out once its traces are read, each with what would have to change."""
    if transients.skew < LEAST_SKEW:
        return [
            "The traces show no spike-like transients, which rise faster than they fall: it takes cells that "
            "spike, and an indicator whose upward transients stand clear of the noise."
        ]
    problems = []
    if transients.count < FEWEST_TRANSIENTS:
        problems.append(
            f"Most cells show fewer than {FEWEST_TRANSIENTS} separate transients, too few independent events "
            "to compare: record for longer, or a more active culture."
        )
    elif transients.active.sum() < FEWEST_CELLS <= len(transients.active):
        problems.append(
            f"Spike-like transients show in only {transients.active.sum()} of the cells: record at least "
            f"{FEWEST_CELLS} that have them."
        )
    if transients.rise > SLOWEST_RISE:
        problems.append(
            f"Transients take about {transients.rise:.1f} s to rise, too slowly to time their spikes: "
            "it takes briefer events or a faster indicator, and traces saved without smoothing."
        )
    return problems
