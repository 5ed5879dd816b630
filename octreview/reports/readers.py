"""Agreement, merges and history in words, the same in the terminal and the window."""

from collections.abc import Iterable, Sequence

from octreview.reports.figures import Rows, counted, decimal, joined, percent, span
from octreview.review.agreement import Agreement
from octreview.review.exchange import ADDED, Merged
from octreview.review.marks import read_mark
from octreview.review.project.record import MARK, Record, slot_of

HISTORY_COLUMNS = ("time", "scan", "reader", "what", "from", "to", "blind", "shown", "worklist")


def agreement_table(agreement: Agreement) -> Rows:
    return [["Between", "Scans", "Agree", "Kappa", "95% interval", "Statistic", "Graded blind"]] + [
        [
            *(each.between, f"{each.kappa.scans:,}", percent(each.kappa.agreement), decimal(each.kappa.value)),
            *(span(each.kappa.interval, decimal), each.statistic, f"{each.blind:.0%}"),
        ]
        for each in agreement.comparisons
    ]


def agreement_notes(agreement: Agreement) -> str:
    if not agreement.comparisons and not agreement.seen and not agreement.unfinished:
        return "Nothing to compare yet. Have a second reader grade the same scans, or import their grades."
    return joined(
        f"Readers disagree on {counted(agreement.disputed, 'scan')}; {agreement.undecided:,} not yet adjudicated.",
        "Intervals come from resampling patients. A model's rows leave out grades that are not among its classes",
        f"and the {counted(agreement.seen, 'scan')} of patients that a model learned from."
        if agreement.seen
        else "and unfamiliar scans.",
        agreement.unfinished and f"Still classifying, so without rows: {', '.join(agreement.unfinished)}.",
    )


def merge_summary(merged: Merged) -> str:
    counts = {ADDED: 0} | merged.rows
    outcome = joined(*(f"{count:,} {name}" for name, count in counts.items()), by=", ")
    unmatched = (
        merged.first_unmatched
        and f"The first of those is {merged.first_unmatched}; its scan is missing or has changed."
    )
    readers = merged.readers and f"They are by {', '.join(merged.readers)}."
    return joined(f"{counted(merged.rows.total(), 'row')}: {outcome}.", unmatched, readers)


def history_rows(histories: Iterable[tuple[str, Sequence[Record]]]) -> Rows:
    """Newest first, from each scan's name and records."""
    rows = []
    for name, records in histories:
        before: dict[tuple[str, str], str] = {}
        for record in records:
            slot, is_mark = slot_of(record.reader, record.kind), record.kind.startswith(MARK)
            value = _mark(record.value) if is_mark and record.value else record.value
            change = [record.kind.split()[0], before.get(slot, ""), value, "yes" if record.blind else "no"]
            rows.append([record.time, name, record.reader, *change, record.shown, record.worklist])
            before[slot] = value
    return sorted(rows, key=lambda row: row[0])[::-1]


def _mark(value: str) -> str:
    mark = read_mark(value)
    return joined(mark.finding, mark.shape, "at {:.0f}, {:.0f}".format(*mark.points[0]))
