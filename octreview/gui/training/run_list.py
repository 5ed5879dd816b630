"""This list has the runs and studies, newest first. A run's check box lays it over the one on show."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from octreview.gui.common.theme import MUTED, WARNING
from octreview.gui.training.wording import short_status, short_study_status
from octreview.jobs.watcher import Listed


class RunList(QTreeWidget):
    choice_changed = Signal()

    def __init__(self) -> None:
        super().__init__(columnCount=2)
        self.setIndentation(14)
        self.rows: dict[Path, QTreeWidgetItem] = {}
        self._to_select: Path | None = None
        self.setAccessibleName("Runs")
        self.setHeaderLabels(["Run (tick to overlay)", "State"])
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().resizeSection(1, self.fontMetrics().horizontalAdvance("interrupted") + 12)
        self.currentItemChanged.connect(self.choice_changed)
        self.itemChanged.connect(self.choice_changed)

    @property
    def current(self) -> Path | None:
        return next((path for path, item in self.rows.items() if item is self.currentItem()), None)

    @property
    def ticked(self) -> list[Path]:
        return [path for path, item in self.rows.items() if item.checkState(0) == Qt.CheckState.Checked]

    def select_when_listed(self, path: Path) -> None:
        self._to_select = path

    def show_listed(self, listed: list[Listed]) -> None:
        self.blockSignals(True)
        self._remove_unlisted(listed)
        for entry in listed:
            parent = None
            if entry.is_study:
                parent = self._show_row(entry.path, None, entry.path.name, short_study_status(entry), tickable=False)
            for run in entry.runs:
                self._show_row(run.path, parent, run.name, short_status(run), tickable=True)
        if self._to_select in self.rows:
            self.setCurrentItem(self.rows[self._to_select])
            self._to_select = None
        elif self.currentItem() is None and self.rows:
            self.setCurrentIndex(self.model().index(0, 0))
        self.blockSignals(False)

    def _remove_unlisted(self, listed: list[Listed]) -> None:
        paths = {entry.path for entry in listed} | {run.path for entry in listed for run in entry.runs}
        for path in reversed(list(self.rows)):  # a study's runs go before the study
            if path not in paths:
                item = self.rows.pop(path)
                (item.parent() or self.invisibleRootItem()).removeChild(item)

    def _show_row(
        self, path: Path, parent: QTreeWidgetItem | None, name: str, state: str, tickable: bool
    ) -> QTreeWidgetItem:
        item = self.rows.get(path)
        if item is None:
            item = QTreeWidgetItem([name])
            self.rows[path] = item
            if tickable:
                item.setCheckState(0, Qt.CheckState.Unchecked)
            if parent:
                parent.addChild(item)
                parent.setExpanded(True)
            else:
                self.insertTopLevelItem(0, item)
        if item.text(1) != state:
            item.setText(1, state)
            item.setForeground(1, QColor(WARNING if state == "failed" else MUTED))
        return item
