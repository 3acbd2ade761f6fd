"""Step 3: film whole cultures, and keep their spike estimates and pair evidence."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from calwire.methods.learned.correlations import pair_evidence
from calwire.methods.learned.pair_features import PairFeatures
from calwire.methods.learned.spike_estimates import read_traces
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.signals.conditioning import condition
from training.learned.cameras import shoot
from training.learned.draws import Draws
from training.learned.spiking import read_culture
from training.learned.store import Arrays, Store

# Recording n films culture n modulo this, so that each culture can be filmed more than once.
TAKE = 12_000
# The first take is the whole culture, the second a part, and this one an everyday dish: small and slow.
DISH_TAKE = 2


def culture_of(item: int) -> int:
    return item % TAKE


def measure(store: Store, item: int) -> Arrays:
    culture, draw = read_culture(store, culture_of(item)), Draws(store.seed, item, 2000)
    if item < TAKE:
        most_samples = (
            np.inf if culture.kind == "full-size" else 1.2e8 if culture.spikes.cells > 480 else 2.5e7
        )
        filmed = shoot(culture, draw, 2000, np.inf, most_samples)
    elif item < DISH_TAKE * TAKE:
        filmed = shoot(culture, draw, round(draw.scale(20, 200)), draw.scale(100, 1800), 2.5e6)
    else:
        in_view = max(5, round(min(culture.spikes.cells, 400) * draw.scale(0.1, 0.7)))
        filmed = shoot(replace(culture, kind="dish"), draw, in_view, draw.scale(280, 1500), 2.5e6)
    conditioned = condition(filmed.recording)
    estimates = read_traces(conditioned, filmed.recording.positions, store.read("weights", "events"))
    trains = estimates.trains
    evidence = pair_evidence(trains, estimates.crosstalk, estimates.descriptions, filmed.recording.positions)
    stored = {
        "start": trains.start,
        "frame": trains.frame,
        "usable": trains.usable,
        "rate": np.array(trains.rate),
    }
    stored["values"] = trains.values.astype(np.float16)
    return stored | halved(evidence) | {"links": filmed.links, "kind": np.array(culture.kind)}


def halved(evidence: PairFeatures) -> Arrays:
    return {field.name: getattr(evidence, field.name).astype(np.float16) for field in fields(evidence)}


def read_evidence(store: Store, step: str, item: int) -> PairFeatures:
    stored = store.read(step, item, *(field.name for field in fields(PairFeatures)))
    return PairFeatures(**{name: values.astype(np.float32) for name, values in stored.items()})


def read_events(store: Store, item: int) -> SpikeTrains:
    stored = store.read("recordings", item, "start", "frame", "values", "usable", "rate")
    return SpikeTrains(
        stored["start"],
        stored["frame"],
        stored["values"].astype(np.float32),
        stored["usable"],
        float(stored["rate"]),
    )


@dataclass(frozen=True)
class Sample:
    source: np.ndarray
    target: np.ndarray
    links: np.ndarray
    offsets: np.ndarray


def sample_pairs(
    links: np.ndarray, guess: np.ndarray, allowed: np.ndarray, count: int, draw: Draws
) -> Sample:
    """About ``count`` pairs, favouring those that the guess gets wrong, with offsets that undo the favour."""
    if_link, if_not = 1.05 - guess, guess + 0.15 * guess[allowed].mean() + 1e-3
    scale = 1.0
    for _ in range(8):
        scale *= count / np.minimum(scale * np.where(links, if_link, if_not)[allowed], 1).sum()
    if_link, if_not = np.minimum(scale * if_link, 1), np.minimum(scale * if_not, 1)
    chosen = np.flatnonzero(allowed & (draw.rng.random(links.shape) < np.where(links, if_link, if_not)))
    pairs = np.unravel_index(draw.rng.permutation(chosen), links.shape)
    return Sample(*pairs, links[pairs].astype(np.float32), np.log(if_link / if_not)[pairs].astype(np.float32))
