"""Which scans to read, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from octreview.domain.classes import ClassMap, class_of
from octreview.models.card import Card
from octreview.review.entry import Entry
from octreview.review.groups import urgency
from octreview.review.project.record import ADJUDICATION, FLAG, MARK, NOTE
from octreview.review.session import Session

Keeps = Callable[[Entry], bool]


@dataclass(frozen=True)
class Worklist:
    name: str
    keeps: Keeps = lambda entry: True
    rank: Callable[[Entry], tuple] | None = None  # lowest first; none is the session's own order
    by_priority: bool = False  # a late arrival must not land above the reader, who would never come to it


EVERYTHING = Worklist("All scans")
AUDIT = Worklist("Random sample")
BY_PATIENT = Worklist(
    "By patient, eye and visit",
    rank=lambda entry: (not entry.scan.patient, entry.scan.patient.zfill(24), entry.scan.eye, entry.scan.iso_date),
)
DISPUTED = Worklist(
    "Readers disagree", lambda entry: entry.work.disputed, lambda entry: (bool(entry.work.value("", ADJUDICATION)),)
)
# A grade from any other list, or from a filtered one, is of a scan that was picked for some property of its own.
UNSELECTIVE = {"", EVERYTHING.name, AUDIT.name, BY_PATIENT.name, "Not graded"}


def in_order(name: str, entries: Sequence[Entry]) -> Worklist:
    places = {entry: place for place, entry in enumerate(entries)}
    return Worklist(name, places.__contains__, lambda entry: (places[entry],))


def worklists(session: Session) -> list[Worklist]:
    """A blinded reader gets none that depends on a label, a patient, a model or another reader."""
    reader, cards = session.role.reader, session.cards
    plain = [
        Worklist("Not graded", lambda entry: not entry.grade and not entry.problem),
        Worklist("Graded", lambda entry: bool(entry.grade)),
        Worklist("Flagged", lambda entry: bool(entry.work.latest and entry.work.standing(FLAG))),
        Worklist("With my marks or notes", partial(_annotated_by, reader)),
        AUDIT,
        Worklist("Unreadable", lambda entry: bool(entry.problem)),
    ]
    if session.role.blind:
        return [EVERYTHING, *plain, *[DISPUTED] * session.role.adjudicating]
    by_models = [
        Worklist("Urgent first", _answered, urgency, by_priority=True),
        Worklist(
            "Urgent first, one a volume",
            lambda entry: _answered(entry) and session.groups.stands_for_its_group(entry),
            urgency,
            by_priority=True,
        ),
        Worklist("Least certain first", lambda entry: bool(entry.answer(0)), _certainty, by_priority=True),
        Worklist("Unsure or unfamiliar", lambda entry: entry.in_doubt),
        *[Worklist("The models disagree", partial(_disagree, cards))] * (len(cards) > 1),
        *(
            Worklist(
                f"{card.name} differs from the label", partial(_contradicts_label, model, session.class_maps[model])
            )
            for model, card in enumerate(cards)
        ),
    ]
    return [EVERYTHING, BY_PATIENT, *by_models, *plain, DISPUTED]


def audit_sample(entries: Sequence[Entry], size: int, seed: int) -> Worklist:
    """Each scan's lot is scrambled with the seed and the lowest are taken. Readers with the same seed so get the same
    scans in whatever order they list them, and one file more or fewer changes one scan at most."""
    lots = np.fromiter((entry.lot for entry in entries), np.uint64, len(entries))
    for number in np.random.default_rng(seed).integers(2**63, size=3, dtype=np.uint64):
        lots = (lots ^ (lots >> 29) ^ number) * (2 * number + 1)
    drawn = {entries[index] for index in np.argpartition(lots, size)[:size]} if size < len(lots) else set(entries)
    return Worklist(AUDIT.name, drawn.__contains__)


def _annotated_by(reader: str, entry: Entry) -> bool:
    return any(each.reader == reader for each in entry.work.standing(MARK)) or bool(entry.work.value(reader, NOTE))


def _answered(entry: Entry) -> bool:
    return bool(entry.predictions or entry.declined or entry.problem)


def _certainty(entry: Entry) -> tuple:
    return (answer.confidence if (answer := entry.answer(0)) else 1,)


def _disagree(cards: Sequence[Card], entry: Entry) -> bool:
    """CNV from one model agrees with ABNORMAL from another that knows no diseases."""
    return any(
        class_of(first.call, cards[other].classes) != second.call
        and first.call != class_of(second.call, cards[one].classes)
        for (one, first), (other, second) in combinations(entry.predictions.items(), 2)
    )


def _contradicts_label(model: int, classes: ClassMap, entry: Entry) -> bool:
    label = classes.of(entry.scan.label)
    return label in classes.classes and classes.of(entry.call(model)) not in ("", label)
