"""A session is an open folder: its scans as they are found, with predictions as they arrive."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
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
from octreview.review.entry import Entry
from octreview.review.groups import Groups
from octreview.review.open_folder.first_look import FIRST_ROUND, first_look, latest_day, newest_first
from octreview.review.open_folder.listing import Found, Listing
from octreview.review.open_folder.outlining import Outlining
from octreview.review.open_folder.turns import Turns, Wanted, Worker
from octreview.review.project.file import Project
from octreview.review.readers.blinding import causes_hidden, without_text
from octreview.review.readers.readers_work import ReadersWork
from octreview.review.readers.roles import Role
from octreview.review.triage.verdicts import Verdicts
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.crash_log import as_user_error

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
        self.finding = True
        self.listings = 0  # the first walk, and each time since that scans have come, gone or changed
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
        self._turns = Turns()
        self._scout = min(self.cards, key=lambda model: self.cards[model].network.cost, default="")
        for model, predictor in by_id.items():
            self._start_classifier(model, predictor)
        if outliner and not role.blind:
            self.outlining = self._start_segmenter(outliner)
        self.verdicts = Verdicts(self.entries, self.groups, self.outlining, self._note_change)
        posted = (self.work.start_from, self._take_in, self._note_files, self._finish_finding, self._note_more)
        found = Found(*(partial(self._post, action) for action in posted))
        self._listing = Listing(folder, project, self.work, cache, found)
        self.listing_notes = self._listing.notes
        self._listing.start()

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
        return [*self._listing.threads, *(thread for job in self.all_jobs for thread in job.threads)]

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
            for index in self.outlining.follow_corrections(self.project, self.entries, changed, self.role.reader):
                self.verdicts.note_evidence(index)
        return changed

    def prioritise(self, wanted: Wanted) -> None:
        self._turns.wanted = wanted
        for model, job in self.jobs.items():
            job.prioritise(self._turns.for_scout() if model == self._scout else wanted.eye_by_eye())
        if self.outlining:
            self.outlining.prioritise(wanted.eye_by_eye())

    def close(self) -> None:
        """This returns at once, before the session's threads have ended."""
        self._closed = True
        self._listing.close()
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

    def _start_classifier(self, model: ModelId, predictor: Predictor) -> None:
        cost, answered = self.cards[model].network.cost, self.answered[model]
        deliver = partial(self._post, self._note_outcomes, model)
        gives_way = partial(self._turns.must_wait, cost, answered, is_scout=model == self._scout)
        self.jobs[model] = PredictionJob(predictor, self.folder, deliver, gives_way)
        self._turns.workers.append(Worker(cost, self.jobs[model], answered))

    def _start_segmenter(self, outliner: Outliner) -> Outlining:
        cost = outliner.model.card.network.cost

        def classifiers_come_first(shown: Collection[int] | None) -> bool:
            if shown is None:
                return self._turns.must_wait(cost, outlining.done)
            return self._turns.is_faster_busy(cost, shown)

        outlining = Outlining(outliner, self.folder, classifiers_come_first, self._measure_finished_series)
        self._turns.workers.append(Worker(cost, outlining.job, outlining.done, lambda: outlining.started))
        return outlining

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

    def _classifiers_are_under_way(self) -> bool:
        """Loading the segmenter before then would hold up their first answers."""
        return all(self.answered[model] or job.paused for model, job in self.jobs.items())

    def _post(self, action: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(action, *arguments))

    def _take_in(self, numbered: Sequence[tuple[int, Entry]]) -> None:
        for index, entry in numbered:
            if index == len(self.entries):
                entry.index = index
                self.entries.append(entry)
                self.work.note_appended(index)
            else:
                self._note_relisted(index, entry)
            self.groups.add(index)
            if entry.scan.volume:  # its volume may have a verdict already
                self.verdicts.note_evidence(index)
            self._changed.add(index)
            self._held_back[index] = entry.scan
            if entry.scan.label:
                self.labels.add(entry.scan.label)
        if time.monotonic() > self._held_until and self.finding:
            self._release_to_jobs()

    def _note_relisted(self, index: int, relisted: Entry) -> None:
        """A scan or its volume has changed, as when the rest of an export has come. The models look at it again."""
        entry = self.entries[index]
        self.verdicts.forget_signs(index)
        self.groups.remove(index)
        entry.scan, entry.hidden_visit = relisted.scan, relisted.hidden_visit
        self.work.note_relisted(index)
        self._forget_answers(index)
        for answered in self.answered.values():
            answered.discard(index)
        if self.outlining:
            self.outlining.done.discard(index)
        self._set_problem(index, entry.scan.problem)

    def _note_files(self, readings: Sequence[tuple[int, Reading]]) -> None:
        for index, reading in readings:
            self.note_reading(index, without_text(reading) if self.role.blind else reading)

    def _release_to_jobs(self) -> None:
        scans, self._held_back = newest_first(self._held_back), {}
        if not scans:
            return
        first_round, second_round = first_look(scans) if self.groups.any_examination else ([], [])
        self._turns.first_round = [*first_round, *self._turns.first_round][:FIRST_ROUND]
        self.prioritise(self._turns.wanted)
        for job in self.jobs.values():
            job.add(scans, [*first_round, *second_round])
        if self.outlining:  # it measures whole series only
            self.outlining.job.add(scans, latest_day(scans) if first_round else [])

    def _note_more(self) -> None:
        if self._held_back:
            self.listings += 1
        self._release_to_jobs()

    def _finish_finding(self, failure: UserError | None) -> None:
        self.finding = False
        self.listings += 1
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
            self._forget_answers(index)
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
        self._set_problem(index, problem)

    def _forget_answers(self, index: int) -> None:
        self.entries[index].predictions.clear()
        self.entries[index].declined.clear()
        self.unfamiliar.discard(index)
        self.not_macula.discard(index)

    def _set_problem(self, index: int, problem: str) -> None:
        self.entries[index].problem = problem
        if problem and not self.entries[index].is_gone:
            self.unreadable.add(index)
        else:
            self.unreadable.discard(index)
