"""A model can learn to say that a scan has a disease that is none of its classes."""

import shutil

import numpy as np
import pytest
import torch

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.inference.answers import UNCALIBRATED, answer_type, prediction_of
from octreview.inference.predictor import Predictor
from octreview.inference.runners.rounding import Margins, close_calls
from octreview.models.card import Calibration, Card, CnnSpec
from octreview.models.gate import Gate
from octreview.models.network import split_other
from octreview.models.saved import WEIGHTS_FILE
from octreview.models.weights import build_network, load_network, save_model
from octreview.scans.folder import ScanFolder

CARD = Card(
    name="five outputs",
    network=CnnSpec(),
    classes=list(DEFAULT_CLASSES),
    knows_other=True,
    calibration=Calibration(unsure_below=0.8),
)


def answers(*others):
    made = np.zeros(len(others), answer_type(CARD))
    made["probabilities"], made["familiarity"], made["other"] = (0.02, 0.02, 0.01, 0.95), 5, others
    return made


def test_another_disease_first_makes_a_call_unsure_and_then_takes_its_place():
    predictions = [prediction_of(answer, CARD) for answer in answers(0.05, 0.7, 0.85)]
    assert [(p.call, p.status) for p in predictions] == [("NORMAL", "ok"), ("NORMAL", "unsure"), ("", "other")]
    assert predictions[2].probabilities[3] == pytest.approx(0.95)
    assert (predictions[2].verdict, predictions[2].other_probability) == ("another disease", pytest.approx(0.85))


def test_another_disease_need_only_be_likelier_than_a_call_of_a_disease():
    made = answers(0.45, 0.55)
    made["probabilities"] = (0.02, 0.95, 0.01, 0.02)
    assert [prediction_of(answer, CARD).verdict for answer in made] == ["DME (unsure)", "another disease"]


def test_a_study_scores_every_scan_by_its_classes():
    card = CARD.model_copy(update={"calibration": UNCALIBRATED})
    assert prediction_of(answers(0.99)[0], card).call == "NORMAL"


def test_a_scan_that_rounding_could_make_another_disease_goes_to_the_reference():
    variants = answers(0.77, 0.8, 0.88, 0.92).reshape(2, 2)
    assert close_calls(answers(0.78, 0.9), variants, CARD, Margins()).tolist() == [True, False]


def test_the_other_output_is_parted_from_the_classes_wherever_it_sorts():
    card = CARD.model_copy(update={"classes": ["NORMAL", "RVO"]})
    logits, other = split_other(torch.tensor([[0.2, 0.5, 0.3]]).log(), card.other_output)
    assert logits.softmax(1)[0].tolist() == pytest.approx([0.4, 0.6]) and other.item() == pytest.approx(0.5)


def test_scans_labelled_other_teach_a_status_only_if_the_recipe_says_so(synthetic, tmp_path, train_small, cache):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("CNV"))
    (data / "OTHER").mkdir()
    for path in synthetic.glob("CNV/*"):
        shutil.copy(path, data / "OTHER" / path.name.replace("CNV", "OTHER"))
    plain = train_small("cascade-paper", path=data)[0].model.card
    assert "OTHER" in plain.classes and not plain.knows_other
    model = train_small("cascade-paper", "other_diseases=true", "heads.epochs=40", path=data)[0].model
    assert (model.card.classes, model.card.outputs[-1]) == (["DME", "DRUSEN", "NORMAL"], "OTHER")
    folder = ScanFolder(data)
    outcomes = list(Predictor(model, cache).predict_all(folder, folder.scans()))
    other = np.array([outcome.prediction.other_probability for outcome in outcomes])
    is_other = np.array([outcome.scan.label == "OTHER" for outcome in outcomes])
    assert other[is_other].mean() > other[~is_other].mean() + 0.2
    assert all(outcome.prediction.probabilities.sum() == pytest.approx(1, abs=1e-4) for outcome in outcomes)


def test_eight_bits_halve_a_model_and_keep_its_weights(tmp_path):
    card = CARD.model_copy(update={"network": CnnSpec(backbone="test_resnet.r160_in1k")})
    network = build_network(card.network, card.outputs)
    full, small = (save_model(tmp_path / str(bits), network, Gate(), card, bits) for bits in (16, 8))
    assert (small.folder / WEIGHTS_FILE).stat().st_size < 0.8 * (full.folder / WEIGHTS_FILE).stat().st_size
    for ours, theirs in zip(load_network(small).parameters(), network.parameters(), strict=True):
        assert (ours - theirs).abs().max() <= theirs.abs().max() / 250
