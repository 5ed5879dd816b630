"""The shipped models on the real scans."""

import hashlib
import shutil

import pytest

from octreview.errors import UserError
from octreview.evaluation.predictions_file import evaluate_file
from octreview.inference.answers import write_predictions
from octreview.inference.predictor import Predictor
from octreview.models.card import seen_key
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder

pytestmark = pytest.mark.downloads_weights
GOALS = {"moe": 0.93, "cascade": 0.90}
RELEASE_0_3 = {"moe": 0.762, "cascade": 0.740}  # the balanced accuracy of its starters on the same scans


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
    """This has the patient and the digest of each scan of the three Kermany folders."""
    paths = sorted((shared / "data").glob("kermany*/**/*.jp*g"))
    return {path: (path.stem.split("-")[1], hashlib.sha256(path.read_bytes()).hexdigest()) for path in paths}


@pytest.mark.parametrize("name", GOALS)
def test_it_does_as_its_card_says_on_new_patients_ordinary_scans(name, kermany, shared, cache, tmp_path):
    model = downloaded(name)
    known = {patient for patient, digest in kermany.values() if seen_key(digest) in model.card.seen}
    ordinary = tmp_path / "ordinary"
    ordinary.mkdir()
    for path, (patient, _) in kermany.items():
        if patient not in known and not path.is_relative_to(shared / "data/kermany"):
            shutil.copy(path, ordinary)
    folder = ScanFolder(ordinary)
    assert len(folder.scans()) == sum(model.card.subsets["test"].scans.values())

    write_predictions(tmp_path / "p.csv", model.card, Predictor(model, cache).predict_all(folder, folder.scans()))
    figures = evaluate_file(tmp_path / "p.csv")
    assert figures["no_call"] == model.card.test_without_class
    assert figures["balanced_accuracy"] == pytest.approx(model.card.test["balanced_accuracy"].value)
    assert figures["balanced_accuracy"] > RELEASE_0_3[name]


@pytest.mark.xfail(strict=True, reason="Both starters fall short of their goals; docs/measurements.md has the figures.")
@pytest.mark.parametrize("name", GOALS)
def test_it_meets_its_goal_on_ordinary_scans(name):
    assert SavedModel.open(name).card.test["balanced_accuracy"].value >= GOALS[name]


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
