"""The grade panel has a button and a key for each class of the project's vocabulary."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon, QKeySequence, QPixmap, QShortcut
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from octreview.domain.vocabulary import Vocabulary
from octreview.gui.common.theme import class_colour, label, link_button, without_mnemonics

HINT = "A key grades the scan and moves on."


class GradePanel(QWidget):
    """The keys belong to this panel, so they do nothing while it, and with it the scan, is out of sight."""

    graded = Signal(str)
    undo_asked = Signal()

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.heading = label(role="heading")
        self.undo = link_button("Undo")
        self.undo.setEnabled(False)
        self.undo.clicked.connect(self.undo_asked)
        self.outcome = label(HINT, "muted")
        self.buttons: dict[str, QPushButton] = {}
        grid = QGridLayout()
        grid.setSpacing(4)
        for number, (name, key) in enumerate(vocabulary.keys.items()):
            self.buttons[name] = self._make_button(name, key)
            row, column = divmod(number, 2)
            grid.addWidget(self.buttons[name], row, column)
            self._bind(key, name)
        self._bind("Delete", "")
        self._bind("Backspace", "")
        top = QHBoxLayout()
        top.addWidget(self.heading, 1)
        top.addWidget(self.undo)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addLayout(top)
        layout.addLayout(grid)
        layout.addWidget(self.outcome)

    def _make_button(self, name: str, key: str) -> QPushButton:
        swatch = QPixmap(10, 10)
        swatch.fill(class_colour(name))
        button = QPushButton(QIcon(swatch), without_mnemonics(f"{key}  {name}"))
        button.setCheckable(True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setStyleSheet("text-align: left")
        button.clicked.connect(partial(self._on_click, name))
        return button

    def _bind(self, key: str, grade: str) -> None:
        QShortcut(QKeySequence(key), self).activated.connect(partial(self.graded.emit, grade))

    def _on_click(self, name: str, checked: bool = False) -> None:
        self.buttons[name].toggle()  # a button shows as chosen only once its grade is saved
        self.graded.emit(name)

    def show_grade(self, grade: str, who: str, gradable: bool) -> None:
        self.heading.setText(f"{who}: {grade or 'none yet'}")
        for name, button in self.buttons.items():
            button.setChecked(name == grade)
            button.setEnabled(gradable)
