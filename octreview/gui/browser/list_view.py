"""The list's view draws the state's rows and cursor, and turns keys and clicks into its commands."""

from PySide6.QtCore import QEvent, QItemSelectionModel, Qt, QTimer
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from octreview.gui.browser.list_model import ListModel
from octreview.gui.browser.row_painting import fold_arrow_rect, paint_scan_row, paint_tree_row
from octreview.gui.common.item_models import Index
from octreview.gui.common.theme import ACCENT, RAISED, SELECTED
from octreview.review.open_folder.session import Session
from octreview.review.state.scan_list import ScanList

POINTING_MS = 2000  # for so long after the pointer has moved over the list, no row moves
SELECTION_BAR = 3
Key = Qt.Key
Shift = Qt.KeyboardModifier.ShiftModifier
Control = Qt.KeyboardModifier.ControlModifier


class ListView(QTableView):
    """It is a table of one column, since Qt's list view would first lay out every row through Python."""

    def __init__(self, session: Session, scans: ScanList, parent: QWidget) -> None:
        super().__init__(parent, showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setMouseTracking(True)
        self.setAutoScroll(False)
        self._session, self._scans = session, scans
        self._anchor: tuple[int, int] | None = None  # a scan, and how many rows below the view's top it is
        self.rows = ListModel(session, scans, self)
        self.setModel(self.rows)
        self.setItemDelegate(_RowDelegate(self))
        self.setAccessibleName("Scans")
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        for header, mode in (
            (self.verticalHeader(), QHeaderView.ResizeMode.Fixed),
            (self.horizontalHeader(), QHeaderView.ResizeMode.Stretch),
        ):
            header.hide()
            header.setSectionResizeMode(mode)
        self._pointing = QTimer(self, singleShot=True, interval=POINTING_MS)
        self._pointing.timeout.connect(lambda: self._hold_still(False))
        self.verticalScrollBar().valueChanged.connect(self._note_anchor)
        scans.rows_changed.connect(self._show_rows)
        scans.moved.connect(self.show_cursor)
        scans.selection_changed.connect(self.viewport().update)
        self._show_rows()

    @property
    def has_two_lines(self) -> bool:
        """A scan's row has the label and the calls below its name, of which a blinded reader has neither."""
        return self._scans.tree is None and not self._session.role.blind

    def rows_in_view(self) -> range:
        first = self.verticalScrollBar().value()
        return range(first, min(self.rows.rowCount(), first + self._page + 1))

    def show_cursor(self) -> None:
        """Scroll so that the rows next to the cursor show too, such as the patient's above it."""
        row = self.rows.cursor_row
        if row is not None:
            bar = self.verticalScrollBar()
            margin = min(2, self._page // 3)
            bar.setValue(min(max(bar.value(), row + margin + 1 - self._page), row - margin))
        self._mark_cursor()

    def paint_row(self, painter: QPainter, option: QStyleOptionViewItem, number: int) -> None:
        rect, selected = option.rect, self._scans.selected
        is_selected = bool(selected) and selected.issuperset(self.rows.scans_of(number))
        if number == self.currentIndex().row():
            painter.fillRect(rect, QColor(SELECTED))
        elif is_selected:
            painter.fillRect(rect, QColor(RAISED))
        if is_selected:
            painter.fillRect(rect.left(), rect.top(), SELECTION_BAR, rect.height(), QColor(ACCENT))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self.font())
        if row := self.rows.tree_row(number):
            paint_tree_row(painter, rect, row, self.rows.text(number))
        else:
            paint_scan_row(painter, rect, self.rows.text(number), self.has_two_lines)
        painter.restore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Any other key is ignored, since a stray one must not jump to another scan."""
        row, everything = self.rows.cursor_row, self.rows.rowCount()
        steps: dict[int, int] = {
            Key.Key_Up: -1,
            Key.Key_Down: 1,
            Key.Key_PageUp: -self._page,
            Key.Key_PageDown: self._page,
            Key.Key_Home: -everything,
            Key.Key_End: everything,
        }
        if event.key() in steps:
            self._scans.step_rows(steps[event.key()])
        elif event.key() == Key.Key_Space and event.modifiers() & Control and row is not None:
            self._scans.toggle_selected(self.rows.scans_of(row))
        elif event.key() == Key.Key_Space:
            self._scans.toggle_fold()
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        if not index.isValid():
            return
        number, row = index.row(), self.rows.tree_row(index.row())
        if row and row.can_unfold and fold_arrow_rect(self.visualRect(index), row).contains(point):
            self._scans.toggle_fold(number)
            return
        self._select(number, event.modifiers())
        self._scans.go_to(self.rows.opening_scan(number))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.isValid() and index.row() == self.rows.cursor_row:
            self._scans.toggle_fold()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hold_still(True)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._hold_still(True)
        super().wheelEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._hold_still(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The current row stays in sight when a localizer takes some of the list's room."""
        super().resizeEvent(event)
        if event.size().height() < event.oldSize().height():
            self.show_cursor()

    @property
    def _page(self) -> int:
        return max(1, self.viewport().height() // self.verticalHeader().defaultSectionSize())

    def _select(self, number: int, modifiers: Qt.KeyboardModifier) -> None:
        scans, cursor_row = self._scans, self.rows.cursor_row
        if cursor_row is None or not modifiers & (Shift | Control):
            scans.deselect()
            return
        if modifiers & Shift:
            scans.select(scans.selected | self._scans_between(cursor_row, number))
            return
        if not scans.selected:
            scans.select(set(self.rows.scans_of(cursor_row)))
        scans.toggle_selected(self.rows.scans_of(number))

    def _scans_between(self, start: int, end: int) -> set[int]:
        first, last = sorted((start, end))
        rows = [row for row in range(first, last + 1) if row == end or not self._is_heading(row)]
        return set().union(*map(self.rows.scans_of, rows))

    def _is_heading(self, number: int) -> bool:
        row = self.rows.tree_row(number)
        return row is not None and row.is_heading

    def _hold_still(self, is_held: bool) -> None:
        if is_held:
            self._pointing.start()
        if self._scans.tree:
            self._scans.tree.hold_still(is_held)

    def _show_rows(self) -> None:
        """Rows that come or go elsewhere leave the reader's row where it is on the screen."""
        anchor = self._anchor
        line = self.fontMetrics().height()
        self.verticalHeader().setDefaultSectionSize(2 * line + 5 if self.has_two_lines else line + 7)
        self.rows.reset()
        self.updateGeometries()
        if anchor and (row := self.rows.row_of(anchor[0])) is not None:
            self.verticalScrollBar().setValue(row - anchor[1])
        self._mark_cursor()

    def _mark_cursor(self) -> None:
        row = self.rows.cursor_row
        index = self.rows.index(-1 if row is None else row)
        self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)
        self._note_anchor()
        self.viewport().update()

    def _note_anchor(self) -> None:
        """It is the cursor or, if the reader has scrolled away from that, the first row in view."""
        in_view, cursor_row = self.rows_in_view(), self.rows.cursor_row
        scan = self._scans.cursor
        if cursor_row is None or cursor_row not in in_view:
            scan = self.rows.opening_scan(in_view.start) if in_view else None
        row = None if scan is None else self.rows.row_of(scan)
        self._anchor = None if scan is None or row is None else (scan, row - in_view.start)


class _RowDelegate(QStyledItemDelegate):
    def __init__(self, view: ListView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        self._view.paint_row(painter, option, index.row())
