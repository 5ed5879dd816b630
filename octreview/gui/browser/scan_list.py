"""The left panel: the list of scans, and which of them is current."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QHeaderView, QTableView, QVBoxLayout, QWidget

from octreview.domain.patient import group_key
from octreview.gui.browser.list_controls import ListControls
from octreview.gui.browser.scan_table import FIRST_MODEL_COLUMN, LABEL_COLUMN, NAME_COLUMN, ScanTable
from octreview.gui.common.theme import label, link_button, row
from octreview.reports.figures import counted
from octreview.review.entry import Entry
from octreview.review.filters import PATIENT, all_of
from octreview.review.last_position import Place
from octreview.review.session import Session
from octreview.review.worklists import AUDIT, BY_PATIENT, EVERYTHING, Worklist

DONE = object()


class ScanList(QWidget):
    current_changed = Signal()
    scrolled = Signal()

    def __init__(self, session: Session, place: Place) -> None:
        super().__init__()
        self._session = session
        self.current: int | None = None  # an index into the session's entries
        self._last_lot = place.lot  # of the scan that the reader stopped at, until it is back on screen or given up
        self.last_scan: int | None = None
        self.table, self.controls = ScanTable(session), ListControls(session, place)
        self.count = label(role="muted", wrap=False)
        self.show_all = link_button("Show all")
        self.view = self._make_view()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 2, 0)
        layout.addWidget(self.controls)
        layout.addWidget(self.view)
        layout.addLayout(row(self.count, self.show_all, stretched=self.count))

        self.controls.changed.connect(self._on_choice)
        self.controls.chosen.connect(self.view.setFocus)
        down = QShortcut(Qt.Key.Key_Down, self.controls.search)
        down.setContext(Qt.ShortcutContext.WidgetShortcut)
        down.activated.connect(self.view.setFocus)
        self.show_all.clicked.connect(self.clear_filter)
        self.view.selectionModel().currentRowChanged.connect(self._on_row)
        self.view.clicked.connect(self._on_row)  # the row may be current already, with a slice beside it on screen
        self.view.verticalScrollBar().valueChanged.connect(self.scrolled)
        self._stepper = QTimer(self)
        self._stepper.timeout.connect(self._step)
        self._apply_choice(self._show_count)

    def _make_view(self) -> QTableView:
        view = QTableView(showGrid=False, wordWrap=False)
        view.setTabKeyNavigation(False)
        view.setModel(self.table)
        view.setAccessibleName("Scans")
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setTextElideMode(Qt.TextElideMode.ElideLeft)  # the end of a path tells scans apart
        view.keyboardSearch = lambda text: None  # type: ignore[method-assign]  # a stray key must not jump
        font = view.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        view.setFont(font)
        view.verticalHeader().hide()
        view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 8)
        header, width = view.horizontalHeader(), view.fontMetrics().horizontalAdvance
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSectionResizeMode(NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        for column in range(LABEL_COLUMN, self.table.columnCount()):
            widest = "unreadable" if FIRST_MODEL_COLUMN <= column < self.table.columnCount() - 1 else "NORMAL"
            header.resizeSection(column, width("UNGRADABLE" if self._session.role.blind else widest) + 12)
        view.setColumnHidden(LABEL_COLUMN, True)  # until a scan has one
        return view

    @property
    def returning(self) -> bool:
        return self._last_lot is not None

    def _apply_choice(self, then: Callable[[], object] = str) -> None:
        """At once for a short list. A later choice replaces one that is still being applied."""
        worklist, keeps = self.controls.choice()
        if not self.controls.passing:
            self._followed = (self.controls.words(), keeps)
        self._steps, self._then = self.table.show_worklist(worklist, keeps), then
        self._stepper.start()
        self._step()

    def _step(self) -> None:
        if next(self._steps, DONE) is DONE:
            self._stepper.stop()
            self._then()

    @property
    def settled(self) -> bool:
        return not self._stepper.isActive()

    def followed(self) -> tuple[str, Callable[[Entry], bool]]:
        """The filter that the Analysis tab follows. A list opened from that tab does not narrow it further, but
        filters that are then set do."""
        words, keeps = self._followed
        if self.controls.passing:
            return self.controls.words(words), all_of(keeps, *self.controls.narrowing())
        return words, keeps

    def place(self) -> Place:
        lot = self._last_lot if self.current is None else self.table.entries[self.current].lot
        sample = (self.controls.sample_size.value(), self.controls.seed.value())
        return Place(lot=lot, worklist=self.table.worklist.name, sample=sample)

    def update_entries(self, changed: set[int]) -> None:
        self.table.admit(changed, self.neighbour(0))
        self.view.setColumnHidden(LABEL_COLUMN, not self._session.labels)
        if not changed.isdisjoint(self.visible()):
            self.view.viewport().update()
        if self.current in changed and self.current != self.neighbour(0):
            self.select(self.current)  # a slice beside the list's scan may have joined the list
        if self.returning:
            self._return(changed)
        if self.current is None and self.table.rows and not self.returning:
            self.select_row(0)
        self._show_count()

    def on_listed(self) -> None:
        self.controls.offer_classes()
        self.view.scrollTo(self.view.currentIndex())  # rows that came later may have gone in above it
        if self.table.worklist.name == AUDIT.name:
            self._apply_choice(partial(self.update_entries, set()))
        else:
            self.update_entries(set())

    def _return(self, changed: set[int]) -> None:
        """Nothing is selected meanwhile, or the screen could change under a reader who had begun."""
        entries, session = self.table.entries, self._session
        if self.last_scan is None:
            self.last_scan = next((index for index in changed if entries[index].lot == self._last_lot), None)
        if self.last_scan is not None and (row := self.table.row_of(self.last_scan)) is not None:
            self.select_row(row)
        elif not session.finding:
            answered = zip(session.jobs, session.answered, strict=True)
            if self.last_scan is None or all(job.paused or self.last_scan in own for job, own in answered):
                self._last_lot = None

    def start_search(self) -> None:
        self.controls.search.setFocus()
        self.controls.search.selectAll()

    def show_patient(self) -> None:
        if self.current is not None and (patient := self.table.entries[self.current].scan.patient):
            self.controls.search.setText("" if self.controls.search.text() else f"{PATIENT} {patient}")

    def clear_filter(self) -> None:
        self.controls.show_only(EVERYTHING)

    def visible(self) -> list[int]:
        first = max(0, self.view.rowAt(0))
        return self.table.rows[first : first + self.view.height() // self.view.verticalHeader().defaultSectionSize()]

    @property
    def row(self) -> int:
        return self.view.currentIndex().row()

    def neighbour(self, step: int) -> int | None:
        row = self.row + step
        return self.table.rows[row] if self.current is not None and 0 <= row < len(self.table.rows) else None

    def step(self, step: int) -> bool:
        """False at either end of the list."""
        if (index := self.neighbour(step)) is not None:
            self.select(index)
        return index is not None

    def step_group(self, step: int) -> None:
        """To the nearest row of another volume or patient."""
        if self.current is not None:
            entries, rows = self.table.entries, self.table.rows
            own = group_key(entries[self.current].scan)
            onward = range(self.row + step, len(rows) if step > 0 else -1, step)
            self.select_row(
                next((at for at in onward if not own or group_key(entries[rows[at]].scan) != own), self.row)
            )

    def select(self, index: int) -> None:
        """A scan that the list lacks is shown all the same, and the list stays as it is."""
        if (row := self.table.row_of(index)) is not None:
            self.select_row(row)
        self._set_current(index)

    def select_row(self, row: int) -> None:
        self.view.setCurrentIndex(self.table.index(row, NAME_COLUMN))

    def _on_choice(self) -> None:
        self._last_lot = None
        self._apply_choice(partial(self._on_applied, self.table.worklist))

    def _on_applied(self, before: Worklist) -> None:
        from_the_top = self.table.worklist.name != before.name and self.table.worklist not in (EVERYTHING, BY_PATIENT)
        if self.table.rows:
            self.select_row(0 if from_the_top or self.current is None else self.table.row_of(self.current) or 0)
        else:
            self._set_current(None)
        self._show_count()
        self.scrolled.emit()

    def _on_row(self, row: QModelIndex) -> None:
        if row.isValid():
            self._set_current(self.table.rows[row.row()])

    def _set_current(self, index: int | None) -> None:
        if index != self.current or index is None:
            self.current, self._last_lot = index, None
            self.current_changed.emit()
            self._show_count()

    def _show_count(self) -> None:
        shown, total = len(self.table.rows), len(self.table.entries)
        place = "" if self.current is None else f"{self.row + 1:,} of "
        self.count.setText(place + counted(shown, "scan") + (f" (of {total:,} in the folder)" if shown < total else ""))
        self.show_all.setVisible(self.controls.narrowed)
