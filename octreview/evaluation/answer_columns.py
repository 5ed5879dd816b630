"""This reads a model's answer from a row of a predictions file, ours or another tool's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from octreview.domain.prediction import NOT_MACULA, OTHER_DISEASE, SEEN_COLUMN, UNFAMILIAR
from octreview.errors import UserError
from octreview.support.tables import Row

CALLED = "ok"  # the status of a row that has a class
PROBABILITY_PREFIXES = ("p_", "prob_", "proba_", "probability_")
SUM_TOLERANCE = 0.03  # room for probabilities rounded to two decimals


class AnswerColumns:
    """These are `prediction`, `status` and a `p_<CLASS>` for each class. Only the last are required."""

    def __init__(self, header: Sequence[str], path: Path) -> None:
        names = [column.lower() for column in header]
        for prefix in PROBABILITY_PREFIXES:
            self._probability_columns = [name for name in names if name.startswith(prefix)]
            self.classes = [name.removeprefix(prefix).upper() for name in self._probability_columns]
            if len(self.classes) > 1:
                return
        raise UserError(f"{path} needs a p_<CLASS> column for each of at least two classes.")

    def status(self, row: Row) -> str:
        """Return `CALLED`, the status of a scan that got no class, or nothing if the row has no answer."""
        if prediction := row.cells.get("prediction", "").upper():
            is_other = prediction == OTHER_DISEASE.upper() and prediction not in self.classes
            return OTHER_DISEASE if is_other else CALLED
        stated = row.cells.get("status", "").lower()
        if stated in (OTHER_DISEASE, UNFAMILIAR, *NOT_MACULA):  # their probabilities are no call
            return stated
        if "prediction" not in row.cells and self.has_probabilities(row):
            return CALLED
        return ""

    def has_probabilities(self, row: Row) -> bool:
        return any(row.cells[column] for column in self._probability_columns)

    def probabilities(self, row: Row) -> list[float]:
        values = [row.number(column) for column in self._probability_columns]
        if min(values) < 0 or abs(sum(values) - 1) > SUM_TOLERANCE:
            raise UserError(f"{row.place}: the p_ columns must be fractions that add up to 1, not {values}.")
        return values

    def call(self, row: Row, probabilities: ArrayLike) -> str:
        """Return the class of a row that has one, and otherwise its status."""
        status = self.status(row)
        if status != CALLED:
            return status
        if "prediction" not in row.cells:
            return self.classes[np.argmax(probabilities)]
        call = row.cells["prediction"]
        if call.upper() not in self.classes:
            raise UserError(f"{row.place}: the prediction {call!r} has no p_ column.")
        return call.upper()


def is_seen(row: Row) -> bool:
    return row.is_yes(SEEN_COLUMN)
