"""One round for each recording: its features, examples for the round's network, and its log-odds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from calwire.methods.learned.context import graph_features
from calwire.methods.learned.likelihood import (
    FEWEST_SAMPLES,
    candidates,
    likelihood_features,
    target_descriptions,
)
from calwire.methods.learned.pair_features import (
    EXCITATORY,
    PairFeatures,
    conditioning_inputs,
    predict_log_odds,
    rows,
)
from calwire.methods.learned.residuals import residual_features
from calwire.methods.learned.rounds import LIKELIHOOD_ROUND, ROUNDS
from calwire.methods.learned.triggered import TriggeredSamples
from training.learned.draws import Draws
from training.learned.recordings import as_float16, read_features, read_trains, read_wiring
from training.learned.store import Arrays, Store

_PAIRS_PER_GROUP, _PAIRS_PER_CELL = 48, 36
_SAMPLES_PER_GROUP, _GROUPS_PER_TARGET, _SOURCES_OF_EACH_KIND = 96, 4, 10


def _earlier_logits(store: Store, item: str, name: str) -> np.ndarray:
    return store.read(f"{ROUNDS[ROUNDS.index(name) - 1]}-logits", item)["logits"]


def context_features(store: Store, item: str, name: str) -> Arrays:
    """The features that rest on the round before this one."""
    logits, measured = _earlier_logits(store, item, name), read_features(store, "recordings", item)
    residuals = residual_features(read_trains(store, item), logits[EXCITATORY])
    return as_float16([graph_features(logits, measured), residuals])


def _target_descriptions(store: Store, item: str) -> np.ndarray:
    graph = read_features(store, f"{LIKELIHOOD_ROUND}-context", item, small=True)[0]
    return target_descriptions([*read_features(store, "recordings", item, small=True), graph])


def likelihood_examples(store: Store, item: str) -> Arrays:
    """Spike-triggered samples of likely pairs, half of them with a link."""
    wiring, logits = read_wiring(store, item), _earlier_logits(store, item, LIKELIHOOD_ROUND)[EXCITATORY]
    groups, chosen = _target_descriptions(store, item), candidates(logits)
    samples, draw = (
        TriggeredSamples(read_trains(store, item), expit(logits)),
        Draws(store.seed, item, "likelihood"),
    )
    examples: dict[str, list[np.ndarray]] = {
        key: [] for key in ("rows", "responses", "weights", "links", "groups")
    }
    # A recording with few spikes has little to teach.
    for target in draw.rng.permutation(len(wiring))[: int(2 + 0.15 * np.sqrt(samples.spike_counts().sum()))]:
        kinds = (
            np.flatnonzero(chosen[:, target] & kind)
            for kind in (wiring[:, target] > 0, wiring[:, target] <= 0)
        )
        sources = np.concatenate([draw.rng.permutation(kind)[:_SOURCES_OF_EACH_KIND] for kind in kinds])
        inputs, responses, importance, starts = samples.gather(target, sources, FEWEST_SAMPLES)
        linked = np.repeat(wiring[sources, target] > 0, np.diff(starts))
        count = min(len(inputs) // _SAMPLES_PER_GROUP, _GROUPS_PER_TARGET)
        for picks in draw.rng.choice(len(inputs), (count, _SAMPLES_PER_GROUP), replace=False):
            found = inputs[picks], responses[picks], importance[picks] / importance.mean(), linked[picks]
            for values, new in zip(examples.values(), (*found, groups[target]), strict=True):
                values.append(new)
    return {key: np.array(values, np.float16) for key, values in examples.items()}


def likelihood_ratios(store: Store, item: str) -> Arrays:
    logits, weights = (
        _earlier_logits(store, item, LIKELIHOOD_ROUND)[EXCITATORY],
        store.read("weights", "likelihood"),
    )
    return as_float16(
        [likelihood_features(read_trains(store, item), logits, _target_descriptions(store, item), weights)]
    )


def round_features(store: Store, item: str, name: str) -> list[PairFeatures]:
    steps = ["recordings", f"{name}-context", "likelihood"][
        : 1 + (name > ROUNDS[0]) + (name >= LIKELIHOOD_ROUND)
    ]
    return [part for step in steps for part in read_features(store, step, item)]


def pair_examples(store: Store, item: str, name: str) -> Arrays:
    wiring, parts = read_wiring(store, item), round_features(store, item, name)
    cells = len(wiring)
    if name == ROUNDS[0]:
        # Pairs that look linked must be sampled from the first round on, and no round has yet said which.
        peak = np.abs(parts[1].named("directed", "peak at lags 0 and 1 (isolated)"))
        guess = np.array(
            [(min(6 / cells, 0.15) * np.exp(1.5 * peak)).clip(max=0.6), np.full_like(peak, 0.02)]
        )
    else:
        guess = expit(_earlier_logits(store, item, name))
    sample = sample_pairs(wiring, guess, int(_PAIRS_PER_CELL * cells**0.95), Draws(store.seed, item, name))
    groups = max(len(sample.kinds) // _PAIRS_PER_GROUP, 1 if len(sample.kinds) else 0)
    # The few pairs of a tiny recording repeat to fill their group.
    order = np.resize(np.arange(len(sample.kinds)), (groups, _PAIRS_PER_GROUP))
    return {
        "rows": rows(parts, sample.source, sample.target).astype(np.float16)[order],
        "groups": np.tile(conditioning_inputs(parts), (groups, 1)),
        "kinds": sample.kinds[order],
        "offsets": sample.offsets[order],
    }


def round_logits(store: Store, item: str, name: str) -> Arrays:
    return {"logits": predict_log_odds(round_features(store, item, name), store.read("weights", name))}


@dataclass(frozen=True)
class Sample:
    source: np.ndarray
    target: np.ndarray
    kinds: np.ndarray  # 0 for no link, 1 for an excitatory one and 2 for an inhibitory one
    offsets: np.ndarray  # (pairs, 2): the log of how much likelier each kind was to be sampled than no link


def sample_pairs(wiring: np.ndarray, guess: np.ndarray, count: int, draw: Draws) -> Sample:
    """About `count` labelled pairs, favouring those that a guess of (kind, source, target) gets wrong."""
    known, either = np.isfinite(wiring), guess.sum(axis=0)
    kinds = ((wiring > 0) + 2 * (wiring < 0)).astype(np.int8)
    chances = np.array([either + 0.15 * either[known].mean() + 2e-3, *(1.05 - guess)])
    own, scale = np.choose(kinds, chances), 1.0
    for _ in range(8):
        scale *= min(count, known.sum()) / np.minimum(scale * own[known], 1).sum()
    chosen = np.flatnonzero(known & (draw.rng.random(wiring.shape) < scale * own))
    source, target = np.unravel_index(draw.rng.permutation(chosen), wiring.shape)
    logs = np.log(np.minimum(scale * chances[:, source, target], 1), dtype=np.float32)
    return Sample(source, target, kinds[source, target], (logs[1:] - logs[0]).T)
