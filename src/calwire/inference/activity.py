"""From a Recording to its events, bursts and coactivity, which need no inference of wiring."""

from __future__ import annotations

from typing import Literal

import polars as pl

from calwire.analysis.coactivity import Coactivity
from calwire.analysis.event_tables import burst_table, event_table
from calwire.core.recording import Recording
from calwire.inference.limits import check_type
from calwire.signals.audit import Audited, audit
from calwire.signals.bursts import find_bursts
from calwire.signals.events import Events, detect_events

Threshold = float | Literal["auto"]


def events(recording: Recording, *, threshold: Threshold = "auto", clean: bool = True) -> pl.DataFrame:
    """List each cell's calcium transients. They are the events that every measure of activity counts.

    Parameters
    ----------
    recording : Recording
    threshold : float or "auto"
        The least amplitude, in the traces' unit. By default it follows each cell's noise and usual event.
    clean : bool
        False skips the audit and its corrections.

    Returns
    -------
    polars.DataFrame
        A row for each event, by cell and then by time: the `cell`, the `onset` in seconds from the first
        frame, the `amplitude` in the traces' unit, and the `width` in seconds until the trace is back at half
        height. The width is null if the trace does not come down before a gap or the end.

    Examples
    --------
    >>> import numpy as np, calwire
    >>> trace = np.exp(-((np.arange(600) - 100) % 200) / 10) + np.random.default_rng(0).normal(0, 0.02, 600)
    >>> calwire.events(calwire.Recording(trace, rate=10))["onset"].round().to_list()
    [10.0, 30.0, 50.0]
    """
    usable, found = _detected(recording, threshold, clean)
    return event_table(found, usable.recording.names)


def bursts(recording: Recording, *, threshold: Threshold = "auto", clean: bool = True) -> pl.DataFrame:
    """List the network bursts, in which at least 40% of the active cells begin an event together.

    Parameters
    ----------
    recording : Recording
    threshold, clean
        As in `events`.

    Returns
    -------
    polars.DataFrame
        A row for each burst, in order of time: the `onset` in seconds from the first frame, the `duration`
        in seconds, which is the median width of its events, and the number of `cells` that take part.

    Examples
    --------
    >>> import calwire
    >>> calwire.bursts(calwire.simulate(cells=16, seconds=120)[0]).columns
    ['onset', 'duration', 'cells']
    """
    found = _detected(recording, threshold, clean)[1]
    return burst_table(find_bursts(found), found.bins)


def coactivity(
    recording: Recording,
    fdr: float = 0.05,
    *,
    window: float | None = None,
    threshold: Threshold = "auto",
    clean: bool = True,
) -> Coactivity:
    """Find the cells that fire together, as pairs and as assemblies. This makes no claim about synapses.

    Parameters
    ----------
    recording : Recording
    fdr : float
        The share of the listed pairs that may be expected to be chance.
    window : float, optional
        The seconds within which two events coincide. By default it is chosen from the recording, between
        0.1 s and about a second. Give the same window to recordings that are to be compared.
    threshold, clean
        As in `events`.

    Returns
    -------
    Coactivity

    Examples
    --------
    >>> import calwire
    >>> together = calwire.coactivity(calwire.simulate(cells=16, seconds=120)[0])
    >>> together.correlation.shape
    (16, 16)
    """
    usable, found = _detected(recording, threshold, clean)
    return Coactivity(usable, list(recording.names), found, fdr, window)


def _detected(recording: Recording, threshold: Threshold, clean: bool) -> tuple[Audited, Events]:
    check_type(recording)
    usable = audit(recording) if clean else Audited(recording)
    return usable, detect_events(usable.recording, threshold)
