"""Another tool's predictions file can stand in for a model, on the folder whose scans it names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

from octreview.cache import Cache
from octreview.domain.prediction import OTHER_DISEASE, UNSURE, Outcome, Prediction, TrainingMatch
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.answer_columns import CALLED, AnswerColumns, is_seen
from octreview.evaluation.table_rows import FILE_COLUMNS, ScanName, rows_by_scan
from octreview.imaging.frames.retina import Floats
from octreview.inference.answers import answer_type
from octreview.inference.predictor import Predictor
from octreview.models.card import BaseSpec, Card
from octreview.models.saved import SavedModel
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.tables import Row, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


class _FileSpec(BaseSpec):
    cost: ClassVar[int] = 0
    kind: Literal["file"] = "file"
    input_size: int = 224


class _FileCard(Card):
    """It is never saved, so it is no kind of card that a model's folder may hold."""

    network: _FileSpec = _FileSpec()  # type: ignore[assignment]


def is_predictions_file(source: str | Path) -> bool:
    """Tell a file of predictions from a model's name or folder."""
    return Path(source).suffix.lower() in SUFFIXES and not Path(source).is_dir()


def is_from_file(card: Card) -> bool:
    return isinstance(card, _FileCard)


class FilePredictor(Predictor):
    """It answers from the file. It has no embeddings and no overlay, and no answer for a scan that the file lacks."""

    def __init__(self, model: SavedModel, cache: Cache, answers: Mapping[ScanName, Prediction], remark: str) -> None:
        super().__init__(model, cache)
        self._answers = answers
        self.remark = remark  # says how much of the file and of the folder was matched

    @classmethod
    def read(cls, path: Path, folder: ScanFolder, scans: Sequence[Scan], cache: Cache) -> Self:
        table = read_table(path, [FILE_COLUMNS])
        columns = AnswerColumns(table.columns, path)
        card = _FileCard(name=path.name, classes=columns.classes)
        answers = {}
        rows_used = 0
        for row, names in rows_by_scan(path, table, scans, folder.root):
            _check_one_scan(row, names)
            if names[0] in answers:
                raise UserError(f"{row.place}: {names[0][0]} is listed twice.")
            rows_used += 1
            if columns.status(row):
                answers[names[0]] = _prediction(row, columns, card)
        if not answers:
            raise UserError(f"No row of {path} has an answer for a scan in {folder.path}.")
        remark = f"{path.name} has answers for {len(answers):,} of {len(scans):,} scans."
        if unused := len(table.rows) - rows_used:
            remark += f" Of its rows, {unused:,} name no scan here."
        return cls(SavedModel(path.absolute(), card), cache, answers, remark)

    def predict(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[Outcome]:
        return [self._outcome(reading) for reading in folder.check(scans, self._cache)]

    def recall(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[Outcome]:
        return self.predict(folder, scans)

    def activation(self, reading: Reading) -> Floats:
        raise UserError("A predictions file does not say where its model looked.")

    def _outcome(self, reading: Reading) -> Outcome:
        if reading.problem:
            return Outcome(reading.scan, reading.digest, problem=reading.problem)
        return Outcome(reading.scan, reading.digest, self._answers.get((reading.scan.path, reading.scan.frame)))


def _check_one_scan(row: Row, names: Sequence[ScanName]) -> None:
    frames = Counter(path for path, _ in names)
    one, *others = frames
    if others:
        raise UserError(f"{row.place} could mean {one} or {others[0]}. Give the whole path in the table.")
    if frames[one] > 1:
        raise UserError(f"{row.place}: {one} has {frames[one]} B-scans. Say which in a column frame, counted from 0.")


def _prediction(row: Row, columns: AnswerColumns, card: Card) -> Prediction:
    record = np.zeros((), answer_type(card))
    status = columns.status(row)
    if status in (CALLED, OTHER_DISEASE) or columns.has_probabilities(row):
        record["probabilities"] = columns.probabilities(row)
    match = TrainingMatch() if is_seen(row) else None
    if status != CALLED:
        return Prediction("", 0, status, record, match)
    call = columns.call(row, record["probabilities"])
    confidence = float(record["probabilities"][columns.classes.index(call)])
    if row.cells.get("status", "").lower() == UNSURE or confidence < card.calibration.unsure_below:
        status = UNSURE
    return Prediction(call, confidence, status, record, match)
