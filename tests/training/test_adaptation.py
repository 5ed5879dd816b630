import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from made_up import made_up_prediction

from octreview.domain.prediction import Outcome
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.answers import EMBEDDING
from octreview.inference.calibration import corrected
from octreview.inference.predictor import Predictor
from octreview.models.card import seen_key
from octreview.models.saved import SavedModel
from octreview.reports.adaptation import adapt_to, before_and_after
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import no_progress
from octreview.training.calibrate.adaptation import adapt, carry_corrections


def outcomes(card, labels, embed, patients=20):
    """A model that calls everything CNV, without much conviction."""
    for number, label in enumerate(labels):
        embedding = embed(number % patients, card.classes.index(label))
        prediction = made_up_prediction(card, [0.4, 0.2, 0.2, 0.2], 0.25, embedding / np.linalg.norm(embedding), 5)
        yield Outcome(Scan(f"{number}.png", 0, str(number % patients), label), f"{number:x}f" * 32, prediction)


def test_what_the_embedding_shows_is_learned_and_an_ungraded_class_is_left_alone(starter):
    random, labels = np.random.default_rng(0), ["CNV", "DRUSEN", "NORMAL"] * 30

    def embed(patient, label):
        return 6 * np.eye(EMBEDDING)[label] + random.normal(size=EMBEDDING)

    adaptation = adapt(starter, list(outcomes(starter.card, labels, embed)))
    note, rows = before_and_after(adaptation)
    assert rows[1][2] == "33.3%" and float(rows[1][3][:-1]) > 95
    assert "is better" in note and "No scan was graded DME" in note
    (correction,) = np.array(adaptation.card.calibration.corrections)
    assert corrected(np.array([[0.2, 0.6, 0.1, 0.1]]), np.eye(EMBEDDING)[[3]], correction)[0, 1] == 0.6


def test_knowing_the_patient_earns_nothing(starter):
    labels = [("CNV", "NORMAL")[number % 2] for number in range(100)]
    adaptation = adapt(starter, list(outcomes(starter.card, labels, lambda patient, _: np.eye(EMBEDDING)[patient])))
    assert (adaptation.after == adaptation.truth).mean() <= 0.55


@pytest.mark.parametrize(
    ("labels", "patients", "cause"),
    [
        (["CNV", "DME"] * 5, 10, "needs 30 graded"),
        (["CNV"] * 40, 10, "at least two"),
        (["CNV", "DME"] * 20, 3, "5 patients"),
    ],
)
def test_too_few_grades_are_refused(starter, labels, patients, cause):
    with pytest.raises(UserError, match=cause):
        adapt(starter, list(outcomes(starter.card, labels, lambda *_: np.ones(EMBEDDING), patients)))


def test_the_command_writes_a_model_that_follows_the_clinics_classes(synthetic, octreview, read_csv, tmp_path):
    clinic = shutil.copytree(synthetic, tmp_path / "clinic")
    for old, new in (("DRUSEN", "swapped"), ("NORMAL", "DRUSEN"), ("swapped", "NORMAL")):
        (clinic / old).rename(clinic / new)
    assert "Before" in octreview("adapt", clinic, "--out", tmp_path / "adapted")
    accuracies = []
    for model in ("moe", tmp_path / "adapted"):
        octreview("predict", clinic, "--model", model, "--out", tmp_path / "p.csv")
        accuracies.append(json.loads(octreview("evaluate", tmp_path / "p.csv", "--json", "--include-seen"))["accuracy"])
    assert accuracies[0] < 0.8 < 0.95 < accuracies[1]
    assert "has not learned from" in octreview(
        "adapt", clinic, "--model", tmp_path / "adapted", "--out", tmp_path / "again", fails=True
    )
    assert "already in use" in octreview("adapt", clinic, "--out", tmp_path / "adapted", fails=True)


def test_a_training_patient_is_left_out_although_its_training_scan_is_not_graded(synthetic, starter, cache):
    folder = ScanFolder(synthetic)
    learned, *graded = folder.scans()
    card = starter.card.model_copy(update={"seen": frozenset({seen_key(folder.read(learned).digest)})})
    adaptation = adapt_to(Predictor(SavedModel(starter.folder, card), cache), folder, graded, cache, False, no_progress)
    assert len(adaptation.truth) == len(graded) - 1


def test_scans_that_are_not_of_the_macula_are_left_out(starter):
    labels = [("CNV", "NORMAL")[number % 2] for number in range(40)]
    graded = list(outcomes(starter.card, labels, lambda _, label: np.eye(EMBEDDING)[label]))
    graded[0] = replace(graded[0], prediction=replace(graded[0].prediction, call="", status="optic disc"))
    assert len(adapt(starter, graded).truth) == 39


def test_scans_that_are_called_another_disease_are_left_out_and_counted(starter):
    labels = [("CNV", "NORMAL")[number % 2] for number in range(40)]
    graded = list(outcomes(starter.card, labels, lambda _, label: np.eye(EMBEDDING)[label]))
    graded[0] = replace(graded[0], prediction=replace(graded[0].prediction, call="", status="other"))
    note, rows = before_and_after(adapt(starter, graded))
    assert rows[1][1] == "39" and "leave out 1 graded scan that the model calls another disease" in note


def test_corrections_follow_their_classes_into_a_fine_tuned_model_unless_they_do_harm(starter):
    towards_dme = np.zeros((EMBEDDING + 1, 4))
    towards_dme[-1, :2] = -3, 3
    calibration = starter.card.calibration.model_copy(update={"corrections": [towards_dme.tolist()]})
    earlier = starter.card.model_copy(update={"calibration": calibration})
    card = starter.card.model_copy(update={"classes": ["AMD", *starter.card.classes]})
    called_cnv, pooled = np.array([[0.1, 0.6, 0.1, 0.1, 0.1]]), np.ones((1, 8))
    (kept,), probabilities = carry_corrections(earlier, card, called_cnv, pooled, truth=np.array([2]))
    assert kept[-1].tolist() == [0, -3, 3, 0, 0] and probabilities.argmax() == 2
    assert carry_corrections(earlier, card, called_cnv, pooled, truth=np.array([1])) == ([], called_cnv)
