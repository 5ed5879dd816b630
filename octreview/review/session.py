"""An open folder: its scans as they are found, with predictions as they arrive."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

from octreview.cache import Cache
from octreview.inference.job import PredictionJob
from octreview.inference.prediction import Outcome
from octreview.inference.predictor import Predictor
from octreview.review.entry import Entry
from octreview.review.grades import GradeBook, storable
from octreview.review.project import Grade, Project
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.layout import Findings
from octreview.scans.mapping import ClassMap
from octreview.scans.scan import Scan

FOUND_AT_ONCE = 500
FOUND_EVERY_S = 0.05
POLL_BUDGET_S = 0.01


class Session:
    """Background threads only post to an inbox. Entries change in `poll`, on the thread that owns the session."""

    def __init__(
        self, folder: ScanFolder, project: Project, reader: str, predictors: Sequence[Predictor], cache: Cache
    ) -> None:
        self.folder, self.project, self.reader, self.cache = folder, project, reader, cache
        self.cards = [predictor.model.card for predictor in predictors]
        self.class_maps = [ClassMap(card.classes, folder.layout.mapping) for card in self.cards]
        self.findings = Findings(tolerant=True)  # whole once finding has ended
        self.entries: list[Entry] = []
        self.finding = True
        self.failure: Exception | None = None
        self.answered: list[set[int]] = [set() for _ in predictors]  # by model: classified or found unreadable
        self.unreadable: set[int] = set()
        self._changed: set[int] = set()
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._closed = False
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
        """Returns at once; `join` waits."""
        self._closed = True
        for job in self.jobs:
            job.close()

    def join(self) -> None:
        for thread in self._threads():
            thread.join()

    @property
    def running(self) -> bool:
        return any(thread.is_alive() for thread in self._threads())

    def _threads(self) -> list[threading.Thread]:
        return [self._finder, *(thread for job in self.jobs for thread in job.threads)]

    def note_reading(self, index: int, reading: Reading) -> None:
        """Bring an entry in line with what the viewer has just read, in case the file has changed."""
        self._note_file(index, reading.digest, reading.problem)

    def new_grade(self, index: int, reading: Reading, grade: str) -> Grade:
        """The record of a grade for the very pixels that were on screen."""
        entry = self.entries[index]
        shown = "; ".join(f"{self.cards[model].name}: {entry.call(model)}" for model in sorted(entry.predictions))
        root, path = storable(self.folder.root), storable(entry.scan.path)
        origin = entry.origin or storable(self.folder.root / path)
        return Grade(root, path, origin, entry.scan.frame, reading.digest, reading.size, self.reader, grade, shown)

    def note_saved(self, index: int, grade: Grade) -> None:
        if self.entries[index].digest == grade.digest:
            self.entries[index].grade = grade.grade
            self._changed.add(index)

    def _faster_is_busy(self, model: int) -> bool:
        own = self.cards[model].network.cost
        return any(job.busy and card.network.cost < own for job, card in zip(self.jobs, self.cards, strict=True))

    def _post(self, action: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(action, *arguments))

    def _find(self) -> None:
        try:
            book = GradeBook(self.project, self.folder, self.cache)
            found: list[Scan] = []
            due = 0.0
            for scan in self.folder.walk(self.findings):
                if self._closed:
                    return
                found.append(scan)
                if len(found) >= FOUND_AT_ONCE or time.monotonic() >= due:
                    self._post(self._append, self._with_grades(found, book))
                    found, due = [], time.monotonic() + FOUND_EVERY_S
            self._post(self._append, self._with_grades(found, book))
            self._post(self._finish_finding, None)
        except Exception as error:
            self._post(self._finish_finding, error)

    def _with_grades(self, scans: list[Scan], book: GradeBook) -> list[Entry]:
        return [
            Entry(scan, own.grades[self.reader].grade if self.reader in own.grades else "", own.digest, own.origin)
            for scan, own in zip(scans, book.standing(scans), strict=True)
        ]

    def _append(self, entries: list[Entry]) -> None:
        scans = {index: entry.scan for index, entry in enumerate(entries, len(self.entries))}
        self.entries += entries
        self._changed.update(scans)
        for job in self.jobs:
            job.add(scans)

    def _finish_finding(self, failure: Exception | None) -> None:
        self.finding, self.failure = False, failure

    def _record(self, model: int, outcomes: dict[int, Outcome]) -> None:
        for index, outcome in outcomes.items():
            self._note_file(index, outcome.digest, outcome.problem)
            self.answered[model].add(index)
            if outcome.prediction:
                self.entries[index].predictions[model] = outcome.prediction
            self._changed.add(index)

    def _note_file(self, index: int, digest: str, problem: str) -> None:
        entry = self.entries[index]
        replaced = bool(entry.digest and digest and digest != entry.digest)
        recovered = bool(entry.problem and not problem)
        if replaced:
            entry.grade = entry.origin = ""
        if replaced or problem:
            entry.predictions.clear()
        if replaced or recovered:
            for job, answered in zip(self.jobs, self.answered, strict=True):
                answered.discard(index)
                job.add({index: entry.scan})
        if replaced or problem != entry.problem:
            self._changed.add(index)
        entry.digest, entry.problem = digest or entry.digest, problem
        (self.unreadable.add if problem else self.unreadable.discard)(index)
