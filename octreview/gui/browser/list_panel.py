"""The left panel holds the list, with its controls above and its counts below."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.browser.first_touch import FirstTouch
from octreview.gui.browser.list_controls import ListControls
from octreview.gui.browser.list_view import ListView
from octreview.gui.common.theme import ElidedLabel, link_button, row
from octreview.review.open_folder.first_look import central_slices
from octreview.review.state.review_state import ReviewState
from octreview.support.text import counted

KEY_IGNORED = "A more urgent eye had just opened, so that key was ignored."
LEGEND = "A dot is unread, a ring begun, a tick graded, and a tick on a disc signed. A faint verdict may still change."
MOST_SERIES = 8  # of one row, whose central slices are classified first


class ListPanel(QWidget):
    in_view_changed = Signal()

    def __init__(self, state: ReviewState, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._scans = state, state.scans
        self.controls = ListControls(state, self)
        self.view = ListView(state.session, state.scans, self)
        self.table = self.view.rows
        self.count = ElidedLabel(role="muted")
        self.show_all = link_button("Show all")
        self.count.setMinimumHeight(self.show_all.sizeHint().height())  # so that no row moves when the link comes
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.controls)
        layout.addWidget(self.view)
        layout.addLayout(row(self.count, self.show_all, stretched=self.count))
        self._stepper = QTimer(self)
        self._connect()
        self._show_count()

    def _connect(self) -> None:
        self.controls.chosen.connect(self.view.setFocus)
        down_from_search = QShortcut(Qt.Key.Key_Down, self.controls.search)
        down_from_search.setContext(Qt.ShortcutContext.WidgetShortcut)
        down_from_search.activated.connect(self.view.setFocus)
        self.show_all.clicked.connect(self._show_all)
        self.view.verticalScrollBar().valueChanged.connect(self.in_view_changed)
        self._scans.rows_changed.connect(self.in_view_changed.emit)
        self._stepper.timeout.connect(self._take_step)
        self._scans.steps_pending.connect(self._stepper.start)
        self._scans.moved.connect(self._show_count)
        self._scans.selection_changed.connect(self._show_count)
        self._scans.rows_changed.connect(self._show_count)
        FirstTouch(self._scans, self.view).key_ignored.connect(lambda: self._state.grader.said.emit(KEY_IGNORED))

    def in_view(self) -> list[int]:
        """Return the scans that the rows in sight need first: of a folded row, the central slices of its series."""
        indices: list[int] = []
        for number in self.view.rows_in_view():
            tree_row = self.table.tree_row(number)
            if tree_row is None or tree_row.is_part_of_visit:
                indices += central_slices(self.table.scans_of(number))
            else:
                indices += [index for series in tree_row.visit.series[:MOST_SERIES] for index in central_slices(series)]
        return indices

    def refresh(self, changed: set[int]) -> None:
        if any(not changed.isdisjoint(self.table.scans_of(number)) for number in self.view.rows_in_view()):
            self.view.viewport().update()
        self._show_count()

    def start_search(self) -> None:
        self.controls.search.setFocus()
        self.controls.search.selectAll()

    def _show_all(self) -> None:
        self._state.choice.show_only(self._state.choice.whole_list)
        self.controls.chosen.emit()

    def _take_step(self) -> None:
        self._scans.take_step()
        if self._scans.settled:
            self._stepper.stop()

    def _show_count(self) -> None:
        self.count.setText(self._count_in_words())
        self.count.setToolTip(LEGEND if self._scans.tree else self.count.text())
        self.show_all.setVisible(self._state.choice.is_narrowed)

    def _count_in_words(self) -> str:
        scans = self._scans
        if scans.selected:
            return f"{counted(len(scans.selected), 'scan')} selected"
        if scans.tree:
            return f"● {scans.tree.unread_eyes:,} of {counted(scans.tree.eyes, 'eye')} to read"
        listed, total = len(scans.rows.indices), len(self._state.session.entries)
        text = counted(listed, "scan")
        if scans.row is not None:
            text = f"{scans.row + 1:,} of {text}"
        if listed < total:
            text += f" (of {total:,})"
        return text
