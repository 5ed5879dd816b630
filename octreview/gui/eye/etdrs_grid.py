"""The ETDRS grid is painted with its nine numbers, over a map or as a diagram of its own."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from octreview.anatomy.etdrs import SECTORS, Grid, Orientation
from octreview.gui.common.captions import paint_caption
from octreview.gui.common.theme import MUTED, TEXT, WARNING
from octreview.reports.eye.amounts import amount

DIRECTIONS = {"right": QPointF(1, 0), "up": QPointF(0, -1), "left": QPointF(-1, 0), "down": QPointF(0, 1)}
DIAGRAM_RADII = (0.22, 0.61, 1)  # not to scale, so that each ring has room for its number


def paint_rings(painter: QPainter, centre: QPointF, radii: Sequence[float], colour: QColor) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(colour, 1))
    for radius in radii:
        painter.drawEllipse(centre, radius, radius)
    for right in (-1, 1):
        for down in (-1, 1):
            diagonal = QPointF(right, down) / math.sqrt(2)
            painter.drawLine(centre + diagonal * radii[0], centre + diagonal * radii[-1])


def sector_middles(centre: QPointF, radii: Sequence[float]) -> dict[str, QPointF]:
    middles = {"centre": centre}
    for sector in SECTORS[1:]:
        side, ring = sector[:-1], int(sector[-1])
        middles[sector] = centre + DIRECTIONS[side] * (radii[ring - 1] + radii[ring]) / 2
    return middles


def paint_numbers(painter: QPainter, grid: Grid, centre: QPointF, radii: Sequence[float], within: QRectF) -> None:
    for sector, middle in sector_middles(centre, radii).items():
        mean = grid.sectors.get(sector)
        if within.contains(middle):
            paint_caption(painter, amount(mean), middle, WARNING if mean and mean.in_doubt else "white", within)


def side_letters(orientation: Orientation) -> dict[str, str]:
    """Name those sides of the map that are known to be nasal, temporal, superior or inferior."""
    zones = {side: orientation.zone_of(f"{side}1") for side in DIRECTIONS}
    return {side: zone[0].upper() for side, zone in zones.items() if zone}


def paint_side_letters(painter: QPainter, orientation: Orientation, within: QRectF) -> None:
    for side, letter in side_letters(orientation).items():
        past_the_edge = within.center() + DIRECTIONS[side] * (within.width() + within.height())
        paint_caption(painter, letter, past_the_edge, TEXT, within)


class GridDiagram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.grid: Grid | None = None

    def show_grid(self, grid: Grid | None) -> None:
        if grid is not self.grid:
            self.grid = grid
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.grid is None:
            return
        radius = min(self.width(), self.height()) / 2 - 1
        centre = QPointF(self.width() / 2, radius + 1)
        radii = [radius * share for share in DIAGRAM_RADII]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_rings(painter, centre, radii, QColor(MUTED).darker(140))
            font = painter.font()
            font.setPixelSize(max(1, min(self.fontInfo().pixelSize(), round(radius / 5.6))))
            painter.setFont(font)
            painter.setPen(QColor(TEXT))
            for sector, middle in sector_middles(centre, radii).items():
                box = QRectF(0, 0, radius, radius)
                box.moveCenter(middle)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, amount(self.grid.sectors.get(sector)))
