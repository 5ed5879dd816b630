"""In this dialog the user chooses the subgroups of a validation report, and whether it may name anyone."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from octreview.gui.common.theme import button, label, row
from octreview.reports.validation.files import ABOUT_NUMBERED_GROUPS

CONTENTS = (
    "The report has every model's figures by scan and by eye, the confusion matrices, any operating point and the "
    "judged errors. It lists no case: the Errors page exports those."
)


class ValidationDialog(QDialog):
    chosen = Signal(list, bool)  # the columns, and whether to give real names

    def __init__(self, parent: QWidget, columns: Sequence[str], ticked: Collection[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a validation report")
        self.columns = QListWidget()
        self.columns.setAccessibleName("Subgroups")
        for column in columns:
            item = QListWidgetItem(column, self.columns)
            item.setCheckState(Qt.CheckState.Checked if column in ticked else Qt.CheckState.Unchecked)
        self.pseudonyms = QCheckBox("Hide whatever could name a patient")
        self.pseudonyms.setChecked(True)
        self.export = button("&Export…", self._export, primary=True)
        self.export.setDefault(True)
        layout = QVBoxLayout(self)
        layout.addWidget(label(CONTENTS, "muted"))
        layout.addWidget(label("Break the figures down by", "heading"))
        layout.addWidget(self.columns, 1)
        layout.addWidget(self.pseudonyms)
        layout.addWidget(label(f"{ABOUT_NUMBERED_GROUPS} So has a model other than a starter.", "muted"))
        layout.addLayout(row(None, self.export, button("Close", self.reject)))
        self.resize(520, 400)

    def _export(self) -> None:
        items = map(self.columns.item, range(self.columns.count()))
        columns = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
        self.accept()
        self.chosen.emit(columns, not self.pseudonyms.isChecked())
