"""The window's threads. They are separate so that neither a long export nor a slow file holds up a grade."""

from PySide6.QtCore import QObject

from octreview.gui.background import Background
from octreview.gui.download import Downloader


class Workers:
    def __init__(self, parent: QObject) -> None:
        self.reading, self.saving, self.pictures, self.overlays, self.other = (Background(parent) for _ in range(5))
        self.downloader = Downloader(parent)

    def join(self) -> None:
        for each in (self.saving, self.other, self.reading, self.pictures, self.overlays, self.downloader):
            each.join()
