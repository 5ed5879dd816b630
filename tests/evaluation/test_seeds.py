import numpy as np
import pytest

from octreview.evaluation.routing import routing_entropy
from octreview.evaluation.seeds import hierarchical_bootstrap, holm


def test_holm_by_hand():
    adjusted = holm([0.04, 0.01, np.nan, 0.03, 0.6])
    assert adjusted == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True)


def test_seeds_that_agree_leave_the_patients_whole_variance_unless_drawn_as_in_the_paper():
    patients = np.random.default_rng(0).normal(1, 1, 5000)
    shared, anew = (hierarchical_bootstrap(np.ones(3), np.stack([patients] * 3), same) for same in (True, False))
    assert shared.interval == pytest.approx(np.quantile(patients, [0.025, 0.975]))
    assert shared.p == pytest.approx(0.317, abs=0.02)
    assert np.ptp(anew.interval) == pytest.approx(np.ptp(shared.interval) / 3**0.5, rel=0.05)


def test_seeds_that_disagree_widen_the_interval():
    observed = np.array([1.0, 2.0, 6.0])
    result = hierarchical_bootstrap(observed, observed[:, None].repeat(5000, 1), same_patients=True)
    assert (result.value, result.interval, result.p) == (3, [1, 6], pytest.approx(2 / 5001))


def test_entropy_runs_from_collapse_to_even_use():
    assert routing_entropy(np.array([[9, 0, 0, 0], [5, 5, 0, 0], [2, 2, 2, 2]])) == pytest.approx([0, 0.5, 1])
