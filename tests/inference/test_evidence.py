import gc
import weakref
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import calwire
from calwire.analysis.transmission import Correlator
from calwire.inference.evidence import Estimated
from tests.inference.planted import CELLS, SECONDS, recorded


@pytest.fixture(scope="module")
def recording():
    return recorded({(0, 1): 0.3, (2, 3): 0.2, (4, 5): 0.3}, seed=1)


def test_a_planted_link_is_measured_and_its_reverse_and_an_unlinked_pair_are_not_claimed(recording):
    link, reverse, unlinked = (calwire.evidence(recording, *pair) for pair in ("12", "21", "78"))
    assert link.transmission == pytest.approx(0.3, rel=0.4)
    assert 0 < link.interval[0] < 0.3 < link.interval[1]
    assert 0 < link.lag < 0.03
    assert link.cautions == []
    assert np.sum(link.observed - link.expected) == pytest.approx(0.3, rel=0.5)
    assert reverse.interval[0] <= 0
    assert "reverse link" in reverse.cautions[0]
    assert abs(unlinked.transmission) < 0.07
    source, target = link.response[link.times > 0].max(axis=0)
    assert 0.15 < target / source < 0.5
    assert link.examples.shape == (4, len(link.times), 2)


def test_a_stimulus_that_drives_both_cells_is_no_link():
    onsets = np.arange(2, SECONDS - 2, 2.5) + 0.01
    blind = recorded({}, seed=2, shared=onsets)
    told = blind.replace(
        stimuli={"onset": onsets, "duration": 0 * onsets, "trial_type": ["tone"] * len(onsets)}
    )
    assert calwire.evidence(blind, 0, 1).transmission > 0.2
    assert abs(calwire.evidence(told, 0, 1).transmission) < 0.1


def test_correlograms_agree_with_a_plain_sum_and_never_reach_across_a_join():
    spikes = (np.random.default_rng(0).random((3, 3000)) < 0.05).astype(np.float32)
    correlator = Correlator(sparse.csr_array(spikes), calwire.Recording(spikes.T, 10, joins=[1000]))
    pairs = np.array([2, 0]), np.array([0, 1])
    observed, _ = correlator.correlograms(*pairs, correlator.peaks(*pairs))
    for row, source, target in zip(observed, *pairs, strict=True):
        triggers, padded = spikes[source] * correlator.weights, np.pad(spikes[target], 50)
        plain = [triggers @ padded[50 + lag :][:3000] / triggers.sum() for lag in correlator.lags]
        np.testing.assert_allclose(row, plain, atol=1e-5)
    assert not correlator.weights[997:1003].any()


def test_many_pairs_at_once_give_the_same_with_nan_for_an_excluded_cell(recording):
    traces = recording.traces.copy()
    traces[:, 1] = 0
    broken = recording.replace(traces=traces)
    found = Estimated(broken).correlograms(np.array([4, 0, 2]), np.array([5, 1, 3]))
    assert np.isnan(found.transmission[1])
    alone = calwire.evidence(broken, 2, 3)
    np.testing.assert_allclose(
        [*found.interval[2], *found.expected[2]], [*alone.interval, *alone.expected], 1e-4
    )
    with pytest.raises(calwire.InputError, match="left the cell '2' out"):
        calwire.evidence(broken, 0, 1)
    kept = weakref.ref(broken)
    del broken
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize("pair", [("1", "nobody"), ("1", "1"), (0, CELLS), (0.5, 1)])
def test_a_bad_pair_is_refused(recording, pair):
    with pytest.raises(calwire.InputError):
        calwire.evidence(recording, *pair)


def test_the_figure_shows_the_evidence(recording, tmp_path):
    figure = calwire.figures.link(recording, "1", "2")
    figure.savefig(tmp_path / "link.png")
    heights = [bar.get_height() for bar in figure.axes[0].patches]
    np.testing.assert_allclose(heights, calwire.evidence(recording, "1", "2").observed)


def test_pairs_to_test_have_matched_controls_and_are_read_back(recording, tmp_path):
    # Names that could be taken for places, as suite2p's are.
    result = replace(calwire.infer(recording, "xcorr"), names=list("9876543210"))
    rates = np.repeat([0.1, 2.0], 5)
    result.activity_measures.cells["event_rate"][:] = rates
    confidence = np.zeros((CELLS, CELLS))
    confidence[0, 1] = confidence[2, 7] = confidence[5, 6] = 1
    result = replace(result, scores=confidence, confidence=confidence)
    path = tmp_path / "pairs.csv"
    table = calwire.pairs_to_test(result, path)
    links, controls = table[::2], table[1::2]
    assert set(links["source_name"] + links["target_name"]) == {"98", "72", "43"}
    assert not {"98", "72", "43", "89", "27", "34"} & set(controls["source_name"] + controls["target_name"])
    assert links.select("source_rate", "target_rate").equals(controls.select("source_rate", "target_rate"))
    assert (links["distance"] - controls["distance"]).abs().max() < 0.15
    with pytest.raises(calwire.InputError, match="exists"):
        calwire.pairs_to_test(result, path)

    def fill_in(*answers):
        pl.read_csv(path).with_columns(connected=pl.Series(answers)).write_csv(path)

    fill_in("yes", "no", "yes", "no", "untested", "no")
    accuracy = calwire.evaluate(result, path)
    assert (accuracy.auroc, accuracy.true_links, accuracy.tested_pairs) == (1, 2, 5)
    fill_in("yes", *["untested"] * 5)
    assert np.isnan(calwire.load_wiring(path, names=result.names)).sum() == CELLS * (CELLS - 1) - 1
