"""One page for a patient's record, by eye. Unlike an error report, it names the patient."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from octreview.domain.classes import NORMAL
from octreview.domain.patient import group_key
from octreview.domain.prediction import UNFAMILIAR
from octreview.domain.vocabulary import UNGRADABLE
from octreview.errors import UserError
from octreview.inference.predictor import Predictor
from octreview.reports.error_report import answers_for, described_marks, free_text_of
from octreview.reports.figures import counted, joined, meaning_of_normal, shortened
from octreview.reports.pages import blocks, write_pages
from octreview.reports.pictures import Picture, picture
from octreview.review.entry import Entry
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE
from octreview.review.urgency import class_urgency, numbers_in_words, summarise_group
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress

EYES = {"OD": "Right eye (OD)", "OS": "Left eye (OS)", "": "Eye not recorded"}
WIDEST_PICTURE, ALL_PICTURES_HIGH = 400, 740  # in the template's pixels
MOST_VISITS, MOST_LINES, LONGEST_NOTE = 3, 4, 300


@dataclass(frozen=True)
class Visit:
    heading: str
    by_readers: list[str]
    by_models: list[str]
    picture: Picture | None
    caption: str
    place: float  # of the pictured scan within its volume, from 0 to 1


@dataclass(frozen=True)
class Summary:
    title: str
    html: str

    def write(self, path: Path) -> None:
        write_pages(path, self.title, self.html, ())


def scans_of_patient(patient: str, everything: Sequence[Entry]) -> list[Entry]:
    if own := [entry for entry in everything if entry.scan.patient == patient]:
        return own
    raise UserError(f"No scan here is of the patient {patient!r}.")


def scans_with(entry: Entry, everything: Sequence[Entry]) -> list[Entry]:
    """All that are known to be the same person's. Without a patient, that is no more than the scan's volume."""
    if entry.scan.patient:
        return scans_of_patient(entry.scan.patient, everything)
    return [each for each in everything if entry.scan.volume and each.scan.volume == entry.scan.volume] or [entry]


def summarise_patient(
    own: Sequence[Entry], folder: ScanFolder, predictors: Sequence[Predictor], progress: Progress
) -> Summary:
    folder.check_present()
    answers, lacking = answers_for(own, folder, predictors, progress)
    groups = defaultdict(list)
    for entry in own:
        groups[group_key(entry.scan)].append(entry.with_answers(answers[entry]))
    eyes = []
    for eye, name in EYES.items():
        if visits := sorted(
            (each for each in groups.values() if each[0].scan.eye == eye),
            key=lambda each: each[0].scan.iso_date,
            reverse=True,
        ):
            shown = [latest := _visit(visits[0], folder, predictors, 0.5)]
            shown += [_visit(entries, folder, predictors, latest.place) for entries in visits[1:MOST_VISITS]]
            eyes.append((name, shown, len(visits) - len(shown)))
    remark = joined(
        "A disease that a model calls on any one scan is named.",
        meaning_of_normal(predictors[0].model.card.classes),
        any(answer.status == UNFAMILIAR for own in answers.values() for answer in own.values())
        and "An unfamiliar scan is unlike those a model learned from, and gets no class.",
        lacking,
    )
    heights = sum(visit.picture.aspect for _, visits, _ in eyes for visit in visits if visit.picture)
    scan, width = own[0].scan, round(min(WIDEST_PICTURE, ALL_PICTURES_HIGH / max(heights, 1)))
    title = f"Patient {scan.patient}" if scan.patient else f"Patient not recorded: {scan.volume or own[0].title}"
    return Summary(title, blocks().patient(title, date.today().isoformat(), eyes, remark, width))


def _visit(entries: list[Entry], folder: ScanFolder, predictors: Sequence[Predictor], usual_place: float) -> Visit:
    """Where nothing singles a scan out, the one at `usual_place` is pictured."""
    scan, noun, typed = entries[0].scan, "slice" if entries[0].scan.volume else "scan", free_text_of(entries)
    by_models = [
        f"Model {each.model.card.name}: {summarise_group(entries, each.model.id)}"
        for each in predictors
        if any(entry.answer(each.model.id) for entry in entries)
    ]
    places = [(at + 0.5) / len(entries) for at in range(len(entries))]
    at = min(range(len(entries)), key=lambda at: (_interest(entries[at]), abs(places[at] - usual_place)))
    key, reading = entries[at], folder.read(entries[at].scan)
    sound = reading.pixels is not None and key.digest in ("", reading.digest)
    drawn = picture(reading, [mark for mark, _ in described_marks(key, typed)], padded=False) if sound else None
    heading = f"{scan.date or 'Date not recorded'}, {counted(len(entries), noun)}"
    return Visit(
        heading, _by_readers(entries, noun, typed), by_models, drawn, f"{noun.capitalize()} {at + 1}", places[at]
    )


def _by_readers(entries: list[Entry], noun: str, typed: list[str]) -> list[str]:
    given: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    remarks = []
    for place, entry in enumerate(entries, 1):
        for kind, verb in ((ADJUDICATION, "Adjudicated"), (GRADE, "Graded"), (FLAG, "Flagged")):
            for record in entry.work.standing(kind):
                given[f"{verb} by {record.reader}"][f"{record.value} on " * (kind != FLAG)].append(place)
        marks = "; ".join(f"[{number}] {words}" for number, (_, words) in enumerate(described_marks(entry, typed), 1))
        notes = (f"“{shortened(each.value, LONGEST_NOTE)}” ({each.reader})" for each in entry.work.standing(NOTE))
        remarks += [f"{noun.capitalize()} {place}: {text}" for text in (marks, *notes) if text]
    lines = [
        f"{who}: {'; '.join(what + numbers_in_words(places, noun) for what, places in own.items())}"
        for who, own in given.items()
    ]
    return lines + remarks[:MOST_LINES] + [f"And {len(remarks) - MOST_LINES} more."] * (len(remarks) > MOST_LINES)


def _interest(entry: Entry) -> tuple:
    """A marked scan, then what a person graded as disease, then what a model did."""
    graded = min(
        (class_urgency(each.value) for each in entry.work.standing(GRADE) if each.value != UNGRADABLE), default=3
    )
    diseases = (each for each in entry.predictions.values() if each.call != NORMAL)
    called = min(
        ((class_urgency(each.call), -each.confidence) for each in diseases), default=(3 + bool(entry.problem), 0)
    )
    return not entry.work.marks, graded, called
