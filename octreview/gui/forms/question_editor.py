"""These fields describe one question of a form that is being made."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from octreview.domain.question import CANNOT_GRADE, LISTS_CHOICES, AnswerType, Scope
from octreview.domain.vocabulary import UNGRADABLE
from octreview.gui.common.theme import label, narrow_combo, row
from octreview.review.forms.draft import QuestionDraft

TYPE_NAMES = {
    AnswerType.YES_NO: "Yes, no or cannot grade",
    AnswerType.ONE_CHOICE: "One choice",
    AnswerType.SEVERAL_CHOICES: "Several choices",
    AnswerType.SCALE: "An ordered scale",
    AnswerType.NUMBER: "A number with a unit",
    AnswerType.TEXT: "Text",
}
SCOPE_NAMES = {Scope.SCAN: "Each slice", Scope.SERIES: "Each series", Scope.VISIT: "Each eye's visit"}
TYPED_FIELDS = ("text", "code", "unit", "minimum", "maximum", "tolerance", "help")  # of a draft and the editor alike
ANSWER = Qt.ItemDataRole.UserRole
CHECKED, UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class QuestionEditor(QWidget):
    """Every change goes into the draft at once."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._draft: QuestionDraft | None = None  # none while the fields are being filled
        self._earlier: list[QuestionDraft] = []  # those on which it can depend
        self.text = QLineEdit(maxLength=120, placeholderText="Such as: Subretinal fluid")
        self.means_the_same = QCheckBox("It &means the same as before, so earlier answers go on counting")
        self.code = QLineEdit(maxLength=40)
        self.code.setToolTip("The question's name in tables and on the command line")
        self.type = _combo_of(TYPE_NAMES)
        self.asked_of = _combo_of(SCOPE_NAMES)
        self.required = QCheckBox("Re&quired")
        self.choices = QPlainTextEdit(tabChangesFocus=True)
        self.choices.setPlaceholderText("One on each line, and a scale's in order. “Cannot grade” is added by itself.")
        self.unit = QLineEdit(maxLength=20, placeholderText="µm")
        self.minimum = QLineEdit()
        self.minimum.setAccessibleName("Minimum")
        self.maximum = QLineEdit()
        self.maximum.setAccessibleName("Maximum")
        self.tolerance = QLineEdit(placeholderText="Readers who differ by no more than this need no adjudication")
        self.help = QLineEdit(maxLength=600, placeholderText="A definition, which shows under the answers")
        self.depends_on = narrow_combo("Asked", 20)
        self.asked_after = QListWidget()
        self._lay_out()
        for name in TYPED_FIELDS:
            getattr(self, name).textChanged.connect(self._read_fields)
        for box in (self.means_the_same, self.required):
            box.toggled.connect(self._read_fields)
        for combo in (self.type, self.asked_of):
            combo.currentIndexChanged.connect(self._read_fields)
        self.choices.textChanged.connect(self._read_fields)
        self.asked_after.itemChanged.connect(self._read_ticks)
        self.depends_on.currentIndexChanged.connect(self._read_dependency)

    def _lay_out(self) -> None:
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._range = row(self.unit, label("from"), self.minimum, label("to"), self.maximum)
        self._rows.addRow("Ques&tion", self.text)
        self._rows.addRow("", self.means_the_same)
        self._rows.addRow("Ans&wer", self.type)
        self._rows.addRow("C&hoices", self.choices)
        self._rows.addRow("Unit", self._range)
        self._rows.addRow("To&lerance", self.tolerance)
        self._rows.addRow("Asked o&f", self.asked_of)
        self._rows.addRow("", self.required)
        self._rows.addRow("As&ked", self.depends_on)
        self._rows.addRow("", self.asked_after)
        self._rows.addRow("Hel&p", self.help)
        self._rows.addRow("Cod&e", self.code)

    def show_draft(self, draft: QuestionDraft, earlier: list[QuestionDraft]) -> None:
        self._draft = None
        for name in TYPED_FIELDS:
            line = getattr(self, name)
            line.setText(getattr(draft, name))
            line.setCursorPosition(0)
        self.means_the_same.setChecked(draft.means_the_same)
        self.required.setChecked(draft.required)
        self.type.setCurrentText(TYPE_NAMES[draft.type])
        self.asked_of.setCurrentText(SCOPE_NAMES[draft.asked_of])
        self.choices.setPlainText("\n".join(draft.choices))
        self._offer_dependencies(draft, earlier)
        self._offer_answers(draft)
        for fixed in (self.text, self.code, self.type, self.depends_on):
            fixed.setEnabled(not draft.is_diagnosis)
        self._show_rows_for(draft)
        self._draft = draft

    def _offer_dependencies(self, draft: QuestionDraft, earlier: list[QuestionDraft]) -> None:
        self._earlier = [other for other in earlier if other.answers]
        if draft.depends_on and draft.depends_on not in self._earlier:
            self._earlier.append(draft.depends_on)  # a fault, which the dialog names
        self.depends_on.clear()
        self.depends_on.addItems(["Always", *(f"Only if “{other.text}” is" for other in self._earlier)])
        if draft.depends_on:
            self.depends_on.setCurrentIndex(1 + self._earlier.index(draft.depends_on))

    def _offer_answers(self, draft: QuestionDraft) -> None:
        self.asked_after.clear()
        answers = draft.depends_on.answers if draft.depends_on else []
        for answer in dict.fromkeys([*answers, *draft.asked_after]):
            item = QListWidgetItem(CANNOT_GRADE if answer == UNGRADABLE else answer)
            item.setData(ANSWER, answer)
            item.setCheckState(CHECKED if answer in draft.asked_after else UNCHECKED)
            self.asked_after.addItem(item)

    def _show_rows_for(self, draft: QuestionDraft) -> None:
        self._rows.setRowVisible(self.means_the_same, draft.is_reworded)
        self._rows.setRowVisible(self.choices, draft.type in LISTS_CHOICES)
        self._rows.setRowVisible(self._range, draft.type == AnswerType.NUMBER)
        self._rows.setRowVisible(self.tolerance, draft.type == AnswerType.NUMBER)
        self._rows.setRowVisible(self.asked_after, draft.depends_on is not None)

    def _read_fields(self) -> None:
        draft = self._draft
        if draft is None:
            return
        for name in TYPED_FIELDS:
            setattr(draft, name, getattr(self, name).text())
        draft.means_the_same = self.means_the_same.isChecked()
        draft.required = self.required.isChecked()
        draft.type = list(TYPE_NAMES)[self.type.currentIndex()]
        draft.asked_of = list(SCOPE_NAMES)[self.asked_of.currentIndex()]
        draft.choices = self.choices.toPlainText().splitlines()
        self._show_rows_for(draft)
        self.edited.emit()

    def _read_dependency(self, place: int) -> None:
        draft = self._draft
        if draft is None:
            return
        draft.depends_on = self._earlier[place - 1] if place else None
        draft.asked_after = draft.depends_on.answers[:1] if draft.depends_on else []
        self._offer_answers(draft)
        self._show_rows_for(draft)
        self.edited.emit()

    def _read_ticks(self) -> None:
        if self._draft:
            items = (self.asked_after.item(place) for place in range(self.asked_after.count()))
            self._draft.asked_after = [item.data(ANSWER) for item in items if item.checkState() == CHECKED]
            self.edited.emit()


def _combo_of(names: dict) -> QComboBox:
    combo = QComboBox()
    combo.addItems(list(names.values()))
    return combo
