"""A filter narrows any worklist."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from octreview.domain.prediction import ModelId
from octreview.review.entry import Entry
from octreview.review.lists.worklists import Keeps
from octreview.review.open_folder.session import Session
from octreview.review.project.circumstances import Term, selection_in_words
from octreview.review.project.record import EYE_GRADE

PATIENT_PREFIX = "patient:"
ROUTERS = 3


@dataclass(frozen=True)
class Filter:
    term: Term  # what a record stores of it
    keeps: Keeps

    @property
    def name(self) -> str:
        return selection_in_words((self.term,))


def class_filters(session: Session, grades: Sequence[str]) -> list[Filter]:
    """Offer each model's calls, the grades, and the labels that have been found so far."""
    by_call = [
        Filter(("called", card.name, name), partial(_is_called, model, name))
        for model, card in session.cards.items()
        for name in card.classes
    ]
    by_grade = [Filter(("graded-as", name), partial(_is_graded, session, name)) for name in grades]
    by_label = [Filter(("labelled-as", name), partial(_is_labelled, name)) for name in sorted(session.labels)]
    return [*by_call, *by_grade, *by_label]


def confidence_filters(model: ModelId) -> list[Filter]:
    under = [
        Filter(("confidence-under", str(percent)), partial(_has_confidence, model, 0, percent / 100))
        for percent in (60, 80, 90)
    ]
    return [*under, Filter(("confidence-from", "90"), partial(_has_confidence, model, 0.9, float("inf")))]


def search_filter(text: str) -> Filter | None:
    """Find part of a name, a patient or a date, or after `patient:` exactly one patient.

    The text may be a patient's name, so it is no part of the filter's term.
    """
    wanted = text.strip().lower()
    if not wanted:
        return None
    if wanted.startswith(PATIENT_PREFIX):
        patient = wanted.removeprefix(PATIENT_PREFIX).strip()
        return Filter(("searched",), lambda entry: entry.scan.patient.lower() == patient)
    return Filter(("searched",), partial(_contains, wanted))


def expert_path_filter(text: str, model: ModelId) -> Filter | None:
    """Take `2-4-1`, `241`, `2-*-1` or just `2`."""
    symbols = re.findall(r"[0-9*?]", text)[:ROUTERS]
    experts = {stage: int(symbol) - 1 for stage, symbol in enumerate(symbols) if symbol.isdigit()}
    if not experts:
        return None

    def keeps(entry: Entry) -> bool:
        if model not in entry.predictions:
            return False
        path = entry.predictions[model].routes.argmax(1)
        return all(path[stage] == expert for stage, expert in experts.items())

    return Filter(("expert-path", "-".join(symbols)), keeps)


def narrowed(keeps: Keeps, filters: Sequence[Filter]) -> Keeps:
    if not filters:
        return keeps
    tests = [keeps, *(scan_filter.keeps for scan_filter in filters)]
    return lambda entry: all(test(entry) for test in tests)


def _is_called(model: ModelId, name: str, entry: Entry) -> bool:
    return entry.call(model) == name


def _is_graded(session: Session, name: str, entry: Entry) -> bool:
    return name in (entry.grade, entry.work.value(session.role.reader, EYE_GRADE))


def _is_labelled(name: str, entry: Entry) -> bool:
    return entry.scan.label == name


def _has_confidence(model: ModelId, low: float, high: float, entry: Entry) -> bool:
    return model in entry.predictions and low <= entry.predictions[model].confidence < high


def _contains(wanted: str, entry: Entry) -> bool:
    return wanted in (entry.alias or f"{entry.scan.path} {entry.scan.patient} {entry.scan.iso_date}").lower()
