"""The card shows the question in focus, with a button for each answer or a field to type one in."""

from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QKeySequence, QPixmap
from PySide6.QtWidgets import QGridLayout, QLineEdit, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from octreview.domain.question import LONGEST_TEXT_ANSWER, TYPED, AnswerType, Question
from octreview.gui.common.theme import class_colour, label, make_small, without_mnemonics
from octreview.support.text import joined

Key = Qt.Key
ENDING_KEYS = (Key.Key_Return, Key.Key_Enter, Key.Key_Tab)
HINTS = {
    AnswerType.SEVERAL_CHOICES: "Keys tick and untick, and Enter goes on.",
    AnswerType.NUMBER: "Type it, and Enter goes on.",
    AnswerType.TEXT: "Enter opens the field, and ends it.",
}
LONGEST_BESIDE_ANOTHER = 14  # characters of an answer whose button shares its row


class AnswerField(QLineEdit):
    ended = Signal()
    went_back = Signal()
    cancelled = Signal()

    def event(self, event: QEvent) -> bool:
        """These keys are taken before the window's shortcuts, and before Tab moves the focus."""
        signals = dict.fromkeys(ENDING_KEYS, self.ended) | {
            Key.Key_Backtab: self.went_back,
            Key.Key_Escape: self.cancelled,
        }
        if isinstance(event, QKeyEvent) and self._leaves_to_window(event):
            event.ignore()
            return False
        if not isinstance(event, QKeyEvent) or event.key() not in signals:
            return super().event(event)
        event.accept()
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            signals[Key(event.key())].emit()
        return True

    def _leaves_to_window(self, event: QKeyEvent) -> bool:
        """With no typing to undo or redo, those keys go on through the answers."""
        if event.matches(QKeySequence.StandardKey.Undo):
            return not self.isUndoAvailable()
        return event.matches(QKeySequence.StandardKey.Redo) and not self.isRedoAvailable()


class AnswerCard(QWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.question: Question | None = None
        self.title = label(role="heading")
        self.others = label(role="warning")
        self.field = AnswerField(maxLength=LONGEST_TEXT_ANSWER)
        self.help = label(role="muted")
        make_small(self.help)
        self.buttons: dict[str, QPushButton] = {}
        self._grid = QGridLayout()
        self._grid.setSpacing(4)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for part in (self.title, self.others, self.field):
            layout.addWidget(part)
        layout.addLayout(self._grid)
        layout.addWidget(self.help)
        for text in (self.title, self.others, self.help):  # a long word must not widen the panel
            policy = text.sizePolicy()
            policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
            text.setSizePolicy(policy)

    def show_question(self, question: Question, title: str, answer: str, others: str) -> None:
        if question != self.question:
            self._set_question(question)
        for widget, text in ((self.title, title), (self.others, others)):
            widget.setText(text)
            widget.setVisible(bool(text))
        ticked = question.ticked(answer)
        for choice, button in self.buttons.items():
            button.setChecked(choice in ticked)

    def show_typed(self, text: str) -> None:
        if text != self.field.text():
            self.field.setText(text)

    def _set_question(self, question: Question) -> None:
        self.question = question
        self.help.setText(joined(question.help, HINTS.get(question.type, ""), by="\n"))
        self.help.setVisible(bool(self.help.text()))
        self.field.setVisible(question.type in TYPED)
        self.field.setAccessibleName(question.title)
        self.field.setPlaceholderText(_placeholder(question))
        for button in self.buttons.values():
            self._grid.removeWidget(button)
            button.hide()
            button.deleteLater()
        self.buttons = {answer: self._make_button(question, answer) for answer in question.keys}
        is_short = all(len(question.in_words(answer)) <= LONGEST_BESIDE_ANOTHER for answer in question.keys)
        for number, button in enumerate(self.buttons.values()):
            self._grid.addWidget(button, *divmod(number, 2 if is_short else 1))
            button.show()

    def _make_button(self, question: Question, answer: str) -> QPushButton:
        button = QPushButton(without_mnemonics(f"{question.keys[answer]}  {question.in_words(answer)}"))
        if question.is_diagnosis:
            swatch = QPixmap(10, 10)
            swatch.fill(class_colour(answer))
            button.setIcon(QIcon(swatch))
        button.setCheckable(True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.setStyleSheet("text-align: left; padding: 4px 0 4px 5px")
        button.clicked.connect(partial(self._on_click, answer))
        return button

    def _on_click(self, answer: str, checked: bool = False) -> None:
        self.buttons[answer].toggle()  # a button shows as chosen only once its answer is saved
        self.chosen.emit(answer)


def _placeholder(question: Question) -> str:
    if question.type == AnswerType.TEXT:
        return "Type the answer"
    if question.minimum is None or question.maximum is None:
        return "Type the number"
    return f"{question.minimum:g} to {question.maximum:g} {question.unit}"
