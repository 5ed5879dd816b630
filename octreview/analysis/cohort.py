"""The scans that one model's figures rest on, and why the others are left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
from octreview.review.project.circumstances import is_selective

LEFT_OUT_UNFAMILIAR = "unfamiliar, so given no class"


class Subset(NamedTuple):
    name: str
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Question:
    everything: Sequence[Entry]  # the whole folder
    listed: Sequence[Entry]  # those that the filter keeps
    cards: Mapping[ModelId, Card]
    class_maps: Mapping[ModelId, ClassMap]
    model: ModelId
    reference: str = ""  # a reader or the adjudication; empty is the data set's labels
    unseen_only: bool = True
    filter: str = "All scans"  # in words that name no patient

    @property
    def card(self) -> Card:
        return self.cards[self.model]

    @property
    def noun(self) -> str:
        return "grade" if self.reference else "label"

    def truth_of(self, entry: Entry) -> str:
        name = entry.work.reference(self.reference) if self.reference else entry.scan.label
        return name if name in (UNGRADABLE, OTHER) else self.class_maps[self.model].of(name)

    def about(self, model: ModelId) -> "Question":
        return replace(self, model=model)


@dataclass(frozen=True)
class Cohort:
    question: Question
    classified: list[Entry]  # with or without a reference, less any that are left out as seen
    entries: list[Entry]  # those that are scored
    scored: Scored
    left_out: dict[str, list[Entry]]  # by reason
    seen: int  # comparable scans of patients that the model learned from, whether left out or not

    def subset(self, name: str, which: NDArray[np.bool_]) -> Subset:
        return Subset(name, [self.entries[index] for index in np.flatnonzero(which)])

    @cached_property
    def grading(self) -> tuple[float, float] | None:
        """Of the grades behind the reference: the shares given blind, and from a selective worklist."""
        records = [record for entry in self.entries for record in entry.work.behind(self.question.reference)]
        if not records:
            return None
        return np.mean([(bool(each.blind), is_selective(each.selection)) for each in records], 0).tolist()


def gather(question: Question) -> Cohort:
    model, class_map, seen = (
        question.model,
        question.class_maps[question.model],
        seen_entries(question.model, question.card, question.everything),
    )
    classes = {name: index for index, name in enumerate(class_map.classes)}
    left_out: dict[str, list[Entry]] = {}
    classified, entries, answers, truth, seen_count = [], [], [], [], 0
    for entry in question.listed:
        prediction, reference = entry.predictions.get(model), question.truth_of(entry)
        hidden = question.unseen_only and entry in seen
        classified += [entry] * bool(prediction and not hidden)
        if prediction is None:
            reason = (
                "unreadable"
                if entry.problem
                else LEFT_OUT_UNFAMILIAR
                if model in entry.declined
                else "not yet classified"
            )
        elif not reference:
            reason = "not graded" if question.reference else "without a label"
        elif reference not in classes:
            reason = f"{reference}, not one of the model's classes"
        else:
            seen_count += entry in seen
            if not hidden:
                entries.append(entry)
                answers.append(prediction)
                truth.append(classes[reference])
                continue
            reason = "whose patient the model learned from"
        left_out.setdefault(reason, []).append(entry)
    joined = {name: classes[class_map.of(name)] for name in question.card.classes}
    probabilities = np.array([each.probabilities for each in answers], float).reshape(-1, len(joined))
    scored = Scored(
        class_map.classes,
        np.array(truth, np.int64),
        np.array([joined[each.call] for each in answers], np.int64),
        probabilities @ np.eye(len(classes))[list(joined.values())],
        [person_of(entry.scan) for entry in entries],
    )
    return Cohort(question, classified, entries, scored, left_out, seen_count)
