"""A training culture: spike trains with known links, and what its experimenter would know."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calwire.simulation import Spikes
from training.learned.store import Arrays

WARM_UP = 10.0  # seconds that are simulated and not filmed


@dataclass(frozen=True)
class Culture:
    spikes: Spikes
    positions: np.ndarray
    wiring: np.ndarray  # [source, target]: 1 excitatory, -1 inhibitory, 0 no link, NaN unknown
    inhibitory: np.ndarray  # for each cell: 1, 0, or NaN if unknown
    stimuli: np.ndarray | None = None  # rows of onset, duration and the number of the trial type
    behaviour: np.ndarray | None = None  # rows of time and variables

    def to_arrays(self) -> Arrays:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        spikes = {"cell": self.spikes.cell.astype(np.int16), "time": self.spikes.time}
        return (
            arrays
            | spikes
            | {"wiring": self.wiring.astype(np.float16), "seconds": np.array(self.spikes.seconds)}
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Culture:
        cell, time, seconds = (arrays.pop(name) for name in ("cell", "time", "seconds"))
        return cls(Spikes(cell.astype(np.int32), time, len(arrays["wiring"]), float(seconds)), **arrays)
