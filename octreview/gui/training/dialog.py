"""This dialog starts a run or a study."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from octreview.errors import UserError
from octreview.gui.common.background import Background
from octreview.gui.common.theme import button, label, link_button, row
from octreview.gui.training import choices
from octreview.gui.training.preview_pane import PreviewPane
from octreview.gui.training.request_form import RequestForm
from octreview.training.data.split import PatientsUnknown
from octreview.training.runs.preview import Preview, Previewer
from octreview.training.runs.request import Request

PREVIEW_DELAY_MS = 200
COMMAND_LINES = 2


class TrainingDialog(QDialog):
    """Start is offered only for the very request whose preview is on screen."""

    started = Signal(Preview)

    def __init__(
        self,
        parent: QWidget,
        background: Background,
        scans: Path | None,
        project: Path | None,
        models: list[str],
        save_in: Path,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train a model")
        self.preview: Preview | None = None
        self.settled = False  # whether the pane answers the form as it now stands
        self._background = background
        self._previewer = Previewer()
        self._wanted: Request | None = None
        self._progress_text = ""  # written by the background thread
        self._gpus_asked = False
        self.form = RequestForm(background, project, models, save_in)
        self.pane = PreviewPane(background)
        self.command = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.command.setAccessibleName("The same as a command")
        self.command.setFixedHeight((COMMAND_LINES + 1) * self.fontMetrics().height())
        self.start = button("&Start", self._start, primary=True)
        self.start.setDefault(True)
        self._lay_out()
        self.resize((parent.window().size() - QSize(40, 40)).boundedTo(QSize(1150, 860)))

        self._preview_timer = QTimer(self, singleShot=True, interval=PREVIEW_DELAY_MS)
        self._preview_timer.timeout.connect(self._ask_preview)
        self._progress_timer = QTimer(self, interval=PREVIEW_DELAY_MS)
        self._progress_timer.timeout.connect(lambda: self.pane.show_message(self._progress_text))
        self.form.changed.connect(self._on_change)
        self.pane.by_scan.toggled.connect(self._on_change)
        self.pane.choose_table.clicked.connect(self.form.ask_table)
        self.finished.connect(self.abandon)
        if scans:
            self.form.set_folder(scans)
        self._on_change()

    def _lay_out(self) -> None:
        copy = link_button("Copy")
        copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(self.command.toPlainText()))
        sides = QHBoxLayout()
        sides.setSpacing(22)
        sides.addWidget(self.form, 1)
        sides.addWidget(self.pane, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(sides, 1)
        layout.addLayout(row(label("The same as a command", "muted", wrap=False), copy, None))
        layout.addLayout(row(self.command, self.start, button("Close", self.reject), stretched=self.command))

    def abandon(self) -> None:
        """Let any preview that is being worked out end early."""
        self._wanted = None
        self._preview_timer.stop()
        self.pane.augmentation.show_run(None)

    def _on_change(self) -> None:
        self.preview = None
        self.settled = False
        self.start.setEnabled(False)
        self._preview_timer.start()

    def _ask_preview(self) -> None:
        self._progress_text = "Looking at the scans…"
        self._progress_timer.start()
        if self.form.loading:
            return  # it emits `changed` once it has its answers
        try:
            request = self.form.request(self.pane.by_scan.isChecked())
        except UserError as error:
            self._wanted = None
            self.command.clear()
            self._show(None, str(error))
            return
        self._wanted = request
        self.command.setPlainText(request.command())
        show = partial(self._show, request)
        self._background.run(partial(self._make_preview, request), show, show, self)

    def _make_preview(self, request: Request) -> Preview | PatientsUnknown:
        def progress(task: str, done: int, total: int) -> None:
            wanted = self._wanted
            if wanted is None or wanted.label_source != request.label_source:
                raise UserError("No longer wanted.")
            self._progress_text = f"{task}: {done:,} of {total:,}" if done < total else "Splitting by patient…"

        try:
            return self._previewer.preview(request, progress)
        except PatientsUnknown as error:
            return error

    def _show(self, request: Request | None, outcome: Preview | PatientsUnknown | str) -> None:
        if request is not self._wanted or self._preview_timer.isActive():
            return
        self._progress_timer.stop()
        self.settled = True
        if isinstance(outcome, Preview):
            self.preview = outcome
            self.pane.show_preview(outcome)
        elif isinstance(outcome, PatientsUnknown):
            self.pane.show_problem(f"{outcome.cause} Say whose they are, or accept that.", patients_unknown=True)
        else:
            self.pane.show_problem(outcome)
        self.start.setEnabled(self.preview is not None)
        if self.preview and not self._gpus_asked:  # last, because it may have to load torch
            self._gpus_asked = True
            self._background.run(choices.gpus, self.form.add_gpus, self.pane.show_message, self)

    def _start(self) -> None:
        if self.preview:
            self.started.emit(self.preview)
            self.accept()
