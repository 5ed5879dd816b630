"""The population is the scans that all models of a validation are judged on, with each model's answers for them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.analysis.cohort import Question, Reason, probabilities_of, why_unanswered, why_unlabelled
from octreview.analysis.eyes import call_on_eye, eyes_of, most_urgent
from octreview.analysis.matrices import Matrix, Tallied
from octreview.domain.classes import ABNORMAL, HEALTHY_CLASSES, NORMAL, is_known_class
from octreview.domain.patient_id import person_of
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR, ModelId
from octreview.domain.vocabulary import UNGRADABLE
from octreview.errors import UserError
from octreview.evaluation.estimates import Mask
from octreview.evaluation.metrics import Floats
from octreview.review.entry import Entry, seen_entries

SCAN, EYE = "scan", "eye"
LEFT_OUT_SEEN_BY_ANY = Reason("whose patient a model learned from")
MOST_NAMED = 6  # labels, in a message
Names = NDArray[np.str_]


@dataclass(frozen=True)
class Answers:
    """These are one model's, with an item for each scan or eye."""

    classes: Sequence[str]
    truth: Names  # as the label is scored, which need not be one of the classes
    calls: Names  # a class, `other` or `unfamiliar`
    probabilities: Floats | None  # an eye has none
    scores: dict[str, Floats]  # of each disease and of `ABNORMAL`, for thresholds; an eye has its scans' highest


@dataclass(frozen=True)
class Units:
    """These are all the scans, or all the eyes."""

    name: str
    members: list[list[Entry]]
    people: Names
    health: Names  # NORMAL or ABNORMAL by the label, or empty where that says neither
    answers: dict[ModelId, Answers]

    @property
    def refused_by_none(self) -> Mask:
        return np.all([answers.calls != UNFAMILIAR for answers in self.answers.values()], axis=0)

    def matrix(self, model: ModelId) -> Matrix:
        answers = self.answers[model]
        rows = zip(self.members, answers.truth.tolist(), answers.calls.tolist(), strict=True)
        return Matrix.of(answers.classes, [Tallied(scans[0], truth, call) for scans, truth, call in rows], self.name)


@dataclass(frozen=True)
class Population:
    questions: dict[ModelId, Question]  # one for each model that takes part
    absent: dict[ModelId, Reason]  # the models that can be judged on no scan, with the commonest reason
    entries: list[Entry]
    left_out: dict[Reason, list[Entry]]
    seen: int  # scans of patients that a model learned from, whether left out or not

    def units(self) -> list[Units]:
        """Return the scans and then the eyes, unless each eye has only one scan."""
        scans = self._scans()
        eyes = eyes_of(next(iter(self.questions.values())), self.entries)
        if len(eyes) == len(self.entries):
            return [scans]
        return [scans, self._eyes(eyes, scans)]

    def _scans(self) -> Units:
        answers = {model: _answers_by_scan(question, self.entries) for model, question in self.questions.items()}
        people = np.array([person_of(entry.scan) for entry in self.entries])
        health = np.array([health_of(list(self.questions.values()), entry) for entry in self.entries])
        return Units(SCAN, [[entry] for entry in self.entries], people, health, answers)

    def _eyes(self, eyes: list[list[Entry]], scans: Units) -> Units:
        """An eye has the most urgent of its scans' labels."""
        position_of = {entry: position for position, entry in enumerate(self.entries)}
        positions = [[position_of[entry] for entry in eye] for eye in eyes]
        answers = {}
        for model, by_scan in scans.answers.items():
            answers[model] = Answers(
                by_scan.classes,
                truth=np.array([most_urgent(by_scan.truth[eye].tolist()) for eye in positions]),
                calls=np.array([call_on_eye(self.questions[model], eye) for eye in eyes]),
                probabilities=None,
                scores={name: np.array([of[eye].max() for eye in positions]) for name, of in by_scan.scores.items()},
            )
        people = scans.people[[eye[0] for eye in positions]]
        health = np.array([_health_of_eye(set(scans.health[eye].tolist())) for eye in positions])
        return Units(EYE, eyes, people, health, answers)


def population_of(question: Question) -> Population:
    """Keep the listed scans that have a label, that every model has answered, and that none has learned from.

    A model that would leave no scan stays out itself, unless it is the one that the question is about.
    """
    questions = {model: question.about(model) for model in (question.model, *question.cards)}
    seen = {model: seen_entries(model, card, question.everything) for model, card in question.cards.items()}
    labelled, left_out = _labelled(list(questions.values()))
    absent = {}
    entries = labelled
    for model, about_model in list(questions.items()):
        kept, dropped = _answered_and_unseen(about_model, entries, seen[model])
        if dropped and not kept and model != question.model:
            absent[model] = max(dropped, key=lambda reason: len(dropped[reason]))
            del questions[model]
            continue
        entries = kept
        for reason, some in dropped.items():
            left_out[reason] += some
    if not entries:
        raise UserError(_why_no_scan(question, left_out))
    seen_count = sum(any(entry in seen[model] for model in questions) for entry in labelled)
    return Population(questions, absent, entries, dict(left_out), seen_count)


def _why_no_scan(question: Question, left_out: Mapping[Reason, Sequence[Entry]]) -> str:
    if unknown := sorted(reason.label for reason in left_out if reason.label):
        labels = ", ".join(unknown[:MOST_NAMED])
        return f"No scan can be scored. Map the labels {labels} to the model's classes, as in {unknown[0]}={NORMAL}."
    reasons = "; ".join(f"{len(some):,} {reason}" for reason, some in left_out.items())
    if not reasons:
        return "No scan is listed."
    message = f"No scan can be scored. Left out: {reasons}."
    if LEFT_OUT_SEEN_BY_ANY in left_out and len(question.cards) > 1:
        message += f" To validate the others without {question.card.name}, choose one of them as the model."
    return message


def _labelled(questions: Sequence[Question]) -> tuple[list[Entry], dict[Reason, list[Entry]]]:
    kept = []
    left_out = defaultdict(list)
    first = questions[0]
    for entry in first.listed:
        label = first.reference_of(entry)
        if not label:
            left_out[why_unlabelled(first)].append(entry)
        elif health_of(questions, entry) or any(_is_class(question, entry) for question in questions):
            kept.append(entry)
        else:
            left_out[Reason("neither a model's class nor a known diagnosis", label)].append(entry)
    return kept, left_out


def _answered_and_unseen(
    question: Question, entries: Sequence[Entry], seen: set[Entry]
) -> tuple[list[Entry], dict[Reason, list[Entry]]]:
    kept = []
    dropped = defaultdict(list)
    for entry in entries:
        if not question.call_of(entry):
            dropped[why_unanswered(question, entry)].append(entry)
        elif question.unseen_only and entry in seen:
            dropped[LEFT_OUT_SEEN_BY_ANY].append(entry)
        else:
            kept.append(entry)
    return kept, dropped


def _is_class(question: Question, entry: Entry) -> bool:
    return question.truth_of(entry) in question.class_map.classes


def health_of(questions: Sequence[Question], entry: Entry) -> str:
    """Say whether the label is NORMAL or ABNORMAL. One such as `0` or `unknown` is neither until it is mapped."""
    label = questions[0].reference_of(entry)
    if label in HEALTHY_CLASSES:
        return NORMAL
    if label == UNGRADABLE:
        return ""
    for question in questions:
        truth = question.truth_of(entry)
        if truth in HEALTHY_CLASSES:
            return NORMAL
        if truth in question.class_map.classes and not HEALTHY_CLASSES.isdisjoint(question.class_map.classes):
            return ABNORMAL
    return ABNORMAL if is_known_class(label) else ""


def _health_of_eye(of_scans: set[str]) -> str:
    if ABNORMAL in of_scans:
        return ABNORMAL
    return NORMAL if of_scans == {NORMAL} else ""


def _answers_by_scan(question: Question, entries: Sequence[Entry]) -> Answers:
    classes = question.class_map.classes
    calls = np.array([question.call_of(entry) for entry in entries])
    probabilities = probabilities_of(question, entries)
    # Another disease must pass neither for one of the classes nor for a healthy eye, whatever the threshold.
    is_other = np.array([question.answer_of(entry).is_other_disease for entry in entries])
    has_class = ~np.isin(calls, (OTHER_DISEASE, UNFAMILIAR))
    healthy = [index for index, name in enumerate(classes) if name in HEALTHY_CLASSES]
    scores = {
        name: np.where(has_class, probabilities[:, index], 0)
        for index, name in enumerate(classes)
        if index not in healthy
    }
    if healthy:
        abnormal = np.where(has_class, np.delete(probabilities, healthy, 1).sum(1), 0)
        scores[ABNORMAL] = np.where(is_other, 1, abnormal.clip(0, 1))
    truth = np.array([question.truth_of(entry) for entry in entries])
    return Answers(classes, truth, calls, probabilities, scores)
