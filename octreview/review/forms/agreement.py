"""The readers' agreement on each question is measured by the statistic that suits its kind of answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from octreview.domain.form import Form
from octreview.domain.patient_id import person_of
from octreview.domain.question import DIAGNOSIS, AnswerType, Question, Scope
from octreview.domain.vocabulary import UNGRADABLE
from octreview.evaluation.agreement import (
    BlandAltman,
    bland_altman,
    cohen,
    fleiss,
    intraclass_correlation,
    weighted_kappa,
)
from octreview.review.entry import Entry
from octreview.review.project.record import Record
from octreview.review.project.visits import Unit, unit_of

ALL_READERS = "All readers"
CAN_BE_GRADED = "can be graded"


@dataclass(frozen=True)
class Subject:
    """It is one slice, series or visit, with each reader's answer to one question."""

    person: str
    answers: dict[str, Record]


@dataclass(frozen=True)
class QuestionAgreement:
    question: str  # its item
    title: str
    part: str  # one of several choices, or whether it can be graded; empty for the answer as a whole
    asked_of: Scope
    between: str
    count: int  # of slices, series or visits
    agreement: float  # the share that agree exactly, or for numbers within the tolerance
    statistic: str
    value: float | None
    interval: list[float] | None
    blind: float  # the share of the answers behind it that were given blind
    unit: str = ""
    differences: BlandAltman | None = None


@dataclass(frozen=True)
class Answered:
    """This is one question with all that has been answered to it."""

    question: Question
    subjects: list[Subject]

    @property
    def readers(self) -> list[str]:
        return sorted({reader for subject in self.subjects for reader in subject.answers})


def answered_questions(entries: Sequence[Entry], form: Form) -> list[Answered]:
    """Those of the form come first, in its order. A series or a visit counts once, however many slices it has."""
    questions = dict(form.by_item)
    subjects: dict[str, dict[Unit, Subject]] = defaultdict(dict)
    for entry in entries:
        for item, question in entry.work.questions.items():
            questions.setdefault(item, question)
            unit = unit_of(entry.scan, question.asked_of)
            if unit not in subjects[item]:
                answers = {record.reader: record for record in entry.work.answer_records(question)}
                subjects[item][unit] = Subject(person_of(entry.scan), answers)
    return [Answered(question, list(subjects[item].values())) for item, question in questions.items() if subjects[item]]


def agreement_by_question(all_answered: Sequence[Answered]) -> list[QuestionAgreement]:
    """The diagnosis of each slice is measured elsewhere, beside the models. Free text has no statistic."""
    rows: list[QuestionAgreement] = []
    for answered in all_answered:
        question, readers = answered.question, answered.readers
        if question.item == DIAGNOSIS or question.type == AnswerType.TEXT:
            continue
        groups: list[Sequence[str]] = list(combinations(readers, 2))
        if len(readers) > 2:
            groups.append(readers)
        for group in groups:
            subjects = [subject for subject in answered.subjects if len(subject.answers.keys() & group) > 1]
            if subjects:
                rows += _Comparison(question, group, subjects).rows()
    return rows


@dataclass(frozen=True)
class _Comparison:
    """It compares two readers, or all of them, on the subjects that at least two of them have answered."""

    question: Question
    readers: Sequence[str]
    subjects: list[Subject]

    def rows(self) -> Iterator[QuestionAgreement]:
        if self.question.type in (AnswerType.ONE_CHOICE, AnswerType.YES_NO):
            yield self._kappa("", [[answer.upper() for answer in answers] for answers in self._answers])
            return
        # An answer of "cannot grade" has no place on a scale, so agreement on that is a figure of its own.
        gradable = [UNGRADABLE not in answers for answers in self._answers]
        subjects = [subject for subject, is_gradable in zip(self.subjects, gradable, strict=True) if is_gradable]
        if subjects:
            yield from _Comparison(self.question, self.readers, subjects)._gradable_rows()
        if not all(gradable):
            ratings = [[str(answer != UNGRADABLE) for answer in answers] for answers in self._answers]
            yield self._kappa(CAN_BE_GRADED, ratings)

    def _gradable_rows(self) -> Iterator[QuestionAgreement]:
        question = self.question
        if question.type == AnswerType.SEVERAL_CHOICES:
            for choice in question.choices:
                ticks = [[str(choice in question.ticked(answer)) for answer in answers] for answers in self._answers]
                yield self._kappa(choice, ticks)
        elif question.type == AnswerType.NUMBER:
            by_all = [subject for subject in self.subjects if subject.answers.keys() >= set(self.readers)]
            if by_all:
                yield _Comparison(question, self.readers, by_all)._correlation()
        elif len(self.readers) == 2:
            steps = [[question.choices.index(answer) for answer in answers] for answers in self._answers]
            kappa = weighted_kappa(steps, len(question.choices), self._people)
            yield self._row("", kappa.agreement, "Weighted kappa", kappa.value, kappa.interval)

    @property
    def _records(self) -> list[list[Record]]:
        return [
            [subject.answers[reader] for reader in self.readers if reader in subject.answers]
            for subject in self.subjects
        ]

    @property
    def _answers(self) -> list[list[str]]:
        return [[record.value for record in records] for records in self._records]

    @property
    def _people(self) -> list[str]:
        return [subject.person for subject in self.subjects]

    def _kappa(self, part: str, ratings: list[list[str]]) -> QuestionAgreement:
        statistic, measure = ("Cohen", cohen) if len(self.readers) == 2 else ("Fleiss", fleiss)
        kappa = measure(ratings, self._people)
        return self._row(part, kappa.agreement, statistic, kappa.value, kappa.interval)

    def _correlation(self) -> QuestionAgreement:
        numbers = [[float(answer) for answer in answers] for answers in self._answers]
        correlation = intraclass_correlation(numbers, self._people)
        agreement = fmean(bool(self.question.consensus(answers)) for answers in self._answers)
        row = self._row("", agreement, "ICC(2,1)", correlation.value, correlation.interval)
        return replace(row, differences=bland_altman(numbers)) if len(self.readers) == 2 else row

    def _row(
        self, part: str, agreement: float, statistic: str, value: float | None, interval: list[float] | None
    ) -> QuestionAgreement:
        return QuestionAgreement(
            question=self.question.item,
            title=self.question.title,
            part=part,
            asked_of=self.question.asked_of,
            between=" and ".join(self.readers) if len(self.readers) == 2 else ALL_READERS,
            count=len(self.subjects),
            agreement=agreement,
            statistic=statistic,
            value=value,
            interval=interval,
            blind=fmean(record.blind for records in self._records for record in records),
            unit=self.question.unit,
        )
