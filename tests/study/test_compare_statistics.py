"""The tests between conditions, against SciPy and brute force."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from calwire.study.footing import Footing, footings
from calwire.study.judging import judge_wiring
from calwire.study.matching import Matching
from calwire.study.outcome import Contrast
from calwire.study.statistics import Design, effect, permutation_tests, units_needed
from calwire.study.work import Summary


def apart(controls, patients, blocks=None):
    sides = [False] * controls + [True] * patients
    return Design.of([f"{unit:03}" for unit in range(len(sides))], blocks or [""] * len(sides), sides)


def paired(units):
    return Design.of(
        [f"{unit:03}" for unit in range(units)] * 2, [""] * 2 * units, [False] * units + [True] * units
    )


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
    assert found.standardised == pytest.approx(student.statistic * np.sqrt(1 / 5 + 1 / 7) * (1 - 3 / 39))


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
    design = Design.of(list("abcdefghi"), list(map(str, blocks)), list(map(bool, sides)))
    assert permutation_tests(design, [design.means(values)], design.means(covariate)).p[0] == pytest.approx(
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
    design = Design.of(["a"] * 12 + ["b"] * 12, [""] * 24, [False] * 12 + [True] * 12)
    rows = design.means(np.arange(24.0))
    assert rows.tolist() == [5.5, 17.5]
    assert np.isnan(permutation_tests(design, [rows]).p[0])


def test_a_block_of_one_condition_gives_no_evidence():
    assert apart(6, 6, list("aaaaaabbbbbb")).unit == []
    assert len(apart(6, 6, list("aaaabbaaaacc")).unit) == 8


@pytest.mark.parametrize("contrasts", [1, 2, 5])
def test_the_units_asked_for_are_just_enough(contrasts):
    each, pairs = units_needed(contrasts)
    for design, enough in (
        (apart(each, each), 1),
        (apart(each - 1, each - 1), 0),
        (paired(pairs), 1),
        (paired(pairs - 1), 0),
    ):
        values = np.random.default_rng(5).normal(100 * design.treated)
        corrected = permutation_tests(design, [values], contrasts=contrasts).corrected[0]
        assert corrected <= 0.05 if enough else np.isnan(corrected)


def test_equal_values_and_a_covariate_that_is_the_condition_show_nothing():
    design = apart(5, 5)
    assert permutation_tests(design, [np.full(10, 0.1)]).p[0] == 1
    assert permutation_tests(design, [np.arange(10.0)], design.treated * 2.0).p[0] == 1


def summaries(**columns):
    usual = {"rate": 20, "seconds": 600, "active_cells": 50, "noise": 0.05, "burst_rate": 0.1}
    usual |= {"density": 0.1, "clustering": 0.2, "reciprocity": 0.2}
    table = {name: np.broadcast_to(values, 16) for name, values in (usual | columns).items()}
    return [Summary({name: float(values[row]) for name, values in table.items()}) for row in range(16)]


@pytest.mark.parametrize(("real", "verdict"), [(0, "confounded"), (0.05, "changed")])
def test_bursting_does_not_pass_for_wiring(real, verdict):
    rng, design, contrast = np.random.default_rng(6), apart(8, 8), Contrast("patient", "control", "")
    bursting = rng.normal(0.6 * design.treated, 0.2)
    density = 0.1 + 0.03 * bursting + real * design.treated + rng.normal(0, 0.002, 16)
    figures = summaries(burst_rate=0.1 * np.exp(bursting), density=density)
    judge_wiring(contrast, design, figures, {Footing(Matching()): figures}, 1)
    assert [each.verdict for each in contrast.outcomes] == [verdict, "no clear change", "no clear change"]


def test_only_what_goes_with_the_condition_is_matched():
    design = apart(8, 8)
    assert footings([design], summaries(rate=[10, 20] * 8)) == [Footing(Matching())]
    footing, shared = footings(
        [design], summaries(seconds=np.repeat([600, 300], 8), noise=np.repeat([0.1, 0.05], 8))
    )
    assert footing.matching == Matching(seconds=300, noise=0.1)
    assert shared.matching == Matching(seconds=300, noise=0.1, shared=True)
    found = footings([design], summaries(active_cells=np.repeat([80, 50], 8)))
    assert [each.matching.cells for each in found] == [50, None]
