"""A network's answers become predictions, and those become the rows of a predictions file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL, has_macular_class
from octreview.domain.prediction import (
    NOT_CLASSIFIED,
    OPTIC_DISC,
    OTHER_DISEASE,
    SEEN,
    SEEN_COLUMN,
    UNFAMILIAR,
    UNSURE,
    Outcome,
    Prediction,
    TrainingMatch,
)
from octreview.domain.scan import SCAN_COLUMNS, status_of
from octreview.inference.calibration import calls_of, is_other_disease, is_unsure
from octreview.models.card import Calibration, Card
from octreview.models.experts import EXPERTS, STAGES
from octreview.models.seen import seen_by
from octreview.support.tables import write_table

EMBEDDING = 128  # values
BATCH = 8
GPU_BATCH = 128
UNCALIBRATED = Calibration(familiar_above=-1e30)  # under it every scan gets a class, as in the papers


# A network's answers have one record a scan, of the type that `answer_type` gives.
Answers = NDArray[np.void]


def answer_type(card: Card) -> np.dtype:
    return _answer_type(len(card.classes), STAGES if card.routed else 0, card.knows_other)


@cache  # so that 100,000 answers share one type
def _answer_type(classes: int, routers: int, knows_other: bool) -> np.dtype:
    fields: list[tuple] = [
        ("probabilities", np.float32, (classes,)),
        ("routes", np.float32, (routers, EXPERTS)),
        ("embedding", np.float32, (EMBEDDING,)),
        ("familiarity", np.float32),
    ]
    if knows_other:
        fields.append(("other", np.float32))
    return np.dtype(fields)


def other_probabilities(answers: Answers, card: Card) -> NDArray:
    """Return the probability of another disease. It is 0 under a model that knows none, and as the papers score."""
    if card.knows_other and card.calibration != UNCALIBRATED:
        return answers["other"]
    return np.zeros(answers.shape)


def embedding_directions(features: int) -> NDArray[np.float64]:
    """Return the fixed random projection that takes a network's pooled features to its embedding."""
    return np.random.RandomState(0).standard_normal((features, EMBEDDING))


def stage_probabilities(probabilities: NDArray, classes: Sequence[str]) -> tuple[float, dict[str, float]]:
    """Return P(abnormal), and P(disease | abnormal) for each disease."""
    diseases = {name: float(value) for name, value in zip(classes, probabilities, strict=True) if name != NORMAL}
    abnormal = sum(diseases.values())
    return abnormal, {name: value / (abnormal or 1) for name, value in diseases.items()}


def prediction_of(
    answer: np.void | bytes, card: Card, match: TrainingMatch | None = None, not_macula: str = ""
) -> Prediction:
    """Take one of a network's answers, or what `Prediction.to_bytes` gave. The status `not_macula` overrules it."""
    stored = answer if isinstance(answer, bytes) else answer.tobytes()
    record: Answers = np.ndarray((), answer_type(card), stored)
    if not_macula and _declines(card, not_macula):
        return Prediction("", 0, not_macula, record, match)
    if record["familiarity"] <= card.calibration.familiar_above:
        return Prediction("", 0, UNFAMILIAR, record, match)
    call = calls_of(record["probabilities"], card)
    confidence = float(record["probabilities"][call])
    other = float(other_probabilities(record, card))
    if other and is_other_disease(call, confidence, other, card):
        return Prediction("", 0, OTHER_DISEASE, record, match)
    status = UNSURE if is_unsure(confidence, other, card) else "ok"
    return Prediction(card.classes[call], confidence, status, record, match)


def _declines(card: Card, not_macula: str) -> bool:
    """A model of other classes, such as glaucoma, may well be made for the optic disc."""
    if card.calibration == UNCALIBRATED:
        return False
    return not_macula != OPTIC_DISC or has_macular_class(card.classes)


def write_folder_predictions(path: Path, card: Card, outcomes: Iterable[Outcome]) -> int:
    """Write the outcomes of a whole folder with the column `seen`, and return how many rows it marks.

    The last scan can show whose the first is, so rows wait until all have come. They wait as text, which takes a
    fraction of a prediction's memory.
    """
    scans, digests, matches, waiting = [], [], [], []
    for outcome in outcomes:
        scans.append(outcome.scan)
        digests.append(outcome.digest)
        matches.append(outcome.match)
        waiting.append(json.dumps([_status(outcome), *_answer_cells(outcome.prediction, card)]))
    seen = seen_by(card, scans, digests, matches)

    def rows() -> Iterator[list[object]]:
        for scan, text, is_seen in zip(scans, waiting, seen, strict=True):
            status, *cells = json.loads(text)
            yield [*scan.row(status), *cells, SEEN if is_seen else ""]

    write_table(path, [*SCAN_COLUMNS, *_answer_columns(card), SEEN_COLUMN], rows())
    return sum(seen)


def write_predictions(path: Path, card: Card, outcomes: Iterable[Outcome]) -> None:
    """Write the outcomes of a test subset. Its run has chosen those scans, so there is no column `seen`."""
    rows = ([*outcome.scan.row(_status(outcome)), *_answer_cells(outcome.prediction, card)] for outcome in outcomes)
    write_table(path, [*SCAN_COLUMNS, *_answer_columns(card)], rows)


def _status(outcome: Outcome) -> str:
    if outcome.prediction:
        return outcome.prediction.status
    return status_of(outcome.problem) if outcome.problem else NOT_CLASSIFIED


def _answer_columns(card: Card) -> list[str]:
    columns = ["prediction", *(f"p_{name}" for name in card.classes)]
    if card.routed:
        columns.append("experts")
    return columns


def _answer_cells(prediction: Prediction | None, card: Card) -> list[str]:
    if prediction is None:
        return [""] * len(_answer_columns(card))
    cells = [prediction.call, *(f"{value:.6g}" for value in prediction.probabilities)]
    if card.routed:
        cells.append(prediction.experts)
    return cells
