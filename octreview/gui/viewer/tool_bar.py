"""Above the scan: the marking tools and the model's overlay."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QToolButton, QWidget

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
        self._editor, self._last_overlay = editor, 1
        self.tools: dict[Shape, QToolButton] = {}
        for shape, key in TOOL_KEYS.items():
            tool = self.tools[shape] = toggle_button(shape.capitalize(), f"{shape.capitalize()} ({key})")
            tool.clicked.connect(partial(self.toggle_tool, shape))
        self.finding, self.overlay = narrow_combo("Finding", 9), narrow_combo("Overlay", 9)
        self.finding.addItems([*FINDINGS, "Another…"])
        self.finding.setToolTip("What the next mark shows, or the selected one (T)")
        self.overlay.addItem("No overlay")
        self.overlay.setToolTip(
            "Where the model sees most of a class (H). It shows a place even if the class is unlikely."
        )
        for model, card in cards.items():
            for name in ("", *card.classes):
                self.overlay.addItem(f"{card.name}: {name or 'its call'}", [model, name])
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setValue(50)
        self.opacity.setSingleStep(10)
        self.opacity.setAccessibleName("Opacity of the overlay")
        self.opacity.setFixedWidth(64)
        self.opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(line := row(*self.tools.values(), self.finding, None, self.overlay, self.opacity))
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(4)
        for part in (self.overlay, self.opacity):
            part.setHidden(not cards)

        editor.changed.connect(self._show_tool)
        self.finding.activated.connect(self._on_finding)
        self.overlay.currentIndexChanged.connect(self.overlay_changed)
        self.opacity.valueChanged.connect(self.overlay_changed)
        self.overlay.activated.connect(self.chosen)

    def toggle_tool(self, shape: Shape, checked: bool = False) -> None:
        self._editor.choose_tool(None if self._editor.tool == shape else shape)

    def toggle_overlay(self) -> None:
        shown = self.overlay.currentIndex()
        self._last_overlay = shown or self._last_overlay
        self.overlay.setCurrentIndex(0 if shown else min(self._last_overlay, self.overlay.count() - 1))

    def next_finding(self) -> None:
        self._choose_finding(self.finding.itemText((self.finding.currentIndex() + 1) % (self.finding.count() - 1)))

    def offer(self, finding: str) -> None:
        if finding and self.finding.findText(finding) < 0:
            self.finding.insertItem(self.finding.count() - 1, finding)

    def _on_finding(self, index: int) -> None:
        if index < self.finding.count() - 1:
            self._choose_finding(self.finding.currentText())
        else:
            self.finding.setCurrentText(self._editor.finding)
            dialogs.ask_text(self, "Another finding", "Its name:", "", self._choose_finding)

    def _choose_finding(self, name: str) -> None:
        if name := name.strip()[:LONGEST_FINDING]:
            self.offer(name)
            self.finding.setCurrentText(name)
            self._editor.finding = name
            self._editor.rename_selected()
        self.chosen.emit()

    def _show_tool(self) -> None:
        for shape, tool in self.tools.items():
            tool.setChecked(shape == self._editor.tool)
