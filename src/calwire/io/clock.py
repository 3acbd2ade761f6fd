"""The former place of `calwire.core.clock`, until its last importers follow."""

from calwire.core.clock import Clock, in_seconds, is_clock, read_clock

__all__ = ["Clock", "in_seconds", "is_clock", "read_clock"]
