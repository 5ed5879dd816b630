"""A circle scan, or one through the optic disc, gets no class wherever an answer is given."""

import json
from dataclasses import replace

import numpy as np
import pytest
from made_up import made_up_prediction
from PIL import Image

from octreview.analysis.cohort import Question, gather
from octreview.domain.classes import ClassMap
from octreview.domain.geometry import Pattern
from octreview.domain.prediction import NOT_MACULA
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.optic_disc import DISC_FRAMING, crosses_optic_disc
from octreview.inference.answers import UNCALIBRATED, prediction_of, write_folder_predictions
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel
from octreview.review.entry import Entry
from octreview.review.triage.evidence import evidence_of
from octreview.review.triage.rule import verdict_on
from octreview.scans.folder import ScanFolder

ACROSS, DOWN = np.linspace(0, 1, 512), np.arange(496)[:, None]


def drawn_disc(middle=0.5, radius=0.14):
    """The layers and the pigment epithelium end at a cup of plain tissue, with a vessel's shadow on one side."""
    scan = synthetic_scan("NORMAL", 3)
    from_middle = (ACROSS - middle) / radius
    surface = (scan > 110).argmax(0)[int(511 * max(0, middle - radius))] + 110 * np.exp(-((from_middle / 0.55) ** 2))
    tissue = (20 + 115 * np.exp(-np.abs(DOWN - surface) / 130)) * np.random.default_rng(0).normal(1, 0.15, scan.shape)
    tissue *= 1 - 0.7 * (np.abs(from_middle - 0.65) < 0.15) * (surface + 25 < DOWN)
    return np.where(np.abs(from_middle) < 1, np.where(surface < DOWN, tissue, 15), scan).astype(np.uint8)


def drawn_hole():
    """All layers above the pigment epithelium are missing at the fovea."""
    scan = synthetic_scan("DME", 3)
    rpe = len(scan) - 1 - (scan[::-1, 256] > 170).argmax()
    return np.where((np.abs(ACROSS - 0.5) < 0.06) & (rpe - 9 > DOWN), 15, scan).astype(np.uint8)


def test_a_disc_counts_within_the_scan_but_not_at_its_edge_and_neither_does_a_hole_or_a_shadow():
    shadow = np.where(np.abs(ACROSS - 0.5) < 0.1, 15, synthetic_scan("NORMAL", 3)).astype(np.uint8)
    discs = [drawn_disc(), drawn_disc(radius=0.25), drawn_disc(0.72, 0.08), 255 - drawn_disc()]
    others = [drawn_disc(0.97, 0.1), drawn_hole(), shadow, synthetic_scan("CNV", 3), drawn_disc()[::-1]]
    assert [crosses_optic_disc(DISC_FRAMING.framed(scan)) for scan in discs + others] == [True] * 4 + [False] * 5


def test_real_discs_are_found_and_real_holes_and_detachments_are_not(shared):
    def found(number):
        picture = Image.open(shared / f"data/layers/images/{number:03}.png").convert("L")
        return crosses_optic_disc(DISC_FRAMING.framed(np.asarray(picture)))

    assert all(map(found, (4, 14, 37, 56, 61))) and not any(map(found, (2, 7, 23, 41, 71, 72)))


@pytest.mark.parametrize("view", ["retina", "whole"])
def test_a_scan_through_the_disc_gets_no_class(view, starter, cache, tmp_path):
    Image.fromarray(drawn_disc()).save(tmp_path / "disc.png")
    folder = ScanFolder(tmp_path / "disc.png")
    card = starter.card.model_copy(update={"network": starter.card.network.model_copy(update={"view": view})})
    predictor = Predictor(SavedModel(starter.folder, card), cache, exact=True)
    for (outcome,) in (predictor.predict(folder, folder.scans()), predictor.recall(folder, folder.scans())):
        assert (outcome.prediction.call, outcome.prediction.status) == ("", "optic disc")


@pytest.mark.parametrize(
    ("changes", "gets_class"),
    [
        ({}, [False, False]),
        ({"classes": ["ABNORMAL", "NORMAL"]}, [False, False]),
        ({"classes": ["WET_AMD", "NORMAL"]}, [False, False]),
        ({"classes": ["GLAUCOMA", "NORMAL"]}, [True, False]),
        ({"calibration": UNCALIBRATED}, [True, True]),
    ],
)
def test_only_a_study_or_a_model_with_no_macular_class_classifies_the_disc(starter, changes, gets_class):
    card = starter.card.model_copy(update=changes)
    answer = made_up_prediction(card, np.eye(len(card.classes))[0]).to_bytes()
    assert [bool(prediction_of(answer, card, None, status).call) for status in NOT_MACULA] == gets_class


def test_a_circle_scan_gets_no_class_and_is_counted_apart(scans, starter, cache, octreview, read_csv, tmp_path):
    folder, predictor = ScanFolder(scans), Predictor(starter, cache)
    lines = folder.scans()
    found = [replace(lines[0], pattern=Pattern.CIRCLE), *lines[1:]]
    for outcomes in (predictor.predict(folder, found), predictor.recall(folder, found)):
        assert [outcome.prediction.call for outcome in outcomes[:2]] == ["", "CNV"]
        assert outcomes[0].prediction.verdict == "circle scan"
    assert predictor.recall(folder, lines)[0].prediction.call == "CNV", "the same pixels may be a line scan elsewhere"

    write_folder_predictions(tmp_path / "p.csv", starter.card, outcomes)
    row = read_csv(tmp_path / "p.csv")[0]
    assert (row["status"], row["prediction"]) == ("circle scan", "")
    figures = json.loads(octreview("evaluate", tmp_path / "p.csv", "--json"))
    assert (figures["scans"], figures["no_call"], figures["not_macula"]) == (7, 1, 1)

    model = starter.id
    entries = [Entry(outcome.scan).with_answers({model: outcome.prediction}) for outcome in outcomes]
    cohort = gather(
        Question(entries, entries, {model: starter.card}, {model: ClassMap(starter.card.classes, {})}, model)
    )
    assert {str(reason): left for reason, left in cohort.left_out.items()} == {
        "not of the macula, so given no class": entries[:1]
    }
    circle, line = (verdict_on(evidence_of([entry], {model: starter.card}, None)) for entry in entries[:2])
    assert (circle.name, circle.reason, line.name) == ("", "A circle scan, not of the macula", "CNV")
