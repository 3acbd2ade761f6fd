"""Accuracy against known wiring."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import calwire

WIRING = np.array([[0, 1, 1], [0, 0, -1], [1, 0, 0]])


def test_measures_agree_with_scikit_learn_on_tied_scores():
    rng = np.random.default_rng(0)
    wiring = rng.choice([-1, 0, 1], (30, 30))
    scores = (rng.normal(size=(30, 30)) + (wiring > 0)).round()
    pairs = ~np.eye(30, dtype=bool)
    accuracy = calwire.evaluate(scores, wiring)
    assert accuracy.auroc == pytest.approx(roc_auc_score(wiring[pairs] > 0, scores[pairs]))
    assert accuracy.average_precision == pytest.approx(
        average_precision_score(wiring[pairs] > 0, scores[pairs])
    )


@pytest.mark.parametrize(("reverse", "direction"), [(0, 1), (5, 0.5), (9, 0), (np.nan, 1)])
def test_direction_counts_only_one_way_links_and_half_a_tie(reverse, direction):
    scores = [[0, 5, 1], [reverse, 0, 8], [2, 0, 0]]
    assert calwire.evaluate(scores, WIRING).direction == direction


def test_excluded_pairs_rank_below_negative_scores():
    assert calwire.evaluate(np.where(WIRING > 0, np.nan, -1e30), WIRING).auroc == 0


@pytest.mark.parametrize(("wiring", "cause"), [(np.eye(3), "no pair"), (np.eye(4), "for 4 cells")])
def test_unfit_wiring_is_refused(wiring, cause):
    with pytest.raises(calwire.InputError, match=cause):
        calwire.evaluate(np.ones((3, 3)), wiring)


@pytest.mark.parametrize("seed", range(10))
def test_both_areas_equal_scikit_learns_through_ties_and_nan(seed):
    rng = np.random.default_rng(seed)
    wiring, pairs = rng.random((25, 25)) < 0.2, ~np.eye(25, dtype=bool)
    scores = np.round(rng.normal(wiring, 1), seed % 4)
    scores[seed], scores[:, seed] = np.nan, np.nan
    accuracy, ranked = calwire.evaluate(scores, wiring), np.nan_to_num(scores, nan=-99)[pairs]
    assert accuracy.auroc == pytest.approx(roc_auc_score(wiring[pairs], ranked))
    assert accuracy.average_precision == pytest.approx(average_precision_score(wiring[pairs], ranked))


@pytest.mark.parametrize(("kind", "sign"), [("excitatory", 1), ("inhibitory", -1)])
def test_untested_pairs_count_for_nothing(kind, sign):
    rng = np.random.default_rng(0)
    wiring = rng.choice([-1, 0, 1, np.nan], (30, 30))
    scores = rng.normal(size=(30, 30)) + (wiring == sign)
    tested = ~np.isnan(wiring) & ~np.eye(30, dtype=bool)
    for given in (wiring, np.ma.array(np.nan_to_num(wiring), mask=np.isnan(wiring))):
        accuracy = calwire.evaluate(scores, given, kind=kind)
        assert accuracy.tested_pairs == tested.sum()
        assert accuracy.auroc == pytest.approx(roc_auc_score(wiring[tested] == sign, scores[tested]))
        assert accuracy.average_precision == pytest.approx(
            average_precision_score(wiring[tested] == sign, scores[tested])
        )


def test_few_patched_pairs_in_the_worst_order_score_nothing(tmp_path):
    scores = np.zeros((40, 40))
    scores[0, 1], scores[2, 3], scores[1, 0], scores[4, 5] = 1, 2, 3, 4
    (tmp_path / "pairs.csv").write_text("pre,post,connected\n1,2,1\n3,4,1\n2,1,0\n5,6,0\n")
    accuracy = calwire.evaluate(scores, tmp_path / "pairs.csv")
    assert (accuracy.auroc, accuracy.direction, accuracy.tested_pairs) == (0, 0, 4)
