"""In this dialog the user chooses what goes into an error report, and sees what would leave the project with it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort
from octreview.gui.common.theme import button, label, link_button, narrow_combo, row
from octreview.reports.drill_down import reference_name
from octreview.reports.errors.pairs import Pair, errors_in, has_judged_errors, pair_in_words, pairs_on_offer
from octreview.reports.errors.report import Choices, left_out_note
from octreview.reports.eye.scan_details import free_text_of
from octreview.support.text import counted, joined

WHAT_IS_HIDDEN = (
    "With pseudonyms, a label is named only if it is a usual diagnosis or one of the project's classes. "
    "Pictures always show the B-scan alone, with text on it blanked."
)


class ReportDialog(QDialog):
    chosen = Signal(Choices)

    def __init__(self, parent: QWidget, cohort: Cohort, can_outline: bool = False) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export an error report")
        self._cohort = cohort
        self._pairs = pairs_on_offer(cohort.scored.classes)
        self.errors = narrow_combo("Errors", 24)
        self.errors.addItems(list(map(pair_in_words, self._pairs)))
        self.count = label(wrap=False)
        self.pseudonyms = QCheckBox("Use pseudonyms for patients and files; the key stays in the project")
        self.pseudonyms.setChecked(True)
        self.outlines = QCheckBox("Draw the segmenter's layer lines, fluid and drusen on the pictures")
        self.outlines.setEnabled(can_outline)
        self.outlines.setChecked(can_outline and has_judged_errors(cohort, None))
        self.notes_heading = label(role="heading")
        self.notes = QListWidget()
        self.notes.setWordWrap(True)
        self.tick_all = link_button("Tick all")
        self.export = button("&Export…", self._export, primary=True)
        self.export.setDefault(True)
        self._lay_out()
        self.errors.currentIndexChanged.connect(self._show_cases)
        self.tick_all.clicked.connect(self._tick_all)
        self._show_cases()
        self.resize(680, 420)

    def _lay_out(self) -> None:
        question = self._cohort.question
        basis = f"{question.card.name} against {reference_name(question.reference)}. {question.filter}."
        form = QFormLayout()
        form.addRow("Errors", row(self.errors, self.count, None))
        layout = QVBoxLayout(self)
        layout.addWidget(
            label(
                joined(basis, left_out_note(self._cohort.left_out, question.noun), "The Analysis tab sets these."),
                "muted",
            )
        )
        layout.addLayout(form)
        layout.addWidget(self.outlines)
        layout.addWidget(self.pseudonyms)
        layout.addWidget(label(WHAT_IS_HIDDEN, "muted"))
        layout.addLayout(row(self.notes_heading, self.tick_all, stretched=self.notes_heading))
        layout.addWidget(self.notes, 1)
        layout.addLayout(row(None, self.export, button("Close", self.reject)))

    def choose_pair(self, pair: Pair) -> None:
        if pair in self._pairs:
            self.errors.setCurrentIndex(self._pairs.index(pair))

    @property
    def _pair(self) -> Pair:
        return self._pairs[self.errors.currentIndex()]

    def _note_items(self) -> list[QListWidgetItem]:
        return [self.notes.item(index) for index in range(self.notes.count())]

    def _show_cases(self) -> None:
        entries = [self._cohort.entries[position] for position in errors_in(self._cohort, self._pair)]
        self.count.setText(counted(len(entries), "case"))
        texts = free_text_of(entries)
        self.notes.clear()
        self.notes.addItems(texts)
        for item in self._note_items():
            item.setCheckState(Qt.CheckState.Unchecked)
        if texts:
            self.notes_heading.setText("Readers' own words may name a patient. Only those you tick go out.")
        else:
            self.notes_heading.setText("These cases have no notes.")
        self.notes.setEnabled(bool(texts))
        self.tick_all.setEnabled(bool(texts))

    def _tick_all(self) -> None:
        for item in self._note_items():
            item.setCheckState(Qt.CheckState.Checked)

    def _export(self) -> None:
        ticked = {item.text() for item in self._note_items() if item.checkState() == Qt.CheckState.Checked}
        self.accept()
        identify = not self.pseudonyms.isChecked()
        self.chosen.emit(Choices(self._pair, identify=identify, free_text=ticked, outlines=self.outlines.isChecked()))
