"""Agreement measures how far readers agree with each other and with the models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from octreview.domain.classes import ClassMap
from octreview.domain.form import Form
from octreview.domain.patient_id import person_of
from octreview.domain.prediction import ModelId
from octreview.domain.question import DIAGNOSIS, AnswerType
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.evaluation.agreement import Kappa, cohen, fleiss
from octreview.models.card import Card
from octreview.review.entry import Entry, seen_entries
from octreview.review.forms.agreement import Answered, QuestionAgreement, agreement_by_question, answered_questions
from octreview.review.project.record import ADJUDICATED, split_reference
from octreview.review.project.references import references_in
from octreview.review.project.visits import unit_of


@dataclass(frozen=True)
class Comparison:
    between: str
    statistic: str
    kappa: Kappa
    blind: float  # the share of the grades behind it that were given blind


@dataclass(frozen=True)
class Agreement:
    comparisons: list[Comparison]
    disputed: int  # answers: one for each question of a slice, series or visit
    undecided: int
    seen: int  # graded scans left out of a model's rows because it learned from them
    unfinished: list[str]  # models with no rows, since the scans classified first are no fair sample
    questions: list[QuestionAgreement]  # all but the diagnosis of each slice
    unshared: list[str]  # questions that only one of several readers has answered, as under another form

    @property
    def plotted(self) -> list[QuestionAgreement]:
        """These rows have a Bland–Altman plot."""
        return [row for row in self.questions if row.differences]


def measure_agreement(
    everything: Sequence[Entry], cards: Mapping[ModelId, Card], class_maps: Mapping[ModelId, ClassMap], form: Form
) -> Agreement:
    worked = [entry for entry in everything if entry.work.latest]  # each series and visit with work has such a scan
    entries = [entry for entry in worked if entry.work.grades or entry.work.adjudication]
    all_references = references_in(entry.work for entry in entries)
    references = [reference for reference in all_references if split_reference(reference)[1] == DIAGNOSIS]
    comparisons = _between_readers(entries, [name for name in references if name != ADJUDICATED])
    seen: set[Entry] = set()
    unfinished = []
    for model, card in cards.items():
        if not all(entry.answer(model) or entry.problem for entry in entries):
            unfinished.append(card.name)
            continue
        seen_by_model = seen_entries(model, card, everything).intersection(entries)
        seen |= seen_by_model
        unseen = [entry for entry in entries if entry.call(model) and entry not in seen_by_model]
        for reference in references:
            if comparison := _against_model(unseen, reference, model, card, class_maps[model]):
                comparisons.append(comparison)
    decisions = {
        (question.item, unit_of(entry.scan, question.asked_of)): entry.work.decision(question)
        for entry in worked
        for question in entry.work.differences()
    }
    undecided = sum(not decision for decision in decisions.values())
    answered = answered_questions(worked, form)
    questions = agreement_by_question(answered)
    return Agreement(comparisons, len(decisions), undecided, len(seen), unfinished, questions, _unshared(answered))


def _unshared(all_answered: Sequence[Answered]) -> list[str]:
    if len({reader for answered in all_answered for reader in answered.readers}) < 2:
        return []
    comparable = (answered for answered in all_answered if answered.question.type != AnswerType.TEXT)
    return [
        f"{answered.question.title} ({answered.readers[0]})" for answered in comparable if len(answered.readers) == 1
    ]


def _between_readers(entries: list[Entry], readers: list[str]) -> list[Comparison]:
    grades = {entry: entry.work.grades for entry in entries}
    comparisons = []
    for pair in combinations(readers, 2):
        by_both = [entry for entry in entries if grades[entry].keys() >= set(pair)]
        if by_both:
            kappa = cohen([[grades[entry][reader] for reader in pair] for entry in by_both], _people(by_both))
            comparisons.append(Comparison(" and ".join(pair), "Cohen", kappa, _blind_share(by_both, pair)))
    by_several = [entry for entry in entries if len(grades[entry]) > 1]
    if by_several:
        kappa = fleiss([list(grades[entry].values()) for entry in by_several], _people(by_several))
        comparisons.append(Comparison("All readers", "Fleiss", kappa, _blind_share(by_several, readers)))
    return comparisons


def _against_model(
    entries: list[Entry], reference: str, model: ModelId, card: Card, class_map: ClassMap
) -> Comparison | None:
    """Only grades among the model's classes count."""
    pairs = {}
    for entry in entries:
        grade = entry.work.reference(reference)
        if grade not in (OTHER, UNGRADABLE) and class_map.of(grade) in class_map.classes:
            pairs[entry] = class_map.of(grade), class_map.of(entry.call(model))
    if not pairs:
        return None
    kappa = cohen(list(pairs.values()), _people(list(pairs)))
    return Comparison(f"{reference} and {card.name}", "Cohen", kappa, _blind_share(list(pairs), [reference]))


def _people(entries: Sequence[Entry]) -> list[str]:
    return [person_of(entry.scan) for entry in entries]


def _blind_share(entries: Sequence[Entry], references: Sequence[str]) -> float:
    grades = [record for entry in entries for name in references for record in entry.work.behind(name) if record.value]
    return sum(record.blind for record in grades) / max(1, len(grades))
