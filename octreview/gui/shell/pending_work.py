"""Whatever would replace or close the open folder waits until the reader's work is on disk."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer

from octreview.gui.workspace import Workspace

POLL_MS = 20


class PendingWork(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace: Workspace | None = None
        self._failures = 0

    def flush(self) -> bool:
        """Start saving any note or polygon that is in hand, and return whether all work is on disk."""
        if self.workspace is None:
            return True
        self.workspace.save_what_is_in_hand()
        return not self.workspace.state.grader.unsaved

    def once_saved(self, action: Callable[[], object]) -> None:
        """Run the action once all work is on disk, and never if some of it could not be saved."""
        self._wait(action, self._failures)

    def note_failure(self) -> None:
        self._failures += 1

    def _wait(self, action: Callable[[], object], failures_before: int) -> None:
        if not self.flush():
            QTimer.singleShot(POLL_MS, self, partial(self._wait, action, failures_before))
        elif self._failures == failures_before:
            action()
