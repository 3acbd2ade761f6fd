"""The last correction of the log-odds, which keeps their order, and each cell's chance of being inhibitory.

The correction sets each recording's own density of links, and how far its log-odds can be trusted. It is
fitted on cultures that the pair networks never saw. Those are few, so it is linear in a few numbers.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from calwire.methods.learned.network import Weights
from calwire.methods.learned.pair_features import EXCITATORY, INHIBITORY, KINDS, PairFeatures

KNEE = -1.0
_RECORDING_FEATURES = ("log cells", "log rate", "log frames", "log cells for each one in the tile")
# Sure links a cell. With fewer, a recording may have no links at all, so the correction may bend there.
_FEW_SURE_LINKS = (0.03, 0.3)
# Once the log-odds that a recording has no links pass the first, its odds shrink by up to the last share.
_UNLINKED_LOG_ODDS, _DECISIVENESS, _MOST_SHRINKAGE = -1.2, 2.5, 0.88


def summary(logits: np.ndarray, measured: list[PairFeatures]) -> np.ndarray:
    """How many links of each kind a cell has and how sure they are, and the size of the recording."""
    numbers = [measured[0].named("whole", name) for name in _RECORDING_FEATURES]
    for links in expit(logits):
        total, cells = links.sum(), len(links)
        sure = np.log((links**4).sum() / cells + 0.003)
        numbers += [np.log(total / cells + 0.05), np.sqrt((links**2).sum() / (total + 1)), sure]
        numbers += [np.minimum(sure - np.log(few), 0) for few in _FEW_SURE_LINKS]
    return np.array(numbers, float)


def piecewise_linear(logits: np.ndarray, correction: np.ndarray) -> np.ndarray:
    """The correction's last axis holds a shift, and twice the log of the slope on each side of a knee."""
    offset, slopes = logits - KNEE, np.exp(correction[..., 1:] / 2)
    return KNEE + correction[..., :1] + np.where(offset < 0, slopes[..., :1], slopes[..., 1:]) * offset


def corrections(summaries: np.ndarray, weights: Weights) -> np.ndarray:
    """The correction for each kind of link, as (..., kind, 3)."""
    # Far beyond the recordings that it was fitted on, the correction cannot be trusted.
    numbers = summaries.clip(weights["least"], weights["most"])
    found = (numbers @ weights["slopes"] + weights["intercepts"]).reshape(*numbers.shape[:-1], len(KINDS), 3)
    # An average over "no links" and "the usual number, all unseen" would describe neither.
    unlinked = expit(
        _DECISIVENESS * (numbers @ weights["unlinked"][1:] + weights["unlinked"][0] - _UNLINKED_LOG_ODDS)
    )
    found[..., 0] += np.log1p(-_MOST_SHRINKAGE * unlinked)[..., None]
    return found


def calibrated(logits: np.ndarray, measured: list[PairFeatures], weights: Weights) -> np.ndarray:
    found = corrections(summary(logits, measured), weights).astype(np.float32)
    return np.array([piecewise_linear(logits[kind], found[kind]) for kind in KINDS])


def cell_features(probability: np.ndarray) -> np.ndarray:
    """Each cell's outputs of both kinds, beside those of the other cells, as (cells, features)."""
    columns = []
    for kind in (EXCITATORY, INHIBITORY):
        for power in (1, 3):
            outputs = np.log([(row**power).sum() + 0.05 for row in probability[kind]])
            columns += [outputs, np.full(len(outputs), outputs.mean())]
    return np.column_stack([*columns, np.ones(len(outputs))])


def inhibitory_cells(probability: np.ndarray, weights: Weights) -> np.ndarray:
    """The probability that each cell is inhibitory, from those of the links as (kind, source, target)."""
    return expit(cell_features(probability) @ weights["cell_type"])
