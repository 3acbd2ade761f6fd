"""From traces to what the methods read: spikes, and the frames outside bursts."""

from calwire.signals.activity import ACTIVITY_OPTIONS, DETECTORS, Activity

__all__ = ["ACTIVITY_OPTIONS", "DETECTORS", "Activity"]
