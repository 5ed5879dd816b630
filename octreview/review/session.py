"""A session is an open folder: its scans as they are found, with predictions as they arrive."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

from octreview.cache import Cache
from octreview.domain.classes import ClassMap
from octreview.domain.outline import OutlineOutcome
from octreview.domain.prediction import ModelId, Outcome
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.job import PredictionJob
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.models.card import Card
from octreview.models.pretrained import WeightsNeeded
from octreview.review.blinding import blinded, causes_hidden, without_text
from octreview.review.entry import Entry
from octreview.review.groups import Groups
from octreview.review.outlining import Outlining
from octreview.review.project.contents import learn_pixels
from octreview.review.project.corrections import follow_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.readers_work import ReadersWork
from octreview.review.roles import Role
from octreview.review.triage.verdicts import Verdicts
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.crash_log import as_user_error
from octreview.support.parallel import batches, giving_way

FOUND_AT_ONCE = 500
FOUND_EVERY_S = 0.05
DECODED_AT_ONCE = 50
POLL_BUDGET_S = 0.01
VERDICTS_BUDGET_S = 0.005
# Listing and importing torch both need the interpreter, so side by side the list would wait and nothing would gain.
LISTING_FIRST_S = 4


class Session:
    """Background threads only post to an inbox. Entries change in `poll`, on the thread that owns the session.

    A blinded session runs no model and holds no label or patient, so that no view can show one by mistake.
    """

    def __init__(
        self,
        folder: ScanFolder,
        project: Project,
        role: Role,
        predictors: Sequence[Predictor],
        cache: Cache,
        outliner: Outliner | None = None,
    ) -> None:
        self.folder = folder
        self.project = project
        self.cache = cache
        self.entries: list[Entry] = []
        self.groups = Groups(self.entries)
        self.labels: set[str] = set()
        self.listing_notes = ListingNotes(tolerant=True, quick=True)  # whole once finding has ended
        self.finding = True
        self.failure: UserError | None = None
        self.unreadable: set[int] = set()
        self.unfamiliar: set[int] = set()  # to any model
        self.not_macula: set[int] = set()
        self._changed: set[int] = set()
        self.work = ReadersWork(folder, project, role, self.entries, cache, self._note_change)

        by_id = {} if role.blind else {predictor.model.id: predictor for predictor in predictors}
        self.cards = {model: predictor.model.card for model, predictor in by_id.items()}
        self.class_maps = {
            model: ClassMap(card.classes, folder.corrections.mapping) for model, card in self.cards.items()
        }
        self.answered: dict[ModelId, set[int]] = {model: set() for model in by_id}  # classified or found unreadable

        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._closed = False
        self._held_back: dict[int, Scan] = {}
        self._held_until = time.monotonic() + LISTING_FIRST_S
        self.jobs: dict[ModelId, PredictionJob] = {}  # the classifiers'
        self.outlining: Outlining | None = None
        for model, predictor in by_id.items():
            deliver = partial(self._post, self._note_outcomes, model)
            self.jobs[model] = PredictionJob(predictor, folder, deliver, partial(self._faster_model_is_busy, model))
        if outliner and not role.blind:
            cost = outliner.model.card.network.cost
            classifiers_come_first = partial(self._faster_classifier_is_busy, cost)
            self.outlining = Outlining(outliner, folder, classifiers_come_first, self._measure_finished_series)
        self.verdicts = Verdicts(self.entries, self.groups, self.outlining is not None, self._note_change)
        self._finder = threading.Thread(target=self._find, name="octreview-find")
        self._finder.start()

    @property
    def role(self) -> Role:
        return self.work.role

    @property
    def first_model(self) -> ModelId:
        """Filters and thumbnails that speak of one model mean this one. It is empty in a blinded session."""
        return next(iter(self.cards), "")

    @property
    def predictors(self) -> list[Predictor]:
        return [job.predictor for job in self.jobs.values()]

    @property
    def all_jobs(self) -> list[PredictionJob]:
        if self.outlining:
            return [*self.jobs.values(), self.outlining.job]
        return list(self.jobs.values())

    @property
    def complete(self) -> bool:
        """Tell whether every scan has been classified. Outlining may still go on."""
        if self.finding or not self.verdicts.are_current:
            return False
        return all(len(answered) == len(self.entries) for answered in self.answered.values())

    @property
    def threads(self) -> list[threading.Thread]:
        return [self._finder, *(thread for job in self.all_jobs for thread in job.threads)]

    def poll(self) -> set[int]:
        """Apply what has arrived, for a few milliseconds at most. Return the indices of new and changed entries."""
        deadline = time.perf_counter() + POLL_BUDGET_S
        while not self._inbox.empty() and time.perf_counter() < deadline:
            self._inbox.get()()
        self.verdicts.use_classifiers(self._cards_with_weights())
        self.verdicts.update(time.perf_counter() + VERDICTS_BUDGET_S)
        if self.outlining and not self.outlining.started and self._classifiers_are_under_way():
            self.outlining.start()
        changed, self._changed = self._changed, set()
        if self.outlining:
            self.outlining.follow_corrections(self.project, self.entries, changed, self.role.reader)
        return changed

    def close(self) -> None:
        """This returns at once, before the session's threads have ended."""
        self._closed = True
        for job in self.all_jobs:
            job.close()

    def read(self, scan: Scan) -> Reading:
        """Read a scan as this reader may see it, with the region that is taken as the B-scan. It is thread-safe."""
        with causes_hidden(self.role.blind):
            (reading,) = self.folder.read_all([scan])
        if self.role.blind:
            return without_text(reading)
        if reading.pixels is None or not self.cards:
            return reading
        framing = self.cards[self.first_model].network.framing
        return replace(reading, region=framing.region(reading.pixels, reading.crop))

    def identify(self, scans: Sequence[Scan]) -> list[Reading]:
        """Return each scan's digest and size, without its pixels. It is thread-safe."""
        with causes_hidden(self.role.blind):
            return self.folder.identify(scans, self.cache)

    def note_reading(self, index: int, reading: Reading) -> None:
        """Bring an entry in line with what the viewer has just read, in case the file has changed."""
        self._note_file(index, reading.digest, reading.problem)

    def _note_change(self, index: int) -> None:
        self._changed.add(index)

    def _cards_with_weights(self) -> dict[ModelId, Card]:
        """No verdict waits for a download that the user has not asked for, or counts another tool's predictions."""
        return {
            model: card
            for model, card in self.cards.items()
            if card.network.kind != "file" and not isinstance(self.jobs[model].failure, WeightsNeeded)
        }

    def _measure_finished_series(self, fresh: Mapping[int, OutlineOutcome]) -> None:
        """This runs on the segmenter's threads, and only reads the entries' scans."""
        assert self.outlining
        signs = {}
        for members in {tuple(self.groups.series_around(index)) for index in fresh}:
            if self._closed or not self.outlining.done.issuperset(members):
                continue
            try:
                signs[members[0]] = self.outlining.signs({index: self.entries[index].scan for index in members}, fresh)
            except Exception as error:  # its verdict goes on waiting for the outlines, and so is never NORMAL
                as_user_error(error)
            for index in members:
                if self.outlining.doubt_in(self.entries[index].scan):
                    self._post(self._note_change, index)
        self._post(self.verdicts.note_signs, signs)

    def _faster_model_is_busy(self, model: ModelId) -> bool:
        cost = self.cards[model].network.cost
        outlining = self.outlining
        if outlining and outlining.started and outlining.job.busy and outlining.card.network.cost < cost:
            return True
        return self._faster_classifier_is_busy(cost, None)

    def _faster_classifier_is_busy(self, cost: float, indices: Collection[int] | None) -> bool:
        """Tell whether one has yet to answer for any of these scans or, given None, for any at all."""
        busy = [model for model, job in self.jobs.items() if job.busy and self.cards[model].network.cost < cost]
        return any(indices is None or not self.answered[model].issuperset(indices) for model in busy)

    def _classifiers_are_under_way(self) -> bool:
        """Loading the segmenter before then would hold up their first answers."""
        return all(self.answered[model] or job.paused for model, job in self.jobs.items())

    def _post(self, action: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(action, *arguments))

    def _find(self) -> None:
        try:
            book = GradeBook(self.project, self.folder, self.cache)
            self._post(self.work.start_from, book)
            with causes_hidden(self.role.blind):
                entries = self._list_folder(book)
        except Exception as error:
            self._post(self._finish_finding, as_user_error(error))
            return
        if not self._closed:
            self._post(self._finish_finding, None)
            with suppress(UserError):  # a project that cannot be written is reported by the first grade
                self._tie_project_to_contents(entries + self._add_overlooked(entries, book))

    def _list_folder(self, book: GradeBook) -> list[Entry]:
        """Post the entries in parts as they are found. A blinded list is shuffled, and so must be whole first."""
        entries: list[Entry] = []
        found: list[Scan] = []
        due = 0.0
        for scan in giving_way(self.folder.walk(self.listing_notes)):
            if self._closed:
                return entries
            found.append(scan)
            if not self.role.blind and (len(found) >= FOUND_AT_ONCE or time.monotonic() >= due):
                part = self.work.entries_for(found, book)
                self._post(self._append, part)
                entries += part
                found = []
                due = time.monotonic() + FOUND_EVERY_S
        rest = self.work.entries_for(found, book)
        if self.role.blind:
            rest = blinded(rest, self.role.reader)
        for batch in batches(rest, FOUND_AT_ONCE):
            self._post(self._append, batch)
        return entries + rest

    def _add_overlooked(self, listed: list[Entry], book: GradeBook) -> list[Entry]:
        """A large folder is listed without opening its pictures, so the further B-scans of its printouts come last."""
        if not self.listing_notes.has_unopened_pictures:
            return []
        scans = self.folder.overlooked([entry.scan for entry in listed], lambda: not self._closed)
        entries = self.work.entries_for(scans, book)
        if self.role.blind:
            entries = blinded(entries, self.role.reader, first_number=len(listed) + 1)
        for batch in batches(entries, FOUND_AT_ONCE):
            self._post(self._append, batch)
        self._post(self._release_to_jobs)
        return entries

    def _tie_project_to_contents(self, entries: list[Entry]) -> None:
        """Earlier releases, and a window that was killed, leave work that knows its files but not their pixels."""
        follow_folder(self.project, self.folder, [entry.scan for entry in entries])
        untied = [entry for entry in entries if entry.work.latest and not entry.work.pixels]
        for batch in batches(untied, DECODED_AT_ONCE):
            if self._closed:
                return
            files = [(self.folder.root / entry.scan.path, entry.digest, entry.scan.frame) for entry in batch]
            learn_pixels(self.project, self.cache, files)

    def _append(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            index = len(self.entries)
            self.entries.append(entry)
            self.work.note_appended(index)
            self.groups.add(index)
            if entry.scan.volume:  # its volume may have a verdict already
                self.verdicts.note_evidence(index)
            self._changed.add(index)
            self._held_back[index] = entry.scan
            if entry.scan.label:
                self.labels.add(entry.scan.label)
        if time.monotonic() > self._held_until:
            self._release_to_jobs()

    def _release_to_jobs(self) -> None:
        for job in self.all_jobs:
            job.add(self._held_back)
        self._held_back = {}

    def _finish_finding(self, failure: UserError | None) -> None:
        self.finding = False
        self.failure = failure
        self._release_to_jobs()

    def _note_outcomes(self, model: ModelId, outcomes: dict[int, Outcome]) -> None:
        for index, outcome in outcomes.items():
            entry = self.entries[index]
            self._note_file(index, outcome.digest, outcome.problem)
            self.answered[model].add(index)
            entry.set_answer(model, outcome.prediction)
            self.verdicts.note_evidence(index)
            declined = entry.declined.get(model)
            if declined and not declined.is_other_disease:
                scans_of_its_kind = self.not_macula if declined.not_macula else self.unfamiliar
                scans_of_its_kind.add(index)
            self._changed.add(index)

    def _note_file(self, index: int, digest: str, problem: str) -> None:
        entry = self.entries[index]
        replaced = bool(entry.digest and digest and digest != entry.digest)
        recovered = bool(entry.problem and not problem)
        if replaced:
            self.work.note_replaced(index)
        if replaced or problem:
            entry.predictions.clear()
            entry.declined.clear()
            self.unfamiliar.discard(index)
            self.not_macula.discard(index)
        if replaced or recovered:
            for model, job in self.jobs.items():
                self.answered[model].discard(index)
                job.add({index: entry.scan})
            if self.outlining:
                self.verdicts.forget_signs(index)
                self.outlining.outline_again({index: entry.scan})
        if replaced or problem != entry.problem:
            self.verdicts.note_evidence(index)
            self._changed.add(index)
        entry.digest = digest or entry.digest
        entry.problem = problem
        if problem:
            self.unreadable.add(index)
        else:
            self.unreadable.discard(index)
