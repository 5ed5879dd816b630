"""A caption is text painted over a picture, on a dark ground that keeps it legible."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

GROUND = QColor(0, 0, 0, 160)
PADDING = 2


def paint_caption(painter: QPainter, text: str, middle: QPointF, colour: str, within: QRectF) -> None:
    """Centre the text on a point, but move it as far as it takes to stay within the rectangle."""
    metrics = painter.fontMetrics()
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 2 * PADDING, metrics.height() - PADDING)
    box.moveCenter(middle)
    box.moveLeft(max(within.left(), min(box.left(), within.right() - box.width())))
    box.moveTop(max(within.top(), min(box.top(), within.bottom() - box.height())))
    painter.fillRect(box, GROUND)
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)
