"""The window's threads are separate, so that neither a long export nor a slow file holds up a grade."""

from PySide6.QtWidgets import QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.download import Downloader
from octreview.gui.common.long_task import LongTasks


class Workers:
    def __init__(self, window: QWidget) -> None:
        self.reading = Background(window)  # the scans on screen
        self.saving = Background(window)  # the reader's work, and whatever must take its turn with that
        self.pictures = Background(window)  # en-face views and previews
        self.outlines = Background(window)  # of the series on screen, with its measurements
        self.overlays = Background(window)
        self.analysis = Background(window)
        self.other = Background(window)
        self.long = LongTasks(window)
        self.downloader = Downloader(window)

    @property
    def backgrounds(self) -> list[Background]:
        return [self.saving, self.other, self.reading, self.pictures, self.outlines, self.overlays, self.analysis]

    def join(self) -> None:
        self.long.join()
        for background in self.backgrounds:
            background.join()
        self.downloader.join()
