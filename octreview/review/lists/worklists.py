"""A worklist says which scans to read, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from octreview.domain.classes import ABNORMAL, ClassMap
from octreview.domain.prediction import ModelId
from octreview.domain.question import Scope
from octreview.review.entry import Entry
from octreview.review.lists.model_agreement import models_disagree
from octreview.review.open_folder.outlining import Outlining
from octreview.review.open_folder.session import Session
from octreview.review.project.circumstances import SUBSET, Term, selection_in_words
from octreview.review.project.record import Kind

Keeps = Callable[[Entry], bool]
ANNOTATIONS = (Kind.NOTE, Kind.MARK, Kind.MASK, Kind.LINE)
PATIENT_ID_WIDTH = 24  # ids are padded with zeros, so that 2 sorts before 10


def keep_all(entry: Entry) -> bool:
    return True


@dataclass(frozen=True)
class Worklist:
    term: Term  # what a record stores of it
    keeps: Keeps = keep_all
    rank: Callable[[Entry], tuple] | None = None  # lowest first; None is the session's own order
    by_priority: bool = False  # a late arrival must not land above the reader, who would never come to it
    is_tree: bool = False  # its scans are shown by patient, eye and visit

    @property
    def name(self) -> str:
        return selection_in_words((self.term,))


def _by_patient(entry: Entry) -> tuple:
    scan = entry.scan
    return not scan.patient, scan.patient.zfill(PATIENT_ID_WIDTH), scan.eye, scan.iso_date


def _by_urgency(entry: Entry) -> tuple:
    return entry.reading_order


def _undecided_first(entry: Entry) -> tuple:
    return (not entry.work.undecided,)


PATIENTS = Worklist(("patients",), is_tree=True)
EYES = Worklist(("eyes",), is_tree=True)  # the same for a blinded reader, who has neither patients nor verdicts
EVERYTHING = Worklist(("all",))
RANDOM_SAMPLE = Worklist(("sample",))
BY_PATIENT = Worklist(("by-patient",), rank=_by_patient)
DISPUTED = Worklist(("disputed",), rank=_undecided_first)


def subset_worklist(title: str, entries: Sequence[Entry]) -> Worklist:
    """List exactly these entries, in this order."""
    places = {entry: place for place, entry in enumerate(entries)}
    return Worklist((SUBSET, title), places.__contains__, lambda entry: (places[entry],))


def worklists(session: Session) -> list[Worklist]:
    """A blinded reader gets none that depends on a label, a patient, a model or another reader."""

    def is_graded(entry: Entry) -> bool:
        return bool(entry.work.latest or entry.work.shared) and session.work.is_answered(entry.index)

    by_own_work = [
        Worklist(("ungraded",), lambda entry: not is_graded(entry) and not entry.problem),
        Worklist(("graded",), is_graded),
        Worklist(("flagged",), lambda entry: entry.work.flagged),
        Worklist(("annotated",), lambda entry: _is_annotated_by(session.role.reader, entry)),
        RANDOM_SAMPLE,
        Worklist(("unreadable",), lambda entry: bool(entry.problem)),
    ]
    disputed = replace(DISPUTED, keeps=lambda entry: session.work.stands_for_a_dispute(entry.index))
    if not session.role.blind:
        return [PATIENTS, EVERYTHING, BY_PATIENT, *_by_models(session), *by_own_work, disputed]
    if session.role.adjudicating:
        return [EYES, EVERYTHING, *by_own_work, disputed]
    return [EYES, EVERYTHING, *by_own_work]


def _by_models(session: Session) -> list[Worklist]:
    first = session.first_model

    def stands_for_its_volume(entry: Entry) -> bool:
        return _has_verdict(entry) and session.groups.stands_for_its_group(entry)

    def has_certainty(entry: Entry) -> bool:
        answer = entry.answer(first)
        return answer is not None and not answer.not_macula

    def certainty(entry: Entry) -> tuple:
        answer = entry.answer(first)
        return (answer.confidence if answer else 1,)

    lists = [
        Worklist(("urgent",), _has_verdict, _by_urgency, by_priority=True),
        Worklist(("urgent-volumes",), stands_for_its_volume, _by_urgency, by_priority=True),
        Worklist(("least-certain",), has_certainty, certainty, by_priority=True),
        Worklist(("in-doubt",), lambda entry: entry.in_doubt),
        Worklist(("other-disease",), _shows_other_disease),
        Worklist(("not-macula",), lambda entry: entry.is_not_macula),
    ]
    if session.outlining:
        lists.append(_by_doubt_in_outlines(session.outlining))
    if len(session.cards) > 1:
        lists.append(Worklist(("models-disagree",), partial(models_disagree, session.cards)))
    for model, card in session.cards.items():
        lists.append(
            Worklist(("against-label", card.name), partial(_contradicts_label, model, session.class_maps[model]))
        )
    return lists


def _by_doubt_in_outlines(outlining: Outlining) -> Worklist:
    return Worklist(
        ("outlines-in-doubt",),
        keeps=lambda entry: outlining.doubt_in(entry.scan) > 0,
        rank=lambda entry: (-outlining.doubt_in(entry.scan),),
        by_priority=True,
    )


def _shows_other_disease(entry: Entry) -> bool:
    return any(answer.is_other_disease for answer in entry.declined.values())


def random_sample(session: Session, size: int, seed: int) -> Worklist:
    """Draw scans or, where the form asks nothing of a single slice, whole series or visits."""
    entries = [] if session.finding else session.entries  # a sample of part would not be random
    scope = session.work.form.narrowest_scope
    if scope == Scope.SCAN:
        return Worklist(RANDOM_SAMPLE.term, set(_drawn_from(entries, size, seed)).__contains__)
    visits = session.work.visits
    in_key_order = sorted(entries, key=lambda entry: entry.sample_key)  # which is the same for every reader
    one_of_each = {visits.unit(entry.index, scope): entry for entry in in_key_order}
    drawn = _drawn_from(list(one_of_each.values()), size, seed)
    members = {index for entry in drawn for index in visits.members(entry.index, scope)}
    return Worklist(RANDOM_SAMPLE.term, lambda entry: entry.index in members)


def _drawn_from(entries: Sequence[Entry], size: int, seed: int) -> Sequence[Entry]:
    """Each scan's sample key is scrambled with the seed, and the lowest are taken.

    So readers with the same seed get the same scans in whatever order they list them, and one file more or fewer
    changes one scan at most.
    """
    if size >= len(entries):
        return entries
    keys = np.fromiter((entry.sample_key for entry in entries), np.uint64, len(entries))
    for number in np.random.default_rng(seed).integers(2**63, size=3, dtype=np.uint64):
        keys = (keys ^ (keys >> 29) ^ number) * (2 * number + 1)
    return [entries[index] for index in np.argpartition(keys, size)[:size]]


def _is_annotated_by(reader: str, entry: Entry) -> bool:
    records = entry.work.latest.values()
    return any(record.value and record.reader == reader and record.topic.kind in ANNOTATIONS for record in records)


def _has_verdict(entry: Entry) -> bool:
    return entry.verdict is not None


def _contradicts_label(model: ModelId, class_map: ClassMap, entry: Entry) -> bool:
    label = class_map.of(entry.scan.label)
    if label not in class_map.classes:
        return False
    answer = entry.answer(model)
    if answer is not None and answer.is_other_disease:
        return label != ABNORMAL
    return class_map.of(entry.call(model)) not in ("", label)
