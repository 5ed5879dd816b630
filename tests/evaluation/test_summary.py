import numpy as np
import pytest
from sklearn import metrics as reference

from octreview.evaluation.metrics import calibration_metrics
from octreview.evaluation.routing import collapse_notice
from octreview.evaluation.summary import Scored, summarise


def scored(copies=1):
    random = np.random.default_rng(0)
    truth = random.integers(4, size=200)
    probabilities = np.exp(random.normal(size=(200, 4)) + 1.5 * np.eye(4)[truth])
    probabilities /= probabilities.sum(1, keepdims=True)
    scans = np.arange(200).repeat(copies)
    return Scored("ABCD", truth[scans], probabilities.argmax(1)[scans], probabilities[scans], [f"p{n}" for n in scans])


def test_figures_equal_scikit_learns():
    data = scored()
    truth, calls, probabilities, figures = data.truth, data.calls, data.probabilities, summarise(data)
    expected = {
        "accuracy": reference.accuracy_score(truth, calls),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, calls),
        "macro_f1": reference.f1_score(truth, calls, average="macro"),
        "mcc": reference.matthews_corrcoef(truth, calls),
        "nll": reference.log_loss(truth, probabilities),
        "brier": 4 * reference.mean_squared_error(np.eye(4)[truth], probabilities),
        "macro_auroc": reference.roc_auc_score(truth, probabilities, multi_class="ovr"),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["confusion"] == reference.confusion_matrix(truth, calls).tolist()
    assert figures["per_class"]["B"]["precision"] == pytest.approx(reference.precision_score(truth == 1, calls == 1))
    assert figures["per_class"]["B"]["specificity"] == pytest.approx(reference.recall_score(truth != 1, calls != 1))


def test_ece_by_hand():
    # 0.9 and 0.92 share one of the 15 bins, with one right; 0.55 is alone and right.
    probabilities = np.array([[0.9, 0.1], [0.92, 0.08], [0.45, 0.55]])
    ece = calibration_metrics(np.array([0, 1, 1]), np.array([0, 0, 1]), probabilities)["ece"]
    assert ece == pytest.approx(2 / 3 * abs(0.5 - 0.91) + 1 / 3 * abs(1 - 0.55))


def test_intervals_count_patients_not_scans():
    figures = summarise(scored())
    low, high = figures["intervals"]["accuracy"]
    error = np.sqrt(figures["accuracy"] * (1 - figures["accuracy"]) / 200)
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert summarise(scored(copies=10))["intervals"]["accuracy"] == pytest.approx([low, high])


def test_an_absent_class_and_a_single_patient_are_undefined():
    figures = summarise(Scored("AB", np.array([0, 0]), np.array([0, 0]), np.array([[0.9, 0.1]] * 2), ["1", "1"]))
    assert figures["balanced_accuracy"] == 1
    assert figures["per_class"]["B"]["sensitivity"] is figures["mcc"] is figures["intervals"]["accuracy"] is None


def test_collapse_names_the_idle_expert():
    assert collapse_notice(np.full((3, 4), 250)) == ""
    assert "stage 2 expert 3." in collapse_notice(np.array([[250] * 4, [500, 250, 1, 249], [250] * 4]))
