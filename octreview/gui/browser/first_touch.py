"""The list opens the most urgent eye by itself until the reader's first key or click, which this looks out for."""

import time

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from octreview.review.state.scan_list import ScanList

TOUCHES = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress, QEvent.Type.MouseButtonPress, QEvent.Type.Wheel)
# A key that comes so soon after another eye took the place of one that had been in sight so long was meant for that.
REACTION_S, JUDGING_S = 0.4, 2


class FirstTouch(QObject):
    key_ignored = Signal()

    def __init__(self, scans: ScanList, view: QWidget) -> None:
        super().__init__(view)
        self._scans, self._view = scans, view
        self._visit: object = None
        self._shown_since = 0.0
        self._too_soon_until = 0.0
        self._is_ignoring = False
        scans.current_changed.connect(self._note_visit)
        view.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Show and watched is self._view and (window := watched.window().windowHandle()):
            window.installEventFilter(self)
        if kind not in TOUCHES:
            return False
        if not self._scans.has_begun:
            is_grading_key = isinstance(event, QKeyEvent) and event.text().isalnum()
            self._is_ignoring = is_grading_key and time.monotonic() < self._too_soon_until
            self._scans.begin()
        if not self._is_ignoring:
            return False
        event.accept()  # which keeps it from the menus' shortcuts
        if kind != QEvent.Type.ShortcutOverride:
            self._is_ignoring = False
            self.key_ignored.emit()
        return True

    def _note_visit(self) -> None:
        scans, now = self._scans, time.monotonic()
        if scans.has_begun or scans.tree is None or scans.current is None:
            return
        visit = scans.tree.visit_of(scans.current)
        if visit is not self._visit:
            if self._visit is not None and now - self._shown_since > JUDGING_S:
                self._too_soon_until = now + REACTION_S
            self._visit, self._shown_since = visit, now
