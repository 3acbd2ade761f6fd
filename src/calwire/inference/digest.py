"""What identifies the input of an inference, so that a stored result is kept only for the same one."""

from __future__ import annotations

from calwire.core.digests import digest_of
from calwire.core.recording import Recording


def digest(recording: Recording) -> str:
    """A digest that changes with any value of a recording, its stimuli, behaviour and labels included."""
    tables = (recording.stimuli, recording.behaviour, recording.labels)
    return digest_of(
        *(recording.traces, recording.keep, recording.times, recording.positions),
        *(recording.rate, recording.names, recording.joins),
        *(None if table is None else table.write_csv() for table in tables),
    )
