"""A form of several questions is a list: a line for each, and the card in place of the one in focus."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from octreview.domain.question import Question
from octreview.gui.common.theme import ACCENT, BASE, RIGHT, ElidedLabel

CARD_LINES = 12  # the height of a large card, in lines of text
WIDEST_ANSWER = 130
MOST_OF_WINDOW = 0.45
MOST_OF_BLINDED_WINDOW = 0.7  # where no model's result needs the room


class Line(NamedTuple):
    question: Question
    answer: str  # in words
    is_missing: bool


class QuestionLine(QWidget):
    picked = Signal(Question)

    def __init__(self, question: Question) -> None:
        super().__init__()
        self._question = question
        self.title = ElidedLabel(question.text, "muted")
        self.answer = ElidedLabel()
        self.answer.setAlignment(RIGHT)
        self.answer.ask_for_room(WIDEST_ANSWER)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 1, 6, 1)
        layout.addWidget(self.title, 1)
        layout.addWidget(self.answer)

    def show_line(self, line: Line) -> None:
        self._question = line.question
        self.answer.setText(line.answer or ("required" if line.is_missing else "–"))
        self.answer.setEnabled(bool(line.answer))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.picked.emit(self._question)


class QuestionList(QScrollArea):
    """Its height does not change from one question to the next, so nothing around it moves."""

    picked = Signal(Question)

    def __init__(self, card: QWidget, question_count: int, is_blinded: bool) -> None:
        super().__init__(widgetResizable=True)
        self.lines: dict[str, QuestionLine] = {}  # by the question's item
        self._question_count = question_count
        self._share_of_window = MOST_OF_BLINDED_WINDOW if is_blinded else MOST_OF_WINDOW
        self._order: list[QWidget] = []
        self._frame = QFrame()
        self._frame.setObjectName("card")
        self._frame.setStyleSheet(f"#card {{ background: {BASE}; border: 1px solid {ACCENT}; border-radius: 4px; }}")
        in_frame = QVBoxLayout(self._frame)
        in_frame.setContentsMargins(5, 3, 5, 5)
        in_frame.addWidget(card)
        self._frame.installEventFilter(self)
        content = QWidget()
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(1)
        self._column.addStretch()
        self.setWidget(content)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def show_lines(self, lines: Sequence[Line], in_focus: Question | None) -> None:
        order: list[QWidget] = [self._frame if line.question == in_focus else self._line_for(line) for line in lines]
        if order == self._order:
            return
        for widget in self._order:
            self._column.removeWidget(widget)
            widget.setVisible(widget in order)
        for place, widget in enumerate(order):
            self._column.insertWidget(place, widget)
            widget.show()
        self._order = order

    def sizeHint(self) -> QSize:
        whole_form = (self._question_count + CARD_LINES) * (self.fontMetrics().height() + 3)
        return QSize(0, min(whole_form, round(self._share_of_window * self.window().height())))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._frame and event.type() in (QEvent.Type.Move, QEvent.Type.Resize):
            self.ensureWidgetVisible(self._frame, 0, self.fontMetrics().height())
        return super().eventFilter(watched, event)

    def _line_for(self, line: Line) -> QuestionLine:
        item = line.question.item
        if item not in self.lines:
            self.lines[item] = QuestionLine(line.question)
            self.lines[item].picked.connect(self.picked)
        self.lines[item].show_line(line)
        return self.lines[item]
