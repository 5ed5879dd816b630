"""The welcome page shows while no folder is open."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from octreview.gui.common.preferences import MOST_RECENT
from octreview.gui.common.theme import label, link_button, row, without_mnemonics
from octreview.scans.decoding.decode import READABLE

ICON_SIDE = 72
WIDEST_PATH = 600
INVITATION = "Drop a folder of OCT B-scans here"


class Welcome(QWidget):
    recent_chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self._folders: Sequence[Path] = ()
        self.title = label(INVITATION, "title", centred=True)
        self.open_folder = QPushButton("Open folder…", autoDefault=True)
        self.open_demo = QPushButton("Try synthetic patients", autoDefault=True)
        self.heading = label("Recent folders", "muted", centred=True)
        self.recent = [link_button() for _ in range(MOST_RECENT)]
        for number, link in enumerate(self.recent):
            link.setAutoDefault(True)
            link.clicked.connect(partial(self._choose, number))
        self._lay_out()

    def _lay_out(self) -> None:
        links = QVBoxLayout()
        links.setSpacing(2)
        links.addWidget(self.heading)
        for link in self.recent:
            links.addWidget(link, 0, Qt.AlignmentFlag.AlignCenter)
        icon = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        icon.setPixmap(QGuiApplication.windowIcon().pixmap(ICON_SIDE))
        promise = f"{READABLE}.\nThe folder is only read, and nothing leaves this computer."
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addStretch()
        layout.addWidget(icon)
        layout.addWidget(self.title)
        layout.addWidget(label(promise, "muted", centred=True))
        layout.addLayout(row(None, self.open_folder, self.open_demo, None))
        layout.addSpacing(10)
        layout.addLayout(links)
        layout.addStretch()

    def show_progress(self, text: str) -> None:
        """Say what is being opened, or with no text invite the user again."""
        self.title.setText(text or INVITATION)

    def show_recent(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self.heading.setVisible(bool(folders))
        for number, link in enumerate(self.recent):
            link.setVisible(number < len(folders))
        for link, folder in zip(self.recent, folders, strict=False):
            link.setText(folder_text(folder, self))

    def _choose(self, number: int, checked: bool = False) -> None:
        self.recent_chosen.emit(self._folders[number])


def folder_text(folder: Path, widget: QWidget) -> str:
    """Shorten the path to fit a button or a menu."""
    shortened = widget.fontMetrics().elidedText(str(folder), Qt.TextElideMode.ElideMiddle, WIDEST_PATH)
    return without_mnemonics(shortened)
