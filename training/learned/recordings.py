"""Film the cultures, and keep the spike estimates and pair features that inference would compute."""

from __future__ import annotations

import json
from collections.abc import Callable

import numpy as np

from calwire.errors import InputError
from calwire.methods.learned.pair_features import PairFeatures
from calwire.methods.learned.rounds import measured_features
from calwire.methods.learned.screening import screen
from calwire.methods.learned.spike_estimates import Pieces
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.methods.learned.tiles import choose_tiles
from calwire.signals.audit import audit
from training.learned.cameras import Filmed, shoot
from training.learned.culture import Culture
from training.learned.draws import Draws
from training.learned.families import FAMILIES, Family, family_of, read_culture
from training.learned.store import Arrays, Store

_LEVELS = ("directed", "mutual", "cell", "whole")
_SMALL_SAMPLES = 2.5e6


def _whole(culture: Culture, family: Family, draw: Draws) -> Filmed:
    return shoot(culture, family.cameras, draw, most_samples=family.most_samples)


def _part(culture: Culture, family: Family, draw: Draws) -> Filmed:
    return shoot(
        culture, family.cameras, draw, round(draw.scale(20, 200)), draw.scale(100, 1800), _SMALL_SAMPLES
    )


def _dish(culture: Culture, family: Family, draw: Draws) -> Filmed:
    """What most labs record: tens of cells, for minutes, at a few frames a second."""
    cells = max(5, round(min(culture.spikes.cells, 400) * draw.scale(0.12, 0.8)))
    return shoot(
        culture, {"slow": 0.75, "indicator": 0.25}, draw, cells, draw.scale(280, 1500), _SMALL_SAMPLES
    )


def _long_part(culture: Culture, family: Family, draw: Draws) -> Filmed:
    """Most of a large culture, for a shorter time or through a poorer camera."""
    return shoot(culture, {"dye": 1}, draw, round(draw.between(600, 1000)), draw.scale(450, 2400), 7e7)


def _for_tile(culture: Culture, family: Family, draw: Draws) -> Filmed:
    return shoot(culture, family.cameras, draw, most_samples=min(family.most_samples, 3e7))


FILMS: dict[str, Callable[[Culture, Family, Draws], Filmed]] = {
    "whole": _whole,
    "part": _part,
    "dish": _dish,
    "part or dish": lambda culture, family, draw: (_part if draw.chance(0.6) else _dish)(
        culture, family, draw
    ),
    "long part": _long_part,
    "tile": _for_tile,
}


def recording_names(culture: str) -> list[str]:
    return [f"{culture}_{film}" for film in FAMILIES[family_of(culture)].films]


def measure(store: Store, item: str) -> Arrays:
    """Nothing if inference would decline the recording."""
    culture, film, draw = read_culture(store, item), item.split("_")[2], Draws(store.seed, item)
    filmed = FILMS[film](culture, FAMILIES[family_of(item)], draw)
    try:
        usable = audit(filmed.recording)
        pieces = Pieces(usable.recording)
    except InputError:
        return {}
    if pieces.problems:
        return {}
    estimates = pieces.estimate_spikes(store.read("weights", "spikes"))
    cells = filmed.seen[usable.kept][pieces.transients.active]
    if film == "tile" and len(cells) > 150:
        tiles = choose_tiles(screen(estimates.trains).partners, round(len(cells) / draw.scale(1.6, 6)))
        tile = tiles[draw.rng.integers(len(tiles))]
        estimates, cells = estimates.tile(tile), cells[tile]
    trains = estimates.trains
    return as_float16(measured_features(estimates)) | {
        "start": trains.start,
        "frame": trains.frame,
        "values": trains.values.astype(np.float16),
        "usable": trains.usable,
        "rate": np.array(trains.rate),
        "wiring": culture.wiring[np.ix_(cells, cells)],
        "inhibitory": culture.inhibitory[cells],
    }


def as_float16(parts: list[PairFeatures]) -> Arrays:
    arrays = {
        f"{level}{index}": getattr(part, level).astype(np.float16)
        for index, part in enumerate(parts)
        for level in _LEVELS
    }
    return arrays | {"names": np.array(json.dumps([part.names for part in parts]).encode())}


def read_features(store: Store, step: str, item: str, small: bool = False) -> list[PairFeatures]:
    """With `small`, only the features of cells and of the recording, which are quick to read."""
    parts = []
    for index, names in enumerate(json.loads(store.read(step, item, "names")["names"].item())):
        stored = store.read(step, item, *(f"{level}{index}" for level in _LEVELS[2 * small :]))
        skipped = [np.empty(0)] * (2 * small)
        parts.append(
            PairFeatures(*skipped, *(values.astype(np.float32) for values in stored.values()), names)
        )
    return parts


def read_trains(store: Store, item: str) -> SpikeTrains:
    stored = store.read("recordings", item, "start", "frame", "values", "usable", "rate")
    start, frame, values, usable, rate = stored.values()
    return SpikeTrains(start, frame, values.astype(np.float32), usable, float(rate))


def read_wiring(store: Store, item: str) -> np.ndarray:
    """NaN for the diagonal, as for a pair whose label is unsure."""
    wiring = store.read("recordings", item, "wiring")["wiring"].astype(np.float32)
    np.fill_diagonal(wiring, np.nan)
    return wiring
