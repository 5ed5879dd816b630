"""A model's panel shows its answer for the scan on screen."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from octreview.domain.classes import NORMAL
from octreview.domain.prediction import CIRCLE_SCAN, OPTIC_DISC, UNFAMILIAR, UNSURE, Prediction
from octreview.gui.common.card_dialog import CardDialog
from octreview.gui.common.dialogs import present
from octreview.gui.common.download import DownloadOffer
from octreview.gui.common.theme import MUTED, TEXT, class_colour, label, link_button
from octreview.gui.review.explanation import explanation_of
from octreview.gui.review.probability_bars import ProbabilityBars
from octreview.models.card import Card
from octreview.reports.figures import none_of, probability, shortened

WHY_NO_CLASS = {
    UNFAMILIAR: "Unlike its training scans, so no class.",
    OPTIC_DISC: "Not a macular scan, so no class.",
    CIRCLE_SCAN: "Not a macular scan, so no class.",
}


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
        self.offer.refresh()
        for part in (self.remark, self.bars, self.explanation):
            part.setVisible(bool(prediction) or not self.offer.needed)
        if prediction is None:
            self._show_no_call("–", QColor(MUTED), why_not)
        elif not prediction.call:
            self._show_no_call(prediction.status.capitalize(), QColor(TEXT), WHY_NO_CLASS[prediction.status])
        else:
            self._show_call(prediction, seen)

    def _show_no_call(self, title: str, colour: QColor, remark: str) -> None:
        self._set_texts(title, colour, remark)
        self.bars.show_values(dict.fromkeys(self._card.classes))
        self.explanation.show_prediction(None)

    def _show_call(self, prediction: Prediction, seen: bool) -> None:
        call = f"{prediction.call}?" if prediction.status == UNSURE else prediction.call
        title = f"{call} {probability(prediction.confidence)}"
        self._set_texts(title, class_colour(prediction.call), self._remark(prediction, seen))
        probabilities = dict(zip(self._card.classes, prediction.probabilities.tolist(), strict=True))
        self.bars.show_values(probabilities, prediction.call)
        self.explanation.show_prediction(prediction)

    def _set_texts(self, title: str, colour: QColor, remark: str) -> None:
        palette = self.call.palette()
        palette.setColor(QPalette.ColorRole.WindowText, colour)
        self.call.setPalette(palette)
        self.call.setText(title)
        self.remark.setText(remark or " ")  # a space keeps the line's height

    def _remark(self, prediction: Prediction, seen: bool) -> str:
        sentences = []
        if prediction.status == UNSURE:
            sentences.append("Unsure.")
        meaning_of_normal = none_of(self._card.classes)
        if prediction.call == NORMAL and meaning_of_normal:
            sentences.append(f"{meaning_of_normal[0].upper()}{meaning_of_normal[1:]}.")
        if seen:
            sentences.append("A training scan." if sentences else "The model learned from this scan.")
        return " ".join(sentences)
