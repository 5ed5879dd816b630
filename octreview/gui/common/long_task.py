"""A long task runs in the background, with a progress bar and a Cancel button."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QDialog, QProgressBar, QVBoxLayout, QWidget
from shiboken6 import isValid

from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.theme import button, label, row
from octreview.support.parallel import Progress

Result = TypeVar("Result")
REDRAW_MS = 200
SHOWN_AFTER_MS = 400


class TaskProgress(QWidget):
    """It shows how far a task has come. After Cancel, the task ends at its next report."""

    def __init__(self) -> None:
        super().__init__()
        self._text = label()
        self._bar = QProgressBar(textVisible=False)
        self.cancel = button("Cancel", self.stop)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._text)
        layout.addLayout(row(self._bar, self.cancel, stretched=self._bar))
        timer = QTimer(self, interval=REDRAW_MS)
        timer.timeout.connect(self._redraw)
        timer.start()
        self.reset()

    def reset(self) -> None:
        self.cancelled = False
        self.step = ("Starting", 0, 0)
        self._redraw()

    def stop(self) -> None:
        self.cancelled = True

    def progress(self, task: str, done: int, total: int) -> None:
        """The worker thread calls this, so it touches no widget."""
        if self.cancelled:
            raise UserError("Cancelled.")
        self.step = (task, done, total)

    def _redraw(self) -> None:
        task, done, total = self.step
        self._text.setText(f"{task}: {done:,} of {total:,}" if total else f"{task}…")
        self._bar.setRange(0, total)
        self._bar.setValue(done)


class TaskDialog(QDialog):
    """It is not modal, so reading goes on meanwhile."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.task = TaskProgress()
        self.cancel = self.task.cancel
        QVBoxLayout(self).addWidget(self.task)
        self.setMinimumWidth(380)
        self.cancel.clicked.connect(self.reject)
        self.rejected.connect(self.task.stop)


class LongTasks:
    """Each task has a thread of its own, so that an export need not wait for an audit."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._running: dict[TaskDialog, Background] = {}

    @property
    def titles(self) -> list[str]:
        return [dialog.windowTitle() for dialog in self._running if not dialog.task.cancelled]

    def run(
        self,
        title: str,
        work: Callable[[Progress], Result],
        on_done: Callable[[Result], object],
        listener: QObject | None = None,
    ) -> None:
        dialog = TaskDialog(self._window, title)

        def end(action: Callable[[], object]) -> None:
            self._running.pop(dialog).join()
            dialog.hide()
            dialog.deleteLater()
            if isValid(listener):
                action()

        def complain(message: str) -> None:
            if not dialog.task.cancelled:
                dialogs.tell(self._window, f"{title} failed", message)

        background = Background(dialog)
        self._running[dialog] = background
        background.run(
            partial(work, dialog.task.progress),
            lambda result: end(partial(on_done, result)),
            lambda message: end(partial(complain, message)),
        )
        QTimer.singleShot(SHOWN_AFTER_MS, dialog, lambda: dialog.setVisible(not dialog.task.cancelled))

    def cancel(self) -> None:
        for dialog in self._running:
            dialog.reject()

    def join(self) -> None:
        self.cancel()
        for background in self._running.values():
            background.join()
