"""A notice is a passing message in the status bar, with a link to any file that it speaks of."""

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar, QWidget

from octreview.gui.common.dialogs import open_outside
from octreview.gui.common.theme import label, link_button, row

SHOWN_MS = 20_000


class Notice(QWidget):
    def __init__(self, bar: QStatusBar) -> None:
        super().__init__()
        self._file = Path()
        self.text = label(wrap=False)
        self.open = link_button("Open it")
        self.open.clicked.connect(lambda: open_outside(self._file))
        line = row(self.text, self.open)
        line.setContentsMargins(0, 0, 12, 0)
        self.setLayout(line)
        self._timer = QTimer(self, singleShot=True, interval=SHOWN_MS)
        self._timer.timeout.connect(self.hide)
        bar.addPermanentWidget(self)
        self.hide()

    def say(self, text: str, file: Path | None = None) -> None:
        self._file = file or Path()
        self.text.setText(text)
        self.open.setVisible(file is not None)
        self.show()
        self._timer.start()
