"""Agreement, merges and history are put in the same words for the terminal and the window."""

from collections.abc import Iterable, Sequence

from octreview.reports.figures import Rows, decimal, percent, span
from octreview.review.agreement import Agreement, Comparison
from octreview.review.exchange.merge import Merged, RowOutcome
from octreview.review.marks import read_mark
from octreview.review.project.circumstances import calls_in_words, selection_in_words
from octreview.review.project.record import GRADE, Kind, Record, Slot
from octreview.support.text import counted, joined

HISTORY_COLUMNS = ("time", "scan", "reader", "what", "from", "to", "blind", "shown", "worklist")


def agreement_table(agreement: Agreement) -> Rows:
    header = ["Between", "Scans", "Agree", "Kappa", "95% interval", "Statistic", "Graded blind"]
    return [header, *map(_comparison_row, agreement.comparisons)]


def _comparison_row(comparison: Comparison) -> list[str]:
    kappa = comparison.kappa
    return [
        comparison.between,
        f"{kappa.scans:,}",
        percent(kappa.agreement),
        decimal(kappa.value),
        span(kappa.interval, decimal),
        comparison.statistic,
        f"{comparison.blind:.0%}",
    ]


def agreement_notes(agreement: Agreement) -> str:
    if not agreement.comparisons and not agreement.seen and not agreement.unfinished:
        return "Nothing to compare yet. Have a second reader grade the same scans, or import their grades."
    also_left_out = "scans that it gave no class"
    if agreement.seen:
        also_left_out = f"the {counted(agreement.seen, 'scan')} of patients that a model learned from"
    sentences = [
        f"Readers disagree on {counted(agreement.disputed, 'scan')}; {agreement.undecided:,} not yet adjudicated.",
        "Intervals come from resampling patients.",
        f"A model's rows leave out grades that are not among its classes and {also_left_out}.",
    ]
    if agreement.unfinished:
        sentences.append(f"Still classifying, so without rows: {', '.join(agreement.unfinished)}.")
    return " ".join(sentences)


def merge_summary(merged: Merged) -> str:
    counts = {RowOutcome.ADDED: 0} | merged.rows
    outcomes = ", ".join(f"{counts[outcome]:,} {outcome.value}" for outcome in RowOutcome if outcome in counts)
    sentences = [f"{counted(merged.rows.total(), 'row')}: {outcomes}."]
    if merged.first_unmatched:
        sentences.append(f"The first of those is {merged.first_unmatched}; its scan is missing or has changed.")
    if merged.readers:
        sentences.append(f"They are by {', '.join(merged.readers)}.")
    if merged.backup_failure:
        sentences.append(f"No backup was made. {merged.backup_failure}")
    return " ".join(sentences)


def history_rows(histories: Iterable[tuple[str, Sequence[Record]]]) -> Rows:
    """Take each scan's name and records, and give a row for each change. The last that the project gained is first."""
    rows = {}
    for name, records in histories:
        before: dict[Slot, str] = {}
        for record in records:
            what = "grade" if record.topic == GRADE else record.topic.kind.value
            value = _value_in_words(record)
            blind = "yes" if record.blind else "no"
            circumstances = [blind, calls_in_words(record.shown), selection_in_words(record.selection)]
            change = [what, before.get(record.slot, ""), value]
            rows[record.id, name] = [record.time, name, record.reader, *change, *circumstances]
            before[record.slot] = value
    return [rows[key] for key in sorted(rows, reverse=True)]


def _value_in_words(record: Record) -> str:
    if record.topic.kind != Kind.MARK or not record.value:
        return record.value
    mark = read_mark(record.value)
    x, y = mark.points[0]
    return joined(mark.finding, mark.shape, f"at {x:.0f}, {y:.0f}")
