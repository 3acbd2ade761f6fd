"""The solvers against scikit-learn and closed forms, and the rankings against planted wiring."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import Lasso

import calwire
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods import METHODS
from calwire.methods.regression import null, solvers
from calwire.methods.regression.design import Design

both_methods = pytest.mark.parametrize("method", ["sparse", "bayes"])


def filmed(spikes, rng, rate=30):
    return Recording(lfilter([1], [1, -0.92], spikes, axis=0) + rng.normal(0, 0.12, spikes.shape), rate)


def best(result, count):
    return {(int(source) - 1, int(target) - 1) for source, target, *_ in result.links(top=count).rows()}


def fitted(correlation, **shrinkage):
    design = Design(correlation, np.full(len(correlation), 1e-3, np.float32), np.ones(len(correlation)))
    return 1e-3 * solvers.fit(design, np.array([0]), **shrinkage)[0][:, 0]


@pytest.fixture(scope="module")
def variables():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 40)) @ (np.eye(40) + 0.1 * rng.normal(size=(40, 40)))
    return (values - values.mean(axis=0)) / values.std(axis=0)


def test_the_lasso_equals_scikit_learns(variables):
    correlation = np.corrcoef(variables.T).astype(np.float32)
    coefficients = fitted(correlation, penalty=80.0)
    expected = Lasso(alpha=0.08, tol=1e-10).fit(variables[:, 1:], variables[:, 0]).coef_
    assert 0 < np.count_nonzero(expected) < 39
    np.testing.assert_allclose(coefficients[1:], expected, atol=1e-3)


def test_a_spike_as_wide_as_the_slab_is_ridge_regression(variables):
    correlation = np.corrcoef(variables.T).astype(np.float32)
    coefficients = fitted(correlation, prior=(0.2, 2.0, 2.0))
    expected = np.linalg.solve(correlation[1:, 1:] + np.eye(39) / 2, correlation[0, 1:])
    np.testing.assert_allclose(coefficients[1:], expected, atol=1e-3)


def test_detours_equal_a_plain_search():
    coupling = np.random.default_rng(0).uniform(2.1, 9, (9, 9))
    coupling += coupling.T
    expected = np.minimum(coupling[:, None, :], coupling[None, :, :]).max(axis=2)
    np.testing.assert_array_equal(null.best_detours(coupling), expected)


def test_the_empirical_null_tells_links_apart_when_shifted_and_widened():
    rng = np.random.default_rng(0)
    real = rng.random((200, 200)) < 0.04
    scores = 50 + 7 * (rng.normal(size=real.shape) + 4 * real)
    odds = null.odds_above_null(null.against_null(scores, 1e-9))
    assert real[odds > 2].mean() > 0.9
    assert (odds[real] > 2).mean() > 0.75


@both_methods
def test_a_chain_ranks_above_its_shortcuts(method):
    rng = np.random.default_rng(1)
    spikes = (rng.random((20_000, 30)) < 0.006).astype(float)
    links = {(cell, cell + 1) for cell in range(29) if cell % 3 < 2}
    for source, target in sorted(links):
        spikes[1:, target] += spikes[:-1, source] * (rng.random(len(spikes) - 1) < 0.6)
    assert best(calwire.infer(filmed(spikes, rng), method), len(links)) == links


@both_methods
def test_doublets_give_the_direction_within_a_frame(method):
    rng = np.random.default_rng(3)
    spikes = (rng.random((60_000, 30)) < 0.01).astype(float)
    spikes += spikes * (rng.random(spikes.shape) < 0.03)
    together = rng.random((len(spikes), 10)) < 0.0006
    spikes[:, :10], spikes[:, 10:20] = spikes[:, :10] + together, spikes[:, 10:20] + 2 * together
    assert best(calwire.infer(filmed(spikes, rng), method), 10) == {(cell, cell + 10) for cell in range(10)}


@both_methods
def test_traces_without_spikes_are_declined(method):
    waves = lfilter([1], [1, -1.9, 0.905], np.random.default_rng(0).normal(size=(3000, 20)), axis=0)
    result = calwire.infer(Recording(waves, 5), method)
    assert "no spike-like" in result.unresolved
    assert result.links().is_empty()


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"learned"}))
def test_rankings_claim_no_error_rate(method, planted):
    with pytest.raises(InputError, match="top="):
        calwire.infer(planted[0], method).links(fdr=0.1)


@pytest.mark.parametrize("penalty", [0, -1, "none", True, float("nan")])
def test_a_bad_penalty_is_refused(penalty, planted):
    with pytest.raises(InputError, match="penalty"):
        calwire.infer(planted[0], "sparse", penalty=penalty)
