"""A prediction job runs a model over a growing list of scans in background threads, the urgent ones first."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.answers import BATCH
from octreview.inference.model_in_use import ModelInUse
from octreview.scans.folder import ScanFolder
from octreview.support.crash_log import as_user_error
from octreview.support.parallel import WORKERS

Model = TypeVar("Model", bound=ModelInUse)
RECHECK_S = 0.1
NICENESS = 7  # behind the window, but ahead of a training run


class PredictionJob(Generic[Model]):
    """Scans go in by index, and `deliver` is called from a worker thread with their outcomes.

    An exception pauses the job and is kept in `failure`; no scan is lost, and `resume` tries again.
    While `gives_way` holds, only the most urgent scan is classified, which leaves the cores to a faster model.
    """

    def __init__(
        self,
        predictor: Model,
        folder: ScanFolder,
        deliver: Callable[[dict[int, Any]], object],
        gives_way: Callable[[], bool] = lambda: False,
    ) -> None:
        self.predictor = predictor
        self.paused = False
        self.failure: UserError | None = None
        self._folder = folder
        self._deliver = deliver
        self._gives_way = gives_way
        self._waiting: dict[int, Scan] = {}
        # The queues hold indices. One that is no longer waiting is passed over.
        self._most_urgent: deque[int] = deque()
        self._urgent: deque[int] = deque()
        self._early: deque[int] = deque()
        self._in_order: deque[int] = deque()
        self._closed = False
        self._changed = threading.Condition()
        self.threads = [threading.Thread(target=self._work, name="octreview-predict") for _ in range(WORKERS)]
        for thread in self.threads:
            thread.start()

    @property
    def busy(self) -> bool:
        return bool(self._waiting) and not self.paused

    def add(self, scans: Mapping[int, Scan], early: Sequence[int] = ()) -> None:
        """The `early` ones come after any that are urgent, but before all others, such as earlier `early` ones."""
        with self._changed:
            self._waiting.update(scans)
            self._early.extendleft(reversed(early))
            self._in_order.extend(scans)
            self._changed.notify_all()

    def prioritise(self, indices: Iterable[int]) -> None:
        """Put these next, in place of any that were urgent before."""
        with self._changed:
            self._urgent = deque(indices)
            self._most_urgent = deque(islice(self._urgent, 1))
            self._changed.notify_all()

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> None:
        with self._changed:
            self.paused = False
            self.failure = None
            self._changed.notify_all()

    def close(self) -> None:
        """This returns at once. Each thread ends after its current batch."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self) -> None:
        if sys.platform == "linux":  # elsewhere it would slow the whole process, not only this thread
            os.nice(NICENESS)
        while batch := self._next_batch():
            try:
                outcomes = self.predictor.predict(self._folder, list(batch.values()))
            except Exception as error:
                self.paused = True
                self.failure = as_user_error(error)
                self.add(batch)
            else:
                self._deliver(dict(zip(batch, outcomes, strict=True)))

    def _next_batch(self) -> dict[int, Scan]:
        """Wait for a batch. It is empty once the job is closed."""
        with self._changed:
            while not self._closed:
                if not self.busy:
                    self._changed.wait()
                elif batch := self._choose_batch():
                    return batch
                else:
                    self._changed.wait(RECHECK_S)  # nothing tells this job when it need no longer give way
            return {}

    def _choose_batch(self) -> dict[int, Scan]:
        batch = self._take(self._most_urgent, 1)
        if batch or self._gives_way():
            return batch
        size = self.predictor.batch_size
        return self._take(self._urgent, BATCH // 2) or self._take(self._early, size) or self._take(self._in_order, size)

    def _take(self, queue: deque[int], size: int) -> dict[int, Scan]:
        batch: dict[int, Scan] = {}
        while queue and len(batch) < size:
            index = queue.popleft()
            if index in self._waiting:
                batch[index] = self._waiting.pop(index)
        return batch
