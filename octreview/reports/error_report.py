"""What an error report says, whatever its format."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from octreview.analysis.cohort import Cohort
from octreview.domain.prediction import ModelId, Prediction
from octreview.errors import UserError
from octreview.evaluation.bootstrap import interval
from octreview.evaluation.metrics import ratio
from octreview.inference.predictor import Predictor
from octreview.models.pretrained import WeightsNeeded
from octreview.reports.drill_down import grading_note, reference_name
from octreview.reports.figures import Rows, confusion_table, counted, meaning_of_normal, percent, span
from octreview.reports.label_conflicts import Twins
from octreview.review.entry import Entry
from octreview.review.marks import FINDINGS, Mark, read_mark
from octreview.review.project.file import Project
from octreview.review.project.pseudonyms import pseudonyms
from octreview.review.project.record import ADJUDICATION, GRADE, NOTE
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, watched

USUAL_PAIR = ("DRUSEN", "CNV")
MOST_PATIENTS = 10
Pair = tuple[str, str] | None  # None is all errors


@dataclass(frozen=True)
class Choices:
    pair: Pair = USUAL_PAIR
    identify: bool = False  # real names in place of pseudonyms
    free_text: Collection[str] = ()  # the notes and the readers' own findings that may go out
    most_pictured: int = 300


@dataclass(frozen=True)
class Case:
    entry: Entry
    name: str
    patient: str
    truth: str
    call: str
    confidence: float
    answers: dict[ModelId, Prediction]  # by model
    grades: list[str]
    notes: list[str]
    marks: list[tuple[Mark, str]]  # each with its words
    twin: str  # says so if the same pixels carry another label


@dataclass(frozen=True)
class ErrorReport:
    cohort: Cohort
    choices: Choices
    title: str
    facts: Rows
    rates: Rows
    matrix: Rows
    patients: Rows
    cases: list[Case]
    remarks: list[str]


def parse_pair(text: str) -> Pair:
    first, colon, second = text.upper().partition(":")
    if first != "ALL" and not (colon and first and second):
        raise UserError(f"--errors takes two classes, as in DRUSEN:CNV, or all; not {text!r}.")
    return (first.strip(), second.strip()) if colon else None


def check_pair(pair: Pair, classes: Sequence[str]) -> None:
    if pair and (pair[0] == pair[1] or not set(pair) <= set(classes)):
        raise UserError(f"Give --errors two of {', '.join(classes)}, or all; not {':'.join(pair)}.")


def errors_in(cohort: Cohort, pair: Pair) -> list[int]:
    """Places in the cohort, the most confident error first."""
    scored = cohort.scored
    wrong = scored.truth != scored.calls
    if pair:
        check_pair(pair, scored.classes)
        own = [scored.classes.index(name) for name in pair]
        wrong &= np.isin(scored.truth, own) & np.isin(scored.calls, own)
    places = np.flatnonzero(wrong)
    return places[np.argsort(-scored.probabilities[places, scored.calls[places]], kind="stable")].tolist()


def free_text_of(entries: Sequence[Entry]) -> list[str]:
    """All that readers typed themselves, any of which could name a patient."""
    notes = [record.value for entry in entries for record in entry.work.standing(NOTE)]
    findings = [read_mark(record.value).finding for entry in entries for record in entry.work.marks]
    return [text for text in dict.fromkeys(notes + findings) if text not in ("", *FINDINGS)]


def described_marks(entry: Entry, free_text: Collection[str]) -> list[tuple[Mark, str]]:
    marks = [(read_mark(record.value), record.reader) for record in entry.work.marks]
    shown = ("", *FINDINGS, *free_text)
    return [
        (mark, f"{mark.caption(entry.scan.spacing) if mark.finding in shown else 'a finding'} ({reader})")
        for mark, reader in marks
    ]


def build_report(
    cohort: Cohort,
    choices: Choices,
    folder: ScanFolder,
    project: Project,
    predictors: Sequence[Predictor],
    progress: Progress,
) -> ErrorReport:
    question, scored = cohort.question, cohort.scored
    if not cohort.entries:
        raise UserError(f"No scan can be scored against {reference_name(question.reference)}. {left_out_note(cohort)}")
    places = errors_in(cohort, choices.pair)
    entries = [cohort.entries[place] for place in places]
    names = {} if choices.identify else pseudonyms(project, folder, {entry.scan: entry.title for entry in entries})
    answers, lacking = answers_for(entries, folder, predictors, progress)
    twins = Twins(question, folder)
    cases = [
        Case(
            entry,
            *names.get(entry.scan, (entry.title, entry.scan.patient)),
            truth=scored.classes[scored.truth[place]],
            call=scored.classes[scored.calls[place]],
            confidence=float(scored.probabilities[place, scored.calls[place]]),
            answers=answers[entry],
            grades=[f"{each.reader}: {each.value}" for each in entry.work.standing(GRADE)]
            + [f"adjudicated: {each.value}" for each in entry.work.standing(ADJUDICATION)],
            notes=[
                f"{each.reader}: {each.value}" for each in entry.work.standing(NOTE) if each.value in choices.free_text
            ],
            marks=described_marks(entry, choices.free_text),
            twin=twins.of(entry),
        )
        for place, entry in zip(places, watched(entries, "Gathering cases", len(entries), progress), strict=True)
    ]
    withheld = len(set(free_text_of(entries)) - set(choices.free_text))
    remarks = (
        left_out_note(cohort),
        not question.unseen_only
        and cohort.seen
        and f"{counted(cohort.seen, 'scan')} of patients the model learned from are included, which flatters it.",
        "" in scored.patients and "Some scans have no patient, so the intervals may be too narrow.",
        grading_note(cohort),
        meaning_of_normal(question.card.classes),
        lacking,
        withheld and f"Withheld: {counted(withheld, 'text')} that readers typed as notes or findings.",
        "This report names patients and files."
        if choices.identify
        else "Patients and scans have pseudonyms; the key is in the project.",
    )
    patients = {entry.scan.patient for entry in cohort.entries} - {""}
    facts = [
        ["Model", question.card.name],
        ["Reference", reference_name(question.reference)],
        ["Filter", question.filter],
        [
            "Scored",
            counted(len(cohort.entries), "scan") + f" of {counted(len(patients), 'known patient')}" * bool(patients),
        ],
        ["Date", date.today().isoformat()],
    ]
    title = " ↔ ".join(choices.pair) + " errors" if choices.pair else "All errors"
    matrix = confusion_table(scored.classes, scored.counts.tolist())
    matrix[0][0] = f"{question.noun.capitalize()} \\ call"
    return ErrorReport(
        cohort,
        choices,
        title,
        facts,
        _rates(cohort, choices.pair),
        matrix,
        _patients(cohort, cases),
        cases,
        [str(each) for each in remarks if each],
    )


def left_out_note(cohort: Cohort) -> str:
    reasons = "; ".join(f"{len(entries):,} {reason}" for reason, entries in cohort.left_out.items())
    return f"Scans left out: {reasons}." if reasons else ""


def answers_for(
    entries: Sequence[Entry], folder: ScanFolder, predictors: Sequence[Predictor], progress: Progress
) -> tuple[dict[Entry, dict[ModelId, Prediction]], str]:
    """A slower model may not have come to these scans yet. With a remark on any that cannot run."""
    answers, lacking = {entry: entry.predictions | entry.declined for entry in entries}, []
    for predictor in predictors:
        model = predictor.model.id
        waiting = [entry for entry in entries if model not in answers[entry]]
        try:
            for entry, outcome in zip(
                waiting, predictor.predict_all(folder, [each.scan for each in waiting], progress), strict=True
            ):
                answers[entry] |= {model: outcome.prediction} if outcome.prediction else {}
        except WeightsNeeded:
            lacking.append(f"{predictor.model.card.name} is left out: its ImageNet weights have not been downloaded.")
    return answers, " ".join(lacking)


def _rates(cohort: Cohort, pair: Pair) -> Rows:
    classes, counts, resampled = cohort.scored.classes, cohort.scored.counts, cohort.scored.resampled_counts()
    directions = (
        [tuple(map(classes.index, each)) for each in (pair, pair[::-1])]
        if pair
        else [(a, b) for a, b in np.argwhere(counts) if a != b]
    )
    rows = [["Error", "Scans", "Out of", "Rate", "95% interval"]]
    for truth, call in directions:
        total, bounds = counts[truth].sum(), interval(ratio(resampled[:, truth, call], resampled[:, truth].sum(1)))
        cells = (f"{counts[truth, call]:,}", f"{total:,}", percent(counts[truth, call] / total if total else None))
        rows.append([f"{classes[truth]} called {classes[call]}", *cells, span(bounds, percent)])
    return rows


def _patients(cohort: Cohort, cases: Sequence[Case]) -> Rows:
    scans = Counter(entry.scan.patient for entry in cohort.entries)
    errors = Counter((case.patient, case.entry.scan.patient) for case in cases if case.patient)
    return [["Patient", "Errors", "Scans scored"]] + [
        [name, f"{count:,}", f"{scans[real]:,}"] for (name, real), count in errors.most_common(MOST_PATIENTS)
    ]
