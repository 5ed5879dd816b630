"""Once the form is finished at a scan, the reader is taken to whatever they read next."""

from collections.abc import Callable, Sequence

from octreview.domain.question import Question, Scope
from octreview.review.forms.progress import missing_answers, undecided_questions
from octreview.review.open_folder.session import Session
from octreview.review.state.scan_list import ScanList


def unfinished_in_visit(session: Session, index: int) -> int | None:
    """Find the next scan of this scan's visit at which something other than a diagnosis must still be answered."""
    members = session.work.visits.members(index, Scope.VISIT)
    place = members.index(index)
    for member in members[place + 1 :] + members[:place]:
        still_open = _still_open(session, member)
        if any(question.asked_of == Scope.SCAN for question in still_open):
            return member
        if still_open:
            return session.work.visits.middle(member)
    return None


def _still_open(session: Session, index: int) -> Sequence[Question]:
    entry, form = session.entries[index], session.work.form
    if entry.problem:
        return []
    if session.role.adjudicating:
        return undecided_questions(form, entry.work)
    missing = missing_answers(form, entry.work, session.role.reader)
    return [question for question in missing if not question.is_diagnosis]


def move_past(session: Session, scans: ScanList, finished: set[int], scope: Scope) -> bool:
    """Leave these scans, of which the form was asked once for each `scope`. Return False at the list's end."""
    if scope == Scope.SCAN or not scans.reads_slices:
        return scans.move_on(finished)

    def is_done(index: int) -> bool:
        return index in finished or session.work.is_answered(index)

    # A visit's scans may lie far apart in a list of scans, and those between them have yet to be read.
    if not scans.move_on(_rows_from_cursor(scans, is_done)):
        return False
    if scans.current is not None and scans.reads_slices:
        middle = session.work.visits.middle(scans.current)
        if middle in _rows_from_cursor(scans, session.work.visits.members(middle, Scope.SERIES).__contains__):
            scans.go_to(middle)
    return True


def _rows_from_cursor(scans: ScanList, holds: Callable[[int], bool]) -> list[int]:
    """Return the scan of the reader's row, and those that follow it without a break and of which this holds."""
    indices = scans.rows.indices
    start = scans.row or 0
    end = start + 1
    while end < len(indices) and holds(indices[end]):
        end += 1
    return indices[start:end]
