import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from octreview.evaluation.agreement import bland_altman, cohen, fleiss, intraclass_correlation, weighted_kappa


def test_cohens_kappa_is_scikit_learns_and_its_interval_comes_from_patients():
    random = np.random.default_rng(0)
    first = random.choice(["A", "B", "C"], 200, p=[0.6, 0.3, 0.1])
    pairs = np.column_stack([first, np.where(random.random(200) < 0.7, first, random.choice(["A", "D"], 200))])
    kappa = cohen(pairs, [""] * 200)
    assert kappa.value == pytest.approx(cohen_kappa_score(*pairs.T))
    slow = [cohen_kappa_score(*pairs[random.integers(200, size=200)].T) for _ in range(400)]
    assert kappa.interval == pytest.approx(np.quantile(slow, [0.025, 0.975]), abs=0.02)
    assert cohen(pairs.repeat(9, 0), list(map(str, np.arange(200).repeat(9)))).interval == pytest.approx(kappa.interval)


def test_fleiss_kappa_by_hand():
    # Pairs agree in 1, 1/3, 1/3 and 1 of cases; A has 7 of 12 ratings.
    chance = (7 / 12) ** 2 + (5 / 12) ** 2
    assert fleiss(["AAA", "AAB", "ABA", "BBB"], [""] * 4).value == pytest.approx((2 / 3 - chance) / (1 - chance))


def test_with_one_class_kappa_is_undefined_and_one_patient_gives_no_interval():
    assert cohen([["A", "A"]] * 3, [""] * 3).value is None
    assert fleiss(["AB", "AA", "BBB"], ["7"] * 3).interval is None


def test_weighted_kappa_is_scikit_learns_and_counts_a_step_that_nobody_used():
    random = np.random.default_rng(0)
    first = random.choice([0, 1, 3, 4], 100)
    pairs = np.column_stack([first, np.where(random.random(100) < 0.6, first, random.choice([0, 1, 4], 100))])
    expected = cohen_kappa_score(*pairs.T, labels=range(5), weights="linear")
    assert weighted_kappa(pairs, 5, [""] * 100).value == pytest.approx(expected)


def test_the_correlation_is_that_of_shrout_and_fleiss_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert intraclass_correlation(ratings, [""] * 6).value == pytest.approx(0.29, abs=0.001)
    assert intraclass_correlation([[5, 5]] * 3, [""] * 3).value is None


def test_the_limits_of_agreement_are_those_of_bland_and_altmans_peak_flows():
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    plot = bland_altman(list(zip(large, mini, strict=True)))
    assert plot.bias == pytest.approx(-2.1, abs=0.05)
    assert plot.limits == pytest.approx([-2.1 - 1.96 * 38.8, -2.1 + 1.96 * 38.8], abs=0.1)
