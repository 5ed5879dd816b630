"""This module saves a plot as a PNG or SVG file."""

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
        show_error = partial(dialogs.tell, widget, "The plot was not saved")
        background.run(partial(_write, path, content), on_error=show_error, listener=widget)

    dialogs.ask_file_name(widget, "Save the plot", suggestion, SUFFIXES, save)


def _write(path: Path, content: bytes | QImage) -> None:
    """An image is compressed only here, off the GUI thread."""
    with replacing(check_destination(path, SUFFIXES)) as draft:
        draft.write_bytes(_png(content) if isinstance(content, QImage) else content)


def _png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _image(widget: QWidget) -> QImage:
    image = QImage(widget.size() * PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PNG_SCALE)
    _paint(widget, image)
    return image


def _svg(widget: QWidget) -> bytes:
    buffer = QBuffer()
    svg = QSvgGenerator()
    svg.setOutputDevice(buffer)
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
