"""The rounds of inference, a step at a time for each recording, with examples for each network.

A step stores the features that it computes, and the examples for the network that reads them next.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from calwire.methods.learned.likelihood import (
    SAMPLES_PER_PAIR,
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
from calwire.methods.learned.rounds import ROUNDS, context_features
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.methods.learned.triggered import TriggeredSamples
from training.learned.draws import Draws
from training.learned.families import role_of
from training.learned.recordings import as_float16, read_features, read_trains, read_wiring
from training.learned.store import Arrays, Store

_PAIRS_PER_GROUP, _PAIRS_PER_CELL = 48, 36
_SAMPLES_PER_GROUP, _GROUPS_PER_TARGET, _SOURCES_OF_EACH_KIND = 96, 4, 10
_LIKELIHOOD_SHARE = 0.6  # of the recordings, which hold more than enough examples for that network


def first_examples(store: Store, item: str) -> Arrays:
    parts = read_features(store, "recordings", item)
    # Pairs that look linked must be sampled from the first round on, and no round has yet said which.
    peak = np.abs(parts[1].named("directed", "peak at lags 0 and 1 (isolated)"))
    guess = (min(6 / len(peak), 0.15) * np.exp(1.5 * peak)).clip(max=0.6), np.full_like(peak, 0.02)
    return _pair_examples(store, item, ROUNDS[0], parts, np.array(guess))


def add_context(store: Store, item: str, name: str) -> Arrays:
    """The log-odds of the round before `name`, and the features that rest on them."""
    earlier, measured = ROUNDS[ROUNDS.index(name) - 1], read_features(store, "recordings", item)
    context = [] if earlier == ROUNDS[0] else read_features(store, f"{earlier}-context", item)
    logits, trains = (
        predict_log_odds(measured + context, store.read("weights", earlier)),
        read_trains(store, item),
    )
    context = context_features(trains, measured, logits)
    if name == ROUNDS[-1]:
        examples = _likelihood_examples(store, item, trains, measured + context, logits[EXCITATORY])
        store.write("likelihood-examples", item, examples)
    else:
        store.write(
            f"{name}-examples", item, _pair_examples(store, item, name, measured + context, expit(logits))
        )
    return as_float16(context) | {"logits": logits}


def add_likelihood(store: Store, item: str) -> Arrays:
    name, parts = ROUNDS[-1], _before_likelihood(store, item)
    logits, weights = (
        store.read(f"{name}-context", item, "logits")["logits"],
        store.read("weights", "likelihood"),
    )
    likelihood = [likelihood_features(read_trains(store, item), logits[EXCITATORY], parts, weights)]
    store.write(
        f"{name}-examples", item, _pair_examples(store, item, name, parts + likelihood, expit(logits))
    )
    # Only the cultures that are kept from the networks are read again.
    return {} if role_of(item) == "training" else as_float16(likelihood)


def final_logits(store: Store, item: str) -> Arrays:
    parts = _before_likelihood(store, item) + read_features(store, "likelihood", item)
    return {"logits": predict_log_odds(parts, store.read("weights", ROUNDS[-1]))}


def _before_likelihood(store: Store, item: str) -> list[PairFeatures]:
    return read_features(store, "recordings", item) + read_features(store, f"{ROUNDS[-1]}-context", item)


def _likelihood_examples(
    store: Store, item: str, trains: SpikeTrains, parts: list[PairFeatures], logits: np.ndarray
) -> Arrays:
    """Spike-triggered samples of likely pairs, half of them with a link."""
    wiring, draw = read_wiring(store, item), Draws(store.seed, item, "likelihood")
    if not draw.chance(_LIKELIHOOD_SHARE):
        return {"groups": np.empty(0)}
    groups, chosen = target_descriptions(parts), candidates(logits)
    samples = TriggeredSamples(trains, expit(logits))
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
        inputs, responses, importance, starts = samples.gather(target, sources, SAMPLES_PER_PAIR)
        linked = np.repeat(wiring[sources, target] > 0, np.diff(starts))
        count = min(len(inputs) // _SAMPLES_PER_GROUP, _GROUPS_PER_TARGET)
        for picks in draw.rng.choice(len(inputs), (count, _SAMPLES_PER_GROUP), replace=False):
            found = inputs[picks], responses[picks], importance[picks] / importance.mean(), linked[picks]
            for values, new in zip(examples.values(), (*found, groups[target]), strict=True):
                values.append(new)
    return {key: np.array(values, np.float16) for key, values in examples.items()}


def _pair_examples(
    store: Store, item: str, name: str, parts: list[PairFeatures], guess: np.ndarray
) -> Arrays:
    wiring = read_wiring(store, item)
    sample = sample_pairs(
        wiring, guess, int(_PAIRS_PER_CELL * len(wiring) ** 0.95), Draws(store.seed, item, name)
    )
    groups = max(len(sample.kinds) // _PAIRS_PER_GROUP, 1 if len(sample.kinds) else 0)
    # The few pairs of a tiny recording repeat to fill their group.
    order = np.resize(np.arange(len(sample.kinds)), (groups, _PAIRS_PER_GROUP))
    return {
        "rows": rows(parts, sample.source, sample.target).astype(np.float16)[order],
        "groups": np.tile(conditioning_inputs(parts), (groups, 1)),
        "kinds": sample.kinds[order],
        "offsets": sample.offsets[order],
    }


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
