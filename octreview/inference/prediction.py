"""A model's answer for one scan, and the predictions file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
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
BATCH, GPU_BATCH = 8, 128


# A network's answers have one record a scan, of the type that `answer_type` gives.
Answers = NDArray[np.void]


def answer_type(card: Card) -> np.dtype:
    return _answer_type(len(card.classes), STAGES if card.network.kind == "moe" else 0)


@cache  # so that 100,000 answers share one type
def _answer_type(classes: int, routers: int) -> np.dtype:
    return np.dtype(
        [
            ("probabilities", np.float32, (classes,)),
            ("routes", np.float32, (routers, EXPERTS)),
            ("embedding", np.float32, (EMBEDDING,)),
            ("familiarity", np.float32),
        ]
    )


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
    _answer: Answers  # one record, which takes less memory than an array for each field

    @classmethod
    def of(cls, answer: np.void | bytes, card: Card) -> "Prediction":
        """Make it from one of a network's answers, or from what `to_bytes` gave."""
        stored = answer if isinstance(answer, bytes) else answer.tobytes()
        record: Answers = np.ndarray((), answer_type(card), stored)
        if record["familiarity"] <= card.calibration.familiar_above:
            return cls("", 0, UNFAMILIAR, record)
        call = calls_of(record["probabilities"], card)
        confidence = float(record["probabilities"][call])
        status = UNSURE if confidence < card.calibration.unsure_below else "ok"
        return cls(card.classes[call], confidence, status, record)

    def to_bytes(self) -> bytes:
        return self._answer.tobytes()

    @property
    def verdict(self) -> str:
        """The call in words that keep its doubt."""
        return f"{self.call} ({UNSURE})" if self.status == UNSURE else self.call or UNFAMILIAR

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return self._answer["probabilities"]

    @property
    def routes(self) -> NDArray[np.float32]:
        """(stages, experts); no rows for a network without experts."""
        return self._answer["routes"]

    @property
    def embedding(self) -> NDArray[np.float32]:
        """Of unit length."""
        return self._answer["embedding"]

    @property
    def familiarity(self) -> float:
        """The gate's score."""
        return float(self._answer["familiarity"])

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
