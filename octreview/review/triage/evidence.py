"""The evidence is all that the models have said of one series, with the questions that the rule asks of it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from octreview.anatomy.signs import Signs, Spot
from octreview.domain.classes import ABNORMAL, HEALTHY_CLASSES, USUAL_MAPPINGS
from octreview.domain.prediction import UNSURE, ModelId, stated_not_macula
from octreview.domain.verdict import class_urgency
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.models.card import Card
from octreview.review.entry import Entry


class Call(NamedTuple):
    """It is one classifier's answer for one slice. With neither a name nor a status, it is still to come."""

    name: str = ""
    status: str = ""

    @property
    def disease(self) -> str:
        return "" if self.name in HEALTHY_CLASSES else self.name

    @property
    def is_sure(self) -> bool:
        return self.status != UNSURE


class Classifier(NamedTuple):
    name: str
    classes: tuple[str, ...]
    calls: tuple[Call, ...]  # one for each slice

    def slices_called(self, disease: str) -> list[int]:
        return [number for number, call in enumerate(self.calls) if call.name == disease]

    def diseases(self, numbers: Iterable[int]) -> list[str]:
        return [disease for number in numbers if (disease := self.calls[number].disease)]


class Evidence(NamedTuple):
    """Slices are counted from 0."""

    problems: tuple[str, ...]  # for each slice, why it cannot be read, or nothing
    classifiers: tuple[Classifier, ...]
    signs: Signs | None = None
    awaits_outlines: bool = False
    not_macula: str = ""  # as the file states it

    @property
    def slices(self) -> range:
        return range(len(self.problems))

    @property
    def is_lone(self) -> bool:
        return len(self.problems) == 1

    @property
    def spots(self) -> Sequence[Spot]:
        return self.signs.spots if self.signs else ()

    @property
    def diseases(self) -> list[str]:
        """These are all that any classifier calls on any slice."""
        return list(dict.fromkeys(name for model in self.classifiers for name in model.diseases(self.slices)))

    @property
    def awaited(self) -> list[Classifier]:
        """These have yet to answer for a slice."""
        readable = [number for number in self.slices if not self.problems[number]]
        return [model for model in self.classifiers if not all(model.calls[number].status for number in readable)]

    def calls_on(self, number: int) -> list[Call]:
        return [model.calls[number] for model in self.classifiers if model.calls[number].name]

    def is_outlined(self, number: int) -> bool:
        return self.signs is not None and not self.signs.declined[number]

    def refusals(self, number: int) -> list[str]:
        """Return why each model that has looked at a slice gave it no class or no outline."""
        reasons = [model.calls[number].status for model in self.classifiers if not model.calls[number].name]
        if self.signs:
            reasons.append(self.signs.declined[number])
        return [reason for reason in reasons if reason]

    def agreeing_calls(self, number: int, disease: str) -> list[Call]:
        """Return a slice's calls of a disease, or none if any classifier that could have called it has not."""
        agreeing = []
        for model in self.classifiers:
            call = model.calls[number]
            if _is_same_disease(call.disease, disease, model.classes):
                agreeing.append(call)
            elif call.status and any(_is_same_disease(name, disease, model.classes) for name in model.classes):
                return []
        return agreeing if any(call.name == disease for call in agreeing) else []

    def most_called(self, numbers: Collection[int]) -> str:
        """Name the disease that is called most on these slices. Sure calls break a tie, and then severity."""
        calls = [call for number in numbers for call in self.calls_on(number) if call.disease]
        counts = Counter(call.name for call in calls)
        sure_counts = Counter(call.name for call in calls if call.is_sure)

        def rank(name: str) -> tuple:
            return name == ABNORMAL, -counts[name], -sure_counts[name], class_urgency(name), name

        return min(counts, key=rank, default="")

    def name_for(self, disease: str) -> str:
        """Return the classifiers' own class for a disease, such as AMD for DRUSEN, or nothing if they have none."""
        known = {name for model in self.classifiers for name in model.classes}
        return next((name for name in (disease, *USUAL_MAPPINGS[disease], ABNORMAL) if name in known), "")


def evidence_of(
    entries: Sequence[Entry], cards: Mapping[ModelId, Card], signs: Signs | None, awaits_outlines: bool = False
) -> Evidence:
    """Gather the answers of these classifiers for the slices of one series."""
    classifiers = tuple(
        Classifier(card.name, tuple(card.outputs), tuple(_call(entry, model, card) for entry in entries))
        for model, card in cards.items()
    )
    problems = tuple(entry.problem for entry in entries)
    return Evidence(problems, classifiers, signs, awaits_outlines, stated_not_macula(entries[0].scan))


def _call(entry: Entry, model: ModelId, card: Card) -> Call:
    answer = entry.answer(model)
    if answer is None or entry.problem:
        return Call()
    if answer.is_other_disease:
        is_unsure = (answer.other_probability or 1) < card.calibration.unsure_below
        return Call(OTHER, UNSURE if is_unsure else answer.status)
    if answer.call == UNGRADABLE:
        return Call(status=UNGRADABLE.lower())
    return Call(answer.call, answer.status)


def _is_same_disease(name: str, disease: str, classes: Collection[str]) -> bool:
    """A classifier that lacks the disease's own class may have a wider or a narrower one for it."""
    if disease in classes or not name or name in HEALTHY_CLASSES:
        return name == disease
    return ABNORMAL in (name, disease) or name in USUAL_MAPPINGS.get(disease, ())
