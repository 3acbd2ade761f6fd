"""Whether the times in a table are seconds on a recording's clock.

A table on another clock explains nothing, and the links that its stimuli make would then be believed.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from calwire.errors import InputError

# Behaviour is often logged from before the first frame until after the last.
MOST_OUTSIDE = 0.25
# A table in another unit is recognised if, once converted, it reaches this far into the recording.
LEAST_REACH = 0.3
SLACK = 0.02  # of the recording's length
FEWEST_ROWS = 3  # to show a pattern
EPOCH_SECONDS = 1e9  # Unix time since 2001


def choose_origin(
    starts: np.ndarray, seconds: float, rate: float, origins: Sequence[float]
) -> tuple[float, bool]:
    """Which time in the table is the first frame, and whether another of `origins` fits as well.

    Traces whose own clock does not start at zero leave two readings. The earlier in `origins` wins a tie.
    """
    frame = 1 / rate
    outside = [np.sum((starts < origin - frame) | (starts > origin + seconds)) for origin in origins]
    best = int(np.argmin(outside))
    return origins[best], bool(np.ptp(origins) > frame and outside.count(outside[best]) > 1)


def check_clock(
    starts: np.ndarray, stops: np.ndarray, seconds: float, rate: float, unit_stated: bool, sampled: bool
) -> None:
    """Refuse rows that do not fit a recording of this length. `sampled` rows are meant to cover all of it."""
    first, last = float(starts.min()), float(starts.max())
    outside = (stops < 0) | (starts > seconds)
    overrun = max(last - seconds, -float(stops.min()))
    # A table on a shifted clock leaves as much empty at one end as it overruns at the other.
    empty = first if last > seconds else seconds - float(stops.max())
    shifted = outside.sum() >= FEWEST_ROWS and min(empty, overrun) > (1 if sampled else SLACK * seconds)
    shifted &= abs(empty - overrun) < 0.2 * overrun if sampled else empty > 0.8 * overrun
    unit = None if unit_stated else _other_unit(starts, seconds, rate)
    overlong = outside.mean() > MOST_OUTSIDE and (outside.all() or outside.sum() > 1)
    if not (unit or shifted or overlong):
        return
    if first > EPOCH_SECONDS:
        cause = "They look like dates. Subtract the time of the first frame."
    elif unit:
        cause = (
            f"They look like {unit}. Convert them to seconds. "
            "If they are seconds, say so in the heading, as in 'onset (s)' or 'time (s)'."
        )
    elif shifted or (outside.all() and last - first < seconds * (1 + SLACK)):
        cause = "They seem to be on another clock. Give seconds from the first frame."
    else:
        cause = (
            "Check the frame rate, and that the times are seconds from the first frame. "
            "If the recording covers only part of the table, remove the other rows."
        )
    raise InputError(
        f"The times run from {first:,.6g} to {last:,.6g}, but the recording from 0 to {seconds:,.6g} s. "
        + cause
    )


def _other_unit(starts: np.ndarray, seconds: float, rate: float) -> str | None:
    """The unit in which the times would span the recording, where as seconds they do not."""
    last = starts.max()
    if last > seconds * (1 + SLACK):
        units = {"milliseconds": 1e-3, "microseconds": 1e-6}
        # Whole seconds are common too, so frame numbers must come near the end.
        if not np.any(starts % 1) and 0.8 * seconds < last / rate:
            units = {"frame numbers": 1 / rate} | units
    else:
        units = {"minutes": 60.0, "hours": 3600.0} if len(np.unique(starts)) >= FEWEST_ROWS else {}
    fitting = (unit for unit, size in units.items() if LEAST_REACH < last * size / seconds <= 1 + SLACK)
    return next(fitting, None)


def check_durations(onsets: np.ndarray, durations: np.ndarray, heading: str) -> None:
    """Refuse durations so long that each row would run on through many later ones."""
    intervals = np.diff(np.unique(onsets))
    if len(intervals) < FEWEST_ROWS:
        return
    usual = np.median(np.nan_to_num(durations))
    # The longer intervals count, since the several stimuli of one trial may well overlap.
    if usual > 2 * (interval := np.quantile(intervals, 0.9)):
        raise InputError(
            f"By the column {heading!r} a row lasts {usual:,.6g} s, but the next starts within "
            f"{interval:,.6g} s. Convert the column to seconds. If it is in seconds, head it '{heading} (s)'."
        )
