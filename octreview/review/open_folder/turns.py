"""The models take turns by their speed, but all finish the eyes that the reader is at before any of them goes on."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from octreview.inference.job import PredictionJob


class Wanted(NamedTuple):
    """These are the scans that the reader is waiting for."""

    nearest: Sequence[int] = ()  # the current scan, and those that one key leads to
    at_hand: Sequence[int] = ()  # the current scan's volume
    in_view: Sequence[int] = ()  # what the rows in sight need for a first verdict
    upcoming: Sequence[int] = ()  # the rest of the visit, and the next few unread eyes

    def eye_by_eye(self) -> list[int]:
        return [*self.nearest[:1], *self.at_hand, *self.nearest, *self.upcoming]


class Worker(NamedTuple):
    cost: float
    job: PredictionJob
    done: set[int]
    has_started: Callable[[], bool] = lambda: True


class Turns:
    """The fastest classifier, which is the scout, gives each eye its place in the list before all else.

    `must_wait` and `is_faster_busy` are asked from the jobs' threads.
    """

    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self.wanted = Wanted()
        self.first_round: Sequence[int] = ()  # the centres of the newest series

    def for_scout(self) -> list[int]:
        wanted = self.wanted
        return [*wanted.nearest, *wanted.in_view, *wanted.at_hand, *self.first_round, *wanted.upcoming]

    def must_wait(self, cost: float, done: set[int], is_scout: bool = False) -> bool:
        """Tell whether a model of this cost, which has done these scans, is to leave the cores to another."""
        wanted = self.wanted
        if not done.issuperset(wanted.at_hand):
            return self.is_faster_busy(cost, wanted.at_hand)
        if is_scout and not done.issuperset([*wanted.nearest, *wanted.in_view, *self.first_round]):
            return False
        if any(not worker.done.issuperset(wanted.at_hand) for worker in self._busy()):
            return True
        return self.is_faster_busy(cost, None if done.issuperset(wanted.upcoming) else wanted.upcoming)

    def is_faster_busy(self, cost: float, indices: Collection[int] | None) -> bool:
        """Tell whether a faster model has yet to answer for any of these scans or, given None, for any at all."""
        faster = [worker for worker in self._busy() if worker.cost < cost]
        return any(indices is None or not worker.done.issuperset(indices) for worker in faster)

    def _busy(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.job.busy and worker.has_started()]
