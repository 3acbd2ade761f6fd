"""Examples for the witness network: moments of likely pairs, half of them with a link."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.methods.learned.likelihood import FEWEST_MOMENTS, candidates, target_groups
from calwire.methods.learned.triggered import TriggeredSamples
from training.learned.draws import Draws
from training.learned.pair_examples import earlier_logits, evidence_before_witness
from training.learned.recordings import read_events
from training.learned.store import Arrays, Store

MOMENTS_PER_GROUP = 96
GROUPS_PER_TARGET = 3


def witness_examples(store: Store, item: int, name: str) -> Arrays:
    links, logits = store.read("recordings", item, "links")["links"], earlier_logits(store, item, name)
    groups, chosen = target_groups(*evidence_before_witness(store, item, name)), candidates(logits)
    moments, draw = TriggeredSamples(read_events(store, item), expit(logits)), Draws(store.seed, item, 3000)
    # A recording with few spikes has few moments to teach.
    targets = min(len(links), int(2 + 0.2 * np.sqrt(moments.spike_counts().sum())))
    examples: dict[str, list[np.ndarray]] = {
        name: [] for name in ("rows", "answers", "weights", "links", "groups")
    }
    for target in draw.rng.permutation(len(links))[:targets]:
        kinds = (np.flatnonzero(chosen[:, target] & (links[:, target] == linked)) for linked in (True, False))
        sources = np.concatenate([draw.rng.permutation(kind)[:10] for kind in kinds])
        rows, answers, importance, starts = moments.gather(target, sources, FEWEST_MOMENTS)
        linked = np.repeat(links[sources, target], np.diff(starts))
        count = min(len(rows) // MOMENTS_PER_GROUP, GROUPS_PER_TARGET)
        for picks in draw.rng.choice(len(rows), (count, MOMENTS_PER_GROUP), replace=False):
            examples["rows"].append(rows[picks].astype(np.float16))
            examples["answers"].append(answers[picks].astype(np.float16))
            examples["weights"].append((importance[picks] / importance.mean()).astype(np.float16))
            examples["links"].append(linked[picks])
            examples["groups"].append(groups[target])
    return {name: np.array(values) for name, values in examples.items()}
