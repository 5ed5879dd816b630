"""The readers' agreement is a table with a row for each question, and a Bland–Altman plot for each number."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QWidget

from octreview.gui.common import theme
from octreview.gui.common.table_dialog import TableDialog
from octreview.gui.common.theme import button
from octreview.reports.bland_altman import Colours, plots_as_svg
from octreview.reports.readers import agreement_notes, agreement_table
from octreview.review.forms.agreement import QuestionAgreement
from octreview.review.readers.agreement import Agreement

ON_SCREEN = Colours(paper=theme.PANEL, text=theme.TEXT, grid=theme.RAISED, dots=theme.ACCENT, limits=theme.WARNING)
LEAST_PLOT_HEIGHT = 240
Action = Callable[[], object]


class AgreementDialog(TableDialog):
    def __init__(
        self, parent: QWidget, agreement: Agreement, adjudicate: Action, save_table: Action, save_plots: Action
    ) -> None:
        actions = [button("&Adjudicate", adjudicate, primary=True)] if agreement.undecided else []
        super().__init__(parent, "Agreement", agreement_notes(agreement), agreement_table(agreement), *actions)
        first_row = len(agreement.comparisons)
        self._plotted = {number: row for number, row in enumerate(agreement.questions, first_row) if row.differences}
        self.plot = QSvgWidget(self)
        self.plot.setMinimumHeight(LEAST_PLOT_HEIGHT)
        self.plot.setVisible(bool(self._plotted))
        self.save_table = button("Save the &table…", save_table)
        self.save_plots = button("Save the &plots…", save_plots)
        self.column.insertWidget(self.column.indexOf(self.view) + 1, self.plot)
        self.button_row.insertWidget(0, self.save_table)
        self.button_row.insertWidget(1, self.save_plots)
        self.save_table.setEnabled(len(self.rows) > 1)
        self.save_plots.setVisible(bool(self._plotted))
        if self._plotted:
            self._show_plot(next(iter(self._plotted.values())))
            self.view.selectionModel().currentChanged.connect(self._on_row)
            self.resize(self.width(), parent.window().height() - 40)

    def _on_row(self, index: QModelIndex) -> None:
        if row := self._plotted.get(index.row()):
            self._show_plot(row)

    def _show_plot(self, row: QuestionAgreement) -> None:
        self.plot.load(plots_as_svg([row], ON_SCREEN).encode())
        self.plot.renderer().setAspectRatioMode(Qt.AspectRatioMode.KeepAspectRatio)
