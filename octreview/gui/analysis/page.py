"""Each page of the Analysis tab computes a result in the background, and then shows it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Reason, Subset
from octreview.gui.analysis.drill_down_view import DrillDownPanel
from octreview.review.entry import Entry


class Basis(NamedTuple):
    """It says which scans a page's figures rest on."""

    scored: int
    left_out: Mapping[Reason, list[Entry]]
    seen: int  # scans of patients that were learned from, whether left out or not
    learner: str = "the model"


class Page(QWidget):
    opened = Signal(Subset)
    controls_changed = Signal()

    def can_show(self, cohort: Cohort) -> bool:
        """Most pages need scans that have both a call and a reference."""
        return bool(cohort.entries)

    def computation(self) -> Callable[[Cohort], Any]:
        """Read the page's controls, and return the function to run in the background. That must not touch a widget."""
        raise NotImplementedError

    def show_result(self, result: Any) -> None:
        raise NotImplementedError

    def basis(self, cohort: Cohort, result: Any) -> Basis:
        return Basis(len(cohort.entries), cohort.left_out, cohort.seen)

    def pictures(self) -> dict[str, QWidget]:
        """Return the widgets that can be saved as pictures, by name."""
        return {}


class TablesPage(Page):
    """This page's result is a list of drill-down tables."""

    def __init__(self) -> None:
        super().__init__()
        self.tables = DrillDownPanel()
        self.tables.opened.connect(self.opened)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.addWidget(self.tables, 1)

    def show_result(self, result: Any) -> None:
        self.tables.show_tables(result)
