"""This dialog edits the project's findings, with their colours and keys."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QDialog,
    QHeaderView,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from octreview.domain.outline import LESION_NAMES, MaskClass
from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.theme import button, label, row
from octreview.gui.viewer.mask_image import swatch, usual_colour
from octreview.review.drawing.findings import KEYS, Finding, Findings, checked_findings

COLUMNS = ("Finding", "Colour", "Key", "Measured as", "Number")
EXPLANATION = (
    "Marks and masks name these findings. The number is a finding's value in exported masks. "
    "Changing or removing a finding leaves what has been drawn as it is."
)


class FindingsDialog(QDialog):
    def __init__(self, parent: QWidget, findings: Findings, on_save: Callable[[Findings], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Findings")
        self._items = list(findings.items)
        self._on_save = on_save
        self.table = QTableWidget(0, len(COLUMNS))
        self.table.setHorizontalHeaderLabels(COLUMNS)
        self.table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.table.setTabKeyNavigation(False)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.problem = label(role="warning")
        ask_name = partial(dialogs.ask_text, self, "Another finding", "Its name:", "", self.add)
        self.save = button("&Save", self._save, primary=True)
        buttons = (
            button("&Add…", ask_name),
            button("&Remove", self._remove),
            None,
            self.save,
            button("Cancel", self.reject),
        )
        layout = QVBoxLayout(self)
        for widget in (label(EXPLANATION, "muted"), self.table, self.problem):
            layout.addWidget(widget)
        layout.addLayout(row(*buttons))
        self.resize(640, 400)
        self._fill()

    def add(self, name: str) -> None:
        try:
            self._items = list(checked_findings(self._items).including([MaskClass(name.strip())]).items)
        except UserError as error:
            self.problem.setText(str(error))
        else:
            self._fill()

    def change(self, place: int, field: str, value: object) -> None:
        self._items[place] = self._items[place].model_copy(update={field: value})
        self.problem.clear()

    def _fill(self) -> None:
        self.problem.clear()
        self.table.setRowCount(len(self._items))
        keys = {"None": "", **{f"Alt+{key}": key for key in KEYS}}
        lesions = {"Not measured": None, **{name: lesion for lesion, name in LESION_NAMES.items()}}
        for place, finding in enumerate(self._items):
            for column, text in ((0, finding.name), (4, str(finding.number))):
                item = QTableWidgetItem(text)
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.table.setItem(place, column, item)
            self.table.setCellWidget(place, 1, self._colour_button(place, finding))
            self.table.setCellWidget(place, 2, self._choice(place, "key", keys))
            self.table.setCellWidget(place, 3, self._choice(place, "lesion", lesions))

    def _choice(self, place: int, field: str, values: dict) -> QComboBox:
        box = QComboBox()
        box.setAccessibleName(f"{field.capitalize()} of {self._items[place].name}")
        box.addItems(list(values))
        box.setCurrentIndex(list(values.values()).index(getattr(self._items[place], field)))
        box.currentTextChanged.connect(lambda text: self.change(place, field, values[text]))
        return box

    def _colour_button(self, place: int, finding: Finding) -> QPushButton:
        colour = finding.colour or usual_colour(finding.name)

        def use(chosen: QColor) -> None:
            self.change(place, "colour", chosen.name())
            self._fill()

        def ask() -> None:
            dialog = QColorDialog(QColor(colour), self)
            dialog.colorSelected.connect(use)
            dialogs.present(dialog)

        widget = button("", ask)
        widget.setIcon(swatch(colour))
        widget.setAccessibleName(f"Colour of {finding.name}")
        return widget

    def _remove(self) -> None:
        if self.table.currentRow() >= 0 and len(self._items) > 1:
            del self._items[self.table.currentRow()]
            self._fill()

    def _save(self) -> None:
        try:
            findings = checked_findings(self._items)
        except UserError as error:
            self.problem.setText(str(error))
            return
        self._on_save(findings)
        self.accept()
