"""Results that no model gave."""

import hashlib
from dataclasses import replace
from functools import cache

import numpy as np

from octreview.analysis.cohort import Question
from octreview.domain.classes import DEFAULT_CLASSES, ClassMap
from octreview.inference.answers import answer_type, prediction_of
from octreview.models.card import Calibration
from octreview.models.saved import SavedModel
from octreview.review.entry import Entry


def made_up_prediction(card, probabilities, routes=(1, 0, 0, 0), embedding=0, familiarity=9, other=0):
    answer = np.zeros(1, answer_type(card))
    answer["probabilities"], answer["routes"], answer["embedding"] = probabilities, routes, embedding
    answer["familiarity"] = familiarity
    if other:
        answer["other"] = other
    return prediction_of(answer[0], card)


def made_up_question(scans, answers, classes=DEFAULT_CLASSES, mapping=None):
    """`answers` has a list for each model's name: of classes, probabilities, statuses, or None for no answer."""
    card = _starters_card().model_copy(update={"classes": list(classes), "calibration": Calibration(), "sources": []})
    cards = {name: card.model_copy(update={"name": name, "files_digest": name}) for name in answers}
    entries = [Entry(scan, hashlib.sha256(f"{scan.path} {scan.frame}".encode()).hexdigest()) for scan in scans]
    for model, of_model in answers.items():
        for entry, answer in zip(entries, of_model, strict=True):
            entry.set_answer(model, _prediction(card, answer))
    class_maps = dict.fromkeys(cards, ClassMap(classes, mapping or {}))
    return Question(entries, entries, cards, class_maps, next(iter(cards)))


@cache
def _starters_card():
    return SavedModel.open("moe").card


def _prediction(card, answer):
    if answer is None:
        return None
    if not isinstance(answer, str):
        return made_up_prediction(card, answer)
    probabilities = np.full(len(card.classes), 0.01)
    probabilities[card.classes.index(answer) if answer in card.classes else -1] += 1 - probabilities.sum()
    prediction = made_up_prediction(card, probabilities)
    return prediction if answer in card.classes else replace(prediction, call="", status=answer)
