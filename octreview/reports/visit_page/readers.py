"""This words what each reader has made of a visit: their conclusion, signature, grades, marks and notes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from octreview.domain.form import Form
from octreview.domain.geometry import Spacing
from octreview.reports.eye.scan_details import described_marks, free_text_of
from octreview.reports.visit_page.shown_visit import ShownVisit
from octreview.review.entry import Entry
from octreview.review.forms.progress import answers_in_words
from octreview.review.project.record import (
    ADJUDICATION,
    AMENDMENT,
    EYE_GRADE,
    FLAG,
    GRADE,
    NOTE,
    SIGN_OFF,
    Kind,
    Record,
    Topic,
)
from octreview.review.readers.sign_off import COMMENT, local_time
from octreview.support.text import joined, numbers_in_words


@dataclass(frozen=True)
class Conclusion:
    grade: str
    signature: str
    is_signed: bool  # for every series on the page
    remarks: str  # on how it came about


def conclusions(visit: ShownVisit) -> list[Conclusion]:
    """Give one for each reader who has concluded or signed, the signed ones first."""
    readers = {record.reader for topic in (EYE_GRADE, SIGN_OFF) for record in _standing(visit.entries, topic)}
    found = [_conclusion(visit, reader) for reader in sorted(readers)]
    return sorted(found, key=lambda conclusion: not conclusion.is_signed)


def readers_notes(visit: ShownVisit, form: Form, spacing_of: Callable[[Entry], Spacing | None]) -> list[str]:
    """Give a line for each comment, each reader's answers and grades, and each slice's marks and notes."""
    lines = [f"“{record.value}” ({record.reader})" for record in _standing(visit.entries, COMMENT)]
    works = [entry.work for entry in visit.entries]
    for reader in sorted({answer.reader for work in works for answer in work.of_kind(Kind.ANSWER)}):
        if answers := answers_in_words(form, works, reader):
            listed = "; ".join(f"{question} – {answer}" for question, answer in answers)
            lines.append(f"Answered by {reader}: {listed}")
    for noun, prefix, entries in visit.groups():
        lines += [joined(prefix, line, by=": ") for line in _grades(entries, noun)]
    for entry in visit.entries:
        name = visit.name_of(entry)
        if entry.work.marks:
            marks = described_marks(entry, free_text_of([entry]), spacing_of(entry))
            lines.append(f"{name}: " + "; ".join(f"[{number}] {mark.words}" for number, mark in enumerate(marks, 1)))
        lines += [f"{name}: “{note.value}” ({note.reader})" for note in entry.work.standing(NOTE)]
    return lines


def _standing(entries: Iterable[Entry], topic: Topic) -> list[Record]:
    """A record of a visit is read from each of its scans, but counts once."""
    return list(dict.fromkeys(record for entry in entries for record in entry.work.standing(topic)))


def _conclusion(visit: ShownVisit, reader: str) -> Conclusion:
    readable = [entry for entry in visit.entries if not entry.problem] or visit.entries
    grade = readable[0].work.record(reader, EYE_GRADE)
    signatures = [record for record in _standing(readable, SIGN_OFF) if record.reader == reader]
    is_signed = all(entry.work.value(reader, SIGN_OFF) for entry in readable)
    signature = f"By {reader}. Not signed."
    if signatures:
        latest = max(signatures, key=lambda record: record.moment)
        signature = f"Signed by {reader}, {local_time(latest)}."
        if not is_signed:
            signature += " A series came later and is not signed."
    remarks = []
    if grade and grade.proposed_by:
        remarks.append("It began as the models' verdict, which the reader accepted.")
    if amendments := [record for record in _standing(readable, AMENDMENT) if record.reader == reader]:
        amendment = max(amendments, key=lambda record: record.moment)
        remarks.append(f"Amended {local_time(amendment)}: “{amendment.value}”")
    return Conclusion(grade.value if grade else "", signature, is_signed, " ".join(remarks))


def _grades(entries: Sequence[Entry], noun: str) -> list[str]:
    """Give a line for each reader's grades and flags, such as "Graded by Ann: CNV on slices 3–7"."""
    lines: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, entry in enumerate(entries, 1):
        for topic, verb in ((ADJUDICATION, "Adjudicated"), (GRADE, "Graded"), (FLAG, "Flagged")):
            for record in entry.work.standing(topic):
                grade = "" if topic == FLAG else f"{record.value} on "
                lines[f"{verb} by {record.reader}"][grade].append(number)
    return [
        f"{who}: " + "; ".join(grade + numbers_in_words(numbers, noun) for grade, numbers in by_grade.items())
        for who, by_grade in lines.items()
    ]
