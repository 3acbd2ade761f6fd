"""From a Recording to a Result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from calwire.core.digests import as_stored
from calwire.core.firing import Firing
from calwire.core.links import DEFAULT_FDR
from calwire.core.measures import Measures
from calwire.core.overview import Overview, overview
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.inference.limits import check_duration, check_size, check_type
from calwire.inference.reliability import measure_reliability
from calwire.inference.request import Request
from calwire.methods.estimate import Estimate
from calwire.signals import Activity
from calwire.signals.audit import Audited, audit


def infer(
    recording: Recording,
    method: str | None = None,
    *,
    clean: bool = Request.clean,
    seed: int = Request.seed,
    intervals: bool = Request.intervals,
    reliability: bool = Request.reliability,
    event_threshold: float | Literal["auto"] = Request.event_threshold,
    epochs: Mapping[str, tuple[float, float]] | None = None,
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
    event_threshold : float or "auto"
        The least amplitude of an event, as in `events`. It changes the activity measures and no link.
    epochs : dict, optional
        Names with a start and a stop in seconds, such as ``{"drug": (300, 600)}``. The activity of each is
        measured, for `Result.activity_tables`. The links are inferred from the whole recording.
    **options
        The method's own, such as `order`, `max_lag` or `model`, and those of the shared steps:
        `detector`, `threshold`, `burst_level`, `same_bin` and `unmix`.

    Returns
    -------
    Result
        Its matrices have the shape (cells, cells) and are [source, target].

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> result = calwire.infer(recording, "xcorr", max_lag=2)
    >>> result.scores.shape, len(result.links(top=8))
    ((16, 16), 8)
    """
    request = Request(method, clean, seed, intervals, reliability, options, event_threshold, epochs)
    request.check(recording)
    return carry_out(request, recording, request.record(recording))


def carry_out(request: Request, recording: Recording, record: dict[str, Any]) -> Result:
    """The result for a recording that has passed `Request.check`. `record` is from `Request.record`."""
    # These load Numba, which a command that only lists the methods does without.
    from calwire.inference.firing import describe_firing
    from calwire.inference.verdict import lines_of_decline

    def estimate_from(part: Recording) -> tuple[Estimate, Activity]:
        activity = Activity(part, **request.activity_options)
        return request.method.run(activity, **request.method_options), activity

    usable = usable_part(recording, request.clean)
    epochs = request.epochs_of(recording)
    firing, activity_measures = describe_firing(usable, recording.names, request.event_threshold, epochs)
    estimate, activity = estimate_from(usable.recording)
    settings = {"clean": request.clean, **request.method_options, **activity.settings}
    used_frames = activity.quiet if "burst_level" in settings else usable.recording.valid
    matrices: dict[str, Any] = {
        name: usable.widen(usable.mend(matrix))
        for name in ("scores", "probability", "inhibition")
        if (matrix := getattr(estimate, name)) is not None
    }
    cell_signs = estimate.inhibitory_cells
    wiring = _wiring_measures(estimate, usable.recording.positions, request)
    reliability = {}
    if request.reliability:
        reliability = measure_reliability(usable.recording, estimate, lambda part: estimate_from(part)[0])
    return Result(
        **matrices,
        inhibitory_cells=None if cell_signs is None else for_every_cell(cell_signs, usable),
        shared_drive=None if estimate.shared_drive is None else float(estimate.shared_drive),
        activity_measures=activity_measures,
        firing=firing,
        wiring_measures=wiring and wiring.over(usable.kept, recording.cells),
        reliability=reliability,
        unresolved=estimate.unresolved,
        causes=lines_of_decline(estimate.unresolved, usable.recording) if estimate.unresolved else [],
        details=as_stored(estimate.details),
        method=request.method.name,
        names=list(recording.names),
        rate=recording.rate,
        positions=recording.positions,
        labels=recording.labels,
        excluded=usable.excluded,
        notes=[*recording.notes, *_unused_covariates(request, recording)],
        audit=usable.findings,
        activity=overview_of(recording, activity, used_frames, firing),
        settings=as_stored(settings),
        request=record,
    )


def usable_part(recording: Recording, clean: bool = True) -> Audited:
    """Audit a recording, and refuse one that is too small or too large to infer from."""
    check_type(recording)
    check_size(recording.cells, recording.frames)
    usable = audit(recording) if clean else Audited(recording)
    check_usable(usable.recording)
    return usable


def check_usable(audited: Recording) -> None:
    """Refuse a recording of which the audit has left too little."""
    frames = int(audited.valid.sum())
    check_size(audited.cells, frames, "usable ")
    check_duration(frames, audited.rate)


def for_every_cell(values: np.ndarray, usable: Audited) -> np.ndarray:
    """Values whose last axis is the usable cells, with NaN put in for the excluded ones."""
    if not usable.excluded:
        return values
    wide = np.full((*values.shape[:-1], len(usable.kept) + len(usable.excluded)), np.nan, values.dtype)
    wide[..., usable.kept] = values
    return wide


def overview_of(
    recording: Recording, activity: Activity, used_frames: np.ndarray, firing: Firing
) -> Overview:
    """Every cell's trace as it was recorded, with the bursts and gaps of the audited recording."""
    return overview(recording.traces, activity.population, used_frames, firing.in_burst)


def _unused_covariates(request: Request, recording: Recording) -> list[str]:
    if request.method.uses_covariates or (recording.stimuli is None and recording.behaviour is None):
        return []
    return [
        f"The method {request.method.name} does not use stimuli or behaviour, so responses to them may "
        "look like links. The default method uses them."
    ]


def _wiring_measures(estimate: Estimate, positions: np.ndarray | None, request: Request) -> Measures | None:
    # Without a single link, the probabilities hold the method's prior and nothing of the recording.
    if estimate.unresolved or estimate.probability is None or estimate.probability.max() < 1 - DEFAULT_FDR:
        return None
    from calwire.analysis.wiring import measure_wiring

    return measure_wiring(estimate.probability, positions, intervals=request.intervals, seed=request.seed)
