"""Above the scan are the marking tools, the switch for outlines, and the choice of a model's overlay."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QSizePolicy, QSlider, QToolButton, QVBoxLayout, QWidget

from octreview.domain.prediction import ModelId
from octreview.gui.common import dialogs
from octreview.gui.common.theme import narrow_combo, row, toggle_button
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.gui.viewer.mask_image import finding_colour, swatch
from octreview.models.card import Card
from octreview.review.drawing.findings import LONGEST_NAME, Findings
from octreview.review.marks import Shape

TOOL_KEYS: dict[Shape, str] = {"box": "B", "polygon": "Y", "point": "D", "caliper": "M"}
NO_FINDING = "None (calipers)"


class ToolBar(QWidget):
    overlay_changed = Signal()
    finding_chosen = Signal(str)
    chosen = Signal()  # the keyboard can go back to the scans

    def __init__(self, editor: MarkEditor, cards: Mapping[ModelId, Card], parent: QWidget) -> None:
        super().__init__(parent)
        self._editor = editor
        self._last_overlay = 1  # the item that the key brings back
        self.tools: dict[Shape, QToolButton] = {}
        for shape, key in TOOL_KEYS.items():
            self.tools[shape] = toggle_button(shape.capitalize(), f"{shape.capitalize()} ({key})")
            self.tools[shape].clicked.connect(partial(self.toggle_tool, shape))
        self.draw = toggle_button("Draw", "Draw or correct masks and layer lines (Shift+B)")
        self.finding = narrow_combo("Finding", 13)
        self.finding.setToolTip("What the next mark or stroke shows, or the selected mark (T, or Alt+1 to Alt+9)")
        self.outlines = toggle_button("Outlines", "Layer lines, fluid and drusen (J)")
        self.overlay = _overlay_box(cards)
        self.opacity = _opacity_slider()
        line = row(*self.tools.values(), self.draw, self.finding, None, self.outlines, self.overlay, self.opacity)
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(4)
        self._first_row = line
        self._rows = QVBoxLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setSpacing(2)
        self._rows.addLayout(line)
        self.setStyleSheet("QToolButton { padding: 2px 0 }")  # so that the row is no wider than the scan
        self.overlay.setHidden(not cards)
        self.opacity.setHidden(not cards)

        editor.changed.connect(self._show_tool)
        self.finding.activated.connect(self._on_finding)
        self.overlay.currentIndexChanged.connect(self.overlay_changed)
        self.opacity.valueChanged.connect(self.overlay_changed)
        self.overlay.activated.connect(self.chosen)

    def toggle_tool(self, shape: Shape, checked: bool = False) -> None:
        self._editor.choose_tool(None if self._editor.tool == shape else shape)

    def toggle_overlay(self) -> None:
        if self.overlay.currentIndex() > 0:
            self._last_overlay = self.overlay.currentIndex()
            self.overlay.setCurrentIndex(0)
        else:
            self.overlay.setCurrentIndex(min(self._last_overlay, self.overlay.count() - 1))

    def add_beside_outlines(self, widget: QWidget) -> None:
        self._first_row.insertWidget(self._first_row.indexOf(self.outlines), widget)

    def add_row(self, widget: QWidget) -> None:
        """It is squeezed before it widens the window."""
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._rows.addWidget(widget)

    def show_findings(self, findings: Findings) -> None:
        self.finding.clear()
        self.finding.addItem(NO_FINDING, "")
        for finding in findings.items:
            self.finding.addItem(swatch(finding_colour(finding.name)), finding.name, finding.name)
            if finding.key:
                self.finding.setItemData(self.finding.count() - 1, f"Alt+{finding.key}", Qt.ItemDataRole.ToolTipRole)
        self.finding.addItem("Another…")

    def show_finding(self, name: str) -> None:
        self.offer(name)
        self.finding.setCurrentIndex(self.finding.findData(name))

    def next_finding(self) -> None:
        """The first item is no finding, and the last asks for another."""
        following = self.finding.currentIndex() % (self.finding.count() - 2) + 1
        self._choose_finding(self.finding.itemData(following))

    def offer(self, name: str) -> None:
        if self.finding.findData(name) < 0:
            self.finding.insertItem(self.finding.count() - 1, swatch(finding_colour(name)), name, name)

    def _on_finding(self, index: int) -> None:
        if index < self.finding.count() - 1:
            self._choose_finding(self.finding.itemData(index))
        else:
            self.show_finding(self._editor.finding_in_hand)
            dialogs.ask_text(self, "Another finding", "Its name:", "", self._choose_finding)

    def _choose_finding(self, typed: str) -> None:
        self.finding_chosen.emit(typed.strip()[:LONGEST_NAME])
        self.chosen.emit()

    def _show_tool(self) -> None:
        for shape, tool in self.tools.items():
            tool.setChecked(shape == self._editor.tool)


def _overlay_box(cards: Mapping[ModelId, Card]) -> QComboBox:
    """Each item's data is a model and a class. An empty class stands for whichever the model calls."""
    box = narrow_combo("Overlay", 9)
    box.setToolTip("Where the model sees most of a class (H). It shows a place even if the class is unlikely.")
    box.addItem("No overlay")
    for model, card in cards.items():
        box.addItem(f"{card.name}: its call", [model, ""])
        for name in card.classes:
            box.addItem(f"{card.name}: {name}", [model, name])
    return box


def _opacity_slider() -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setRange(10, 100)
    slider.setValue(50)
    slider.setSingleStep(10)
    slider.setAccessibleName("Opacity of the overlay")
    slider.setFixedWidth(52)
    slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return slider
