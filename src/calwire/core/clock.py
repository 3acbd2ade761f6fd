"""What time stamps or frame numbers say: the step between frames, and where the recording is broken."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LONG_STEP = 1.5  # in usual steps: a frame may be missing
SURE_GAP = 2.5  # in usual steps: more than rounding can explain
LASTING_DELAY = 0.7  # in usual steps: a late stamp is soon made up for, a lost frame never
WINDOW = 15  # frames on either side over which a delay has to last
USUAL_RATES = (0.5, 200.0)  # Hz; outside them, stamps without a unit are more likely ms or minutes
# Transients that seem to decay faster than this, in seconds, show that the stamps are not in seconds.
FASTEST_DECAY = 0.1
# Stamps that span less than this are as likely the minutes of a usual recording, so they must show more.
BRIEF_SPAN, FASTEST_DECAY_IF_BRIEF = 180.0, 0.2
SCREENED_FRAMES = 64
SAMPLED_FRAMES, SAMPLED_CELLS = 4000, 32


@dataclass(frozen=True)
class Clock:
    """`step` is in the stamps' unit. `uneven` is the steps' 5th and 95th percentile, if far apart."""

    step: float
    joins: tuple[int, ...]
    uneven: tuple[float, float] | None


def read_clock(stamps: np.ndarray) -> Clock | None:
    """None if the stamps do not advance. Missing stamps are filled in from their neighbours."""
    stamps = np.asarray(stamps, np.float64)
    known = np.flatnonzero(np.isfinite(stamps))
    if len(known) < 2:
        return None
    stamps = np.interp(np.arange(known[0], known[-1] + 1), known, stamps[known] - stamps[known[0]])
    steps = np.diff(stamps)
    if (steps > 0).sum() <= (steps < 0).sum():
        return None
    joins = _joins(stamps, float(np.quantile(steps[steps > 0], 0.5, method="lower")))
    step = _fit(stamps, joins)[0]
    if not step > 0:
        return None
    low, high = np.percentile(np.delete(steps, joins - 1), [5, 95])
    uneven = (float(low), float(high)) if high - low > 0.2 * step else None
    return Clock(step, tuple((joins + known[0]).tolist()), uneven)


def _joins(stamps: np.ndarray, usual: float) -> np.ndarray:
    steps = np.diff(stamps)
    delay = np.pad(stamps - usual * np.arange(len(stamps)), WINDOW, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(delay, WINDOW)
    late = np.flatnonzero(steps > LONG_STEP * usual) + 1
    gained = np.median(windows[late + WINDOW], axis=1) - np.median(windows[late], axis=1)
    late = late[gained > LASTING_DELAY * usual]
    restarts = np.flatnonzero(steps < -usual / 2) + 1
    # Where frames arrive in pairs, the short step is the usual one but not the frame interval.
    interval = max(usual, float(np.median(stamps[2:] - stamps[:-2])) / 2) if len(stamps) > 2 else usual
    sure = np.union1d(restarts, late[steps[late - 1] > SURE_GAP * interval])
    joins = [sure]
    for start, stop in pairwise([0, *sure, len(stamps)]):
        inside = late[np.searchsorted(late, start, "right") : np.searchsorted(late, stop)]
        # Rounding also makes long steps, but so regularly that the stamps never stray from one line.
        if len(inside) < 3 or np.ptp(_fit(stamps[start:stop], inside[:0])[1]) > 1.05 * interval:
            joins.append(inside)
    return np.sort(np.concatenate(joins))


def _fit(stamps: np.ndarray, joins: np.ndarray) -> tuple[float, np.ndarray]:
    """The least-squares step that all stretches share, which rounding does not bias, and the residuals."""
    frame = np.arange(len(stamps))
    stretch = np.searchsorted(joins, frame, "right")
    x, y = (
        values - (np.bincount(stretch, values) / np.bincount(stretch))[stretch] for values in (frame, stamps)
    )
    step = float(x @ y / (x @ x)) if x.any() else 0.0
    return step, y - step * x


def rising_columns(traces: np.ndarray) -> np.ndarray:
    """The columns that start as a clock would: a quick screen before `is_clock`."""
    start = traces[:SCREENED_FRAMES]
    return np.flatnonzero(((start[1:] < start[:-1]).sum(axis=0) <= 4) & (start[1:] > start[:-1]).any(axis=0))


def is_clock(values: np.ndarray) -> bool:
    """Whether values rise at a near-even pace, as times or frame numbers do and no cell's trace does."""
    values = values[np.isfinite(values)].astype(np.float64)
    if len(values) < 8 or (np.diff(values) < 0).sum() > max(len(values) // 20, len(values) > 16):
        return False
    # Coarsely rounded stamps stand still between ticks, and are even only over many frames.
    for reach in {1, min(8, len(values) // 4), min(200, len(values) // 4)}:
        rises = values[reach:] - values[:-reach]
        usual = np.median(rises)
        if usual > 0 and np.mean(np.abs(rises - usual) < 0.3 * usual) > 0.75:
            return True
    return False


def in_seconds(stamps: np.ndarray, traces: np.ndarray | None = None) -> bool:
    """Whether stamps without a unit can only be seconds, and not frame numbers, ms or minutes.

    Minutes can pass for the seconds of a fast camera, but make the `traces` (frames, cells) decay too fast.
    """
    clock = read_clock(stamps)
    if clock is None or not np.any(stamps[np.isfinite(stamps)] % 1):
        return False
    rate = 1 / clock.step
    if not USUAL_RATES[0] <= rate <= USUAL_RATES[1]:
        return False
    if traces is None or (frames := _decay_frames(traces)) is None:
        return True
    if len(stamps) / rate > BRIEF_SPAN:
        return frames / rate >= FASTEST_DECAY
    return frames > 1 and frames / rate >= FASTEST_DECAY_IF_BRIEF  # a decay within one frame shows nothing


def taken_as_seconds(title: str) -> str:
    """The warning that goes with times that are `in_seconds`."""
    return f"Times without a unit, in {title}, were taken as seconds. If they are not, give the frame rate."


def unit_unknown(title: str) -> str:
    """Why stamps that are not `in_seconds` give no rate."""
    return (
        f"The values in {title} are frame numbers, or times in an unknown unit such as milliseconds or "
        "minutes, so the frame rate is not known"
    )


def _decay_frames(traces: np.ndarray) -> float | None:
    """In how many frames the median cell's autocorrelation falls to 1/e; None for pure noise."""
    sample = traces[:SAMPLED_FRAMES, :: traces.shape[1] // SAMPLED_CELLS + 1].astype(np.float64)
    sample = sample[:, np.isfinite(sample).mean(axis=0) > 0.9]
    sample = sample[np.isfinite(sample).all(axis=1)]
    frames = len(sample)
    if frames < 100 or not (sample := sample[:, np.ptp(sample, axis=0) > 0]).size:
        return None
    trend = np.polynomial.legendre.legvander(np.linspace(-1, 1, frames), 4)  # bleaching
    sample -= trend @ np.linalg.lstsq(trend, sample, rcond=None)[0]
    sample /= sample.std(axis=0)
    power = np.abs(np.fft.rfft(sample, 2 * frames, axis=0)) ** 2
    # From lag 1 on, which leaves out the noise.
    correlation = np.fft.irfft(power, axis=0)[1:frames] / frames
    lasting = correlation[0] > 4 / np.sqrt(frames)
    active = lasting | ((sample**3).mean(axis=0) > 1)
    lags = np.where(lasting, (correlation < correlation[0] / np.e).argmax(axis=0), 1)
    return float(np.median(lags[active])) if active.any() else None
