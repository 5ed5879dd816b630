"""One model's answer for the scan on screen."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.gui.bars import ProbabilityBars
from octreview.gui.card_dialog import CardDialog
from octreview.gui.dialogs import present
from octreview.gui.download import DownloadOffer
from octreview.gui.theme import MUTED, class_colour, label, link_button
from octreview.gui.workings import workings_of
from octreview.inference.prediction import Prediction
from octreview.models.card import Card
from octreview.reports.figures import probability, shortened
from octreview.scans.scan import ABNORMAL, NORMAL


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
        if prediction:
            self.call.setText(f"{prediction.call} {probability(prediction.confidence)}")
            self.bars.show_values(dict(zip(classes, prediction.probabilities.tolist(), strict=True)), prediction.call)
        else:
            self.call.setText("–")
            self.bars.show_values(dict.fromkeys(classes))
        palette = self.call.palette()
        palette.setColor(QPalette.ColorRole.WindowText, class_colour(prediction.call) if prediction else QColor(MUTED))
        self.call.setPalette(palette)
        self.remark.setText(self._remark(prediction, seen) if prediction else why_not or " ")
        self.workings.show_prediction(prediction)

    def _remark(self, prediction: Prediction, seen: bool) -> str:
        remarks = []
        if prediction.call == NORMAL and ABNORMAL not in self._card.classes:
            remarks.append(f"No {'/'.join(name for name in self._card.classes if name != NORMAL)} seen.")
        if seen:
            remarks.append("A training scan." if remarks else "The model learned from this scan.")
        return " ".join(remarks) or " "
