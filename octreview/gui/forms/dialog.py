"""This dialog makes the project's grading form, and opens and saves forms as files."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QListWidget, QMenu, QPushButton, QVBoxLayout, QWidget

from octreview.domain.form import Form
from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.theme import button, label, row
from octreview.gui.forms.question_editor import QuestionEditor
from octreview.review.forms.changes import answers_set_aside
from octreview.review.forms.draft import FormDraft
from octreview.review.forms.files import SHIPPED, open_form, write_form
from octreview.support.storage import check_destination

TITLE = "Grading form"


class FormDialog(QDialog):
    """It stays open until its owner has saved the form, so that a failure loses none of the work."""

    chosen = Signal(Form)

    def __init__(self, parent: QWidget, form: Form, answer_counts: Mapping[str, int], background: Background) -> None:
        super().__init__(parent)
        self.setWindowTitle(TITLE)
        self._project_form = form
        self._answer_counts = answer_counts
        self._background = background
        self._kept_form = form  # the last that was opened or saved, so that there is nothing to lose
        self.draft = FormDraft(form)
        self.name = QLineEdit(maxLength=80)
        self.start_from = self._start_button()
        self.questions = QListWidget()
        self.questions.setAccessibleName("Questions")
        self.questions.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.editor = QuestionEditor()
        self.add = button("&Add", partial(self._insert, FormDraft.add))
        self.copy = button("&Copy", partial(self._insert, FormDraft.add_copy))
        self.remove = button("&Remove", self._remove)
        self.up = button("&Up", partial(self._move, -1))
        self.down = button("&Down", partial(self._move, 1))
        self.add_diagnosis = button("Add the d&iagnosis", partial(self._insert, FormDraft.add_diagnosis))
        self.problem = label(role="warning")
        self.notice = label()
        self.save = button("&Save as a file…", self._ask_where_to_save)
        self.use = button("Use in this pr&oject", lambda: self.chosen.emit(self.draft.form()), primary=True)
        self._lay_out()
        self.name.textEdited.connect(self._rename)
        self.questions.currentRowChanged.connect(self._show_question)
        self.editor.edited.connect(self._check)
        self._show_form(form)
        self.questions.setFocus()
        self.resize(900, 600)

    def _start_button(self) -> QPushButton:
        self.starts = QMenu(self)
        for name, title in SHIPPED.items():
            self.starts.addAction(title, partial(self._open, name))
        self.starts.addSeparator()
        ask = partial(dialogs.ask_file, self, "Open a grading form", Path.home(), "Forms (*.toml)", self._open)
        self.starts.addAction("A file…", ask)
        start = QPushButton("&Begin with", autoDefault=False)
        start.setMenu(self.starts)
        return start

    def _lay_out(self) -> None:
        caption = label("&Name", wrap=False)
        caption.setBuddy(self.name)
        side = QGridLayout()
        side.addWidget(self.questions, 0, 0, 1, 3)
        for number, part in enumerate((self.add, self.copy, self.remove, self.up, self.down)):
            side.addWidget(part, 1 + number // 3, number % 3)
        side.addWidget(self.add_diagnosis, 3, 0, 1, 3)
        middle = row()
        middle.setSpacing(14)
        middle.addLayout(side, 1)
        middle.addWidget(self.editor, 2)
        side.setSpacing(4)
        layout = QVBoxLayout(self)
        layout.addLayout(row(caption, self.name, self.start_from))
        layout.addLayout(middle, 1)
        layout.addWidget(self.problem)
        layout.addWidget(self.notice)
        layout.addLayout(row(self.save, None, self.use, button("Cancel", self.reject)))

    def reject(self) -> None:
        self._after_asking_to_discard(partial(QDialog.reject, self))

    def _after_asking_to_discard(self, action: Callable[[], object]) -> None:
        try:
            is_kept = self.draft.form() == self._kept_form
        except UserError:
            is_kept = False
        if is_kept:
            action()
        else:
            dialogs.confirm(self, TITLE, "Your changes to this form have not been saved.", "&Discard them", action)

    def _open(self, name_or_path: str | Path) -> None:
        read = partial(open_form, name_or_path)
        complain = partial(dialogs.tell, self, "Cannot open the form")
        self._after_asking_to_discard(partial(self._background.run, read, self._show_form, complain, self))

    def _ask_where_to_save(self) -> None:
        form = self.draft.form()

        def note_saved(path: Path) -> None:
            self._kept_form = form
            self.notice.setText(f"Saved as {path.name}. Another project opens it with “Begin with”.")

        def write(path: Path) -> Path:
            write_form(form, check_destination(path, (".toml",)))
            return path

        def save(path: Path) -> None:
            complain = partial(dialogs.tell, self, "The form was not saved")
            self._background.run(partial(write, path), note_saved, complain, self)

        dialogs.ask_file_name(self, "Save the form", Path.home() / "form", [".toml"], save)

    def _show_form(self, form: Form) -> None:
        self._kept_form = form
        self.draft = FormDraft(form)
        self.name.setText(form.name)
        self._list_questions(0)

    def _rename(self, name: str) -> None:
        self.draft.name = name
        self._check()

    def _insert(self, add: Callable[[FormDraft, int], None]) -> None:
        place = self.questions.currentRow() + 1
        add(self.draft, place)
        self._list_questions(place)
        self.editor.text.setFocus()

    def _remove(self) -> None:
        place = self.questions.currentRow()
        self.draft.remove(place)
        self._list_questions(min(place, len(self.draft.questions) - 1))

    def _move(self, step: int) -> None:
        place = self.questions.currentRow()
        self.draft.move(place, place + step)
        self._list_questions(place + step)

    def _list_questions(self, current: int) -> None:
        with QSignalBlocker(self.questions):
            self.questions.clear()
            self.questions.addItems([""] * len(self.draft.questions))
            self.questions.setCurrentRow(current)
        self._show_question(current)

    def _show_question(self, place: int) -> None:
        drafts = self.draft.questions
        self.editor.setEnabled(place >= 0)
        if place >= 0:
            self.editor.show_draft(drafts[place], drafts[:place])
        self.remove.setEnabled(place >= 0)
        self.copy.setEnabled(place >= 0 and not drafts[place].is_diagnosis)
        self.up.setEnabled(place > 0)
        self.down.setEnabled(place < len(drafts) - 1)
        self.add_diagnosis.setVisible(not self.draft.has_diagnosis)
        self._check()

    def _check(self) -> None:
        """Say what is wrong with the form, or else what using it would do to earlier answers."""
        for place, (draft, code) in enumerate(self.draft.codes().items()):
            arrow = "↳ " if draft.depends_on else ""
            self.questions.item(place).setText(f"{place + 1}.  {arrow}{draft.text or 'A new question'}")
            if place == self.questions.currentRow():
                self.editor.code.setPlaceholderText(code)
        problem = notice = ""
        try:
            notice = answers_set_aside(self._project_form, self.draft.form(), self._answer_counts)
        except UserError as error:
            problem = str(error)
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self.notice.setText(notice or " ")
        self.notice.setVisible(not problem)
        self.use.setEnabled(not problem)
        self.save.setEnabled(not problem)
