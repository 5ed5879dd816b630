"""Under the scan are all slices of its volume, with what the models and the reader say of each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.domain.prediction import ModelId
from octreview.gui.common.theme import RAISED, TEXT, ElidedLabel, class_colour
from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.support.text import counted

MODEL_BAND_HEIGHT = 16
GRADE_BAND_HEIGHT = 4
GAP_HEIGHT = 2


class SliceStrip(QWidget):
    """This picture has a column for each slice. The current one is marked, and a click goes to another."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.current = 0
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_image(self, image: QImage, current: int) -> None:
        self.image = image
        self.current = current
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        with QPainter(self) as painter:
            painter.drawImage(QRectF(self.rect()), self.image)
            column_width = self.width() / self.image.width()
            painter.setPen(QPen(QColor(TEXT), 2))
            painter.drawRect(QRectF(self.current * column_width, 1, column_width, self.height() - 2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if count := self.image.width():
            column = int(count * event.position().x() / self.width())
            self.picked.emit(min(count - 1, max(0, column)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)


class VolumePanel(QWidget):
    picked = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.members: list[int] = []
        self.strip = SliceStrip()
        strip_height = len(session.cards) * (MODEL_BAND_HEIGHT + GAP_HEIGHT) + GRADE_BAND_HEIGHT
        self.strip.setFixedHeight(max(MODEL_BAND_HEIGHT, strip_height))
        self.strip.setToolTip("Each slice's probabilities, a band for each model; below them, your grades")
        self.heading = ElidedLabel(role="muted")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        layout.addWidget(self.strip)
        layout.addWidget(self.heading)
        self.strip.picked.connect(lambda column: self.picked.emit(self.members[column]))

    def show_around(self, index: int | None) -> None:
        session = self._session
        self.members = [] if index is None else session.groups.around(session.entries[index])
        # It keeps its room where any scan has a group, so that the scan does not change size from one to the next.
        self.setVisible(session.groups.any_shared)
        entries = [session.entries[member] for member in self.members]
        if index is None or not entries:
            self.strip.show_image(QImage(), 0)
            self.heading.setText(" ")
            return
        number = self.members.index(index)
        self.strip.show_image(_strip(entries, session), number)
        self.heading.setText(_heading(entries, number + 1))


def _heading(entries: Sequence[Entry], number: int) -> str:
    scan = entries[0].scan
    if scan.volume:
        return f"Slice {number} of {len(entries)}"
    heading = f"Scan {number} of this patient's {counted(len(entries), 'scan')}"
    unknown = [name for name, value in (("eye", scan.eye), ("visit", scan.date)) if not value]
    if unknown:
        heading += f" ({' and '.join(unknown)} unknown)"
    return heading


def _strip(entries: Sequence[Entry], session: Session) -> QImage:
    """Draw a column for each slice, with a band for each model and one for the reader's grades."""
    gap = np.full((GAP_HEIGHT, len(entries)), QColor("black").rgb(), np.uint32)
    bands = []
    for model, card in session.cards.items():
        bands += [_model_band(entries, model, card.classes), gap]
    bands.append(np.tile(_colours([entry.grade for entry in entries]), (GRADE_BAND_HEIGHT, 1)))
    pixels = np.ascontiguousarray(np.concatenate(bands))
    return QImage(pixels.data, len(entries), len(pixels), QImage.Format.Format_RGB32).copy()


def _model_band(entries: Sequence[Entry], model: ModelId, classes: Sequence[str]) -> NDArray:
    """Stack each slice's probabilities from the top down. A slice without a call stays blank."""
    probabilities = np.zeros((len(entries), len(classes)))
    for column, entry in enumerate(entries):
        if model in entry.predictions:
            probabilities[column] = entry.predictions[model].probabilities
    class_ends = probabilities.cumsum(1)
    row_middles = (np.arange(MODEL_BAND_HEIGHT) + 0.5) / MODEL_BAND_HEIGHT
    classes_above = (class_ends < row_middles[:, None, None]).sum(2)  # as (rows, slices)
    return _colours([*classes, ""])[classes_above]


def _colours(names: Sequence[str]) -> NDArray:
    return np.array([class_colour(name).rgb() if name else QColor(RAISED).rgb() for name in names], np.uint32)
