"""A patient's summary is for their record, by eye and visit. Unlike an error report, it names the patient."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from octreview.domain.classes import NORMAL
from octreview.domain.patient import Eye, Patient, Series, Visit, group_key
from octreview.domain.scan import Laterality, Scan
from octreview.domain.verdict import Urgency, class_urgency
from octreview.domain.vocabulary import UNGRADABLE
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.figures import meaning_of_normal
from octreview.reports.pages import macros, write_pages
from octreview.reports.pictures import Picture, picture
from octreview.reports.scan_details import described_marks, free_text_of
from octreview.reports.triage import Triage, triage_entries
from octreview.review.entry import Entry
from octreview.review.marks import read_mark
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.support.text import counted, joined, numbers_in_words

EYE_NAMES = {
    Laterality.RIGHT: "Right eye (OD)",
    Laterality.LEFT: "Left eye (OS)",
    Laterality.UNKNOWN: "Eye not recorded",
}
PICTURED_VISITS = 3
# These are in the template's pixels. Pictures shrink so that a usual summary fits one page.
NARROWEST_PICTURE, WIDEST_PICTURE = 100, 400
HEIGHT_OF_ALL_SERIES = 720
HEIGHT_WITHOUT_PICTURE = 75


@dataclass(frozen=True)
class Summary:
    title: str
    blocks: list[str]  # of HTML

    def write(self, path: Path) -> None:
        write_pages(path, self.title, self.blocks)


@dataclass(frozen=True)
class SeriesSection:
    """This is what a summary says about one volume, or about the lone scans of one visit."""

    heading: str
    by_readers: list[str]
    by_models: list[str]
    marks_and_notes: list[str]
    picture: Picture | None
    caption: str


@dataclass(frozen=True)
class EyeSection:
    name: str
    series: list[SeriesSection]
    left_out: str  # a sentence on any visits that are not shown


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


def summarise_patient(
    entries: Sequence[Entry],
    folder: ScanFolder,
    predictors: Sequence[Predictor],
    outliner: Outliner | None,
    progress: Progress,
) -> Summary:
    folder.check_present()
    triage = triage_entries(entries, folder, predictors, outliner, progress)
    patient = Patient.of(triage.entries)
    builder = _Builder(triage, folder)
    eyes = [builder.eye(eye) for eye in patient.eyes]

    remarks = [
        "The models' verdict orders the reading, and is no referral decision.",
        meaning_of_normal(predictors[0].model.card.classes),
        *triage.remarks,
    ]
    if patient.id:
        title = f"Patient {patient.id}"
    else:
        title = f"Patient not recorded: {entries[0].scan.volume or entries[0].title}"
    heading = macros().patient_heading(title, date.today().isoformat(), joined(*remarks))
    return Summary(title, [heading, *_eye_blocks(eyes)])


def _eye_blocks(eyes: Sequence[EyeSection]) -> list[str]:
    """Each note is a block of its own, so that any number of them can flow onto further pages."""
    width = _picture_width([series for eye in eyes for series in eye.series])
    blocks = []
    for eye in eyes:
        for series in eye.series:
            eye_heading = eye.name if series is eye.series[0] else ""
            blocks.append(macros().series(eye_heading, series, width))
            blocks += [macros().paragraph(text) for text in series.marks_and_notes]
        if eye.left_out:
            blocks.append(macros().paragraph(eye.left_out))
    return blocks


def _picture_width(sections: Sequence[SeriesSection]) -> int:
    aspects = [section.picture.aspect for section in sections if section.picture]
    height = HEIGHT_OF_ALL_SERIES - HEIGHT_WITHOUT_PICTURE * (len(sections) - len(aspects))
    fitting_width = height / max(sum(aspects), 1)
    return round(min(max(fitting_width, NARROWEST_PICTURE), WIDEST_PICTURE))


class _Builder:
    """It words the sections of one summary, and chooses their pictures."""

    def __init__(self, triage: Triage, folder: ScanFolder) -> None:
        self._entries = triage.entries
        self._folder = folder
        self._verdicts = {scan: verdict for series, verdict in triage.verdicts for scan in series.scans}
        self._telling = {series.scans[verdict.telling_slice] for series, verdict in triage.verdicts}

    def eye(self, eye: Eye) -> EyeSection:
        """Picture every series of the last visits. Of older visits, give in words each one that is not all normal."""
        visits = eye.visits[::-1]
        latest = visits[0]
        sections = []
        for heading, series in _headed_series(latest):
            sections.append(self._section(heading, series, self._key_slice(series)))
        for visit in visits[1:PICTURED_VISITS]:
            for heading, series in _headed_series(visit):
                sections.append(self._section(heading, series, *self._slice_to_compare(series, latest)))
        left_out = []
        for visit in visits[PICTURED_VISITS:]:
            if all(self._is_plainly_normal(scan) for series in visit.series for scan in series.scans):
                left_out.append(visit)
            else:
                sections += [self._section(heading, series, None) for heading, series in _headed_series(visit)]
        return EyeSection(EYE_NAMES[eye.laterality], sections, _left_out_note(left_out))

    def _section(self, heading: str, series: Series, pictured: int | None, place: str = "") -> SeriesSection:
        entries = [self._entries[scan] for scan in series.scans]
        noun = _noun(series)
        by_models = self._verdict_lines(series)
        drawn, caption = None, ""
        if pictured is not None:
            drawn = self._picture(entries[pictured])
            name = f"{noun.capitalize()} {pictured + 1}"
            caption = joined(f"{name} is shown.", place) if drawn else f"{name} cannot be read, or has changed."
        return SeriesSection(
            heading, _grades(entries, noun), by_models, _marks_and_notes(entries, noun), drawn, caption
        )

    def _verdict_lines(self, series: Series) -> list[str]:
        """Lone scans each have a verdict. Those that share one get one line, with the reason of the most urgent."""
        verdicts = [self._verdicts[scan] for scan in series.scans]
        if len(set(verdicts)) == 1:
            return [f"Models' verdict: {verdicts[0].headline}. {verdicts[0].reason}."]
        by_name = defaultdict(list)
        for number in sorted(range(len(verdicts)), key=lambda number: verdicts[number].urgency):
            by_name[verdicts[number].name].append(number + 1)
        lines = []
        for numbers in by_name.values():
            verdict = verdicts[numbers[0] - 1]
            which = f"Scan {numbers[0]}: " if len(numbers) > 1 else ""
            scans = numbers_in_words(sorted(numbers), "scan")
            lines.append(f"Models' verdict on {scans}: {verdict.headline}. {which}{verdict.reason}.")
        return lines

    def _is_plainly_normal(self, scan: Scan) -> bool:
        entry = self._entries[scan]
        work = entry.work
        if self._verdicts[scan].urgency != Urgency.LAST or work.marks or work.flagged or work.standing(NOTE):
            return False
        return set(_classes_given(entry)) <= {NORMAL}

    def _picture(self, entry: Entry) -> Picture | None:
        reading = self._folder.read(entry.scan)
        if reading.pixels is None or entry.digest not in ("", reading.digest):
            return None
        return picture(reading, [read_mark(record.value) for record in entry.work.marks], padded=False)

    def _key_slice(self, series: Series) -> int:
        """Take a marked slice, or else one that a reader graded as disease, or else the most telling one."""
        middle = (len(series.scans) - 1) / 2

        def rank(number: int) -> tuple:
            scan = series.scans[number]
            entry = self._entries[scan]
            grades = [class_urgency(name) for name in _classes_given(entry) if name != UNGRADABLE]
            by_readers = not entry.work.marks, min(grades, default=Urgency.LAST)
            by_models = bool(entry.problem), self._verdicts[scan].urgency, scan not in self._telling
            return by_readers, by_models, abs(number - middle)

        return min(range(len(series.scans)), key=rank)

    def _slice_to_compare(self, series: Series, latest: Visit) -> tuple[int, str]:
        """Find an earlier series' slice at a place that is pictured for the latest visit, and say how sure that is."""
        groups = latest.groups
        most_alike_first = sorted(groups, key=lambda later: abs(len(later.scans) - len(series.scans)))
        comparable = [later for later in most_alike_first if _can_be_compared(later, series)]
        for later in comparable:
            number = later.matching_slice(self._key_slice(later), series)
            if number is None:
                continue
            name = "the latest visit" if len(groups) == 1 else f"series {groups.index(later) + 1} of the latest visit"
            if _both_have_positions(later, series):
                return number, f"It is at the same place as that of {name}."
            return number, f"It is as far through its volume as that of {name}, but the files do not give its place."
        if len(comparable) == len(groups):
            return self._key_slice(series), "It is at another place than that of the latest visit."
        return self._key_slice(series), "It may be at another place than that of the latest visit."


def _noun(series: Series) -> str:
    return "slice" if series.is_volume else "scan"


def _headed_series(visit: Visit) -> list[tuple[str, Series]]:
    """Each heading names the eye again, since the eye's own heading may be on an earlier page."""
    groups = visit.groups
    headed = []
    for number, series in enumerate(groups, 1):
        which = f"series {number} of {len(groups)}" if len(groups) > 1 else ""
        size = counted(len(series.scans), _noun(series))
        headed.append((joined(visit.date or "Date not recorded", series.scans[0].eye, which, size, by=", "), series))
    return headed


def _both_have_positions(one: Series, other: Series) -> bool:
    return bool(one.geometry.positions and other.geometry.positions)


def _can_be_compared(one: Series, other: Series) -> bool:
    """Scans that name no eye may be of different eyes, and the order of lone scans says nothing about their place."""
    if not one.scans[0].eye:
        return False
    return _both_have_positions(one, other) or (one.is_volume and other.is_volume)


def _left_out_note(visits: Sequence[Visit]) -> str:
    if not visits:
        return ""
    dates = ", ".join(str(visit.date or "undated scans") for visit in visits)
    return f"Not shown: {dates}. Every verdict there is NORMAL, and no reader has noted anything else."


def _classes_given(entry: Entry) -> list[str]:
    return [record.value for record in (*entry.work.standing(ADJUDICATION), *entry.work.standing(GRADE))]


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


def _marks_and_notes(entries: Sequence[Entry], noun: str) -> list[str]:
    lines = []
    for number, entry in enumerate(entries, 1):
        scan_name = f"{noun.capitalize()} {number}"
        if marks := described_marks(entry, free_text_of([entry])):
            numbered = "; ".join(f"[{mark_number}] {mark.words}" for mark_number, mark in enumerate(marks, 1))
            lines.append(f"{scan_name}: {numbered}")
        lines += [f"{scan_name}: “{note.value}” ({note.reader})" for note in entry.work.standing(NOTE)]
    return lines
