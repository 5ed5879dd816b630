"""The chart draws an eye's time line in lanes: central thickness, fluid, acuity and injections."""

import datetime
from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from octreview.domain.outline import Lesion
from octreview.gui.common.theme import ACCENT, BASE, LINE, MUTED, SELECTED, TEXT, WARNING
from octreview.reports.colours import LESION_COLOURS
from octreview.reports.eye.amounts import amount
from octreview.review.follow_up.acuity import parse_acuity
from octreview.review.follow_up.time_line import TimeLine, TrendPoint

NAMES_IN_DIGITS, MARGIN_IN_DIGITS = 12, 6  # the width of the lanes' names, and the room beside the outer dates
DOT_RADIUS = 3.5
NEAR_IN_DIGITS = 5  # how close the mouse must come to a date


class Dot(NamedTuple):
    date: datetime.date
    value: float
    text: str
    continues: bool


class Lane(NamedTuple):
    name: str
    colour: str
    weight: float  # its share of the height
    least_range: float  # so that a trivial change does not look like a large one
    dots: Sequence[Dot]


def _lanes(time_line: TimeLine) -> list[Lane]:
    acuities = [Dot(event.date, parse_acuity(event.text).letters, event.text, True) for event in time_line.acuities]
    injections = [Dot(event.date, 0, event.text, False) for event in time_line.injections]
    return [
        Lane("Central, µm", ACCENT, 3, 100, _dots(time_line.central_um)),
        Lane("Fluid, nL", LESION_COLOURS[Lesion.SRF], 2.6, 100, _dots(time_line.fluid_nl)),
        Lane("Acuity", TEXT, 2.2, 20, acuities),
        Lane("Injections", WARNING, 1.6, 1, injections),
    ]


def _dots(trend: Sequence[TrendPoint]) -> list[Dot]:
    return [Dot(point.date, point.quantity.value, amount(point.quantity), point.continues) for point in trend]


class TimeLineChart(QWidget):
    visit_clicked = Signal(object, bool)  # its date, and whether it is to go on the right

    def __init__(self) -> None:
        super().__init__()
        self.time_line = TimeLine()
        self._shown_dates: Sequence[datetime.date] = ()
        self._dates: list[datetime.date] = []
        self._lanes: list[Lane] = []
        self.setAccessibleName("Time line")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(40 * self._digit, 9 * self.fontMetrics().height())

    def show_time_line(self, time_line: TimeLine, shown_dates: Sequence[datetime.date]) -> None:
        self.time_line, self._shown_dates = time_line, shown_dates
        self._dates = time_line.dates
        self._lanes = _lanes(time_line)
        self.update()

    def x_of(self, date: datetime.date) -> float:
        left = (NAMES_IN_DIGITS + MARGIN_IN_DIGITS) * self._digit
        right = self.width() - MARGIN_IN_DIGITS * self._digit
        days = (self._dates[-1] - self._dates[0]).days
        share = (date - self._dates[0]).days / days if days else 0.5
        return left + share * (right - left)

    @property
    def _digit(self) -> int:
        return self.fontMetrics().horizontalAdvance("0")

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._dates:
            return
        height = self.height() - self.fontMetrics().height() - 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(QRectF(0, 0, self.width(), height), QColor(BASE))
            self._paint_visits(painter, height)
            top = 0.0
            for lane in self._lanes:
                lane_height = height * lane.weight / sum(other.weight for other in self._lanes)
                self._paint_lane(painter, lane, QRectF(0, top, self.width(), lane_height))
                top += lane_height

    def _paint_visits(self, painter: QPainter, height: float) -> None:
        labels = {}
        for date in self.time_line.visits:
            is_shown = date in self._shown_dates
            painter.setPen(QPen(QColor(SELECTED), 9) if is_shown else QPen(QColor(LINE), 1))
            painter.drawLine(QPointF(self.x_of(date), 5), QPointF(self.x_of(date), height - 5))
            labels[date] = date.isoformat(), self.height()
        painter.setPen(QColor(MUTED))
        self._paint_labels(painter, labels)

    def _paint_lane(self, painter: QPainter, lane: Lane, area: QRectF) -> None:
        painter.setPen(QColor(LINE))
        painter.drawLine(area.bottomLeft(), area.bottomRight())
        painter.setPen(QColor(lane.colour))
        painter.drawText(area.adjusted(6, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, lane.name)
        if not lane.dots:
            return
        lowest = min(dot.value for dot in lane.dots)
        value_range = max(max(dot.value for dot in lane.dots) - lowest, lane.least_range)
        bottom = area.bottom() - 2 * DOT_RADIUS
        room = max(0, bottom - area.top() - self.fontMetrics().height() - DOT_RADIUS)
        points = {
            dot: QPointF(self.x_of(dot.date), bottom - room * (dot.value - lowest) / value_range) for dot in lane.dots
        }
        painter.setPen(QPen(QColor(lane.colour), 1.5))
        painter.setBrush(QColor(lane.colour))
        for before, dot in pairwise(lane.dots):
            if dot.continues:
                painter.drawLine(points[before], points[dot])
        for point in points.values():
            painter.drawEllipse(point, DOT_RADIUS, DOT_RADIUS)
        self._paint_labels(painter, {dot.date: (dot.text, point.y() - DOT_RADIUS) for dot, point in points.items()})

    def _paint_labels(self, painter: QPainter, labels: Mapping[datetime.date, tuple[str, float]]) -> None:
        """Each is a text and its bottom. Where they would overlap, those on view and then the latest are kept."""
        taken: list[QRectF] = []
        metrics = self.fontMetrics()
        for date in sorted(labels, key=lambda date: (date in self._shown_dates, date), reverse=True):
            text, bottom = labels[date]
            box = QRectF(0, bottom - metrics.height(), metrics.horizontalAdvance(text) + self._digit, metrics.height())
            left = max(self.x_of(date) - box.width() / 2, NAMES_IN_DIGITS * self._digit)
            box.moveLeft(min(left, self.width() - box.width()))
            if not any(box.intersects(other) for other in taken):
                if bottom < self.height():  # a visit's line must not strike a number through
                    painter.fillRect(box.adjusted(2, 2, -2, -2), QColor(BASE))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
                taken.append(box)

    def _date_near(self, x: float, dates: Sequence[datetime.date]) -> datetime.date | None:
        near = [date for date in dates if abs(self.x_of(date) - x) <= NEAR_IN_DIGITS * self._digit]
        return min(near, key=lambda date: abs(self.x_of(date) - x), default=None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if date := self._date_near(event.position().x(), self.time_line.visits):
            with_shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.visit_clicked.emit(date, with_shift or event.button() == Qt.MouseButton.RightButton)

    def event(self, event: QEvent) -> bool:
        """A tip gives all that is known of a day, since a crowded chart leaves labels out."""
        if event.type() != QEvent.Type.ToolTip or not isinstance(event, QHelpEvent):
            return super().event(event)
        if date := self._date_near(event.pos().x(), self._dates):
            facts = [f"{lane.name}: {dot.text}" for lane in self._lanes for dot in lane.dots if dot.date == date]
            QToolTip.showText(event.globalPos(), f"<p>{'<br>'.join(map(escape, [str(date), *facts]))}</p>", self)
        return True
