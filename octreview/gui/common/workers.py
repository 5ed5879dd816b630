"""The window's threads. They are separate so that neither a long export nor a slow file holds up a grade."""

from PySide6.QtWidgets import QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.download import Downloader
from octreview.gui.common.long_task import LongTasks


class Workers:
    def __init__(self, window: QWidget) -> None:
        self.reading, self.saving, self.other = (Background(window) for _ in range(3))
        self.pictures, self.overlays, self.analysis = (Background(window) for _ in range(3))
        self.long = LongTasks(window)
        self.downloader = Downloader(window)

    def join(self) -> None:
        for each in (self.long, self.saving, self.other, self.reading, self.pictures, self.overlays, self.analysis):
            each.join()
        self.downloader.join()
