"""This joins the parts of a reader's state in one open folder. Widgets draw it and send it commands."""

import time
from collections.abc import Sequence
from functools import partial

from octreview.domain.vocabulary import Vocabulary
from octreview.review.entry import Entry
from octreview.review.lists.worklists import subset_worklist
from octreview.review.open_folder.last_position import LastPosition, save_position
from octreview.review.open_folder.session import Session
from octreview.review.open_folder.turns import Wanted
from octreview.review.project.record import NOTE
from octreview.review.readers.readers_work import News
from octreview.review.readers.sightings import Sightings
from octreview.review.state.choice import ScanChoice
from octreview.review.state.form.answering import Answering
from octreview.review.state.grader import Grader
from octreview.review.state.grid_mover import GridMover
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event, Runners
from octreview.review.state.recorder import Recorder
from octreview.review.state.scan_list import ScanList
from octreview.review.state.series.series_outlines import SeriesOutlines
from octreview.review.state.series.shown_series import ShownSeries
from octreview.scans.folder import Reading

LOOK_AHEAD_S = 0.3  # after the last move, so that it takes nothing from a reader who is scrolling


class ReviewState:
    """Its owner calls `tick` many times a second, `catch_up` about once a second, and `back_up` now and then."""

    def __init__(
        self, session: Session, vocabulary: Vocabulary, position: LastPosition, runners: Runners, sightings: Sightings
    ) -> None:
        self.listed = Event()  # all of the folder's scans have been found
        self.scans_changed = Event()  # the same, and again whenever some have come or gone since
        self.reader_changed = Event()
        self.folder_back = Event()
        self.backup_failed = Event()  # with the cause, once until a backup has worked again
        self.session, self.vocabulary = session, vocabulary
        self.runners = runners
        self.choice = ScanChoice(session, vocabulary, position)
        self.scans = ScanList(session, self.choice, position)
        self.on_screen = OnScreen(session, runners.reading)
        self.series = ShownSeries(session, self.on_screen, runners)
        self._other_outlines: list[SeriesOutlines] = []
        self.recorder = Recorder(session, self.choice, runners, sightings)
        self.on_screen.changed.connect(self._log_sighting)
        self.grader = Grader(session, self.scans, self.on_screen, self.recorder, runners.saving)
        self.answering = Answering(session, self.scans, self.on_screen, self.grader)
        self.grid = GridMover(session, self.series, self.on_screen, self.grader)
        self.reader_changed.connect(self.grid.show_saved_centre)
        self.scans.current_changed.connect(self._show_current)
        self._sightings = sightings
        self._saved_position = position
        self._fetching_news = False
        self._backups_fail = False
        self._look_ahead_at = 0.0
        if session.role.confirmed:
            runners.saving.run(partial(sightings.attribute_to, session.role.reader))

    def tick(self) -> set[int]:
        """Take in what the session's threads have found, and return the indices of the entries that changed."""
        was_finding, listings_before = self.session.finding, self.session.listings
        changed = self.session.poll()
        if changed or self.scans.returning:
            self.scans.update_entries(changed)
        self.series.tick(changed)
        self.grid.tick(changed)
        if self.series.settled and time.monotonic() >= self._look_ahead_at:
            self._look_ahead()
        for outlines in self._other_outlines:
            outlines.tick()
        if was_finding and not self.session.finding:
            self.scans.on_listed()
            self.listed.emit()
            self.back_up()
        if self.session.listings != listings_before:
            self.scans_changed.emit()
        return changed

    def follow_outlines(self) -> SeriesOutlines:
        """Return a holder for the outlines of a series other than the current one, which `tick` keeps up to date."""
        outlines = SeriesOutlines(self.session, self.runners.outlines)
        self._other_outlines.append(outlines)
        return outlines

    def save_note(self, index: int, reading: Reading, text: str) -> None:
        self.grader.annotate(index, reading, NOTE, text.strip())

    def draft_note(self, index: int, reading: Reading, text: str) -> None:
        if self.session.role.confirmed:
            self.recorder.keep_draft(index, reading, text.strip())

    def show_subset(self, title: str, entries: Sequence[Entry]) -> None:
        self.choice.show_only(subset_worklist(title, entries))
        self.scans.go_to_row(0)

    def confirm_reader(self, reader: str) -> None:
        """Say who is reading, and carry out what was waiting for that."""
        self.session.work.confirm_reader(reader)
        self.runners.saving.run(partial(self._sightings.attribute_to, reader))
        self.reader_changed.emit()
        self.grader.resume()

    def prioritise(self, in_view: Sequence[int]) -> None:
        """Tell the models which scans the reader is waiting for."""
        scans, session = self.scans, self.session
        nearest = (scans.last_scan if scans.returning else scans.current, scans.neighbour(1), scans.neighbour(2))
        volume = [] if scans.current is None else session.groups.series_around(scans.current)
        session.prioritise(Wanted([index for index in nearest if index is not None], volume, in_view, scans.upcoming()))

    def catch_up(self) -> None:
        """Take in the work of other windows and imports. A project that cannot be read is reported by the next save."""
        self.save_position()
        if self._fetching_news:
            return
        if self.session.folder.was_gone:
            self.runners.other.run(self.session.folder.check_present, self._on_folder_back)
        if not self.session.finding:
            self._fetch_news()

    def save_position(self) -> None:
        position = self.scans.position()
        if position != self._saved_position:
            self._saved_position = position
            # This takes its turn with opening a folder, which reads it back.
            self.runners.saving.run(partial(save_position, self.session.folder.path, self.session.role, position))

    def back_up(self) -> None:
        self.runners.other.run(self.session.project.back_up, self._on_backed_up, self._on_backup_failure)

    def close(self) -> None:
        self.session.close()
        self.series.close()
        self.on_screen.close()
        self.save_position()
        self.back_up()

    def _show_current(self) -> None:
        self.on_screen.show(self.scans.current, self.scans.neighbour(1))
        self._look_ahead_at = time.monotonic() + LOOK_AHEAD_S

    def _look_ahead(self) -> None:
        """The reader goes either to the next unread eye or to the next row."""
        self._look_ahead_at = time.monotonic() + LOOK_AHEAD_S
        likely = [*self.scans.upcoming()[:1], self.scans.neighbour(1)]
        self.series.ahead.expect(index for index in likely if index is not None and index not in self.series.members)

    def _log_sighting(self) -> None:
        if shown := self.on_screen.scan:
            index, _ = shown
            self.recorder.log_sightings([self.session.entries[index]])

    def _fetch_news(self) -> None:
        self._fetching_news = True
        self.runners.saving.run(self.session.work.fetch_news, self._on_news, self._on_no_news)

    def _on_news(self, news: News) -> None:
        self._fetching_news = False
        work = self.session.work
        was_outdated = work.form_is_outdated
        work.note_news(news)
        if work.form_is_outdated and not was_outdated:
            self.grader.said.emit("The project's form has been changed. F5 takes the new one.")
        if news.has_more:
            self._fetch_news()

    def _on_no_news(self, cause: str) -> None:
        self._fetching_news = False

    def _on_folder_back(self, _: None) -> None:
        self.session.folder.was_gone = False  # or a folder that still cannot be opened would be tried for ever
        self.folder_back.emit()

    def _on_backed_up(self, _: None) -> None:
        self._backups_fail = False

    def _on_backup_failure(self, cause: str) -> None:
        if not self._backups_fail:
            self._backups_fail = True
            self.backup_failed.emit(cause)
