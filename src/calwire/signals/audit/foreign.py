"""Traces that are no cell: a clock, a stimulus channel, or the mean of other traces.

They are known by their content, since their headings come in any language or not at all.
"""

from __future__ import annotations

import numpy as np

from calwire.core.clock import is_clock
from calwire.core.findings import Finding
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals.audit.missing import left_out
from calwire.signals.audit.subsample import Subsample
from calwire.signals.spikes import noise_of_changes

_CHECK = "not cells"
_STILL = 0.6  # the share of frames in which a step function does not change
_SQUARE_WAVE_NOISE = 8.0  # between the levels of an analogue trigger, in units of noise
# The share of a mean's variance that its cells leave unexplained, from rounding alone.
_EXACT = 0.01
# Means of some of the cells are sought by regression, which needs several samples for each cell.
_SAMPLES_PER_CELL = 4
_MOST_CANDIDATES = 32
_ORDERED_FRAMES = 256  # enough to see that a trace has the same rank in every frame


def find_foreign_traces(recording: Recording, subsample: Subsample) -> tuple[dict[int, str], Finding]:
    """The reason for each trace that is no cell, by its index."""
    reasons = dict.fromkeys(_step_functions(recording, subsample), "a step function, such as a stimulus")
    reasons |= dict.fromkeys(_clocks(recording, subsample), "a clock or counter")
    if len(reasons) == recording.cells:
        raise InputError("Every trace is a clock or a step function; check that the file holds fluorescence.")
    rest = np.delete(np.arange(recording.cells), list(reasons))
    changes = subsample.changes[rest] if reasons else subsample.changes
    means = rest[_means(changes, subsample.noise[rest])].tolist()
    reasons |= dict.fromkeys(means, "a mean or sum of other traces")
    cells = np.setdiff1d(rest, means)
    extremes = _extremes(subsample.before, cells)
    reasons |= dict.fromkeys(extremes, "the least or greatest of other traces")
    cells = np.setdiff1d(cells, extremes)
    reasons |= dict.fromkeys(_medians(subsample.before, cells), "the median of other traces")
    reasons |= dict.fromkeys(_spreads(subsample.before, cells, means), "the spread of other traces")
    if not reasons:
        return {}, Finding(_CHECK, "clear", "No trace is a clock, a step function or a mean of others.")
    return reasons, Finding(_CHECK, "corrected", left_out(recording, reasons, "traces"))


def _clocks(recording: Recording, subsample: Subsample) -> list[int]:
    rising = np.flatnonzero(np.mean(subsample.changes < 0, axis=1) < 0.1)
    falling = np.flatnonzero(np.mean(subsample.changes < 0, axis=1) > 0.9)
    clocks = [int(cell) for cell in rising if is_clock(recording.traces[recording.valid, cell])]
    # Where most traces fall, they are denoised or bleaching.
    if 2 * len(falling) < recording.cells:
        clocks += [int(cell) for cell in falling if _is_straight(recording.traces[recording.valid, cell])]
    return clocks


def _is_straight(trace: np.ndarray) -> bool:
    """Whether a trace changes by the same amount in most frames: a countdown does, a slow decay does not."""
    low, high = np.quantile(np.diff(trace), (0.1, 0.9))
    return bool(high - low < 0.02 * abs(high))


def _step_functions(recording: Recording, subsample: Subsample) -> list[int]:
    still = np.flatnonzero(np.mean(subsample.changes == 0, axis=1) > _STILL)
    # Among traces that are all still, as with photon counts or repeated frames, stillness says nothing.
    few = 2 * len(still) < recording.cells
    found = [cell for cell in still if _holds_levels(recording.traces[recording.valid, cell], few)]
    found = found if recording.cells - len(still) > 1 or 2 * len(found) < recording.cells else []
    square = [cell for cell in _two_levelled(subsample) if _switches(recording.traces[recording.valid, cell])]
    square += [
        cell
        for cell in np.setdiff1d(_few_levelled(subsample), square)
        if _holds_noisy_levels(recording.traces[recording.valid, cell], subsample.noise[cell])
    ]
    return sorted({int(cell) for cell in found + square * (2 * len(square) < recording.cells)})


def _holds_levels(trace: np.ndarray, pulses_count: bool) -> bool:
    """Whether a trace holds each new value, where a denoised cell would decay from it."""
    changes = np.diff(trace)
    moves = np.flatnonzero(changes)
    levels = len(np.unique(trace))
    if levels <= 2:
        return pulses_count or bool(np.median(np.diff(moves, append=len(trace))) > 2)
    # A decay that was rounded holds its values too, but it takes many falls to undo one rise.
    decays = np.sum(changes < 0) > 2 * np.sum(changes > 0) + 2
    return not decays and bool(np.mean(np.diff(moves) > 2) > 0.8)


def _two_levelled(subsample: Subsample) -> np.ndarray:
    """The traces that lie near one of two levels, far apart, and almost never between them."""
    low, high = subsample.before.min(axis=1, keepdims=True), subsample.before.max(axis=1, keepdims=True)
    upper = np.mean(subsample.before > low + 0.7 * (high - low), axis=1)
    raised = np.mean(subsample.before > low + 0.3 * (high - low), axis=1)
    apart = (high - low)[:, 0] > _SQUARE_WAVE_NOISE * subsample.noise
    return np.flatnonzero(apart & (upper > 0.9 * raised) & (upper > 0.01) & (upper < 0.99))


def _switches(trace: np.ndarray) -> bool:
    """Whether a trace often drops from its upper level to its lower one at once, after holding it."""
    low, high = np.quantile(trace, (0.005, 0.995))
    if low == high:
        return False
    level = (trace - low) / (high - low)
    drops = np.flatnonzero((level[2:-2] > 0.5) & (level[3:-1] <= 0.5)) + 2
    abrupt = (level[drops - 1] > 0.75) & (level[drops - 2] > 0.75) & (level[drops + 2] < 0.25)
    return len(drops) >= 3 and bool(abrupt.mean() > 0.8)


def _few_levelled(subsample: Subsample) -> np.ndarray:
    """The noisy traces whose values lie in clusters, with most of their range empty."""
    values = np.sort(subsample.before[:, :: -(-subsample.before.shape[1] // _ORDERED_FRAMES)], axis=1)
    gaps = np.diff(values, axis=1)
    wide = gaps > _SQUARE_WAVE_NOISE * subsample.noise[:, None]
    empty = (gaps * wide).sum(axis=1) > 0.6 * gaps.sum(axis=1)
    return np.flatnonzero(empty & ~wide[:, -2:].any(axis=1) & (subsample.noise > 0))


def _holds_noisy_levels(trace: np.ndarray, noise: float) -> bool:
    """Whether a trace is flat but for its noise between jumps, as an analogue channel is."""
    jumps = np.flatnonzero(np.abs(np.diff(trace)) > _SQUARE_WAVE_NOISE * noise) + 1
    starts = np.append(0, jumps)
    lengths = np.diff(starts, append=len(trace))
    levels = np.add.reduceat(trace, starts, dtype=np.float64) / lengths
    strays = np.abs(trace - np.repeat(levels, lengths)) > 5 * noise
    # A fast decay is a series of jumps too, but it holds no level on its way.
    return bool(len(jumps) and strays.mean() < 1e-3 and np.mean(lengths > 3) > 0.7)


def _means(changes: np.ndarray, noise: np.ndarray) -> list[int]:
    """The rows that are the mean or sum of all the others, or of some."""
    if len(changes) < 3:
        return []
    total = changes.sum(axis=0, dtype=np.float64)
    closest = np.argsort(-_correlations(changes, total))[:4]
    found = []
    for cell in closest:
        others = (total - changes[cell]) / (len(changes) - 1)
        # Averaging must have removed most of the noise, or a dim cell in a synchronous culture would pass.
        quiet = max(noise[cell], noise_of_changes(others[None])[0]) < 0.5 * np.median(noise)
        if _is_mean(changes, cell, others) or (quiet and _shares_noise(changes[cell], others)):
            found.append(int(cell))
    rest = np.delete(np.arange(len(changes)), found)
    if 3 < len(rest) <= changes.shape[1] // _SAMPLES_PER_CELL:
        found += rest[_means_of_some(changes[rest])].tolist()
    return found if 2 * len(found) < len(changes) else []


def _means_of_some(changes: np.ndarray) -> list[int]:
    """Regress each row on the others. A mean has equal weights on its members, and none on the rest."""
    gram = changes.astype(np.float64) @ changes.T.astype(np.float64)
    sizes = np.sqrt(np.diag(gram)) + 1e-30
    precision = np.linalg.inv(gram / np.outer(sizes, sizes) + 1e-9 * np.eye(len(gram)))
    found = []
    for cell in np.argsort(-np.diag(precision))[:_MOST_CANDIDATES]:
        if precision[cell, cell] * _EXACT < 1:
            break
        weights = -precision[cell] / precision[cell, cell] * sizes[cell] / sizes
        members = weights > 0.5 * weights.max()
        # The mean of dF/F beside raw traces weighs each cell by its baseline, but leaves none out.
        shares = np.delete(weights * sizes, cell)
        of_all = shares.min() > 0.1 * shares.max()
        weights[cell] = 0
        if (members.sum() > 1 and _is_mean(changes, cell, changes[members].mean(axis=0))) or (
            of_all and _is_mean(changes, cell, weights.astype(changes.dtype) @ changes)
        ):
            found.append(int(cell))
    return found


def _is_mean(changes: np.ndarray, cell: int, mean: np.ndarray) -> bool:
    """Whether a row follows a mean exactly, even in its smallest changes, and repeats no single cell."""
    unexplained = 1 - max(_correlations(changes[[cell]], mean)[0], 0) ** 2
    if unexplained > _EXACT or _noise_correlation(changes[cell], mean) < 0.95:
        return False
    single = np.sort(_correlations(changes, changes[cell]))
    # The row itself comes last, and a sum beside a mean next to last.
    rival = single[-3] if single[-2] ** 2 > 1 - _EXACT and len(changes) > 4 else single[-2]
    return bool(1 - rival**2 > 5 * max(unexplained, 1e-4))


def _shares_noise(trace: np.ndarray, mean: np.ndarray) -> bool:
    """Whether a trace has the noise of a mean, as a coarsely rounded mean does and no cell."""
    noisy = np.mean(mean > 0) > 0.3
    scale = np.median(np.abs(trace)) / (np.median(np.abs(mean)) + 1e-30)
    return bool(noisy and 0.5 < scale < 3 and _noise_correlation(trace, mean) > 0.7)


def _extremes(levels: np.ndarray, cells: np.ndarray) -> list[int]:
    """The traces that equal the least, or the greatest, of the others in every frame."""
    if len(cells) < 4:
        return []
    sample = levels[cells, :: -(-levels.shape[1] // _ORDERED_FRAMES)]
    found = []
    for extreme in (sample.min(axis=0), sample.max(axis=0)):
        equal = sample == extreme
        always = np.flatnonzero(equal.all(axis=1))
        # Denoised cells are all at their least, zero, much of the time.
        if len(always) == 1 and equal.sum(axis=0).min() > 1 and len(np.unique(extreme)) > len(extreme) / 10:
            found.append(int(cells[always[0]]))
    return found


def _medians(levels: np.ndarray, cells: np.ndarray) -> list[int]:
    """A median of the other cells is also the median of all, or lies next to it, in every frame."""
    if len(cells) < 6:
        return []
    sample = levels[cells, :: -(-levels.shape[1] // _ORDERED_FRAMES)]
    ordered = np.sort(sample, axis=0)
    low, high = ordered[(len(cells) - 1) // 2], ordered[len(cells) // 2]
    central = np.flatnonzero(np.all((sample >= low) & (sample <= high), axis=1))
    # A cell whose baseline lies between those of the others is central too, but does not equal their median.
    return [
        int(cells[row])
        for row in central[:2]
        if _correlations(sample[[row]], np.median(np.delete(sample, row, axis=0), axis=0))[0] > 0.999
        and np.sort(_correlations(sample, sample[row]))[-2] < 0.995
    ]


def _spreads(levels: np.ndarray, cells: np.ndarray, means: list[int]) -> list[int]:
    """The standard deviations or errors that spreadsheets and ImageJ put in the columns after a mean."""
    after = np.intersect1d(cells, [mean + step for mean in means for step in (1, 2)])
    found: list[int] = []
    for suspects in (after, after[:1]):
        if not found and len(suspects) and len(others := np.setdiff1d(cells, suspects)) > 2:
            found = suspects[_correlations(levels[suspects], levels[others].std(axis=0)) > 0.995].tolist()
    return found


def _noise_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation with all but the small changes clipped, so that shared bursts count for little."""
    clipped = [row.clip(*np.quantile(row, (0.2, 0.8))) for row in (first, second)]
    return float(_correlations(clipped[0][None], clipped[1])[0])


def _correlations(rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
    rows, reference = rows - rows.mean(axis=1, keepdims=True), reference - reference.mean()
    reference = reference / (np.linalg.norm(reference.astype(np.float64)) + 1e-30)
    sizes = np.sqrt(np.einsum("ct,ct->c", rows, rows, dtype=np.float64))
    return rows @ reference.astype(rows.dtype) / (sizes + 1e-30)
