"""These functions find the scan that a key leads to in the tree, from the row or the scan where the reader is."""

from collections.abc import Callable, Iterable
from itertools import chain, islice

from octreview.review.lists.visits import ReadingState
from octreview.review.state.tree.nodes import Level, Row, VisitNode
from octreview.review.state.tree.patient_tree import PatientTree

EYES_AHEAD = 5
ROWS_AHEAD = 300  # within which they are looked for


def rows_away(tree: PatientTree, start: int, steps: int) -> int | None:
    """Go so many rows down or up, or as far as there are any. Headings are passed over."""
    direction = 1 if steps > 0 else -1
    aim = min(len(tree.rows) - 1, max(0, start + steps))
    onwards = chain(_numbers_after(tree, aim - direction, direction), range(aim, start, -direction))
    return _first(tree, (number for number in onwards if number != start), lambda row: not row.is_heading)


def has_one_row(tree: PatientTree) -> bool:
    """Headings do not count."""
    rows = (row for row in tree.rows if not row.is_heading)
    return len(list(islice(rows, 2))) == 1


def next_scan(tree: PatientTree, start: int, index: int, direction: int) -> int | None:
    """Go through every scan, folded or not."""
    visit = tree.rows[start].visit
    indices = visit.indices
    position = indices.index(index) + direction
    if 0 <= position < len(indices):
        return indices[position]
    for number in _numbers_after(tree, start, direction):
        row = tree.rows[number]
        if row.visit is not visit and row.level != Level.PATIENT:
            return row.visit.indices[0 if direction > 0 else -1]
    return None


def next_eye(tree: PatientTree, start: int, direction: int) -> int | None:
    visit = tree.rows[start].visit

    def is_another_eye(row: Row) -> bool:
        return row.level == Level.EYE and row.visit is not visit

    return _first(tree, _numbers_after(tree, start, direction), is_another_eye)


def next_unread(tree: PatientTree, start: int) -> int | None:
    """Look below the reader, and then from the top. Earlier visits count only for a reader who is at one."""
    visit = tree.rows[start].visit
    is_at_latest = visit in visit.patient.latest_visits
    levels = [Level.EYE] if is_at_latest else [Level.EYE, Level.VISIT, Level.EARLIER_VISITS]

    def is_unread(row: Row) -> bool:
        return row.level in levels and row.visit is not visit and row.visit.state < ReadingState.GRADED

    return _first(tree, chain(_numbers_after(tree, start, 1), range(start)), is_unread)


def upcoming(tree: PatientTree, start: int) -> list[VisitNode]:
    eyes = [row.visit for row in tree.rows[start + 1 : start + ROWS_AHEAD] if row.level == Level.EYE]
    unread = [visit for visit in eyes if visit.state < ReadingState.GRADED]
    return [tree.rows[start].visit, *unread[:EYES_AHEAD]]


def after_finishing(tree: PatientTree, start: int) -> int | None:
    """A reader of single scans goes on within their visit, and any other to the next unread eye."""
    row = tree.rows[start]
    following = tree.rows[start + 1 : start + 2]
    if row.level == Level.SCAN and following and following[0].visit is row.visit:
        return rows_away(tree, start, 1)
    return next_unread(tree, start)


def _numbers_after(tree: PatientTree, start: int, direction: int) -> range:
    return range(start + direction, len(tree.rows) if direction > 0 else -1, direction)


def _first(tree: PatientTree, numbers: Iterable[int], is_wanted: Callable[[Row], bool]) -> int | None:
    rows = (tree.rows[number] for number in numbers)
    return next((tree.opening_scan(row) for row in rows if is_wanted(row)), None)
