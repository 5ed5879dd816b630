"""The window asks for a validation again and again, mostly with nothing changed that bears on it."""

from collections.abc import Sequence

from octreview.analysis.cohort import Question
from octreview.analysis.validation.columns import TableColumns
from octreview.analysis.validation.operating_point import OperatingPoint
from octreview.analysis.validation.result import Validation
from octreview.analysis.validation.run import Wanted, validate
from octreview.domain.scan import Scan
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, no_progress


class RepeatedValidation:
    """It keeps the label table's columns and the last result. Only one thread may use it."""

    def __init__(self, folder: ScanFolder) -> None:
        self._folder = folder
        self._columns: tuple[list[Scan], TableColumns] | None = None
        self._last: tuple[object, Validation] | None = None

    def columns(self, question: Question) -> TableColumns:
        scans = [entry.scan for entry in question.everything]
        if self._columns is None or self._columns[0] != scans:
            self._columns = scans, TableColumns(self._folder, scans)
        return self._columns[1]

    def validate(
        self,
        question: Question,
        by: Sequence[str],
        operating: OperatingPoint | Wanted | None,
        progress: Progress = no_progress,
    ) -> Validation:
        columns = self.columns(question)
        answers = [
            (entry, question.reference_of(entry), *map(entry.answer, question.cards)) for entry in question.listed
        ]
        settings = (question.model, question.reference, question.unseen_only, question.selection, list(by), operating)
        inputs = (columns, settings, answers)
        if self._last is None or self._last[0] != inputs:
            self._last = inputs, validate(question, columns.groupings(by), operating, progress)
        return self._last[1]
