"""Everything on screen for one open folder. Opening another replaces it whole, so no late result can cross over."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QSplitter, QStackedWidget, QVBoxLayout, QWidget

from octreview.analysis.cohort import Subset
from octreview.analysis.embeddings import most_similar
from octreview.gui.analysis.tab import AnalysisTab
from octreview.gui.browser.progress_strip import ProgressStrip
from octreview.gui.browser.scan_list import ScanList
from octreview.gui.common.dialogs import tell
from octreview.gui.common.theme import label
from octreview.gui.common.workers import Workers
from octreview.gui.review.current_scan import CurrentScan
from octreview.gui.review.grade_panel import HINT
from octreview.gui.review.grader import Grader
from octreview.gui.review.tab import ReviewTab
from octreview.review.last_position import Place, save_place
from octreview.review.project.record import Record
from octreview.review.session import Session
from octreview.review.worklists import in_order

TICK_MS, NEWS_MS, BACKUP_MS = 40, 1500, 10 * 60_000
SYNTHETIC = "Synthetic scans, drawn by a program. They show how octreview works and say nothing about its accuracy."


class Workspace(QWidget):
    failed = Signal(str, str)  # title, message
    listed = Signal()
    folder_back = Signal()

    def __init__(self, session: Session, place: Place, synthetic: bool, workers: Workers) -> None:
        super().__init__()
        self.session, self._workers, self._place = session, workers, place
        self.scans = ScanList(session, place)
        self.current = CurrentScan(session, workers.reading)
        self.review = ReviewTab(session, self.scans, self.current, workers)
        self.grader = Grader(session, self.scans, self.current, workers.saving)
        self.analysis = AnalysisTab(session, self.scans, workers)
        self.progress = ProgressStrip(session)
        self.banner = label(SYNTHETIC, "banner")
        self.tabs = QStackedWidget()
        self.tabs.addWidget(self.review)
        self.tabs.addWidget(self.analysis)
        splitter = QSplitter()
        splitter.addWidget(self.scans)
        splitter.addWidget(self.tabs)
        splitter.setCollapsible(1, False)
        splitter.setSizes(sizes := [280, 1080] if session.role.blind else [420, 940])
        # Two scans need the list's room. Folded, it still takes the keys.
        self.review.comparing.connect(lambda comparing: splitter.setSizes([0, 1] if comparing else sizes))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.banner)
        layout.addWidget(splitter, 1)
        self.banner.setVisible(synthetic)

        self.scans.current_changed.connect(self._on_selection)
        self.scans.scrolled.connect(self._prioritise)
        self.review.side.grades.graded.connect(self._grade)
        self.review.side.grades.undo_asked.connect(self.undo)
        self.review.notes.flag_asked.connect(self.grader.toggle_flag)
        self.review.annotated.connect(self.grader.annotate)
        self.grader.said.connect(self._on_grader_said)
        self.grader.failed.connect(partial(self.failed.emit, "That was not saved"))
        self.analysis.opened.connect(self.show_only)
        self.analysis.similar_asked.connect(self.show_similar)
        self.tabs.currentChanged.connect(self.take_focus)
        self._state: object = None
        self._fetching = False
        self._timers = [
            self._every(*each)
            for each in ((TICK_MS, self._tick), (NEWS_MS, self._catch_up), (BACKUP_MS, self._back_up))
        ]

    def _every(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self, interval=milliseconds)
        timer.timeout.connect(action)
        timer.start()
        return timer

    def stop(self) -> None:
        for timer in self._timers:
            timer.stop()
        self.review.volume.stop()
        self.session.close()
        self.save_place()
        self._back_up()

    def save_place(self) -> None:
        if (place := self.scans.place()) != self._place:
            self._place, session = place, self.session
            # In turn with opening a folder, which reads it back.
            self._workers.saving.run(partial(save_place, session.folder.path, session.role, place), str, str)

    def undo(self) -> None:
        self.tabs.setCurrentWidget(self.review)
        self.grader.undo()

    def back_out(self) -> None:
        """What Esc does: leave the innermost thing that the reader is in."""
        review = self.review
        if review.viewer.editor.back_out() or review.thumbnails.deselect():
            return
        if review.in_grid:
            review.toggle_grid()
        elif not review.second.isHidden():
            review.compare(review.second.following)
        else:
            self.scans.controls.back_out()

    def is_listed(self) -> bool:
        """Says so if not."""
        if self.session.finding:
            tell(self, "Not yet", "Scans are still being found. Try again once the list is whole.")
        return not self.session.finding

    def show_only(self, subset: Subset) -> None:
        if subset.entries:
            self.tabs.setCurrentWidget(self.review)
            self.scans.controls.show_only(in_order(*subset))
            self.scans.select_row(0)

    def show_similar(self) -> None:
        model, entries, current = self.analysis.model.currentIndex(), self.session.entries.copy(), self.scans.current
        if current is None or model not in entries[current].predictions:
            tell(self, "Most similar scans", "Choose a scan that has been classified.")
            return
        find = partial(most_similar, entries[current], entries, model)
        self._workers.other.run(
            find, lambda found: self.show_only(Subset("Most similar, of other patients", found)), str, self
        )

    def take_focus(self) -> None:
        if self.tabs.currentWidget() is self.review:
            self.review.take_focus()
        else:
            self.analysis.take_focus()

    def _grade(self, grade: str) -> None:
        self.review.take_focus()  # back from a text field, where digits would be typed instead
        if self.review.in_grid and self.review.thumbnails.selected:
            self.grader.grade_many(self.review.thumbnails.chosen(), grade)
            self.review.thumbnails.deselect()
        elif grade or not self.review.viewer.editor.delete():
            self.review.viewer.editor.finish()
            self.grader.grade(grade)

    def _tick(self) -> None:
        session, review = self.session, self.review
        known, was_finding = len(session.entries), session.finding
        changed = session.poll()
        if changed or self.scans.returning:
            self.scans.update_entries(changed)
        if was_finding and not session.finding:
            self.scans.on_listed()
            self.listed.emit()
        if len(session.entries) > known:
            self._prioritise()
        jobs = [(job.paused, job.failure) for job in session.jobs]
        state = (session.finding, self.scans.returning, session.groups.any_shared, jobs)
        if state != self._state or self.current.index in changed or not changed.isdisjoint(review.volume.members):
            review.refresh()
        if state != self._state or changed:
            self.progress.refresh()
        if changed and review.in_grid:
            review.thumbnails.refresh()
        self._state = state
        self.analysis.refresh(bool(changed))
        if failure := session.failure:
            session.failure = None
            self.failed.emit("The folder could not be read in full", str(failure))

    def _catch_up(self) -> None:
        """With other windows and imports. A project that cannot be read now is reported by the next save."""

        def note(records: list[Record] | str) -> None:
            self._fetching = False
            if isinstance(records, list):
                self.session.note_news(records)

        self.save_place()
        if self.session.folder.was_gone and not self._fetching:
            self._workers.other.run(self.session.folder.check_present, self._on_folder_back, str, self)
        if not self._fetching:
            self._fetching = True
            self._workers.saving.run(self.session.fetch_news, note, note, self)

    def _on_folder_back(self, _: None) -> None:
        self.session.folder.was_gone = False  # or a folder that still cannot be opened would be tried for ever
        self.folder_back.emit()

    def _back_up(self) -> None:
        self._workers.other.run(self.session.project.back_up, str, str)

    def _on_selection(self) -> None:
        self.review.viewer.editor.finish()  # a polygon in hand is kept, on the scan that it was drawn on
        self.current.show(self.scans.current, self.scans.neighbour(1))
        self._prioritise()

    def _prioritise(self) -> None:
        scans = self.scans
        near = (scans.last_scan if scans.returning else scans.current, scans.neighbour(1), scans.neighbour(2))
        urgent = [index for index in near if index is not None]
        for job in self.session.jobs:
            job.prioritise(urgent + scans.visible() + self.review.volume.members)

    def _on_grader_said(self, message: str) -> None:
        self.review.side.grades.outcome.setText(message or HINT)
        self.review.side.grades.undo.setEnabled(self.grader.can_undo)
        if message:
            self._tick()  # show what was saved at once
            self.review.refresh()
