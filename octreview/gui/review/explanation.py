"""An explanation shows how a model came to its answer: the MoE's expert path, or the cascade's two stages."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.domain.classes import ABNORMAL, NORMAL
from octreview.domain.prediction import Prediction
from octreview.gui.common.theme import label, make_small
from octreview.gui.review.expert_grid import ExpertGrid
from octreview.gui.review.probability_bars import ProbabilityBars
from octreview.inference.answers import stage_probabilities
from octreview.models.card import Card, MoESpec

STAGE_ONE = "Stage 1: is it abnormal?"
STAGE_TWO = "Stage 2: which disease?"


class Explanation(QWidget):
    """As it is, it stays empty, which suits a model with nothing more to show."""

    def __init__(self, *parts: QWidget) -> None:
        super().__init__()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.setSpacing(2)
        for part in parts:
            make_small(part)
            layout.addWidget(part)

    def show_prediction(self, prediction: Prediction | None) -> None:
        pass

    def in_short(self, prediction: Prediction) -> str:
        """Give the two words that stand for it while it is folded."""
        return ""


class ExpertPath(Explanation):
    def __init__(self, spec: MoESpec) -> None:
        self.heading = label(role="heading")
        self.grid = ExpertGrid(spec.kernels)
        meaning = "Which filters ran" if spec.top_k == 1 else "Each stage also ran its second best"
        super().__init__(self.heading, self.grid, label(f"{meaning}; not a clinical explanation.", "muted"))

    def show_prediction(self, prediction: Prediction | None) -> None:
        path = prediction.experts.replace("-", " → ") if prediction else ""
        self.heading.setText(f"Expert path  {path}")
        self.grid.show_values(prediction.routes if prediction else None)

    def in_short(self, prediction: Prediction) -> str:
        return f"path {prediction.experts}"


class TwoStages(Explanation):
    def __init__(self, classes: list[str]) -> None:
        self.first_heading = label(role="heading")
        self.first = ProbabilityBars()
        self.second_heading = label(role="heading")
        self.second = ProbabilityBars()
        super().__init__(self.first_heading, self.first, self.second_heading, self.second)
        self._classes = classes

    def show_prediction(self, prediction: Prediction | None) -> None:
        if prediction is None:
            self.first_heading.setText(STAGE_ONE)
            self.first.show_values({ABNORMAL: None})
            self.second_heading.setText(STAGE_TWO)
            self.second.show_values(dict.fromkeys(name for name in self._classes if name != NORMAL))
            return
        abnormal, diseases = stage_probabilities(prediction.probabilities, self._classes)
        if prediction.call == NORMAL:
            self.first_heading.setText(f"{STAGE_ONE} (decided here)")
            self.first.show_values({ABNORMAL: abnormal})
            # Stage two never learned from normal scans, so its figures for one would only mislead.
            self.second_heading.setText(f"{STAGE_TWO} (not used)")
            self.second.show_values(dict.fromkeys(diseases))
        else:
            self.first_heading.setText(STAGE_ONE)
            self.first.show_values({ABNORMAL: abnormal}, ABNORMAL)
            self.second_heading.setText(f"{STAGE_TWO} (decided here)" if prediction.call else STAGE_TWO)
            self.second.show_values(diseases, prediction.call)

    def in_short(self, prediction: Prediction) -> str:
        return "stage 1" if prediction.call == NORMAL else "stage 2"


def explanation_of(card: Card) -> Explanation:
    if isinstance(card.network, MoESpec):
        return ExpertPath(card.network)
    return TwoStages(card.classes) if card.staged else Explanation()
