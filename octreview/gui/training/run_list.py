"""The runs and studies, newest first, each run with a box that lays it over the one on show."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from octreview.gui.common.theme import MUTED, WARNING
from octreview.gui.training.wording import brief, brief_study
from octreview.jobs.watcher import Listed


class RunList(QTreeWidget):
    choice_changed = Signal()

    def __init__(self) -> None:
        super().__init__(columnCount=2)
        self.setIndentation(14)
        self.rows: dict[Path, QTreeWidgetItem] = {}
        self._wanted: Path | None = None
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
        self._wanted = path

    def show_listed(self, listed: list[Listed]) -> None:
        self.blockSignals(True)
        paths = {path for each in listed for path in (each.path, *(run.path for run in each.runs))}
        for path in reversed([path for path in self.rows if path not in paths]):
            item = self.rows.pop(path)
            (item.parent() or self.invisibleRootItem()).removeChild(item)
        for each in listed:
            parent = (
                self._row(each.path, None, each.path.name, brief_study(each), tickable=False) if each.title else None
            )
            for run in each.runs:
                self._row(run.path, parent, run.name, brief(run), tickable=True)
        if self._wanted in self.rows:
            self.setCurrentItem(self.rows[self._wanted])
            self._wanted = None
        elif self.currentItem() is None and (first := self.topLevelItem(0)):
            self.setCurrentItem(first)
        self.blockSignals(False)

    def _row(
        self, path: Path, parent: QTreeWidgetItem | None, name: str, state: str, tickable: bool
    ) -> QTreeWidgetItem:
        if (item := self.rows.get(path)) is None:
            item = self.rows[path] = QTreeWidgetItem([name])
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
