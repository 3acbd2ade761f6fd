"""Each stage's network, loss and schedule. Only this module and `fitting` need JAX."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from calwire.methods.learned.network import Weights
from calwire.methods.learned.spike_trains import CHANNELS
from calwire.methods.learned.triggered import ANSWER_EDGES
from training.learned.fitting import apply, fit, initial
from training.learned.store import Arrays, Store


def _start(store: Store, examples: Arrays, context: tuple[int, int], widths: tuple[int, ...]) -> Weights:
    rng = np.random.default_rng(store.seed)
    return initial(rng, examples["groups"].shape[1], context, (examples["rows"].shape[-1], *widths))


def fit_events(store: Store, name: str, examples: Arrays, steps: int) -> None:
    def loss(weights: Weights, batch: Arrays) -> Any:
        """Poisson deviance, whose minimum is the expected value. Large bursts count for less."""
        logs, truth = apply(weights, batch["rows"], batch["groups"]), batch["truths"].astype(np.float32)
        logs = jnp.minimum(logs, 4 + 0.05 * (logs - 4))
        deviance = jnp.exp(logs) - truth * logs - truth + jax.scipy.special.xlogy(truth, truth)
        expected = jax.lax.stop_gradient(jnp.exp(logs[..., :1]))
        emphasis = 1 / (0.25 + expected.mean(axis=1, keepdims=True)) / (1 + 0.3 * expected)
        return (deviance * emphasis * jnp.array([0.7, 1, 1, 1.5])).mean()

    # Many cells in a batch teach the context more than many windows of each.
    examples = examples | {
        key: examples[key].reshape(-1, 64, examples[key].shape[-1]) for key in ("rows", "truths")
    }
    parts = len(examples["rows"]) // len(examples["groups"])
    examples |= {key: np.repeat(examples[key], parts, axis=0) for key in ("groups", "culture")}
    weights = _start(store, examples, (96, 48), (64, 64, 32, CHANNELS))
    fit(
        store,
        name,
        weights,
        loss,
        examples,
        steps=steps,
        batch=96,
        learning_rate=3e-3,
        group_noise=0.25,
        decay=0.05,
    )


def _cross_entropy(logits: Any, batch: Arrays) -> Any:
    """Offsets undo the sampling of pairs, which favoured the informative ones."""
    return optax.sigmoid_binary_cross_entropy(logits + batch["offsets"], batch["links"])


def fit_pairs(store: Store, name: str, examples: Arrays, steps: int) -> None:
    def loss(weights: Weights, batch: Arrays) -> Any:
        return _cross_entropy(apply(weights, batch["rows"], batch["groups"])[..., 0], batch).mean()

    weights = _start(store, examples, (48, 24), (128, 64, 32, 1))
    fit(
        store,
        name,
        weights,
        loss,
        examples,
        steps=steps,
        batch=64,
        learning_rate=3e-3,
        group_noise=1.0,
        decay=0.1,
    )


def fit_witness(store: Store, name: str, examples: Arrays, steps: int) -> None:
    """The network learns the answers without a link, and the change that a link makes to them."""
    classes = ANSWER_EDGES[-1]

    def loss(weights: Weights, batch: Arrays) -> Any:
        outputs = apply(weights, batch["rows"], batch["groups"])
        logs = (outputs[..., :classes] + batch["links"][..., None] * outputs[..., classes:]).clip(-25, 25)
        ways = np.diff(np.arange(classes)[:, None] < np.array(ANSWER_EDGES)).astype(np.float32)
        logs -= jnp.log(jnp.exp(logs) @ ways) @ ways.T
        return -((batch["answers"] * logs).sum(axis=-1) * batch["weights"]).mean()

    weights = _start(store, examples, (48, 24), (64, 48, 2 * classes))
    fit(store, name, weights, loss, examples, steps=steps, batch=64, learning_rate=3e-3, group_noise=0.5)


FITS = {"events": fit_events, "witness": fit_witness, "pairs": fit_pairs}
