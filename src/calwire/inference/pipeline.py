"""From a Recording to a Result."""

from __future__ import annotations

from typing import Any

import numpy as np

from calwire.analysis.activity import measure_activity
from calwire.core.links import DEFAULT_FDR
from calwire.core.measures import Measures
from calwire.core.overview import Overview, overview
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.inference.reliability import measure_reliability
from calwire.inference.request import (
    as_stored,
    check_request,
    check_size,
    check_type,
    find_method,
    request_for,
    split_options,
)
from calwire.methods.estimate import Estimate
from calwire.signals import Activity
from calwire.signals.audit import Audited, audit


def infer(
    recording: Recording,
    method: str | None = None,
    *,
    clean: bool = True,
    seed: int = 0,
    intervals: bool = False,
    reliability: bool = False,
    **options: Any,
) -> Result:
    """Score every directed pair of cells.

    Parameters
    ----------
    recording : Recording
    method : str, optional
        A name in `calwire.methods.METHODS`; by default `calwire.methods.DEFAULT_METHOD`.
    clean : bool
        False skips the audit and its corrections.
    seed : int
        For the methods that draw random numbers.
    intervals : bool
        Give the wiring measures intervals, from networks drawn by the probabilities.
    reliability : bool
        Infer again from each half and at half the frame rate, for `Result.trust`. It takes 2.5 times as long.
    **options
        The method's own, such as `order`, `max_lag` or `model`, and those of the shared steps:
        `detector`, `threshold`, `burst_level`, `same_bin` and `unmix`.
    """
    chosen = find_method(method)
    own_options, activity_options = split_options(chosen, options, seed)
    check_request(recording, method, options)
    usable = usable_part(recording, clean)
    activity = Activity(usable.recording, **activity_options)
    estimate = chosen.run(activity, **own_options)
    settings = {"clean": clean, **own_options, **activity.settings}
    used_frames = activity.quiet if "burst_level" in settings else usable.recording.valid
    for matrix in (estimate.scores, estimate.probability, estimate.confidence):
        if matrix is not None:
            usable.mend(matrix)
    wiring = _wiring_measures(estimate, usable.recording.positions, intervals, seed)

    def run_again(part: Recording) -> Estimate:
        return chosen.run(Activity(part, **activity_options), **own_options)

    return Result(
        scores=usable.widen(estimate.scores),
        probability=None if estimate.probability is None else usable.widen(estimate.probability),
        confidence=None if estimate.confidence is None else usable.widen(estimate.confidence),
        activity_measures=measure_activity(usable.recording).over(usable.kept, recording.cells),
        wiring_measures=wiring and wiring.over(usable.kept, recording.cells),
        reliability=measure_reliability(usable.recording, estimate, run_again) if reliability else {},
        unresolved=estimate.unresolved,
        details=as_stored(estimate.details),
        method=chosen.name,
        names=list(recording.names),
        rate=recording.rate,
        positions=recording.positions,
        excluded=usable.excluded,
        notes=list(recording.notes),
        audit=usable.findings,
        activity=overview_of(recording, activity, used_frames),
        settings=as_stored(settings),
        request=request_for(
            recording, method, clean=clean, seed=seed, intervals=intervals, reliability=reliability, **options
        ),
    )


def _wiring_measures(
    estimate: Estimate, positions: np.ndarray | None, intervals: bool, seed: int
) -> Measures | None:
    # Without a single link, the probabilities hold the method's prior and nothing of the recording.
    if estimate.probability is None or estimate.probability.max() < 1 - DEFAULT_FDR:
        return None
    from calwire.analysis.wiring import measure_wiring

    return measure_wiring(estimate.probability, positions, intervals=intervals, seed=seed)


def overview_of(recording: Recording, activity: Activity, used_frames: np.ndarray) -> Overview:
    """Every cell's trace as it was recorded, with the bursts and gaps of the audited recording."""
    quiet = activity.quiet if activity.burst_level == "auto" else Activity(activity.recording).quiet
    return overview(recording.traces, activity.population, used_frames, activity.recording.valid & ~quiet)


def spikes(recording: Recording, **options: Any) -> np.ndarray:
    """Estimated spikes as a (frames, cells) array. One cell is enough.

    By default these are the default method's: the expected number of spikes in each frame. With
    ``detector="deconvolution"`` they are the sizes of the jumps, in the traces' units. With another
    `detector`, or a `threshold` alone, they are the classical methods': 1 or 0. `unmix` is as in `infer`.
    """
    if unknown := sorted(options.keys() - {"detector", "threshold", "unmix"}):
        raise InputError(
            f"spikes has no option {unknown[0]!r}; its options are detector, threshold and unmix."
        )
    activity = Activity(recording, **options)
    if options.keys() - {"unmix"} and activity.detector != "deconvolution":
        return activity.spike_array()

    usable = audit(recording)
    activity = Activity(usable.recording, **options)
    if activity.detector == "deconvolution":
        from calwire.signals.blind import spike_sizes

        found = spike_sizes(activity.signal, activity.given_threshold)
    else:
        from calwire.methods.learned.inference import expected_spikes

        found = expected_spikes(usable.recording, activity.unmixes(by_default=True))
    if not usable.excluded:
        return found
    every_cell = np.zeros(recording.traces.shape, np.float32)
    every_cell[:, usable.kept] = found
    return every_cell


def usable_part(recording: Recording, clean: bool = True) -> Audited:
    """Audit a recording, and refuse one that is too small or too large to infer from."""
    check_type(recording)
    check_size(recording.cells, recording.frames)
    usable = audit(recording) if clean else Audited(recording)
    check_size(usable.recording.cells, int(usable.recording.valid.sum()), "usable ")
    return usable
