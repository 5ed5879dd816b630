"""A workspace is all that is on screen for one open folder. The next replaces it whole, late results and all."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication, QStackedWidget, QVBoxLayout, QWidget

from octreview.analysis.cohort import Subset
from octreview.analysis.embeddings import most_similar
from octreview.domain.vocabulary import Vocabulary
from octreview.gui.analysis.tab import AnalysisTab
from octreview.gui.browser.list_panel import ListPanel
from octreview.gui.browser.progress_strip import ProgressStrip
from octreview.gui.columns import Columns
from octreview.gui.common.background import BoundBackground
from octreview.gui.common.dialogs import tell, tell_still_finding
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import label
from octreview.gui.common.workers import Workers
from octreview.gui.review.tab import ReviewTab
from octreview.review.entry import Entry
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.open_folder.session import Session
from octreview.review.project.record import Kind, Topic
from octreview.review.readers.sightings import Sightings
from octreview.review.state.plumbing import Runners
from octreview.review.state.review_state import ReviewState
from octreview.support.parallel import window_first

TICK_MS = 40
NEWS_MS = 1500
BACKUP_MS = 10 * 60_000
SYNTHETIC = "Synthetic scans"
ABOUT_SYNTHETIC = "A program drew these scans. They show how octreview works and say nothing about its accuracy."
Page = TypeVar("Page", bound=QWidget)


class Workspace(QWidget):
    scan_alone = Signal(bool)
    failed = Signal(str, str)  # title, message

    def __init__(
        self,
        session: Session,
        vocabulary: Vocabulary,
        position: LastPosition,
        synthetic: bool,
        layers: ShownLayers,
        workers: Workers,
        sightings: Sightings,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        runners = Runners(
            reading=BoundBackground(workers.reading, self),
            saving=BoundBackground(workers.saving, self),
            other=BoundBackground(workers.other, self),
            outlines=BoundBackground(workers.outlines, self),
            pictures=BoundBackground(workers.pictures, self),
        )
        self.session, self.workers = session, workers
        self.layers = layers
        self.page: QWidget | None = None  # it covers the list and the tabs
        self._opened_at: int | None = None  # the scan that was current when the page was shown
        self.state = ReviewState(session, vocabulary, position, runners, sightings)
        self._make_frame()
        self.list_panel = ListPanel(self.state, self._columns.left)
        self.review = ReviewTab(self.state, self.list_panel, layers, workers, self.tabs)
        self.analysis = AnalysisTab(self.state, layers, workers, self.tabs)
        self.progress = ProgressStrip(session)
        self.banner = label(SYNTHETIC, "banner", wrap=False)  # the window places it, beside the tabs
        self.banner.setToolTip(ABOUT_SYNTHETIC)
        self.is_synthetic = synthetic
        self._lay_out()
        self._connect()
        self._drawn_status: object = None
        self._timers = [
            self._every(TICK_MS, self._tick),
            self._every(NEWS_MS, self.state.catch_up),
            self._every(BACKUP_MS, self.state.back_up),
        ]

    def _make_frame(self) -> None:
        """The containers come first, because Qt styles all of a widget's children anew when it gets another parent."""
        self._stack = QStackedWidget(self)
        self._columns = Columns(self._stack)
        self.tabs = self._columns.main
        self._stack.addWidget(self._columns)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._stack)

    def _lay_out(self) -> None:
        """The localizer stands below the list, so that it takes no room from the scan."""
        self.tabs.addWidget(self.review)
        self.tabs.addWidget(self.analysis)
        self._columns.set_side(self.review.side)
        self._below_list = QWidget(self._columns.left)  # the localizer shows and hides itself, and this for the tabs
        below = QVBoxLayout(self._below_list)
        below.setContentsMargins(0, 0, 0, 0)
        below.addWidget(self.review.localizer)
        left = QVBoxLayout(self._columns.left)
        left.setContentsMargins(0, 0, 0, 0)
        left.setSpacing(4)
        left.addWidget(self.list_panel, 1)
        left.addWidget(self._below_list)

    def _connect(self) -> None:
        state = self.state
        state.scans.moved.connect(self._prioritise)
        state.grader.said.connect(self._on_grader_said)
        state.grader.failed.connect(partial(self.failed.emit, "That was not saved"))
        state.grader.reverted.connect(self._show_what_was_reverted)
        state.reader_changed.connect(self.review.refresh)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._on_focus)
        self.list_panel.in_view_changed.connect(self._prioritise)
        self.review.reader.undo_asked.connect(self.undo)
        self.review.comparing.connect(self._columns.set_comparing)
        self.tabs.currentChanged.connect(lambda: self.set_scan_alone(False))
        self.analysis.opened.connect(self.show_only)
        self.analysis.similar_asked.connect(self.show_similar)
        self.tabs.currentChanged.connect(self.close_page)
        self.tabs.currentChanged.connect(self.take_focus)
        self.tabs.currentChanged.connect(lambda: self._below_list.setVisible(self.tabs.currentWidget() is self.review))

    def _every(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        def act() -> None:
            with window_first():
                action()

        timer = QTimer(self, interval=milliseconds)
        timer.timeout.connect(act)
        timer.start()
        return timer

    def stop(self) -> None:
        self.set_scan_alone(False)
        for timer in self._timers:
            timer.stop()
        self.analysis.running.dismiss()
        self.state.close()

    def save_what_is_in_hand(self) -> None:
        self.review.reader.save_what_is_in_hand()
        self.analysis.save_what_is_in_hand()
        self.review.marking.finish()
        self.state.save_position()

    def set_scan_alone(self, is_alone: bool) -> None:
        """Give the scan the whole screen, or bring the panels back."""
        if is_alone != self.review.is_scan_alone:
            self.review.set_scan_alone(is_alone)
            self._columns.set_scan_alone(is_alone)
            self.scan_alone.emit(is_alone)
            if is_alone:
                self.take_focus()

    def _on_focus(self, before: QWidget | None, now: QWidget | None) -> None:
        """A note or a search is never typed out of sight."""
        if now and self.isAncestorOf(now) and now not in (self.list_panel.view, self.review.thumbnails):
            self.set_scan_alone(False)

    def page_of(self, kind: type[Page], make: Callable[[], Page]) -> Page:
        """Return this folder's page of that kind, which is made when it is first asked for."""
        page = self._stack.findChild(kind)
        if page is None:
            page = make()
            self._stack.addWidget(page)
        return page

    def show_page(self, page: QWidget) -> None:
        """Give the whole workspace to a page, until Esc."""
        self.set_scan_alone(False)
        self.save_what_is_in_hand()
        self.review.marking.put_down()
        self.tabs.setCurrentWidget(self.review)
        if self._stack.indexOf(page) < 0:
            self._stack.addWidget(page)
        self.page = page
        self._opened_at = self.state.scans.current
        self._stack.setCurrentWidget(page)
        self.take_focus()
        self.review.mode_changed.emit()

    def close_page(self) -> None:
        if self.page is not None:
            self.page = None
            self._stack.setCurrentIndex(0)
            self.take_focus()
            self.review.mode_changed.emit()

    def undo(self) -> None:
        if not self.review.marking.undo():
            self.state.grader.undo()

    def redo(self) -> None:
        if not self.review.marking.redo():
            self.state.grader.redo()

    def _show_what_was_reverted(self, topic: Topic) -> None:
        """Nothing is undone out of sight. The follow-up shows only its own eye's acuities and injections."""
        if self.page is not None and self._opened_at is not None and topic.kind in (Kind.ACUITY, Kind.INJECTION):
            scans = self.state.scans
            visits = self.session.groups.visits_of_eye(self._opened_at)
            if any(scans.current in visit.indices for visit in visits):
                scans.go_to(self._opened_at)
                return
        self.close_page()
        if not self.analysis.errors_in_sight:
            self.tabs.setCurrentWidget(self.review)

    def back_out(self) -> None:
        """Esc leaves the innermost thing that the reader is in."""
        review = self.review
        if self.page is not None:
            self.close_page()
            return
        if review.marking.back_out() or self.state.scans.deselect():
            return
        if review.is_scan_alone:
            self.set_scan_alone(False)
        elif review.in_grid:
            review.toggle_grid()
        elif not review.second.isHidden():
            review.compare(review.second.following)
        else:
            self.state.choice.back_out()
            self.take_focus()

    def is_listed(self) -> bool:
        """Tell whether all scans have been found, and tell the user if they have not."""
        if self.session.finding:
            tell_still_finding(self)
        return not self.session.finding

    def show_only(self, subset: Subset) -> None:
        if subset.entries:
            self.tabs.setCurrentWidget(self.review)
            self.state.show_subset(subset.name, subset.entries)
            self.take_focus()

    def show_analysis(self, page: str) -> None:
        self.analysis.show_page(page)
        self.tabs.setCurrentWidget(self.analysis)

    def show_similar(self) -> None:
        model, current = self.analysis.model.currentData(), self.state.scans.current
        entries = self.session.entries.copy()
        if current is None or model not in entries[current].predictions:
            tell(self, "Most similar scans", "Choose a scan that has been classified.")
            return

        def show(similar: list[Entry]) -> None:
            self.show_only(Subset("Most similar, of other patients", similar))

        self.workers.other.run(partial(most_similar, entries[current], entries, model), show, listener=self)

    def take_focus(self) -> None:
        if self.page is not None:
            self.page.setFocus()
        elif self.tabs.currentWidget() is self.review:
            self.review.take_focus()
        else:
            self.analysis.take_focus()

    def _tick(self) -> None:
        """Take in what the session has found, and redraw only the parts that it concerns."""
        session, review = self.session, self.review
        entries_before = len(session.entries)
        changed = self.state.tick()
        if len(session.entries) > entries_before:
            self._prioritise()

        jobs = [(job.paused, job.failure) for job in session.all_jobs]
        status = (session.finding, self.state.scans.returning, session.groups.any_shared, jobs)
        status_changed = status != self._drawn_status
        self._drawn_status = status
        if status_changed or self.state.on_screen.index in changed or not changed.isdisjoint(review.volume.members):
            review.refresh()
        if status_changed or changed:
            self.list_panel.refresh(changed)
        if status_changed:
            review.side.measurements.refresh()
        if status_changed or changed or self.progress.is_behind:
            self.progress.refresh()
        if changed and review.in_grid:
            review.thumbnails.refresh()
        self.analysis.refresh(bool(changed))
        if failure := session.failure:
            session.failure = None
            self.failed.emit("The folder could not be read in full", str(failure))

    def _prioritise(self) -> None:
        self.state.prioritise(self.list_panel.in_view())

    def _on_grader_said(self, message: str) -> None:
        if message:
            self._tick()  # so that what was saved shows at once
            self.review.refresh()
