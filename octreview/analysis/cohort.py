"""A cohort is the set of scans that one model's figures rest on, with the reasons why the others are left out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import ClassMap
from octreview.domain.patient_id import person_of
from octreview.domain.prediction import UNFAMILIAR, ModelId, Prediction
from octreview.domain.question import Scope
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.evaluation.metrics import Floats
from octreview.evaluation.predictions_model import is_from_file
from octreview.evaluation.summary import Scored, joined_probabilities, scored_call
from octreview.models.card import Card
from octreview.review.entry import Entry, seen_entries
from octreview.review.project.circumstances import Selection, is_selective, selection_in_words


class Subset(NamedTuple):
    """These are the scans behind one count, under the title that their list gets."""

    name: str
    entries: Sequence[Entry]

    @classmethod
    def where(cls, name: str, entries: Sequence[Entry], mask: NDArray[np.bool_]) -> "Subset":
        return cls(name, [entries[index] for index in np.flatnonzero(mask).tolist()])


class Reason(NamedTuple):
    """It says why scans are left out. A label is kept apart from the words, because it may name a patient."""

    words: str
    label: str = ""

    def __str__(self) -> str:
        return f"{self.label}, {self.words}" if self.label else self.words


LEFT_OUT_UNFAMILIAR = Reason("unfamiliar, so given no class")
LEFT_OUT_NOT_MACULA = Reason("not of the macula, so given no class")
LEFT_OUT_SEEN = Reason("whose patient the model learned from")
LEFT_OUT_WAITING = Reason("not yet classified")


class GradingShares(NamedTuple):
    """These shares of the grades were given blind, and came from a selective worklist."""

    blind: float
    selective: float
    is_shared: bool  # whether slices of a volume take the answer for their series or visit


@dataclass(frozen=True)
class Question:
    """It says which model is judged, against which reference, and on which scans."""

    everything: Sequence[Entry]  # the whole folder
    listed: Sequence[Entry]  # those that the selection keeps
    cards: Mapping[ModelId, Card]
    class_maps: Mapping[ModelId, ClassMap]
    model: ModelId
    reference: str = ""  # a reader or the adjudication; empty is the data set's labels
    unseen_only: bool = True
    selection: Selection = (("all",),)

    @property
    def card(self) -> Card:
        return self.cards[self.model]

    @property
    def class_map(self) -> ClassMap:
        return self.class_maps[self.model]

    @property
    def noun(self) -> str:
        return "grade" if self.reference else "label"

    @property
    def filter(self) -> str:
        return selection_in_words(self.selection)

    def reference_of(self, entry: Entry) -> str:
        """Return the scan's grade or label as it was given."""
        return entry.work.reference(self.reference) if self.reference else entry.scan.label

    def truth_of(self, entry: Entry) -> str:
        """Return the class that the scan's grade or label is scored as."""
        return self.truth_for(self.reference_of(entry))

    def truth_for(self, name: str) -> str:
        return name if name in (UNGRADABLE, OTHER) else self.class_map.of(name)

    def answer_of(self, entry: Entry) -> Prediction:
        """Return the model's answer for a scan that has one."""
        return entry.predictions.get(self.model) or entry.declined[self.model]

    def call_of(self, entry: Entry) -> str:
        """Return the scan's column in a confusion matrix: a class, `other` or `unfamiliar`. It may have none."""
        answer = entry.answer(self.model)
        if answer is None or answer.not_macula:
            return ""
        if answer.call or answer.is_other_disease:
            return scored_call(answer.call or answer.status, self.class_map)
        return UNFAMILIAR

    def about(self, model: ModelId) -> "Question":
        return replace(self, model=model)


@dataclass(frozen=True)
class Cohort:
    question: Question
    classified: list[Entry]  # called a class or another disease, less any that are left out as seen
    entries: list[Entry]  # those that are scored
    scored: Scored
    left_out: dict[Reason, list[Entry]]
    seen: int  # comparable scans of patients that the model learned from, whether left out or not
    unscored: list[Entry]  # unfamiliar, or with a label that the model lacks, but with a place in a confusion matrix

    def subset(self, name: str, mask: NDArray[np.bool_]) -> Subset:
        return Subset.where(name, self.entries, mask)

    @cached_property
    def grading(self) -> GradingShares | None:
        """This describes the grades behind the reference. It is None for the data set's labels."""
        records = [record for entry in self.entries for record in entry.work.behind(self.question.reference)]
        if not records:
            return None
        return GradingShares(
            blind=fmean(record.blind for record in records),
            selective=fmean(is_selective(record.selection) for record in records),
            is_shared=records[0].topic.scope != Scope.SCAN and any(entry.scan.volume for entry in self.entries),
        )


def gather(question: Question) -> Cohort:
    """Sort the listed scans into those that are scored and those that are left out."""
    seen = seen_entries(question.model, question.card, question.everything)
    excluded = seen if question.unseen_only else set()
    classified, entries, unscored = [], [], []
    left_out = defaultdict(list)
    seen_count = 0
    for entry in question.listed:
        call, truth = question.call_of(entry), question.truth_of(entry)
        reason = _why_not_comparable(question, entry, call, truth)
        is_labelled_refusal = reason == LEFT_OUT_UNFAMILIAR and bool(truth)  # which a confusion matrix would show
        if entry in seen and (reason is None or is_labelled_refusal):
            seen_count += 1
        if entry in excluded:
            if reason is None or is_labelled_refusal:
                reason = LEFT_OUT_SEEN
            left_out[reason].append(entry)
            continue
        if call not in ("", UNFAMILIAR):
            classified.append(entry)
        if reason is None:
            entries.append(entry)
            continue
        left_out[reason].append(entry)
        if call and truth:
            unscored.append(entry)
    scored = score(question, entries, [question.truth_of(entry) for entry in entries])
    return Cohort(question, classified, entries, scored, dict(left_out), seen_count, unscored)


def why_unanswered(question: Question, entry: Entry) -> Reason:
    """Say why a scan has no column in a confusion matrix."""
    if entry.problem:
        return Reason("unreadable")
    if entry.answer(question.model):
        return LEFT_OUT_NOT_MACULA
    return Reason("not in the predictions file") if is_from_file(question.card) else LEFT_OUT_WAITING


def why_unlabelled(question: Question) -> Reason:
    return Reason("not graded" if question.reference else "without a label")


def _why_not_comparable(question: Question, entry: Entry, call: str, truth: str) -> Reason | None:
    if not call:
        return why_unanswered(question, entry)
    if call == UNFAMILIAR:
        return LEFT_OUT_UNFAMILIAR
    if not truth:
        return why_unlabelled(question)
    if truth not in question.class_map.classes:
        return Reason("not one of the model's classes", truth)
    return None


def probabilities_of(question: Question, entries: Sequence[Entry]) -> Floats:
    """Return a row for each scan, with a column for each class that is scored."""
    probabilities = np.array([question.answer_of(entry).probabilities for entry in entries], float)
    return joined_probabilities(probabilities, question.card.classes, question.class_map)


def score(question: Question, entries: Sequence[Entry], labels: Sequence[str]) -> Scored:
    calls = [question.call_of(entry) for entry in entries]
    patients = [person_of(entry.scan) for entry in entries]
    return Scored.of(question.class_map.classes, labels, calls, probabilities_of(question, entries), patients)
