"""What the window shows before a folder is open."""

from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from octreview.gui.theme import label
from octreview.scans.decode import READABLE


class Welcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.open_folder = QPushButton("Open folder…", autoDefault=True)
        self.open_demo = QPushButton("Try synthetic scans", autoDefault=True)
        buttons = QHBoxLayout()
        buttons.addStretch()
        buttons.addWidget(self.open_folder)
        buttons.addWidget(self.open_demo)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addStretch()
        layout.addWidget(label("Drop a folder of OCT B-scans here", "title", centred=True))
        promise = f"{READABLE}.\nThe folder is only read, and nothing leaves this computer."
        layout.addWidget(label(promise, "muted", centred=True))
        layout.addLayout(buttons)
        layout.addStretch()
