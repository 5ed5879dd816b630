"""Agreement, merges and history are put in the same words for the terminal and the window."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from octreview.domain.form import Form
from octreview.domain.question import DIAGNOSIS, Scope
from octreview.reports.figures import Rows, decimal, percent, span
from octreview.review.exchange.merge import Merged, RowOutcome
from octreview.review.forms.agreement import QuestionAgreement
from octreview.review.forms.changes import some_of
from octreview.review.marks import read_mark
from octreview.review.project.circumstances import calls_in_words, selection_in_words
from octreview.review.project.record import ADJUDICATION, ANSWER_KINDS, EYE_GRADE, GRADE, Kind, Record, Slot
from octreview.review.readers.agreement import Agreement, Comparison
from octreview.support.tables import write_table
from octreview.support.text import counted, joined

HISTORY_COLUMNS = ("time", "scan", "reader", "what", "from", "to", "blind", "shown", "worklist")
AGREEMENT_COLUMNS = (
    *("question_id", "question", "part", "asked_of", "between", "count", "agree"),
    *("statistic", "value", "low", "high", "blind", "mean_difference", "lower_limit", "upper_limit"),
)
NO_BOUNDS = (None, None)


def agreement_table(agreement: Agreement) -> Rows:
    """The rows of the questions come last, in the order of `agreement.questions`."""
    if not agreement.questions:
        header = ["Between", "Scans", "Agree", "Kappa", "95% interval", "Statistic", "Graded blind"]
        return [header, *map(_comparison_row, agreement.comparisons)]
    header = ["Question", "Between", "Of", "Agree", "Value", "95% interval", "Statistic", "Graded blind"]
    diagnoses = []
    for comparison in agreement.comparisons:
        between, _, *figures = _comparison_row(comparison)
        diagnoses.append(["Diagnosis", between, counted(comparison.kappa.scans, "scan"), *figures])
    return [header, *diagnoses, *(_question_row(row, agreement.questions) for row in agreement.questions)]


def _question_row(row: QuestionAgreement, all_rows: Sequence[QuestionAgreement]) -> list[str]:
    title = joined(row.title, row.part, by=": ")
    if any(other.title == row.title and other.question != row.question for other in all_rows):
        title += f" [{row.question}]"
    count = f"{row.count:,} series" if row.asked_of == Scope.SERIES else counted(row.count, row.asked_of)
    figures = [percent(row.agreement), decimal(row.value), _interval(row.interval)]
    return [title, row.between, count, *figures, row.statistic, f"{row.blind:.0%}"]


def write_agreement(path: Path, agreement: Agreement) -> None:
    """Write the figures unrounded, each in a column of its own."""
    rows: list[list[object]] = []
    for comparison in agreement.comparisons:
        kappa = comparison.kappa
        figures = [kappa.scans, kappa.agreement, comparison.statistic, kappa.value, *(kappa.interval or NO_BOUNDS)]
        rows.append([DIAGNOSIS, "Diagnosis", "", Scope.SCAN, comparison.between, *figures, comparison.blind])
    for row in agreement.questions:
        figures = [row.count, row.agreement, row.statistic, row.value, *(row.interval or NO_BOUNDS)]
        rows.append([row.question, row.title, row.part, row.asked_of, row.between, *figures, row.blind])
        if row.differences:
            rows[-1] += [row.differences.bias, *(row.differences.limits or NO_BOUNDS)]
    write_table(path, AGREEMENT_COLUMNS, (cells + [None] * (len(AGREEMENT_COLUMNS) - len(cells)) for cells in rows))


def differences_in_words(row: QuestionAgreement) -> str:
    """Say what a Bland–Altman plot shows."""
    assert row.differences
    words = f"{row.title}, {row.between}: mean difference {row.differences.bias:+.4g}"
    if limits := row.differences.limits:
        words += f", 95% limits of agreement {limits[0]:+.4g} to {limits[1]:+.4g}"
    return f"{words}."


def _comparison_row(comparison: Comparison) -> list[str]:
    kappa = comparison.kappa
    return [
        comparison.between,
        f"{kappa.scans:,}",
        percent(kappa.agreement),
        decimal(kappa.value),
        _interval(kappa.interval),
        comparison.statistic,
        f"{comparison.blind:.0%}",
    ]


def _interval(bounds: list[float] | None) -> str:
    return span(bounds, decimal).replace("errors", "differences")


def agreement_notes(agreement: Agreement) -> str:
    unshared = ""
    if agreement.unshared:
        unshared = f"Only one reader has answered, in this version of the question: {'; '.join(agreement.unshared)}."
    if not (agreement.comparisons or agreement.questions or agreement.seen or agreement.unfinished):
        advice = "Nothing to compare yet. Have a second reader grade the same scans, or import their grades."
        return joined(advice, unshared)
    disputed = counted(agreement.disputed, "answer" if agreement.questions else "scan")
    also_left_out = "scans that it gave no class"
    if agreement.seen:
        also_left_out = f"the {counted(agreement.seen, 'scan')} of patients that a model learned from"
    sentences = [
        f"Readers disagree on {disputed}; {agreement.undecided:,} not yet adjudicated.",
        "Intervals come from resampling patients.",
    ]
    if agreement.comparisons or agreement.seen:
        sentences.append(f"A model's rows leave out grades that are not among its classes and {also_left_out}.")
    if unshared:
        sentences.append(unshared)
    if agreement.unfinished:
        sentences.append(f"Still classifying, so without rows: {', '.join(agreement.unfinished)}.")
    return " ".join(sentences)


def form_in_words(form: Form) -> str:
    lines = [form.name]
    for question in form.questions:
        facts = [f"{question.type}, for each {question.asked_of}", "required" if question.required else "optional"]
        if condition := question.asked_if:
            facts.append(f"if {condition.question} is {' or '.join(condition.answers)}")
        lines += ["", f"{question.code}: {question.title}", f"  {', '.join(facts)}"]
        lines += [f"  {key}  {question.in_words(answer)}" for answer, key in question.keys.items()]
    return "\n".join(lines)


def merge_summary(merged: Merged) -> str:
    counts = {RowOutcome.ADDED: 0} | merged.rows
    outcomes = ", ".join(f"{counts[outcome]:,} {outcome.value}" for outcome in RowOutcome if outcome in counts)
    sentences = [f"{counted(merged.rows.total(), 'row')}: {outcomes}."]
    if merged.first_unmatched:
        sentences.append(f"The first of those is {merged.first_unmatched}; its scan is missing or has changed.")
    if merged.readers:
        sentences.append(f"They are by {', '.join(merged.readers)}.")
    if merged.other_questions:
        sentences.append(
            f"This project's form does not ask {some_of(merged.other_questions)} in the same way. "
            "Those answers are kept apart, with their own questions."
        )
    if merged.backup_failure:
        sentences.append(f"No backup was made. {merged.backup_failure}")
    return " ".join(sentences)


def history_rows(histories: Iterable[tuple[str, Sequence[Record]]]) -> Rows:
    """Take each scan's name and records, and give a row for each change. The last that the project gained is first."""
    rows = {}
    for name, records in histories:
        before: dict[Slot, str] = {}
        for record in records:
            value = _value_in_words(record)
            blind = "yes" if record.blind else "no"
            circumstances = [blind, calls_in_words(record.shown), selection_in_words(record.selection)]
            change = [_topic_in_words(record), before.get(record.slot, ""), value]
            rows[record.id, name] = [record.time, name, record.reader, *change, *circumstances]
            before[record.slot] = value
    return [rows[key] for key in sorted(rows, reverse=True)]


def _topic_in_words(record: Record) -> str:
    topic = record.topic
    if topic == GRADE:
        return "grade"
    if topic == EYE_GRADE:
        return "grade of the eye"
    if topic.kind not in ANSWER_KINDS or topic == ADJUDICATION:
        return topic.kind.value
    return f"{topic.kind} for the {topic.scope}: {record.asked.title}"


def _value_in_words(record: Record) -> str:
    if not record.value:
        return ""
    if record.topic.kind in ANSWER_KINDS:
        words = record.asked.in_words(record.value)
    elif record.topic.kind == Kind.MARK:
        words = _mark_in_words(record)
    elif record.topic.kind in (Kind.NOTE, Kind.AMENDMENT):
        words = record.value
    else:
        words = _summary_in(record.value)
    return f"{words} (proposed by {record.proposed_by})" if record.proposed_by else words


def _summary_in(value: str) -> str:
    try:
        return str(json.loads(value)["summary"])
    except (ValueError, TypeError, KeyError):
        return value


def _mark_in_words(record: Record) -> str:
    mark = read_mark(record.value)
    x, y = mark.points[0]
    return joined(mark.finding, mark.shape, f"at {x:.0f}, {y:.0f}")
