"""This panel shows the verdict on the series whose scan is on screen, with its reason."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.gui.common.theme import MUTED, class_colour, label
from octreview.review.entry import Entry

USUAL_LINES = 2  # it keeps room for so many, so that the panels below stay still from one lone scan to the next


class VerdictPanel(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setToolTip("The verdict of all models together. It orders the reading, and is no referral decision.")
        self.heading = label(role="heading", wrap=False)
        self.headline = label(role="heading")
        self.reason = label()
        font = self.reason.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.reason.setFont(font)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        top = QHBoxLayout()
        top.setSpacing(10)
        top.addWidget(self.heading)
        top.addWidget(self.headline, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        layout.addWidget(self.reason, 1)
        self.setMinimumHeight(self.heading.sizeHint().height() + USUAL_LINES * self.reason.fontMetrics().lineSpacing())
        self.show_verdict(None)

    def show_verdict(self, entry: Entry | None) -> None:
        verdict = entry.verdict if entry else None
        self.heading.setText("Volume's verdict" if entry and entry.scan.volume else "Verdict")
        self.headline.setText(verdict.headline if verdict else "–")
        self.reason.setText(f"{verdict.reason}." if verdict else "")
        palette = self.headline.palette()
        colour = class_colour(verdict.name) if verdict and verdict.name else QColor(MUTED)
        palette.setColor(QPalette.ColorRole.WindowText, colour)
        self.headline.setPalette(palette)
