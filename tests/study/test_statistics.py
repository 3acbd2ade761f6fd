"""The tests between conditions, against SciPy and brute force."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from calwire.study.design import Design
from calwire.study.statistics import effect, permutation_tests


def apart(controls, patients, blocks=None):
    sides = [0] * controls + [1] * patients
    return Design.of([f"{unit:03}" for unit in range(len(sides))], blocks or [""] * len(sides), sides)


def paired(units):
    return Design.of([f"{unit:03}" for unit in range(units)] * 2, [""] * 2 * units, [0] * units + [1] * units)


def test_two_groups_agree_with_scipy():
    design, values = apart(5, 7), np.random.default_rng(0).normal(np.arange(12) >= 5)
    exact = stats.permutation_test(
        (values[5:], values[:5]),
        lambda a, b: abs(a.mean() - b.mean()),
        alternative="greater",
        n_resamples=np.inf,
    )
    assert permutation_tests(design, [design.means(values)]).p[0] == pytest.approx(exact.pvalue)
    found, student = effect(design, design.means(values)), stats.ttest_ind(values[5:], values[:5])
    assert (found.low, found.high) == pytest.approx(student.confidence_interval())
    assert found.hedges_g == pytest.approx(student.statistic * np.sqrt(1 / 5 + 1 / 7) * (1 - 3 / 39))


def test_pairs_agree_with_scipy():
    rng = np.random.default_rng(1)
    before = rng.normal(0, 10, 8)
    after = before + rng.normal(0.7, 1, 8)
    design = paired(8)
    rows = design.means(np.concatenate([before, after]))
    exact = stats.permutation_test((after - before,), np.mean, permutation_type="samples")
    assert permutation_tests(design, [rows]).p[0] == pytest.approx(exact.pvalue)
    found = effect(design, rows)
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(after, before).confidence_interval())


def test_blocks_and_a_covariate_agree_with_brute_force():
    rng = np.random.default_rng(2)
    blocks, sides = np.repeat([0, 1], [4, 5]), np.array([0, 0, 1, 1, 0, 0, 0, 1, 1])
    covariate = rng.normal(sides)
    values = rng.normal(5 * blocks + sides + covariate)
    sizes = {
        (*first, *second): None for first in permutations(sides[:4]) for second in permutations(sides[4:])
    }
    for labels in sizes:
        # With the same degrees of freedom, the best fit has the largest t.
        sizes[labels] = -np.linalg.lstsq(np.c_[labels, blocks, 1 - blocks, covariate], values)[1][0]
    expected = np.mean(np.array(list(sizes.values())) >= sizes[tuple(sides)] - 1e-9)
    design = Design.of(list("abcdefghi"), list(map(str, blocks)), sides.tolist())
    assert permutation_tests(design, [design.means(values)], [design.means(covariate)]).p[0] == pytest.approx(
        expected
    )


def test_many_units_are_sampled():
    design, values = apart(20, 20), np.random.default_rng(3).normal(0.5 * (np.arange(40) >= 20))
    assert not design.exact
    expected = stats.ttest_ind(values[:20], values[20:]).pvalue
    assert permutation_tests(design, [values]).p[0] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("design", [apart(5, 5), paired(7), apart(6, 6, list("abababaaabbb"))])
def test_a_family_of_null_measures_errs_in_one_study_of_twenty(design):
    rng = np.random.default_rng(4)
    studies = rng.lognormal(size=(400, 5, len(design.unit))) + 10 * design.stratum
    studies[:, 0, 0] = np.nan
    found = [permutation_tests(design, list(measures)) for measures in studies]
    assert 0.02 < np.mean([np.nanmin(each.corrected) <= 0.05 for each in found]) < 0.075
    assert np.mean([np.nanmin(each.p) <= 0.05 for each in found]) > 0.12


def test_wells_of_one_unit_count_once():
    design = Design.of(["a"] * 12 + ["b"] * 12, [""] * 24, [0] * 12 + [1] * 12)
    rows = design.means(np.arange(24.0))
    assert rows.tolist() == [5.5, 17.5]
    assert np.isnan(permutation_tests(design, [rows]).p[0])


def test_a_block_of_one_condition_gives_no_evidence():
    assert apart(6, 6, list("aaaaaabbbbbb")).unit == []
    assert len(apart(6, 6, list("aaaabbaaaacc")).unit) == 8


@pytest.mark.parametrize("contrasts", [1, 2, 5])
def test_four_units_a_group_or_six_pairs_are_enough_for_any_number_of_contrasts(contrasts):
    for design, enough in ((apart(4, 4), True), (apart(3, 3), False), (paired(6), True), (paired(5), False)):
        values = np.random.default_rng(5).normal(100 * design.level)
        corrected = permutation_tests(design, [values], contrasts=contrasts).corrected[0]
        assert corrected <= 0.05 if enough else np.isnan(corrected)


def test_six_pairs_still_pay_for_their_contrasts():
    """Five null contrasts that each passed at 1 in 32 would err in 15% of studies."""
    design, rng = paired(6), np.random.default_rng(7)
    found = [permutation_tests(design, [rng.normal(size=12)], contrasts=5).corrected[0] for _ in range(1500)]
    assert 0.003 < np.mean(np.array(found) <= 0.05) < 0.017


def test_uneven_plates_give_the_fall_that_each_plate_shows():
    """Most controls are on the quiet plate, and most treated wells on the lively one."""
    blocks, level = list("aaaaaaabbbbbbb"), [0] * 5 + [1] * 2 + [0] * 2 + [1] * 5
    values = np.repeat([1.0, 0.7, 3.0, 2.01], [5, 2, 2, 5])
    design = Design.of(list("abcdefghijklmn"), blocks, level)
    found = effect(design, design.means(values))
    assert (found.reference_mean, found.condition_mean) == pytest.approx((2, 1.355))
    assert 0.30 < -found.difference / found.reference_mean < 0.33


def test_a_value_without_its_pair_enters_no_mean():
    values = np.array([1, 2, 1, 2, 50, np.nan])
    found = effect(paired(3), values)
    assert (found.reference_mean, found.condition_mean) == pytest.approx((1, 2))


def test_a_trend_agrees_with_scipy():
    level = np.repeat([0, 1, 2], [2, 3, 2])
    values = np.random.default_rng(8).normal(level)
    design = Design.of(list("abcdefg"), [""] * 7, level.tolist(), levels=3)
    line = stats.linregress(level, values)
    found = effect(design, values)
    assert (found.reference_mean, found.difference, found.p) == pytest.approx(
        (line.intercept, 2 * line.slope, line.pvalue)
    )
    slopes = [abs(np.dot(values, np.array(each) - 1)) for each in set(permutations(level))]
    expected = np.mean(np.array(slopes) >= abs(values @ (level - 1)) - 1e-9)
    assert permutation_tests(design, [values]).p[0] == pytest.approx(expected)
    assert design.smallest_p() == 2 / len(slopes)


def test_equal_values_and_a_covariate_that_is_the_condition_show_nothing():
    design = apart(5, 5)
    assert permutation_tests(design, [np.full(10, 0.1)]).p[0] == 1
    assert permutation_tests(design, [np.arange(10.0)], [design.level * 2.0]).p[0] == 1
