"""Blocks of HTML laid out on pages by Qt, which needs no display for it."""

import math
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from PySide6.QtCore import QMarginsF, QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QGuiApplication,
    QPagedPaintDevice,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextDocument,
)

from octreview.errors import UserError
from octreview.reports.figures import NOT_A_DEVICE

WIDTH = 680  # of the text, in the pixels that the template counts in
MARGIN_MM, FOOTER, GAP = 14, 24, 12


def write_pdf(path: Path, title: str, style: str, first: str, rest: Iterable[str]) -> None:
    if QGuiApplication.instance() is None:
        QGuiApplication(["octreview", *["-platform", "offscreen"] * (sys.platform == "linux")])
    writer = QPdfWriter(str(path))
    writer.setTitle(title)
    writer.setResolution(96)
    writer.setPageSize(QPageSize.PageSizeId.A4)
    draw_pages(writer, style, first, rest)
    with path.open("rb") as file:  # Qt says nothing when the disk fills
        file.seek(max(0, path.stat().st_size - 16))
        if b"%%EOF" not in file.read():
            raise UserError("The PDF could not be written in full. Is the disk full?")


def draw_pages(device: QPagedPaintDevice, style: str, first: str, rest: Iterable[str]) -> None:
    """`first` is shrunk to fit its page if it must be. No other block is split unless it is taller than a page."""
    device.setPageMargins(QMarginsF(*[MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    painter = QPainter()
    if not painter.begin(device):
        raise UserError("The file or printer cannot be written to.")
    try:
        pages = _Pages(device, painter)
        for html in chain([first], rest):
            pages.add(_document(html, style), fills_page=html is first)
    finally:
        painter.end()


def _font() -> QFont:
    font = QFont()
    font.setPixelSize(12)
    return font


def _document(html: str, style: str) -> QTextDocument:
    document = QTextDocument()
    document.setDefaultFont(_font())
    document.setDefaultStyleSheet(style)
    document.setDocumentMargin(0)
    document.setUseDesignMetrics(True)
    document.setHtml(f"<body>{html}</body>")  # without one, text takes the window's colour, which is near white
    document.setTextWidth(WIDTH)
    return document


class _Pages:
    def __init__(self, device: QPagedPaintDevice, painter: QPainter) -> None:
        self._device, self._painter, zoom = device, painter, device.width() / WIDTH
        self._room, self._used, self._number = device.height() / zoom - FOOTER, 0.0, 0
        painter.scale(zoom, zoom)
        self._turn()

    def add(self, document: QTextDocument, fills_page: bool) -> None:
        height = document.size().height()
        scale = min(1, self._room / height, WIDTH / document.size().width()) if fills_page else 1
        for part in range(math.ceil(height * scale / self._room - 1e-9)):
            tall = min(height - part * self._room, self._room / scale)
            if self._used and self._used + tall > self._room:
                self._turn()
            self._painter.save()
            self._painter.translate(0, self._used - part * self._room)
            self._painter.scale(scale, scale)
            document.drawContents(self._painter, QRectF(0, part * self._room, WIDTH / scale, tall))
            self._painter.restore()
            self._used = self._room if fills_page else self._used + tall + GAP

    def _turn(self) -> None:
        if self._number:
            self._device.newPage()
        self._used, self._number = 0, self._number + 1
        self._painter.setFont(_font())
        self._painter.setPen(Qt.GlobalColor.darkGray)
        line = QRectF(0, self._room, WIDTH, FOOTER)
        self._painter.drawText(line, Qt.AlignmentFlag.AlignBottom, NOT_A_DEVICE)
        self._painter.drawText(line, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, str(self._number))
