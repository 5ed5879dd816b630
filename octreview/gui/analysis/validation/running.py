"""A slow validation shows its progress below the page, where it can be cancelled and started again."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from octreview.gui.common.long_task import SHOWN_AFTER_MS, TaskProgress
from octreview.gui.common.theme import button, row


class RunningValidation(QWidget):
    """It is no dialog, because the page is worked out again and again while the models are answering."""

    restart_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.is_held = False  # after Cancel, so that the models' next answer does not start it again
        self.task = TaskProgress()
        self.restart = button("Validate again", self.restart_asked.emit)
        self._until_shown = QTimer(self, singleShot=True, interval=SHOWN_AFTER_MS)
        layout = row(self.task, self.restart, None, stretched=self.task)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.hide()
        self._until_shown.timeout.connect(self.show)
        self.task.cancel.clicked.connect(self._offer_restart)

    def begin(self) -> None:
        self.task.reset()
        self.task.show()
        self.restart.hide()
        self._until_shown.start()

    def end(self) -> None:
        if not self.is_held:
            self.dismiss()

    def dismiss(self) -> None:
        """Give up any validation that is still running."""
        self.is_held = False
        self.task.stop()
        self._until_shown.stop()
        self.hide()

    def _offer_restart(self) -> None:
        self.is_held = True
        self.restart.show()
        self.restart.setFocus()
        self.task.hide()
