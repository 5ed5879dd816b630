"""The sheet shows what is about to be signed. Enter signs it."""

from functools import partial

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QDialog, QGridLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from octreview.domain.vocabulary import Vocabulary
from octreview.gui.common.theme import button, label, row, without_mnemonics
from octreview.gui.sign_off.enter_key import ENTER_KEYS
from octreview.review.state.signer import Offer

WIDTH_IN_DIGITS = 40
COLUMNS = 2
LONGEST_COMMENT = 2000
LOCKS = "Signing locks your work on this visit. Amending it later asks for a reason."


class SignOffSheet(QDialog):
    signed = Signal(str, str, bool)  # the conclusion, the comment, and whether the page is to be printed

    def __init__(
        self, parent: QWidget, heading: str, offer: Offer, vocabulary: Vocabulary, reader: str, can_print: bool
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sign this visit")
        self.conclusion = ""
        self._offer = offer
        self._released_at = 0  # a synthetic event has no time
        self.remark = label(role="muted")
        self.comment = QLineEdit(offer.comment, placeholderText="A comment for the record (N)")
        self.comment.setMaxLength(max(LONGEST_COMMENT, len(offer.comment)))
        self.comment.setAccessibleName("Comment")
        self.comment.setEnabled(not offer.is_fixed)
        self.sign = button(without_mnemonics(f"Sign as {reader} (Enter)"), partial(self._sign, False), primary=True)
        self.sign_and_print = button("Sign and print (Ctrl+P)", partial(self._sign, True))
        self.sign_and_print.setShortcut(QKeySequence("Ctrl+P"))
        self.choices: dict[str, QPushButton] = {}
        layout = QVBoxLayout(self)
        layout.addWidget(label(heading, "heading"))
        layout.addLayout(self._make_choices(vocabulary))
        layout.addWidget(self.remark)
        layout.addWidget(self.comment)
        layout.addWidget(label(LOCKS, "muted"))
        layout.addWidget(self.sign)
        layout.addLayout(row(self.sign_and_print, button("Cancel", self.reject)))
        self.sign_and_print.setVisible(can_print)
        self.setMinimumWidth(WIDTH_IN_DIGITS * self.fontMetrics().horizontalAdvance("0"))
        self.sign.setDefault(True)
        QShortcut(QKeySequence("N"), self).activated.connect(self.comment.setFocus)
        self._choose(offer.conclusion)
        self.setFocus()  # and not the comment, which would take the classes' keys for text
        self._move_to_corner(parent)

    def _move_to_corner(self, parent: QWidget) -> None:
        """Over the grade's buttons, it leaves in view the scan that is being signed for."""
        self.resize(self.minimumWidth(), self.heightForWidth(self.minimumWidth()))
        title_bar = QPoint(0, 2 * self.fontMetrics().height())
        self.move(parent.mapToGlobal(parent.rect().bottomRight()) - self.rect().bottomRight() - title_bar)

    def _make_choices(self, vocabulary: Vocabulary) -> QGridLayout:
        keys = vocabulary.keys if self._offer.needs_conclusion else {}
        if self._offer.conclusion:  # the reader's grade may be of a class that the project has since dropped
            keys.setdefault(self._offer.conclusion, "")
        grid, group = QGridLayout(), QButtonGroup(self)
        for number, (name, key) in enumerate(keys.items()):
            choice = button(without_mnemonics(f"{key}  {name}"), partial(self._choose, name))
            choice.setCheckable(True)
            choice.setEnabled(not self._offer.is_fixed)
            if not self._offer.is_fixed:
                QShortcut(QKeySequence(key), self).activated.connect(partial(self._choose, name))
            group.addButton(choice)
            grid.addWidget(choice, *divmod(number, COLUMNS))
            self.choices[name] = choice
        return grid

    def _choose(self, name: str) -> None:
        self.conclusion = name
        if name:
            self.choices[name].setChecked(True)
        self.remark.setText(self._offer.remark if name == self._offer.conclusion else "This is your own conclusion.")
        can_sign = bool(name) or not self._offer.needs_conclusion
        self.sign.setEnabled(can_sign)
        self.sign_and_print.setEnabled(can_sign)

    def _sign(self, then_print: bool) -> None:
        self.accept()
        self.signed.emit(self.conclusion, self.comment.text(), then_print)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The Enter that opened the sheet must not sign it by being held down.

        Under load, a repeat on X11 shows only as a press at the very instant of a release.
        """
        is_repeat = event.isAutoRepeat() or 0 < self._released_at == event.timestamp()
        if event.key() not in ENTER_KEYS:
            super().keyPressEvent(event)
        elif not is_repeat:
            self.sign.click()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._released_at = event.timestamp()
