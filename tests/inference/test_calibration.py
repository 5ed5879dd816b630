import numpy as np
import pytest
from scipy.special import softmax

from octreview.inference.calibration import calls_of, fit_temperature, fit_threshold, tempered
from octreview.models.card import Card, CascadeSpec, MoESpec

CLASSES = ["CNV", "NORMAL", "DME", "DRUSEN"]
PLAIN, STAGED = (Card(name="m", network=spec, classes=CLASSES) for spec in (MoESpec(), CascadeSpec()))


def drawn(spread, scans=5000):
    """Logits, and classes that follow them exactly."""
    random = np.random.default_rng(0)
    logits = random.normal(0, spread, (scans, 4))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(1)


@pytest.mark.parametrize(("excess", "may_sharpen", "expected"), [(3, False, 3), (0.5, True, 0.5), (0.5, False, 1)])
def test_the_temperature_undoes_overconfidence_and_sharpens_only_if_allowed(excess, may_sharpen, expected):
    logits, truth = drawn(2)
    assert fit_temperature(softmax(excess * logits, 1), truth, PLAIN, may_sharpen) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("card", [PLAIN, STAGED])
def test_no_temperature_changes_a_call(card):
    probabilities = softmax(drawn(1)[0], 1)
    for temperature in (0.3, 5):
        changed = tempered(probabilities, temperature, card)
        assert np.array_equal(calls_of(changed, card), calls_of(probabilities, card))
        np.testing.assert_allclose(changed.sum(1), 1)


def test_few_of_the_calls_above_the_threshold_are_wrong():
    logits, truth = drawn(14)
    probabilities = softmax(logits, 1)
    sure, wrong = probabilities.max(1) >= fit_threshold(probabilities, truth, PLAIN), probabilities.argmax(1) != truth
    assert wrong[sure].mean() < 0.025 < 0.04 < wrong.mean() and sure.mean() >= 0.85
