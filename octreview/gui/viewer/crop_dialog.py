"""Correcting which part of a picture the models take as the B-scan."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QSpinBox, QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.theme import ACCENT, button, grey_image, label, row
from octreview.imaging.crop import Box
from octreview.imaging.framing import Framing
from octreview.scans.corrections import Corrections, size_name
from octreview.scans.folder import Reading

SMALLEST = 8  # pixels


class CropDialog(QDialog):
    corrected = Signal(Corrections)

    def __init__(
        self, parent: QWidget, reading: Reading, layout: Corrections, framing: Framing, worker: Background
    ) -> None:
        super().__init__(parent)
        assert reading.pixels is not None and reading.region
        self.setWindowTitle("Where is the B-scan?")
        self._pixels, self._layout, self._framing = reading.pixels, layout, framing
        self._keys = (reading.digest, size_name(reading.pixels.shape))
        self._previews = LatestRequest(worker, kept=1, parent=self)
        height, width = reading.pixels.shape

        self.view = pg.GraphicsView(background="black")
        self.view.setCentralItem(box := pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, enableMouse=False))
        self.frame = pg.ROI((0, 0), pen=ACCENT, rotatable=False)
        self.frame.handleSize = 9
        for x, y in ((0, 0), (0, 1), (1, 0), (1, 1)):
            self.frame.addScaleHandle((x, y), (1 - x, 1 - y))
        box.addItem(pg.ImageItem(reading.pixels, axisOrder="row-major", levels=(0, 255)))
        box.addItem(self.frame, ignoreBounds=True)
        self.sides, numbers = [QSpinBox() for _ in Box._fields], []
        for side, name, most in zip(self.sides, Box._fields, (width, height) * 2, strict=True):
            side.setRange(0, most)
            side.setKeyboardTracking(False)
            side.setAccessibleName(name)
            side.valueChanged.connect(self._on_number)
            numbers += [label(name.capitalize(), wrap=False), side]
        self.same_size = QCheckBox(f"For every picture of {self._keys[1]} pixels in this folder")
        self.same_size.setChecked(self._keys[0] not in layout.crops and self._keys[1] in layout.crops)
        self.preview = QLabel()
        self.preview.setFixedSize(224, 128)
        self.preview.setScaledContents(True)
        self.apply = button("&Apply", partial(self._finish, automatic=False), primary=True)
        self.automatic = button("Find it a&utomatically", partial(self._finish, automatic=True))

        whole = QVBoxLayout(self)
        whole.addWidget(label("Drag the frame or its corners around the B-scan alone. The file is not changed."))
        whole.addWidget(self.view, 1)
        whole.addLayout(row(*numbers, None, label("The model sees", "muted", wrap=False), self.preview))
        whole.addLayout(row(self.same_size, None, self.automatic, self.apply, button("Cancel", self.reject)))
        self.resize(860, 620)
        self.frame.sigRegionChanged.connect(self._on_drag)
        self.frame.sigRegionChangeFinished.connect(lambda: self._set(self.box))
        self._previews.arrived.connect(self._show_preview)
        self._set(reading.region)

    def _set(self, box: Box, move_frame: bool = True) -> None:
        height, width = self._pixels.shape
        left, top = max(0, min(box.left, width - SMALLEST)), max(0, min(box.top, height - SMALLEST))
        right, bottom = min(width, max(box.right, left + SMALLEST)), min(height, max(box.bottom, top + SMALLEST))
        self.box = Box(left, top, right, bottom)
        for part in (self.frame, *self.sides):
            part.blockSignals(True)
        for side, value in zip(self.sides, self.box, strict=True):
            side.setValue(value)
        if move_frame:
            self.frame.setPos((left, top))
            self.frame.setSize((right - left, bottom - top))
        for part in (self.frame, *self.sides):
            part.blockSignals(False)
        self._show_preview()

    def _on_number(self) -> None:
        self._set(Box(*(side.value() for side in self.sides)))

    def _on_drag(self) -> None:
        self._set(Box(*map(round, (*self.frame.pos(), *(self.frame.pos() + self.frame.size())))), move_frame=False)

    def _show_preview(self) -> None:
        framed = self._previews.get(self.box, partial(self._framing.framed, self._pixels, self.box))
        if framed is not None and not isinstance(framed, str):
            self.preview.setPixmap(QPixmap.fromImage(grey_image(framed)))

    def _finish(self, automatic: bool) -> None:
        replaced = self._keys if self.same_size.isChecked() else self._keys[:1]
        crops = {key: box for key, box in self._layout.crops.items() if key not in replaced}
        crops |= {} if automatic else {replaced[-1]: self.box}
        self.corrected.emit(self._layout.model_copy(update={"crops": crops}))
        self.accept()
