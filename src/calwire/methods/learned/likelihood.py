"""Evidence for the likelier pairs, spike by spike.

At each of the source's spikes a network predicts the target's answer twice, with a link and without. The log
of the ratio of the two likelihoods, summed over spikes, is the evidence for the link.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import expit

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.methods.learned.network import Weights, predict
from calwire.methods.learned.pair_features import PairFeatures
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.methods.learned.triggered import ANSWER_EDGES, CROWD_NOW, TriggeredSamples

VERDICTS = 8
FEWEST_MOMENTS, _MOST_MOMENTS = 384, 1024
_CANDIDATES_PER_CELL = 44
_MOMENTS_IN_ALL = 4_000_000


def candidates(logits: np.ndarray) -> np.ndarray:
    """The pairs worth a closer look: the likeliest, and the reverse of those, since direction is hard."""
    promise = np.maximum(logits, logits.T - 2)
    cells = len(logits)
    count = min(_CANDIDATES_PER_CELL * cells, cells * (cells - 1))
    return promise >= np.partition(promise, -count, axis=None)[-count]


def target_groups(measured: PairFeatures, graph: PairFeatures) -> np.ndarray:
    """What the witness network knows of each target and of the recording."""
    whole = np.concatenate([measured.whole, graph.whole])
    return np.hstack([measured.cell, graph.cell, np.tile(whole, (len(graph.cell), 1))], dtype=np.float32)


def witness_evidence(
    trains: SpikeTrains, logits: np.ndarray, groups: np.ndarray, weights: Weights
) -> PairFeatures:
    cells, probability, chosen = trains.cells, expit(logits), candidates(logits)
    moments = TriggeredSamples(trains, probability)
    spikes = moments.spike_counts().astype(np.float32)
    most = int(np.clip(_MOMENTS_IN_ALL / chosen.sum(), FEWEST_MOMENTS, _MOST_MOMENTS))

    def hear(target: int) -> np.ndarray:
        rows, answers, importance, starts = moments.gather(target, np.flatnonzero(chosen[:, target]), most)
        logs = predict(weights, rows, groups[target]).clip(-25, 25)
        return _likelihood_ratios(logs, np.exp(logs), answers, importance, rows[:, CROWD_NOW].copy(), starts)

    sums = np.concatenate(in_threads(hear, cells, "Reading spike by spike"))
    target, source = np.nonzero(chosen.T)
    # What all the unlikely pairs of a cell show is a trait of that cell, and no sign of a link.
    unlikely, unusual = 1 - probability[source, target], sums.copy()
    for cell in (target, source, target):
        by_cell = sparse.csr_array((unlikely, (cell, np.arange(len(cell)))), (cells, len(cell)))
        usual = (by_cell @ unusual) / (by_cell @ spikes[source] + 2 * spikes.mean() + 1)[:, None]
        unusual -= spikes[source, None] * usual[cell]
    directed = np.zeros((cells, cells, 2 * VERDICTS + 1), np.float32)
    directed[source, target] = np.hstack(
        [np.arcsinh(sums / 2), np.arcsinh(unusual / 2), np.ones((len(sums), 1))]
    )

    # How links and other pairs answer here tells the pair network how far to trust each verdict.
    whole = [share @ directed[source, target, :-1] / (share.sum() + 1) for share in (1 - unlikely, unlikely)]
    return PairFeatures(
        directed, np.empty((cells, cells, 0), np.float32), np.log1p(spikes)[:, None] - 5.5,
        np.hstack([*whole, np.log(most / 600)], dtype=np.float32),
    )  # fmt: skip


@compiled(error_model="numpy", fastmath={"reassoc"})
def _likelihood_ratios(
    logs: np.ndarray,
    odds: np.ndarray,
    answers: np.ndarray,
    importance: np.ndarray,
    population_rate: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """Per source, between bursts and within them: three log ratios, and one's mean given a link.

    ``logs`` holds the unnormalised log-probabilities of the answers without a link, then a link's change.
    """
    sums, linked = np.zeros((len(starts) - 1, VERDICTS), np.float32), ANSWER_EDGES[-1]
    for source in range(len(sums)):
        for row in range(starts[source], starts[source + 1]):
            calm = importance[row] / (np.float32(1) + population_rate[row] ** 6)
            busy = importance[row] - calm
            for way in range(3):
                without = with_link = seen = expected = np.float32(0)
                for answer in range(ANSWER_EDGES[way], ANSWER_EDGES[way + 1]):
                    change, odds_with = (
                        logs[row, linked + answer],
                        odds[row, answer] * odds[row, linked + answer],
                    )
                    without += odds[row, answer]
                    with_link += odds_with
                    seen += answers[row, answer] * change
                    expected += odds_with * change
                norm = np.log(with_link / without)
                sums[source, way] += calm * (seen - norm)
                sums[source, 4 + way] += busy * (seen - norm)
                if way == 1:
                    sums[source, 3] += calm * (expected / with_link - norm)
                    sums[source, 7] += busy * (expected / with_link - norm)
    return sums
