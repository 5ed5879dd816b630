"""The user says which finding each number of some masks stands for."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QScrollArea, QWidget

from octreview.review.drawing.findings import LONGEST_NAME, Findings
from octreview.review.outline_exchange.legend import NOTHING, Legend, mask_class_named


class LegendForm(QScrollArea):
    """Every number starts without a meaning, since data sets number their masks differently."""

    changed = Signal()

    def __init__(self, numbers: Sequence[int], findings: Findings, earlier: Legend | None = None) -> None:
        super().__init__(widgetResizable=True)
        self._findings = findings
        self.boxes: dict[int, QComboBox] = {}
        page = QWidget()
        form = QFormLayout(page)
        for number in sorted({*numbers, *(earlier or ())}):
            box = QComboBox(editable=True)
            box.addItems([NOTHING, *findings.names])
            box.setCurrentIndex(-1)
            if line := box.lineEdit():
                line.setPlaceholderText("Choose a finding, or type a new one")
                line.setMaxLength(LONGEST_NAME)
            if earlier and number in earlier:
                mask_class = earlier[number]
                box.setCurrentText(mask_class.name if mask_class else NOTHING)
            box.currentTextChanged.connect(self.changed)
            form.addRow(f"{number} is", box)
            self.boxes[number] = box
        self.setWidget(page)

    @property
    def is_complete(self) -> bool:
        return all(box.currentText().strip() for box in self.boxes.values())

    @property
    def legend(self) -> Legend:
        names = {number: box.currentText().strip() for number, box in self.boxes.items()}
        return {number: mask_class_named(name, self._findings) for number, name in names.items()}
