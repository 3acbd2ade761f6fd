"""The one shape of neural network that every stage uses. It runs on NumPy, and trains on JAX.

A small network reads what is the same for a whole group of rows (a cell, or a recording) and sets the gains
and biases of the larger one that reads each row. The group's numbers then cost nothing per row.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from calwire._runtime.compiling import compiled

Weights = dict[str, Any]
_ROWS_AT_ONCE = 1024


def modulation(weights: Weights, group: Any) -> list[tuple[Any, Any, Any]]:
    """Each layer's matrix, gain and bias for a group, or for a batch of groups along leading axes."""
    context = (group @ weights["group"] + weights["group_bias"]).clip(min=0)
    context = (context @ weights["context"] + weights["context_bias"]).clip(min=0)[..., None, :]
    return [
        (
            weights[f"layer{layer}"],
            1 + context @ weights[f"gain{layer}"],
            weights[f"bias{layer}"] + context @ weights[f"shift{layer}"],
        )
        for layer in range(sum(name.startswith("layer") for name in weights))
    ]


def forward(layers: list[tuple[Any, Any, Any]], rows: Any, rectify: Callable[[Any, Any, Any], Any]) -> Any:
    """``rectify(sums, gain, bias)`` is ``max(sums * gain + bias, 0)`` in the caller's array library."""
    for matrix, gain, bias in layers[:-1]:
        rows = rectify(rows @ matrix, gain, bias)
    matrix, gain, bias = layers[-1]
    return rows @ matrix * gain + bias


def predict(weights: Weights, rows: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The outputs for the rows of one group, in blocks that stay in the processor's cache."""
    layers = modulation(weights, group)
    blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    return np.concatenate([forward(layers, block, _rectify) for block in blocks])


@compiled()
def _rectify(sums: np.ndarray, gain: np.ndarray, bias: np.ndarray) -> np.ndarray:
    for row in range(sums.shape[0]):
        for unit in range(sums.shape[1]):
            value = sums[row, unit] * gain[0, unit] + bias[0, unit]
            sums[row, unit] = value if value > 0 else np.float32(0)
    return sums


@cache
def shipped(stage: str) -> Weights:
    """The weights that come with calwire."""
    with (files(__package__) / "weights" / f"{stage}.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)
