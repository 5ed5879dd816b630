"""A validation's figures are checked against scikit-learn and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import made_up_question
from scipy import stats
from sklearn import metrics

from octreview.analysis.cohort import gather
from octreview.analysis.validation.operating_point import OperatingPoint, parse_sensitivity
from octreview.analysis.validation.population import EYE, SCAN
from octreview.analysis.validation.run import Wanted, validate
from octreview.analysis.validation.subgroups import cells_of, grouping_of
from octreview.analysis.validation.tasks import AS_ERRORS, CLASSES, OPERATING, REFUSALS, SCREENING, FigureKey
from octreview.domain.classes import DEFAULT_CLASSES
from octreview.domain.scan import Laterality, Scan
from octreview.errors import UserError
from octreview.models.card import seen_key

PATIENTS = 60


class Clinic:
    """Each patient has one label and from one to six scans, and some patients are hard for both models."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.patients = np.repeat(np.arange(PATIENTS), random.integers(1, 7, PATIENTS))
        self.truth = self.patients % 4
        lead = (random.uniform(0, 3, PATIENTS)[self.patients, None]) * np.eye(4)[self.truth]
        odds = {name: np.exp(lead + random.normal(size=lead.shape)) for name in "ab"}
        self.p = {name: (of / of.sum(1, keepdims=True)).astype(np.float32) for name, of in odds.items()}
        self.scans = [
            Scan(f"{seed}-{number}.png", 0, f"P{patient}", DEFAULT_CLASSES[patient % 4], eye=Laterality.LEFT)
            for number, patient in enumerate(self.patients)
        ]
        self.question = made_up_question(self.scans, self.p)
        self.is_north = self.patients < 35
        self.is_ill = self.truth != 3

    def abnormal(self, model):
        return self.p[model].astype(float)[:, :3].sum(1)


@pytest.fixture(scope="module")
def clinic():
    return Clinic(0)


@pytest.fixture(scope="module")
def validation(clinic):
    sites = grouping_of("site", cells_of(clinic.scans, np.where(clinic.is_north, "north", "south")))
    return validate(clinic.question, [sites], Wanted(0.9))


def test_figures_in_all_and_in_a_subgroup_are_scikit_learns(clinic, validation):
    north, _ = validation.subgroups("site")
    for group, among in ((validation.overall(), slice(None)), (north, clinic.is_north)):
        truth, p, is_ill = clinic.truth[among], clinic.p["a"][among], clinic.is_ill[among]
        calls = p.argmax(1)
        expected = {
            FigureKey(CLASSES, "accuracy"): metrics.accuracy_score(truth, calls),
            FigureKey(CLASSES, "balanced_accuracy"): metrics.balanced_accuracy_score(truth, calls),
            FigureKey(CLASSES, "macro_f1"): metrics.f1_score(truth, calls, average="macro"),
            FigureKey(CLASSES, "mcc"): metrics.matthews_corrcoef(truth, calls),
            FigureKey(CLASSES, "macro_auroc"): metrics.roc_auc_score(truth, p, multi_class="ovr"),
            FigureKey(CLASSES, "precision", "DME"): metrics.precision_score(truth == 1, calls == 1),
            FigureKey(CLASSES, "specificity", "CNV"): metrics.recall_score(truth != 0, calls != 0),
            FigureKey(SCREENING, "sensitivity"): metrics.recall_score(is_ill, calls != 3),
            FigureKey(SCREENING, "specificity"): metrics.recall_score(~is_ill, calls == 3),
            FigureKey(SCREENING, "ppv"): metrics.precision_score(is_ill, calls != 3),
            FigureKey(SCREENING, "npv"): metrics.precision_score(~is_ill, calls == 3),
            FigureKey(SCREENING, "auroc"): metrics.roc_auc_score(is_ill, clinic.abnormal("a")[among]),
        }
        assert {key: group.estimates["a"][key].value for key in expected} == pytest.approx(expected)
        accuracy = group.estimates["a"][FigureKey(CLASSES, "accuracy")]
        assert (accuracy.hits, accuracy.out_of, group.size) == ((truth == calls).sum(), len(truth), len(truth))
    assert north.patients == 35


def test_intervals_are_scipys_from_resampling_patients(clinic, validation):
    sizes = np.bincount(clinic.patients)
    right = {name: np.bincount(clinic.patients, p.argmax(1) == clinic.truth) for name, p in clinic.p.items()}

    def by_scipy(counts):
        def share(hits, scans, axis):
            return hits.sum(axis) / scans.sum(axis)

        result = stats.bootstrap((counts, sizes), share, paired=True, method="percentile", random_state=1)
        return pytest.approx(list(result.confidence_interval), abs=0.008)

    key, overall = FigureKey(CLASSES, "accuracy"), validation.overall()
    assert overall.estimates["a"][key].interval == by_scipy(right["a"])
    assert overall.differences["a"][key].interval == by_scipy(right["a"] - right["b"])
    assert not overall.differences["b"]


@pytest.mark.parametrize("missed", [0, 2])
def test_a_share_with_the_errors_of_few_patients_has_the_exact_interval(missed):
    scans = [Scan(f"{number}.png", 0, f"P{number // 2}", "DME") for number in range(24)]
    calls = ["NORMAL"] * 2 * missed + ["DME"] * (24 - 2 * missed)
    estimate = validate(made_up_question(scans, {"a": calls})).overall().estimates["a"][SCREENING, "sensitivity", ""]
    assert estimate.interval == pytest.approx(list(stats.binomtest(12 - missed, 12).proportion_ci()))


def test_a_threshold_is_the_roc_curves_and_holds_on_another_set(clinic, validation, tmp_path):
    _, found, thresholds = metrics.roc_curve(clinic.is_ill, clinic.abnormal("a"), drop_intermediate=False)
    threshold = thresholds[np.argmax(found >= 0.9)]
    assert validation.thresholds["a"][SCAN] == pytest.approx(threshold)
    assert validation.value("sensitivity", unit=EYE, task=OPERATING) >= 0.9

    validation.operating_point.save(tmp_path / "p.json")
    other = Clinic(1)
    applied = validate(other.question, operating=OperatingPoint.read(tmp_path / "p.json"))
    is_called = other.abnormal("a") >= threshold
    assert applied.value("sensitivity", task=OPERATING) == pytest.approx(is_called[other.is_ill].mean())
    assert applied.value("specificity", task=OPERATING) == pytest.approx(1 - is_called[~other.is_ill].mean())
    with pytest.raises(UserError, match="other models"):
        validate(made_up_question(other.scans, {"c": other.p["a"]}), operating=validation.operating_point)


def test_the_patients_that_a_threshold_was_chosen_on_do_not_test_it():
    scans = [Scan(f"{number}.png", 0, f"P{number // 2}", "DME") for number in range(6)]
    question = made_up_question(scans, {"a": ["DME"] * 6})
    point = validate(replace(question, listed=question.listed[:1]), operating=Wanted(1)).operating_point
    assert validate(question, operating=point).overall().estimates["a"][OPERATING, "sensitivity", ""].out_of == 4


def test_all_models_get_the_same_scans_and_no_answer_vanishes():
    labels = ["AMD", "AMD", "DME", "DME", "NORMAL", "NORMAL", "RVO", "", "7"]
    scans = [Scan(f"{number}.png", label=label) for number, label in enumerate(labels)]
    answers = {
        "a": ["CNV", "DRUSEN", "other", "DME", "NORMAL", "NORMAL", "NORMAL", "DME", "DME"],
        "b": ["CNV", "DRUSEN", "DME", "unfamiliar", None, "NORMAL", "other", "DME", "DME"],
        "never ran": [None] * 9,
    }
    question = made_up_question(scans, answers, mapping={"AMD": ("CNV", "DRUSEN")})
    question.cards["b"].seen = frozenset({seen_key(question.listed[0].digest)})
    validation = validate(question)
    assert {str(reason): len(entries) for reason, entries in validation.population.left_out.items()} == {
        "without a label": 1,
        "7, neither a model's class nor a known diagnosis": 1,
        "whose patient a model learned from": 1,
        "not yet classified": 1,
    }
    assert list(validation.population.absent) == ["never ran"]
    cells = {model: set(validation.confusion(model).cells) for model in "ab"}
    assert cells["a"] - cells["b"] == {("DME", "other"), ("RVO", "NORMAL")}
    assert cells["b"] - cells["a"] == {("DME", "unfamiliar"), ("RVO", "other")}

    def counts(model, *key):
        return validation.overall().estimates[model][FigureKey(*key)][2:]

    assert [counts(model, CLASSES, "accuracy") for model in "ab"] == [(2, 3), (3, 3)]
    assert [counts(model, SCREENING, "sensitivity") for model in "ab"] == [(2, 3), (3, 3)]
    assert [counts(model, AS_ERRORS, "accuracy") for model in "ab"] == [(3, 4), (3, 4)]
    assert [counts(model, REFUSALS, "refused") for model in "ab"] == [(0, 5), (1, 5)]
    assert validate(replace(question, unseen_only=False)).overall().size == 6


def test_an_eye_takes_its_most_urgent_label_and_a_stray_slice_does_not_call_a_volume():
    right, left = Laterality.RIGHT, Laterality.LEFT
    scans = [Scan("a.png", 0, "P1", "NORMAL", eye=right), Scan("b.png", 0, "P1", "CNV", eye=right)]
    scans += [Scan("v.tif", frame, "P1", "NORMAL", volume="v.tif", eye=left) for frame in range(19)]
    calls = ["NORMAL", "CNV", *["NORMAL"] * 9, "DRUSEN", *["NORMAL"] * 9]
    validation = validate(made_up_question(scans, {"a": calls}))
    assert set(validation.confusion(unit=EYE).cells) == {("CNV", "CNV"), ("NORMAL", "NORMAL")}
    assert (validation.overall(EYE).size, validation.value("accuracy")) == (2, pytest.approx(20 / 21))


def test_a_sensitivity_is_a_share_or_a_percentage():
    assert {parse_sensitivity(text) for text in ("0.95", "95", "95%", "0,95", 0.95)} == {0.95}
    for text in ("0", "101", "high", "nan"):
        with pytest.raises(UserError, match="wanted sensitivity"):
            parse_sensitivity(text)


def test_a_model_of_normal_against_abnormal_takes_no_healthy_eye_for_a_disease():
    scans = [Scan("a.png", label="HEALTHY"), Scan("b.png", label="RVO")]
    validation = validate(made_up_question(scans, {"a": ["NORMAL", "ABNORMAL"]}, ["ABNORMAL", "NORMAL"]))
    assert validation.value("accuracy") == validation.value("balanced_accuracy", task=SCREENING) == 1


def test_labels_that_mean_nothing_are_named():
    with pytest.raises(UserError, match="Map the labels 0, 1 "):
        validate(made_up_question([Scan("a.png", label="1"), Scan("b.png", label="0")], {"a": ["CNV"] * 2}))


def test_an_unfamiliar_scan_of_a_training_patient_is_left_out_for_one_reason_on_every_page():
    scans = [Scan(f"{number}.png", label="CNV") for number in range(3)]
    question = made_up_question(scans, {"a": ["unfamiliar", "CNV", "CNV"]})
    question.cards["a"].seen = frozenset(seen_key(entry.digest) for entry in question.listed[:2])
    for basis in (gather(question), validate(question).population):
        assert [len(entries) for entries in basis.left_out.values()] == [basis.seen] == [2]
