"""The segmenter works through an open folder beside the classifiers, and its outlines go to the cache."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from queue import SimpleQueue

from octreview.anatomy.signs import Signs
from octreview.domain.outline import OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.inference.job import PredictionJob
from octreview.inference.outliner import Outliner
from octreview.review.drawing.doubt import doubts_of
from octreview.review.drawing.store import Drawings, Whose
from octreview.review.entry import Entry
from octreview.review.measuring.folder_measurement import measure_for_verdict, signs_in
from octreview.review.project.file import Project
from octreview.scans.folder import ScanFolder

QUIET_S = 0.7  # a verdict waits so long after a correction, so that it is not worked out between strokes


class Subscription:
    """A view names the scans that it shows, and finds their fresh outlines here."""

    def __init__(self) -> None:
        self.indices: frozenset[int] = frozenset()
        self.arrivals: SimpleQueue[tuple[int, OutlineOutcome]] = SimpleQueue()


class Outlining:
    """It keeps no outline, only which scans have one. Those that no view has subscribed to are dropped at once.

    `classifiers_come_first` is asked, from any thread, whether a faster model has yet to answer for some of these
    scans or, given None, for any at all. `on_outlined` is called from the job's threads with each batch.
    """

    def __init__(
        self,
        outliner: Outliner,
        folder: ScanFolder,
        classifiers_come_first: Callable[[Collection[int] | None], bool],
        on_outlined: Callable[[Mapping[int, OutlineOutcome]], None],
    ) -> None:
        self.outliner = outliner
        self.card = outliner.model.card
        self.done: set[int] = set()  # outlined, declined or found unreadable
        self.started = False
        self._folder = folder
        self._classifiers_come_first = classifiers_come_first
        self._on_outlined = on_outlined
        self._subscriptions: list[Subscription] = []
        self._urgent: Sequence[int] = ()
        self._doubts: dict[tuple[str, int], float] = {}  # by path and frame
        self._project: Project | None = None
        self._reader = ""
        self._corrected: dict[int, Entry] = {}  # copies of the entries that have corrections
        self._correction_times: dict[int, float] = {}  # for those that their verdict has yet to follow
        self._measuring_corrections = threading.Lock()
        self.job = PredictionJob(outliner, folder, self._deliver, self._gives_way)

    def subscribe(self) -> Subscription:
        subscription = Subscription()
        self._subscriptions.append(subscription)
        return subscription

    def start(self) -> None:
        """Until this is called, not even the most urgent scan is outlined."""
        self.started = True
        self.prioritise(self._urgent)

    def prioritise(self, indices: Iterable[int]) -> None:
        """Put these next, and then any others that a view shows."""
        self._urgent = list(indices)
        if self.started:
            self.job.prioritise([*self._urgent, *sorted(self._shown())])

    def recall(self, scans: Mapping[int, Scan]) -> dict[int, OutlineOutcome]:
        """Return what the cache holds of these scans. This reads files, and is thread-safe."""
        outcomes = zip(scans, self.outliner.recall(self._folder, list(scans.values())), strict=True)
        return {index: outcome for index, outcome in outcomes if outcome.outline or outcome.declined}

    def signs(self, members: Mapping[int, Scan], fresh: Mapping[int, OutlineOutcome]) -> Signs:
        """Measure a series that is done. Its outlines are fresh or come from the cache, so this may read files."""
        earlier = iter(self.outliner.predict(self._folder, [members[index] for index in members if index not in fresh]))
        outcomes = [fresh.get(index) or next(earlier) for index in members]
        if self._project is None or self._corrected.keys().isdisjoint(members):
            return self._measure(outcomes, None)
        with self._measuring_corrections:  # or an earlier correction could be the last to arrive
            entries = filter(None, map(self._corrected.get, members))
            return self._measure(outcomes, Drawings.of_entries(self._project, entries, self._reader))

    def doubt_in(self, scan: Scan) -> float:
        """This is 0 for a scan that has no outline or whose outline a reader has vouched for."""
        return self._doubts.get((scan.path, scan.frame), 0)

    def is_behind(self, indices: Collection[int]) -> bool:
        """Tell whether any of these scans has yet to be outlined, or to be measured with its latest correction."""
        return not (self.done.issuperset(indices) and self._correction_times.keys().isdisjoint(indices))

    def follow_corrections(
        self, project: Project, entries: Sequence[Entry], changed: Iterable[int], reader: str
    ) -> list[int]:
        """Have each series measured again whose corrections have changed, and return the scans that have new ones.

        Call this many times a second.
        """
        newly_corrected = []
        before, now = Whose(self._reader), Whose(reader)
        self._project, self._reader = project, reader
        for index in changed:
            entry, known = entries[index], self._corrected.get(index)
            if not (entry.work.latest or entry.work.shared or known):
                continue
            records = now.corrections_in(entry.work)
            if records or known:
                self._corrected[index] = Entry(entry.scan, entry.digest, work=entry.work)
            if index in self.done and records != (before.corrections_in(known.work) if known else []):
                self._correction_times[index] = time.monotonic()
                newly_corrected.append(index)
        if self._correction_times and time.monotonic() - max(self._correction_times.values()) >= QUIET_S:
            self.outline_again({index: entries[index].scan for index in self._correction_times})
            self._correction_times = {}
        return newly_corrected

    def _measure(self, outcomes: Sequence[OutlineOutcome], drawings: Drawings | None) -> Signs:
        series = Series(tuple(outcome.scan for outcome in outcomes))
        measurement = measure_for_verdict(self._folder, series, outcomes, drawings)
        for scan, doubt in zip(series.scans, doubts_of(measurement.retina), strict=True):
            self._doubts[scan.path, scan.frame] = doubt
        return signs_in(measurement)

    def outline_again(self, scans: Mapping[int, Scan]) -> None:
        """Of these scans, queue those that were done. Their files have changed, or the cache has lost them."""
        again = {index: scan for index, scan in scans.items() if index in self.done}
        if again:
            self.done.difference_update(again)
            self.job.add(again)
            self.prioritise(self._urgent)

    def _shown(self) -> frozenset[int]:
        return frozenset().union(*(subscription.indices for subscription in self._subscriptions))

    def _gives_way(self) -> bool:
        """A series on screen waits only for its own classes, and the rest of the folder for all the others'."""
        if not self.started:
            return True
        shown = self._shown()
        if shown <= self.done:
            return self._classifiers_come_first(None)
        return self._classifiers_come_first(shown)

    def _deliver(self, outcomes: dict[int, OutlineOutcome]) -> None:
        """This runs on the job's threads. A view that subscribes too late for an outline finds its scan done."""
        self.done.update(outcomes)
        for subscription in self._subscriptions:
            for index in subscription.indices.intersection(outcomes):
                subscription.arrivals.put((index, outcomes[index]))
        self._on_outlined(outcomes)
