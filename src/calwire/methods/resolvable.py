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
    of_cells: np.ndarray  # (3, cells): each cell's own count, skew and rise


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
    count, skew = (float(np.quantile(values, _CLEARER_CELLS)) for values in (counts, skews))
    return Transients(count, skew, rise, active, np.array([counts, skews, np.nan_to_num(rises)]))


def over_pieces(pieces: Sequence[Transients]) -> Transients:
    """What the pieces of one recording show together."""
    counts, skews, rises = np.array([(piece.count, piece.skew, piece.rise) for piece in pieces]).T
    active = np.mean([piece.active for piece in pieces], axis=0) >= _LEAST_SHARE_OF_PIECES
    by_piece = np.array([piece.of_cells for piece in pieces])
    of_cells = np.vstack([by_piece[:, 0].sum(axis=0), np.median(by_piece[:, 1:], axis=0)])
    return Transients(float(counts.sum()), float(np.median(skews)), float(np.median(rises)), active, of_cells)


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
    return list(transient_causes(transients))


def transient_causes(transients: Transients) -> dict[str, np.ndarray]:
    """Each of `transient_problems`, with a mask of the cells that fall short in that way."""
    counts, skews, rises = transients.of_cells
    if transients.skew < LEAST_SKEW:
        problem = (
            "Most traces show no spike-like shape, in which rises are steeper than falls: it takes cells "
            "that spike, and an indicator whose upward transients stand clear of the noise."
        )
        return {problem: skews < LEAST_SKEW}
    causes = {}
    if transients.count < FEWEST_TRANSIENTS:
        causes[
            f"Most cells have fewer than {FEWEST_TRANSIENTS} large transients that lie over "
            f"{_REACH_SECONDS:g} s apart, which is too few independent events to compare: record for longer, "
            "or a more active culture."
        ] = counts < FEWEST_TRANSIENTS
    elif transients.active.sum() < FEWEST_CELLS <= len(transients.active):
        causes[
            f"In only {transients.active.sum()} of the cells are the transients sharp and frequent enough to "
            f"time spikes by, which takes more than having events: record at least {FEWEST_CELLS} such cells."
        ] = ~transients.active
    if transients.rise > SLOWEST_RISE:
        causes[
            f"Transients take about {transients.rise:.1f} s to rise, too slowly to time their spikes: "
            "it takes briefer events or a faster indicator, and traces saved without smoothing."
        ] = rises > SLOWEST_RISE
    return causes
