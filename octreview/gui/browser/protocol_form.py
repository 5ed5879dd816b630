"""In this form the user states the size and pattern of a folder's scans, for files that say nothing of them."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QVBoxLayout, QWidget

from octreview.domain.geometry import Pattern
from octreview.domain.protocol import PATTERNS, SIZES_MM, USUAL_PROTOCOLS, Direction, ScanProtocol
from octreview.gui.common.theme import label, row

NOT_STATED = "Not stated: use only what the files give"
OTHER = "Another…"
FIRST_OFFER = ScanProtocol(6, 2, Pattern.RASTER, 6)
DIRECTIONS = {
    Direction.UNKNOWN: "Direction of the slices unknown",
    Direction.HORIZONTAL: "Horizontal slices, order unknown",
    Direction.DOWNWARDS: "Horizontal slices, superior first",
    Direction.UPWARDS: "Horizontal slices, inferior first",
}
EXPLANATION = (
    "It gives microns, and for volumes a thickness map, where the files state no size. "
    "It holds for all such scans in this folder, so they must share it."
)


class ProtocolForm(QWidget):
    def __init__(self, protocol: ScanProtocol | None) -> None:
        super().__init__()
        self._usual = {usual.title: usual.protocol for usual in USUAL_PROTOCOLS.values()}
        self.choice = _combo_box("Scanner protocol", [NOT_STATED, *self._usual, OTHER])
        self.pattern = _combo_box("Pattern", [pattern.capitalize() for pattern in PATTERNS])
        self.scan_width = _size_box("wide")
        self.scan_height = _size_box("high")
        self.scan_depth = _size_box("deep")
        self.direction = _combo_box("Direction of the slices", list(DIRECTIONS.values()))
        self._sizes = QWidget()
        sizes = row(self.pattern, self.scan_width, self.scan_height, self.scan_depth, None)
        sizes.setContentsMargins(0, 0, 0, 0)
        self._sizes.setLayout(sizes)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self.choice, self._sizes, self.direction, label(EXPLANATION, "muted")):
            layout.addWidget(part)
        self.choice.setCurrentText(self._title_of(protocol))
        self._fill_in(protocol or FIRST_OFFER)
        self.choice.currentTextChanged.connect(self._on_choice)
        self.pattern.currentIndexChanged.connect(self._show_what_applies)

    def chosen(self) -> ScanProtocol | None:
        title = self.choice.currentText()
        if title == NOT_STATED:
            return None
        width, depth = self.scan_width.value(), self.scan_depth.value()
        if self._pattern != Pattern.RASTER:
            return self._usual.get(title) or ScanProtocol(width, depth, self._pattern)
        raster = self._usual.get(title) or ScanProtocol(width, depth, Pattern.RASTER, self.scan_height.value())
        return replace(raster, direction=list(DIRECTIONS)[self.direction.currentIndex()])

    @property
    def _pattern(self) -> Pattern:
        return PATTERNS[self.pattern.currentIndex()]

    def _title_of(self, protocol: ScanProtocol | None) -> str:
        if protocol is None:
            return NOT_STATED
        for title, usual in self._usual.items():
            if usual.pattern == protocol.pattern and replace(usual, direction=protocol.direction) == protocol:
                return title
        return OTHER

    def _on_choice(self, title: str) -> None:
        if title in self._usual:
            self._fill_in(self._usual[title])
        self._show_what_applies()

    def _fill_in(self, protocol: ScanProtocol) -> None:
        self.pattern.setCurrentIndex(PATTERNS.index(protocol.pattern))
        self.scan_width.setValue(protocol.width_mm)
        self.scan_height.setValue(protocol.height_mm or protocol.width_mm)
        self.scan_depth.setValue(protocol.depth_mm)
        self.direction.setCurrentText(DIRECTIONS[protocol.direction])
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        is_stated = self.choice.currentText() != NOT_STATED
        is_raster = self._pattern == Pattern.RASTER
        self._sizes.setVisible(is_stated)
        self._sizes.setEnabled(self.choice.currentText() == OTHER)
        self.scan_height.setVisible(is_raster)
        self.direction.setVisible(is_stated and is_raster)


def _combo_box(name: str, items: list[str]) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.addItems(items)
    return box


def _size_box(adjective: str) -> QDoubleSpinBox:
    least, most = SIZES_MM
    box = QDoubleSpinBox(minimum=least, maximum=most, singleStep=0.1, decimals=3, suffix=f" mm {adjective}")
    box.setAccessibleName(f"Millimetres {adjective}")
    return box
