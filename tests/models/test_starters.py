"""The shipped models on the real scans."""

import hashlib

import pytest

from octreview.errors import UserError
from octreview.evaluation.predictions_file import evaluate_file
from octreview.inference.answers import prediction_of, write_predictions
from octreview.inference.predictor import Predictor
from octreview.models.card import seen_key
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel
from octreview.scans.folder import Reading, ScanFolder

pytestmark = pytest.mark.downloads_weights
GOALS = {"moe": 0.98, "cascade": 0.95}


def downloaded(name):
    model = SavedModel.open(name)
    if model.card.borrowed_digest:
        try:
            fetch_weights(model.card.network.backbone)
        except UserError as error:
            pytest.skip(str(error))
    return model


@pytest.fixture(scope="module")
def kermany(shared):
    folder = ScanFolder(shared / "data/kermany")
    scans = folder.scans()
    return folder, [Reading(scan, hashlib.sha256((folder.root / scan.path).read_bytes()).hexdigest()) for scan in scans]


@pytest.mark.parametrize("name", GOALS)
def test_it_meets_its_goal_and_its_card_on_patients_it_never_saw(name, kermany, cache, tmp_path):
    (folder, readings), model = kermany, downloaded(name)
    learned = set(model.card.seen)
    known = {reading.scan.patient for reading in readings if seen_key(reading.digest) in learned}
    unseen = [reading.scan for reading in readings if reading.scan.patient not in known]
    assert len(unseen) == sum(model.card.subsets["test"].scans.values())

    def figures(outcomes):
        write_predictions(tmp_path / "p.csv", model.card, outcomes)
        return evaluate_file(tmp_path / "p.csv")

    outcomes = list(Predictor(model, cache).predict_all(folder, unseen))
    as_shown = figures(outcomes)
    assert as_shown["balanced_accuracy"] >= GOALS[name] and as_shown["not_macula"] <= 1
    # The card's figures include one scan that crosses the optic disc as well as the macula.
    measured = figures(
        replace(outcome, prediction=prediction_of(outcome.prediction.to_bytes(), model.card)) for outcome in outcomes
    )["balanced_accuracy"]
    assert measured == pytest.approx(model.card.test["balanced_accuracy"].value)
    assert measured >= GOALS[name]


@pytest.mark.parametrize(("name", "step"), [("moe", 2), ("cascade", 6)])
def test_the_default_answers_on_ordinary_scans_are_the_exact_ones(name, step, shared, cache):
    folder, model = ScanFolder(shared / "data/kermany-more"), downloaded(name)
    fast, exact = (
        [each.prediction for each in predictor.predict_all(folder, folder.scans()[::step])]
        for predictor in (Predictor(model, cache), Predictor(model, cache, exact=True))
    )
    for one, other in zip(fast, exact, strict=True):
        assert (one.call, one.status, one.experts) == (other.call, other.status, other.experts)
        assert abs(one.probabilities - other.probabilities).max() < 0.05
