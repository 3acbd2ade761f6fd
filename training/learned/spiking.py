"""Step 1: grow the cultures and keep their spikes."""

from __future__ import annotations

import numpy as np

from calwire.simulation import Spikes
from training.learned.cultures import Culture, grow
from training.learned.store import Arrays, Store


def grow_culture(store: Store, index: int) -> Arrays:
    culture = grow(index, store.seed)
    return {
        "kind": np.array(culture.kind),
        "cell": culture.spikes.cell.astype(np.int16),
        "time": culture.spikes.time,
        "seconds": np.array(culture.spikes.seconds),
        "positions": culture.positions,
        "links": culture.links,
    }


def read_culture(store: Store, index: int) -> Culture:
    stored = store.read("cultures", index)
    spikes = Spikes(
        stored["cell"].astype(np.int32), stored["time"], len(stored["links"]), float(stored["seconds"])
    )
    return Culture(str(stored["kind"]), spikes, stored["positions"], stored["links"])
