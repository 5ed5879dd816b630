"""Under the scan are all slices of its volume, what the models say of them, and the en-face view."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.domain.prediction import ModelId
from octreview.gui.common.background import Background
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.theme import ACCENT, RAISED, TEXT, ElidedLabel, class_colour, grey_image
from octreview.review.en_face import FEWEST_SLICES, en_face
from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.support.text import counted

MODEL_BAND_HEIGHT = 16
GRADE_BAND_HEIGHT = 4
GAP_HEIGHT = 2
EN_FACE_SIDE = 84


class SlicePicture(QWidget):
    """This picture has a column or a row for each slice. The current one is marked, and a click goes to another."""

    picked = Signal(int)

    def __init__(self, in_rows: bool) -> None:
        super().__init__()
        self.image = QImage()
        self.current = 0  # the column or the row
        self._in_rows = in_rows
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_image(self, image: QImage, current: int) -> None:
        self.image = image
        self.current = current
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(RAISED))
            if self.image.isNull():
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._in_rows)
            painter.drawImage(QRectF(self.rect()), self.image)
            if self._in_rows:
                y = round((self.current + 0.5) * self.height() / self.image.height())
                painter.setPen(QPen(QColor(ACCENT), 2))
                painter.drawLine(0, y, self.width(), y)
            else:
                column_width = self.width() / self.image.width()
                painter.setPen(QPen(QColor(TEXT), 2))
                painter.drawRect(QRectF(self.current * column_width, 1, column_width, self.height() - 2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.image.isNull():
            return
        if self._in_rows:
            share = event.position().y() / self.height()
            count = self.image.height()
        else:
            share = event.position().x() / self.width()
            count = self.image.width()
        self.picked.emit(min(count - 1, max(0, int(share * count))))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)


class VolumePanel(QWidget):
    picked = Signal(int)

    def __init__(self, session: Session, background: Background) -> None:
        super().__init__()
        self._session = session
        self.members: list[int] = []
        self._en_face_order = range(0)  # the slice of each row
        self._projections = LatestRequest(background, kept=16, parent=self)
        self.strip = SlicePicture(in_rows=False)
        strip_height = len(session.cards) * (MODEL_BAND_HEIGHT + GAP_HEIGHT) + GRADE_BAND_HEIGHT
        self.strip.setFixedHeight(max(MODEL_BAND_HEIGHT, strip_height))
        self.strip.setToolTip("Each slice's probabilities, a band for each model; below them, your grades")
        self.en_face = SlicePicture(in_rows=True)
        self.en_face.setFixedSize(EN_FACE_SIDE, EN_FACE_SIDE)
        self.en_face.setToolTip("En face: each slice's mean brightness, with the superior retina at the top if known")
        self.heading = ElidedLabel(role="muted")
        beside = QVBoxLayout()
        beside.setSpacing(1)
        beside.addWidget(self.strip)
        beside.addWidget(self.heading)
        beside.addStretch()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.en_face)
        layout.addLayout(beside, 1)
        self.strip.picked.connect(lambda column: self.picked.emit(self.members[column]))
        self.en_face.picked.connect(lambda row: self.picked.emit(self.members[self._en_face_order[row]]))
        self._projections.arrived.connect(self._show_en_face)

    def show_around(self, index: int | None) -> None:
        session = self._session
        self.members = [] if index is None else session.groups.around(session.entries[index])
        # It keeps its room where any scan has a group, so that the scan does not change size from one to the next.
        self.setVisible(session.groups.any_shared)
        self.strip.setVisible(bool(self.members))
        entries = [session.entries[member] for member in self.members]
        if index is not None and entries:
            self.strip.show_image(_strip(entries, session), self.members.index(index))
        self.heading.setText(_heading(entries, self.strip.current + 1, bool(session.cards)) if entries else " ")
        self._show_en_face()

    def stop(self) -> None:
        self._projections.wanted = None

    def _show_en_face(self) -> None:
        series = self._session.groups.series_of(self.members)
        if len(self.members) < FEWEST_SLICES or not series.is_volume:
            self.stop()
            self.en_face.hide()
            return
        key = (self.members[0], len(self.members))
        project = partial(en_face, series, self._session.folder.read, lambda: self._projections.wanted == key)
        picture = self._projections.get(key, project)
        in_order = range(len(self.members))
        self._en_face_order = in_order[::-1] if series.geometry.runs_upwards else in_order
        self.en_face.setVisible(not isinstance(picture, str))
        image = grey_image(picture) if isinstance(picture, np.ndarray) else QImage()
        self.en_face.show_image(image, self._en_face_order.index(self.strip.current))


def _heading(entries: Sequence[Entry], number: int, with_models: bool) -> str:
    scan = entries[0].scan
    if scan.volume:
        heading = f"Slice {number} of {len(entries)}."
        return f"{heading} A disease on any one slice counts." if with_models else heading
    heading = f"Scan {number} of this patient's {counted(len(entries), 'scan')}"
    unknown = [name for name, value in (("eye", scan.eye), ("visit", scan.date)) if not value]
    if unknown:
        heading += f" ({' and '.join(unknown)} unknown)"
    return f"{heading}. A disease on any one counts."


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
