"""Gradient descent for every stage."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import jax
import numpy as np
import optax

from calwire.methods.learned.network import Weights, forward, layers_for
from training.learned.store import Arrays, Store

HELD_OUT_EVERY = 12
_CHECKPOINTS = 8


def initial(
    rng: np.random.Generator, group_inputs: int, context: Sequence[int], widths: Sequence[int]
) -> Weights:
    def dense(inputs: int, outputs: int, size: float = 1.0) -> np.ndarray:
        return rng.normal(0, size * np.sqrt(1.5 / inputs), (inputs, outputs))

    weights = {"group": dense(group_inputs, context[0]), "group_bias": np.zeros(context[0])}
    weights |= {"context": dense(*context), "context_bias": np.full(context[1], 0.1)}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        weights[f"layer{layer}"] = dense(inputs, outputs, 0.1 if layer == len(widths) - 2 else 1)
        weights[f"bias{layer}"] = np.zeros(outputs)
        weights[f"gain{layer}"], weights[f"shift{layer}"] = np.zeros((2, context[1], outputs))
    return {name: value.astype(np.float32) for name, value in weights.items()}


def apply(weights: Weights, rows: Any, groups: Any) -> Any:
    return forward(
        layers_for(weights, groups), rows.astype(np.float32), lambda sums, bias: jax.nn.relu(sums + bias)
    )


class GroupScale:
    """Standardises the groups for training, and then folds that into the weights."""

    def __init__(self, groups: np.ndarray) -> None:
        self.mean, self.spread = groups.mean(axis=0), groups.std(axis=0) + 0.05

    def __call__(self, groups: np.ndarray) -> np.ndarray:
        return (groups - self.mean) / self.spread

    def folded(self, weights: Weights) -> Weights:
        first = weights["group"] / self.spread[:, None]
        return weights | {"group": first, "group_bias": weights["group_bias"] - self.mean @ first}


def fit(
    store: Store,
    name: str,
    weights: Weights,
    loss: Callable[[Weights, Arrays], Any],
    examples: Arrays,
    *,
    steps: int,
    batch: int,
    learning_rate: float,
    group_noise: float,
    decay: float = 0.03,
) -> None:
    """Minimise a loss over batches of examples, resuming from a checkpoint, and store the weights.

    Examples of every twelfth culture are held out. Noise on the groups stops a network from knowing a
    training recording by its description.
    """
    scale = GroupScale(examples["groups"])
    held_out = examples["culture"] % HELD_OUT_EVERY == 0
    training = np.flatnonzero(~held_out)
    schedule = optax.join_schedules(
        [optax.linear_schedule(0, learning_rate, 100), optax.linear_schedule(learning_rate, 0, steps - 100)],
        [100],
    )
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), _muon(schedule, decay))
    state = (weights, optimiser.init(weights))

    @jax.jit
    def step(state: Any, chosen: Arrays) -> tuple[Any, Any]:
        value, gradient = jax.value_and_grad(loss)(state[0], chosen)
        updates, moments = optimiser.update(gradient, state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), value

    def take(indices: np.ndarray, noise: np.ndarray | float = 0.0) -> Arrays:
        chosen = {key: values[indices] for key, values in examples.items()}
        return chosen | {"groups": scale(chosen["groups"]) + noise}

    evaluate, started = jax.jit(loss), time.perf_counter()
    checks = np.random.default_rng(0).choice(np.flatnonzero(held_out), (200, batch))
    for part in range(_CHECKPOINTS):
        if store.path(f"{name}-checkpoints", part).exists():
            leaves = store.read(f"{name}-checkpoints", part).values()
            state = jax.tree.unflatten(jax.tree.structure(state), leaves)
            continue
        rng, values = np.random.default_rng([store.seed, part]), []
        for _ in range(steps // _CHECKPOINTS):
            noise = group_noise * rng.standard_normal((batch, len(scale.mean)), np.float32)
            state, value = step(state, take(rng.choice(training, batch), noise))
            values.append(value)
        store.write(
            f"{name}-checkpoints", part, {str(n): leaf for n, leaf in enumerate(jax.tree.leaves(state))}
        )
        unseen = np.mean([evaluate(state[0], take(indices)) for indices in checks])
        seconds = time.perf_counter() - started
        print(f"{name}: {seconds:.0f} s, loss {np.mean(values):.4f}, held out {unseen:.4f}", flush=True)
    final = {key: np.asarray(value) for key, value in state[0].items()}
    store.write("weights", name, scale.folded(final))


def _muon(schedule: Any, decay: float) -> Any:
    """Orthogonalised steps for the layers, which need far fewer of them, and Adam for the rest."""
    layers = optax.chain(
        optax.trace(0.9, nesterov=True),
        optax.stateless(lambda updates, _: jax.tree.map(_orthogonalised, updates)),
    )
    rules = {"layers": layers, "rest": optax.scale_by_adam(b2=0.99)}

    def label(weights: Weights) -> dict[str, str]:
        return {
            key: "layers" if "layer" in key and value.shape[1] > 8 else "rest"
            for key, value in weights.items()
        }

    return optax.chain(
        optax.multi_transform(rules, label),
        optax.add_decayed_weights(decay),
        optax.scale_by_learning_rate(schedule),
    )


def _orthogonalised(update: Any) -> Any:
    """A Newton-Schulz iteration that evens out the singular values, at the size of an Adam step."""
    update = update / (jax.numpy.linalg.norm(update) + 1e-12)
    for _ in range(5):
        square = update.T @ update
        update = 3.4445 * update + update @ (2.0315 * square @ square - 4.775 * square)
    return update * 0.25 * max(update.shape) ** 0.5


def collect(store: Store, step: str, items: Sequence[int], culture_of: Callable[[int], int]) -> Arrays:
    """Every item's examples in one array each, moved in one by one so that they are never held twice."""
    counts = np.array([len(store.read(step, item, "groups")["groups"]) for item in items])
    ends = np.cumsum(counts)
    examples: Arrays = {}
    for item, count, end in zip(items, counts, ends, strict=True):
        for key, values in store.read(step, item).items() if count else ():
            if key not in examples:
                examples[key] = np.empty((ends[-1], *values.shape[1:]), values.dtype)
            examples[key][end - count : end] = values
    return examples | {"culture": np.repeat([culture_of(item) for item in items], counts)}
