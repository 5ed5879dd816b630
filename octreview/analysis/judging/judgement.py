"""A reader's judgement says why a model and a label differ on one scan. A scan's judgements correct its label."""

import json
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from octreview.analysis.cohort import Question
from octreview.domain.classes import HEALTHY_CLASSES
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.errors import UserError
from octreview.review.entry import Entry
from octreview.review.project.record import GRADE, Kind, Record, Topic

DISPUTED = "readers disagree"


class Judgement(StrEnum):
    MODEL_WRONG = "model wrong"
    LABEL_WRONG = "label wrong"
    BOTH_PRESENT = "both present"
    AMBIGUOUS = "ambiguous"
    POOR_QUALITY = "poor quality"

    @property
    def words(self) -> str:
        return _WORDS[self]

    @classmethod
    def parse(cls, text: str) -> "Judgement":
        try:
            return cls(text.strip().lower().replace("_", " "))
        except ValueError as error:
            raise UserError(f"A judgement is one of {', '.join(cls)}; not {text!r}.") from error


_WORDS = {
    Judgement.MODEL_WRONG: "The model is wrong",
    Judgement.LABEL_WRONG: "The label is wrong",
    Judgement.BOTH_PRESENT: "Both are present",
    Judgement.AMBIGUOUS: "Ambiguous",
    Judgement.POOR_QUALITY: "Poor quality",
}
_VALUES = frozenset(judgement.value for judgement in Judgement)


class Judged(NamedTuple):
    """It is one record of a judgement, with the label and the call that were judged."""

    record: Record
    label: str
    call: str


class Correction(NamedTuple):
    """It is what all judgements of a scan make of its label, for every model alike."""

    label: str  # the right one, which is the old one unless that was judged wrong
    also_right: frozenset[str] = frozenset()  # the findings that are present beside it
    judgement: str = ""  # the one that decides, or `DISPUTED`

    @property
    def has_no_answer(self) -> bool:
        return self.judgement in (Judgement.AMBIGUOUS, Judgement.POOR_QUALITY)


def topic_of(question: Question, entry: Entry) -> Topic:
    """A judgement is of a label and a call. So it holds for any model that errs alike, and lapses with the label."""
    call = entry.call(question.model) or OTHER_DISEASE
    return Topic(Kind.JUDGEMENT, json.dumps([question.reference_of(entry), call]))


def is_error(question: Question, entry: Entry) -> bool:
    truth, call = question.truth_of(entry), question.call_of(entry)
    return truth in question.class_map.classes and call not in ("", UNFAMILIAR, truth)


def why_not_judged(judgement: Judgement, question: Question, entry: Entry) -> str:
    """Say why the scan cannot be given this judgement, if it cannot."""
    if not is_error(question, entry):
        return f"{question.card.name} has made no error on this scan."
    is_healthy = not HEALTHY_CLASSES.isdisjoint((question.truth_of(entry), question.call_of(entry)))
    if judgement == Judgement.BOTH_PRESENT and is_healthy:
        return "A scan cannot be both normal and diseased."
    return ""


def records_of_error(question: Question, entry: Entry) -> list[Record]:
    """Return every reader's judgement of this model's error."""
    return [record for record in entry.work.standing(topic_of(question, entry)) if record.value in _VALUES]


def judgement_of_error(question: Question, entry: Entry) -> str:
    """Return what the readers say of this model's error: a judgement, `DISPUTED`, or nothing."""
    return _agreed(record.value for record in records_of_error(question, entry))


def correction_of(question: Question, entry: Entry) -> Correction:
    """A label stays as it is wherever readers disagree, or give it different corrections."""
    label = question.reference_of(entry)
    if not entry.work.latest:
        return Correction(label)
    by_call = defaultdict(list)
    for judged in _judged(entry):
        if judged.label == label:
            by_call[judged.call].append(judged)
    judgements = {call: _agreed(judged.record.value for judged in some) for call, some in by_call.items()}
    new_labels = {
        _new_label(question, entry, judged)
        for call, some in by_call.items()
        for judged in some
        if judgements[call] == Judgement.LABEL_WRONG
    }
    if DISPUTED in judgements.values() or len(new_labels) > 1:
        return Correction(label, judgement=DISPUTED)
    for judgement in (Judgement.POOR_QUALITY, Judgement.AMBIGUOUS):
        if judgement in judgements.values():
            return Correction(label, judgement=judgement)
    if new_labels:
        return Correction(new_labels.pop(), judgement=Judgement.LABEL_WRONG)
    also_right = frozenset(
        _as_label(question, call) for call, judgement in judgements.items() if judgement == Judgement.BOTH_PRESENT
    )
    if also_right:
        return Correction(label, also_right, Judgement.BOTH_PRESENT)
    return Correction(label, judgement=_agreed(judgements.values()))


def was_relabelled(question: Question, entry: Entry) -> bool:
    """Tell whether the scan's label has been changed since a reader judged it wrong."""
    label = question.reference_of(entry)
    judged_wrong = (judged.label for judged in _judged(entry) if judged.record.value == Judgement.LABEL_WRONG)
    return bool(entry.work.latest) and any(old != label for old in judged_wrong)


def _judged(entry: Entry) -> list[Judged]:
    """A record that was edited by hand in a grades file, and makes no sense, is passed over."""
    found = []
    for record in entry.work.of_kind(Kind.JUDGEMENT):
        try:
            label, call = map(str, json.loads(record.topic.item))
        except (ValueError, TypeError):
            continue
        if record.value in _VALUES:
            found.append(Judged(record, label, call))
    return found


def _new_label(question: Question, entry: Entry, judged: Judged) -> str:
    """A wrong label becomes the call, unless the reader has graded the scan as something else again."""
    grade = _as_label(question, entry.work.value(judged.record.reader, GRADE))
    if grade in ("", UNGRADABLE, _as_label(question, judged.label)):
        return _as_label(question, judged.call)
    return grade


def _as_label(question: Question, name: str) -> str:
    """Put a call or a grade into the data set's terms, such as AMD where that stands for CNV and DRUSEN."""
    if name == OTHER_DISEASE:
        return OTHER
    for model, card in question.cards.items():
        if name in card.classes:
            return question.class_maps[model].of(name)
    return name


def _agreed(values: Iterable[str]) -> str:
    different = set(values)
    if len(different) > 1:
        return DISPUTED
    return different.pop() if different else ""
