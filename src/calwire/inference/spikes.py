"""From a Recording to each cell's estimated spikes."""

from __future__ import annotations

from typing import Any

import numpy as np

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.inference.limits import check_type
from calwire.inference.pipeline import for_every_cell
from calwire.signals import Activity
from calwire.signals.audit import Audited, audit

OPTIONS = ("detector", "threshold", "unmix")


def spikes(recording: Recording, **options: Any) -> np.ndarray:
    """Estimate the spikes of each cell. One cell is enough.

    Parameters
    ----------
    recording : Recording
    **options
        `detector`, `threshold` and `unmix`, as in `infer`.

    Returns
    -------
    array of shape (frames, cells)
        By default, the expected number of spikes in each frame. With ``detector="deconvolution"``, the sizes
        of the jumps in the traces' units. With another `detector`, or a `threshold` alone, 1 or 0.
        A cell that the audit excludes is NaN throughout. No spike is reported in a gap.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> calwire.spikes(recording, threshold=0.1).shape == recording.traces.shape
    True
    """
    check_type(recording)
    if unknown := sorted(options.keys() - set(OPTIONS)):
        raise InputError(f"spikes has no option {unknown[0]!r}. Its options: {', '.join(OPTIONS)}.")
    deconvolves = options.get("detector") == "deconvolution"
    thresholds = bool(options.keys() - {"unmix"}) and not deconvolves
    # Thresholds apply to the traces as given, but one cell's missing values must not become every cell's.
    as_given = thresholds and np.isfinite(recording.frame_means).all()
    usable = Audited(recording) if as_given else audit(recording)
    activity = Activity(usable.recording, **options)
    if thresholds:
        found = activity.spike_array()
    elif deconvolves:
        from calwire.signals.blind import spike_sizes

        found = spike_sizes(activity.signal, activity.given_threshold)
    else:
        from calwire.methods.learned.inference import expected_spikes

        found = expected_spikes(usable.recording, activity.unmixes(by_default=True))
    return for_every_cell(found, usable)
