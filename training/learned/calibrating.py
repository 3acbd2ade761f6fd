"""Fit the last correction on cultures that no network learned from, and test it on yet others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from calwire.methods.learned.calibration import KNEE, cell_features, corrections, piecewise_linear, summary
from calwire.methods.learned.network import Weights
from calwire.methods.learned.pair_features import EXCITATORY, KINDS
from calwire.methods.learned.rounds import ROUNDS
from training.learned.recordings import read_features, read_wiring
from training.learned.store import Arrays, Store

_LOGITS = np.arange(-14, 12.1, 0.25)
_RIDGE = 20.0
# A likely link that is false counts this many times, since users' recordings differ from the training's.
_FALSE_LINK_COST = 1.35


def _final_logits(store: Store, item: str) -> np.ndarray:
    return store.read(f"{ROUNDS[-1]}-logits", item)["logits"]


def tally(store: Store, item: str) -> Arrays:
    """For each kind of link, how many pairs had each final log-odds, and how many of them were links."""
    logits, wiring = _final_logits(store, item), read_wiring(store, item)
    known = np.isfinite(wiring)
    levels = np.digitize(logits[:, known], (_LOGITS[1:] + _LOGITS[:-1]) / 2)
    links = (wiring[known] > 0, wiring[known] < 0)
    return {
        "summary": summary(logits, read_features(store, "recordings", item, small=True)),
        "pairs": np.array([np.bincount(level, minlength=len(_LOGITS)) for level in levels]),
        "links": np.array([np.bincount(*each, len(_LOGITS)) for each in zip(levels, links, strict=True)]),
    }


def calibrated_logits(store: Store, item: str, weights: Weights) -> np.ndarray:
    found = corrections(store.read("tallies", item, "summary")["summary"], weights)
    return piecewise_linear(_final_logits(store, item), found[:, None])


def fit_correction(summaries: np.ndarray, pairs: np.ndarray, links: np.ndarray) -> Weights:
    """From each recording's summary, and its tallies as (recordings, kind, log-odds)."""
    mean, spread = summaries.mean(axis=0), summaries.std(axis=0) + 0.05
    inputs = np.column_stack([np.ones(len(summaries)), (summaries - mean) / spread])
    sides = np.array([(_LOGITS - KNEE).clip(max=0), (_LOGITS - KNEE).clip(min=0)])
    caution = 1 + (_FALSE_LINK_COST - 1) * expit(2 * _LOGITS)

    def fitted(kind: int) -> np.ndarray:
        # The pairs of one recording err together, so each recording counts about once.
        shares = 1 / (pairs[:, kind] @ expit(_LOGITS) + 3 * np.sqrt(pairs[:, kind].sum(axis=1)) + 50)
        true = shares[:, None] * links[:, kind]
        total = true + shares[:, None] * caution * (pairs[:, kind] - links[:, kind])

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            correction, penalised = inputs @ flat.reshape(-1, 3), np.append(np.zeros(3), flat[3:])
            logits = piecewise_linear(_LOGITS, correction)
            errors = total * expit(logits) - true
            slopes = np.column_stack(
                [errors.sum(axis=1), errors @ sides.T * np.exp(correction[:, 1:] / 2) / 2]
            )
            value = np.sum(total * np.logaddexp(0, logits) - true * logits) + _RIDGE * penalised @ penalised
            return value, (inputs.T @ slopes).ravel() + 2 * _RIDGE * penalised

        return minimize(loss, np.zeros(3 * inputs.shape[1]), jac=True, method="L-BFGS-B").x.reshape(-1, 3)

    fit = np.hstack([fitted(kind) for kind in KINDS])
    slopes = fit[1:] / spread[:, None]
    least, most = np.quantile(summaries, [0.002, 0.998], axis=0)
    # A weightless example of each class lets a trial run finish whose cultures are all of one.
    unlinked = LogisticRegression().fit(
        np.pad(inputs[:, 1:], ((0, 2), (0, 0))),
        np.append(links[:, EXCITATORY].sum(axis=1) == 0, [False, True]),
        np.append(np.ones(len(inputs)), [1e-9, 1e-9]),
    )
    odds_slopes = unlinked.coef_[0] / spread
    return {
        "unlinked": np.append(unlinked.intercept_ - mean @ odds_slopes, odds_slopes),
        "slopes": slopes,
        "intercepts": fit[0] - mean @ slopes,
        "least": least,
        "most": most,
    }


def calibrate(store: Store, items: Sequence[str]) -> None:
    tallies = [store.read("tallies", item) for item in items]
    weights = fit_correction(
        *(np.array([each[name] for each in tallies]) for name in ("summary", "pairs", "links"))
    )
    weights["cell_type"] = _fit_cell_type(store, items, weights)
    store.write(
        "weights", "calibration", {name: values.astype(np.float32) for name, values in weights.items()}
    )


def _fit_cell_type(store: Store, items: Sequence[str], weights: Weights) -> np.ndarray:
    features = np.vstack([cell_features(expit(calibrated_logits(store, item, weights))) for item in items])
    inhibitory = np.concatenate(
        [store.read("recordings", item, "inhibitory")["inhibitory"] for item in items]
    )
    known = np.isfinite(inhibitory)
    return (
        LogisticRegression(fit_intercept=False, max_iter=1000)
        .fit(features[known], inhibitory[known])
        .coef_[0]
    )
