"""This page sets all the models in use side by side, on the scans that none of them learned from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit

from octreview.analysis.cohort import Cohort
from octreview.analysis.validation.operating_point import OperatingPoint, targets_in
from octreview.analysis.validation.population import EYE, SCAN
from octreview.analysis.validation.repeated import RepeatedValidation
from octreview.analysis.validation.result import Validation
from octreview.analysis.validation.run import Wanted
from octreview.domain.classes import parse_mapping
from octreview.errors import UserError
from octreview.gui.analysis.page import Basis, TablesPage
from octreview.gui.analysis.validation.point_controls import PointControls
from octreview.gui.common.background import Background
from octreview.gui.common.theme import link_button, narrow_combo, row
from octreview.reports.drill_down import DrillDownTable
from octreview.reports.validation.names import Names
from octreview.reports.validation.remarks import remarks_on, suggested_mappings
from octreview.reports.validation.tables import Tables
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress

FIGURES, CALLS, JUDGED = "Figures", "Confusion matrices", "Judged errors"
NONE_JUDGED = "No error has been judged yet. That is done on the Errors page."


class View(NamedTuple):
    """It is what the page's controls say."""

    name: str
    column: str  # of the subgroups, if they are shown
    by: list[str]  # that column with its bands
    unit: str
    every_figure: bool
    operating: OperatingPoint | Wanted | None


class Validated(NamedTuple):
    tables: list[DrillDownTable]
    columns: Sequence[str]
    mappings: list[str]  # the usual ones that have yet to be made
    validation: Validation | None = None
    targets: Sequence[str] = ()


class ValidationPage(TablesPage):
    mapping_asked = Signal(object)  # with the mapping to add, or an empty one for the user to choose

    def __init__(self, folder: ScanFolder, background: Background, progress: Progress) -> None:
        super().__init__()
        self._progress = progress
        self._repeated = RepeatedValidation(folder)
        self._mappings: list[str] = []
        self.columns: Sequence[str] = ()
        self.viewed: dict[str, str] = {}  # the bands of each column that has been shown
        self.view = narrow_combo("What to show", 16)
        self.view.addItems([FIGURES, CALLS, JUDGED])
        self.bands = QLineEdit(placeholderText="Bands, as 50,70")
        self.bands.hide()
        self.bands.setAccessibleName("Edges of the bands")
        self.bands.setToolTip("Cut a column of numbers at these values, or type each for one group a value")
        self.bands.setMaximumWidth(self.fontMetrics().horizontalAdvance("0") * 18)
        self.unit = narrow_combo("By scan or by eye", 7)
        for unit in (SCAN, EYE):
            self.unit.addItem(f"By {unit}", unit)
        self.every_figure = QCheckBox("Every figure")
        self.usual_mapping = link_button()
        self.usual_mapping.hide()
        self.map_labels = link_button("Map labels…")
        self.point = PointControls(background)
        self.setFocusProxy(self.view)
        self.column.insertLayout(0, row(self.view, self.bands, self.unit, self.every_figure, None, self.map_labels))
        self.column.insertLayout(1, row(self.point, None, self.usual_mapping))
        self._connect()

    def _connect(self) -> None:
        self.view.activated.connect(self._on_view)
        self.bands.editingFinished.connect(self._on_bands)
        for signal in (self.unit.activated, self.every_figure.toggled, self.point.changed):
            signal.connect(self.controls_changed)
        self.map_labels.clicked.connect(lambda: self.mapping_asked.emit({}))
        self.usual_mapping.clicked.connect(lambda: self.mapping_asked.emit(parse_mapping(self._mappings)))

    def request_for(self, column: str) -> str:
        """Name a column as `--by` takes it, with any bands that have been typed for it."""
        bands = self.viewed.get(column)
        return f"{column}:{bands}" if bands else column

    def can_show(self, cohort: Cohort) -> bool:
        return True

    def computation(self) -> Callable[[Cohort], Validated]:
        column = self.view.currentData() or ""
        by = [self.request_for(column)] if column else []
        every_figure = self.every_figure.isChecked()
        view = View(self.view.currentText(), column, by, self.unit.currentData(), every_figure, self.point.operating)
        return partial(_compute, self._repeated, view, self._progress)

    def basis(self, cohort: Cohort, result: Validated) -> Basis:
        if result.validation is None:
            return super().basis(cohort, result)
        population = result.validation.population
        return Basis(len(population.entries), population.left_out, population.seen, "a model")

    def show_result(self, result: Validated) -> None:
        self.columns = result.columns
        for column in result.columns:
            if self.view.findData(column) < 0:
                self.view.addItem(f"For each {column}", column)
        self._mappings = result.mappings
        mapping = parse_mapping(result.mappings)
        offers = (f"Count {' and '.join(calls)} as {label}" for label, calls in mapping.items())
        self.usual_mapping.setText("; ".join(offers))
        self.usual_mapping.setVisible(bool(mapping))
        if result.validation:
            self.point.show_state(result.targets, result.validation.operating_point)
        self.tables.show_tables(result.tables)

    def _on_view(self) -> None:
        column = self.view.currentData()
        self.bands.setVisible(bool(column))
        if column:
            self.bands.setText(self.viewed.setdefault(column, ""))
        self.controls_changed.emit()

    def _on_bands(self) -> None:
        if column := self.view.currentData():
            self.viewed[column] = self.bands.text().strip()
            self.controls_changed.emit()


def _compute(repeated: RepeatedValidation, view: View, progress: Progress, cohort: Cohort) -> Validated:
    """A mistake or a cancellation is shown in the tables' place, so that the controls stay at hand."""
    question = cohort.question
    mappings = suggested_mappings(question)
    columns: Sequence[str] = ()
    try:
        columns = repeated.columns(question).names
        validation = repeated.validate(question, view.by, view.operating, progress)
    except UserError as error:
        return Validated([DrillDownTable(str(error))], columns, mappings)
    names = Names(validation)
    remarks = DrillDownTable("About these figures", note="\n".join(remarks_on(validation, names)))
    tables = _tables(Tables(validation, names, view.every_figure), view)
    return Validated([*tables, remarks], columns, mappings, validation, targets_in(validation.units[SCAN]))


def _tables(tables: Tables, view: View) -> list[DrillDownTable]:
    if view.column:
        return [tables.subgroups(view.column, view.unit)]
    if view.name == CALLS:
        return tables.matrices(view.unit)
    if view.name == JUDGED:
        return tables.judged() or [DrillDownTable(NONE_JUDGED)]
    return [tables.overall(view.unit), *tables.differences(view.unit)]
