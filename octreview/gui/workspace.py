"""Everything on screen for one open folder. Opening another replaces it whole, so no late result can cross over."""

from dataclasses import dataclass

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QSplitter, QStackedWidget, QVBoxLayout, QWidget

from octreview.gui.analysis_tab import AnalysisTab
from octreview.gui.background import Background, message_of
from octreview.gui.current_scan import CurrentScan
from octreview.gui.download import Downloader
from octreview.gui.grade_panel import HINT
from octreview.gui.grader import Grader
from octreview.gui.progress_strip import ProgressStrip
from octreview.gui.review_tab import ReviewTab
from octreview.gui.scan_list import ScanList
from octreview.gui.theme import label
from octreview.review.filters import Filter
from octreview.review.session import Session

TICK_MS = 40
SYNTHETIC = "Synthetic scans, drawn by a program. They show how octreview works and say nothing about its accuracy."


@dataclass(frozen=True)
class Workers:
    """The window's threads. They are separate so that neither a long export nor a slow file holds up a grade."""

    reading: Background
    saving: Background
    other: Background
    downloader: Downloader

    def join(self) -> None:
        for each in (self.saving, self.other, self.reading, self.downloader):
            each.join()


class Workspace(QWidget):
    failed = Signal(str, str)  # title, message
    listed = Signal()

    def __init__(self, session: Session, synthetic: bool, workers: Workers) -> None:
        super().__init__()
        self.session = session
        self.scans = ScanList()
        self.current = CurrentScan(session, workers.reading)
        self.review = ReviewTab(session, self.current, workers.downloader)
        self.grader = Grader(session, self.scans, self.current, workers.saving)
        self.analysis = AnalysisTab(session, workers.other)
        self.progress = ProgressStrip(session)
        self.banner = label(SYNTHETIC, "banner")
        self.tabs = QStackedWidget()
        self.tabs.addWidget(self.review)
        self.tabs.addWidget(self.analysis)
        self._splitter = QSplitter(childrenCollapsible=False)
        self._splitter.addWidget(self.scans)
        self._splitter.addWidget(self.tabs)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.banner)
        layout.addWidget(self._splitter, 1)
        self.banner.setVisible(synthetic)

        self.scans.current_changed.connect(self._on_selection)
        self.scans.scrolled.connect(self._prioritise)
        self.review.grades.graded.connect(self.grader.grade)
        # Working on the scan takes the keyboard back from the search box, where digits would be typed instead.
        self.review.grades.graded.connect(lambda grade: self.scans.view.setFocus())
        self.review.viewer.canvas.setFocusProxy(self.scans.view)
        self.review.viewer.slice_asked.connect(self._step_slices)
        self.review.grades.undo_asked.connect(self.undo)
        self.grader.said.connect(self._on_grader_said)
        self.grader.failed.connect(lambda message: self.failed.emit("The grade was not saved", message))
        self.analysis.cell_opened.connect(self._show_cell)
        self.tabs.currentChanged.connect(self.take_focus)
        self.scans.show_session(session)
        self._splitter.setSizes([430, 930])
        self._state: object = None
        self._timer = QTimer(self, interval=TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self.session.close()

    def undo(self) -> None:
        self.tabs.setCurrentWidget(self.review)
        self.grader.undo()

    def _tick(self) -> None:
        session = self.session
        known, was_finding = len(session.entries), session.finding
        changed = session.poll()
        if changed:
            self.scans.update_entries(changed)
        if len(session.entries) > known:
            self._prioritise()
        state = (session.finding, [(job.paused, job.failure, job.predictor.device_name) for job in session.jobs])
        if state != self._state or self.current.index in changed:
            self.review.refresh()
        if state != self._state or changed:
            self.progress.refresh()
        self._state = state
        if was_finding and not session.finding:
            self.listed.emit()
        self.analysis.refresh(bool(changed))
        if failure := session.failure:
            session.failure = None
            self.failed.emit("The folder could not be read in full", message_of(failure))

    def _step_slices(self, steps: int) -> None:
        """Stops at either end of the volume, so that the wheel never runs on into another patient."""
        entries, current = self.session.entries, self.scans.current
        for step in range(steps, 0, -1 if steps > 0 else 1):
            index = self.scans.neighbour(step)
            if current is not None and index is not None and entries[index].scan.volume == entries[current].scan.volume:
                self.scans.select(index)
                return

    def _on_selection(self) -> None:
        self.current.show(self.scans.current, self.scans.neighbour(1))
        self._prioritise()

    def _prioritise(self) -> None:
        near = (self.scans.current, self.scans.neighbour(1), self.scans.neighbour(2))
        urgent = [index for index in near if index is not None]
        for job in self.session.jobs:
            job.prioritise(urgent + self.scans.visible())

    def _on_grader_said(self, message: str) -> None:
        self.review.grades.outcome.setText(message or HINT)
        self.review.grades.undo.setEnabled(self.grader.can_undo)
        if message:
            self._tick()  # show a saved grade at once

    def _show_cell(self, subset: Filter) -> None:
        self.tabs.setCurrentWidget(self.review)
        self.scans.show_only(subset)
        self.scans.select_row(0)

    def take_focus(self) -> None:
        (self.scans.view if self.tabs.currentWidget() is self.review else self.analysis.matrix).setFocus()
