"""One model's answer for the scan on screen."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.gui.bars import ProbabilityBars
from octreview.gui.card_dialog import CardDialog
from octreview.gui.dialogs import present
from octreview.gui.expert_grid import ExpertGrid
from octreview.gui.theme import MUTED, class_colour, label, link_button
from octreview.inference.prediction import Prediction
from octreview.models.card import Card, seen_key
from octreview.reports.figures import probability
from octreview.scans.scan import NORMAL


class ExpertPath(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading = label(role="heading")
        self.grid = ExpertGrid(as_path=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.heading)
        layout.addWidget(self.grid)
        layout.addWidget(label("Which filters ran; not a clinical explanation.", "muted"))

    def show_prediction(self, prediction: Prediction | None) -> None:
        self.heading.setText(f"Expert path  {prediction.experts.replace('-', ' → ') if prediction else ''}")
        self.grid.show_values(prediction.routes if prediction else None)


class ModelPanel(QWidget):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self._card, self._learned = card, set(card.seen)
        self.call = label(role="title", wrap=False)
        self.remark = label(role="muted")
        self.bars = ProbabilityBars()
        self.workings = ExpertPath()
        self.about = link_button(f"About {card.name}")
        self.about.clicked.connect(self.show_card)
        top = QHBoxLayout()
        top.addWidget(self.call, 1)
        top.addWidget(self.about)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(label(f"{card.name} says", "heading"))
        layout.addLayout(top)
        for widget in (self.remark, self.bars, self.workings):
            layout.addWidget(widget)
        self.show_prediction(None)

    def show_card(self) -> None:
        present(CardDialog(self._card, self))

    def show_prediction(self, prediction: Prediction | None, digest: str = "", why_not: str = "") -> None:
        classes = self._card.classes
        if prediction:
            self.call.setText(f"{prediction.call} {probability(prediction.confidence)}")
            self.bars.show_values(dict(zip(classes, prediction.probabilities.tolist(), strict=True)), prediction.call)
        else:
            self.call.setText("–")
            self.bars.show_values(dict.fromkeys(classes))
        palette = self.call.palette()
        palette.setColor(QPalette.ColorRole.WindowText, class_colour(prediction.call) if prediction else QColor(MUTED))
        self.call.setPalette(palette)
        self.remark.setText(self._remark(prediction, digest) if prediction else why_not or " ")
        self.workings.show_prediction(prediction)

    def _remark(self, prediction: Prediction, digest: str) -> str:
        if seen_key(digest) in self._learned:
            return "The model learned from this scan."
        if prediction.call == NORMAL:
            return f"None of {', '.join(name for name in self._card.classes if name != NORMAL)} seen."
        return " "
