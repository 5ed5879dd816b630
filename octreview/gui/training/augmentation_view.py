"""The dialog shows a few training scans as the network will get them: framed, and then augmented."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.theme import class_colour, grey_image, label, link_button, row
from octreview.inference.preload import preload_torch
from octreview.training.data.preparation import Prepared

if TYPE_CHECKING:
    from octreview.training.augmented_scans import AugmentedScan

GAP = 4
PICTURE_LINES = 4.6  # the greatest height of a picture, in lines of text
AUGMENTED = "Training scans as the network gets them. Below each is one of its random changes."
NOT_AUGMENTED = "Training scans as the network gets them. This recipe does not augment them."


class ScanPairs(QWidget):
    """It draws a column for each scan: its class, its frame, and any augmented copy."""

    def __init__(self) -> None:
        super().__init__()
        self.columns: list[tuple[str, list[QImage]]] = []
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Augmented training scans")

    def show_scans(self, scans: list["AugmentedScan"]) -> None:
        self.columns = [
            (scan.label, [grey_image(pixels) for pixels in (scan.framed, scan.augmented) if pixels is not None])
            for scan in scans
        ]
        self.update()

    def sizeHint(self) -> QSize:
        """It keeps its room while it is empty, so that nothing jumps when the scans arrive."""
        return QSize(0, self.fontMetrics().height() + 2 * (self._picture_height + GAP))

    @property
    def _picture_height(self) -> int:
        return round(PICTURE_LINES * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.columns:
            return
        line = self.fontMetrics().height()
        width = (self.width() + GAP) // len(self.columns) - GAP
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for number, (name, images) in enumerate(self.columns):
                left = number * (width + GAP)
                painter.setPen(class_colour(name))
                caption = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, width)
                painter.drawText(QRectF(left, 0, width, line), caption)
                size = images[0].size().scaled(width, self._picture_height, Qt.AspectRatioMode.KeepAspectRatio)
                for position, image in enumerate(images):
                    top = line + GAP + position * (size.height() + GAP)
                    painter.drawImage(QRectF(left, top, size.width(), size.height()), image)


class AugmentationView(QWidget):
    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
        self._prepared: Prepared | None = None
        self._draw = 0
        self._latest_request = 0
        self.pairs = ScanPairs()
        self.caption = label(role="muted")
        self.others = link_button("Show others")
        self.others.clicked.connect(self._show_others)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(label("Augmentation", "heading", wrap=False), None, self.others))
        layout.addWidget(self.pairs)
        layout.addWidget(self.caption)

    def show_run(self, prepared: Prepared | None) -> None:
        """The same scans and draws stay while settings change, so that only the settings' effect shows."""
        self._prepared = prepared
        self._latest_request += 1
        if prepared is None:
            self.pairs.show_scans([])
            return
        if not self.pairs.columns:
            self.caption.setText("Reading a few scans…")
        request = self._latest_request
        show = partial(self._show, request)
        self._background.run(partial(self._augment, prepared, self._draw, request), show, show, self)

    def _show_others(self) -> None:
        self._draw += 1
        self.show_run(self._prepared)

    def _augment(self, prepared: Prepared, draw: int, request: int) -> list["AugmentedScan"]:
        if request != self._latest_request:
            return []
        preload_torch()
        from octreview.training.augmented_scans import augmented_scans

        return augmented_scans(prepared, draw)

    def _show(self, request: int, outcome: list["AugmentedScan"] | str) -> None:
        if request != self._latest_request:
            return
        if isinstance(outcome, str):
            self.pairs.show_scans([])
            self.caption.setText(outcome)
            return
        self.pairs.show_scans(outcome)
        self.caption.setText(NOT_AUGMENTED if outcome[0].augmented is None else AUGMENTED)
