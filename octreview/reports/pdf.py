"""Qt lays blocks of HTML out on pages, and needs no display for it."""

import sys
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QMarginsF, QRectF, QSizeF, Qt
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
from octreview.reports.figures import NOT_A_DEVICE, shortened

MARGIN_MM = 14
# These are in the pixels that the template counts in.
WIDTH = 680
FOOTER_HEIGHT = 24
BLOCK_GAP = 8
LONGEST_FOOTER_TITLE = 44  # characters


def write_pdf(path: Path, title: str, style: str, blocks: Iterable[str], cover: str = "") -> None:
    if QGuiApplication.instance() is None:
        options = ["-platform", "offscreen"] if sys.platform == "linux" else []
        QGuiApplication(["octreview", *options])
    writer = QPdfWriter(str(path))
    writer.setTitle(title)
    writer.setCreator("octreview")  # so that a report in a folder of scans is not taken for a printout
    writer.setResolution(96)
    writer.setPageSize(QPageSize.PageSizeId.A4)
    draw_pages(writer, title, style, blocks, cover)
    with path.open("rb") as file:  # Qt says nothing when the disk fills
        file.seek(max(0, path.stat().st_size - 16))
        if b"%%EOF" not in file.read():
            raise UserError("The PDF could not be written in full. Is the disk full?")


def draw_pages(device: QPagedPaintDevice, title: str, style: str, blocks: Iterable[str], cover: str = "") -> None:
    """Draw on a PDF or a printer. No block is split unless it is taller than a page."""
    device.setPageMargins(QMarginsF(MARGIN_MM, MARGIN_MM, MARGIN_MM, MARGIN_MM), QPageLayout.Unit.Millimeter)
    painter = QPainter()
    if not painter.begin(device):
        raise UserError("The file or printer cannot be written to.")
    try:
        pages = _Pages(device, painter, title)
        if cover:
            pages.add_cover(_document(cover, style))
        for html in blocks:
            pages.add(_document(html, style))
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
    """It fills one page after another from the top."""

    def __init__(self, device: QPagedPaintDevice, painter: QPainter, title: str) -> None:
        self._device = device
        self._painter = painter
        self._title = shortened(title, LONGEST_FOOTER_TITLE)
        zoom = device.width() / WIDTH
        painter.scale(zoom, zoom)
        self._page_height = device.height() / zoom - FOOTER_HEIGHT
        self._used_height = 0.0
        self._page_number = 1
        self._draw_footer("1")

    def add_cover(self, document: QTextDocument) -> None:
        """Give the document the whole page, and shrink it to fit if need be."""
        size = document.size()
        scale = min(1, self._page_height / size.height(), WIDTH / size.width())
        self._painter.save()
        self._painter.scale(scale, scale)
        document.drawContents(self._painter)
        self._painter.restore()
        self._used_height = self._page_height

    def add(self, document: QTextDocument) -> None:
        if document.size().height() <= self._page_height:
            self._add_part(document, 0, document.size().height())
            return
        # Given a page size, Qt keeps each line clear of the page breaks.
        document.setPageSize(QSizeF(WIDTH, self._page_height))
        end = document.documentLayout().blockBoundingRect(document.lastBlock()).bottom()
        for page in range(document.pageCount()):
            top = page * self._page_height
            self._add_part(document, top, min(self._page_height, end - top))

    def _add_part(self, document: QTextDocument, top: float, height: float) -> None:
        if self._used_height and self._used_height + height > self._page_height:
            self._turn_page()
        self._painter.save()
        self._painter.translate(0, self._used_height - top)
        document.drawContents(self._painter, QRectF(0, top, WIDTH, height))
        self._painter.restore()
        self._used_height += height + BLOCK_GAP

    def _turn_page(self) -> None:
        self._device.newPage()
        self._used_height = 0
        self._page_number += 1
        self._draw_footer(f"{self._title}, page {self._page_number}")  # a loose sheet must say whose it is

    def _draw_footer(self, page_name: str) -> None:
        self._painter.setFont(_font())
        self._painter.setPen(Qt.GlobalColor.darkGray)
        area = QRectF(0, self._page_height, WIDTH, FOOTER_HEIGHT)
        self._painter.drawText(area, Qt.AlignmentFlag.AlignBottom, NOT_A_DEVICE)
        self._painter.drawText(area, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, page_name)
