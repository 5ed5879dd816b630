"""Which way a B-scan runs, which part of its picture is shown, and whether the models agree on it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from made_up import made_up_prediction

from octreview.domain.geometry import Pattern, Position
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR
from octreview.domain.scan import Laterality, Scan
from octreview.imaging.crop import Box
from octreview.review.entry import Entry
from octreview.review.lists.model_agreement import models_disagree
from octreview.review.measuring.bearings import b_scan_part, bearings_of
from octreview.scans.folder import Reading

RIGHTWARDS = Position((1, 4), (7, 4))


@pytest.mark.parametrize(
    ("eye", "position", "sides"),
    [
        ("OD", RIGHTWARDS, ("T", "N")),
        ("OS", RIGHTWARDS, ("N", "T")),
        ("OD", Position((7, 4), (1, 4)), ("N", "T")),
        ("OS", Position((4, 7), (4, 1)), ("I", "S")),
        ("OD", Position((1, 7), (7, 1)), ("IT", "SN")),
        ("", RIGHTWARDS, ("", "")),
        ("", Position((4, 7), (4, 1)), ("I", "S")),
        ("OD", None, ("", "")),
    ],
)
def test_the_sides_are_named_only_where_they_are_known(eye, position, sides):
    bearings = bearings_of(Scan("a.png", eye=Laterality(eye), position=position))
    assert (bearings.eye, bearings.left, bearings.right) == (eye, *sides)


def test_a_circle_scan_has_no_sides():
    assert not bearings_of(Scan("a.png", eye=Laterality.RIGHT, position=RIGHTWARDS, pattern=Pattern.CIRCLE)).left


@pytest.mark.parametrize(
    ("boxes", "shown"),
    [
        ({}, (0, 0, 1200, 500)),
        ({"crop": Box(500, 50, 1150, 450)}, (0, 0, 1200, 500)),
        ({"fundus": Box(0, 0, 496, 496)}, (496, 0, 1200, 500)),
        ({"fundus": Box(704, 0, 1200, 496)}, (0, 0, 704, 500)),
        ({"fundus": Box(0, 400, 100, 500)}, (0, 0, 1200, 500)),
        ({"fundus": Box(0, 0, 496, 496), "crop": Box(0, 0, 480, 496)}, (0, 0, 1200, 500)),
        ({"crop": Box(50, 60, 350, 260)}, (50, 60, 350, 260)),
    ],
)
def test_only_a_fundus_image_or_the_rest_of_a_page_is_left_out_of_view(boxes, shown):
    assert b_scan_part(Reading(Scan("a.png"), pixels=np.zeros((500, 1200), np.uint8), **boxes)) == shown


@pytest.mark.parametrize(
    ("one", "other", "disagree"),
    [
        ("CNV", "CNV", False),
        ("CNV", "DRUSEN", True),
        ("CNV", "ABNORMAL", False),
        ("NORMAL", "ABNORMAL", True),
        (OTHER_DISEASE, "DME", True),
        (OTHER_DISEASE, "NORMAL", True),
        (OTHER_DISEASE, "ABNORMAL", False),
        (OTHER_DISEASE, OTHER_DISEASE, False),
        (UNFAMILIAR, "DME", False),
    ],
)
def test_another_disease_is_an_opinion_and_a_refusal_is_none(starter, one, other, disagree):
    entry, cards = Entry(Scan("a.png")), {}
    prediction = made_up_prediction(starter.card, [1, 0, 0, 0])
    for model, answer in enumerate((one, other)):
        cards[model] = SimpleNamespace(classes=["ABNORMAL", "NORMAL"]) if answer == "ABNORMAL" else starter.card
        changes = {"call": answer} if answer.isupper() else {"call": "", "status": answer}
        entry.set_answer(model, replace(prediction, **changes))
    assert models_disagree(cards, entry) == disagree
