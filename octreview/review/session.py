"""An open folder: its scans as they are found, with predictions as they arrive."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from queue import SimpleQueue

from octreview.cache import Cache
from octreview.domain.classes import ClassMap
from octreview.domain.prediction import Outcome
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.job import PredictionJob
from octreview.inference.predictor import Predictor
from octreview.review.blinding import blinded
from octreview.review.entry import Entry
from octreview.review.groups import Groups
from octreview.review.project.file import Cursor, Project
from octreview.review.project.grade_book import GradeBook, blank_record
from octreview.review.project.record import ADJUDICATION, GRADE, NO_WORK, Record
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.crash_log import as_user_error
from octreview.support.parallel import batches, giving_way

FOUND_AT_ONCE = 500
FOUND_EVERY_S = 0.05
POLL_BUDGET_S = 0.01
# Listing and importing torch both need the interpreter, so side by side the list would wait and nothing would gain.
LISTING_FIRST_S = 4


@dataclass(frozen=True)
class Role:
    reader: str
    blind: bool = False
    adjudicating: bool = False
    blind_since: str = field(default="", repr=False)  # when the reader could last see more than they do now

    @property
    def kind(self) -> str:
        """Of the record that a grade key makes."""
        return ADJUDICATION if self.adjudicating else GRADE

    def has_been_open_to(self, record: Record) -> bool:
        """Whether it shows that this reader has worked on its scan with the answers in sight, or seen them since."""
        if not self.blind or record.reader != self.reader:
            return False
        return not record.blind or (bool(self.blind_since) and record.moment < datetime.fromisoformat(self.blind_since))


class Session:
    """Background threads only post to an inbox. Entries change in `poll`, on the thread that owns the session.

    A blinded session runs no model and holds no label or patient, so that no view can show one by mistake.
    """

    def __init__(
        self, folder: ScanFolder, project: Project, role: Role, predictors: Sequence[Predictor], cache: Cache
    ) -> None:
        self.folder, self.project, self.role, self.cache = folder, project, role, cache
        self.classes = list(dict.fromkeys(name for each in predictors for name in each.model.card.classes))
        predictors = () if role.blind else predictors
        self.groups, self.graded = Groups(), 0
        self.labels: set[str] = set()
        self.readers: set[str] = set()  # anywhere in the project
        self._indices: dict[tuple[str, int], int] = {}
        self._known_openly: set[tuple[str, int]] = set()  # scans to which this reader cannot be blind again
        self._cursor: Cursor | None = None  # how far the project has been read; used by one thread at a time
        self.cards = [predictor.model.card for predictor in predictors]
        self.class_maps = [ClassMap(card.classes, folder.corrections.mapping) for card in self.cards]
        self.listing_notes = ListingNotes(tolerant=True)  # whole once finding has ended
        self.entries: list[Entry] = []
        self.finding = True
        self.failure: UserError | None = None
        self.answered: list[set[int]] = [set() for _ in predictors]  # by model: classified or found unreadable
        self.unreadable: set[int] = set()
        self.unfamiliar: set[int] = set()  # to any model
        self._changed: set[int] = set()
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._closed = False
        self._held_back: dict[int, Scan] = {}
        self._held_until = time.monotonic() + LISTING_FIRST_S
        self.jobs: list[PredictionJob] = []
        for model, predictor in enumerate(predictors):
            deliver = partial(self._post, self._record, model)
            self.jobs.append(PredictionJob(predictor, folder, deliver, partial(self._faster_is_busy, model)))
        self._finder = threading.Thread(target=self._find, name="octreview-find")
        self._finder.start()

    def poll(self) -> set[int]:
        """Apply what has arrived, for at most a few milliseconds. Gives the indices of new and changed entries."""
        deadline = time.perf_counter() + POLL_BUDGET_S
        while not self._inbox.empty() and time.perf_counter() < deadline:
            self._inbox.get()()
        changed, self._changed = self._changed, set()
        return changed

    @property
    def complete(self) -> bool:
        return not self.finding and all(len(answered) == len(self.entries) for answered in self.answered)

    def close(self) -> None:
        """Returns at once, before its threads have ended."""
        self._closed = True
        for job in self.jobs:
            job.close()

    @property
    def threads(self) -> list[threading.Thread]:
        return [self._finder, *(thread for job in self.jobs for thread in job.threads)]

    def read(self, scan: Scan) -> Reading:
        """For the viewer, with the region that is taken as the B-scan. Safe on any thread."""
        (reading,) = self.folder.read_all([scan])
        if reading.pixels is None or not self.cards:
            return reading
        return replace(reading, region=self.cards[0].network.framing.region(reading.pixels, reading.crop))

    def note_reading(self, index: int, reading: Reading) -> None:
        """Bring an entry in line with what the viewer has just read, in case the file has changed."""
        self._note_file(index, reading.digest, reading.problem)

    def new_record(self, index: int, reading: Reading, kind: str, value: str, worklist: str) -> Record:
        """For the very pixels that were on screen."""
        entry, reader = self.entries[index], self.role.reader
        shown = "; ".join(f"{self.cards[model].name}: {entry.call(model)}" for model in sorted(entry.predictions))
        blind = self.role.blind and (entry.scan.path, entry.scan.frame) not in self._known_openly
        blank = blank_record(self.folder.root, entry.scan, reading.digest, reading.size, entry.origin, reader)
        return replace(blank, kind=kind, value=value, shown=shown, blind=blind, worklist=worklist)

    def note_saved(self, index: int, record: Record) -> None:
        entry = self.entries[index]
        if self.role.has_been_open_to(record):
            self._known_openly.add((entry.scan.path, entry.scan.frame))
        if entry.digest in ("", record.digest) and self._may_know(record):
            entry.digest, entry.origin, entry.work = record.digest, record.origin, entry.work.after([record])
            self._set_grade(entry, entry.work.value(self.role.reader, self.role.kind))
            self.readers.add(record.reader)
            self._changed.add(index)

    def _set_grade(self, entry: Entry, grade: str) -> None:
        self.graded += bool(grade) - bool(entry.grade)
        entry.grade = grade

    def fetch_news(self) -> list[Record]:
        """What any window or command has added since the last call. It must take its turn with this session's saves,
        or it could bring back a value that one of them has replaced."""
        if self.finding or self._cursor is None:
            return []
        records, self._cursor = self.project.since(self._cursor)
        return records

    def note_news(self, records: list[Record]) -> None:
        for record in records:
            place = record.place
            path = place.relative_to(self.folder.root).as_posix() if place.is_relative_to(self.folder.root) else ""
            if (index := self._indices.get((path, record.frame))) is not None:
                self.note_saved(index, record)

    def may_see(self, record: Record) -> bool:
        return not self.role.blind or (record.reader == self.role.reader and not record.shown)

    def _may_know(self, record: Record) -> bool:
        """A blinded adjudicator's list is made from the readers' grades, though it does not show them."""
        own = record.reader == self.role.reader and record.kind != ADJUDICATION
        return own or not self.role.blind or (self.role.adjudicating and record.kind in (GRADE, ADJUDICATION))

    def _faster_is_busy(self, model: int) -> bool:
        own = self.cards[model].network.cost
        return any(job.busy and card.network.cost < own for job, card in zip(self.jobs, self.cards, strict=True))

    def _post(self, action: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(action, *arguments))

    def _find(self) -> None:
        try:
            book = GradeBook(self.project, self.folder, self.cache)
            self._cursor = book.cursor
            self._post(self.readers.update, book.all_readers)
            found: list[Scan] = []
            due = 0.0
            for scan in giving_way(self.folder.walk(self.listing_notes)):
                if self._closed:
                    return
                found.append(scan)
                if not self.role.blind and (len(found) >= FOUND_AT_ONCE or time.monotonic() >= due):
                    self._post(self._append, self._with_work(found, book))
                    found, due = [], time.monotonic() + FOUND_EVERY_S
            rest = self._with_work(found, book)
            for part in batches(blinded(rest, self.role.reader) if self.role.blind else rest, FOUND_AT_ONCE):
                self._post(self._append, part)
            self._post(self._finish_finding, None)
            self.project.back_up()
        except Exception as error:
            self._post(self._finish_finding, as_user_error(error))

    def _with_work(self, scans: list[Scan], book: GradeBook) -> list[Entry]:
        entries = []
        for scan, own in giving_way(zip(scans, book.standing(scans), strict=True)):
            if any(map(self.role.has_been_open_to, own.history)):
                self._known_openly.add((scan.path, scan.frame))
            work = NO_WORK.after(filter(self._may_know, own.history)) if own.history else NO_WORK
            entries.append(Entry(scan, own.digest, own.origin, work, work.value(self.role.reader, self.role.kind)))
        return entries

    def _append(self, entries: list[Entry]) -> None:
        scans = {index: entry.scan for index, entry in enumerate(entries, len(self.entries))}
        self.entries += entries
        self.graded += sum(bool(entry.grade) for entry in entries)
        self._changed.update(scans)
        for index, scan in scans.items():
            self._indices[scan.path, scan.frame] = index
            self.groups.add(index, scan)
        self.labels.update(scan.label for scan in scans.values() if scan.label)
        self._held_back |= scans
        if time.monotonic() > self._held_until:
            self._release()

    def _release(self) -> None:
        for job in self.jobs:
            job.add(self._held_back)
        self._held_back = {}

    def _finish_finding(self, failure: UserError | None) -> None:
        self.finding, self.failure = False, failure
        self._release()

    def _record(self, model: int, outcomes: dict[int, Outcome]) -> None:
        for index, outcome in outcomes.items():
            self._note_file(index, outcome.digest, outcome.problem)
            self.answered[model].add(index)
            self.entries[index].note(model, outcome.prediction)
            self.groups.note_answer(self.entries[index], self.entries)
            if model in self.entries[index].declined:
                self.unfamiliar.add(index)
            self._changed.add(index)

    def _note_file(self, index: int, digest: str, problem: str) -> None:
        entry = self.entries[index]
        replaced = bool(entry.digest and digest and digest != entry.digest)
        recovered = bool(entry.problem and not problem)
        if replaced:
            entry.origin, entry.work = "", NO_WORK
            self._set_grade(entry, "")
        if replaced or problem:
            entry.predictions.clear()
            entry.declined.clear()
            self.unfamiliar.discard(index)
        if replaced or recovered:
            for job, answered in zip(self.jobs, self.answered, strict=True):
                answered.discard(index)
                job.add({index: entry.scan})
        if replaced or problem != entry.problem:
            self._changed.add(index)
        entry.digest, entry.problem = digest or entry.digest, problem
        (self.unreadable.add if problem else self.unreadable.discard)(index)
