"""How a model came to its answer: the MoE's expert path, or the cascade's two stages."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.domain.classes import ABNORMAL, NORMAL
from octreview.domain.prediction import Prediction
from octreview.gui.common.theme import label
from octreview.gui.review.expert_grid import ExpertGrid
from octreview.gui.review.probability_bars import ProbabilityBars
from octreview.inference.answers import stage_probabilities
from octreview.models.card import Card, MoESpec


class Explanation(QWidget):
    """Empty, for a model with nothing more to show."""

    def __init__(self, *parts: QWidget) -> None:
        super().__init__()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 7, 0, 0)
        layout.setSpacing(3)
        for part in parts:
            layout.addWidget(part)

    def show_prediction(self, prediction: Prediction | None) -> None:
        pass


class ExpertPath(Explanation):
    def __init__(self, spec: MoESpec) -> None:
        self.heading, self.grid = label(role="heading"), ExpertGrid(spec.kernels)
        meaning = "Which filters ran" if spec.top_k == 1 else "Each stage also ran its second best"
        super().__init__(self.heading, self.grid, label(f"{meaning}; not a clinical explanation.", "muted"))

    def show_prediction(self, prediction: Prediction | None) -> None:
        self.heading.setText(f"Expert path  {prediction.experts.replace('-', ' → ') if prediction else ''}")
        self.grid.show_values(prediction.routes if prediction else None)


class TwoStages(Explanation):
    def __init__(self, classes: list[str]) -> None:
        self.first_heading, self.second_heading = label(role="heading"), label(role="heading")
        self.first, self.second = ProbabilityBars(), ProbabilityBars()
        super().__init__(self.first_heading, self.first, self.second_heading, self.second)
        self._classes = classes

    def show_prediction(self, prediction: Prediction | None) -> None:
        stopped = prediction is not None and prediction.call == NORMAL
        self.first_heading.setText("Stage 1: normal or abnormal" + " (decided here)" * stopped)
        if prediction is None:
            self.second_heading.setText("Stage 2: which disease")
            self.first.show_values({ABNORMAL: None})
            self.second.show_values(dict.fromkeys(name for name in self._classes if name != NORMAL))
            return
        abnormal, diseases = stage_probabilities(prediction.probabilities, self._classes)
        self.second_heading.setText(f"Stage 2: which disease ({'not used' if stopped else 'decided here'})")
        self.first.show_values({ABNORMAL: abnormal}, "" if stopped else ABNORMAL)
        # Stage two never learned from normal scans, so its figures for one would only mislead.
        self.second.show_values(dict.fromkeys(diseases) if stopped else diseases, prediction.call)


def explanation_of(card: Card) -> Explanation:
    if isinstance(card.network, MoESpec):
        return ExpertPath(card.network)
    return TwoStages(card.classes) if card.staged else Explanation()
