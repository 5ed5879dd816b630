"""Choosing what goes into an error report, and seeing what would leave the project with it."""

from itertools import combinations

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort
from octreview.gui.common.theme import button, label, link_button, narrow_combo, row
from octreview.reports.drill_down import reference_name
from octreview.reports.error_report import USUAL_PAIR, Choices, Pair, errors_in, free_text_of, left_out_note
from octreview.reports.figures import counted, joined

MOST_CLASSES = 12  # for offering every pair
PICTURES = "Pictures show only the B-scan, without an export's header or footer. Text on or touching the scan stays."


class ReportDialog(QDialog):
    chosen = Signal(Choices)

    def __init__(self, parent: QWidget, cohort: Cohort) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export an error report")
        self._cohort, question, classes = cohort, cohort.question, cohort.scored.classes
        pairs = [pair for pair in combinations(classes[:MOST_CLASSES], 2) if set(pair) != set(USUAL_PAIR)]
        self._pairs: list[Pair] = [*[USUAL_PAIR] * (set(USUAL_PAIR) <= set(classes)), None, *pairs]
        self.errors, self.count = narrow_combo("Errors", 24), label(wrap=False)
        self.errors.addItems([" ↔ ".join(pair) if pair else "All errors" for pair in self._pairs])
        self.pseudonyms = QCheckBox("Use pseudonyms for patients and files; the key stays in the project")
        self.pseudonyms.setChecked(True)
        self.notes_heading, self.notes, self.tick_all = label(role="heading"), QListWidget(), link_button("Tick all")
        self.notes.setWordWrap(True)
        self.export = button("&Export…", self._export, primary=True)
        self.export.setDefault(True)
        basis = f"{question.card.name} against {reference_name(question.reference)}. {question.filter}."
        form = QFormLayout()
        form.addRow("Errors", row(self.errors, self.count, None))
        layout = QVBoxLayout(self)
        layout.addWidget(label(joined(basis, left_out_note(cohort), "The Analysis tab sets these."), "muted"))
        layout.addLayout(form)
        layout.addWidget(self.pseudonyms)
        layout.addWidget(label(PICTURES, "muted"))
        layout.addLayout(row(self.notes_heading, self.tick_all, stretched=self.notes_heading))
        layout.addWidget(self.notes, 1)
        layout.addLayout(row(None, self.export, button("Close", self.reject)))
        self.errors.currentIndexChanged.connect(self._show_cases)
        self.tick_all.clicked.connect(self._tick_all)
        self._show_cases()
        self.resize(680, 420)

    def _items(self) -> list[QListWidgetItem]:
        return [self.notes.item(at) for at in range(self.notes.count())]

    def _show_cases(self) -> None:
        entries = [
            self._cohort.entries[place] for place in errors_in(self._cohort, self._pairs[self.errors.currentIndex()])
        ]
        self.count.setText(counted(len(entries), "case"))
        self.notes.clear()
        self.notes.addItems(free_text_of(entries))
        for item in self._items():
            item.setCheckState(Qt.CheckState.Unchecked)
        typed = self.notes.count() > 0
        self.notes_heading.setText(
            "Readers' own words may name a patient. Only those you tick go out."
            if typed
            else "These cases have no notes."
        )
        for part in (self.notes, self.tick_all):
            part.setEnabled(typed)

    def _tick_all(self) -> None:
        for item in self._items():
            item.setCheckState(Qt.CheckState.Checked)

    def _export(self) -> None:
        ticked = {item.text() for item in self._items() if item.checkState() == Qt.CheckState.Checked}
        self.accept()
        self.chosen.emit(Choices(self._pairs[self.errors.currentIndex()], not self.pseudonyms.isChecked(), ticked))
