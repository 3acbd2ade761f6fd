"""The checks before inference, one to a file, and the corrections that follow from them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from calwire.core.findings import Finding
from calwire.core.recording import Recording


@dataclass(frozen=True)
class Audited:
    """The part of a recording that the methods see, and what is needed to speak of the whole again.

    Attributes
    ----------
    excluded : dict
        The reason for each cell left out, by its index in the input.
    twins : list of pairs
        Usable cells that may be one cell, and so cannot be called a link.
    scan_place : array of shape (usable cells,), or None
        Where cells are sampled in turn, each one's place in that order, from 0 to 1.
    """

    recording: Recording
    excluded: dict[int, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    twins: list[tuple[int, int]] = field(default_factory=list)
    scan_place: np.ndarray | None = None

    @property
    def kept(self) -> np.ndarray:
        """The input's index of each usable cell."""
        return np.delete(np.arange(self.recording.cells + len(self.excluded)), list(self.excluded))

    def mend(self, matrix: np.ndarray) -> np.ndarray:
        """Correct a method's [source, target] matrix, in place, for scan order and suspected duplicates."""
        if self.scan_place is not None:
            from calwire.signals.audit.scanning import balance_directions

            balance_directions(matrix, self.scan_place)
        if self.twins:
            first, second = np.array(self.twins).T
            matrix[first, second] = matrix[second, first] = matrix.min()
        return matrix

    def widen(self, matrix: np.ndarray) -> np.ndarray:
        """A matrix over the usable cells as one over all cells, with NaN for the rest."""
        if not self.excluded:
            return matrix
        cells = self.recording.cells + len(self.excluded)
        wide = np.full((cells, cells), np.nan, matrix.dtype)
        wide[np.ix_(self.kept, self.kept)] = matrix
        return wide


def audit(recording: Recording) -> Audited:
    """Check a recording and correct what can be. The input is never changed, and copied only for a fault.

    Raises InputError for what is no fluorescence as given: deconvolved traces, or swapped frames and cells.

    Examples
    --------
    >>> import numpy as np, calwire
    >>> from calwire.signals.audit import audit
    >>> traces = np.random.default_rng(0).normal(size=(600, 5))
    >>> traces[:, 2] = np.arange(600)
    >>> audit(calwire.Recording(traces, 10)).excluded
    {2: 'a clock or counter'}
    """
    from calwire.signals.audit import (
        baseline,
        duplicates,
        foreign,
        missing,
        motion,
        outliers,
        polarity,
        scanning,
        trials,
        unsuitable,
    )
    from calwire.signals.audit.subsample import FEWEST_FRAMES, Blocks, Subsample

    excluded: dict[int, str] = {}
    kept = np.arange(recording.cells)

    def without(recording: Recording, reasons: dict[int, str]) -> Recording:
        nonlocal kept
        excluded.update({int(kept[cell]): reason for cell, reason in reasons.items()})
        kept = np.delete(kept, list(reasons))
        return (
            recording.select(np.delete(np.arange(recording.cells), list(reasons))) if reasons else recording
        )

    deconvolved = unsuitable.check_deconvolved(recording)
    recording, wild = outliers.remove_outliers(recording)
    unsuitable.refuse_transposed(recording)
    reasons, dead = missing.useless_cells(recording)
    recording, gaps = missing.mend_gaps(without(recording, reasons))
    findings = [dead, gaps, wild, deconvolved]
    if np.count_nonzero(recording.history >= 1) < FEWEST_FRAMES:
        skipped = Finding("other faults", "skipped", "There are too few frames to look for other faults.")
        return Audited(recording, excluded, [*findings, skipped])

    subsample = Subsample.at(recording)
    reasons, not_cells = foreign.find_foreign_traces(recording, subsample)
    if reasons:
        recording = without(recording, reasons)
        subsample = Subsample.at(recording)
    recording, inverted = polarity.turn_upright(recording, subsample)
    if inverted.found:
        subsample = Subsample.at(recording)
    recording, in_trials = trials.separate_trials(recording, subsample)
    recording, moved = motion.mask_motion(recording, subsample)
    blocks = Blocks.of(recording)
    recording, joined, bleached = baseline.level(recording, blocks, subsample)
    if joined.found or bleached.found:
        subsample, blocks = Subsample.at(recording), Blocks.of(recording)
    copies, twins, duplicated = duplicates.find_duplicates(recording, blocks, subsample)
    twins = [(kept[first], kept[second]) for first, second in twins]
    recording = without(
        recording, {copy: f"duplicate of {recording.names[of]}" for copy, of in copies.items()}
    )
    twins = [tuple(np.searchsorted(kept, pair).tolist()) for pair in twins]
    scan_place, scanned = scanning.find_scan_order(recording)
    findings += [not_cells, inverted, in_trials, moved, joined, bleached, duplicated, scanned]
    return Audited(recording, dict(sorted(excluded.items())), findings, twins, scan_place)
