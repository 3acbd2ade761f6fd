"""Gradient descent for every network. Only this module and `losses` need JAX."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import numpy as np
import optax

from calwire.methods.learned.network import Weights, forward, modulation
from training.learned.families import role_of
from training.learned.store import Arrays, Store

_CHECKPOINTS = 4
_WARM_UP_STEPS = 100
_HELD_OUT_BATCHES = 60


@dataclass(frozen=True)
class Recipe:
    loss: Callable[[Any, Arrays], Any]  # of the network's outputs and a batch of examples
    context: tuple[int, int]  # the widths of the conditioning network
    widths: tuple[int, ...]
    batch: int  # groups of rows
    # Noise on the conditioning inputs stops a network from knowing a training recording by its description.
    group_noise: float
    decay: float
    # A random shift of each input, common to a group's rows, does the same for what the rows give away.
    row_noise: float = 0.0
    learning_rate: float = 3e-3


def fit(store: Store, name: str, recipe: Recipe, items: Sequence[str], steps: int, start: str | None) -> None:
    """Fit a network to the examples of the training items, resuming from a checkpoint, and store it.

    `start` names a network to begin from, whose inputs are the first of this one's.
    """
    examples, held_out = (
        _collect(store, f"{name}-examples", [item for item in items if role_of(item) == role])
        for role in ("training", "calibration")
    )
    mean, spread = (
        examples["groups"].mean(axis=0, dtype=float),
        examples["groups"].std(axis=0, dtype=float) + 0.05,
    )
    mean, spread = mean.astype(np.float32), spread.astype(np.float32)
    weights = _initial(np.random.default_rng(store.seed), len(mean), examples["rows"].shape[-1], recipe)
    if start:
        weights = _continued(store.read("weights", start), weights, mean, spread)
    optimiser = _optimiser(recipe, steps)
    state = (weights, optimiser.init(weights))

    def loss(weights: Weights, batch: Arrays) -> Any:
        layers = modulation(weights, batch["groups"])
        outputs = forward(
            layers,
            batch["rows"].astype(np.float32) + batch.get("shifts", 0),
            lambda x, gain, bias: jax.nn.relu(x * gain + bias),
        )
        return recipe.loss(outputs, batch)

    @jax.jit
    def step(state: Any, batch: Arrays) -> tuple[Any, Any]:
        value, gradient = jax.value_and_grad(loss)(state[0], batch)
        updates, moments = optimiser.update(gradient, state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), value

    def draw_batch(source: Arrays, rng: np.random.Generator, noisy: bool) -> Arrays:
        chosen = rng.integers(len(source["groups"]), size=recipe.batch)
        batch = {key: values[chosen] for key, values in source.items()}
        groups = (batch["groups"] - mean) / spread
        groups += noisy * recipe.group_noise * rng.standard_normal(groups.shape, np.float32)
        if noisy and recipe.row_noise:
            batch["shifts"] = recipe.row_noise * rng.standard_normal(batch["rows"][:, :1].shape, np.float32)
        return batch | {"groups": groups}

    evaluate, started = jax.jit(loss), time.monotonic()
    for part in range(_CHECKPOINTS):
        if store.path(f"{name}-checkpoints", str(part)).exists():
            leaves = store.read(f"{name}-checkpoints", str(part)).values()
            state = jax.tree.unflatten(jax.tree.structure(state), leaves)
            continue
        rng, values = np.random.default_rng([store.seed, part]), []
        for _ in range(-(-steps // _CHECKPOINTS)):
            state, value = step(state, draw_batch(examples, rng, True))
            values.append(value)
        leaves = {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(state))}
        store.write(f"{name}-checkpoints", str(part), leaves)
        rng = np.random.default_rng(0)
        seen, unseen = (
            np.mean([evaluate(state[0], draw_batch(source, rng, False)) for _ in range(_HELD_OUT_BATCHES)])
            for source in (examples, held_out)
        )
        print(
            f"{name}: {time.monotonic() - started:.0f} s, loss {seen:.4f}, held out {unseen:.4f}", flush=True
        )
    final = {key: np.asarray(value) for key, value in state[0].items()}
    # The stored network reads conditioning inputs that are not standardised.
    first = final["group"] / spread[:, None]
    store.write("weights", name, final | {"group": first, "group_bias": final["group_bias"] - mean @ first})


def _initial(rng: np.random.Generator, group_inputs: int, row_inputs: int, recipe: Recipe) -> Weights:
    def dense(inputs: int, outputs: int, size: float = 1.0) -> np.ndarray:
        return rng.normal(0, size * np.sqrt(1.5 / inputs), (inputs, outputs))

    context = recipe.context
    weights = {"group": dense(group_inputs, context[0]), "group_bias": np.zeros(context[0])}
    weights |= {"context": dense(*context), "context_bias": np.full(context[1], 0.1)}
    for layer, (inputs, outputs) in enumerate(pairwise((row_inputs, *recipe.widths))):
        weights[f"layer{layer}"] = dense(inputs, outputs, 0.1 if layer == len(recipe.widths) - 1 else 1)
        weights[f"bias{layer}"] = np.zeros(outputs)
        weights[f"gain{layer}"], weights[f"shift{layer}"] = np.zeros((2, context[1], outputs))
    return {name: value.astype(np.float32) for name, value in weights.items()}


def _continued(earlier: Weights, fresh: Weights, mean: np.ndarray, spread: np.ndarray) -> Weights:
    """An earlier network, which at first hardly heeds the inputs that are new to it."""
    known = len(earlier["group"])
    earlier = earlier | {
        "group": earlier["group"] * spread[:known, None],
        "group_bias": earlier["group_bias"] + mean[:known] @ earlier["group"],
    }
    return {name: np.concatenate([earlier[name], 0.1 * fresh[name][len(earlier[name]) :]]) for name in fresh}


def _optimiser(recipe: Recipe, steps: int) -> Any:
    """Muon for the layers, which then need far fewer steps, and Adam for the rest."""
    rate, rising = recipe.learning_rate, min(_WARM_UP_STEPS, steps // 2)
    ramps = [optax.linear_schedule(0, rate, rising), optax.linear_schedule(rate, 0, steps - rising)]

    def layers(weights: Weights) -> dict[str, Any]:
        wide = {
            name
            for name, value in weights.items()
            if "layer" in name and min(getattr(value, "shape", [0])) > 8
        }
        return {name: optax.contrib.MuonDimensionNumbers() if name in wide else None for name in weights}

    muon = optax.contrib.muon(
        optax.join_schedules(ramps, [rising]),
        beta=0.9,
        adam_b2=0.99,
        weight_decay=recipe.decay,
        adam_weight_decay=recipe.decay,
        muon_weight_dimension_numbers=layers,
        consistent_rms=0.25,
    )
    return optax.chain(optax.clip_by_global_norm(1.0), muon)


def _collect(store: Store, step: str, items: Sequence[str]) -> Arrays:
    """The items' examples in one array each, moved in one by one so that they are never held twice."""
    counts = np.array([len(store.read(step, item, "groups")["groups"]) for item in items])
    ends = np.cumsum(counts)
    examples: Arrays = {}
    for item, count, end in zip(items, counts, ends, strict=True):
        for key, values in store.read(step, item).items() if count else ():
            if not np.isfinite(values).all():
                raise ValueError(f"The {key} of {item} in {step} are not all finite.")
            if key not in examples:
                examples[key] = np.empty((ends[-1], *values.shape[1:]), values.dtype)
            examples[key][end - count : end] = values
    return examples
