"""This puts one day's scans of a patient on one page. Only what cannot fit there goes onto further ones."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from octreview.domain.patient import group_key
from octreview.domain.scan import Laterality
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.eye.triage import triage_entries
from octreview.reports.figures import meaning_of_normal
from octreview.reports.pages import write_pages
from octreview.reports.visit_page.eye_section import EyeSection, SectionMaker
from octreview.reports.visit_page.shown_visit import ShownVisit
from octreview.review.entry import Entry
from octreview.review.follow_up.examination import Examiner
from octreview.review.groups import Groups
from octreview.review.project.file import Project
from octreview.review.project.record import SIGN_OFF
from octreview.review.readers.sign_off import EYE_NAMES
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, batches
from octreview.support.storage import read_text, shipped_folder
from octreview.support.text import joined

SECTIONS_A_PAGE = 2
LONGEST_FILE_NAME = 80  # characters


@dataclass(frozen=True)
class Sources:
    """A page is made from these."""

    folder: ScanFolder
    project: Project
    predictors: Sequence[Predictor]
    outliner: Outliner | None
    reader: str = ""  # at the window


@dataclass(frozen=True)
class VisitPage:
    title: str
    first_page: str  # HTML
    further_blocks: list[str]
    entries: list[Entry]  # all that it tells of

    @property
    def file_name(self) -> str:
        """Each visit gets its own, without a suffix, and without any character that a system refuses."""
        return " ".join(re.findall(r"[\w-]+", self.title))[:LONGEST_FILE_NAME]

    def write(self, path: Path) -> None:
        write_pages(path, self.title, self.further_blocks, cover=self.first_page)


def scans_of_patient(patient: str, everything: Sequence[Entry]) -> list[Entry]:
    """Only equal ids are joined, since `P007` and `p7` could be two people."""
    entries = [entry for entry in everything if entry.scan.patient == patient]
    if not entries:
        raise UserError(f"No scan here is of the patient {patient!r}.")
    return entries


def scans_with(entry: Entry, everything: Sequence[Entry]) -> list[Entry]:
    """Return all scans that are known to be the same person's. Without a patient, that is at most the scan's volume."""
    if entry.scan.patient:
        return scans_of_patient(entry.scan.patient, everything)
    if key := group_key(entry.scan):
        return [other for other in everything if group_key(other.scan) == key]
    return [entry]


def days_of(entries: Sequence[Entry]) -> list[str]:
    return sorted({entry.scan.iso_date for entry in entries if entry.scan.date})


def day_of_visit(entries: Sequence[Entry], wanted: str = "") -> datetime.date | None:
    """Return the day that is named in ISO form, or else the latest. It is None if no scan has a date."""
    days = days_of(entries)
    if wanted and wanted not in days:
        raise UserError(f"This patient has no visit on {wanted!r}. Visits: {', '.join(days) or 'none dated'}.")
    return datetime.date.fromisoformat(wanted or days[-1]) if days else None


def make_page(entries: Sequence[Entry], day: datetime.date | None, sources: Sources, progress: Progress) -> VisitPage:
    """`entries` are all of one patient's scans, since the page also says what has changed."""
    folder = sources.folder
    folder.check_present()
    visits = _visits_of(entries)
    of_day = [visit for visit in visits if visit.date == day]
    on_page = [entry for visit in of_day for entry in visit.entries]
    examiner = Examiner(folder, sources.project, sources.outliner, entries, _measuring_reader(on_page, sources.reader))
    triage = triage_entries(on_page, folder, sources.predictors, sources.outliner, progress, examiner.drawings)
    maker = SectionMaker(examiner, triage, sources.project.form(), progress)
    sections = [maker.section(visit, _visits_of_same_eye(visit, visits)) for visit in of_day]
    folder.check_present()  # or the page would call its scans unreadable

    scan = on_page[0].scan
    who = f"Patient {scan.patient}" if scan.patient else f"Patient not recorded: {scan.volume or on_page[0].title}"
    when = f"OCT of {day}" if day else "OCT, date not recorded"
    heading = _macros().heading(who, when, datetime.date.today().isoformat(), _eyes_not_scanned(of_day, visits))
    first_page = (
        heading + _macros().eyes(sections[:SECTIONS_A_PAGE]) + _macros().remarks(_remarks(sources, triage.remarks))
    )
    told_of = on_page + [entry for section in sections for entry in section.compared_with]
    return VisitPage(joined(who, day, by=", "), first_page, _further_blocks(sections), told_of)


def _measuring_reader(on_page: Sequence[Entry], at_window: str) -> str:
    """The numbers of a signed page rest on the signer's corrections, whoever prints it."""
    signatures = [record for entry in on_page for record in entry.work.standing(SIGN_OFF)]
    if not signatures or any(record.reader == at_window for record in signatures):
        return at_window
    return max(signatures, key=lambda record: record.moment).reader


@cache
def _macros() -> Any:
    template = read_text(shipped_folder("resources") / "visit_page.html")
    return jinja2.Template(template, autoescape=True).module


def _visits_of(entries: Sequence[Entry]) -> list[ShownVisit]:
    """These are the visits of the list, which are also what a signature covers. The right eye's come first."""
    groups = Groups(entries)
    for index in range(len(entries)):
        groups.add(index)
    return [ShownVisit(visit, entries) for of_eye in groups.eyes_of_patient(0).values() for visit in of_eye]


def _visits_of_same_eye(visit: ShownVisit, visits: Sequence[ShownVisit]) -> list[ShownVisit]:
    """Scans that name no eye may be of different eyes."""
    if not (visit.eye and visit.date):
        return [visit]
    return [other for other in visits if other.eye == visit.eye and other.date]


def _eyes_not_scanned(of_day: Sequence[ShownVisit], visits: Sequence[ShownVisit]) -> str:
    """Also say if the patient has scans that no dated page shows."""
    eyes = {visit.eye for visit in of_day}
    sentences = []
    if Laterality.UNKNOWN not in eyes:
        missing = [eye for eye in (Laterality.RIGHT, Laterality.LEFT) if eye not in eyes]
        sentences += [f"{EYE_NAMES[eye]}: no scan at this visit." for eye in missing]
    if of_day[0].date and any(visit.date is None for visit in visits):
        sentences.append("The patient also has scans without a date, which are not shown.")
    return " ".join(sentences)


def _remarks(sources: Sources, on_missing_models: Sequence[str]) -> str:
    cards = [predictor.model.card for predictor in sources.predictors]
    names = [card.name for card in cards] + ([sources.outliner.model.card.name] if sources.outliner else [])
    return joined(
        f"Models: {', '.join(names)}.",
        *on_missing_models,
        "Their verdict orders the reading, and is no referral decision.",
        meaning_of_normal(cards[0].classes),
        sources.outliner and "Thickness is from the ILM to Bruch's membrane. A number with ? rests on lines in doubt.",
    )


def _further_blocks(sections: Sequence[EyeSection]) -> list[str]:
    """Each note is a block of its own, so that any number of them can flow onto further pages."""
    macros = _macros()
    blocks = [macros.eyes([section]) for section in sections[SECTIONS_A_PAGE:]]
    for section in sections:
        if section.further_notes or section.further_slices:
            blocks.append(macros.continued(section.heading))
        blocks += [macros.paragraph(note) for note in section.further_notes]
        blocks += [macros.further_slices(pair) for pair in batches(section.further_slices, 2)]
    return blocks
