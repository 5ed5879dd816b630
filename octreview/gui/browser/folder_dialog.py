"""What was recognised in the open folder, with the means to correct it."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QFrame,
    QPlainTextEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from octreview.domain.classes import USUAL_MAPPINGS, ClassMap, class_of
from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.theme import button, label, row
from octreview.models.card import Card
from octreview.reports.figures import counted, shortened
from octreview.reports.folder_summary import FolderSummary
from octreview.scans.corrections import NO_TABLE, Corrections

ORIGINS = {
    "recognised": "As recognised",
    "own folder": "The name of the scan's own folder",
    "top folder": "The name of the first folder in its path",
    "none": "Unknown",
}
MOST_MAPPED = 30


def foreign_labels(summary: FolderSummary, cards: Sequence[Card]) -> list[str]:
    """Those that some model does not know, the commonest first."""
    names = (name for name, _ in summary.labels.most_common())
    return [name for name in names if any(class_of(name, card.classes) not in card.classes for card in cards)]


class FolderDialog(QDialog):
    corrected = Signal(Corrections)

    def __init__(
        self, parent: QWidget, root: Path, summary: FolderSummary, layout: Corrections, cards: Sequence[Card]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("About this folder")
        self._root, self._layout, self._cards = root, layout, cards
        self.text = QPlainTextEdit(
            "\n".join([*summary.recognised, *summary.skipped]), readOnly=True, tabChangesFocus=True
        )
        self.problem = label("\n".join(summary.warnings), "warning")
        self.labels, self.patients = _choice(ORIGINS, layout.labels), _choice(ORIGINS, layout.patients)
        tables = {"": "Any in the folder with file, label or patient columns", NO_TABLE: "None"}
        self.table = _choice({layout.table: Path(layout.table).name} | tables, layout.table)
        self.slices = QCheckBox("Consecutively numbered pictures in a folder are one volume")
        self.slices.setChecked(layout.slices)
        self.mappings: dict[str, QComboBox] = {}
        self.apply = button("&Apply", self._apply, primary=True)
        self.choose_table = button("Choose…", self._ask_table)

        form = QFormLayout(page := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("&Labels", self.labels)
        form.addRow("&Patients", self.patients)
        form.addRow("Table", row(self.table, self.choose_table, stretched=self.table))
        form.addRow("", self.slices)
        if foreign := foreign_labels(summary, cards)[:MOST_MAPPED]:
            form.addRow(label("Labels that a model does not know. Which of its calls is right?", "heading"))
        for name in foreign:
            self.mappings[name] = self._mapping(name)
            form.addRow(
                label(f"{shortened(name, 20)} ({counted(summary.labels[name], 'scan')})", wrap=False),
                self.mappings[name],
            )
        corrections = QScrollArea(widgetResizable=True)
        corrections.setFrameShape(QFrame.Shape.NoFrame)
        corrections.setWidget(page)
        whole = QVBoxLayout(self)
        whole.addWidget(label(summary.headline, "heading"))
        whole.addWidget(self.text, 2)
        whole.addWidget(self.problem)
        whole.addWidget(corrections, 3)
        whole.addLayout(row(None, self.apply, button("Close", self.reject)))
        self.problem.setVisible(bool(summary.warnings))
        self.labels.setFocus()
        self.resize(760, 560)

    def _mapping(self, name: str) -> QComboBox:
        classes = list(dict.fromkeys(each for card in self._cards if name not in card.classes for each in card.classes))
        usual = [USUAL_MAPPINGS[name]] if set(USUAL_MAPPINGS.get(name, "?")) <= set(classes) else []
        current = self._layout.mapping.get(name, ())
        options = {",".join(calls): " or ".join(calls) for calls in (*usual, *zip(classes), current) if calls}
        choice = _choice({"": "None: leave these scans out of its figures"} | options, ",".join(current))
        choice.setAccessibleName(name)
        return choice

    def _ask_table(self) -> None:
        def add(path: Path) -> None:
            self.table.addItem(path.name, str(path))
            self.table.setCurrentIndex(self.table.count() - 1)

        dialogs.ask_table(self, self._root, add)

    def _apply(self) -> None:
        chosen = {name: tuple(filter(None, box.currentData().split(","))) for name, box in self.mappings.items()}
        mapping = {name: calls for name, calls in (self._layout.mapping | chosen).items() if calls}
        try:
            for card in self._cards:
                ClassMap(card.classes, mapping)
        except UserError as error:
            self.problem.setText(str(error))
            self.problem.show()
            return
        choices = {name: getattr(self, name).currentData() for name in ("labels", "patients", "table")}
        self.corrected.emit(
            Corrections(**choices, slices=self.slices.isChecked(), mapping=mapping, crops=self._layout.crops)
        )
        self.accept()


def _choice(options: dict[str, str], current: str) -> QComboBox:
    box = QComboBox()
    for value, text in options.items():
        box.addItem(text, value)
    box.setCurrentIndex(box.findData(current))
    return box
