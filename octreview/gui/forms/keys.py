"""Some of the form's keys have another use in the window, so the form takes them only while it needs them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget

from octreview.domain.question import AnswerType, Question
from octreview.review.state.review_state import ReviewState

Action = Callable[[], object]
ENDED_BY_ENTER = (AnswerType.SEVERAL_CHOICES, AnswerType.NUMBER)


class BorrowedKeys(QObject):
    """It is an event filter for the views that hold the keyboard while a reader grades.

    Qt offers each key to the focused widget before it looks for a shortcut, and then sends the key press itself.
    """

    def __init__(self, state: ReviewState, panel: QWidget, is_marking: Callable[[], bool]) -> None:
        super().__init__(panel)
        self._panel = panel
        self._state = state
        self._is_marking = is_marking
        self._claimed: Action | None = None

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or not self._panel.isVisible():
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            self._claimed = self._action_for(event)
            if self._claimed:
                event.accept()
            return self._claimed is not None
        if event.type() != QEvent.Type.KeyPress:
            return False
        action, self._claimed = self._claimed, None
        if action and not event.isAutoRepeat():
            action()
            return True
        return self._action_for(event) is not None  # a held key does nothing

    def _action_for(self, event: QKeyEvent) -> Action | None:
        answering = self._state.answering
        question = answering.focus.question
        if question is None:
            return None
        key = QKeySequence(event.keyCombination()).toString().replace("Num+", "")
        has_several = len(answering.focus.questions) > 1
        if key == "Tab" and has_several:
            return answering.go_on
        if event.key() == Qt.Key.Key_Backtab and has_several:
            return answering.go_back
        if self._is_marking():
            return None
        if key in ("Return", "Enter"):
            return self._action_for_enter(question, has_several)
        if (key == "-" and question.may_be_negative) or ("+" in key and key in question.keys.values()):
            return partial(answering.press, key)
        return None

    def _action_for_enter(self, question: Question, has_several: bool) -> Action | None:
        answering = self._state.answering
        is_typed_ahead = has_several and not self._state.grader.idle
        if is_typed_ahead or answering.typing or question.type in ENDED_BY_ENTER:
            return answering.go_on
        if question.type == AnswerType.TEXT:
            return answering.field_wanted.emit
        return None
