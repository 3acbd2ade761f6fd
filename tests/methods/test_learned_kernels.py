"""The default method's kernels against plain versions of what they compute."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.signal import lfilter
from scipy.special import log_softmax

from calwire.methods.learned import triggered as layout
from calwire.methods.learned.calibration import piecewise_linear
from calwire.methods.learned.likelihood import _likelihood_ratios
from calwire.methods.learned.network import predict, shipped
from calwire.methods.learned.residuals import _discount
from calwire.methods.learned.spike_trains import COUNT, EARLY, RELEASE, SpikeTrains
from calwire.methods.learned.triggered import RESPONSE_EDGES, TriggeredSamples
from calwire.methods.learned.windows import _EDGES, Windows
from calwire.methods.products import lagged_products, parts_of
from calwire.signals.conditioning import condition


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("density", [0.02, 0.5])
@pytest.mark.parametrize("lag", [-1, 0, 2])
def test_lagged_products_equal_a_dense_product(rng, density, lag):
    x, y = rng.random((2, 3000, 12), np.float32) * (rng.random((2, 3000, 12)) < density)
    frames = np.flatnonzero(rng.random(2990) < 0.8) + 2
    found = lagged_products(sparse.csr_array(x), sparse.csr_array(y), frames, lag)
    np.testing.assert_allclose(found, x[frames].T @ y[frames + lag], rtol=1e-4)


def test_prediction_equals_a_plain_network(rng):
    weights = shipped("spikes")
    rows = rng.standard_normal((2500, len(weights["layer0"])), np.float32)
    group = rng.standard_normal(len(weights["group"]), np.float32) / 10
    context = np.maximum(group @ weights["group"] + weights["group_bias"], 0)
    context = np.maximum(context @ weights["context"] + weights["context_bias"], 0)
    values = rows.astype(float)
    for layer in range(4):
        values = np.maximum(values, 0) if layer else values
        values = values @ weights[f"layer{layer}"] * (1 + context @ weights[f"gain{layer}"])
        values += weights[f"bias{layer}"] + context @ weights[f"shift{layer}"]
    np.testing.assert_allclose(predict(weights, rows, group), values, atol=1e-4 * np.abs(values).max())


def test_a_window_holds_block_means_up_to_a_common_scale(planted):
    windows = Windows(condition(planted[0]))
    frames, total = windows.candidates(3)
    frame, trace = frames[len(frames) // 2], windows.conditioned.traces[3].astype(float)
    means = np.array([trace[frame + a : frame + b].mean() for a, b in pairwise(_EDGES)])
    means -= trace[frame - 3 : frame].mean()
    found = windows.read(3, np.array([frame]), total)[0, : len(means)]
    near = np.abs(means) < 2 * np.abs(means[6:14]).max()  # larger transients farther off are capped
    np.testing.assert_allclose(found[near], means[near] * (found[9] / means[9]), atol=1e-3)


@pytest.fixture
def busy(rng):
    """Six cells' channels as (cell, frame, channel), the same as SpikeTrains, and link probabilities."""
    present = rng.random((6, 4000)) < 0.15
    present[:, :10] = present[:, -10:] = False
    dense = (rng.uniform(0.3, 1, (6, 4000, 4)) * [3, 1, 1, 0.3] * present[..., None]).astype(np.float32)
    start = np.cumsum([0, *present.sum(axis=1)], dtype=np.int32)
    trains = SpikeTrains(
        start, np.nonzero(present)[1].astype(np.int32), dense[present], np.ones(4000, bool), 20.0
    )
    return dense, trains, (rng.uniform(0.1, 1, (6, 6)) * (1 - np.eye(6))).astype(np.float32)


def test_a_sample_holds_each_cells_input_without_the_pairs_own_link(busy):
    dense, trains, probability = busy
    rows, responses, importance, _ = TriggeredSamples(trains, probability).gather(1, np.array([4]), 4000)
    sure = responses[:, 0] < 0.5  # a target that responses is always sampled, if the spike is worth enough
    links = np.maximum(probability - layout._WEAKEST_LINK, 0) / (1 - layout._WEAKEST_LINK)
    kept = np.exp(-1 / (layout._MEMORY_SECONDS * trains.rate))
    links[4, 1] = links[1, 4] = 0

    def window(cell):
        inputs = np.tensordot(links[:, cell], dense, 1)
        past = [lfilter([1], [1, -kept], each[:, RELEASE]) for each in (dense[cell], inputs)]
        coming = lfilter([1], [1, -kept], dense[cell, ::-1, RELEASE])[::-1]
        tracks = [*dense[cell].T, past[0], coming, inputs[:, RELEASE], inputs[:, EARLY], past[1]]
        tracks.append(links[cell] @ dense[..., RELEASE])
        return np.column_stack([np.roll(tracks[channel], -lag) for channel, lag in layout._WINDOW])

    root = np.sqrt(np.hstack([window(4), window(1)[:, layout._KNOWN]]))
    expected = root / (0.6 + 0.15 * root)
    frames = [np.abs(expected - row[: expected.shape[1]]).max(axis=1).argmin() for row in rows]
    np.testing.assert_allclose(rows[:, : expected.shape[1]], expected[frames], atol=3e-3)
    np.testing.assert_allclose(responses[:, :5] @ [0, 1, 2, 3, 5], dense[1, frames, COUNT], atol=1e-5)
    np.testing.assert_allclose(np.add.reduceat(responses, RESPONSE_EDGES[:-1], axis=1), 1, atol=1e-5)
    assert sure.sum() > 30
    assert importance.min() > 0


def test_sampled_samples_stand_for_all_of_a_sources_spikes(busy):
    samples = TriggeredSamples(*busy[1:])
    _, _, importance, starts = samples.gather(0, np.arange(1, 6), 200)
    assert np.diff(starts).max() <= 200
    assert importance.sum() == pytest.approx(samples.spike_counts()[1:].sum(), rel=0.1)


def test_likelihood_ratios_equal_differences_of_log_softmax(rng):
    classes = RESPONSE_EDGES[-1]
    logs = rng.standard_normal((30, 2 * classes), np.float32)
    importance, population_rate = rng.uniform(0.2, 2, (2, 30)).astype(np.float32)
    responses, expected = np.empty((30, classes), np.float32), np.empty((30, 4))
    for way, part in enumerate(map(slice, RESPONSE_EDGES, RESPONSE_EDGES[1:])):
        responses[:, part] = rng.dirichlet(np.ones(part.stop - part.start), 30)
        with_link = log_softmax(logs[:, part] + logs[:, classes:][:, part], axis=1)
        ratio = with_link - log_softmax(logs[:, part], axis=1)
        expected[:, way] = (responses[:, part] * ratio).sum(axis=1)
        if way == 1:
            expected[:, 3] = (np.exp(with_link) * ratio).sum(axis=1)
    calm = 1 / (1 + population_rate[:, None] ** 6)
    expected = np.hstack([expected * calm, expected * (1 - calm)]) * importance[:, None]
    found = _likelihood_ratios(
        logs, np.exp(logs), responses, importance, population_rate, np.array([0, 12, 12, 30])
    )
    np.testing.assert_allclose(
        found, [expected[:12].sum(axis=0), np.zeros(8), expected[12:].sum(axis=0)], atol=1e-4
    )


def test_calibration_never_changes_the_order_of_pairs(rng):
    logits = np.linspace(-15, 15, 200)
    assert (np.diff(piecewise_linear(logits, rng.normal(size=(50, 3))), axis=1) > 0).all()
    np.testing.assert_allclose(piecewise_linear(logits, np.zeros(3)), logits)


def test_a_spike_is_discounted_by_the_known_input_that_came_with_it(rng):
    x, y = rng.random((2, 200, 8), np.float32) * (rng.random((2, 200, 8)) < 0.3)
    links, targets = rng.random((8, 8), np.float32), sparse.csr_array(y)
    _discount(parts_of(sparse.csr_array(x)), parts_of(targets), links.T.copy(), np.arange(199), 1)
    np.testing.assert_allclose(targets.toarray()[1:], y[1:] / (1 + 4 * x[:-1] @ links), rtol=1e-5)
