"""What the window shows while no folder is open."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from octreview.gui.common.preferences import MOST_RECENT
from octreview.gui.common.theme import label, link_button, row
from octreview.scans.decode import READABLE

ICON_SIDE, WIDEST_PATH = 72, 600


class Welcome(QWidget):
    recent_chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self._folders: Sequence[Path] = ()
        self.open_folder = QPushButton("Open folder…", autoDefault=True)
        self.open_demo = QPushButton("Try synthetic scans", autoDefault=True)
        self.heading = label("Recent folders", "muted", centred=True)
        self.recent = [link_button() for _ in range(MOST_RECENT)]
        icon = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        icon.setPixmap(QGuiApplication.windowIcon().pixmap(ICON_SIDE))
        promise = f"{READABLE}.\nThe folder is only read, and nothing leaves this computer."
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addStretch()
        layout.addWidget(icon)
        layout.addWidget(label("Drop a folder of OCT B-scans here", "title", centred=True))
        layout.addWidget(label(promise, "muted", centred=True))
        layout.addLayout(row(None, self.open_folder, self.open_demo, None))
        layout.addSpacing(10)
        layout.addLayout(links := QVBoxLayout())
        layout.addStretch()
        links.setSpacing(2)
        links.addWidget(self.heading)
        for place, link in enumerate(self.recent):
            link.setAutoDefault(True)
            link.clicked.connect(partial(self._choose, place))
            links.addWidget(link, 0, Qt.AlignmentFlag.AlignCenter)

    def show_recent(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self.heading.setVisible(bool(folders))
        for place, link in enumerate(self.recent):
            link.setVisible(place < len(folders))
            if place < len(folders):
                link.setText(folder_text(folders[place], self))

    def _choose(self, place: int, checked: bool = False) -> None:
        self.recent_chosen.emit(self._folders[place])


def folder_text(folder: Path, widget: QWidget) -> str:
    """For a button or a menu."""
    return widget.fontMetrics().elidedText(str(folder), Qt.TextElideMode.ElideMiddle, WIDEST_PATH).replace("&", "&&")
