import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from octreview.evaluation.agreement import cohen, fleiss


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
