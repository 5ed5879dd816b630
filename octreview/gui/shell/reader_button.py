"""A button names the reader, and its menu hands over to another."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QPushButton

from octreview.gui.common.theme import without_mnemonics
from octreview.review.readers.roles import Role

LONGEST_NAME_PX = 160
CENTRED_ARROW = "QPushButton::menu-indicator { subcontrol-position: right center; right: 6px }"


class ReaderButton(QPushButton):
    chosen = Signal(str)
    other_asked = Signal()

    def __init__(self, known_readers: Callable[[], list[str]]) -> None:
        super().__init__(flat=True)
        self._known_readers = known_readers
        self.setAccessibleName("Reader")
        self.setToolTip("Change who is reading")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("QPushButton { padding: 2px 18px 2px 8px }" + CENTRED_ARROW)
        self.names = QMenu(self)
        self.names.aboutToShow.connect(self._offer_names)
        self.setMenu(self.names)

    def show_role(self, role: Role) -> None:
        name = self.fontMetrics().elidedText(role.reader, Qt.TextElideMode.ElideRight, LONGEST_NAME_PX)
        if not name:
            text = "Who is reading?"
        elif role.confirmed:
            text = f"Reader: {name}"
        else:
            text = f"Last reader: {name}"
        self.setText(without_mnemonics(text))

    def _offer_names(self) -> None:
        self.names.clear()
        for name in self._known_readers():
            self.names.addAction(without_mnemonics(name), partial(self.chosen.emit, name))
        self.names.addSeparator()
        self.names.addAction("Someone else…", self.other_asked.emit)
