"""Under the scan are the flag, the reader's note, and what the other readers made of the scan."""

from collections import defaultdict
from html import escape

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from octreview.domain.question import AnswerType
from octreview.gui.common.theme import label, row, toggle_button
from octreview.review.entry import Entry
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE
from octreview.review.readers.roles import Role
from octreview.review.state.review_state import ReviewState
from octreview.scans.folder import Reading
from octreview.support.text import joined

LEAVING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)


class NoteField(QLineEdit):
    entered = Signal()
    left = Signal()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.entered.emit()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in LEAVING_KEYS:
            event.accept()  # before the window's own Enter and Esc
            if event.type() == QEvent.Type.KeyPress:
                self.left.emit()
            return True
        return super().event(event)


class Notes(QWidget):
    def __init__(self, state: ReviewState) -> None:
        super().__init__()
        self._state, self._session = state, state.session
        self._shown: tuple[int, Reading] | None = None
        adjudicating = state.session.role.adjudicating
        self.flag = toggle_button("⚑ Flag", "Flag for a second look (X)")
        self.note = NoteField(placeholderText="A note (N); Enter ends it")
        self.note.setAccessibleName("Note")
        self.others = label(role="verdict" if adjudicating else "", wrap=adjudicating)
        self.others.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.others)
        layout.addLayout(row(self.flag, self.note))
        self.flag.clicked.connect(self._on_flag)
        self.note.entered.connect(self._ask_for_reader, Qt.ConnectionType.QueuedConnection)
        self.note.textEdited.connect(self._keep_draft)
        self.note.editingFinished.connect(self.save_note)

    def show_scan(self, shown: tuple[int, Reading] | None) -> None:
        if _reading_of(shown) is not _reading_of(self._shown):
            self.save_note()  # to the scan that it was typed for
            if self._shown and self.note.hasFocus():
                self.note.left.emit()  # or grade keys would be typed into the next scan's
        self._shown = shown
        entry = self._session.entries[shown[0]] if shown else None
        self.setEnabled(entry is not None)
        self._show_own_work(entry)
        self._show_others(entry)

    def save_note(self) -> None:
        if self._shown and self.note.isModified():
            self.note.setModified(False)
            self._state.save_note(*self._shown, self.note.text())

    def _show_own_work(self, entry: Entry | None) -> None:
        reader = self._session.role.reader
        self.flag.setChecked(bool(entry and entry.work.value(reader, FLAG)))
        saved_note = entry.work.value(reader, NOTE) if entry else ""
        if not self.note.isModified() and saved_note != self.note.text():
            self.note.setText(saved_note)

    def _show_others(self, entry: Entry | None) -> None:
        role = self._session.role
        has_other_readers = bool(self._session.work.readers - {role.reader})
        self.others.setVisible(not role.blind and (has_other_readers or role.adjudicating))
        text = _others_in_words(entry, role) if entry and not role.blind else ""
        self.others.setText(text or " ")
        self.others.setToolTip(f"<p>{escape(text)}</p>")

    def _ask_for_reader(self) -> None:
        """It is asked before the first letter, since even a draft is someone's."""
        if not self._session.role.confirmed and self.note.hasFocus():
            self.note.left.emit()
            self._state.grader.once_reader_is_known(self.note.setFocus)

    def _keep_draft(self, text: str) -> None:
        if self._shown:
            self._state.draft_note(*self._shown, text)

    def _on_flag(self) -> None:
        self.flag.toggle()  # it shows as set only once it is saved
        self._state.grader.toggle_flag()


def _reading_of(shown: tuple[int, Reading] | None) -> Reading | None:
    return shown[1] if shown else None


def _others_in_words(entry: Entry, role: Role) -> str:
    by_reader = defaultdict(list)
    for topic, template in ((GRADE, "{}"), (FLAG, "⚑"), (NOTE, "“{}”")):
        for record in entry.work.standing(topic):
            if record.reader != role.reader or (role.adjudicating and topic == GRADE):
                by_reader[record.reader].append(template.format(record.value))
    for question in entry.work.questions.values():
        if role.adjudicating and question.type == AnswerType.TEXT:  # these are never adjudicated, but may say why
            for reader, text in entry.work.answers(question).items():
                by_reader[reader].append(f"“{text}”")
    readers = (f"{reader}: {' '.join(parts)}" for reader, parts in sorted(by_reader.items()))
    final = (f"Adjudicated by {record.reader}: {record.value}" for record in entry.work.standing(ADJUDICATION))
    return joined(*readers, *final, by="  ·  ")
