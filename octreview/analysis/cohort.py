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
from octreview.domain.prediction import ModelId
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.evaluation.summary import Scored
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


class GradingShares(NamedTuple):
    """These shares of the grades were given blind, and came from a selective worklist."""

    blind: float
    selective: float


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
        name = self.reference_of(entry)
        return name if name in (UNGRADABLE, OTHER) else self.class_map.of(name)

    def about(self, model: ModelId) -> "Question":
        return replace(self, model=model)


@dataclass(frozen=True)
class Cohort:
    question: Question
    classified: list[Entry]  # with or without a reference, less any that are left out as seen
    entries: list[Entry]  # those that are scored
    scored: Scored
    left_out: dict[Reason, list[Entry]]
    seen: int  # comparable scans of patients that the model learned from, whether left out or not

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
        )


def gather(question: Question) -> Cohort:
    """Sort the listed scans into those that are scored and those that are left out."""
    seen = seen_entries(question.model, question.card, question.everything)
    excluded = seen if question.unseen_only else set()
    classified = [entry for entry in question.listed if question.model in entry.predictions and entry not in excluded]
    entries = []
    left_out = defaultdict(list)
    seen_count = 0
    for entry in question.listed:
        if reason := _why_not_comparable(question, entry):
            left_out[reason].append(entry)
            continue
        if entry in seen:
            seen_count += 1
        if entry in excluded:
            left_out[LEFT_OUT_SEEN].append(entry)
        else:
            entries.append(entry)
    return Cohort(question, classified, entries, _score(question, entries), dict(left_out), seen_count)


def _why_not_comparable(question: Question, entry: Entry) -> Reason | None:
    if question.model not in entry.predictions:
        if entry.problem:
            return Reason("unreadable")
        if answer := entry.declined.get(question.model):
            return LEFT_OUT_NOT_MACULA if answer.not_macula else LEFT_OUT_UNFAMILIAR
        return Reason("not yet classified")
    truth = question.truth_of(entry)
    if not truth:
        return Reason("not graded" if question.reference else "without a label")
    if truth not in question.class_map.classes:
        return Reason("not one of the model's classes", truth)
    return None


def _score(question: Question, entries: Sequence[Entry]) -> Scored:
    classes = question.class_map.classes
    predictions = [entry.predictions[question.model] for entry in entries]
    # Where a mapping joins several of the model's classes, they share an index and their probabilities add up.
    scored_as = {name: classes.index(question.class_map.of(name)) for name in question.card.classes}
    joining = np.eye(len(classes))[list(scored_as.values())]
    probabilities = np.array([prediction.probabilities for prediction in predictions], float)
    return Scored(
        classes,
        truth=np.array([classes.index(question.truth_of(entry)) for entry in entries], np.int64),
        calls=np.array([scored_as[prediction.call] for prediction in predictions], np.int64),
        probabilities=probabilities.reshape(-1, len(scored_as)) @ joining,
        patients=[person_of(entry.scan) for entry in entries],
    )
