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
        """Rid a method's matrix, in place, of what the faults put there."""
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
    """Check a recording and correct what can be. The input is never changed, and copied only for a fault."""
    from calwire.signals.audit import baseline, duplicates, missing, motion, polarity, scanning
    from calwire.signals.audit.subsample import FEWEST_FRAMES, Blocks, Subsample

    whole = recording
    excluded, dead = missing.useless_cells(recording)
    kept = np.delete(np.arange(whole.cells), list(excluded))
    recording, gaps = missing.mend_gaps(whole.select(kept) if excluded else whole)
    findings = [dead, gaps]
    if np.count_nonzero(recording.history >= 1) < FEWEST_FRAMES:
        skipped = Finding("other faults", "skipped", "There are too few frames to look for other faults.")
        return Audited(recording, excluded, [*findings, skipped])

    subsample = Subsample.at(recording)
    recording, inverted = polarity.turn_upright(recording, subsample)
    if inverted.found:
        subsample = Subsample.at(recording)
    recording, moved = motion.mask_motion(recording, subsample)
    blocks = Blocks.of(recording)
    recording, joined, bleached = baseline.level(recording, blocks, subsample)
    if joined.found or bleached.found:
        subsample, blocks = Subsample.at(recording), Blocks.of(recording)
    copies, twins, duplicated = duplicates.find_duplicates(recording, blocks, subsample)
    if copies:
        excluded |= {int(kept[copy]): f"duplicate of {recording.names[of]}" for copy, of in copies.items()}
        rest = np.delete(np.arange(recording.cells), list(copies))
        twins = [tuple(np.searchsorted(rest, pair).tolist()) for pair in twins]
        recording = recording.select(rest)
    scan_place, scanned = scanning.find_scan_order(recording)
    findings += [inverted, moved, joined, bleached, duplicated, scanned]
    return Audited(recording, dict(sorted(excluded.items())), findings, twins, scan_place)
