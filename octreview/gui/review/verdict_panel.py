"""This panel shows the verdict on the series whose scan is on screen, with its reason."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from octreview.domain.verdict import Verdict
from octreview.domain.vocabulary import OTHER
from octreview.gui.common.theme import MUTED, ElidedLabel, class_colour, label, make_small, set_text_colour
from octreview.gui.review.model_panel import ANOTHER_DISEASE
from octreview.review.entry import Entry

USUAL_LINES = 2  # it keeps room for so many, so that the panels below stay still from one lone scan to the next


class _Reason(QLabel):
    def __init__(self) -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)

    def heightForWidth(self, width: int) -> int:
        return max(USUAL_LINES * self.fontMetrics().lineSpacing(), super().heightForWidth(width))


class VerdictPanel(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setToolTip("The verdict of all models together. It orders the reading, and is no referral decision.")
        self.heading = ElidedLabel(role="muted")
        self.headline = label(role="verdict")
        self.reason = _Reason()
        self.of_eye = label(role="warning")
        make_small(self.of_eye)
        make_small(self.heading)
        make_small(self.reason)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for part in (self.heading, self.headline, self.reason, self.of_eye):
            layout.addWidget(part)
        self.show_verdict(None)

    def show_verdict(self, entry: Entry | None, of_eye: Verdict | None = None) -> None:
        """`of_eye` is the verdict of the eye's most urgent series at this visit."""
        verdict = entry.verdict if entry else None
        subject = "volume" if entry and entry.scan.volume else "scan"
        may_change = entry is not None and entry.is_provisional
        if may_change:
            self.heading.setText("The verdict so far, which may change")
        else:
            self.heading.setText(f"The models' verdict on this {subject}")
        self.headline.setText(_headline(verdict) if verdict else "–")
        if verdict:
            self.reason.setText(f"{verdict.reason}.".replace(" µm", "\N{NO-BREAK SPACE}µm"))
        else:
            self.reason.setText("The models have yet to answer. You can read and grade meanwhile." if entry else "")
        is_outranked = bool(verdict and of_eye and of_eye.name and of_eye.urgency < verdict.urgency)
        self.of_eye.setText(f"Another scan of this eye: {_headline(of_eye)}." if of_eye and is_outranked else "")
        self.of_eye.setVisible(is_outranked)
        if verdict and verdict.name and not may_change:
            set_text_colour(self.headline, class_colour(verdict.name))
        else:
            set_text_colour(self.headline, QColor(MUTED))


def _headline(verdict: Verdict) -> str:
    if verdict.name == OTHER:
        return f"{ANOTHER_DISEASE}, {verdict.urgency.words}"
    return verdict.headline if verdict.name else "No verdict"
