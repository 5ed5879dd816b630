"""The tree keeps the rows of all patients in order while scans, verdicts and grades arrive."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable
from itertools import count

from octreview.review.groups import LARGEST_GROUP, series_among
from octreview.review.lists.visits import ReadingState, leading_scan, reading_state, telling_slice, urgency_of
from octreview.review.open_folder.session import Session
from octreview.review.state.plumbing import Event
from octreview.review.state.tree.nodes import Level, PatientNode, Row, VisitNode


class PatientTree:
    """Once the reader has opened a patient, that patient and all above keep their places.

    A patient further down who turns out to be more urgent comes no higher than right below the reader, who would
    otherwise never come to them.
    """

    def __init__(self, session: Session) -> None:
        self.changed = Event()  # the rows have
        self.rows: list[Row] = []
        self.eyes = 0
        self.unread_eyes = 0
        self._session = session
        self._patients: dict[str, PatientNode] = {}
        self._visits: dict[Hashable, VisitNode] = {}
        self._visit_of: dict[int, VisitNode] = {}
        self._counts: dict[PatientNode, tuple[int, int]] = {}  # of eyes, and of unread ones
        self._numbers = count()
        self._opened: PatientNode | None = None
        self._is_held = False
        self._out_of_date: set[PatientNode] = set()

    def visit_of(self, index: int) -> VisitNode | None:
        return self._visit_of.get(index)

    def row_of(self, index: int) -> int | None:
        """Return the innermost row that stands for a scan."""
        visit = self._visit_of.get(index)
        if visit is None:
            return None
        found = None
        for number, row in enumerate(visit.patient.rows, self._first_row(visit.patient.place)):
            if row.visit is visit and (not row.is_part_of_visit or index in row.scans):
                found = number
        return found

    def opening_scan(self, row: Row) -> int:
        return telling_slice(self._session.entries, row.scans) if row.is_part_of_visit else row.visit.lead

    def update(self, kept: Iterable[int], dropped: Iterable[int] = ()) -> None:
        """Take in new and changed scans, and those that are no longer in the folder."""
        touched = {self._take_out(index) for index in dropped if index in self._visit_of}
        for index in kept:
            if self._has_left_its_visit(index):
                touched.add(self._take_out(index))
            touched.add(self._visit_of.get(index) or self._put_in(index))
        for visit in touched:
            self._summarise(visit)
            self._out_of_date.add(visit.patient)
        self._catch_up()

    def hold_still(self, is_held: bool) -> None:
        """While the pointer is about to pick a row, none moves."""
        self._is_held = is_held
        self._catch_up()

    def note_opened(self, index: int) -> None:
        if visit := self._visit_of.get(index):
            self._opened = visit.patient
            visit.patient.was_opened = True

    def reveal(self, index: int) -> None:
        """Give the scan's visit a row, if it has none."""
        visit = self._visit_of.get(index)
        if visit is None:
            return
        if visit in visit.patient.hidden_visits(visit.eye):
            visit.patient.unfolded_eyes += (visit.eye,)
        elif self.row_of(index) is not None:
            return
        self._redraw([visit.patient])

    def toggle(self, row: Row) -> None:
        """Fold or unfold a row. For a scan's row, that folds the row which holds it."""
        visit = row.visit
        if row.level == Level.EARLIER_VISITS:
            visit.patient.unfolded_eyes += (visit.eye,)
        elif row.level == Level.SERIES or row.depth > 1:
            first = next((series[0] for series in visit.series if row.scans[0] in series), row.scans[0])
            visit.unfolded_series = tuple({*visit.unfolded_series} ^ {first})
        elif row.can_unfold or row.level == Level.SCAN:
            visit.is_unfolded = not visit.is_unfolded
        self._redraw([visit.patient])

    def _has_left_its_visit(self, index: int) -> bool:
        """A scan may when it is listed again, as a lone picture does once the rest of its volume has come."""
        visit, entry = self._visit_of.get(index), self._session.entries[index]
        if visit is None:
            return False
        if visit.key == index:
            return visit.scan is not entry.scan
        return visit.key != entry.visit_key

    def _put_in(self, index: int) -> VisitNode:
        """A visit that is past any eye's size is a data set, and each further scan of it stands alone."""
        entry = self._session.entries[index]
        key: Hashable = entry.visit_key
        patient_id = entry.scan.patient
        visit = self._visits.get(key)
        if key is None or (visit and len(visit.members) >= LARGEST_GROUP):
            key, patient_id, visit = index, "", None
        if visit is None:
            patient = self._patients.get(patient_id) or PatientNode(patient_id, next(self._numbers))
            if patient_id:
                self._patients[patient_id] = patient
            visit = self._visits[key] = VisitNode(key, patient, entry.scan, index)
            patient.add(visit)
        visit.members.add(index)
        self._visit_of[index] = visit
        return visit

    def _take_out(self, index: int) -> VisitNode:
        visit = self._visit_of.pop(index)
        visit.members.remove(index)
        if not visit.members:
            del self._visits[visit.key]
            visit.patient.remove(visit)
        return visit

    def _summarise(self, visit: VisitNode) -> None:
        if not visit.members:
            return
        session = self._session
        of_whole_visit = session.groups.visit_members(min(visit.members))
        kept = [index for index in of_whole_visit if index in visit.members]
        if len(kept) < len(visit.members):
            kept = sorted(visit.members)
        visit.series = series_among(session.entries, kept)
        visit.lead = leading_scan(session.entries, visit.series)
        visit.urgency = urgency_of(session.entries[visit.lead])
        visit.state = reading_state(session, of_whole_visit)

    def _catch_up(self) -> None:
        if self._out_of_date and not self._is_held:
            self._redraw(list(self._out_of_date))

    def _redraw(self, patients: Iterable[PatientNode]) -> None:
        have_changed = [self._put_rows(patient) for patient in patients]
        if any(have_changed):
            self.changed.emit()

    def _put_rows(self, patient: PatientNode) -> bool:
        """Put a patient's rows where they now belong, and return whether that has changed the list."""
        self._out_of_date.discard(patient)
        self._count(patient)
        place = patient.place
        if patient.eyes and not self._keeps_place(patient):
            patient.sort_eyes()
            place = self._new_place(patient)
        rows = list(patient.lay_out())
        if place == patient.place and rows == patient.rows:
            return False
        old_start = self._first_row(patient.place)
        del self.rows[old_start : old_start + len(patient.rows)]
        start = self._first_row(place)
        self.rows[start:start] = rows
        has_changed = start != old_start or rows != patient.rows
        patient.place, patient.rows = place, rows
        return has_changed

    def _keeps_place(self, patient: PatientNode) -> bool:
        if not patient.place or self._opened is None:
            return False
        return patient.was_opened or patient.place < self._opened.place

    def _new_place(self, patient: PatientNode) -> tuple:
        rank = patient.rank
        if patient.place[-len(rank) :] == rank:
            return patient.place
        if self._opened is None:
            return rank
        right_below_reader = (*self._opened.place, *rank)
        return max(rank, right_below_reader)

    def _first_row(self, place: tuple) -> int:
        return bisect_left(self.rows, place, key=lambda row: row.visit.patient.place)

    def _count(self, patient: PatientNode) -> None:
        eyes_before, unread_before = self._counts.get(patient, (0, 0))
        unread = sum(visit.state < ReadingState.GRADED for visit in patient.latest_visits)
        self._counts[patient] = len(patient.eyes), unread
        self.eyes += len(patient.eyes) - eyes_before
        self.unread_eyes += unread - unread_before
