"""Pair features from the spike-triggered likelihood, for the pairs that may be links.

At each of the source's spikes a network predicts the target's response twice, with a link and without. The
log of the ratio of the two likelihoods, summed over spikes, says whether the link helps to predict it.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import expit

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.methods.learned.network import Weights, predict
from calwire.methods.learned.pair_features import PairFeatures, conditioning_inputs
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.methods.learned.triggered import POPULATION_NOW, RESPONSE_EDGES, TriggeredSamples

_RATIOS = [
    f"{ratio} {when}"
    for when in ("between bursts", "in bursts")
    for ratio in (
        "ratio for one frame",
        "ratio for two frames",
        "ratio for timing",
        "ratio expected of a link",
    )
]
_RATIO_COUNT = len(_RATIOS)
SAMPLES_PER_PAIR = 448
_CANDIDATES_PER_CELL = 44
_LEAST_LOG_ODDS = -4.3


def candidates(logits: np.ndarray) -> np.ndarray:
    """The pairs worth a closer look: the likeliest, and the reverse of those, since direction is hard."""
    promise = np.maximum(logits, logits.T - 2)
    cells = len(logits)
    count = min(_CANDIDATES_PER_CELL * cells, cells * (cells - 1))
    least = np.clip(np.partition(promise, -count, axis=None)[-count], _LEAST_LOG_ODDS, None)
    return promise >= min(least, promise.max())


def target_descriptions(parts: list[PairFeatures]) -> np.ndarray:
    """What the likelihood network knows of each target and of the recording."""
    whole = np.tile(conditioning_inputs(parts), (len(parts[0].cell), 1))
    return np.hstack([*(part.cell for part in parts), whole], dtype=np.float32)


def likelihood_features(
    trains: SpikeTrains, logits: np.ndarray, parts: list[PairFeatures], weights: Weights
) -> PairFeatures:
    cells, probability, chosen = trains.cells, expit(logits), candidates(logits)
    samples = TriggeredSamples(trains, probability)
    spikes = samples.spike_counts().astype(np.float32)
    descriptions = target_descriptions(parts)

    def ratios(target: int) -> np.ndarray:
        sources = np.flatnonzero(chosen[:, target])
        if not len(sources):
            return np.empty((0, _RATIO_COUNT), np.float32)
        rows, responses, importance, starts = samples.gather(target, sources, SAMPLES_PER_PAIR)
        logs = predict(weights, rows, descriptions[target]).clip(-25, 25)
        return _likelihood_ratios(
            logs, np.exp(logs), responses, importance, rows[:, POPULATION_NOW].copy(), starts
        )

    sums = np.concatenate(in_threads(ratios, cells, "Testing links spike by spike"))
    target, source = np.nonzero(chosen.T)
    # What all the unlikely pairs of a cell show is a trait of that cell, and no sign of a link.
    unlikely, unusual = 1 - probability[source, target], sums.copy()
    for cell in (target, source, target):
        by_cell = sparse.csr_array((unlikely, (cell, np.arange(len(cell)))), (cells, len(cell)))
        usual = (by_cell @ unusual) / (by_cell @ spikes[source] + 2 * spikes.mean() + 1)[:, None]
        unusual -= spikes[source, None] * usual[cell]
    names = [*_RATIOS, *(f"{name}, beyond the cells' usual" for name in _RATIOS)]
    values = np.arcsinh(np.hstack([sums, unusual]) / 2)
    directed = np.zeros((len(names), cells, cells), np.float32)
    directed[:, source, target] = values.T

    # How links and other pairs score here tells the pair network how far to trust each ratio.
    whole = {"log pairs tested a cell": np.log(len(source) / cells + 0.1) - 2}
    for pairs, share in {"links": 1 - unlikely, "other pairs": unlikely}.items():
        means = share @ values / (share.sum() + 1)
        whole |= {f"{name}, of {pairs}": mean for name, mean in zip(names, means, strict=True)}
    named = dict(zip(names, directed, strict=True)) | {"tested": chosen}
    return PairFeatures.of(named, {}, {"log spikes tested": np.log1p(spikes) - 5.5}, whole)


@compiled(error_model="numpy", fastmath={"reassoc"})
def _likelihood_ratios(
    logs: np.ndarray,
    odds: np.ndarray,
    responses: np.ndarray,
    importance: np.ndarray,
    population_rate: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """Per source, between bursts and within them: three log ratios, and one's mean given a link.

    ``logs`` holds the unnormalised log-probabilities of the responses without a link, then a link's change.
    """
    sums, linked = np.zeros((len(starts) - 1, _RATIO_COUNT), np.float32), RESPONSE_EDGES[-1]
    for source in range(len(sums)):
        for row in range(starts[source], starts[source + 1]):
            calm = importance[row] / (np.float32(1) + population_rate[row] ** 6)
            busy = importance[row] - calm
            for way in range(3):
                without = with_link = seen = expected = np.float32(0)
                for response in range(RESPONSE_EDGES[way], RESPONSE_EDGES[way + 1]):
                    change, odds_with = (
                        logs[row, linked + response],
                        odds[row, response] * odds[row, linked + response],
                    )
                    without += odds[row, response]
                    with_link += odds_with
                    seen += responses[row, response] * change
                    expected += odds_with * change
                norm = np.log(with_link / without)
                sums[source, way] += calm * (seen - norm)
                sums[source, 4 + way] += busy * (seen - norm)
                if way == 1:
                    sums[source, 3] += calm * (expected / with_link - norm)
                    sums[source, 7] += busy * (expected / with_link - norm)
    return sums
