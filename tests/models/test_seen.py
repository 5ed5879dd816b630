import hashlib
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from octreview.domain.scan import Scan
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.fingerprint import fingerprint_of
from octreview.inference.predictor import Predictor
from octreview.models.card import seen_key
from octreview.models.saved import SavedModel, save_card
from octreview.models.seen import is_training_scan, matches_of, seen_by, seen_in_folder, source_of, with_training_scans
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.scans.near_duplicates import copy_groups, fingerprints_of

CHANGES = {
    "another format": lambda image, path: image.save(path.with_suffix(".bmp")),
    "a coarse JPEG": lambda image, path: image.save(path.with_suffix(".jpg"), quality=50),
    "half the size": lambda image, path: image.reduce(2).save(path.with_suffix(".jpg")),
    "twice the size": lambda image, path: image.resize((2 * image.width, 2 * image.height)).save(path),
    "brighter": lambda image, path: image.point(lambda level: round(1.15 * level + 8)).save(path),
}


def folder(*files):
    scans = [Scan(name, patient=patient) for name, patient in files]
    return scans, [hashlib.sha256(scan.path.encode()).hexdigest() for scan in scans]


def seen_by_file(card, scans, digests):
    return seen_by(card, scans, digests, [None] * len(scans))


def test_a_patient_is_known_only_within_the_same_source(starter):
    scans, digests = folder(("a", "70001"), ("b", "70002"))
    source = source_of(scans, digests, [])
    card = starter.card.model_copy(update={"seen": frozenset(map(seen_key, digests)), "sources": [source]})
    assert seen_by_file(card, *folder(("a", "70001"), ("new", "70002"), ("other", "70003"))) == [True, True, False]
    assert seen_by_file(card, *folder(("elsewhere", "70001"), ("new", "70002"))) == [False, False]
    assert "70001" not in source.model_dump_json()
    assert not set(source.patients) & set(source_of(*folder(("c", "70001"), ("d", "70002")), []).patients)


@pytest.mark.parametrize("name", ["moe", "cascade"])
def test_a_starter_knows_its_patients_from_few_of_their_files(shared, name):
    root, card = shared / "data" / "kermany", SavedModel.open(name).card
    scans = ScanFolder(root).scans()
    digests = [hashlib.sha256((root / scan.path).read_bytes()).hexdigest() for scan in scans]
    others = [digest if at % 50 == 0 else digest[::-1] for at, digest in enumerate(digests)]
    seen = seen_by_file(card, scans, digests)
    assert sum(seen) == 1663 and seen_by_file(card, scans, others) == seen


def drawn(seed):
    return Image.fromarray(synthetic_scan("NORMAL", seed))


@pytest.fixture
def model(starter, tmp_path, cache):
    """It has learned from one scan each of the patients 70001 and 70002."""
    (tmp_path / "training").mkdir()
    for patient in (1, 2):
        drawn(patient).save(tmp_path / "training" / f"NORMAL-7000{patient}-1.png")
    training = ScanFolder(tmp_path / "training")
    scans = training.scans()
    digests = digests_of([training.root / scan.path for scan in scans], cache)
    card = with_training_scans(starter.card, scans, digests, fingerprints_of(training, scans, cache))
    return save_card(shutil.copytree(starter.folder, tmp_path / "model"), card)


@pytest.fixture
def clinic(tmp_path):
    """It has new scans of both training patients and of a third, but no training scan."""
    (tmp_path / "clinic").mkdir()
    for patient in (1, 2, 3):
        drawn(10 + patient).save(tmp_path / "clinic" / f"NORMAL-7000{patient}-2.png")
    return ScanFolder(tmp_path / "clinic")


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_seen_and_shows_the_other_training_patients(model, clinic, cache, change):
    assert seen_in_folder(model.card, clinic, clinic.scans(), cache) == [False, False, False]
    CHANGES[change](drawn(1), clinic.root / "copy.png")
    scans = clinic.scans()
    seen = {
        scan.patient: flag for scan, flag in zip(scans, seen_in_folder(model.card, clinic, scans, cache), strict=True)
    }
    assert seen == {"": True, "70001": True, "70002": True, "70003": False}


def test_predict_marks_what_evaluate_then_leaves_out(model, clinic, cache, octreview, read_csv, tmp_path, monkeypatch):
    CHANGES["half the size"](drawn(1), clinic.root / "NORMAL-80001-1.png")
    octreview("predict", clinic.root, "--model", model.folder, "--out", tmp_path / "p.csv")
    assert [row["seen"] for row in read_csv(tmp_path / "p.csv")] == ["yes", "yes", "", "yes"]
    figures = json.loads(octreview("evaluate", tmp_path / "p.csv", "--json"))
    assert (figures["scans"], figures["seen"]) == (1, 3)
    assert "its patient: 3 scans" in octreview("evaluate", tmp_path / "p.csv")
    assert json.loads(octreview("evaluate", tmp_path / "p.csv", "--json", "--include-seen"))["scans"] == 4

    monkeypatch.delattr(ScanFolder, "read")  # the matches come back from the cache
    outcomes = Predictor(model, cache).predict(clinic, clinic.scans())
    assert [is_training_scan(model.card, outcome) for outcome in outcomes] == [False, False, False, True]
    octreview("predict", clinic.root, "--model", model.folder, "--out", tmp_path / "again.csv")
    assert read_csv(tmp_path / "again.csv") == read_csv(tmp_path / "p.csv")


def test_the_same_weights_with_another_card_do_not_share_matches(model, starter, cache, tmp_path):
    training = ScanFolder(tmp_path / "training")
    assert Predictor(starter, cache).predict(training, training.scans())[0].match is None
    assert Predictor(model, cache).predict(training, training.scans())[0].match.source_keys


def test_a_sketch_from_the_card_opens_no_lock(model):
    real = fingerprint_of(np.asarray(drawn(1)))
    forged = type(real)(real.sketch + fingerprint_of(np.asarray(drawn(9))).secret + real.strong_mask)
    assert [len(match.source_keys) for match in matches_of(model.card, [real, forged])] == [1, 0]
    card = model.card.model_dump_json()
    assert '"70001"' not in card and real.secret.hex() not in card


def test_other_spellings_of_a_copys_patient_are_seen(model):
    scans, digests = folder(("copy", "P007"), ("new", "p7"), ("other", "p8"))
    (match,) = matches_of(model.card, [fingerprint_of(np.asarray(drawn(1)))])
    assert seen_by(model.card, scans, digests, [match, None, None]) == [True, True, False]


def test_blank_pictures_and_scans_beside_one_fundus_image_are_no_copies():
    fundus = np.asarray(drawn(0)).T[:496]
    pictures = [np.hstack([fundus, np.asarray(drawn(seed))]) for seed in (1, 2)]
    pictures += [np.zeros((99, 99), np.uint8), np.full((99, 99), 9, np.uint8), pictures[0][::2, ::2]]
    assert copy_groups([fingerprint_of(pixels) for pixels in pictures]) == [0, 1, 2, 3, 0]


@pytest.mark.parametrize("name", ["moe", "cascade"])
def test_a_starter_knows_its_patients_from_halved_copies(shared, name, cache, tmp_path):
    root, card = shared / "data" / "kermany", SavedModel.open(name).card
    scans = ScanFolder(root).scans()[::40]
    digests = digests_of([root / scan.path for scan in scans], cache)
    for scan in scans:
        (tmp_path / "copies" / scan.path).parent.mkdir(parents=True, exist_ok=True)
        with Image.open(root / scan.path) as image:
            image.reduce(2).save(tmp_path / "copies" / scan.path)
    copies = ScanFolder(tmp_path / "copies")
    seen = seen_in_folder(card, copies, scans, cache)
    assert seen == seen_by_file(card, scans, digests) and 0 < sum(seen) < len(seen)
    matches = matches_of(card, fingerprints_of(copies, scans, cache))
    assert len({key for match in matches if match for key in match.source_keys}) == 1
