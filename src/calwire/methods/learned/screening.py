"""A cheap look at every pair of a large recording, for choosing tiles and for the pairs that share none."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit

from calwire._runtime.threads import in_threads
from calwire.core.links import sample_pairs
from calwire.methods.learned.covariances import partial_score, precision_of
from calwire.methods.learned.spike_trains import SpikeTrains
from calwire.methods.products import lagged_products

_BAND_POWER, _SHRINKAGE = -0.7, 1.5
_PARTNERS_PER_CELL = 20
_WEAKEST_PARTNER, _STRONGEST_PARTNER = 2.0, 8.0
_ROWS_AT_ONCE = 128
_PAIRS_FITTED = 1_500_000
# No pair is called a link on this look alone.
_MOST_LOG_ODDS = 0.0


@dataclass(frozen=True)
class Screen:
    """Z-scores for each pair's partial correlation and for the source's lead, and the strongest partners."""

    coupling: np.ndarray
    lead: np.ndarray
    partners: sparse.csr_array


def screen(trains: SpikeTrains) -> Screen:
    trains = replace(trains)  # whose channels, which are large, then end with this function

    def pooled(channel: str, lag: int) -> np.ndarray:
        signal, total = trains.channels[channel], np.zeros((trains.cells, trains.cells), np.float32)
        for frames in filter(len, trains.bands):
            products = lagged_products(signal, signal, frames, lag)
            products -= np.outer(signal[frames].sum(axis=0), signal[frames + lag].sum(axis=0) / len(frames))
            products *= np.float32((1 + trains.level[frames].mean()) ** _BAND_POWER)
            total += products
        return total

    together, lead = in_threads(lambda job: pooled(*(("count2", 0), ("first", 1))[job]), 2, "Screening pairs")
    samples = int(np.sum(trains.band >= 0))
    scale = np.sqrt(together.diagonal() + 0.02 * together.diagonal().mean() + 1e-6)
    lead -= lead.T
    lead /= np.outer(scale, scale)
    coupling = partial_score(precision_of(together, samples, _SHRINKAGE), samples)
    for scores in (coupling, lead):
        low, middle = np.quantile(sample_pairs(scores), (0.16, 0.5))
        scores -= middle
        scores /= middle - low + 1e-12
        np.fill_diagonal(scores, 0)
    return Screen(coupling, lead, _strongest(coupling))


def _strongest(coupling: np.ndarray) -> sparse.csr_array:
    cells = len(coupling)
    best = np.array([np.argpartition(row, -_PARTNERS_PER_CELL)[-_PARTNERS_PER_CELL:] for row in coupling])
    strength = np.take_along_axis(coupling, best, axis=1).clip(_WEAKEST_PARTNER + 0.01, _STRONGEST_PARTNER)
    starts = np.arange(cells + 1) * _PARTNERS_PER_CELL
    partners = sparse.csr_array(((strength - _WEAKEST_PARTNER).ravel(), best.ravel(), starts), coupling.shape)
    return partners.maximum(partners.T)


def fill_unseen(logits: np.ndarray, seen: np.ndarray, look: Screen, positions: np.ndarray | None) -> None:
    """Give each pair that is not `seen` the log-odds that seen pairs like it got, in place."""
    from sklearn.linear_model import LogisticRegression

    cells = len(logits)
    blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, cells, _ROWS_AT_ONCE)]
    walk = sparse.diags_array(1 / np.sqrt(look.partners.sum(axis=1))) @ look.partners
    outputs, inputs = np.zeros((2, cells), np.float32)
    for rows in blocks:
        links = expit(logits[rows]) * seen[rows]
        outputs[rows] = links.sum(axis=1)
        inputs += links.sum(axis=0)

    def features(rows: slice) -> list[np.ndarray]:
        coupling, lead = look.coupling[rows].clip(-3, 12), look.lead[rows].clip(-6, 6)
        shared = (walk[rows] @ walk.T).toarray()
        columns = [coupling, *(np.maximum(coupling - bend, 0) for bend in (1, 3, 6)), lead]
        columns += [np.abs(lead), lead * coupling.clip(0, 4), np.log(shared + 0.01), shared > 0]
        columns += [np.log(outputs[rows, None] + 0.5), np.log(inputs + 0.5)]
        if positions is not None:
            distance = cdist(positions[rows], positions) / np.linalg.norm(np.ptp(positions, axis=0))
            columns += [distance, np.log(distance + 0.3 / np.sqrt(cells))]
        return list(np.broadcast_arrays(*columns))

    rng, share = np.random.default_rng(0), _PAIRS_FITTED / np.count_nonzero(seen)
    examples, chances = [], []
    for rows in blocks:
        chosen = seen[rows] & (rng.random(seen[rows].shape, np.float32) < share)
        examples.append(np.column_stack([column[chosen] for column in features(rows)]))
        chances.append(expit(logits[rows][chosen]))
    # Each pair counts as a link and as none, by its probability.
    table, chance = np.concatenate(examples), np.concatenate(chances)
    labels, weights = np.repeat([1, 0], len(table)), np.concatenate([chance, 1 - chance])
    fit = LogisticRegression(solver="newton-cholesky").fit(np.vstack([table, table]), labels, weights)
    for rows in blocks:
        guess = fit.intercept_[0] + sum(map(np.multiply, fit.coef_[0], features(rows)))
        np.copyto(logits[rows], _MOST_LOG_ODDS - np.logaddexp(0, _MOST_LOG_ODDS - guess), where=~seen[rows])
