"""Step 5: fit the last correction, on recordings of cultures that no network has learned from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from calwire.methods.learned.calibration import bent, summary
from calwire.methods.learned.pair_features import off_diagonal
from calwire.methods.learned.rounds import ROUNDS
from training.learned.recordings import read_events
from training.learned.store import Arrays, Store

_LOGITS = np.arange(-12, 12.1, 0.25)
_RIDGE = 3.0


def tally(store: Store, item: int) -> Arrays:
    """How many pairs had each final log-odds, and how many of them were links."""
    logits = store.read(f"{ROUNDS[-1]}-logits", item)["logits"]
    links = off_diagonal(store.read("recordings", item, "links")["links"])
    level = np.digitize(off_diagonal(logits), (_LOGITS[1:] + _LOGITS[:-1]) / 2)
    return {
        "summary": summary(logits, read_events(store, item)),
        "pairs": np.bincount(level, minlength=len(_LOGITS)),
        "links": np.bincount(level, links, len(_LOGITS)),
    }


def calibrate(store: Store, items: Sequence[int]) -> None:
    store.fill("tallies", items, tally)
    tallies = [store.read("tallies", item) for item in items]
    summaries, pairs, links = (
        np.array([each[name] for each in tallies]) for name in ("summary", "pairs", "links")
    )
    standardising = np.diag([1, *(1 / summaries[:, 1:].std(axis=0))])
    standardising[0, 1:] = -summaries[:, 1:].mean(axis=0) * standardising.diagonal()[1:]
    # The pairs of one recording err together, so each recording counts about once.
    shares = 1 / (pairs @ expit(_LOGITS) + 3 * np.sqrt(pairs.sum(axis=1)) + 50)

    def loss(flat: np.ndarray) -> float:
        logits = bent(_LOGITS, summaries @ standardising @ flat.reshape(-1, 3))
        return (
            shares @ (pairs * np.logaddexp(0, logits) - links * logits).sum(axis=1)
            + _RIDGE * flat[3:] @ flat[3:]
        )

    slopes = standardising @ minimize(loss, np.zeros(3 * len(standardising))).x.reshape(-1, 3)
    least, most = np.quantile(summaries, [0.002, 0.998], axis=0)
    weights = {"slopes": slopes, "least": least, "most": most}
    store.write(
        "weights", "calibration", {name: values.astype(np.float32) for name, values in weights.items()}
    )
    _report(expit(bent(_LOGITS, summaries @ slopes))[:, ::-1], pairs[:, ::-1], links[:, ::-1])


def _report(probability: np.ndarray, pairs: np.ndarray, links: np.ndarray) -> None:
    """How the corrected probabilities fare on the recordings of the fit. Columns run from high to low."""
    chosen = ((1 - probability) * pairs).cumsum(axis=1) <= 0.1 * pairs.cumsum(axis=1)
    called, false = (pairs * chosen).sum(axis=1), ((pairs - links) * chosen).sum(axis=1)
    linked = links.sum(axis=1) > 20
    ratio = (probability * pairs).sum(axis=1)[linked] / links.sum(axis=1)[linked]
    print(f"calibration: {len(pairs)} recordings, at fdr=0.1")
    print(f"  called links that are false: {false.sum() / called.sum():.1%}")
    print(
        f"  recordings with over 20% and over three false: {np.mean(false > np.maximum(called / 5, 3)):.1%}"
    )
    print(f"  sums within a factor of two, given over 20 links: {np.mean(np.abs(np.log2(ratio)) <= 1):.0%}")
