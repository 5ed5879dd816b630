"""An evaluation gives its figures and its errors, and writes its reports."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from octreview.analysis.cohort import Cohort, Question, gather
from octreview.analysis.judging.judgement import Judgement, judgement_of_error
from octreview.analysis.judging.label_table import write_corrected_labels
from octreview.analysis.judging.saving import save_judgement
from octreview.analysis.validation.operating_point import OperatingPoint
from octreview.analysis.validation.population import SCAN
from octreview.analysis.validation.result import Validation, model_named
from octreview.analysis.validation.tasks import CLASSES
from octreview.api.folder import PathName, pixels_of
from octreview.api.inputs import Selection
from octreview.api.models import load_model
from octreview.api.results import Results, Row, frame_of
from octreview.api.torch_settings import torch_settings_kept
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.inference.notices import announce
from octreview.inference.predictor import Predictor
from octreview.models.saved import SEGMENTER
from octreview.reports.errors.files import write_error_report
from octreview.reports.errors.pairs import Pair, check_pair, confidence_of, errors_in, has_judged_errors, parse_pair
from octreview.reports.errors.report import Choices
from octreview.reports.eye.scan_details import free_text_of
from octreview.reports.terminal import table_text
from octreview.reports.validation.files import validation_text, write_validation
from octreview.review.entry import Entry
from octreview.review.project.grade_book import GradeBook
from octreview.scans.outputs import check_outputs
from octreview.support.parallel import Progress, no_progress

if TYPE_CHECKING:
    import pandas

NOT_FOR_ARRAYS = "Judgements belong to files. Save the arrays as pictures, and evaluate their folder."


@dataclass(frozen=True, eq=False)
class Confusion:
    """It has a row for each label and a column for each call. It prints as a table."""

    labels: list[str]  # the classes, and then any labels that the model lacks
    calls: list[str]  # the classes, and then `other` and `unfamiliar`
    counts: Integers

    def __repr__(self) -> str:
        rows = [[label, *map(str, counts)] for label, counts in zip(self.labels, self.counts, strict=True)]
        return table_text([["label \\ call", *self.calls], *rows]).strip("\n")

    def to_frame(self) -> "pandas.DataFrame":
        frame = frame_of([dict(zip(self.calls, counts, strict=True)) for counts in self.counts])
        return frame.set_axis(self.labels).rename_axis(index="label", columns="call")


class ErrorCase:
    """This is a scan on which a model and the label differ."""

    def __init__(self, question: Question, entry: Entry, confidence: float, book: GradeBook, chosen: Selection) -> None:
        self.path = entry.scan.path
        self.frame = entry.scan.frame
        self.patient = entry.scan.patient
        self.label = question.truth_of(entry)  # after any mapping
        self.call = question.call_of(entry)
        self.confidence = confidence
        self._question = question
        self._entry = entry
        self._book = book
        self._selection = chosen

    def __repr__(self) -> str:
        return f"ErrorCase({', '.join(f'{column}={value!r}' for column, value in self.row().items())})"

    @property
    def judgement(self) -> str:
        """This is what the readers say of it, or `readers disagree`. It is empty until one has judged."""
        return judgement_of_error(self._question, self._entry)

    def pixels(self, native: bool = False) -> NDArray:
        return pixels_of(self._book.folder, self._entry.scan, native)

    def judge(self, judgement: str | None, *, reader: str, note: str = "") -> None:
        """Save in the project one of: model wrong, label wrong, both present, ambiguous or poor quality.

        None takes the reader's judgement back. A note takes the place of the reader's note on this scan.
        """
        if self._selection.scratch:
            raise UserError(NOT_FOR_ARRAYS)
        parsed = None if judgement is None else Judgement.parse(judgement)
        with closing(self._book.cache):
            save_judgement(self._book, self._question, self._entry, parsed, reader, note)

    def row(self) -> Row:
        columns = ("path", "frame", "patient", "label", "call", "confidence", "judgement")
        return {column: getattr(self, column) for column in columns}


class Evaluation:
    """It prints as the tables of `octreview validate`. Where `model` is empty, it is the first of `models`."""

    def __init__(
        self, validation: Validation, chosen: Selection, book: GradeBook, predictors: Sequence[Predictor], device: str
    ) -> None:
        self._validation = validation
        self._selection = chosen  # which keeps any arrays on disk
        self._book = book
        self._predictors = predictors
        self._device = device

    def __repr__(self) -> str:
        return validation_text(self._validation)

    @property
    def models(self) -> list[str]:
        """These are the names of the models that were scored."""
        return list(self._validation.names.values())

    @property
    def left_out(self) -> dict[str, int]:
        """This counts the scans that were not scored, by reason."""
        return {str(reason): len(entries) for reason, entries in self._validation.population.left_out.items()}

    @property
    def operating_point(self) -> OperatingPoint | None:
        """Give it to another evaluation of the same models, or keep it with its method `save`."""
        return self._validation.operating_point

    def value(self, figure: str, model: str = "", *, unit: str = SCAN, task: str = CLASSES) -> float | None:
        """Return a figure such as `balanced_accuracy` or `DME sensitivity`, by scan or by eye."""
        return self._validation.value(figure, model, unit, task)

    def confusion(self, model: str = "", *, unit: str = SCAN) -> Confusion:
        matrix = self._validation.confusion(model, unit)
        return Confusion(matrix.labels, matrix.columns, matrix.full_counts)

    def rows(self) -> list[Row]:
        """Return a dict for each figure of each model in each subgroup, with its interval and its counts."""
        return self._validation.rows()

    def to_frame(self) -> "pandas.DataFrame":
        return frame_of(self.rows())

    def errors(self, model: str = "", *, between: Sequence[str] = ()) -> Results[ErrorCase]:
        """Return all errors, or those `between` two classes in both directions. The most confident come first."""
        cohort = self._cohort(model)
        cases = Results[ErrorCase]()
        for position in errors_in(cohort, _pair(between, cohort)):
            entry, confidence = cohort.entries[position], confidence_of(cohort, position)
            cases.append(ErrorCase(cohort.question, entry, confidence, self._book, self._selection))
        return cases

    def report(self, out: PathName, *, identify: bool = False, every_figure: bool = False) -> Path:
        """Write the figures as PDF, HTML, XLSX or CSV. Without `identify`, no name could be a patient's."""
        path = self._checked(out)
        names = write_validation(path, self._validation, self._book.project.vocabulary(), identify, every_figure)
        if names.stand_ins:
            announce(f"Without identify=True, the report numbers the subgroups that could name a patient. {names.key}")
        return path

    def error_report(
        self,
        out: PathName,
        model: str = "",
        *,
        between: Sequence[str] = (),
        identify: bool = False,
        notes: bool = False,
        outlines: bool | None = None,
        progress: Progress = no_progress,
    ) -> Path:
        """Write what `errors` lists, with the judgements and the figures as labelled and as corrected.

        `notes` includes the readers' notes, which may name patients. Judged errors have `outlines` by default.
        """
        path = self._checked(out)
        cohort = self._cohort(model)
        choices = Choices(_pair(between, cohort), identify, free_text=free_text_of(cohort.entries) if notes else ())
        if outlines is None:
            outlines = has_judged_errors(cohort, choices.pair)
        book = self._book
        with torch_settings_kept(), closing(book.cache), ExitStack() as in_use:
            outliner = None
            if outlines:
                outliner = in_use.enter_context(load_model(SEGMENTER, device=self._device).outlining())
            write_error_report(path, cohort, choices, book.folder, book.project, self._predictors, outliner, progress)
        return path

    def corrected_labels(self, out: PathName) -> Path:
        """Write a label table in which the judgements have been applied."""
        if self._selection.scratch:
            raise UserError(NOT_FOR_ARRAYS)
        path = Path(out).expanduser()
        if path.resolve() in [predictor.model.folder.resolve() for predictor in self._predictors]:
            raise UserError(f"{path} holds a model's predictions. Give the corrected table another name.")
        write_corrected_labels(path, self._validation.question, self._book.folder)
        return path

    def _cohort(self, model: str) -> Cohort:
        return gather(self._validation.question.about(model_named(model, self._validation.names)))

    def _checked(self, out: PathName) -> Path:
        path = Path(out).expanduser()
        check_outputs([path], self._book.folder, [predictor.model.folder for predictor in self._predictors])
        return path


def _pair(between: Sequence[str], cohort: Cohort) -> Pair:
    if not between:
        return None
    pair = parse_pair(between if isinstance(between, str) else ":".join(between))
    check_pair(pair, cohort.scored.classes)
    return pair
