"""The scan list knows where the reader is among its rows, and which scans they have selected."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from octreview.domain.patient import group_key
from octreview.review.filters import PATIENT_PREFIX
from octreview.review.groups import ListedVisit
from octreview.review.last_position import LastPosition
from octreview.review.session import Session
from octreview.review.state.choice import ScanChoice
from octreview.review.state.plumbing import Event
from octreview.review.state.rows import Rows
from octreview.review.worklists import BY_PATIENT, EVERYTHING, RANDOM_SAMPLE, Worklist


class ScanList:
    """Scans are named by their index among the session's entries.

    `cursor` is the scan of the row that the reader has come to. `current` is the scan that they are looking at, which
    differs when they have stepped to a slice that the list does not hold.
    """

    def __init__(self, session: Session, choice: ScanChoice, position: LastPosition) -> None:
        self.leaving = Event()  # the current scan is about to change
        self.current_changed = Event()
        self.moved = Event()  # the cursor, or the rows around it
        self.selection_changed = Event()
        self.steps_pending = Event()  # `take_step` is to be called until the list has settled
        self.rows = Rows(session.entries)
        self.cursor: int | None = None
        self.current: int | None = None
        self.selected: set[int] = set()
        self.last_scan: int | None = None  # where the reader stopped last time, once that has been found
        self._session, self._choice = session, choice
        self._last_scan_key = position.scan  # until that scan is back on screen, or given up
        self._selection_start: int | None = None
        self._steps: Iterator[None] | None = None
        self._once_settled: Callable[[], object] = self.moved.emit
        self.rows.was_reset.connect(self._forget_cursor)
        choice.changed.connect(self._on_choice)
        self._rebuild(self.moved.emit)

    @property
    def returning(self) -> bool:
        """Tell whether it is still looking for the scan where the reader stopped."""
        return self._last_scan_key is not None

    @property
    def settled(self) -> bool:
        return self._steps is None

    @property
    def row(self) -> int | None:
        return None if self.cursor is None else self.rows.row_of(self.cursor)

    @property
    def visit(self) -> ListedVisit | None:
        """This is the visit of the current scan."""
        return None if self.current is None else self._session.groups.visit_around(self.current)

    @property
    def reads_slices(self) -> bool:
        """Tell whether the reader's row is one scan, and not a whole volume or visit."""
        return True

    def position(self) -> LastPosition:
        scan = self._last_scan_key if self.current is None else self._session.entries[self.current].sample_key
        sample = (self._choice.sample_size, self._choice.seed)
        return LastPosition(scan=scan, worklist=self.rows.worklist.term, sample=sample)

    def neighbour(self, step: int) -> int | None:
        """Return the scan so many rows from the cursor."""
        row = self.row
        if row is None or not 0 <= row + step < len(self.rows.indices):
            return None
        return self.rows.indices[row + step]

    def go_to(self, index: int) -> None:
        """A scan that the list lacks is shown all the same, and the cursor stays."""
        if self.rows.row_of(index) is not None:
            self.cursor = index
        self._set_current(index)

    def go_to_row(self, row: int) -> None:
        if 0 <= row < len(self.rows.indices):
            self.go_to(self.rows.indices[row])

    def step(self, step: int) -> bool:
        """Return False at either end of the list."""
        index = self.neighbour(step)
        if index is not None:
            self.go_to(index)
        return index is not None

    def move_on(self, finished: Collection[int]) -> bool:
        """Go to what is read after these scans, which have been graded or signed. Return False at the list's end."""
        next_row = max(self.rows.row_of(index) or 0 for index in finished) + 1
        self.go_to_row(next_row)
        return next_row < len(self.rows.indices)

    def next_unread(self) -> bool:
        """Go to the next eye that has not been read. Return False if there is none."""
        return self.visit is not None and self.move_on(self.visit.indices)

    def step_group(self, direction: int) -> None:
        """Go to the nearest row of another volume or patient."""
        if self.current is None or self.row is None:
            return
        entries, indices = self._session.entries, self.rows.indices
        own_group = group_key(entries[self.current].scan)
        end = len(indices) if direction > 0 else -1
        for row in range(self.row + direction, end, direction):
            if own_group is None or group_key(entries[indices[row]].scan) != own_group:
                self.go_to_row(row)
                return

    def step_slices(self, steps: int) -> None:
        """Move within the volume, whatever the worklist holds, and never on into another patient."""
        if self.current is None:
            return
        members = self._session.groups.around(self._session.entries[self.current])
        if members:
            number = members.index(self.current) + steps
            self.go_to(members[min(len(members) - 1, max(0, number))])

    def toggle_patient_filter(self) -> None:
        if self.current is None:
            return
        patient = self._session.entries[self.current].scan.patient
        if patient and self._choice.filters.search:
            self._choice.set_filters(search="")
        elif patient:
            self._choice.set_filters(search=f"{PATIENT_PREFIX} {patient}")

    def select(self, indices: set[int]) -> None:
        self.selected = indices
        self.selection_changed.emit()

    def extend_selection(self, row: int) -> None:
        """Select the rows from where the selection began to this one, and go there."""
        if self._selection_start is None:
            self._selection_start = self.current
        first, last = sorted((row, self.rows.row_of(self._selection_start or 0) or 0))
        self.select(set(self.rows.indices[first : last + 1]))
        self.go_to_row(row)

    def deselect(self) -> bool:
        """Return whether anything was selected."""
        had_selection = bool(self.selected)
        self._selection_start = None
        self.select(set())
        return had_selection

    def take_step(self) -> None:
        if self._steps is None:
            return
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
            self._once_settled()

    def update_entries(self, changed: set[int]) -> None:
        self.rows.admit(changed, self.cursor)
        if self.current in changed and self.current != self.cursor:
            self.go_to(self.current)  # a slice beside the list's scan may have joined the list
        if self.returning:
            self._return_to_last_scan(changed)
        if self.current is None and not self.returning:
            self.go_to_row(0)

    def on_listed(self) -> None:
        """A random sample can be drawn only from the whole folder."""
        if self._choice.worklist is RANDOM_SAMPLE:
            self._rebuild(partial(self.update_entries, set()))
        else:
            self.update_entries(set())
        self.moved.emit()

    def _rebuild(self, once_settled: Callable[[], object]) -> None:
        """A short list is made at once. A later choice replaces one that is still being applied."""
        self._steps = self.rows.rebuild(*self._choice.resolve())
        self._once_settled = once_settled
        self.take_step()
        if not self.settled:
            self.steps_pending.emit()

    def _forget_cursor(self) -> None:
        self.cursor = None

    def _on_choice(self) -> None:
        self._last_scan_key = None
        self.deselect()
        self._rebuild(partial(self._go_to_start, self.rows.worklist))

    def _go_to_start(self, worklist_before: Worklist) -> None:
        """Another worklist is read from its top. Under a filter, or in a list of all scans, the reader stays put."""
        worklist = self.rows.worklist
        stays_put = worklist.term == worklist_before.term or worklist in (EVERYTHING, BY_PATIENT)
        if not self.rows.indices:
            self._set_current(None)
        elif stays_put and self.current is not None:
            self.go_to_row(self.rows.row_of(self.current) or 0)
        else:
            self.go_to_row(0)

    def _return_to_last_scan(self, changed: set[int]) -> None:
        """Nothing is current meanwhile, or the screen could change under a reader who had begun."""
        session = self._session
        if self.last_scan is None:
            keys = {session.entries[index].sample_key: index for index in changed}
            self.last_scan = keys.get(self._last_scan_key or 0)
        if self.last_scan is not None and self.rows.row_of(self.last_scan) is not None:
            self.go_to(self.last_scan)
        elif not session.finding and not self._may_yet_join_list(self.last_scan):
            self._last_scan_key = None

    def _may_yet_join_list(self, index: int | None) -> bool:
        """It may if a model has still to classify it."""
        answered = self._session.answered
        jobs = self._session.jobs.items()
        return index is not None and any(not job.paused and index not in answered[model] for model, job in jobs)

    def _set_current(self, index: int | None) -> None:
        changed = index != self.current or index is None
        if changed:
            self.leaving.emit()
        self.current = index
        self._last_scan_key = None
        self.moved.emit()
        if changed:
            self.current_changed.emit()
