"""One model's answer for the scan on screen."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.domain.classes import NORMAL
from octreview.domain.prediction import UNSURE, Prediction
from octreview.gui.common.card_dialog import CardDialog
from octreview.gui.common.dialogs import present
from octreview.gui.common.download import DownloadOffer
from octreview.gui.common.theme import MUTED, TEXT, class_colour, label, link_button
from octreview.gui.review.explanation import explanation_of
from octreview.gui.review.probability_bars import ProbabilityBars
from octreview.models.card import Card
from octreview.reports.figures import joined, none_of, probability, shortened


class ModelPanel(QWidget):
    def __init__(self, card: Card, offer: DownloadOffer) -> None:
        super().__init__()
        self._card = card
        self.call = label(role="title", wrap=False)
        self.remark = label(role="muted")
        self.bars = ProbabilityBars()
        self.explanation = explanation_of(card)
        self.offer = offer
        self.about = link_button("About")
        self.about.setAccessibleName(f"About {card.name}")
        self.about.clicked.connect(self.show_card)
        top = QHBoxLayout()
        top.setSpacing(10)
        top.addWidget(label(shortened(card.name), "heading", wrap=False))
        top.addWidget(self.call, 1)
        top.addWidget(self.about)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        for widget in (self.offer, self.remark, self.bars, self.explanation):
            layout.addWidget(widget)
        self.show_prediction(None)

    def show_card(self) -> None:
        present(CardDialog(self._card, self))

    def show_prediction(self, prediction: Prediction | None, seen: bool = False, why_not: str = "") -> None:
        classes = self._card.classes
        self.offer.refresh()
        for part in (self.remark, self.bars, self.explanation):
            part.setVisible(bool(prediction) or not self.offer.needed)
        called = prediction if prediction and prediction.call else None
        if called:
            doubt = "?" * (called.status == UNSURE)
            self.call.setText(f"{called.call}{doubt} {probability(called.confidence)}")
            self.bars.show_values(dict(zip(classes, called.probabilities.tolist(), strict=True)), called.call)
        else:
            self.call.setText("Unfamiliar" if prediction else "–")
            self.bars.show_values(dict.fromkeys(classes))
        palette = self.call.palette()
        colour = class_colour(called.call) if called else QColor(TEXT if prediction else MUTED)
        palette.setColor(QPalette.ColorRole.WindowText, colour)
        self.call.setPalette(palette)
        self.remark.setText(self._remark(prediction, seen) if prediction else why_not or " ")
        self.explanation.show_prediction(called)

    def _remark(self, prediction: Prediction, seen: bool) -> str:
        if not prediction.call:
            return "Unlike its training scans, so no class."
        words = none_of(self._card.classes) * (prediction.call == NORMAL)
        remarks = joined(prediction.status == UNSURE and "Unsure.", words and f"N{words[1:]}.")
        return joined(remarks, seen and ("A training scan." if remarks else "The model learned from this scan.")) or " "
