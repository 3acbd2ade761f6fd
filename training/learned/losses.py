"""Each network's loss, shape and regularisation."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from calwire.methods.learned.pair_features import KINDS
from calwire.methods.learned.spike_trains import CHANNELS
from calwire.methods.learned.triggered import RESPONSE_EDGES
from training.learned.fitting import Recipe
from training.learned.store import Arrays

_CLASSES = RESPONSE_EDGES[-1]
_CHANNEL_WEIGHTS = np.array([0.9, 1, 1, 1.5], np.float32)


def _spike_deviance(logs: Any, batch: Arrays) -> Any:
    """Poisson deviance, whose minimum is the expected value. Large bursts count for less."""
    logs, truth = jnp.minimum(logs, 4 + 0.05 * (logs - 4)), batch["truths"].astype(np.float32)
    deviance = jnp.exp(logs) - truth * logs - truth + jax.scipy.special.xlogy(truth, truth)
    expected = jax.lax.stop_gradient(jnp.exp(logs[..., :1]))
    emphasis = 1 / (0.25 + expected.mean(axis=1, keepdims=True)) / (1 + 0.3 * expected)
    return (deviance * emphasis * _CHANNEL_WEIGHTS).mean()


def _link_cross_entropy(logits: Any, batch: Arrays) -> Any:
    """Offsets undo the sampling of pairs, which favoured the informative ones."""
    against_none = jnp.pad(logits + batch["offsets"], ((0, 0), (0, 0), (1, 0)))
    return optax.softmax_cross_entropy(against_none, jax.nn.one_hot(batch["kinds"], 1 + len(KINDS))).mean()


def _response_cross_entropy(outputs: Any, batch: Arrays) -> Any:
    """The network learns the target's responses without a link, and the change that a link makes to them."""
    logs = (outputs[..., :_CLASSES] + batch["links"][..., None] * outputs[..., _CLASSES:]).clip(-25, 25)
    ways = np.diff(np.arange(_CLASSES)[:, None] < np.array(RESPONSE_EDGES)).astype(np.float32)
    logs -= jnp.log(jnp.exp(logs) @ ways) @ ways.T
    return -((batch["responses"] * logs).sum(axis=-1) * batch["weights"]).mean()


RECIPES = {
    "spikes": Recipe(_spike_deviance, (96, 48), (64, 64, 32, CHANNELS), 96, group_noise=0.25, decay=0.05),
    "pairs": Recipe(
        _link_cross_entropy,
        (48, 16),
        (144, 64, 32, len(KINDS)),
        96,
        group_noise=1.7,
        decay=0.2,
        row_noise=0.18,
    ),
    "likelihood": Recipe(
        _response_cross_entropy, (48, 24), (64, 48, 2 * _CLASSES), 64, group_noise=0.5, decay=0.03
    ),
}
