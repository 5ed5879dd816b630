"""The Training tab belongs to the window, not to a folder, since runs go on whatever is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QVBoxLayout, QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.common.theme import button, label, row
from octreview.gui.training.dialog import TrainingDialog
from octreview.gui.training.monitor import Monitor
from octreview.gui.training.run_list import RunList
from octreview.gui.training.run_page import RunPage
from octreview.training.runs.preview import Preview
from octreview.training.runs.request import Request

EMPTY = (
    "No runs yet. Choose Train a model to learn from labelled or graded scans.\nRuns go on after this window closes."
)


class TrainingTab(QSplitter):
    new_asked = Signal()

    def __init__(self, monitor: Monitor, in_use: ModelsInUse) -> None:
        super().__init__(childrenCollapsible=False)
        self.monitor = monitor
        self._in_use = in_use
        self._last_request: Request | None = None
        self._previewing = Background(self)
        self.runs = RunList()
        self.page = RunPage(monitor, in_use)
        self.new = button("Train a model…", self.new_asked.emit, primary=True)
        self.add = button("O&pen a run…", self._ask_run)
        self.add.setToolTip("Show a run or study that the command line started, here or on a cluster.")
        self.problem = label(role="warning")
        left = QWidget()
        layout = QVBoxLayout(left)
        layout.addLayout(row(self.new, self.add))
        layout.addWidget(self.runs, 1)
        layout.addWidget(self.problem)
        self._right = QStackedWidget()
        self._empty = label(EMPTY, "muted", centred=True)
        self._right.addWidget(self._empty)
        self._right.addWidget(self.page)
        self.addWidget(left)
        self.addWidget(self._right)
        self.setSizes([330, 1030])
        monitor.changed.connect(self._refresh)
        monitor.failed.connect(partial(dialogs.tell, self, "That could not be done"))
        self.runs.choice_changed.connect(self._show_choice)
        self.page.button_used.connect(self.runs.setFocus)  # or the focus would move to Cancel as Stop is disabled

    def take_focus(self) -> None:
        if self.runs.rows:
            self.runs.setFocus()
        else:
            self.new.setFocus()

    def ask_new(self, scans: Path | None, project: Path | None, reference: str) -> None:
        listed = self.monitor.listed
        earlier = [run.path for entry in reversed(listed) for run in entry.runs if run.state.phase == "finished"]
        sources = [model.source for model in self._in_use.models] + [str(path) for path in earlier]
        folder = self.monitor.watcher.queue.folder
        dialog = TrainingDialog(self, self._previewing, scans, project, sources, folder)
        dialog.form.preferred_reference = reference
        if self._last_request:
            dialog.form.fill_from(self._last_request)
        dialog.started.connect(self._start)
        dialogs.present(dialog)

    def join(self) -> None:
        for dialog in self.findChildren(TrainingDialog):
            dialog.abandon()
        self._previewing.join()
        self.monitor.join()

    def _start(self, preview: Preview) -> None:
        def create() -> Path:
            preview.request.create(preview.runs)
            return self.monitor.watcher.add(preview.request.out, queued=True)

        self._last_request = preview.request
        self.monitor.submit(create, self.runs.select_when_listed)
        self.runs.setFocus()

    def _ask_run(self) -> None:
        def add(path: Path) -> None:
            self.monitor.submit(partial(self.monitor.watcher.add, path, queued=False), self.runs.select_when_listed)

        dialogs.ask_folder(self, "Choose a run or study folder", Path.home(), add)

    def _refresh(self) -> None:
        if self.isVisible():
            self.problem.setText(self.monitor.problem)
            self.problem.setVisible(bool(self.monitor.problem))
            self.runs.show_listed(self.monitor.listed)
            self._show_choice()

    def _show_choice(self) -> None:
        current, ticked = self.runs.current, self.runs.ticked
        self.monitor.show(frozenset([*ticked, current] if current else ticked))
        self._right.setCurrentWidget(self.page if current else self._empty)
        overlaid = [run for entry in self.monitor.listed for run in entry.runs if run.path in ticked]
        for entry in self.monitor.listed:
            if entry.is_study and entry.path == current:
                self.page.show_study(entry)
            for run in entry.runs:
                if run.path == current:
                    self.page.show_run(run, entry, overlaid)

    def showEvent(self, event: QShowEvent) -> None:
        self.monitor.set_visible(True)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.monitor.set_visible(False)
