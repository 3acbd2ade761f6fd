"""A recording's spikes and burst mask, computed on first use and shared by every method."""

from __future__ import annotations

from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.signals.burst_mask import automatic_burst_levels, population_mean
from calwire.signals.spikes import above_median, automatic_thresholds, rises_above

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ACTIVITY_OPTIONS = ("detector", "threshold", "burst_level", "same_bin", "unmix")
DETECTORS = ("difference", "deconvolution", "none")
MIN_USABLE_FRAMES = 20


class Activity:
    """What the methods read from a recording.

    Parameters
    ----------
    recording : Recording
    detector : {"difference", "deconvolution", "none"}
        "difference" marks a spike where a trace rises by more than `threshold` in one frame.
        "deconvolution" fits each trace with decaying jumps of at least `threshold`, and marks those.
        "none" keeps the raw traces, and splits each at its median for the methods that count states.
    threshold : float or "auto"
        In the traces' units. "auto" sets it from each cell's noise.
    burst_level : float, "auto" or None
        Frames whose mean over cells is higher are masked. None keeps every frame.
    same_bin : bool
        Whether a source's present frame counts as a cause.
    unmix : bool, optional
        Whether to remove the light that cells scatter into each other. By default each method decides.
    """

    def __init__(
        self,
        recording: Recording,
        *,
        detector: str = "difference",
        threshold: float | Literal["auto"] = "auto",
        burst_level: float | Literal["auto"] | None = "auto",
        same_bin: bool = True,
        unmix: bool | None = None,
    ) -> None:
        if detector not in DETECTORS:
            raise InputError(f"There is no detector {detector!r}; choose from {', '.join(DETECTORS)}.")
        if not (_is_auto(threshold) or (_is_number(threshold) and float(threshold) >= 0)):
            raise InputError(f'threshold must be "auto" or a number of at least 0, not {threshold!r}.')
        if detector == "none" and not _is_auto(threshold):
            raise InputError('The detector "none" has no threshold; leave out one of the two options.')
        if not (burst_level is None or _is_auto(burst_level) or _is_number(burst_level)):
            raise InputError(f'burst_level must be "auto", a number or None, not {burst_level!r}.')
        if not isinstance(same_bin, bool | np.bool_):
            raise InputError(f"same_bin must be True or False, not {same_bin!r}.")
        if not (unmix is None or isinstance(unmix, bool | np.bool_)):
            raise InputError(f"unmix must be True or False, not {unmix!r}.")
        self.recording = recording
        self.unmix = unmix
        self.detector = detector
        self.threshold = threshold
        self.burst_level = burst_level
        self.same_bin = bool(same_bin)
        self._used: dict[str, Any] = {}

    @property
    def settings(self) -> dict[str, Any]:
        """The options used so far, with the automatic ones resolved.

        A threshold that differs between cells, or a level that follows a drift, is given as its median,
        with its extremes under ``threshold_range`` or ``burst_level_range``.
        """
        return dict(sorted(self._used.items()))

    def unmixes(self, by_default: bool) -> bool:
        """Whether scattered light is to be removed, for a method with this default."""
        self._used["unmix"] = by_default if self.unmix is None else bool(self.unmix)
        return self._used["unmix"]

    @property
    def raw(self) -> bool:
        """Whether the methods read the traces themselves."""
        self._used["detector"] = self.detector
        return self.detector == "none"

    @cached_property
    def signal(self) -> Recording:
        """The traces in which spikes are sought. Bursts are always found in the recording itself."""
        if not self.unmixes(by_default=False):
            return self.recording
        from calwire.signals.unmixing import unmixed

        return unmixed(self.recording)

    @property
    def given_threshold(self) -> float | None:
        """The threshold that the user gave, or None if it is automatic."""
        return None if self.threshold == "auto" else float(self.threshold)

    @cached_property
    def _deconvolved(self) -> tuple[csr_array, np.ndarray]:
        from calwire.signals.blind import marked_spikes

        return marked_spikes(self.signal, self.given_threshold)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """The rise that makes a spike, for each cell."""
        if self.detector == "deconvolution":
            thresholds = self._deconvolved[1]
        elif self.threshold == "auto":
            thresholds = automatic_thresholds(self.signal)
        else:
            thresholds = np.full(self.recording.cells, float(self.threshold))
        self._record("threshold", thresholds)
        return thresholds

    @cached_property
    def spikes(self) -> csr_array:
        """A sparse boolean (frames, cells) array, empty in gaps."""
        if self.raw:
            return above_median(self.signal)
        thresholds = self.thresholds
        deconvolves = self.detector == "deconvolution"
        spikes = self._deconvolved[0] if deconvolves else rises_above(self.signal, thresholds)
        if spikes.nnz == 0 and self.threshold != "auto":
            raise InputError(
                f"No trace ever rises by more than the threshold of {self.threshold} in a frame; "
                'give one in the units of the traces, or "auto".'
            )
        return spikes

    def spike_array(self) -> np.ndarray:
        """The spikes as a dense (frames, cells) float32 array."""
        return self.spikes.astype(np.float32).toarray()

    @cached_property
    def population(self) -> np.ndarray:
        """The mean over cells of each frame; NaN in gaps."""
        return population_mean(self.recording)

    @cached_property
    def burst_levels(self) -> np.ndarray | None:
        """The highest population mean that is not a burst, for each frame; None when nothing is masked."""
        if self.burst_level is None:
            self._used["burst_level"] = None
            return None
        if self.burst_level == "auto":
            levels = automatic_burst_levels(self.recording, self.population)
        else:
            levels = np.full(self.recording.frames, float(self.burst_level))
        self._record("burst_level", levels)
        return levels

    @cached_property
    def quiet(self) -> np.ndarray:
        """Whether each frame is valid and outside the bursts."""
        if self.burst_levels is None:
            return self.recording.valid
        return self.population <= self.burst_levels

    @property
    def first_lag(self) -> int:
        """The shortest lag at which a source counts as a cause."""
        self._used["same_bin"] = self.same_bin
        return 0 if self.same_bin else 1

    def usable_frames(self, depth: int) -> np.ndarray:
        """The quiet frames whose signal is known for `depth` frames back, as indices."""
        # A difference needs one more frame than the lag at which it is read.
        has_history = self.recording.history >= min(depth, self.recording.frames) + (not self.raw)
        if (count := np.count_nonzero(has_history)) < MIN_USABLE_FRAMES:
            raise InputError(
                f"Too few frames: {count} of {self.recording.frames} have an unbroken history of {depth}, "
                f"and {MIN_USABLE_FRAMES} are needed. Give a longer recording or a shorter history."
            )
        frames = np.flatnonzero(has_history & self.quiet)
        if len(frames) < MIN_USABLE_FRAMES:
            raise InputError(
                f"Only {len(frames)} frames lie below the burst level of {self._used['burst_level']:g}, and "
                f"at least {MIN_USABLE_FRAMES} are needed; raise burst_level or switch it off."
            )
        return frames

    def _record(self, option: str, values: np.ndarray) -> None:
        self._used[option] = float(np.median(values))
        if values.min() < values.max():
            self._used[f"{option}_range"] = [float(values.min()), float(values.max())]


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))
