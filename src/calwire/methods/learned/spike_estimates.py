"""From a recording's traces to spike estimates, with what was learned of the camera on the way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from calwire.core.recording import Recording
from calwire.methods.learned import MOST_FRAMES_WHOLE
from calwire.methods.learned.network import Weights
from calwire.methods.learned.spike_trains import SpikeTrains, detect, in_sequence
from calwire.methods.learned.windows import Windows
from calwire.methods.resolvable import extent_problems, measure_transients, over_pieces, transient_problems
from calwire.signals.conditioning import Conditioned, condition
from calwire.signals.covariates import design_matrix
from calwire.signals.unmixing import unmix


@dataclass
class SpikeEstimates:
    """All that the pair features are computed from."""

    trains: SpikeTrains
    crosstalk: np.ndarray  # [source, target]: the share of light that was removed
    descriptions: np.ndarray  # of each cell's trace
    positions: np.ndarray | None
    design: sparse.csr_array | None  # splines of the stimuli and behaviour in each frame
    selectivity: float = 1.0  # in a tile, the recording's cells for each one that was chosen

    def tile(self, cells: np.ndarray) -> SpikeEstimates:
        return SpikeEstimates(
            self.trains.of_cells(cells),
            self.crosstalk[np.ix_(cells, cells)],
            self.descriptions[cells],
            None if self.positions is None else self.positions[cells],
            self.design,
            self.trains.cells / len(cells),
        )


class Pieces:
    """A recording's conditioned traces, with no more than one piece of them in memory at a time."""

    def __init__(self, recording: Recording) -> None:
        valid = np.flatnonzero(recording.valid)
        count = -(-len(valid) // MOST_FRAMES_WHOLE)
        self.recording = recording
        self._starts = [0, *(int(valid[piece * len(valid) // count]) for piece in range(1, count))]
        self._only = condition(recording) if count <= 1 else None
        looks = [
            (measure_transients(piece), np.median(piece.ar_coefficient), piece.rate, piece.bleaching)
            for piece in self
        ]
        transients, ar_coefficients, rates, brightness_left = zip(*looks, strict=True)
        self.transients = over_pieces(transients)
        self.problems = extent_problems(recording) + transient_problems(self.transients)
        self.decay_seconds = float(-1 / rates[0] / np.log(np.clip(np.median(ar_coefficients), 1e-4, 0.9999)))
        self.bleaching = float(1 - np.prod(brightness_left))

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Conditioned]:
        if self._only:
            return iter([self._only])
        return (
            condition(self.recording.cut(*ends)) for ends in pairwise([*self._starts, self.recording.frames])
        )

    def estimate_spikes(self, weights: Weights, unmixes: bool = True) -> SpikeEstimates:
        """Of the active cells, as traces of noise alone would distort the description of the recording."""
        active, positions = self.transients.active, self.recording.positions
        if positions is not None:
            positions = positions[active] if np.ptp(positions[active], axis=0).any() else None
        found, frames = [], []
        for start, piece in zip(self._starts, self, strict=True):
            found.append(read_traces(_only(active, piece), positions, weights, unmixes))
            frames.append(start + piece.frame)
        self._only = None  # as large as the recording, and now changed
        trains, crosstalk, descriptions = zip(*found, strict=True)
        return SpikeEstimates(
            in_sequence(trains) if len(trains) > 1 else trains[0],
            sum(crosstalk[1:], crosstalk[0]) / len(found),
            np.mean(descriptions, axis=0),
            positions,
            design_matrix(self.recording, self.recording.times[np.concatenate(frames)]),
        )


def read_traces(
    conditioned: Conditioned, positions: np.ndarray | None, weights: Weights, unmixes: bool = True
) -> tuple[SpikeTrains, np.ndarray, np.ndarray]:
    """The spike trains, the crosstalk and each cell's description. The traces are unmixed in place."""
    cells = len(conditioned.traces)
    crosstalk = unmix(conditioned, positions) if unmixes else np.zeros((cells, cells), np.float32)
    windows = Windows(conditioned)
    return detect(windows, weights), crosstalk, windows.descriptions


def _only(active: np.ndarray, conditioned: Conditioned) -> Conditioned:
    """Moves the active cells' traces up in place, since a copy would double the greatest array."""
    for row, cell in enumerate(np.flatnonzero(active)):
        if row != cell:
            conditioned.traces[row] = conditioned.traces[cell]
    return replace(
        conditioned,
        traces=conditioned.traces[: active.sum()],
        ar_coefficient=conditioned.ar_coefficient[active],
        unit=conditioned.unit[active],
    )
