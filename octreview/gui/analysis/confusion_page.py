"""The confusion matrices."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Subset
from octreview.analysis.matrices import Matrix, matrices
from octreview.evaluation.metrics import overall_metrics
from octreview.evaluation.summary import defined
from octreview.gui.analysis.confusion_matrix import ConfusionMatrix
from octreview.gui.analysis.page import Page
from octreview.gui.common.theme import label, narrow_combo, row
from octreview.reports.figures import counted, joined, percent


class ConfusionPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self._matrices: dict[str, Matrix] = {}
        self._noun = ""
        self.level, self.shares = narrow_combo("Which matrix", 9), QCheckBox("Row shares")
        self.summary, self.axes, self.table = label(role="heading"), label(role="muted"), ConfusionMatrix()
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

    def work(self) -> Callable[[Cohort], tuple[str, dict[str, Matrix]]]:
        return lambda cohort: (cohort.question.noun, matrices(cohort))

    def show_result(self, result: tuple[str, dict[str, Matrix]]) -> None:
        chosen, before = self.level.currentText(), list(self._matrices)
        self._noun, self._matrices = result
        if list(self._matrices) != before:
            self.level.clear()
            self.level.addItems(list(self._matrices))
            self.level.setCurrentText(chosen)
        self.level.setVisible(len(self._matrices) > 1)
        self._draw()

    def pictures(self) -> dict[str, QWidget]:
        return {"Confusion matrix": self.table}

    def _draw(self) -> None:
        if not self._matrices:
            return
        matrix, counts = self.matrix, self.matrix.counts
        figures = {name: percent(defined(value)) for name, value in overall_metrics(counts).items()}
        whole = counted(counts.sum(), matrix.unit)
        self.summary.setText(
            f"{whole}: accuracy {figures['accuracy']}, balanced accuracy {figures['balanced_accuracy']}"
        )
        self.axes.setText(
            joined(f"Rows: the {self._noun}. Columns: the call. Click a cell to list its scans.", matrix.note)
        )
        self.table.show_counts(matrix.classes, counts, self.shares.isChecked())

    def _open(self, line: int, column: int) -> None:
        truth, call = self.matrix.classes[line], self.matrix.classes[column]
        self.opened.emit(
            Subset(f"{self._noun.capitalize()} {truth}, called {call}", self.matrix.cells.get((truth, call), []))
        )
