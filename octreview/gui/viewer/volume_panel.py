"""Under the scan: every slice of its volume, what the models say of them, and the view from the front."""

from collections.abc import Sequence
from functools import partial
from html import escape

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.theme import ACCENT, RAISED, TEXT, class_colour, grey_image, label
from octreview.reports.figures import counted, joined
from octreview.review.en_face import FEWEST_SLICES, en_face
from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.review.urgency import summarise_group

BAND, GRADES, GAP = 16, 4, 2  # heights in the strip: of one model, of the reader's grades, and between them
EN_FACE_SIDE = 84


class SlicePicture(QWidget):
    """A picture with one column, or one row, a slice. The current one is marked, and a click goes to another."""

    picked = Signal(int)

    def __init__(self, in_rows: bool) -> None:
        super().__init__()
        self.image, self.place, self._in_rows = QImage(), 0, in_rows
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_image(self, image: QImage, place: int) -> None:
        self.image, self.place = image, place
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(RAISED))
            if self.image.isNull():
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._in_rows)
            painter.drawImage(QRectF(self.rect()), self.image)
            painter.setPen(QPen(QColor(ACCENT if self._in_rows else TEXT), 2))
            if self._in_rows:
                down = round((self.place + 0.5) * self.height() / self.image.height())
                painter.drawLine(0, down, self.width(), down)
            else:
                step = self.width() / self.image.width()
                painter.drawRect(QRectF(self.place * step, 1, step, self.height() - 2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.image.isNull():
            place = event.position()
            share, count = (
                (place.y() / self.height(), self.image.height())
                if self._in_rows
                else (place.x() / self.width(), self.image.width())
            )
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
        self.strip, self.en_face = SlicePicture(in_rows=False), SlicePicture(in_rows=True)
        self.strip.setFixedHeight(max(BAND, len(session.cards) * (BAND + GAP) + GRADES))
        self.strip.setToolTip("Each slice's probabilities, a band for each model; below them, your grades")
        self.en_face.setFixedSize(EN_FACE_SIDE, EN_FACE_SIDE)
        self.en_face.setToolTip("En face: each slice's mean brightness, with the superior retina at the top if known")
        self.heading = label(role="muted", wrap=False)
        self.summaries = [label(wrap=False) for _ in session.cards]
        beside = QVBoxLayout()
        beside.setSpacing(1)
        beside.addWidget(self.strip)
        for text in (self.heading, *self.summaries):
            text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            beside.addWidget(text)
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
        entries = [session.entries[each] for each in self.members]
        if index is not None and entries:
            self.strip.show_image(_strip(entries, session), self.members.index(index))
        self.heading.setText(_heading(entries, self.strip.place, bool(session.cards)) if entries else " ")
        for (model, card), text in zip(session.cards.items(), self.summaries, strict=True):
            text.setText(f"{card.name}: {summarise_group(entries, model)}" if entries else " ")
            text.setToolTip(f"<p>{escape(text.text())}</p>")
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
        self.en_face.show_image(image, self._en_face_order.index(self.strip.place))


def _heading(entries: Sequence[Entry], place: int, with_models: bool) -> str:
    scan = entries[0].scan
    if scan.volume:
        return joined(f"Slice {place + 1} of {len(entries)}.", with_models and "A disease on any one slice counts.")
    unknown = joined(not scan.eye and "eye", not scan.date and "visit", by=" and ")
    whose = f"this patient's {counted(len(entries), 'scan')}" + f" ({unknown} unknown)" * bool(unknown)
    return f"Scan {place + 1} of {whose}. A disease on any one counts."


def _strip(entries: Sequence[Entry], session: Session) -> QImage:
    def colours(names: Sequence[str]) -> NDArray:
        return np.array([class_colour(name).rgb() if name else QColor(RAISED).rgb() for name in names], np.uint32)

    bands, heights = [], (np.arange(BAND)[:, None, None] + 0.5) / BAND
    for model, card in session.cards.items():
        unknown = np.zeros(len(card.classes))
        known = (entry.predictions[model].probabilities if model in entry.predictions else unknown for entry in entries)
        bands.append(colours([*card.classes, ""])[(np.cumsum(list(known), 1) < heights).sum(2)])
        bands.append(np.full((GAP, len(entries)), QColor("black").rgb(), np.uint32))
    bands.append(np.tile(colours([entry.grade for entry in entries]), (GRADES, 1)))
    pixels = np.ascontiguousarray(np.concatenate(bands))
    return QImage(pixels.data, len(entries), len(pixels), QImage.Format.Format_RGB32).copy()
