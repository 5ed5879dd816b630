"""A plot as a PNG or SVG file."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QRectF
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsView, QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.theme import BASE
from octreview.support.storage import check_destination, replacing

SUFFIXES = (".png", ".svg")
PNG_SCALE = 3


def ask_to_save(widget: QWidget, suggestion: Path, background: Background) -> None:
    def save(path: Path) -> None:
        content = _svg(widget) if path.suffix.lower() == ".svg" else _image(widget)
        background.run(
            partial(_write, path, content), str, partial(dialogs.tell, widget, "The plot was not saved"), widget
        )

    dialogs.ask_file_name(widget, "Save the plot", suggestion, SUFFIXES, save)


def _write(path: Path, content: bytes | QImage) -> None:
    with replacing(check_destination(path, SUFFIXES)) as draft:
        if isinstance(content, QImage):
            content.save(buffer := QBuffer(), "PNG")  # type: ignore[call-overload]
            content = bytes(buffer.data().data())
        draft.write_bytes(content)


def _image(widget: QWidget) -> QImage:
    image = QImage(widget.size() * PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PNG_SCALE)
    _paint(widget, image)
    return image


def _svg(widget: QWidget) -> bytes:
    svg = QSvgGenerator()
    svg.setOutputDevice(buffer := QBuffer())
    svg.setSize(widget.size())
    svg.setViewBox(widget.rect())
    svg.setResolution(widget.logicalDpiX())
    _paint(widget, svg)
    return bytes(buffer.data().data())


def _paint(widget: QWidget, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.fillRect(widget.rect(), QColor(BASE))
        if not isinstance(widget, QGraphicsView):
            widget.render(painter, QPoint())
            return
        # Otherwise pyqtgraph stamps its dots as pictures made for the screen.
        items = [item for item in widget.scene().items() if hasattr(item, "setExportMode")]
        for item in items:
            item.setExportMode(True, {"antialias": True, "painter": painter})
        widget.scene().render(painter, QRectF(widget.rect()), QRectF(widget.rect()))
        for item in items:
            item.setExportMode(False)
