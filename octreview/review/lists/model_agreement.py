"""This tells whether the models agree on a scan."""

from collections.abc import Mapping
from itertools import combinations

from octreview.domain.classes import ABNORMAL, HEALTHY_CLASSES, class_of
from octreview.domain.prediction import ModelId
from octreview.models.card import Card
from octreview.review.entry import Entry


def models_with_an_opinion(entry: Entry) -> list[ModelId]:
    """These have called a class or another disease."""
    return [*entry.predictions, *(model for model, answer in entry.declined.items() if answer.is_other_disease)]


def all_find_it_healthy(entry: Entry) -> bool:
    calls = [entry.call(model) for model in models_with_an_opinion(entry)]
    return bool(calls) and all(call in HEALTHY_CLASSES for call in calls)


def models_disagree(cards: Mapping[ModelId, Card], entry: Entry) -> bool:
    """CNV or another disease from one model agrees with ABNORMAL from another that knows no diseases."""
    for one, other in combinations(models_with_an_opinion(entry), 2):
        call, other_call = entry.call(one), entry.call(other)
        if not _allows(call, other_call, cards[other]) and not _allows(other_call, call, cards[one]):
            return True
    return False


def _allows(call: str, other_call: str, other_card: Card) -> bool:
    """An empty call stands for another disease."""
    if not call:
        return other_call in ("", ABNORMAL)
    return bool(other_call) and class_of(call, other_card.classes) == other_call
