"""The segmenter works through an open folder beside the classifiers, and its outlines go to the cache."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from queue import SimpleQueue

from octreview.anatomy.signs import Signs
from octreview.domain.outline import OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.inference.job import PredictionJob
from octreview.inference.outliner import Outliner
from octreview.review.folder_measurement import signs_from
from octreview.scans.folder import ScanFolder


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
        return signs_from(self._folder, Series(tuple(members.values())), outcomes)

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
