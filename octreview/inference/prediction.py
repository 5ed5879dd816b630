"""A model's answer for one scan, and the predictions file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from octreview.inference.calibration import calls_of
from octreview.models.card import Card
from octreview.models.experts import EXPERTS, STAGES
from octreview.scans.scan import NORMAL, SCAN_COLUMNS, Scan, status_of
from octreview.tables import write_table

NOT_CLASSIFIED, UNSURE, UNFAMILIAR = "not classified", "unsure", "unfamiliar"
EMBEDDING = 128
# A scan's row: class probabilities, any routing ones, an embedding, and the gate's score.
LAST_ROUTES_IN_ROW, EMBEDDING_IN_ROW = slice(-1 - EMBEDDING - EXPERTS, -1 - EMBEDDING), slice(-1 - EMBEDDING, -1)
BATCH, GPU_BATCH = 8, 128


def stage_probabilities(probabilities: NDArray, classes: Sequence[str]) -> tuple[float, dict[str, float]]:
    """P(abnormal), and P(disease | abnormal) for each disease."""
    diseases = {name: float(value) for name, value in zip(classes, probabilities, strict=True) if name != NORMAL}
    abnormal = sum(diseases.values())
    return abnormal, {name: value / (abnormal or 1) for name, value in diseases.items()}


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    call: str  # empty if the scan is unfamiliar
    confidence: float  # the probability of the call
    status: str  # ok, unsure or unfamiliar
    values: NDArray[np.float32]  # its row
    class_count: int
    stages: int  # of experts

    @classmethod
    def of(cls, values: NDArray[np.float32], card: Card) -> "Prediction":
        shape = len(card.classes), STAGES * (card.network.kind == "moe")
        if values[-1] <= card.calibration.familiar_above:
            return cls("", 0, UNFAMILIAR, values, *shape)
        confidence = float(values[call := calls_of(values[: len(card.classes)], card)])
        status = UNSURE if confidence < card.calibration.unsure_below else "ok"
        return cls(card.classes[call], confidence, status, values, *shape)

    @property
    def verdict(self) -> str:
        """The call in words that keep its doubt."""
        return f"{self.call} ({UNSURE})" if self.status == UNSURE else self.call or UNFAMILIAR

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return self.values[: self.class_count]

    @property
    def routes(self) -> NDArray[np.float32]:
        """(stages, experts); no rows for a network without experts."""
        return self.values[self.class_count : self.class_count + self.stages * EXPERTS].reshape(-1, EXPERTS)

    @property
    def embedding(self) -> NDArray[np.float32]:
        """Of unit length."""
        return self.values[EMBEDDING_IN_ROW]

    @property
    def familiarity(self) -> float:
        """The gate's score."""
        return float(self.values[-1])

    @property
    def experts(self) -> str:
        """The Top-1 path, counted from 1: `2-4-1`."""
        return "-".join(str(index + 1) for index in self.routes.argmax(1))


@dataclass(frozen=True, slots=True)
class Outcome:
    """A prediction, or the problem that kept a scan from getting one. Neither means not yet classified."""

    scan: Scan
    digest: str = ""
    prediction: Prediction | None = None
    problem: str = ""


def write_predictions(path: Path, card: Card, outcomes: Iterable[Outcome]) -> None:
    routed = card.network.kind == "moe"
    answer_columns = ["prediction", *(f"p_{name}" for name in card.classes), *["experts"] * routed]

    def row(outcome: Outcome) -> Sequence[object]:
        if (answer := outcome.prediction) is None:
            status = status_of(outcome.problem) if outcome.problem else NOT_CLASSIFIED
            return [*outcome.scan.row(status), *[""] * len(answer_columns)]
        probabilities = (f"{value:.6g}" for value in answer.probabilities)
        return [*outcome.scan.row(answer.status), answer.call, *probabilities, *[answer.experts] * routed]

    write_table(path, [*SCAN_COLUMNS, *answer_columns], map(row, outcomes))
