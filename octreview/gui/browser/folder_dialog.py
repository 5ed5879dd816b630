"""This dialog shows what was recognised in the open folder, and lets the user correct it."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QFrame,
    QLabel,
    QPlainTextEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from octreview.domain.classes import USUAL_MAPPINGS, ClassMap, class_of
from octreview.errors import UserError
from octreview.gui.browser.protocol_form import ProtocolForm
from octreview.gui.common import dialogs
from octreview.gui.common.theme import button, label, row
from octreview.models.card import Card
from octreview.reports.figures import shortened
from octreview.reports.folder_summary import FolderSummary
from octreview.scans.corrections import NO_TABLE, Corrections
from octreview.support.text import counted

LABEL_ORIGINS = {
    "recognised": "As recognised",
    "own folder": "The name of the scan's own folder",
    "top folder": "The name of the first folder in its path",
    "none": "Unknown",
}
PATIENT_ORIGINS = LABEL_ORIGINS | {
    "own folder": "The name of the scan's own folder, where the file gives no id",
    "top folder": "The name of the first folder in its path, where the file gives no id",
}
TABLES = {"": "Any in the folder with file, label or patient columns", NO_TABLE: "None"}
MOST_MAPPED = 30


def labels_unknown_to_models(summary: FolderSummary, cards: Sequence[Card]) -> list[str]:
    """Return the labels that some model does not know, the commonest first."""
    names = (name for name, _ in summary.labels.most_common())
    return [name for name in names if any(class_of(name, card.classes) not in card.classes for card in cards)]


class FolderDialog(QDialog):
    corrected = Signal(Corrections)

    def __init__(
        self, parent: QWidget, root: Path, summary: FolderSummary, corrections: Corrections, cards: Sequence[Card]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("About this folder")
        self._root = root
        self._corrections = corrections
        self._cards = cards
        lines = [*summary.recognised, *summary.skipped]
        self.text = QPlainTextEdit("\n".join(lines), readOnly=True, tabChangesFocus=True)
        self.problem = label("\n".join(summary.warnings), "warning")
        self.labels = _combo_box(LABEL_ORIGINS, corrections.labels)
        self.patients = _combo_box(PATIENT_ORIGINS, corrections.patients)
        self.table = _combo_box({corrections.table: Path(corrections.table).name} | TABLES, corrections.table)
        self.choose_table = button("Choose…", self._ask_table)
        self.slices = QCheckBox("Numbered pictures that look like neighbouring slices are one volume")
        self.slices.setChecked(corrections.slices)
        self.protocol = ProtocolForm(corrections.protocol)
        unknown = labels_unknown_to_models(summary, cards)[:MOST_MAPPED]
        self.mappings = {name: self._mapping_box(name) for name in unknown}
        self.apply = button("&Apply", self._apply, primary=True)

        layout = QVBoxLayout(self)
        layout.addWidget(label(summary.headline, "heading"))
        layout.addWidget(self.text, 2)
        layout.addWidget(self.problem)
        layout.addWidget(self._form(summary), 3)
        layout.addLayout(row(None, self.apply, button("Close", self.reject)))
        self.problem.setVisible(bool(summary.warnings))
        self.labels.setFocus()
        self.resize(760, 560)

    def _form(self, summary: FolderSummary) -> QScrollArea:
        page = QWidget()
        form = QFormLayout(page)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("&Labels", self.labels)
        form.addRow("&Patients", self.patients)
        form.addRow("Table", row(self.table, self.choose_table, stretched=self.table))
        form.addRow("", self.slices)
        scanner = QLabel("&Scanner protocol")
        scanner.setBuddy(self.protocol.choice)
        form.addRow(scanner, self.protocol)
        if self.mappings:
            form.addRow(label("Labels that a model does not know. Which of its calls is right?", "heading"))
        for name, box in self.mappings.items():
            form.addRow(label(f"{shortened(name, 20)} ({counted(summary.labels[name], 'scan')})", wrap=False), box)
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QFrame.Shape.NoFrame)
        area.setWidget(page)
        return area

    def _mapping_box(self, name: str) -> QComboBox:
        """Offer the usual mapping of a label, each single class, and the mapping that it has now."""
        classes = [call for card in self._cards if name not in card.classes for call in card.classes]
        current = self._corrections.mapping.get(name, ())
        offered: list[tuple[str, ...]] = []
        if name in USUAL_MAPPINGS and set(USUAL_MAPPINGS[name]) <= set(classes):
            offered.append(USUAL_MAPPINGS[name])
        offered += [(call,) for call in classes]
        if current:
            offered.append(current)
        options = {",".join(calls): " or ".join(calls) for calls in offered}
        box = _combo_box({"": "None: leave these scans out of its figures"} | options, ",".join(current))
        box.setAccessibleName(name)
        return box

    def _ask_table(self) -> None:
        def add(path: Path) -> None:
            self.table.addItem(path.name, str(path))
            self.table.setCurrentIndex(self.table.count() - 1)

        dialogs.ask_table(self, self._root, add)

    def _chosen_mapping(self) -> dict[str, tuple[str, ...]]:
        mapping = dict(self._corrections.mapping)
        for name, box in self.mappings.items():
            if calls := box.currentData():
                mapping[name] = tuple(calls.split(","))
            else:
                mapping.pop(name, None)
        return mapping

    def _apply(self) -> None:
        mapping = self._chosen_mapping()
        try:
            protocol = self.protocol.chosen()
            for card in self._cards:
                ClassMap(card.classes, mapping)  # it refuses labels whose classes partly overlap
        except UserError as error:
            self.problem.setText(str(error))
            self.problem.show()
            return
        corrections = Corrections(
            labels=self.labels.currentData(),
            patients=self.patients.currentData(),
            table=self.table.currentData(),
            slices=self.slices.isChecked(),
            mapping=mapping,
            crops=self._corrections.crops,
            protocol=protocol,
        )
        self.corrected.emit(corrections)
        self.accept()


def _combo_box(options: dict[str, str], current: str) -> QComboBox:
    box = QComboBox()
    for value, text in options.items():
        box.addItem(text, value)
    box.setCurrentIndex(box.findData(current))
    return box
