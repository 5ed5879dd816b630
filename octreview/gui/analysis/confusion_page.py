"""This page shows the confusion matrices, one at a time."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Subset
from octreview.analysis.matrices import Matrix, matrices
from octreview.evaluation.metrics import overall_metrics
from octreview.evaluation.summary import defined
from octreview.gui.analysis.confusion_matrix import ConfusionMatrix
from octreview.gui.analysis.page import Page
from octreview.gui.common.theme import label, narrow_combo, row
from octreview.reports.figures import WITHOUT_CLASS_NOTE, percent
from octreview.support.text import counted, joined


class Confusions(NamedTuple):
    noun: str  # "label" or "grade"
    matrices: dict[str, Matrix]


class ConfusionPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self._matrices: dict[str, Matrix] = {}
        self._noun = ""
        self.level = narrow_combo("Which matrix", 10)
        self.shares = QCheckBox("Row shares")
        self.summary = label(role="heading")
        self.axes = label(role="muted")
        self.table = ConfusionMatrix()
        self.setFocusProxy(self.table)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.summary, self.level, self.shares, stretched=self.summary))
        layout.addWidget(self.axes)
        layout.addWidget(self.table, 1)
        self.level.activated.connect(self._draw)
        self.shares.toggled.connect(self._draw)
        self.table.chosen.connect(self._open)

    @property
    def matrix(self) -> Matrix:
        return self._matrices[self.level.currentText()]

    def computation(self) -> Callable[[Cohort], Confusions]:
        return lambda cohort: Confusions(cohort.question.noun, matrices(cohort))

    def show_result(self, result: Confusions) -> None:
        if list(result.matrices) != list(self._matrices):
            chosen = self.level.currentText()
            self.level.clear()
            self.level.addItems(list(result.matrices))
            self.level.setCurrentText(chosen)
        self._noun, self._matrices = result
        self.level.setVisible(len(self._matrices) > 1)
        self._draw()

    def pictures(self) -> dict[str, QWidget]:
        return {"Confusion matrix": self.table}

    def _draw(self) -> None:
        if not self._matrices:
            return
        matrix = self.matrix
        counts = matrix.counts
        figures = {name: percent(defined(value)) for name, value in overall_metrics(counts).items()}
        total = counted(counts.sum(), matrix.unit)
        self.summary.setText(
            f"{total}: accuracy {figures['accuracy']}, balanced accuracy {figures['balanced_accuracy']}"
        )
        axes = f"Rows: the {self._noun}. Columns: the call. Click a cell to list its scans."
        has_scans_without_class = matrix.full_counts[:, len(matrix.classes) :].any()
        self.axes.setText(joined(axes, matrix.note, WITHOUT_CLASS_NOTE if has_scans_without_class else ""))
        self.table.show_matrix(matrix, self.shares.isChecked())

    def _open(self, truth_index: int, call_index: int) -> None:
        truth = self.matrix.labels[truth_index]
        call = self.matrix.columns[call_index]
        title = f"{self._noun.capitalize()} {truth}, called {call}"
        self.opened.emit(Subset(title, self.matrix.cells.get((truth, call), [])))
