"""This widget draws a series from the front, with its slices' lines and, over them, its thickness map and grid."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF, QResizeEvent, QTransform
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from octreview.anatomy.etdrs import RADII_MM, Grid, Orientation
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.domain.geometry import Point, Position
from octreview.gui.common.theme import POINTER_COLOUR, grey_image
from octreview.gui.eye.etdrs_grid import paint_numbers, paint_rings, paint_side_letters
from octreview.gui.eye.thickness_colours import map_image
from octreview.review.measuring.front_view import FrontView

LEAST_MAP_MM = 2 * RADII_MM[-1]  # so that a whole grid fits, however small the scan
MAP_MARGIN = 0.06  # on each side, as a share of the map
MOST_OF_WINDOW = 0.42  # of its height
MARKER_RADIUS = 4
UNDER_LINES = 0.8  # the brightness of a picture that has lines on it, which white would hide
SLICE_COLOUR = "#7dff9b"
SLICE_ON_MAP_COLOUR = "#ff8af0"  # the map has every other hue, and its grid is white
LINES_AT_FULL_STRENGTH = 25  # more lines are drawn fainter, or they would hide the fundus


@dataclass(frozen=True, eq=False)
class MapOverlay:
    thickness: ThicknessMap
    grid: Grid | None


class LocalizerView(QWidget):
    """With a map, it shows the scanned area and its surroundings, and otherwise the whole picture."""

    picked = Signal(float, float)  # a point of the front view
    pointed = Signal(object)  # the point under the pointer, or None
    grid_dragged = Signal(float, float)  # to this centre
    grid_dropped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.view: FrontView | None = None
        self.current = 0
        self.overlay: MapOverlay | None = None
        self.orientation: Orientation | None = None
        self.marker: Point | None = None  # where the pointer is, on this view or on the scan
        self._hovered: int | None = None  # the slice to which a click would go
        self._backdrop: QPixmap | None = None  # all that stays the same from slice to slice
        self._pressed_at = QPointF()
        self._grip: QPointF | None = None  # from the pointer to the grid's centre, while that is held
        self._is_dragging = False
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def show_view(
        self,
        view: FrontView | None,
        current: int = 0,
        overlay: MapOverlay | None = None,
        orientation: Orientation | None = None,
    ) -> None:
        if view is not self.view or _map_of(overlay) is not _map_of(self.overlay):
            self._backdrop = None
            self._grip = None
            self._hovered = None
        self.view = view
        self.current = current
        self.overlay = overlay
        self.orientation = orientation
        self.update()

    def show_marker(self, point: Point | None) -> None:
        if point != self.marker:
            self.marker = point
            self.update()

    def sizeHint(self) -> QSize:
        """It asks to be square, within a share of the window that leaves room for the list."""
        return QSize(self.width(), min(self.width(), round(MOST_OF_WINDOW * self.window().height())))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.updateGeometry()

    def on_screen(self, point: Point) -> QPointF:
        return self._transform().map(QPointF(*point))

    def _area(self) -> QRectF:
        """Return the part of the front view that must be in sight."""
        assert self.view
        if self.overlay:
            area = _rectangle_of(self.overlay.thickness)
            middle = area.center()
            side = max(area.width(), area.height(), LEAST_MAP_MM) * (1 + 2 * MAP_MARGIN)
            return QRectF(middle.x() - side / 2, middle.y() - side / 2, side, side)
        points = [end for position in self.view.slices for end in position]
        if self.view.pixels is not None:
            points += self.view.corners
        return QPolygonF([QPointF(*point) for point in points]).boundingRect()

    def _transform(self) -> QTransform:
        area = self._area()
        scale = min(self.width() / max(area.width(), 1e-6), self.height() / max(area.height(), 1e-6))
        transform = QTransform.fromTranslate(self.width() / 2, self.height() / 2).scale(scale, scale)
        return transform.translate(-area.center().x(), -area.center().y())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.view is None:
                painter.fillRect(self.rect(), Qt.GlobalColor.black)
                return
            transform = self._transform()
            if self._backdrop is None or self._backdrop.size() != self.size() * self.devicePixelRatioF():
                self._backdrop = self._draw_backdrop(self.view, transform)
            painter.drawPixmap(0, 0, self._backdrop)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._hovered is not None:
                painter.setPen(QPen(QColor(POINTER_COLOUR), 1))
                painter.drawLine(transform.map(_line_of(self.view.slices[self._hovered])))
            if self.view.slices:
                self._paint_current_slice(painter, transform.map(_line_of(self.view.slices[self.current])))
            if self.overlay and self.overlay.grid:
                self._paint_grid(painter, transform, self.overlay.grid)
            if self.orientation:
                paint_side_letters(painter, self.orientation, QRectF(self.rect()))
            if self.marker:
                _paint_marker(painter, transform.map(QPointF(*self.marker)))

    def _draw_backdrop(self, view: FrontView, transform: QTransform) -> QPixmap:
        backdrop = QPixmap(self.size() * self.devicePixelRatioF())
        backdrop.setDevicePixelRatio(self.devicePixelRatioF())
        backdrop.fill(Qt.GlobalColor.black)
        line_colour = QColor(SLICE_COLOUR)
        line_opacity = 0.55
        with QPainter(backdrop) as painter:
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            _paint_picture(painter, view, transform)
            if thickness := _map_of(self.overlay):
                painter.drawImage(transform.mapRect(_rectangle_of(thickness)), map_image(thickness))
                line_colour = QColor("black")
                line_opacity = 0.4
            line_colour.setAlphaF(line_opacity * LINES_AT_FULL_STRENGTH / max(LINES_AT_FULL_STRENGTH, len(view.slices)))
            painter.setPen(QPen(line_colour, 1))
            for position in view.slices:
                painter.drawLine(transform.map(_line_of(position)))
        return backdrop

    def _paint_current_slice(self, painter: QPainter, line: QLineF) -> None:
        for colour, width in (("black", 4), (SLICE_ON_MAP_COLOUR if self.overlay else SLICE_COLOUR, 2)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawLine(line)

    def _paint_grid(self, painter: QPainter, transform: QTransform, grid: Grid) -> None:
        centre = transform.map(QPointF(*grid.centre))
        radii = [radius * transform.m11() for radius in RADII_MM]
        paint_rings(painter, centre, radii, QColor("white"))
        paint_numbers(painter, grid, centre, radii, QRectF(self.rect()))

    def _grip_at(self, place: QPointF) -> QPointF | None:
        """The grid is held by its central circle."""
        if self.overlay is None or self.overlay.grid is None:
            return None
        to_centre = QLineF(place, self.on_screen(self.overlay.grid.centre))
        return to_centre.p2() - place if to_centre.length() <= RADII_MM[0] * self._transform().m11() else None

    def _in_view(self, place: QPointF) -> Point:
        point = self._transform().inverted()[0].map(place)
        return point.x(), point.y()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.view is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._pressed_at = event.position()
        self._is_dragging = False
        self._grip = self._grip_at(event.position())
        if self._grip is None:
            self.picked.emit(*self._in_view(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.view is None:
            return
        place = event.position()
        if not event.buttons() & Qt.MouseButton.LeftButton:
            self._show_cursor(place)
            self._hover(self._in_view(place))
        elif self._grip is None:
            self.picked.emit(*self._in_view(place))
            self._hover(self._in_view(place))
        elif self._is_dragging or (place - self._pressed_at).manhattanLength() >= QApplication.startDragDistance() / 2:
            self._is_dragging = True
            self.grid_dragged.emit(*self._in_view(place + self._grip))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """A click on the grid's centre goes to the slice there, as any other click does."""
        if self._grip is not None and not self._is_dragging:
            self.picked.emit(*self._in_view(event.position()))
        self._grip = None
        if self._is_dragging:
            self._is_dragging = False
            self.grid_dropped.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def _hover(self, point: Point | None) -> None:
        self._hovered = self.view.nearest_slice(point) if self.view and point else None
        self.update()
        self.pointed.emit(point)

    def _show_cursor(self, place: QPointF) -> None:
        if self._grip_at(place) is not None:
            self.setCursor(Qt.CursorShape.SizeAllCursor)
        elif self.view and self.view.slices:
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.unsetCursor()


def _map_of(overlay: MapOverlay | None) -> ThicknessMap | None:
    return overlay.thickness if overlay else None


def _line_of(position: Position) -> QLineF:
    return QLineF(*position.start, *position.end)


def _paint_marker(painter: QPainter, place: QPointF) -> None:
    painter.setPen(QPen(QColor("black"), 1.5))
    painter.setBrush(QColor(POINTER_COLOUR))
    painter.drawEllipse(place, MARKER_RADIUS, MARKER_RADIUS)


def _paint_picture(painter: QPainter, view: FrontView, transform: QTransform) -> None:
    if view.pixels is None:
        return
    top_left, top_right, bottom_left = np.array(view.corners, float)
    unit_square_to_view = QTransform(*(top_right - top_left), *(bottom_left - top_left), *top_left)
    painter.setTransform(unit_square_to_view * transform)
    painter.setOpacity(UNDER_LINES if view.slices else 1)
    painter.drawImage(QRectF(0, 0, 1, 1), grey_image(view.pixels))
    painter.setOpacity(1)
    painter.resetTransform()


def _rectangle_of(thickness: ThicknessMap) -> QRectF:
    return QRectF(*thickness.corner, *thickness.size_mm)
