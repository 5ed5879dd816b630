"""Under the grade, a line says whether the visit is signed, with buttons to sign, amend and print it."""

from functools import partial
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from octreview.gui.common.theme import ElidedLabel, button, row
from octreview.review.state.review_state import ReviewState
from octreview.review.state.signer import Signer

# The buttons trigger the Patient menu's actions of these names.
SIGN_OR_AMEND, PRINT = "sign or amend", "print"


class SignOffPanel(QWidget):
    def __init__(self, state: ReviewState) -> None:
        super().__init__()
        self._state = state
        self._signer = Signer(state)
        self._shown: object = None
        self.status = ElidedLabel(role="muted")
        self.sign = self._button("Sign (Enter)", SIGN_OR_AMEND, primary=True)
        self.amend = self._button("Amend…", SIGN_OR_AMEND)
        self.print = self._button("Print…", PRINT)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.status)
        layout.addLayout(row(self.sign, self.amend, self.print))
        self.print.setVisible(not state.session.role.blind)
        if state.session.role.adjudicating:
            self.hide()
        state.on_screen.changed.connect(self.refresh)
        state.series.changed.connect(self.refresh)
        state.reader_changed.connect(self.refresh)
        state.grader.said.connect(lambda message: self.refresh())
        self.refresh()

    def refresh(self) -> None:
        signer, session = self._signer, self._state.session
        if not self._state.on_screen.settled:
            return
        work = None if signer.index is None else session.entries[signer.index].work
        shown = (signer.index, work, session.role, len(session.entries))
        if shown == self._shown:  # most changes of a series are to its outlines
            return
        self._shown = shown
        status = signer.status()
        self.status.setText(f"{status} · slice on the page" if signer.is_key_slice else status or " ")
        self.status.setToolTip(f"<p>{escape(self.status.text())}</p>")
        can_amend = signer.can_amend
        self.sign.setVisible(not can_amend)
        self.amend.setVisible(can_amend)
        self.setEnabled(signer.index is not None)

    def _button(self, text: str, action_name: str, primary: bool = False) -> QPushButton:
        made = button(text, partial(self._trigger, action_name), primary)
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return made

    def _trigger(self, action_name: str) -> None:
        if action := self.window().findChild(QAction, action_name):
            action.trigger()
