"""Under the scan: the flag, the reader's note, and what the other readers made of it."""

from collections import defaultdict
from html import escape

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.common.theme import label, row, toggle_button
from octreview.reports.figures import joined
from octreview.review.entry import Entry
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE
from octreview.review.session import Role, Session
from octreview.scans.folder import Reading

LEAVING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)


class NoteField(QLineEdit):
    left = Signal()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in LEAVING_KEYS:
            event.accept()  # before the window's own Enter and Esc
            if event.type() == QEvent.Type.KeyPress:
                self.left.emit()
            return True
        return super().event(event)


class Notes(QWidget):
    edited = Signal(int, Reading, str, str)
    flag_asked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: tuple[int, Reading] | None = None
        self.flag = toggle_button("⚑ Flag", "Flag for a second look (X)")
        self.note = NoteField(placeholderText="A note (N); Enter saves it")
        self.note.setAccessibleName("Note")
        self.others = label(role="title" * session.role.adjudicating, wrap=False)
        self.others.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.others.setWordWrap(session.role.adjudicating)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.others)
        layout.addLayout(row(self.flag, self.note))
        self.flag.clicked.connect(self._on_flag)
        self.note.editingFinished.connect(self.save_note)

    def show_scan(self, shown: tuple[int, Reading] | None) -> None:
        role = self._session.role
        if shown is None or self._shown is None or shown[1] is not self._shown[1]:
            self.save_note()  # to the scan that it was typed for
            if self._shown and self.note.hasFocus():
                self.note.left.emit()  # or grade keys would be typed into the next scan's
        self._shown = shown
        entry = self._session.entries[shown[0]] if shown else None
        self.setEnabled(entry is not None)
        self.flag.setChecked(bool(entry and entry.work.value(role.reader, FLAG)))
        if (
            not self.note.isModified()
            and (text := entry.work.value(role.reader, NOTE) if entry else "") != self.note.text()
        ):
            self.note.setText(text)
        self.others.setVisible(not role.blind and bool(self._session.readers - {role.reader} or role.adjudicating))
        self.others.setText((_others(entry, role) if entry and not role.blind else "") or " ")
        self.others.setToolTip(f"<p>{escape(self.others.text())}</p>")

    def _on_flag(self) -> None:
        self.flag.toggle()  # it shows as set only once it is saved
        self.flag_asked.emit()

    def save_note(self) -> None:
        if self._shown and self.note.isModified():
            self.note.setModified(False)
            self.edited.emit(*self._shown, NOTE, self.note.text().strip())


def _others(entry: Entry, role: Role) -> str:
    said = defaultdict(list)
    for kind, text in ((GRADE, "{}"), (FLAG, "⚑"), (NOTE, "“{}”")):
        for record in entry.work.standing(kind):
            if record.reader != role.reader or (role.adjudicating and kind == GRADE):
                said[record.reader].append(text.format(record.value))
    final = (f"Adjudicated by {each.reader}: {each.value}" for each in entry.work.standing(ADJUDICATION))
    return joined(*(f"{reader}: {' '.join(own)}" for reader, own in sorted(said.items())), *final, by="  ·  ")
