"""A recording's frame rate, joins and frame times, from what its source states and what the user gives."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

from calwire.core.clock import Clock, read_clock
from calwire.errors import InputError

RATE_TOLERANCE = 0.05  # between a stated rate and that of the same source's times
POSSIBLE_RATES = (1e-3, 1e4)  # Hz; from a time lapse to beyond the fastest line scans


@dataclass(frozen=True)
class Timing:
    """`times` is None for evenly spaced frames. `origin` is the first frame's time on the source's clock."""

    rate: float
    joins: list[int]
    times: np.ndarray | None
    origin: float
    rate_note: str
    notes: list[str]


def checked_rate(rate: object) -> float:
    if not isinstance(rate, Real) or isinstance(rate, bool) or not 0 < float(rate) < np.inf:
        raise InputError(f"The frame rate must be a positive number of Hz, not {rate!r}.")
    if not POSSIBLE_RATES[0] <= float(rate) <= POSSIBLE_RATES[1]:
        raise InputError(
            f"A frame rate of {float(rate):g} Hz is beyond any microscope. Give frames per second, "
            f"from {POSSIBLE_RATES[0]:g} to {POSSIBLE_RATES[1]:,.0f}."
        )
    return float(rate)


def read_timing(
    given: float | None,
    seconds: np.ndarray | None,
    frame_numbers: np.ndarray | None,
    *,
    no_rate: str,
    stated: float | None = None,
    source: str = "",
) -> Timing:
    """The `given` rate overrides the `stated` one, and that the rate of the stamps.

    `source` says where the rate was found, and `no_rate` is the error if there is none.
    """
    timed, counted = (None if stamps is None else read_clock(stamps) for stamps in (seconds, frame_numbers))
    rate, rate_note = _rate(given, stated, timed, source, no_rate)
    joins = sorted({join for clock in (timed, counted) if clock for join in clock.joins})
    stamps, clock = (seconds, timed) if timed else (frame_numbers, counted)
    times = None
    if clock and stamps is not None:
        scaled = (stamps - stamps[0]) / (clock.step * rate)
        # A stimulus is timed by a clock that counts dropped frames too, and follows a wandering rate.
        wanders = np.all(np.diff(scaled) > 0) and np.abs(scaled * rate - np.arange(len(scaled))).max() > 1
        times = scaled if wanders or (clock.joins and np.all(np.diff(scaled) >= 0)) else None
    origin = float(np.nan_to_num(seconds[0])) if timed and seconds is not None else 0.0
    return Timing(rate, joins, times, origin, rate_note, _notes(timed, joins))


def _rate(
    given: float | None, stated: float | None, clock: Clock | None, source: str, no_rate: str
) -> tuple[float, str]:
    # Rounding removes the fit's last digits, so that even stamps give exactly their rate.
    timed = None if clock is None else float(f"{1 / clock.step:.8g}")
    found = stated or timed
    if given is not None:
        given = checked_rate(given)
        replaced = f", in place of {found:g} Hz" if found not in (None, given) else ""
        return given, f"Frame rate {given:g} Hz, as given{replaced}."
    remedy = "Give it with --rate HZ (rate= in Python)."
    if found is None:
        raise InputError(f"{no_rate}. {remedy}")
    if timed and abs(timed / found - 1) > RATE_TOLERANCE:
        raise InputError(f"The file states {found:g} Hz, but its times give {timed:g} Hz. {remedy}")
    source = source or ("stated in the file" if stated else "from the file's times")
    return checked_rate(found), f"Frame rate {found:g} Hz, {source}."


def _notes(clock: Clock | None, joins: list[int]) -> list[str]:
    notes = []
    if joins:
        where = "once, after" if len(joins) == 1 else f"{len(joins)} times, first after"
        notes.append(f"The clock jumps or restarts {where} {joins[0]} frames. No lag crosses a jump.")
    if clock and clock.uneven:
        low, high = clock.uneven
        notes.append(
            f"The time steps are uneven or rounded, mostly {low:.3g} to {high:.3g} s. "
            "Frames were taken as evenly spaced."
        )
    return notes
