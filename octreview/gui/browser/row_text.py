"""This puts a row of the list into words, for a scan on its own and for each level of the tree."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from octreview.domain.prediction import UNSURE, ModelId
from octreview.domain.scan import Scan
from octreview.domain.verdict import Urgency
from octreview.review.entry import Entry
from octreview.review.lists.visits import ReadingState, telling_slice
from octreview.review.open_folder.session import Session
from octreview.review.state.tree.nodes import Level, Row, VisitNode
from octreview.support.text import counted, joined

WAITING, UNREADABLE = "…", "unreadable"
STILL_LOOKING = "The models have found nothing so far, and have not finished."


class Answer(NamedTuple):
    source: str  # the data set's label, or a model
    text: str


@dataclass(frozen=True)
class RowText:
    """What a row has not got is empty or None."""

    title: str
    tips: tuple[str, ...] = ()
    verdict: str = ""  # on a slice's row, the first model's call
    urgency: Urgency | None = None
    is_provisional: bool = False
    state: ReadingState | None = None
    grade: str = ""  # the reader's own
    is_flagged: bool = False
    answers: tuple[Answer, ...] = ()  # a second line, in the flat list

    @property
    def spoken(self) -> str:
        """This is all of it in one line, for a screen reader."""
        answers = [f"{answer.source} {answer.text}" for answer in self.answers]
        urgency = self.urgency.words if self.urgency else ""
        state = "" if self.state is None else self.state.words
        flag = "flagged" if self.is_flagged else ""
        return joined(self.title, *answers, self.verdict, urgency, state, self.grade, flag, by=", ")


def flag_sign(entry: Entry) -> str:
    return "⚑" if entry.work.flagged else ""


def short_answer(entry: Entry, model: ModelId) -> str:
    answer = entry.answer(model)
    if answer is None:
        return ""
    if answer.status == UNSURE:
        return f"{answer.call}?"
    return answer.call or answer.status


def scan_text(session: Session, index: int) -> RowText:
    entry = session.entries[index]
    answers = [Answer("Label", entry.scan.label)]
    if entry.problem:
        answers.append(Answer("", UNREADABLE))
    answers += [Answer(card.name, short_answer(entry, model)) for model, card in session.cards.items()]
    known = tuple(answer for answer in answers if answer.text)
    tips = (entry.title, entry.problem, *(joined(*answer, by=": ") for answer in known))
    return RowText(_scan_name(session, index), tips, grade=entry.grade, is_flagged=entry.work.flagged, answers=known)


def tree_text(session: Session, row: Row) -> RowText:
    if row.level == Level.PATIENT:
        return _patient_text(session, row.visit)
    if row.level == Level.EARLIER_VISITS:
        return RowText(counted(len(row.visit.patient.hidden_visits(row.visit.eye)), "earlier visit"))
    if row.level == Level.SCAN:
        return _slice_text(session, row.scans[0])
    if row.level == Level.SERIES:
        entry = session.entries[telling_slice(session.entries, row.scans)]
        title = joined(entry.scan.pattern.capitalize(), counted(len(row.scans), "slice"), by=", ")
        return _with_verdict(RowText(title, (entry.title,)), entry)
    return _visit_text(session, row.visit)


def _patient_text(session: Session, on_top: VisitNode) -> RowText:
    """A patient has the verdict of their most urgent unread eye, and is read when all their eyes are."""
    eyes = on_top.patient.latest_visits
    states = {visit.state for visit in eyes}
    state = min(states) if len(states) == 1 else max(min(states), ReadingState.BEGUN)
    text = RowText(on_top.patient.id, (f"Patient {on_top.patient.id}", state.words.capitalize()), state=state)
    unread = [visit for visit in eyes if visit.state < ReadingState.GRADED]
    if not unread:
        return text
    return _with_verdict(text, session.entries[min(unread, key=lambda visit: visit.urgency).lead])


def _visit_text(session: Session, visit: VisitNode) -> RowText:
    entries = [session.entries[index] for index in visit.indices]
    lead = session.entries[visit.lead]
    title = _visit_name(session, visit, entries)
    grade = session.work.conclusion(visit.lead) if visit.state else ""
    tips = (f"{title}: {counted(len(entries), 'scan')}", joined(visit.state.words.capitalize(), grade, by=" as "))
    is_flagged = any(entry.work.flagged for entry in entries)
    text = RowText(title, tips, state=visit.state, grade=grade, is_flagged=is_flagged)
    if visit.state >= ReadingState.GRADED and not grade:  # under a form without a diagnosis, or slice by slice
        return replace(text, tips=_with_verdict(text, lead).tips)
    return _with_verdict(text, lead) if session.cards or lead.problem else text


def _slice_text(session: Session, index: int) -> RowText:
    entry = session.entries[index]
    number = _slice_number(session, index)
    title = f"Slice {number}" if number else entry.title.rpartition("/")[2]
    call = UNREADABLE if entry.problem else short_answer(entry, session.first_model)
    return replace(scan_text(session, index), title=title, verdict=call, answers=())


def _with_verdict(text: RowText, entry: Entry) -> RowText:
    verdict = entry.verdict
    if entry.problem and not (verdict and verdict.name):
        return replace(text, verdict=UNREADABLE, tips=(*text.tips, entry.problem))
    if verdict is None or (entry.is_provisional and not verdict.name and verdict.urgency == Urgency.IN_DOUBT):
        if entry.alias:
            return text
        return replace(text, verdict=WAITING, is_provisional=True, tips=(*text.tips, STILL_LOOKING))
    heading = "The models so far" if entry.is_provisional else "The models"
    tips = (*text.tips, f"{heading}: {verdict.headline}. {verdict.reason}.")
    name = verdict.name or "none"
    return replace(text, tips=tips, verdict=name, urgency=verdict.urgency, is_provisional=entry.is_provisional)


def _visit_name(session: Session, visit: VisitNode, entries: list[Entry]) -> str:
    """Patient, eye and date name a visit. Where any is unknown, the name of its file or folder helps out."""
    first, scan = entries[0], visit.scan
    if first.alias:
        return joined(scan.eye, _aliases(entries))
    if scan.patient and scan.eye and scan.date:
        return joined(scan.eye, scan.iso_date)
    if scan.volume:
        return joined(scan.eye, scan.iso_date, _volume_name(scan) or session.folder.root.name)
    name = first.title.rpartition("/")[2] if len(entries) == 1 else counted(len(entries), "scan")
    return joined(scan.eye, scan.iso_date, name)


def _aliases(entries: list[Entry]) -> str:
    """A visit's scans are numbered in a row, unless some have arrived since or a filter leaves some out."""
    numbers = sorted(entry.index + 1 for entry in entries)
    if len(numbers) == 1:
        return entries[0].alias
    if numbers[-1] - numbers[0] + 1 == len(numbers):
        return f"Scans {numbers[0]}–{numbers[-1]}"
    return f"{entries[0].alias} and {len(numbers) - 1} more"


def _volume_name(scan: Scan) -> str:
    folder, _, name = scan.path.rpartition("/")
    is_one_file = scan.volume.startswith(scan.path)
    return name if is_one_file else folder.rpartition("/")[2]


def place_of(session: Session, index: int) -> str:
    """Name a scan by its visit and slice. It is empty for a lone scan without a date, and for a blinded reader."""
    entry = session.entries[index]
    scan, number = entry.scan, _slice_number(session, index)
    if entry.alias or not (number or scan.date):
        return ""
    return joined(joined(scan.patient, scan.eye, scan.iso_date), f"slice {number}" if number else "", by=", ")


def _scan_name(session: Session, index: int) -> str:
    """A scanner's file names say nothing, so a scan is named by its visit where that is known."""
    entry = session.entries[index]
    return place_of(session, index) if entry.scan.patient and entry.scan.date else entry.title


def _slice_number(session: Session, index: int) -> int:
    """It is 0 for a lone scan."""
    series = session.groups.series_around(index)
    return series.index(index) + 1 if len(series) > 1 else 0
