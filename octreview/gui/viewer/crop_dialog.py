"""This dialog corrects which part of a picture the models take as the B-scan."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QSpinBox, QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.theme import ACCENT, button, grey_image, label, row
from octreview.imaging.crop import Box
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.framing import Framing
from octreview.scans.corrections import Corrections, frame_name, size_name
from octreview.scans.folder import Reading

SMALLEST = 8  # pixels


class CropDialog(QDialog):
    corrected = Signal(Corrections)

    def __init__(
        self, parent: QWidget, reading: Reading, corrections: Corrections, framing: Framing, worker: Background
    ) -> None:
        super().__init__(parent)
        assert reading.pixels is not None and reading.region
        self.setWindowTitle("Where is the B-scan?")
        self._pixels = reading.pixels
        self._corrections = corrections
        self._framing = framing
        # A crop is stored under one of these keys.
        self._picture_key = frame_name(reading.digest, reading.scan.frame) if reading.part else reading.digest
        self._file_key = reading.digest if reading.scan.frame == 0 else self._picture_key
        self._size_key = size_name(reading.pixels.shape)
        self._previews = LatestRequest(worker, kept=1, parent=self)

        height, width = reading.pixels.shape
        self.frame = _resizable_frame()
        self.view = _view_of(reading.pixels, self.frame)
        limits = Box(left=width, top=height, right=width, bottom=height)
        self.sides = [_side_field(name, limit) for name, limit in limits._asdict().items()]
        self.same_size = QCheckBox(f"For every picture of {self._size_key} pixels in this folder")
        if reading.part:  # one crop cannot suit all the B-scans of a printout
            self.same_size.setEnabled(False)
        elif self._picture_key not in corrections.crops:
            self.same_size.setChecked(self._size_key in corrections.crops)
        self.preview = QLabel()
        self.preview.setFixedSize(224, 128)
        self.preview.setScaledContents(True)
        self.apply = button("&Apply", partial(self._finish, automatic=False), primary=True)
        self.automatic = button("Find it a&utomatically", partial(self._finish, automatic=True))
        self._lay_out()

        for side in self.sides:
            side.valueChanged.connect(self._on_number)
        self.frame.sigRegionChanged.connect(self._on_drag)
        self.frame.sigRegionChangeFinished.connect(lambda: self._set(self.box))
        self._previews.arrived.connect(self._show_preview)
        self._set(reading.region)

    def _lay_out(self) -> None:
        numbers: list[QWidget] = []
        for name, side in zip(Box._fields, self.sides, strict=True):
            numbers += [label(name.capitalize(), wrap=False), side]
        layout = QVBoxLayout(self)
        layout.addWidget(label("Drag the frame or its corners around the B-scan alone. The file is not changed."))
        layout.addWidget(self.view, 1)
        layout.addLayout(row(*numbers, None, label("The model sees", "muted", wrap=False), self.preview))
        layout.addLayout(row(self.same_size, None, self.automatic, self.apply, button("Cancel", self.reject)))
        self.resize(860, 620)

    def _set(self, box: Box, move_frame: bool = True) -> None:
        """Keep the box within the picture, and show it in the numbers, the frame and the preview."""
        height, width = self._pixels.shape
        left = max(0, min(box.left, width - SMALLEST))
        top = max(0, min(box.top, height - SMALLEST))
        right = min(width, max(box.right, left + SMALLEST))
        bottom = min(height, max(box.bottom, top + SMALLEST))
        self.box = Box(left, top, right, bottom)
        for side, value in zip(self.sides, self.box, strict=True):
            with QSignalBlocker(side):
                side.setValue(value)
        if move_frame:
            with QSignalBlocker(self.frame):
                self.frame.setPos((left, top))
                self.frame.setSize((right - left, bottom - top))
        self._show_preview()

    def _on_number(self) -> None:
        self._set(Box(*(side.value() for side in self.sides)))

    def _on_drag(self) -> None:
        left, top = self.frame.pos()
        right, bottom = self.frame.pos() + self.frame.size()
        self._set(Box(round(left), round(top), round(right), round(bottom)), move_frame=False)

    def _show_preview(self) -> None:
        framed = self._previews.get(self.box, partial(self._framing.framed, self._pixels, self.box))
        if framed is not None and not isinstance(framed, str):
            self.preview.setPixmap(QPixmap.fromImage(grey_image(framed)))

    def _finish(self, automatic: bool) -> None:
        key = self._size_key if self.same_size.isChecked() else self._picture_key
        crops = dict(self._corrections.crops)
        crops.pop(self._picture_key, None)  # it would win over a crop for all pictures of its size
        if automatic:
            crops.pop(key, None)
            crops.pop(self._file_key, None)  # a crop of a whole printout belongs to its first frame
        else:
            crops[key] = self.box
        self.corrected.emit(self._corrections.model_copy(update={"crops": crops}))
        self.accept()


def _resizable_frame() -> pg.ROI:
    frame = pg.ROI((0, 0), pen=ACCENT, rotatable=False)
    frame.handleSize = 9
    for x, y in ((0, 0), (0, 1), (1, 0), (1, 1)):
        frame.addScaleHandle((x, y), center=(1 - x, 1 - y))
    return frame


def _view_of(pixels: Pixels, frame: pg.ROI) -> pg.GraphicsView:
    view = pg.GraphicsView(background="black")
    view_box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, enableMouse=False)
    view.setCentralItem(view_box)
    view_box.addItem(pg.ImageItem(pixels, axisOrder="row-major", levels=(0, 255)))
    view_box.addItem(frame, ignoreBounds=True)
    return view


def _side_field(name: str, limit: int) -> QSpinBox:
    field = QSpinBox(maximum=limit)
    field.setKeyboardTracking(False)
    field.setAccessibleName(name)
    return field
