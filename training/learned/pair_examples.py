"""Step 4, once a round: each recording's evidence, examples for a pair network, and its answer."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.methods.learned.context import graph_evidence
from calwire.methods.learned.likelihood import target_groups, witness_evidence
from calwire.methods.learned.pair_features import PairFeatures, group, predict_log_odds, rows
from calwire.methods.learned.residuals import residual_evidence
from calwire.methods.learned.rounds import HEARING, ROUNDS
from training.learned.draws import Draws
from training.learned.recordings import halved, read_events, read_evidence, sample_pairs
from training.learned.store import Arrays, Store

PAIRS_PER_GROUP = 48


def earlier_logits(store: Store, item: int, name: str) -> np.ndarray | None:
    """The answer of the round before this one."""
    index = ROUNDS.index(name)
    return store.read(f"{ROUNDS[index - 1]}-logits", item)["logits"] if index else None


def evidence_before_witness(store: Store, item: int, name: str) -> list[PairFeatures]:
    measured, logits = read_evidence(store, "recordings", item), earlier_logits(store, item, name)
    return [measured] if logits is None else [measured, graph_evidence(logits, measured)]


def hear_witness(store: Store, item: int, name: str) -> Arrays:
    groups, logits = (
        target_groups(*evidence_before_witness(store, item, name)),
        earlier_logits(store, item, name),
    )
    return halved(
        witness_evidence(read_events(store, item), logits, groups, store.read("weights", "witness"))
    )


def explain_away(store: Store, item: int, name: str) -> Arrays:
    return halved(residual_evidence(read_events(store, item), earlier_logits(store, item, name)))


def _evidence(store: Store, item: int, name: str) -> list[PairFeatures]:
    parts = evidence_before_witness(store, item, name)
    if len(parts) > 1:
        parts.append(read_evidence(store, f"{name}-residuals", item))
    return [*parts, read_evidence(store, f"{HEARING}-heard", item)] if name >= HEARING else parts


def pair_examples(store: Store, item: int, name: str) -> Arrays:
    links, parts = store.read("recordings", item, "links")["links"], _evidence(store, item, name)
    cells, logits = len(links), earlier_logits(store, item, name)
    guess = np.full(links.shape, min(10 / cells, 0.2)) if logits is None else expit(logits)
    count = min(int(55 * cells**0.9), cells * (cells - 1))
    sample = sample_pairs(
        links, guess, ~np.eye(cells, dtype=bool), count, Draws(store.seed, item, int(name[-1]))
    )
    groups = max(len(sample.links) // PAIRS_PER_GROUP, 1 if len(sample.links) else 0)
    # The few pairs of a tiny recording repeat to fill their group.
    order = np.resize(np.arange(len(sample.links)), (groups, PAIRS_PER_GROUP))
    return {
        "rows": rows(parts, sample.source, sample.target).astype(np.float16)[order],
        "groups": np.tile(group(parts), (groups, 1)),
        "links": sample.links[order],
        "offsets": sample.offsets[order],
    }


def answer(store: Store, item: int, name: str) -> Arrays:
    return {"logits": predict_log_odds(_evidence(store, item, name), store.read("weights", name))}
