"""From a recording's traces to spike estimates, with what was learned of the camera on the way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from calwire.methods.learned.network import Weights
from calwire.methods.learned.spike_trains import SpikeTrains, detect, in_sequence
from calwire.methods.learned.windows import Windows
from calwire.signals.conditioning import Conditioned
from calwire.signals.unmixing import unmix


@dataclass
class SpikeEstimates:
    trains: SpikeTrains
    crosstalk: np.ndarray
    descriptions: np.ndarray

    def of_cells(self, cells: np.ndarray) -> SpikeEstimates:
        return SpikeEstimates(
            self.trains.of_cells(cells), self.crosstalk[np.ix_(cells, cells)], self.descriptions[cells]
        )


def read_traces(
    conditioned: Conditioned, positions: np.ndarray | None, weights: Weights, unmixes: bool = True
) -> SpikeEstimates:
    """The conditioned traces are unmixed in place."""
    cells = len(conditioned.traces)
    crosstalk = unmix(conditioned, positions) if unmixes else np.zeros((cells, cells), np.float32)
    windows = Windows(conditioned)
    return SpikeEstimates(detect(windows, weights), crosstalk, windows.descriptions)


def pooled(readings: Iterable[SpikeEstimates]) -> SpikeEstimates:
    """The readings of a recording's pieces as one."""
    first, *rest = readings
    if not rest:
        return first
    pieces = (first, *rest)
    return SpikeEstimates(
        in_sequence([piece.trains for piece in pieces]),
        sum((piece.crosstalk for piece in rest), first.crosstalk) / len(pieces),
        np.mean([piece.descriptions for piece in pieces], axis=0),
    )
