"""The volumes to which the reader is about to go are recalled and measured while they look at the one before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from octreview.domain.acquisition import Acquisition
from octreview.domain.outline import OutlineOutcome
from octreview.domain.patient import Series
from octreview.review.measuring.measurement import Measurement, measure_series
from octreview.review.open_folder.session import Session
from octreview.review.state.plumbing import LatestWork, Runner
from octreview.scans.acquisition import read_acquisition

Members = tuple[int, ...]  # the indices of a series' entries


@dataclass(frozen=True)
class PreparedSeries:
    outcomes: Mapping[int, OutlineOutcome]
    acquisition: Acquisition
    measurement: Measurement  # without any reader's corrections


class SeriesAhead:
    """It takes only what the cache holds, so it never keeps the segmenter from the series on screen."""

    def __init__(self, session: Session, runner: Runner) -> None:
        self._session = session
        self._preparing = LatestWork(runner)
        self._wanted: list[Members] = []
        self._prepared: dict[Members, PreparedSeries | None] = {}  # None if it has failed

    @property
    def idle(self) -> bool:
        return self._preparing.idle

    def expect(self, indices: Iterable[int]) -> None:
        """Prepare the volumes of these scans, and forget all others."""
        outlining = self._session.outlining
        series = (tuple(self._session.groups.series_around(index)) for index in indices)
        self._wanted = [each for each in series if len(each) > 1 and outlining and outlining.done.issuperset(each)]
        self._prepared = {members: each for members, each in self._prepared.items() if members in self._wanted}
        self._prepare_next()

    def take(self, members: Members) -> PreparedSeries | None:
        """Return the series, unless its files or what is known of them have changed since it was prepared."""
        session = self._session
        prepared = self._prepared.pop(members, None)
        self._wanted = []
        self._preparing.cancel()
        if prepared is None or prepared.measurement.series != session.groups.series_of(list(members)):
            return None
        is_current = all(
            outcome.digest == session.entries[index].digest for index, outcome in prepared.outcomes.items()
        )
        return prepared if is_current else None

    def _prepare_next(self) -> None:
        members = next((each for each in self._wanted if each not in self._prepared), None)
        if members and self.idle:
            work = partial(self._prepare, members, self._session.groups.series_of(list(members)))
            self._preparing.run(work, partial(self._keep, members), lambda cause: self._keep(members, None))

    def _prepare(self, members: Members, series: Series) -> PreparedSeries | None:
        folder, outlining = self._session.folder, self._session.outlining
        assert outlining
        outcomes = outlining.recall(dict(zip(members, series.scans, strict=True)))
        if len(outcomes) < len(members):
            return None
        acquisition = read_acquisition(folder, series)
        measurement = measure_series(series, list(outcomes.values()), acquisition, folder.corrections.protocol)
        return PreparedSeries(outcomes, acquisition, measurement)

    def _keep(self, members: Members, prepared: PreparedSeries | None) -> None:
        self._prepared[members] = prepared
        self._prepare_next()
