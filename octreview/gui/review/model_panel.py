"""A model's panel shows its answer for the scan on screen."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.domain.classes import NORMAL
from octreview.domain.prediction import CIRCLE_SCAN, OPTIC_DISC, UNFAMILIAR, UNSURE, Prediction
from octreview.domain.vocabulary import OTHER
from octreview.gui.common.card_dialog import CardDialog
from octreview.gui.common.dialogs import present
from octreview.gui.common.download import DownloadOffer
from octreview.gui.common.theme import (
    MUTED,
    TEXT,
    ElidedLabel,
    class_colour,
    label,
    link_button,
    make_small,
    row,
    set_text_colour,
)
from octreview.gui.review.explanation import explanation_of
from octreview.gui.review.probability_bars import ProbabilityBars
from octreview.models.card import Card
from octreview.reports.figures import none_of, probability, shortened
from octreview.support.text import capitalised

WHY_NO_CLASS = {
    UNFAMILIAR: "Unlike its training scans, so no class.",
    OPTIC_DISC: "Not a macular scan, so no class.",
    CIRCLE_SCAN: "Not a macular scan, so no class.",
}
ANOTHER_DISEASE = "Another disease"
OTHER_WORTH_SAYING = 0.2  # the probability of another disease, beside a call
LONGEST_NAME = 11


class ModelPanel(QWidget):
    def __init__(self, card: Card, offer: DownloadOffer) -> None:
        super().__init__()
        self._card = card
        self._shows_details = False
        self.about = link_button(shortened(card.name, LONGEST_NAME))
        self.about.setAccessibleName(f"About {card.name}")
        self.about.setToolTip("What this model learned from, and how it did")
        self.about.setStyleSheet("padding: 0")
        self.about.clicked.connect(self.show_card)
        self.call = ElidedLabel(role="heading")
        self.path = label(role="muted", wrap=False)
        self.remark = label(role="muted")
        self.bars = ProbabilityBars()
        self.explanation = explanation_of(card)
        self.offer = offer
        for part in (self.path, self.remark, offer):
            make_small(part)
        top = row(self.about, self.call, self.path, stretched=self.call)
        top.setSpacing(6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        for widget in (self.offer, self.bars, self.remark, self.explanation):
            layout.addWidget(widget)
        self.show_prediction(None)

    def show_card(self) -> None:
        present(CardDialog(self._card, self))

    def show_details(self, wanted: bool) -> None:
        self._shows_details = wanted
        self.explanation.setVisible(wanted and not self.bars.isHidden())

    def show_prediction(self, prediction: Prediction | None, seen: bool = False, why_not: str = "") -> None:
        self.offer.refresh()
        for part in (self.remark, self.bars):
            part.setVisible(bool(prediction) or not self.offer.needed)
        self.show_details(self._shows_details)
        if prediction is None:
            self._show_texts("–", QColor(MUTED), why_not)
            self._show_figures(None)
        elif prediction.is_other_disease:
            self._show_texts(_other_title(prediction), class_colour(OTHER), "It fits none of these classes.")
            self._show_figures(prediction)
        elif prediction.call:
            call = f"{prediction.call}?" if prediction.status == UNSURE else prediction.call
            title = f"{call} {probability(prediction.confidence)}"
            self._show_texts(title, class_colour(prediction.call), self._remark(prediction, seen))
            self._show_figures(prediction)
        else:
            self._show_texts(capitalised(prediction.status), QColor(TEXT), WHY_NO_CLASS.get(prediction.status, ""))
            self._show_figures(None)

    def _show_figures(self, prediction: Prediction | None) -> None:
        classes = self._card.classes
        if prediction is None:
            self.bars.show_values(dict.fromkeys(classes))
        else:
            self.bars.show_values(dict(zip(classes, _bar_lengths(prediction), strict=True)), prediction.call)
        self.path.setText(self.explanation.in_short(prediction) if prediction and prediction.call else "")
        self.explanation.show_prediction(prediction)

    def _show_texts(self, title: str, colour: QColor, remark: str) -> None:
        set_text_colour(self.call, colour)
        self.call.setText(title)
        self.remark.setText(remark or " ")  # a space keeps the line's height

    def _remark(self, prediction: Prediction, seen: bool) -> str:
        sentences = []
        if prediction.status == UNSURE:
            sentences.append("Unsure.")
        other = prediction.other_probability or 0
        meaning_of_normal = none_of(self._card.classes)
        if other >= OTHER_WORTH_SAYING:
            sentences.append(f"{ANOTHER_DISEASE}: {probability(other)}.")
        elif prediction.call == NORMAL and meaning_of_normal:
            sentences.append(f"{capitalised(meaning_of_normal)}.")
        if seen:
            sentences.append("A training scan." if sentences else "The model learned from this scan.")
        return " ".join(sentences)


def _bar_lengths(prediction: Prediction) -> list[float]:
    """Under another disease the classes share what that leaves, or a long bar of NORMAL would contradict the title."""
    if prediction.is_other_disease and prediction.other_probability is not None:
        return (prediction.probabilities * (1 - prediction.other_probability)).tolist()
    return prediction.probabilities.tolist()


def _other_title(prediction: Prediction) -> str:
    if prediction.other_probability is None:
        return ANOTHER_DISEASE
    return f"{ANOTHER_DISEASE} {probability(prediction.other_probability)}"
