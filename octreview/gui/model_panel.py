"""One model's answer for the scan on screen."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.gui.bars import ProbabilityBars
from octreview.gui.card_dialog import CardDialog
from octreview.gui.dialogs import present
from octreview.gui.download import DownloadOffer
from octreview.gui.theme import MUTED, TEXT, class_colour, label, link_button
from octreview.gui.workings import workings_of
from octreview.inference.prediction import UNSURE, Prediction
from octreview.models.card import Card
from octreview.reports.figures import joined, none_of, probability, shortened
from octreview.scans.scan import NORMAL


class ModelPanel(QWidget):
    def __init__(self, card: Card, offer: DownloadOffer) -> None:
        super().__init__()
        self._card = card
        self.call = label(role="title", wrap=False)
        self.remark = label(role="muted")
        self.bars = ProbabilityBars()
        self.workings = workings_of(card)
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
        for widget in (self.offer, self.remark, self.bars, self.workings):
            layout.addWidget(widget)
        self.show_prediction(None)

    def show_card(self) -> None:
        present(CardDialog(self._card, self))

    def show_prediction(self, prediction: Prediction | None, seen: bool = False, why_not: str = "") -> None:
        classes = self._card.classes
        self.offer.refresh()
        for part in (self.remark, self.bars, self.workings):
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
        self.workings.show_prediction(called)

    def _remark(self, prediction: Prediction, seen: bool) -> str:
        if not prediction.call:
            return "Unlike its training scans, so no class."
        words = none_of(self._card.classes) * (prediction.call == NORMAL)
        remarks = joined(prediction.status == UNSURE and "Unsure.", words and f"N{words[1:]}.")
        return joined(remarks, seen and ("A training scan." if remarks else "The model learned from this scan.")) or " "
