"""An error report holds what its file will say, whatever the format.

All of its text has been through the redactor, so the writers take their words from here and from nowhere else.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from octreview.analysis.cohort import Cohort, Reason
from octreview.analysis.judging.judgement import Judgement, correction_of, judgement_of_error, records_of_error
from octreview.analysis.matrices import matrix_by_scan
from octreview.domain.patient import Series, group_key
from octreview.domain.patient_id import canonical_id
from octreview.domain.prediction import ModelId, Prediction
from octreview.errors import UserError
from octreview.evaluation.estimates import estimate_share
from octreview.evaluation.metrics import ratio
from octreview.inference.predictor import Predictor
from octreview.reports.drill_down import DrillDownTable, grading_note, reference_name
from octreview.reports.errors.judged import judged_tables
from octreview.reports.errors.label_conflicts import LabelConflicts
from octreview.reports.errors.pairs import USUAL_PAIR, Pair, confidence_of, errors_in
from octreview.reports.errors.redaction import Redactor
from octreview.reports.estimates import ABOUT_INTERVALS
from octreview.reports.eye.scan_details import (
    Answers,
    DescribedMark,
    answers_for,
    described_marks,
    free_text_of,
    missing_weights_note,
)
from octreview.reports.figures import (
    WITHOUT_CLASS,
    WITHOUT_CLASS_NOTE,
    Rows,
    confusion_table,
    meaning_of_normal,
    percent,
    span,
)
from octreview.review.entry import Entry
from octreview.review.measuring.folder_measurement import volumes_of
from octreview.review.project.file import Project
from octreview.review.project.pseudonyms import pseudonyms
from octreview.review.project.record import ADJUDICATION, GRADE, NOTE
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, watched
from octreview.support.text import counted

MOST_PATIENTS = 10


@dataclass(frozen=True)
class Choices:
    """The user decides these for each report."""

    pair: Pair = USUAL_PAIR
    identify: bool = False  # real names in place of pseudonyms
    free_text: Collection[str] = ()  # the notes and the readers' own findings that may go out
    most_pictured: int = 300
    outlines: bool = False  # whether the cases are also shown with a segmenter's outlines


@dataclass(frozen=True)
class ReportedModel:
    id: ModelId
    name: str
    classes: list[str]
    is_judged: bool  # any other model is only shown beside it


@dataclass(frozen=True)
class Case:
    """A case is one scan that the judged model got wrong."""

    entry: Entry  # for its pixels
    series: Series  # the one that it belongs to, whose other slices bear on its outline
    name: str
    patient: str
    eye: str
    truth: str
    call: str
    confidence: float
    answers: dict[ModelId, Prediction]
    grades: list[str]
    notes: list[str]
    marks: list[DescribedMark]
    label_conflict: str  # a sentence, if the same pixels carry another label
    judgement: str  # a `Judgement`, `DISPUTED`, or nothing
    judged_by: list[str]  # each reader with their judgement
    corrected_label: str  # if the judgements have changed it


@dataclass(frozen=True)
class ErrorReport:
    title: str
    noun: str  # "label" or "grade"
    models: list[ReportedModel]
    facts: Rows
    rates: Rows
    matrix: Rows
    patients: Rows
    judged: list[DrillDownTable]
    cases: list[Case]
    most_pictured: int
    remarks: list[str]
    about_intervals: str = ABOUT_INTERVALS


def left_out_note(
    left_out: Mapping[Reason, Sequence[Entry]], noun: str, may_show: Callable[[str], bool] | None = None
) -> str:
    """Count the scans that are left out by reason. Labels that `may_show` refuses are counted together."""
    counts: Counter[Reason] = Counter()
    for reason, entries in left_out.items():
        if reason.label and may_show and not may_show(reason.label):
            reason = reason._replace(label=f"with a withheld {noun}")
        counts[reason] += len(entries)
    if not counts:
        return ""
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in counts.items())
    return f"Scans left out: {reasons}."


def build_report(
    cohort: Cohort,
    choices: Choices,
    folder: ScanFolder,
    project: Project,
    predictors: Sequence[Predictor],
    progress: Progress,
) -> ErrorReport:
    question = cohort.question
    if not cohort.entries:
        left_out = left_out_note(cohort.left_out, question.noun)
        raise UserError(f"No scan can be scored against {reference_name(question.reference)}. {left_out}")
    positions = errors_in(cohort, choices.pair)
    entries = [cohort.entries[position] for position in positions]
    if choices.identify:
        names = {entry.scan: (entry.title, entry.scan.patient) for entry in entries}
    else:
        names = pseudonyms(project, folder, {entry.scan: entry.title for entry in entries})
    answers = answers_for(entries, folder, predictors, progress)
    redactor = Redactor(question, project.vocabulary(), choices.identify)
    builder = _Builder(cohort, choices, redactor, answers, LabelConflicts(question, folder))
    cases = []
    for position in watched(positions, "Gathering cases", len(positions), progress):
        name, patient = names[cohort.entries[position].scan]
        cases.append(builder.case(position, name, patient))
    return builder.report(cases)


class _Builder:
    """It words the parts of one report."""

    def __init__(
        self, cohort: Cohort, choices: Choices, redactor: Redactor, answers: Answers, conflicts: LabelConflicts
    ) -> None:
        self._cohort = cohort
        self._question = cohort.question
        self._choices = choices
        self._redactor = redactor
        self._answers = answers
        self._conflicts = conflicts
        self._volumes = volumes_of(entry.scan for entry in cohort.question.everything)
        self._matrix = matrix_by_scan(cohort, redactor.may_show)
        self._classes = [redactor.class_name(name) for name in cohort.scored.classes]
        self._columns = [*self._classes, *WITHOUT_CLASS]

    def case(self, position: int, name: str, patient: str) -> Case:
        entry = self._cohort.entries[position]
        scored = self._cohort.scored
        free_text = self._choices.free_text
        answers = {
            model: replace(answer, call=self._redactor.class_name(answer.call))
            for model, answer in self._answers.by_entry[entry].items()
        }
        return Case(
            entry,
            self._series_of(entry),
            name,
            patient,
            eye=entry.scan.eye,
            truth=self._classes[scored.truth[position]],
            call=self._columns[scored.calls[position]],
            confidence=confidence_of(self._cohort, position),
            answers=answers,
            grades=self._grades(entry),
            notes=[f"{note.reader}: {note.value}" for note in entry.work.standing(NOTE) if note.value in free_text],
            marks=described_marks(entry, free_text, entry.scan.spacing),
            label_conflict=self._label_conflict(entry),
            judgement=judgement_of_error(self._question, entry),
            judged_by=[
                f"{record.reader}: {Judgement(record.value).words.lower()}"
                for record in records_of_error(self._question, entry)
            ],
            corrected_label=self._corrected_label(entry),
        )

    def report(self, cases: list[Case]) -> ErrorReport:
        noun = self._question.noun
        labels = [self._redactor.class_name(label) for label in self._matrix.labels]
        return ErrorReport(
            title=self._title(),
            noun=noun,
            models=self._models(cases),
            facts=self._facts(),
            rates=self._rates(),
            matrix=confusion_table(labels, self._columns, self._matrix.full_counts.tolist(), noun),
            patients=self._patients_with_most_errors(cases),
            judged=judged_tables(self._cohort, [case.entry for case in cases], self._redactor.class_name),
            cases=cases,
            most_pictured=self._choices.most_pictured,
            remarks=self._remarks_on_figures() + self._remarks_on_privacy(cases),
        )

    def _series_of(self, entry: Entry) -> Series:
        return self._volumes.get(group_key(entry.scan)) or Series((entry.scan,))

    def _grades(self, entry: Entry) -> list[str]:
        grades = [(record.reader, record.value) for record in entry.work.standing(GRADE)]
        grades += [("adjudicated", record.value) for record in entry.work.standing(ADJUDICATION)]
        return [f"{source}: {self._redactor.class_name(grade)}" for source, grade in grades]

    def _corrected_label(self, entry: Entry) -> str:
        label = correction_of(self._question, entry).label
        return "" if label == self._question.reference_of(entry) else self._redactor.class_name(label)

    def _label_conflict(self, entry: Entry) -> str:
        labels = [self._redactor.class_name(label) for label in self._conflicts.other_labels(entry)]
        if not labels:
            return ""
        return f"The same pixels have the {self._question.noun} {' and '.join(labels)} elsewhere."

    def _title(self) -> str:
        if not self._choices.pair:
            return "All errors"
        first, second = map(self._redactor.class_name, self._choices.pair)
        return f"{first} ↔ {second} errors"

    def _models(self, cases: Sequence[Case]) -> list[ReportedModel]:
        """Return the judged model, and each other that has an answer for some case."""
        models = []
        for model, card in self._question.cards.items():
            is_judged = model == self._question.model
            if is_judged or any(model in case.answers for case in cases):
                classes = [self._redactor.class_name(name) for name in card.classes]
                models.append(ReportedModel(model, self._redactor.model_name(model), classes, is_judged))
        return models

    def _facts(self) -> Rows:
        entries = self._cohort.entries
        scored = counted(len(entries), "scan")
        if patients := {canonical_id(entry.scan.patient) for entry in entries if entry.scan.patient}:
            scored += f" of {counted(len(patients), 'known patient')}"
        return [
            ["Model", self._redactor.model_name(self._question.model)],
            ["Reference", reference_name(self._question.reference)],
            ["Filter", self._redactor.filter_in_words()],
            ["Scored", scored],
            ["Date", date.today().isoformat()],
        ]

    def _rates(self) -> Rows:
        scored = self._cohort.scored
        counts = scored.counts
        if self._choices.pair:
            first, second = map(scored.classes.index, self._choices.pair)
            directions = [(first, second), (second, first)]
            other = len(scored.classes)
            directions += [(truth, other) for truth in (first, second) if counts[truth, other]]
        else:
            directions = [(truth, call) for truth, call in np.argwhere(counts) if truth != call]
        resampled = scored.resampled_counts()
        rows = [["Error", "Scans", "Out of", "Rate", "95% interval"]]
        for truth, call in directions:
            name = f"{self._classes[truth]} called {self._columns[call]}"
            replicates = ratio(resampled[:, truth, call], resampled[:, truth].sum(1))
            rate = estimate_share(scored, scored.truth == truth, scored.calls == call, replicates)
            rows.append([name, f"{rate.hits:,}", f"{rate.out_of:,}", percent(rate.value), span(rate.interval, percent)])
        return rows

    def _patients_with_most_errors(self, cases: Sequence[Case]) -> Rows:
        scans_by_id = Counter(entry.scan.patient for entry in self._cohort.entries)
        errors = Counter((case.patient, case.entry.scan.patient) for case in cases if case.patient)
        rows = [["Patient", "Errors", "Scans scored"]]
        for (shown_name, real_id), count in errors.most_common(MOST_PATIENTS):
            rows.append([shown_name, f"{count:,}", f"{scans_by_id[real_id]:,}"])
        return rows

    def _remarks_on_figures(self) -> list[str]:
        cohort, redactor = self._cohort, self._redactor
        remarks = [left_out_note(cohort.left_out, self._question.noun, redactor.may_show)]
        if self._matrix.full_counts[:, len(self._classes) :].any():
            remarks.append(WITHOUT_CLASS_NOTE)
        if cohort.seen and not self._question.unseen_only:
            seen = counted(cohort.seen, "scan")
            remarks.append(f"{seen} of patients the model learned from are included, which flatters it.")
        if "" in cohort.scored.patients:
            remarks.append("Some scans have no patient, so the intervals may be too narrow.")
        remarks.append(grading_note(cohort))
        remarks.append(meaning_of_normal([redactor.class_name(name) for name in self._question.card.classes]))
        remarks += [missing_weights_note(redactor.model_name(model)) for model in self._answers.without_weights]
        return [remark for remark in remarks if remark]

    def _remarks_on_privacy(self, cases: Sequence[Case]) -> list[str]:
        remarks = []
        if withheld := set(free_text_of([case.entry for case in cases])) - set(self._choices.free_text):
            remarks.append(f"Withheld: {counted(len(withheld), 'text')} that readers typed as notes or findings.")
        remarks += self._redactor.remarks
        if self._choices.identify:
            remarks.append("This report names patients and files.")
        else:
            remarks.append("Patients and scans have pseudonyms; the key is in the project.")
        return remarks
