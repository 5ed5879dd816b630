"""A map view shows a thickness map or a map of the change, with the line of the slice on view."""

from PIL import Image
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from octreview.anatomy.etdrs import RADII_MM, Grid
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.gui.common.theme import BASE, MUTED, PANEL, TEXT
from octreview.reports.eye.fundus_pictures import MAP_REACH_MM, SCALE_HEIGHT, SIDE, MapPicture, draw_map
from octreview.reports.eye.map_colours import ColourScale
from octreview.review.state.side_by_side import SideBySide

SLICE_COLOUR = "#ff40ff"  # no map has it


class MapView(QWidget):
    """A click goes to the slice there. It is as wide as its height allows."""

    def __init__(self, pair: SideBySide, side: int, scale: ColourScale) -> None:
        super().__init__()
        self.title = ""
        self.picture: MapPicture | None = None
        self._pair, self._side = pair, side
        self._scale = scale
        self._grid: Grid | None = None
        self._image = QImage()
        self._message = ""
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Ignored)
        pair.moved.connect(self.update)

    def show_map(self, title: str, thickness: ThicknessMap | None, grid: Grid | None, message: str) -> None:
        """Without a map and its grid, the message shows."""
        self.title, self._message = title, message
        self.setAccessibleName(title)
        examination = self._pair.examination(self._side)
        if not (thickness and grid and examination):
            self.picture = self._grid = None
        elif grid is not self._grid:
            self._grid = grid
            self.picture = draw_map(thickness, grid, examination.orientation, self._scale, paper=PANEL, ink=MUTED)
            self._image = _qt_image(self.picture.image)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(round(SIDE * self._zoom_for_height()), 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.updateGeometry()

    def _top(self) -> int:
        return self.fontMetrics().height() + 2

    def _zoom(self) -> float:
        return min(self._zoom_for_height(), max(1, self.width()) / SIDE)

    def _zoom_for_height(self) -> float:
        return max(1, self.height() - self._top()) / (SIDE + SCALE_HEIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        zoom = self._zoom()
        square = QRectF(0, self._top(), SIDE * zoom, SIDE * zoom)
        with QPainter(self) as painter:
            painter.setPen(QColor(TEXT))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignHCenter, self.title)
            if self.picture is None:
                painter.fillRect(square, QColor(BASE))
                painter.setPen(QColor(MUTED))
                painter.drawText(square, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self._message)
                return
            ratio = self.devicePixelRatioF()
            image = self._image.scaledToWidth(round(square.width() * ratio), Qt.TransformationMode.SmoothTransformation)
            image.setDevicePixelRatio(ratio)
            painter.drawImage(square.topLeft(), image)
            self._paint_slice(painter, self.picture, square)

    def _paint_slice(self, painter: QPainter, picture: MapPicture, square: QRectF) -> None:
        """It shows only outside the grid, since beside a number it would be read as a minus sign."""
        slice_ = self._pair.slice_on_view(self._side)
        if not (slice_ and slice_.position):
            return
        start, end = (square.topLeft() + QPointF(*picture.pixel_of(point)) * self._zoom() for point in slice_.position)
        radius = RADII_MM[-1] / MAP_REACH_MM * square.width() / 2
        outside = QPainterPath()
        outside.addRect(square)
        outside.addEllipse(square.center(), radius, radius)
        painter.setClipPath(outside)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(SLICE_COLOUR), 3))
        painter.drawLine(start - (end - start), end + (end - start))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture:
            pixel = (event.position() - QPointF(0, self._top())) / self._zoom()
            self._pair.go_to_point(self._side, self.picture.point_at((pixel.x(), pixel.y())))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)


def _qt_image(image: Image.Image) -> QImage:
    return QImage(image.tobytes(), image.width, image.height, 3 * image.width, QImage.Format.Format_RGB888).copy()
