"""The strip under the scan shows where along the volume the findings lie, and leads to any slice."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from octreview.gui.common.theme import BASE, LEFT, MUTED, RIGHT, TEXT, make_small
from octreview.gui.viewer.findings_lanes import Lane, lanes_of, slice_in_words
from octreview.review.state.review_state import ReviewState

GAP = 2
LANE_GAP = 4
FEWEST_COLUMNS = 12  # that fill the strip, or two scans would be two glaring bars
NO_CLIP = Qt.TextFlag.TextDontClip
POSITION_TEXT = " Slice 888 of 888"


class VolumePanel(QWidget):
    """It has a column for each slice of the volume, or for each of the lone scans that are read together."""

    picked = Signal(int)  # an entry

    def __init__(self, state: ReviewState, wheel_target: QWidget) -> None:
        super().__init__()
        self._state = state
        self._wheel_target = wheel_target
        self.members: list[int] = []
        self.current = 0  # counted from 0 within the members
        self.lanes: list[Lane] = []
        make_small(self)
        self.setFixedHeight(2 * self.fontMetrics().height() + 2 * GAP)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Findings along the volume")

    @property
    def position(self) -> str:
        if not self.members:
            return ""
        noun = "Slice" if self._state.session.entries[self.members[0]].scan.volume else "Scan"
        return f"{noun} {self.current + 1} of {len(self.members)}"

    def refresh(self) -> None:
        session, index = self._state.session, self._state.on_screen.index
        self.members = [] if index is None else session.groups.around(session.entries[index]).copy()
        self.current = self.members.index(index) if index in self.members else 0
        self.lanes = lanes_of(self._state, self.members) if self.members else []
        # It keeps its room where any scan has a group, so that the scan does not change size from one to the next.
        self.setVisible(session.groups.any_shared)
        self.update()

    def column_of(self, number: int) -> QRectF:
        track = self._track()
        width = track.width() / len(self.members)
        return QRectF(track.left() + number * width, track.top(), width, track.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(MUTED))
            if not self.members:
                painter.drawText(self.rect(), LEFT, "This scan stands alone." if self._state.on_screen.scan else "")
                return
            self._paint_lanes(painter)
            painter.setPen(QColor(TEXT))
            painter.drawText(self.rect(), RIGHT, self.position)
            painter.setPen(QPen(QColor(TEXT), 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(self.column_of(self.current).adjusted(0, -1, 0, 1))

    def _track(self) -> QRectF:
        width_of = self.fontMetrics().horizontalAdvance
        track = QRectF(self.rect()).adjusted(width_of("Outlines") + 4 * GAP, GAP, -width_of(POSITION_TEXT), -GAP)
        track.setWidth(min(track.width(), len(self.members) * track.width() / FEWEST_COLUMNS))
        return track

    def _paint_lanes(self, painter: QPainter) -> None:
        track = self._track()
        lane_height = (track.height() + LANE_GAP) / len(self.lanes)
        for place, lane in enumerate(self.lanes):
            area = QRectF(track.left(), track.top() + place * lane_height, track.width(), lane_height - LANE_GAP)
            painter.drawText(QRectF(0, area.top(), track.left(), area.height()), LEFT | NO_CLIP, lane.name)
            painter.fillRect(area, QColor(BASE))
            height = area.height() / len(lane.bands)
            for row, band in enumerate(lane.bands):
                _paint_band(painter, band, QRectF(area.left(), area.top() + row * height, area.width(), height))

    def _number_at(self, x: float) -> int:
        track = self._track()
        number = int(len(self.members) * (x - track.left()) / max(1, track.width()))
        return min(len(self.members) - 1, max(0, number))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.members:
            self.picked.emit(self.members[self._number_at(event.position().x())])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        QApplication.sendEvent(self._wheel_target, event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip and self.members:
            lines = slice_in_words(self._state, self.members, self._number_at(event.x()))
            QToolTip.showText(event.globalPos(), f"<p style='white-space: pre'>{escape(lines)}</p>", self)
            return True
        return super().event(event)


def _paint_band(painter: QPainter, colours: Sequence[str], area: QRectF) -> None:
    width = area.width() / len(colours)
    start = 0
    for colour, run in groupby(colours):
        count = len(list(run))
        if colour:
            painter.fillRect(
                QRectF(area.left() + start * width, area.top(), count * width, area.height()), QColor(colour)
            )
        start += count
