"""How far back a method looks: the lags that its options stand for, and the memory that they may take."""

from __future__ import annotations

from numbers import Integral

from calwire.errors import InputError
from calwire.signals import Activity

# The most that the work on a single target may take. Tiles of several targets stay far below it.
TARGET_BYTES_LIMIT = 2**28
TILE_BYTES = 2**22


def whole_number(name: str, value: int, least: int) -> int:
    """The option as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def lags_up_to(activity: Activity, max_lag: int) -> range:
    """A source's lags, from the first that counts as a cause to `max_lag`."""
    return range(activity.first_lag, whole_number("max_lag", max_lag, activity.first_lag) + 1)


def history_lags(activity: Activity, order: int) -> tuple[range, range]:
    """The lags of a source's last `order` frames, and those of a target's present and `order` past frames."""
    order = whole_number("order", order, 1)
    return range(activity.first_lag, activity.first_lag + order), range(order + 1)


def target_tiles(cells: int, bytes_per_pair: int, tile_bytes: int = TILE_BYTES) -> list[slice]:
    """Split the targets into tiles of about `tile_bytes`; refuse a history too long for even one target."""
    if cells * bytes_per_pair > TARGET_BYTES_LIMIT:
        raise InputError(
            f"A history this long would exhaust memory: with {cells} cells it needs over "
            f"{TARGET_BYTES_LIMIT >> 20} MB for each of them. Lower order or max_lag."
        )
    size = max(1, tile_bytes // (cells * bytes_per_pair))
    return [slice(start, min(start + size, cells)) for start in range(0, cells, size)]
