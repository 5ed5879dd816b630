"""A network's answers become predictions, and those become the rows of a predictions file."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL
from octreview.domain.prediction import NOT_CLASSIFIED, UNFAMILIAR, UNSURE, Outcome, Prediction
from octreview.domain.scan import SCAN_COLUMNS, status_of
from octreview.inference.calibration import calls_of
from octreview.models.card import Card
from octreview.models.experts import EXPERTS, STAGES
from octreview.support.tables import write_table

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


def prediction_of(answer: np.void | bytes, card: Card) -> Prediction:
    """Take one of a network's answers, or what `Prediction.to_bytes` gave."""
    stored = answer if isinstance(answer, bytes) else answer.tobytes()
    record: Answers = np.ndarray((), answer_type(card), stored)
    if record["familiarity"] <= card.calibration.familiar_above:
        return Prediction("", 0, UNFAMILIAR, record)
    call = calls_of(record["probabilities"], card)
    confidence = float(record["probabilities"][call])
    status = UNSURE if confidence < card.calibration.unsure_below else "ok"
    return Prediction(card.classes[call], confidence, status, record)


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
