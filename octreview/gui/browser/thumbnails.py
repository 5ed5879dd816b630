"""A grid shows the list as thumbnails, for grading many scans at once."""

import math
from collections import OrderedDict
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea

from octreview.domain.scan import Scan
from octreview.gui.browser.row_text import flag_sign, place_of, short_answer
from octreview.gui.common.background import Background
from octreview.gui.common.theme import ACCENT, LEFT, MUTED, RIGHT, SELECTED, TEXT, WARNING, class_colour, grey_image
from octreview.imaging.frames.framing import Framing
from octreview.review.entry import Entry
from octreview.review.open_folder.session import Session
from octreview.review.state.review_state import ReviewState
from octreview.scans.folder import Reading
from octreview.support.text import joined

NARROWEST = 170
KEPT = 300
Key = Qt.Key
Shift = Qt.KeyboardModifier.ShiftModifier
Control = Qt.KeyboardModifier.ControlModifier


class Thumbnails(QAbstractScrollArea):
    """It paints the rows in view itself, since Qt's icon view would first lay out every row through Python."""

    opened = Signal()

    def __init__(self, state: ReviewState, background: Background) -> None:
        super().__init__()
        self._state, self._background = state, background
        self._session, self._scans = state.session, state.scans
        self.images: OrderedDict[int, QImage | None] = OrderedDict()  # None for an unreadable scan
        self._loading = False
        self.setAccessibleName("Thumbnails")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._scans.current_changed.connect(self._follow)
        self._scans.selection_changed.connect(self.refresh)
        self._scans.rows.was_reset.connect(self.refresh)

    @property
    def columns(self) -> int:
        return max(1, self.viewport().width() // NARROWEST)

    def cell(self, row: int) -> QRect:
        width = self.viewport().width() // self.columns
        height = width * 3 // 4 + self.fontMetrics().height() + 6
        line, column = divmod(row, self.columns)
        return QRect(column * width, line * height - self.verticalScrollBar().value(), width, height)

    def refresh(self) -> None:
        height, bar = self.cell(0).height(), self.verticalScrollBar()
        lines = math.ceil(len(self._scans.rows.indices) / self.columns)
        bar.setRange(0, max(0, lines * height - self.viewport().height()))
        bar.setSingleStep(height // 3)
        bar.setPageStep(self.viewport().height())
        self.viewport().update()

    def _in_view(self) -> range:
        height, top = self.cell(0).height(), self.verticalScrollBar().value()
        end = math.ceil((top + self.viewport().height()) / height) * self.columns
        return range(top // height * self.columns, min(end, len(self._scans.rows.indices)))

    def _follow(self) -> None:
        """Scroll just far enough to show the current scan."""
        if not self.isVisible():
            return
        self.refresh()
        cell = self.cell(self._scans.row or 0)
        above = max(0, -cell.top())
        below = max(0, cell.bottom() - self.viewport().height())
        bar = self.verticalScrollBar()
        bar.setValue(bar.value() - above + below)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow()

    def showEvent(self, event: QEvent) -> None:
        self._scans.in_grid = True
        self._follow()

    def hideEvent(self, event: QEvent) -> None:
        self._scans.in_grid = False

    def paintEvent(self, event: QPaintEvent) -> None:
        rows = self._scans.rows.indices
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for row in self._in_view():
                if self.cell(row).intersects(event.rect()):
                    self._paint(painter, rows[row], self.cell(row))
        self._load_next()

    def _paint(self, painter: QPainter, index: int, cell: QRect) -> None:
        entry = self._session.entries[index]
        line = self.fontMetrics().height()
        if index in self._scans.selected:
            painter.fillRect(cell.adjusted(1, 1, -1, -1), QColor(SELECTED).lighter(130))
        picture = cell.adjusted(5, 5, -5, -line - 4)
        caption = cell.adjusted(6, cell.height() - line - 3, -6, -3)
        painter.fillRect(picture, QColor("black"))
        if image := self.images.get(index):
            painter.drawImage(picture, image)
        elif index in self.images:
            painter.setPen(QColor(WARNING))
            painter.drawText(picture, Qt.AlignmentFlag.AlignCenter, "unreadable")
        painter.setPen(QColor(TEXT if index in self._scans.selected else MUTED))
        painter.drawText(caption, LEFT, self._call_on(entry) or entry.alias)
        self._paint_place(painter, index, picture)
        painter.setPen(class_colour(entry.grade) if entry.grade else QColor(WARNING))
        painter.drawText(caption, RIGHT, joined(flag_sign(entry), entry.grade[:7]))
        if index == self._scans.current:
            painter.setPen(QPen(QColor(ACCENT), 2))
            painter.drawRect(cell.adjusted(2, 2, -2, -2))

    def _call_on(self, entry: Entry) -> str:
        model = self._session.first_model
        call = short_answer(entry, model)
        return f"{self._session.cards[model].name}: {call}" if call else ""

    def _paint_place(self, painter: QPainter, index: int, picture: QRect) -> None:
        """The visit and the slice stand above the retina, in the dark of the vitreous."""
        visit, _, slice_name = place_of(self._session, index).rpartition(", ")
        metrics = painter.fontMetrics()
        line = QRect(picture.left() + 3, picture.top(), picture.width() - 6, metrics.height())
        painter.setPen(QColor(TEXT))
        for words in filter(None, (visit, slice_name)):
            painter.drawText(line, LEFT, metrics.elidedText(words, Qt.TextElideMode.ElideLeft, line.width()))
            line.translate(0, line.height())

    def _load_next(self) -> None:
        rows = self._scans.rows.indices
        index = next((rows[row] for row in self._in_view() if rows[row] not in self.images), None)
        if index is not None and not self._loading:
            self._loading = True
            read = partial(_read_small, self._session, self._session.entries[index].scan)
            self._background.run(read, partial(self._keep, index), lambda _: self._keep(index, None), self)

    def _keep(self, index: int, reading: Reading | None) -> None:
        self._loading = False
        if reading:
            self._session.note_reading(index, reading)
            self._state.recorder.log_sightings([self._session.entries[index]])
        self.images[index] = None if reading is None or reading.pixels is None else grey_image(reading.pixels)
        if len(self.images) > max(KEPT, 2 * len(self._in_view())):
            self.images.popitem(last=False)
        row = self._scans.rows.row_of(index)
        if row is not None:
            self.viewport().update(self.cell(row))
        self._load_next()

    def _row_at(self, point: QPoint) -> int | None:
        return next((row for row in self._in_view() if self.cell(row).contains(point)), None)

    def _go(self, row: int, extend: bool) -> None:
        rows = self._scans.rows.indices
        row = min(len(rows) - 1, max(0, row))
        if extend and rows:
            self._scans.extend_selection(row)
        else:
            self._scans.go_to_row(row)
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        scans = self._scans
        row = self._row_at(event.position().toPoint())
        if row is None:
            return
        if event.modifiers() & Control:
            before = scans.selected
            if not before and scans.current is not None:
                before = {scans.current}
            scans.select(before ^ {scans.rows.indices[row]})
        elif not event.modifiers() & Shift:
            scans.deselect()
        self._go(row, bool(event.modifiers() & Shift))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    def _steps(self) -> dict[int, int]:
        """Return by how many scans each key moves."""
        page = max(1, self.viewport().height() // self.cell(0).height()) * self.columns
        return {
            Key.Key_Left: -1,
            Key.Key_Right: 1,
            Key.Key_Up: -self.columns,
            Key.Key_Down: self.columns,
            Key.Key_PageUp: -page,
            Key.Key_PageDown: page,
        }

    def event(self, event: QEvent) -> bool:
        may_be_shortcut = event.type() == QEvent.Type.ShortcutOverride
        if may_be_shortcut and isinstance(event, QKeyEvent) and event.key() in self._steps():
            event.accept()  # here they move in the grid
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := self._steps().get(event.key()):
            self._go((self._scans.row or 0) + step, bool(event.modifiers() & Shift))
        elif event.key() == Key.Key_Space and self._scans.current is not None:
            self._scans.toggle_selected([self._scans.current])
        elif event.key() == Key.Key_A and event.modifiers() & Control:
            # Only what is in view: one more key would otherwise grade thousands of scans that nobody has seen.
            rows = (row for row in self._in_view() if self.viewport().rect().contains(self.cell(row).center()))
            self._scans.select({self._scans.rows.indices[row] for row in rows})
        elif event.key() in (Key.Key_Return, Key.Key_Enter):
            self.opened.emit()
        self.viewport().update()


def _read_small(session: Session, scan: Scan) -> Reading:
    reading = session.read(scan)
    if reading.pixels is None:
        return reading
    small = Framing("whole", 2 * NARROWEST, 2 * NARROWEST).framed(reading.pixels, reading.crop)
    return replace(reading, pixels=small, native=None)
