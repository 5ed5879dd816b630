"""Above the scan are the marking tools, the switch for outlines, and the choice of a model's overlay."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QSlider, QToolButton, QWidget

from octreview.domain.prediction import ModelId
from octreview.gui.common import dialogs
from octreview.gui.common.theme import narrow_combo, row, toggle_button
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.models.card import Card
from octreview.review.marks import FINDINGS, Shape

TOOL_KEYS: dict[Shape, str] = {"box": "B", "polygon": "Y", "point": "D", "caliper": "M"}
LONGEST_FINDING = 80


class ToolBar(QWidget):
    overlay_changed = Signal()
    chosen = Signal()  # the keyboard can go back to the scans

    def __init__(self, editor: MarkEditor, cards: Mapping[ModelId, Card]) -> None:
        super().__init__()
        self._editor = editor
        self._last_overlay = 1  # the item that the key brings back
        self.tools: dict[Shape, QToolButton] = {}
        for shape, key in TOOL_KEYS.items():
            self.tools[shape] = toggle_button(shape.capitalize(), f"{shape.capitalize()} ({key})")
            self.tools[shape].clicked.connect(partial(self.toggle_tool, shape))
        self.finding = narrow_combo("Finding", 9)
        self.finding.addItems([*FINDINGS, "Another…"])
        self.finding.setToolTip("What the next mark shows, or the selected one (T)")
        self.outlines = toggle_button("Outlines", "Layer lines, fluid and drusen (J)")
        self.overlay = _overlay_box(cards)
        self.opacity = _opacity_slider()
        line = row(*self.tools.values(), self.finding, None, self.outlines, self.overlay, self.opacity)
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(4)
        self.setLayout(line)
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

    def next_finding(self) -> None:
        following = (self.finding.currentIndex() + 1) % self._finding_count
        self._choose_finding(self.finding.itemText(following))

    def offer(self, finding: str) -> None:
        if finding and self.finding.findText(finding) < 0:
            self.finding.insertItem(self._finding_count, finding)

    @property
    def _finding_count(self) -> int:
        """The last item is no finding, but asks for another."""
        return self.finding.count() - 1

    def _on_finding(self, index: int) -> None:
        if index < self._finding_count:
            self._choose_finding(self.finding.currentText())
        else:
            self.finding.setCurrentText(self._editor.finding)
            dialogs.ask_text(self, "Another finding", "Its name:", "", self._choose_finding)

    def _choose_finding(self, typed: str) -> None:
        name = typed.strip()[:LONGEST_FINDING]
        if name:
            self.offer(name)
            self.finding.setCurrentText(name)
            self._editor.finding = name
            self._editor.rename_selected()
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
