"""The window asks before it downloads a model's backbone, and shows how far the download has come."""

from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QVBoxLayout, QWidget

from octreview.errors import UserError
from octreview.gui.common.background import Background
from octreview.gui.common.theme import label
from octreview.inference.job import PredictionJob
from octreview.models.pretrained import WeightsNeeded, fetch_weights


class Downloader(QObject):
    """It belongs to the window, so that a download goes on when another folder is opened."""

    changed = Signal()
    finished = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.backbone = ""  # the one on its way
        self.megabytes = (0, 0)
        self.problem = ""
        self._cancelled = False
        self._background = Background(self)

    def start(self, backbone: str) -> None:
        self.backbone = backbone
        self.megabytes = (0, 0)
        self.problem = ""
        self._cancelled = False
        self._background.run(partial(fetch_weights, backbone, self._on_progress), self._on_done, self._on_stopped)
        self.changed.emit()

    def cancel(self) -> None:
        self._cancelled = True

    def join(self) -> None:
        self.cancel()
        self._background.join()

    def _on_progress(self, task: str, done: int, total: int) -> None:
        if self._cancelled:
            raise UserError("The download was cancelled.")
        self.megabytes = (done, total)
        self.changed.emit()

    def _on_done(self, path: object) -> None:
        self.finished.emit()
        self._on_stopped("")

    def _on_stopped(self, problem: str) -> None:
        self.backbone = ""
        self.problem = problem
        self.changed.emit()


class DownloadOffer(QWidget):
    """It shows while a model waits for its backbone. It is no dialog, so reviewing with the other models goes on."""

    def __init__(self, job: PredictionJob, downloader: Downloader) -> None:
        super().__init__()
        self._job, self._downloader = job, downloader
        self.text = label()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar = QProgressBar(format="%v of %m MB")
        self.button = QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        row = QHBoxLayout()
        row.addWidget(self.bar, 1)
        row.addWidget(self.button, 0, Qt.AlignmentFlag.AlignLeft)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.text)
        layout.addLayout(row)
        self.button.clicked.connect(self._on_click)
        downloader.changed.connect(self.refresh)
        downloader.finished.connect(self._resume)

    @property
    def needed(self) -> str:
        """Return the backbone that the model is waiting for, if any."""
        return self._job.failure.backbone if isinstance(self._job.failure, WeightsNeeded) else ""

    def refresh(self) -> None:
        self.setVisible(bool(self.needed))
        downloader = self._downloader
        if downloader.backbone:
            self.text.setText("Downloading from huggingface.co…")
            self.button.setText("Cancel")
        elif downloader.problem:
            self.text.setText(downloader.problem)
            self.button.setText("Try again")
        else:
            self.text.setText(
                f"This model needs ImageNet weights ({self.needed}) from huggingface.co. "
                "Download them once? No scan or patient detail is sent."
            )
            self.button.setText("Download")
        done, total = downloader.megabytes
        self.bar.setRange(0, total)
        self.bar.setValue(done)
        self.bar.setVisible(bool(downloader.backbone))

    def _on_click(self) -> None:
        if self._downloader.backbone:
            self._downloader.cancel()
        else:
            self._downloader.start(self.needed)

    def _resume(self) -> None:
        if self.needed:
            self._job.resume()
