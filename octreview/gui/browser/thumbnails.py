"""The list as a grid of thumbnails, for grading many scans at once."""

import math
from collections import OrderedDict
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea

from octreview.gui.browser.scan_list import ScanList
from octreview.gui.browser.scan_table import flag_sign, short_answer
from octreview.gui.common.background import Background
from octreview.gui.common.theme import ACCENT, LEFT, MUTED, RIGHT, SELECTED, TEXT, WARNING, class_colour, grey_image
from octreview.imaging.framing import Framing
from octreview.reports.figures import joined
from octreview.review.session import Session
from octreview.scans.folder import Reading

NARROWEST = 170
KEPT = 300
Key, Shift, Control = Qt.Key, Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


class Thumbnails(QAbstractScrollArea):
    """Painted by hand from the rows in view, since Qt's icon view would first lay out every row through Python."""

    opened = Signal()

    def __init__(self, session: Session, scans: ScanList, background: Background) -> None:
        super().__init__()
        self._session, self._scans, self._background = session, scans, background
        self.selected: set[int] = set()
        self.images: OrderedDict[int, QImage | None] = OrderedDict()  # None for an unreadable scan
        self._anchor: int | None = None
        self._loading = False
        self.setAccessibleName("Thumbnails")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        scans.current_changed.connect(self._follow)
        scans.controls.changed.connect(self.deselect)

    @property
    def columns(self) -> int:
        return max(1, self.viewport().width() // NARROWEST)

    def cell(self, row: int) -> QRect:
        width = self.viewport().width() // self.columns
        height = width * 3 // 4 + self.fontMetrics().height() + 6
        line, column = divmod(row, self.columns)
        return QRect(column * width, line * height - self.verticalScrollBar().value(), width, height)

    def chosen(self) -> list[int]:
        """The selection, or without one the current scan."""
        return sorted(self.selected) or [index for index in [self._scans.current] if index is not None]

    def deselect(self) -> bool:
        had, self.selected, self._anchor = bool(self.selected), set(), None
        self.refresh()
        return had

    def refresh(self) -> None:
        height, bar = self.cell(0).height(), self.verticalScrollBar()
        bar.setRange(
            0, max(0, math.ceil(len(self._scans.table.rows) / self.columns) * height - self.viewport().height())
        )
        bar.setSingleStep(height // 3)
        bar.setPageStep(self.viewport().height())
        self.viewport().update()

    def _in_view(self) -> range:
        height, top = self.cell(0).height(), self.verticalScrollBar().value()
        end = math.ceil((top + self.viewport().height()) / height) * self.columns
        return range(top // height * self.columns, min(end, len(self._scans.table.rows)))

    def _follow(self) -> None:
        if self.isVisible():
            self.refresh()
            cell, bar = self.cell(max(0, self._scans.row)), self.verticalScrollBar()
            bar.setValue(bar.value() + min(0, cell.top()) + max(0, cell.bottom() - self.viewport().height()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow()

    def showEvent(self, event: QEvent) -> None:
        self._follow()

    def paintEvent(self, event: QPaintEvent) -> None:
        rows = self._scans.table.rows
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for row in self._in_view():
                if self.cell(row).intersects(event.rect()):
                    self._paint(painter, rows[row], self.cell(row))
        self._load_next()

    def _paint(self, painter: QPainter, index: int, cell: QRect) -> None:
        entry, line = self._session.entries[index], self.fontMetrics().height()
        if index in self.selected:
            painter.fillRect(cell.adjusted(1, 1, -1, -1), QColor(SELECTED).lighter(130))
        picture, caption = cell.adjusted(5, 5, -5, -line - 4), cell.adjusted(6, cell.height() - line - 3, -6, -3)
        painter.fillRect(picture, QColor("black"))
        if image := self.images.get(index):
            painter.drawImage(picture, image)
        elif index in self.images:
            painter.setPen(QColor(WARNING))
            painter.drawText(picture, Qt.AlignmentFlag.AlignCenter, "unreadable")
        painter.setPen(QColor(TEXT if index in self.selected else MUTED))
        painter.drawText(caption, LEFT, entry.alias or (f"Call: {short_answer(entry, 0)}" if entry.answer(0) else ""))
        painter.setPen(class_colour(entry.grade) if entry.grade else QColor(WARNING))
        painter.drawText(caption, RIGHT, joined(flag_sign(entry), entry.grade[:7]))
        if index == self._scans.current:
            painter.setPen(QPen(QColor(ACCENT), 2))
            painter.drawRect(cell.adjusted(2, 2, -2, -2))

    def _load_next(self) -> None:
        rows = self._scans.table.rows
        index = next((rows[row] for row in self._in_view() if rows[row] not in self.images), None)
        if index is not None and not self._loading:
            self._loading, scan = True, self._session.entries[index].scan
            read = partial(self._session.folder.read_all, [scan], Framing("whole", 2 * NARROWEST, 2 * NARROWEST))
            self._background.run(read, lambda got: self._keep(index, *got), lambda _: self._keep(index, None), self)

    def _keep(self, index: int, reading: Reading | None) -> None:
        self._loading = False
        if reading:
            self._session.note_reading(index, reading)
        self.images[index] = None if reading is None or reading.pixels is None else grey_image(reading.pixels)
        if len(self.images) > max(KEPT, 2 * len(self._in_view())):
            self.images.popitem(last=False)
        if (row := self._scans.table.row_of(index)) is not None:
            self.viewport().update(self.cell(row))
        self._load_next()

    def _row_at(self, point: QPoint) -> int | None:
        return next((row for row in self._in_view() if self.cell(row).contains(point)), None)

    def _go(self, row: int, extend: bool) -> None:
        rows = self._scans.table.rows
        row = min(len(rows) - 1, max(0, row))
        if extend and rows:
            self._anchor = self._scans.current if self._anchor is None else self._anchor
            low, high = sorted((row, self._scans.table.row_of(self._anchor or 0) or 0))
            self.selected = set(rows[low : high + 1])
        self._scans.select_row(row)
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (row := self._row_at(event.position().toPoint())) is None:
            return
        if event.modifiers() & Control:
            self.selected = set(self.chosen()) ^ {self._scans.table.rows[row]}
        elif not event.modifiers() & Shift:
            self.deselect()
        self._go(row, bool(event.modifiers() & Shift))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    def _steps(self) -> dict[int, int]:
        page = max(1, self.viewport().height() // self.cell(0).height()) * self.columns
        keys = (Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_PageUp, Key.Key_PageDown)
        return dict(zip(keys, (-1, 1, -self.columns, self.columns, -page, page), strict=True))

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.key() in self._steps()
        ):
            event.accept()  # here they move in the grid
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := self._steps().get(event.key()):
            self._go(self._scans.row + step, bool(event.modifiers() & Shift))
        elif event.key() == Key.Key_Space and self._scans.current is not None:
            self.selected ^= {self._scans.current}
        elif event.key() == Key.Key_A and event.modifiers() & Control:
            # Only what is in view: one more key would otherwise grade thousands of scans that nobody has seen.
            middles = (row for row in self._in_view() if self.viewport().rect().contains(self.cell(row).center()))
            self.selected = {self._scans.table.rows[row] for row in middles}
        elif event.key() in (Key.Key_Return, Key.Key_Enter):
            self.opened.emit()
        self.viewport().update()
